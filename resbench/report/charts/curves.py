"""Curves: how a quantity moves along a numeric axis, such as the rounds of a game."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from resbench.report.charts.axis import Axis, Scale, draw_frame
from resbench.report.charts.canvas import GREY, PALETTE, Canvas, KeyEntry
from resbench.report.numbers import figure, whole_or_figure

MOST_CURVES = len(PALETTE)
_MOST_DOTS = 30  # on one curve; more would hide the line
_DASHES = ("", "6 3", "2 2", "8 3 2 3")  # so that curves differ in grey print too


@dataclass(frozen=True)
class Point:
    """One value on a curve, and its interval if it has one."""

    x: float
    y: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Curves:
    """Named curves, none of which is empty, with their points in order."""

    curves: Mapping[str, Sequence[Point]]
    x_label: str
    scale: Scale
    interval_name: str = "interval"

    def in_words(self) -> str:
        """Where each curve starts and ends."""
        rows = []
        for name, points in self.curves.items():
            ends = [f"{figure(point.y)} at {whole_or_figure(point.x)}" for point in (points[0], points[-1])]
            rows.append(f"{name} from {ends[0]} to {ends[1]}")
        return "; ".join(rows) + "."

    def draw(self, canvas: Canvas) -> list[KeyEntry]:
        """Draws the plot, and returns its key."""
        points = [point for curve in self.curves.values() for point in curve]
        heights = [value for point in points for value in (point.y, point.low, point.high) if value is not None]
        x_scale = Scale(self.x_label, is_whole=all(point.x % 1 == 0 for point in points))
        x_axis, y_axis = draw_frame(canvas, x_scale, [point.x for point in points], self.scale, heights)
        key = []
        for number, (name, curve) in enumerate(self.curves.items()):
            entry = KeyEntry("line", name, PALETTE[number], _DASHES[number % len(_DASHES)])
            _draw_curve(canvas, x_axis, y_axis, curve, entry)
            key.append(entry)
        if any(point.low is not None and point.high is not None for point in points):
            key.append(KeyEntry("interval", self.interval_name, GREY))
        return key


def _draw_curve(canvas: Canvas, x_axis: Axis, y_axis: Axis, points: Sequence[Point], style: KeyEntry) -> None:
    corners = [f"{x_axis.position(point.x)} {y_axis.position(point.y)}" for point in points]
    canvas.path("M" + "L".join(corners), style.colour, 1.8, style.dashes)
    for point in points:
        x = x_axis.position(point.x)
        if point.low is not None and point.high is not None:
            canvas.path(f"M{x} {y_axis.position(point.low)}V{y_axis.position(point.high)}", style.colour, 0.8)
        if len(points) <= _MOST_DOTS:
            canvas.dot(x, y_axis.position(point.y), style.colour, radius=3.2)
