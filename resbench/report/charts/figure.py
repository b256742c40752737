"""A figure: one chart, with all the words that let it stand alone in a paper."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from resbench.report.charts.canvas import GREY, WHITE, WIDTH, Canvas, KeyEntry, as_xml

_MARGIN = 12  # around a saved figure
_ROOT = 'xmlns="http://www.w3.org/2000/svg" role="img" font-family="Helvetica, Arial, sans-serif"'


def file_stem(name: str) -> str:
    """A name in the few characters that every file system and LaTeX take."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[:60].strip("-")


class Chart(Protocol):
    """Something that can be plotted."""

    def draw(self, canvas: Canvas) -> Sequence[KeyEntry]:
        """Draws the plot and its axes below what the canvas has, and returns the key to it."""

    def in_words(self) -> str:
        """What it shows, for a reader who cannot see it."""


@dataclass(frozen=True)
class Figure:
    """A chart with its title, and a note that says what it shows."""

    name: str  # its file is named after this
    title: str
    chart: Chart
    note: str = ""

    def file_name(self, number: int) -> str:
        """The name under which it is saved, as the figure of this number."""
        return f"figure-{number:02}-{file_stem(self.name)}.svg"

    def svg(self, source: str, in_page: bool = False) -> str:
        """The figure as SVG. `source` names the study, since the file may travel without the report.

        The note and the source are at the foot. In a page, which says both itself, they lie outside the view box,
        and `data-whole` is the box for saving the figure.
        """
        canvas = Canvas()
        canvas.paragraph(self.title, 13, bold=True, most_lines=3)
        canvas.y += 6
        canvas.key(self.chart.draw(canvas))
        canvas.y += 6
        plot_height = canvas.y
        canvas.shapes.append('<g class="foot">')
        canvas.paragraph(self.note, 10, GREY)
        canvas.paragraph(source, 10, GREY)
        canvas.shapes.append("</g>")

        width = WIDTH + 2 * _MARGIN
        height = round(canvas.y + 2 * _MARGIN)
        whole = f"-{_MARGIN} -{_MARGIN} {width} {height}"
        if in_page:
            frame = f'viewBox="0 0 {WIDTH} {plot_height:.0f}" data-whole="{whole}"'
        else:
            frame = f'viewBox="{whole}" width="{width}" height="{height}"'
        label = as_xml(f"{self.title}: {self.chart.in_words()}")
        paper = f'<rect class="foot" x="-{_MARGIN}" y="-{_MARGIN}" width="{width}" height="{height}" fill="{WHITE}"/>'
        return f'<svg {_ROOT} {frame} aria-label="{label}">{paper}{"".join(canvas.shapes)}</svg>'
