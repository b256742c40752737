"""Histograms on one axis, one to a row."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from resbench.report.charts.axis import Axis, RowLayout, Scale, all_drawable, round_step
from resbench.report.charts.canvas import GREY, RUST, WHITE, Canvas, KeyEntry, text_width
from resbench.report.numbers import figure, whole_or_figure
from resbench.text import counted

_MOST_BINS = 24
_LEAST_BAR_HEIGHT = 34
_BARS_HEIGHT = 90  # that a few rows share
_BAR_COLOUR = "#6f96c8"

Values = NDArray[np.float64]
Counts = NDArray[np.intp]  # by bin


@dataclass(frozen=True)
class Histograms:
    """The distribution of one quantity in each of several named samples, none of which is empty."""

    samples: Mapping[str, Values]
    label: str  # of the axis
    noun: str  # what is counted, such as "cells"
    null_value: float | None = None  # of no effect

    def in_words(self) -> str:
        """Each sample's size, range and mean."""
        rows = []
        for name, values in self.samples.items():
            size = counted(len(values), "value")
            rows.append(f"{name} {size} from {_span(values)}, mean {figure(self._means[name])}".strip())
        return "; ".join(rows) + "."

    def draw(self, canvas: Canvas) -> list[KeyEntry]:
        """Draws the plot, and returns its key."""
        pooled = np.concatenate(list(self.samples.values()))
        bins = _Bins.holding(pooled)
        binned = {name: bins.count(values) for name, values in self.samples.items()}
        tallest = max(1, *(int(counts.max()) for counts in binned.values()))
        sizes = {name: f"n = {len(values):,}" for name, values in self.samples.items()}

        layout = RowLayout(list(sizes), list(sizes.values()))
        shown = [bins.edge(0), bins.edge(bins.number)]
        if self.null_value is not None:
            shown.append(self.null_value)
        axis = Axis(Scale(self.label, is_whole=bins.are_whole), shown, layout.left, layout.right, margin=0.02)
        bar_height = max(_LEAST_BAR_HEIGHT, _BARS_HEIGHT / len(binned))
        row_height = bar_height + 20 + layout.name_height
        top = canvas.y
        bottom = canvas.y = top + row_height * len(binned)
        axis.draw_below(canvas, top)
        if self.null_value is not None:
            canvas.path(f"M{axis.position(self.null_value)} {top:.1f}V{bottom:.1f}", GREY, 1, "2 2")
        for number, (name, mean) in enumerate(self._means.items()):
            row_top = top + number * row_height
            base = row_top + row_height - 6
            layout.label(canvas, name, sizes[name], row_top, base - bar_height / 2)
            _draw_bars(canvas, axis, bins, binned[name], base, bar_height / tallest)
            if axis.low <= mean <= axis.high:
                canvas.dot(axis.position(mean), base, RUST, radius=4)

        key = [KeyEntry("bar", f"number of {self.noun}", _BAR_COLOUR), KeyEntry("dot", "their mean", RUST)]
        if self.null_value is not None:
            key.append(KeyEntry("line", f"reference, {whole_or_figure(self.null_value)}", GREY, "2 2"))
        if beyond := len(pooled) - sum(int(counts.sum()) for counts in binned.values()):
            canvas.paragraph(f"Beyond the axis: {counted(beyond, 'value')}. All lie from {_span(pooled)}.", 10.5, GREY)
        return key

    @cached_property
    def _means(self) -> dict[str, float]:
        """Summed exactly, so that a report is the same on every machine."""
        return {name: math.fsum(all_drawable(values).tolist()) / len(values) for name, values in self.samples.items()}


@dataclass(frozen=True)
class _Bins:
    """Equal bins, each centred on a multiple of their width."""

    first: int  # the multiple that the lowest is centred on
    number: int
    width: float
    are_whole: bool

    @staticmethod
    def holding(values: Values) -> _Bins:
        """Bins of a round width for all but the far outliers."""
        low, high = _central_range(all_drawable(values))
        are_whole = not (values % 1).any()
        span = max(high - low, abs(high) * 1e-6) or 1
        width = round_step(span / _MOST_BINS)
        if are_whole:
            width = max(width, 1)
        first, last = _nearest(np.array([low, high]) / width)
        return _Bins(int(first), int(last - first) + 1, width, are_whole)

    def edge(self, index: int) -> float:
        """Where this bin starts."""
        return (self.first + index - 0.5) * self.width

    def count(self, values: Values) -> Counts:
        """How many of the values each bin holds."""
        indices = _nearest(all_drawable(values) / self.width) - self.first
        inside = indices[(indices >= 0) & (indices < self.number)]
        return np.bincount(inside.astype(np.intp), minlength=self.number)


def _nearest(values: Values) -> Values:
    """Rounds halves up. Rounding them to even would favour every other bin."""
    return np.floor(values + 0.5)


def _central_range(values: Values) -> tuple[float, float]:
    """The least and greatest value, without far outliers where they would squeeze the rest into a corner."""
    lower_quartile, upper_quartile = np.quantile(values, [0.25, 0.75], method="inverted_cdf")
    reach = 3 * (upper_quartile - lower_quartile)
    near = values[(values >= lower_quartile - reach) & (values <= upper_quartile + reach)]
    if reach and np.ptp(values) > 5 * np.ptp(near):
        values = near
    return float(values.min()), float(values.max())


def _span(values: Values) -> str:
    return f"{whole_or_figure(float(values.min()))} to {whole_or_figure(float(values.max()))}"


def _draw_bars(canvas: Canvas, axis: Axis, bins: _Bins, counts: Counts, base: float, unit_height: float) -> None:
    """Each bar has its count above it if all of them fit, and otherwise the row's tallest has."""
    canvas.path(f"M{axis.start:.1f} {base:.1f}H{axis.end:.1f}", GREY, 0.5)
    width = axis.position(bins.edge(1)) - axis.position(bins.edge(0))
    peak = counts.argmax()
    all_fit = text_width(f"{counts[peak]:,}", 9) <= width
    for index in np.flatnonzero(counts).tolist():
        count = int(counts[index])
        x = axis.position(bins.edge(index))
        height = max(unit_height * count, 1)
        canvas.bar(x + 0.5, base - height, max(width - 1, 1), height, _BAR_COLOUR)
        if all_fit or index == peak:
            label_width = text_width(f"{count:,}", 9)
            canvas.bar(x + (width - label_width) / 2, base - height - 11, label_width, 10, WHITE)
            canvas.text(f"{count:,}", x + width / 2, base - height - 3, 9, GREY, "middle")
