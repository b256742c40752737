"""A dot plot: estimates with their intervals on one axis, and thresholds across them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from resbench.report.charts.axis import Axis, RowLayout, Scale, centred
from resbench.report.charts.canvas import (
    BLUE,
    DASHED,
    FAINT,
    GREY,
    RUST,
    WHITE,
    WIDTH,
    Canvas,
    KeyEntry,
    fitted,
    text_width,
)
from resbench.report.numbers import whole_or_figure

_ROW_HEIGHT = 23
_CAPTION_HEIGHT = 14


@dataclass(frozen=True)
class Dot:
    """One row: a value, and its interval if it has one. A one-sided interval lacks one bound."""

    name: str
    text: str  # the value as it is written beside the row
    value: float | None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, order=True)
class ThresholdLine:
    """A dashed line across the plot."""

    value: float
    caption: str = ""


@dataclass(frozen=True)
class DotPlot:
    """Estimates, one to a row."""

    dots: Sequence[Dot]
    scale: Scale
    thresholds: Sequence[ThresholdLine] = ()
    null_value: float | None = None  # of no effect
    interval_name: str = "interval"

    def in_words(self) -> str:
        """Each row's name and value, then the thresholds."""
        rows = "; ".join(f"{dot.name} {dot.text}".strip() for dot in self.dots)
        thresholds = "".join(f" Threshold: {line.caption}." for line in self.thresholds if line.caption)
        return f"{rows}.{thresholds}"

    def draw(self, canvas: Canvas) -> list[KeyEntry]:
        """Draws the plot, and returns its key."""
        layout = RowLayout([dot.name for dot in self.dots], [dot.text for dot in self.dots])
        axis = Axis(self.scale, self._values(), layout.left, layout.right)
        captions = _place_captions(self.thresholds, axis)
        top = canvas.y + _CAPTION_HEIGHT * max((caption.level + 1 for caption in captions), default=0) + 3
        row_height = _ROW_HEIGHT + layout.name_height
        bottom = canvas.y = top + row_height * len(self.dots) + 2
        axis.draw_below(canvas, top)
        if self.null_value is not None:
            canvas.path(f"M{axis.position(self.null_value)} {top:.1f}V{bottom:.1f}", GREY, 1.5)
        # From the highest down, so that a caption covers the lines that pass behind it.
        for caption in sorted(captions, key=lambda caption: -caption.level):
            caption.draw(canvas, top, bottom)
        for number, dot in enumerate(self.dots):
            row_top = top + number * row_height
            y = round(row_top + row_height - _ROW_HEIGHT / 2, 1)
            layout.label(canvas, dot.name, dot.text, row_top, y)
            _draw_dot(canvas, axis, dot, y)
        return list(self._key())

    def _values(self) -> list[float]:
        values = [self.null_value, *(line.value for line in self.thresholds)]
        for dot in self.dots:
            values += [dot.value, dot.low, dot.high]
        return [value for value in values if value is not None]

    def _key(self) -> Iterator[KeyEntry]:
        yield KeyEntry("dot", "observed")
        bounds = {(dot.low is not None) + (dot.high is not None) for dot in self.dots}
        if 1 in bounds:
            yield KeyEntry("interval", f"{self.interval_name}, open at an arrow")
        elif 2 in bounds:
            yield KeyEntry("interval", self.interval_name)
        if self.thresholds:
            yield KeyEntry("line", "threshold", RUST, DASHED)
        if self.null_value is not None:
            yield KeyEntry("line", f"reference, {whole_or_figure(self.null_value)}", GREY)


def _draw_dot(canvas: Canvas, axis: Axis, dot: Dot, y: float) -> None:
    canvas.path(f"M{axis.start:.1f} {y}H{axis.end:.1f}", FAINT)
    if dot.value is None:
        return
    if dot.low is not None or dot.high is not None:
        start = round(axis.start, 1)
        end = round(axis.end, 1)
        if dot.low is None:
            left_cap = f"M{start} {y}m5 -4l-5 4l5 4"
        else:
            start = axis.position(dot.low)
            left_cap = f"M{start} {y}m0 -4v8"
        if dot.high is None:
            right_cap = f"M{end} {y}m-5 -4l5 4l-5 4"
        else:
            end = axis.position(dot.high)
            right_cap = f"M{end} {y}m0 -4v8"
        canvas.path(f"M{start} {y}H{end}{left_cap}{right_cap}", BLUE, 1.5)
    canvas.dot(axis.position(dot.value), y)


@dataclass(frozen=True)
class _Caption:
    """A threshold's line and its words, which stand `level` lines above the plot."""

    line_x: float
    text: str
    text_x: float
    width: float
    level: int

    def draw(self, canvas: Canvas, top: float, bottom: float) -> None:
        y = top - 5 - _CAPTION_HEIGHT * self.level
        canvas.path(f"M{self.line_x} {y + 3:.1f}V{bottom:.1f}", RUST, dashes=DASHED)
        if self.text:
            canvas.bar(self.text_x - self.width / 2, y - 9, self.width, 11, WHITE)
            canvas.text(self.text, self.text_x, y, 11, RUST, "middle")


def _place_captions(thresholds: Sequence[ThresholdLine], axis: Axis) -> list[_Caption]:
    """Puts each on the lowest level where it covers no other."""
    captions: list[_Caption] = []
    for line in sorted(thresholds):
        text = fitted(line.caption, WIDTH, 11)
        width = text_width(text, 11)
        line_x = axis.position(line.value)
        text_x = centred(line_x, width)
        taken = {other.level for other in captions if abs(other.text_x - text_x) < (other.width + width) / 2 + 6}
        level = min(set(range(len(taken) + 1)) - taken)
        captions.append(_Caption(line_x, text, text_x, width, level))
    return captions
