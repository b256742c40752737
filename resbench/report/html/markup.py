"""Elements and documents as HTML. Whatever is not already Markup is text, and is escaped."""

from __future__ import annotations

from collections.abc import Iterable

from markupsafe import Markup, escape

from resbench.report.document import Block, Bullets, Heading, Line, Paragraph, Table, marked, plain_text, spans
from resbench.text import visible

_TAGS = {"plain": "span", "strong": "strong", "dim": "small", "code": "code", "removed": "del", "added": "ins"}


def as_markup(value: object) -> Markup:
    return value if isinstance(value, Markup) else escape(visible(str(value)))


def element(tag: str, *children: object, **attributes: object) -> Markup:
    """`text_anchor` gives text-anchor, and `class_` gives class."""
    settings = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{as_markup(value)}"' for name, value in attributes.items()
    )
    return Markup(f"<{tag}{settings}>{''.join(map(as_markup, children))}</{tag}>")


def _inline(line: Line) -> list[object]:
    return [text if style == "plain" else element(_TAGS[style], marked(style, text)) for style, text in spans(line)]


def _table(table: Table) -> Markup:
    def row(cells: Iterable[str], tag: str) -> str:
        written = (
            f"<{tag}{' class=figure' if index >= table.text_columns else ''}>{as_markup(cell)}</{tag}>"
            for index, cell in enumerate(cells)
        )
        return f"<tr>{''.join(written)}</tr>\n"

    head, body = Markup(row(table.header, "th")), Markup("".join(row(each, "td") for each in table.rows))
    return element("div", element("table", element("thead", head), element("tbody", body)), class_="scrolls")


def _block(block: Block, deeper: int) -> Markup:
    if isinstance(block, Heading):
        return element(f"h{block.level + deeper}", block.text)
    if isinstance(block, Paragraph):
        return element("p", *_inline(block.line))
    if isinstance(block, Bullets):
        items = (
            _block(item, deeper) if isinstance(item, Bullets) else element("li", *_inline(item)) for item in block.items
        )
        return element("ul", *items)
    return _table(block) if isinstance(block, Table) else element("pre", plain_text(block.line))


def as_html(blocks: Iterable[Block], deeper: int = 0) -> Markup:
    """`deeper` moves the headings down by that many levels."""
    return Markup("\n").join(_block(block, deeper) for block in blocks)
