"""A document as HTML. Whatever is not already Markup is text, and is escaped."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from markupsafe import Markup, escape

from resbench.report.charts.figure import Figure
from resbench.report.document import (
    Block,
    Box,
    Bullets,
    Figures,
    Heading,
    Link,
    Paragraph,
    RichText,
    Span,
    Table,
    marked,
    plain_text,
    spans,
)
from resbench.text import visible

_TAGS = {"strong": "strong", "dim": "small", "code": "code", "removed": "del", "added": "ins"}
_WIDTHS = (16, 20, 24, 27, 30, 33, 36, 42, 50, 58, 80)  # in rem; report.css has a class for each
_LONG_NAME = re.compile(r"\w{25,}")
_SHORT = 16  # characters in a name that is kept on one line
_LONGEST_UNBROKEN = 24  # characters in a table's entry


def as_markup(value: object) -> Markup:
    """The value, escaped unless it is Markup."""
    return value if isinstance(value, Markup) else escape(visible(str(value)))


def element(tag: str, *children: object, **attributes: object) -> Markup:
    """An element, without its empty attributes. `data_title` gives data-title, and `class_` gives class."""
    settings = ""
    for name, value in attributes.items():
        if value:
            settings += f' {name.rstrip("_").replace("_", "-")}="{as_markup(value)}"'
    return Markup(f"<{tag}{settings}>{''.join(map(as_markup, children))}</{tag}>")


def contents_list(blocks: Iterable[Block]) -> Markup:
    """Links to the document's sections."""
    headings = [block for block in blocks if isinstance(block, Heading) and block.level == 2 and block.anchor]
    items = [element("li", element("a", heading.text, href=f"#{heading.anchor}")) for heading in headings]
    return element("nav", element("strong", "Contents"), element("ol", *items), class_="contents")


class HtmlWriter:
    """Writes the blocks of one page, and numbers its figures. `source` is written into each figure."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._figures = 0

    def write(self, blocks: Iterable[Block]) -> Markup:
        """The blocks, each on lines of its own."""
        return Markup("\n").join(map(self._block, blocks))

    def _block(self, block: Block) -> Markup:
        if isinstance(block, Heading):
            return element(f"h{block.level}", block.text, id=block.anchor)
        if isinstance(block, Paragraph):
            return element("p", _inline(block.text))
        if isinstance(block, Bullets):
            return _list(block)
        if isinstance(block, Table):
            return _table(block)
        if isinstance(block, Box):
            return element("div", self.write(block.blocks), class_=block.kind, id=block.anchor)
        if isinstance(block, Figures):
            return element("div", *map(self._figure, block.figures), class_="figures") if block.figures else Markup()
        return element("pre", plain_text(block.text))

    def _figure(self, figure: Figure) -> Markup:
        self._figures += 1
        title = element("b", f"Figure {self._figures}.")
        caption = element("figcaption", title, f" {figure.note} ", element("button", "Save as SVG", type="button"))
        drawing = Markup(figure.svg(self._source, in_page=True))
        return element("figure", drawing, caption, data_file=figure.file_name(self._figures)) + Markup("\n")


def _inline(text: RichText, is_narrow: bool = False) -> Markup:
    return Markup().join(_span(span, is_narrow) for span in spans(text))


def _span(span: Span, is_narrow: bool) -> Markup:
    """A name may break after an underscore if it is long, or if space is narrow."""
    style, text = span
    content = as_markup(marked(style, text))
    if is_narrow:
        content = content.replace("_", Markup("_<wbr>"))
    elif "_" in text:
        content = Markup(_LONG_NAME.sub(lambda name: name[0].replace("_", "_<wbr>"), content))
    if style == "plain":
        return content
    if isinstance(style, Link):
        return element("a", content, href=f"#{style.target}")
    if style in _TAGS:
        return element(_TAGS[style], content)
    return element("b", content, class_=style)


def _list(bullets: Bullets) -> Markup:
    items: list[Markup] = []
    for item in bullets.items:
        if isinstance(item, Bullets):
            items[-1] += _list(item)
        else:
            items.append(_inline(item))
    return element("ul", *(element("li", item) for item in items))


def _table(table: Table) -> Markup:
    titles = []
    for column, title in enumerate(table.header):
        kind = "number" if column >= table.text_columns else ""
        titles.append(element("th", _inline(title, is_narrow=True), scope="col", class_=kind))
    rows = [element("tr", *(_entry(table, row, column) for column in range(len(row)))) for row in table.rows]
    body = element("tbody", Markup("\n").join(rows))
    whole = element("table", element("thead", element("tr", *titles)), body)
    return element("div", whole, class_=f"table needs-{_width_needed(table)}")


def _entry(table: Table, row: Sequence[RichText], column: int) -> Markup:
    classes = []
    if column >= table.text_columns:
        classes.append("number")
    if _is_long(plain_text(row[column]), column < table.text_columns):
        classes.append("long")
    is_short_name = column < table.naming_columns and len(plain_text(row[column])) <= _SHORT
    if is_short_name:
        classes.append("short")
    content = _inline(row[column], is_narrow=not is_short_name)
    if column < table.naming_columns:
        return element("th", content, scope="row", class_=" ".join(classes))
    return element("td", content, data_title=table.header[column], class_=" ".join(classes))


def _is_long(text: str, is_text: bool) -> bool:
    """Whether an entry may break anywhere."""
    return (_longest_word(text) if is_text else len(text)) > _LONGEST_UNBROKEN


def _longest_word(text: str) -> int:
    return max(map(len, re.split(r"[\s_]", text))) + 1


def _width_needed(table: Table) -> int:
    """In less room than this, the page lists the table's rows, so that nothing is squeezed or cut off."""
    characters = 0.0
    for column, title in enumerate(table.header):
        widths: list[float] = [_longest_word(title)]
        for row in table.rows:
            text = plain_text(row[column])
            width = max(_longest_word(text), min(len(text), _SHORT)) if column < table.text_columns else len(text)
            widths.append(min(width, _LONGEST_UNBROKEN) * (1.3 if text[:4].isupper() else 1))
        characters += max(widths)
    needed = 0.49 * characters + 1.2 * len(table.header)
    return next((width for width in _WIDTHS if width >= needed), _WIDTHS[-1])
