"""Stacked bars: how each of several samples divides among the same few categories."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from resbench.report.charts.axis import Axis, RowLayout, Scale
from resbench.report.charts.canvas import INK, PALETTE, WHITE, Canvas, KeyEntry, text_width

MOST_CATEGORIES = 7
_ROW_HEIGHT = 26
_REST_COLOUR = "#c5cad1"


@dataclass(frozen=True)
class StackedBars:
    """Counts by category in each named sample, none of which is empty. Those under None are the rest, in grey."""

    samples: Mapping[str, Mapping[str | None, int]]
    categories: Sequence[str]
    label: str  # of the axis
    rest: str  # what the rest are called

    def in_words(self) -> str:
        """Each sample's counts."""
        rows = []
        for name, counts in self.samples.items():
            parts = [f"{counts[category]:,} {title}" for category, title, _ in self._legend() if category in counts]
            rows.append(f"{name} {', '.join(parts)}")
        return "; ".join(rows) + "."

    def draw(self, canvas: Canvas) -> list[KeyEntry]:
        """Draws the plot, and returns its key."""
        sizes = {name: f"n = {sum(counts.values()):,}" for name, counts in self.samples.items()}
        layout = RowLayout(list(sizes), list(sizes.values()))
        axis = Axis(Scale(self.label, 0, 1, is_percent=True), (), layout.left, layout.right)
        row_height = _ROW_HEIGHT + layout.name_height
        top = canvas.y
        canvas.y = top + row_height * len(self.samples) + 2
        axis.draw_below(canvas, top)
        for number, (name, counts) in enumerate(self.samples.items()):
            row_top = top + number * row_height
            middle = row_top + row_height - _ROW_HEIGHT / 2
            layout.label(canvas, name, sizes[name], row_top, middle)
            self._draw_bar(canvas, axis, counts, middle)
        return [KeyEntry("bar", title, colour) for _, title, colour in self._legend()]

    def _legend(self) -> list[tuple[str | None, str, str]]:
        """Each category with its title and colour, in the order of the bars."""
        legend: list[tuple[str | None, str, str]] = []
        for category, colour in zip(self.categories, PALETTE, strict=False):
            legend.append((category, category, colour))
        if any(None in counts for counts in self.samples.values()):
            legend.append((None, self.rest, _REST_COLOUR))
        return legend

    def _draw_bar(self, canvas: Canvas, axis: Axis, counts: Mapping[str | None, int], middle: float) -> None:
        total = sum(counts.values())
        passed = 0
        for category, _, colour in self._legend():
            if not (count := counts.get(category)):
                continue
            x = axis.position(passed / total)
            passed += count
            width = axis.position(passed / total) - x
            canvas.bar(x, middle - 9, max(width - 1, 0.5), 18, colour)
            if text_width(f"{count:,}", 10) + 4 < width:
                ink = WHITE if colour == PALETTE[0] else INK
                canvas.text(f"{count:,}", x + width / 2, middle + 3.5, 10, ink, "middle")
