"""A numeric axis: its range, its ticks, and where a value lies on it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from resbench.report.charts.canvas import FAINT, GREY, WIDTH, Canvas, fitted, text_width
from resbench.report.numbers import whole_or_figure

_LONGEST_NAME_BESIDE = 150
_FRAME_HEIGHT = 160
_LARGEST = 1e100


@dataclass(frozen=True)
class Scale:
    """What an axis measures."""

    label: str
    lowest: float | None = None  # that a value can be; the axis then ends there
    highest: float | None = None
    is_percent: bool = False
    is_whole: bool = False  # no ticks between whole numbers


def _drawable(value: float) -> float:
    """The value within a range where an axis's arithmetic neither overflows nor vanishes."""
    if abs(value) < 1 / _LARGEST:
        return 0.0
    return float(max(-_LARGEST, min(value, _LARGEST)))


def all_drawable(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """`_drawable` of each value."""
    return np.where(np.abs(values) < 1 / _LARGEST, 0.0, values.clip(-_LARGEST, _LARGEST))


def round_step(rough: float) -> float:
    """The least of 1, 2 and 5 times a power of ten that is no smaller."""
    unit = 10.0 ** math.floor(math.log10(rough))
    return next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough * 0.999)


class Axis:
    """Lays a range that holds all the values between two positions on the canvas."""

    def __init__(self, scale: Scale, values: Iterable[float], start: float, end: float, margin: float = 0.07) -> None:
        self.scale = scale
        self.start = start
        self.end = end
        limits = [limit for limit in (scale.lowest, scale.highest) if limit is not None]
        shown = [_drawable(value) for value in (*values, *limits)] or [0.0]
        self.low = min(shown)
        self.high = max(shown)
        room = (self.high - self.low) * margin
        is_one_point = math.isclose(self.low, self.high, rel_tol=1e-9)
        if is_one_point:
            room = abs(self.low) or 1
        if self.low != scale.lowest:
            self.low -= room
        if self.high != scale.highest or self.low == self.high:
            self.high += room

    def position(self, value: float) -> float:
        """Where the value lies on the canvas."""
        share = (_drawable(value) - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)

    def positions(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Where each of the values lies."""
        return np.interp(values, (self.low, self.high), (self.start, self.end))

    def ticks(self) -> list[tuple[float, str]]:
        """The position and text of about five round values."""
        step = self._step()
        first = math.ceil(self.low / step - 1e-9)
        last = math.floor(self.high / step + 1e-9)
        values = [number * step for number in range(first, last + 1)]
        return [(self.position(value), self._tick_text(value, step)) for value in values]

    def draw_below(self, canvas: Canvas, top: float) -> None:
        """Draws it across the canvas where that is filled to, with a faint line up to `top` from each tick.

        The canvas is then filled to below its label.
        """
        bottom = canvas.y
        for x, text in self.ticks():
            canvas.path(f"M{x} {top:.1f}V{bottom + 4:.1f}", FAINT)
            canvas.text(text, x, bottom + 16, 11, GREY, "middle")
        canvas.path(f"M{self.start:.1f} {bottom:.1f}H{self.end:.1f}", GREY)
        canvas.y = bottom + 19
        label = self.scale.label
        if text_width(label, 11.5) > WIDTH:
            canvas.paragraph(label, 11.5, most_lines=3)
            return
        canvas.y += 16
        x = centred((self.start + self.end) / 2, text_width(label, 11.5))
        canvas.text(label, x, bottom + 32, 11.5, anchor="middle")

    def _step(self) -> float:
        span = self.high - self.low
        if self.scale.is_percent and span == 1:
            return 0.25
        has_long_ticks = max(-self.low, self.high) >= 10_000
        step = round_step(span / (3 if has_long_ticks else 6))
        if not self.scale.is_whole:
            return step
        if self.low == 0:  # a count's last tick is the most that it can be, where that divides evenly
            for parts in (4, 5, 6, 3):
                if self.high % parts == 0:
                    return self.high / parts
        return max(step, 1)

    def _tick_text(self, value: float, step: float) -> str:
        if self.scale.is_percent:
            return f"{100 * value:.3g}%"
        digits_apart = math.ceil(math.log10(max(abs(value), step) / step)) + 1
        return whole_or_figure(value, max(4, digits_apart))


def draw_frame(
    canvas: Canvas, x_scale: Scale, x_values: Iterable[float], y_scale: Scale, y_values: Iterable[float]
) -> tuple[Axis, Axis]:
    """Draws two axes that hold these values, and leaves the canvas filled to below them."""
    canvas.paragraph(f"↑ {y_scale.label}", 11.5, most_lines=2)
    top = canvas.y + 10
    bottom = canvas.y = top + _FRAME_HEIGHT
    y_axis = Axis(y_scale, y_values, bottom, top)
    left = 8 + max((text_width(text, 11) for _, text in y_axis.ticks()), default=0)
    x_axis = Axis(x_scale, x_values, left, WIDTH - 10, margin=0.04)
    for y, text in y_axis.ticks():
        canvas.path(f"M{left:.1f} {y}H{x_axis.end}", FAINT)
        canvas.text(text, left - 5, y + 4, 11, GREY, "end")
    x_axis.draw_below(canvas, top)
    return x_axis, y_axis


def centred(x: float, width: float) -> float:
    """The nearest place to x where something of this width can be centred and stay on the canvas."""
    return min(max(x, width / 2), WIDTH - width / 2)


class RowLayout:
    """Where a chart of named rows puts the names, the plot, and a figure at the end of each row."""

    def __init__(self, names: Sequence[str], figures: Sequence[str]) -> None:
        widest_name = max(map(text_width, names))
        widest_figure = min(max(map(text_width, figures)), 140)
        self._names_above = widest_name > _LONGEST_NAME_BESIDE
        self.name_height = 14 if self._names_above else 0  # that a row needs for its name
        self.left = 14 if self._names_above else 14 + widest_name
        self.right = WIDTH - 18 - widest_figure

    def label(self, canvas: Canvas, name: str, figure: str, top: float, middle: float) -> None:
        """Writes a row's name and figure. The row starts at `top`, and its plot is centred on `middle`."""
        if self._names_above:
            canvas.text(fitted(name, WIDTH), 0, top + 14)
        elif name:
            canvas.text(name, 0, middle + 4)
        canvas.text(fitted(figure, 140), WIDTH - 1, middle + 4, anchor="end")
