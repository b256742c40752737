"""A document in the terminal, in which nobody's text can become an escape sequence.

Lines break only at spaces, and a table that is too wide continues below, so a label or a path stays whole.
"""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import click
from rich.cells import cell_len

from resbench.report.document import (
    Block,
    Bullets,
    Heading,
    Paragraph,
    RichText,
    Style,
    Table,
    TextBlock,
    Verbatim,
    marked,
    plain_text,
    spans,
    strong,
    text_blocks,
)
from resbench.text import one_line, visible

_STYLES: dict[Style, dict[str, Any]] = {
    "strong": {"bold": True},
    "dim": {"dim": True},
    "code": {"fg": "cyan"},
    "good": {"fg": "green"},
    "bad": {"fg": "red"},
    "odd": {"fg": "yellow"},
    "removed": {"fg": "red"},
    "added": {"fg": "green"},
}
_PIECES = re.compile(r"\n| +|[^ \n]+")
_GAP = "  "
_SIGNS_IN_ASCII = str.maketrans({"✓": "[yes]", "✗": "[no]", "−": "-"})


def wants_colour() -> bool:
    """Whether the user's environment allows colour."""
    return not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def show(blocks: Iterable[Block]) -> None:
    """Prints the document. Only a terminal gets colour and wrapped lines."""
    layout = _Layout(sys.maxsize, has_colour=False)
    if sys.stdout.isatty():
        layout = _Layout(shutil.get_terminal_size().columns, wants_colour())
    previous = None
    is_unicode = (sys.stdout.encoding or "utf").lower().startswith("utf")
    for block in text_blocks(blocks):
        is_introduced = isinstance(previous, Paragraph) and isinstance(block, Bullets | Verbatim)
        if previous and not isinstance(previous, Heading) and not is_introduced:
            click.echo()
        text = "\n".join(layout.lines(block))
        click.echo(text if is_unicode else text.translate(_SIGNS_IN_ASCII))
        previous = block


class _Layout:
    """Sets blocks as lines of a given width."""

    def __init__(self, width: int, has_colour: bool) -> None:
        self._width = width
        self._has_colour = has_colour

    def lines(self, block: TextBlock) -> Iterator[str]:
        """The block, a line at a time."""
        if isinstance(block, Heading):
            return self._wrapped(strong(one_line(visible(block.text))), underline=block.level < 3)
        if isinstance(block, Paragraph):
            return self._wrapped(block.text)
        if isinstance(block, Bullets):
            return self._bullets(block, indent="  ")
        if isinstance(block, Table):
            return self._table(block)
        return self._wrapped(block.text, "  | ", "  | ")

    def _painted(self, text: str, style: Style, underline: bool = False) -> str:
        if not (self._has_colour and text and style in _STYLES):
            return text
        return click.style(text, underline=underline or None, **_STYLES[style])

    def _bullets(self, bullets: Bullets, indent: str) -> Iterator[str]:
        for item in bullets.items:
            if isinstance(item, Bullets):
                yield from self._bullets(item, indent + "  ")
            else:
                yield from self._wrapped(item, indent + "- ", indent + "  ")

    def _wrapped(self, line: RichText, first: str = "", rest: str = "", underline: bool = False) -> Iterator[str]:
        """`first` starts the first line, and `rest` each later one."""
        margin = first
        text = spaces = ""
        used = len(first)
        for style, span in spans(line):
            for piece in _PIECES.findall(visible(marked(style, span))):
                if piece[0] == " ":
                    spaces += piece
                    continue
                size = cell_len(piece)
                overflows = text and spaces and used + len(spaces) + size > self._width
                if piece == "\n" or overflows:
                    yield _with_margin(margin, text)
                    margin = rest
                    text = spaces = ""
                    used = len(rest)
                if piece != "\n":
                    text += self._painted(spaces + piece, style, underline)
                    used += len(spaces) + size
                    spaces = ""
        yield _with_margin(margin, text)

    def _table(self, table: Table) -> Iterator[str]:
        rows = [_printable(row) for row in (table.header, *table.rows)]
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

        def padded(row: Sequence[str], column: int) -> str:
            padding = " " * (widths[column] - cell_len(row[column]))
            if column < table.text_columns:
                return row[column] + padding
            return padding + row[column]

        def line(row: Sequence[str], columns: Sequence[int]) -> str:
            return _GAP.join(padded(row, column) for column in columns).rstrip()

        for number, columns in enumerate(self._parts(widths, table.naming_columns)):
            if number:
                yield ""
            yield self._painted(line(rows[0], columns), "strong")
            yield self._painted("-" * min(_span(widths, columns), self._width), "dim")
            for row in rows[1:]:
                yield line(row, columns)

    def _parts(self, widths: Sequence[int], repeated: int) -> Iterator[list[int]]:
        """The columns of each part that fits. The first ones name the rows, so every part has them."""
        part = list(range(min(repeated, len(widths))))
        for column in range(repeated, len(widths)):
            if len(part) > repeated and _span(widths, [*part, column]) > self._width:
                yield part
                part = part[:repeated]
            part.append(column)
        yield part


def _printable(row: Sequence[RichText]) -> list[str]:
    return [one_line(visible(plain_text(cell))) for cell in row]


def _with_margin(margin: str, text: str) -> str:
    return margin + text if text else margin.rstrip()


def _span(widths: Sequence[int], columns: Sequence[int]) -> int:
    """The width of these columns side by side."""
    return sum(widths[column] for column in columns) + len(_GAP) * (len(columns) - 1)
