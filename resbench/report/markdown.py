"""A document as Markdown, in which nobody's text can become markup."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from resbench.report.document import (
    Block,
    Bullets,
    Heading,
    Paragraph,
    RichText,
    Table,
    TextBlock,
    marked,
    plain_text,
    spans,
    text_blocks,
)
from resbench.text import one_line, visible

_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
# An underscore inside a word is not emphasis, so labels stay readable in the source.
_SPECIAL = re.compile(r"[\\`*\[\]<>&|~]|(?<![^\W_])_|_(?![^\W_])|\$(?=.*\$)|:(?=//)|@(?=\w)|(?<=www)\.|#(?=\s*\Z)")
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |\Z))|(?=[#=+-]))")


def as_markdown(blocks: Iterable[Block]) -> str:
    """The document in GitHub's flavour of Markdown."""
    return "\n\n".join(map(_block, text_blocks(blocks))) + "\n"


def _block(block: TextBlock) -> str:
    if isinstance(block, Heading):
        return f"{'#' * block.level} {_escape(block.text)}"
    if isinstance(block, Paragraph):
        return _inline(block.text)
    if isinstance(block, Bullets):
        return "\n".join(_bullets(block))
    if isinstance(block, Table):
        return "\n".join(_table(block))
    text = visible(plain_text(block.text))
    fence = _fence(text, shortest=3)
    return f"{fence}text\n{text}\n{fence}"


def _bullets(bullets: Bullets, indent: str = "") -> Iterator[str]:
    for item in bullets.items:
        if isinstance(item, Bullets):
            yield from _bullets(item, indent + "  ")
        else:
            yield f"{indent}- {_inline(item)}"


def _table(table: Table) -> Iterator[str]:
    alignments = ["---"] * table.text_columns + ["---:"] * len(table.header)
    yield _row(map(_escape, table.header))
    yield _row(alignments[: len(table.header)])
    for row in table.rows:
        yield _row(_escape(plain_text(cell)) for cell in row)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _inline(line: RichText) -> str:
    parts = []
    for style, text in spans(line):
        if style == "code":
            parts.append(_code(text))
        elif style == "strong":
            parts.append(f"**{_escape(text.strip())}**")
        else:
            parts.append(_escape(marked(style, text)))
    return _BLOCK_START.sub(r"\1\\", "".join(parts).strip())


def _code(text: str) -> str:
    text = one_line(visible(text))
    fence = _fence(text, shortest=1)
    if "`" in text:
        text = f" {text} "
    return f"{fence}{text}{fence}"


def _escape(text: str) -> str:
    text = re.sub(r"\s+", " ", visible(text))
    return _SPECIAL.sub(lambda match: _ENTITIES.get(match[0], "\\" + match[0]), text)


def _fence(text: str, shortest: int) -> str:
    """More backticks in a row than the text has."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(shortest, longest + 1)
