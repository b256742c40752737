"""A small document, written once and shown in the terminal, as Markdown or as HTML. Its text is never markup."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

# A span of style `metric` is the name of one, which a page links to its definition.
Style = Literal["plain", "strong", "dim", "code", "metric", "removed", "added"]
Span = tuple[Style, str]
RichText = str | Sequence[Span]
Line = RichText


@dataclass(frozen=True)
class Heading:
    """The title of what follows. Level 1 is the document's own."""

    text: str
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    """Running text."""

    line: RichText


@dataclass(frozen=True)
class Bullets:
    """A list. An item that is itself a list belongs to the item before it."""

    items: Sequence[RichText | Bullets]


@dataclass(frozen=True)
class Verbatim:
    """Text that keeps its line breaks: a prompt, or a word diff of one."""

    line: RichText


@dataclass(frozen=True)
class Table:
    """Rows of plain text under a header."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # the rest are figures
    naming_columns: int = 1  # these say what a row is, so every part of a split table repeats them


Block = Heading | Paragraph | Bullets | Verbatim | Table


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
