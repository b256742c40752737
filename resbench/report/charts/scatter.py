"""A scatter plot, in which points that fall together become one larger dot."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from resbench.report.charts.axis import Scale, draw_frame
from resbench.report.charts.canvas import BLUE, Canvas, KeyEntry
from resbench.report.numbers import figure

_GRAIN = 5  # points nearer than this on the canvas share a dot


@dataclass(frozen=True)
class Scatter:
    """Pairs of numbers, of which there is at least one."""

    x: NDArray[np.float64]
    y: NDArray[np.float64]
    x_label: str
    y_label: str
    noun: str  # what a pair is from, such as "sets"

    def in_words(self) -> str:
        """The number of pairs, and each range."""
        ranges = [f"from {figure(float(each.min()))} to {figure(float(each.max()))}" for each in (self.x, self.y)]
        return f"{len(self.x):,} {self.noun}; {self.x_label} {ranges[0]}; {self.y_label} {ranges[1]}."

    def draw(self, canvas: Canvas) -> list[KeyEntry]:
        """Draws the plot, and returns its key."""
        x_scale = Scale(self.x_label, is_whole=not (self.x % 1).any())
        y_scale = Scale(self.y_label, is_whole=not (self.y % 1).any())
        x_range = [self.x.min(), self.x.max()]
        y_range = [self.y.min(), self.y.max()]
        x_axis, y_axis = draw_frame(canvas, x_scale, x_range, y_scale, y_range)
        across = x_axis.positions(self.x)
        down = y_axis.positions(self.y)
        squares = across // _GRAIN * 1000 + down // _GRAIN
        _, firsts, counts = np.unique(squares, return_index=True, return_counts=True)
        most = int(counts.max())
        for first, count in zip(firsts, counts, strict=True):
            radius = 3 if most == 1 else max(2.0, min(9, 3 * most**0.5) * (count / most) ** 0.5)
            canvas.dot(across[first], down[first], BLUE, round(radius, 1))
        largest = f"; the largest dot holds {most:,}" if most > 1 else ""
        return [KeyEntry("dot", f"{self.noun}, n = {len(self.x):,}{largest}")]
