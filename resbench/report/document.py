"""A small document, written once and shown in the terminal, as Markdown or as HTML. Its text is never markup."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from resbench.report.charts.figure import Figure


@dataclass(frozen=True)
class Link:
    """The style of text that leads to another place in the page. Elsewhere it is plain."""

    target: str  # what follows the `#`


Style = Literal["plain", "strong", "dim", "code", "good", "bad", "odd", "removed", "added"] | Link
Span = tuple[Style, str]
RichText = str | Sequence[Span]


@dataclass(frozen=True)
class Heading:
    """The title of what follows. Level 1 is the document's own."""

    text: str
    level: int = 2
    anchor: str = ""  # for links to it. A page lists the headings of level 2 that have one as its contents


@dataclass(frozen=True)
class Paragraph:
    """Running text."""

    text: RichText


@dataclass(frozen=True)
class Bullets:
    """A list. An item that is itself a list belongs to the item before it."""

    items: Sequence[RichText | Bullets]


@dataclass(frozen=True)
class Verbatim:
    """Text that keeps its line breaks: a prompt, or a word diff of one."""

    text: RichText


@dataclass(frozen=True)
class Table:
    """Rows of text under a header."""

    header: Sequence[str]
    rows: Sequence[Sequence[RichText]]
    text_columns: int = 1  # the rest are figures
    naming_columns: int = 1  # these say what a row is, so every part of a split table repeats them

    def without_empty_columns(self) -> Table:
        """The table of those columns in which some row has an entry."""
        kept = [column for column in range(len(self.header)) if any(row[column] for row in self.rows)]
        return Table(
            header=[self.header[column] for column in kept],
            rows=[[row[column] for column in kept] for row in self.rows],
            text_columns=sum(column < self.text_columns for column in kept),
            naming_columns=sum(column < self.naming_columns for column in kept),
        )


@dataclass(frozen=True)
class Box:
    """Blocks that belong together. A page styles them by `kind`, and prints them on one sheet."""

    kind: str
    blocks: Sequence[Block]
    anchor: str = ""


@dataclass(frozen=True)
class Figures:
    """Figures side by side. Only a page shows them."""

    figures: Sequence[Figure]


TextBlock = Heading | Paragraph | Bullets | Verbatim | Table
Block = TextBlock | Box | Figures


def text_blocks(blocks: Iterable[Block]) -> Iterator[TextBlock]:
    """The document without its boxes and figures."""
    for block in blocks:
        if isinstance(block, Box):
            yield from text_blocks(block.blocks)
        elif not isinstance(block, Figures):
            yield block


def spans(text: RichText) -> Sequence[Span]:
    """The text as styled spans."""
    if isinstance(text, str):
        return [("plain", text)]
    return text


def sentence(*pieces: RichText | None) -> list[Span]:
    """The pieces joined, without those that are empty."""
    return [span for piece in pieces if piece for span in spans(piece)]


def joined(separator: str, pieces: Sequence[RichText]) -> list[Span]:
    """The pieces with a separator between them."""
    result: list[Span] = []
    for piece in pieces:
        if result:
            result.append(("plain", separator))
        result.extend(spans(piece))
    return result


def code(text: str) -> list[Span]:
    """Text that is set as code."""
    return [("code", text)]


def strong(text: str) -> list[Span]:
    """Text that is set in bold."""
    return [("strong", text)]


def dim(text: str) -> list[Span]:
    """Text that is set fainter than the rest."""
    return [("dim", text)]


def link(text: str, target: str) -> list[Span]:
    """Text that leads to an anchor or a view of the page."""
    return [(Link(target), text)]


def marked(style: Style, text: str) -> str:
    """A span's text, with git's word-diff marks if it was removed or added, so that colour is never the only sign."""
    if style not in ("removed", "added"):
        return text
    if not text.strip():
        text = text.replace("\n", "↵").replace("\t", "→").replace(" ", "␣")
    if style == "removed":
        return f"[-{text}-]"
    return f"{{+{text}+}}"


def plain_text(text: RichText) -> str:
    """The text without its styles."""
    return "".join(marked(style, part) for style, part in spans(text))
