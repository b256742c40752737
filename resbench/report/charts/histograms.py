"""Histograms on one axis, one to a row."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from resbench.report.charts.axis import Axis, RowLayout, Scale, drawable, round_step
from resbench.report.charts.canvas import GREY, RUST, WHITE, Canvas, KeyEntry, text_width
from resbench.report.numbers import figure, whole_or_figure
from resbench.text import counted

_MOST_BINS = 24
_LEAST_BAR_HEIGHT = 34
_BARS_HEIGHT = 90  # that a few rows share
_BAR_COLOUR = "#6f96c8"

Counts = Mapping[float, int]  # how often each value occurs


@dataclass(frozen=True)
class Histograms:
    """The distribution of one quantity in each of several named samples, none of which is empty."""

    samples: Mapping[str, Counts]
    label: str  # of the axis
    noun: str  # what is counted, such as "cells"
    null_value: float | None = None  # of no effect

    def in_words(self) -> str:
        """Each sample's size, range and mean."""
        rows = []
        for name, counts in self.samples.items():
            size = counted(sum(counts.values()), "value")
            span = f"from {whole_or_figure(min(counts))} to {whole_or_figure(max(counts))}"
            rows.append(f"{name} {size} {span}, mean {figure(_mean(counts))}".strip())
        return "; ".join(rows) + "."

    def draw(self, canvas: Canvas) -> list[KeyEntry]:
        """Draws the plot, and returns its key."""
        pooled: Counter[float] = Counter()
        for counts in self.samples.values():
            pooled.update(counts)
        bins = _Bins.holding(pooled)
        binned = {name: bins.count(counts) for name, counts in self.samples.items()}
        tallest = max(max(counts.values(), default=1) for counts in binned.values())
        sizes = {name: f"n = {sum(counts.values()):,}" for name, counts in self.samples.items()}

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
        for number, (name, counts) in enumerate(self.samples.items()):
            row_top = top + number * row_height
            base = row_top + row_height - 6
            layout.label(canvas, name, sizes[name], row_top, base - bar_height / 2)
            _draw_bars(canvas, axis, bins, binned[name], base, bar_height / tallest)
            if axis.low <= _mean(counts) <= axis.high:
                canvas.dot(axis.position(_mean(counts)), base, RUST, radius=4)

        key = [KeyEntry("bar", f"number of {self.noun}", _BAR_COLOUR), KeyEntry("dot", "their mean", RUST)]
        if self.null_value is not None:
            key.append(KeyEntry("line", f"reference, {whole_or_figure(self.null_value)}", GREY, "2 2"))
        if beyond := pooled.total() - bins.count(pooled).total():
            span = f"{whole_or_figure(min(pooled))} to {whole_or_figure(max(pooled))}"
            canvas.paragraph(f"Beyond the axis: {counted(beyond, 'value')}. All lie from {span}.", 10.5, GREY)
        return key


@dataclass(frozen=True)
class _Bins:
    """Equal bins, each centred on a multiple of their width."""

    first: int  # the multiple that the lowest is centred on
    number: int
    width: float
    are_whole: bool

    @staticmethod
    def holding(counts: Counts) -> _Bins:
        """Bins of a round width for all but the far outliers."""
        low, high = _central_range(counts)
        are_whole = all(value % 1 == 0 for value in counts)
        span = max(high - low, abs(high) * 1e-6) or 1
        width = round_step(span / _MOST_BINS)
        if are_whole:
            width = max(width, 1)
        first = _nearest(low / width)
        return _Bins(first, _nearest(high / width) - first + 1, width, are_whole)

    def edge(self, index: int) -> float:
        """Where this bin starts."""
        return (self.first + index - 0.5) * self.width

    def count(self, counts: Counts) -> Counter[int]:
        """How many of the values each bin holds."""
        binned: Counter[int] = Counter()
        for value, count in counts.items():
            index = _nearest(drawable(value) / self.width) - self.first
            if 0 <= index < self.number:
                binned[index] += count
        return binned


def _nearest(value: float) -> int:
    """Rounds halves up. Rounding them to even would favour every other bin."""
    return math.floor(value + 0.5)


def _central_range(counts: Counts) -> tuple[float, float]:
    """The least and greatest value, without far outliers where they would squeeze the rest into a corner."""
    ordered = sorted(counts)
    low = drawable(ordered[0])
    high = drawable(ordered[-1])
    lower_quartile = _quantile(counts, ordered, 0.25)
    upper_quartile = _quantile(counts, ordered, 0.75)
    reach = 3 * (upper_quartile - lower_quartile)
    near = [value for value in map(drawable, ordered) if lower_quartile - reach <= value <= upper_quartile + reach]
    if reach and high - low > 5 * (near[-1] - near[0]):
        return near[0], near[-1]
    return low, high


def _quantile(counts: Counts, ordered: Sequence[float], share: float) -> float:
    remaining = share * sum(counts.values())
    for value in ordered:
        remaining -= counts[value]
        if remaining <= 0:
            break
    return drawable(value)


def _mean(counts: Counts) -> float:
    return math.fsum(drawable(value) * count for value, count in counts.items()) / sum(counts.values())


def _draw_bars(canvas: Canvas, axis: Axis, bins: _Bins, counts: Counter[int], base: float, unit_height: float) -> None:
    """Each bar has its count above it if all of them fit, and otherwise the row's tallest has."""
    canvas.path(f"M{axis.start:.1f} {base:.1f}H{axis.end:.1f}", GREY, 0.5)
    if not counts:
        return
    width = axis.position(bins.edge(1)) - axis.position(bins.edge(0))
    peak, peak_count = counts.most_common(1)[0]
    all_fit = text_width(f"{peak_count:,}", 9) <= width
    for index, count in sorted(counts.items()):
        x = axis.position(bins.edge(index))
        height = max(unit_height * count, 1)
        canvas.bar(x + 0.5, base - height, max(width - 1, 1), height, _BAR_COLOUR)
        if all_fit or index == peak:
            label_width = text_width(f"{count:,}", 9)
            canvas.bar(x + (width - label_width) / 2, base - height - 11, label_width, 10, WHITE)
            canvas.text(f"{count:,}", x + width / 2, base - height - 3, 9, GREY, "middle")
