"""A drawing surface that fills from top to bottom, and writes SVG in which text stays text."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Literal

from resbench.text import one_line, visible

WIDTH = 430
INK = "#1b1f24"
GREY = "#57606a"
FAINT = "#dfe3e8"
BLUE = "#1f4e8c"
RUST = "#9a3d00"
WHITE = "#fff"
# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#000000")

DASHED = "4 3"
_KEY_SYMBOL = 18  # the width of a symbol in the key

Anchor = Literal["start", "middle", "end"]


@dataclass(frozen=True)
class KeyEntry:
    """A symbol that a chart uses, and what it stands for."""

    symbol: Literal["dot", "interval", "line", "bar"]
    meaning: str
    colour: str = BLUE
    dashes: str = ""


def text_width(text: str, size: float = 12) -> float:
    """About how wide the text is in a sans-serif font, erring on the wide side."""
    ems = 0.0
    for character in text:
        if character >= "\u1100" and not "\u2000" <= character < "\u2e80":
            ems += 1
        elif character.isupper() or character in "mw%":
            ems += 0.72
        elif character in " .,:;'()[]/fijlrt":
            ems += 0.33
        else:
            ems += 0.57
    return ems * size


def fitted(text: str, width: float, size: float = 12) -> str:
    """The text, cut short with an ellipsis if it is wider than this."""
    if text_width(text, size) <= width:
        return text
    text = text[: int(width)]
    while text and text_width(text + "…", size) > width:
        text = text[:-1]
    return text + "…"


def as_xml(text: str) -> str:
    """The text, safe inside an element or an attribute."""
    # XML has no way to write these two characters.
    return escape(visible(text)).replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")


class Canvas:
    """Collects shapes. `y` is how far down it has been filled."""

    def __init__(self) -> None:
        self.y = 0.0
        self.shapes: list[str] = []

    def text(
        self,
        text: str,
        x: float,
        y: float,
        size: float = 12,
        colour: str = INK,
        anchor: Anchor = "start",
        bold: bool = False,
    ) -> None:
        """Writes one line, with its baseline at y."""
        settings = f'x="{x:.1f}" y="{y:.1f}" font-size="{size}" fill="{colour}" text-anchor="{anchor}"'
        if bold:
            settings += ' font-weight="bold"'
        self.shapes.append(f"<text {settings}>{as_xml(text)}</text>")

    def path(self, steps: str, colour: str, width: float = 1, dashes: str = "") -> None:
        """Draws a line, given in SVG's path language."""
        settings = f'd="{steps}" fill="none" stroke="{colour}" stroke-width="{width}"'
        if dashes:
            settings += f' stroke-dasharray="{dashes}"'
        self.shapes.append(f"<path {settings}/>")

    def dot(self, x: float, y: float, colour: str = BLUE, radius: float = 4.5) -> None:
        """Draws a filled circle."""
        self.shapes.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}" fill="{colour}" stroke="{WHITE}"/>')

    def bar(self, x: float, y: float, width: float, height: float, colour: str = BLUE) -> None:
        """Draws a filled rectangle from its top left corner."""
        self.shapes.append(f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{colour}"/>')

    def paragraph(self, text: str, size: float, colour: str = INK, bold: bool = False, most_lines: int = 8) -> None:
        """Writes text across the canvas, on as many lines as it needs."""
        text = one_line(visible(text))
        if not text:
            return
        mean_width = text_width(text, size) / len(text) * (1.12 if bold else 1.03)
        for line in textwrap.wrap(text, int(WIDTH / mean_width), max_lines=most_lines, placeholder=" …"):
            self.y += size * 1.3
            self.text(line, 0, self.y - 2, size, colour, bold=bold)

    def key(self, entries: Sequence[KeyEntry]) -> None:
        """Writes the key, with as many entries on a line as fit."""
        x = float(WIDTH)
        for entry in entries:
            meaning = fitted(entry.meaning, WIDTH - _KEY_SYMBOL - 4, 10.5)
            width = _KEY_SYMBOL + 4 + text_width(meaning, 10.5)
            if x + width > WIDTH:
                x = 0
                self.y += 15
            self._symbol(entry, x, self.y - 4)
            self.text(meaning, x + _KEY_SYMBOL + 4, self.y, 10.5, GREY)
            x += width + 10

    def _symbol(self, entry: KeyEntry, x: float, y: float) -> None:
        start = f"M{x + 1:.1f} {y:.1f}"
        length = _KEY_SYMBOL - 2
        if entry.symbol == "dot":
            self.dot(x + _KEY_SYMBOL - 6, y, entry.colour)
        elif entry.symbol == "bar":
            self.bar(x + 6, y - 5, 11, 10, entry.colour)
        elif entry.symbol == "interval":
            self.path(f"{start}h{length}m0 -4v8m-{length} 0v-8", entry.colour, 1.5)
        else:
            self.path(f"{start}h{length}", entry.colour, 1.5, entry.dashes)
