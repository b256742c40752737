"""CSV, TSV and .xlsx files as people save them, read into rows of unaltered text."""

from __future__ import annotations

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from msgspec import Struct

from resbench.problems import InputError, Place, suggest
from resbench.source.files import MAX_DATA, MB, decode
from resbench.source.headers import HEADER_WITHIN, find_header, no_header, survey_header_rows
from resbench.source.layout import Layout, RawRow, Row, Rows, TableRow
from resbench.text import field_key, listing, unix_lines

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
_SEPARATORS = ",;\t|"


def read_table(data: bytes, file: str, layout: Layout) -> Rows:
    """The rows below the header, which may have a title above it."""
    is_workbook = file.lower().endswith(".xlsx")
    lines = _sheet_rows(data, file, layout) if is_workbook else _text_rows(data, file, layout)
    header_line, header = next(lines)
    if layout.columns:
        lines = _without_own_header(header_line, header, lines, file, layout)
        header = list(layout.columns)
    elif not layout.is_format_1:
        below = list(islice(lines, 2))
        lines = chain(below[survey_header_rows(header, below) :], lines)
    columns = _columns(header, Place(file, header_line), layout)
    width = max(index for index, name in enumerate(header, 1) if name.strip())
    for line, cells in lines:
        if cells == header and len(columns) == 1 and not layout.is_format_1:  # as "word" in a list of words
            fix = "remove it or, if it is data, give the column another name"
            raise Place(file, line).refuse("this row repeats the header", fix)
        if cells == header or not any(map(str.strip, cells)):
            continue
        if len(cells) != width:
            cells = _fitted(cells, width, Place(file, line), is_workbook)
        yield Row(line, TableRow({name: cells[index] for name, index in columns.items()}))


def _without_own_header(
    line: int, first: list[str], rest: Iterator[RawRow], file: str, layout: Layout
) -> Iterator[RawRow]:
    """The rows of a file that is said to have no header. If it has one after all, that must not become a row."""
    alike = [field_key(cell) == field_key(name) for cell, name in zip(first, layout.columns, strict=False)]
    if all(alike):
        return rest
    if any(alike):
        raise Place(file, line).refuse("this row looks like a header", "remove `columns`, and use the file's names")
    return chain([(line, first)], rest)


def _columns(header: list[str], place: Place, layout: Layout) -> dict[str, int]:
    """The index of each column that has a name."""
    columns: dict[str, int] = {}
    for index, name in enumerate(map(field_key, header)):
        if name in columns and (layout.only is None or name in layout.only):
            raise place.refuse(f"two columns are named '{name}'", "rename one")
        if name:
            columns[name] = index
    return columns


def _fitted(cells: list[str], width: int, place: Place, is_workbook: bool) -> list[str]:
    """The cells of a row that is not as wide as the header. A workbook leaves out the empty cells at a row's end."""
    if len(cells) < width and not is_workbook:
        raise place.refuse(
            f"this row has {len(cells)} of the header's {width} cells",
            "add the missing separators, or remove the row if it is a remark",
        )
    if any(map(str.strip, cells[width:])):
        raise place.refuse(
            "this row has more cells than the header names", "put text that has a separator in double quotes"
        )
    return cells + [""] * (width - len(cells))


class _Dialect(Struct, frozen=True):
    """How a text file parts its cells."""

    separator: str
    spaced: bool = False  # a space after the separator belongs to it
    quoted: bool = True

    def top(self, text: str, file: str) -> list[RawRow]:
        """Roughly the first rows, to look for a header."""
        return list(islice(self.split(text[:MB], file, strict=False), HEADER_WITHIN))

    def split(self, text: str, file: str, first: int = 1, strict: bool = True) -> Iterator[RawRow]:
        """The rows from line `first` on."""
        # Bytes, because a StringIO would take four for each character.
        source = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", newline="\n")
        quoting: Any = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        lines = islice(source, first - 1, None)
        reader = csv.reader(
            lines, delimiter=self.separator, strict=strict, skipinitialspace=self.spaced, quoting=quoting
        )
        line = first
        try:
            for cells in reader:
                yield line, cells
                line = first + reader.line_num
        except csv.Error as error:
            raise Place(file, line).refuse(
                f"a quotation mark in this row is unmatched ({error})",
                'put the cell in quotes, and double each " inside',
            ) from None


def _text_rows(data: bytes, file: str, layout: Layout) -> Iterator[RawRow]:
    """The header, and the rows below it."""
    text = unix_lines(decode(data, file))
    csv.field_size_limit(MAX_DATA)
    if len(layout.columns) == 1 and file.lower().endswith(".txt"):
        lines = [(line, [each]) for line, each in enumerate(text.split("\n"), 1) if each.strip()]
        if lines:
            return iter(lines)
    separators = _SEPARATORS
    if file.lower().endswith(".tsv") and not layout.required:
        separators = "\t" + separators  # the first wins a tie
    tops = {each: _Dialect(each).top(text, file) for each in separators}
    headers = {each: found for each, top in tops.items() if (found := find_header(top, layout))}
    if not headers:
        raise no_header(file, layout, tops.values())
    separator = max(headers, key=lambda each: headers[each].fit)
    line, header = tops[separator][headers[separator].row]
    quoted = not (separator == "\t" and _has_bare_quotes(text, file, line))
    spaced = _are_spaced(tops[separator]) if layout.columns else _is_spaced(header)
    return _Dialect(separator, spaced, quoted).split(text, file, line)


def _is_spaced(header: list[str]) -> bool:
    """Whether a space follows each separator, as in `id, text` typed by hand."""
    if len(header) < 2 or header[0].startswith(" "):
        return False
    return all(re.fullmatch(r" \S(.*\S)?", cell) for cell in header[1:])


def _are_spaced(top: list[RawRow]) -> bool:
    """The same for a table with no header, in which every row must show it."""
    rows = [cells for _, cells in top if cells]
    return all(len(cells) > 1 and all(cell[:1] in (" ", "") for cell in cells[1:]) for cells in rows)


def _has_bare_quotes(text: str, file: str, first: int) -> bool:
    """Whether tab-separated text was typed with cells like `"Go," she said`, which no program would have written."""
    if not re.search(r'(^|\t)"[^"\t\n]*"[^"\t\n]', text, re.MULTILINE):
        return False
    try:
        deque(_Dialect("\t").split(text, file, first), maxlen=0)
    except InputError:
        return True
    return False


def _sheet_rows(data: bytes, file: str, layout: Layout) -> Iterator[RawRow]:
    """The header, and the rows below it, of the one sheet that has it."""
    from resbench.source.workbook import Workbook  # it loads openpyxl

    book = Workbook(data, file)
    tops = {name: book.top(name, HEADER_WITHIN) for name in book.sheets if layout.sheet in (None, name)}
    if not tops:
        raise Place(file).refuse(f"there is no sheet '{layout.sheet}'", suggest(layout.sheet or "", book.sheets))
    headers = {name: header for name, top in tops.items() if (header := find_header(top, layout))}
    if not headers:
        raise no_header(file, layout, tops.values())
    if len(headers) > 1:
        message = f"several sheets have the header: {listing(headers)}"
        raise Place(file).refuse(message, "keep one, or name it in `sheet`")
    ((name, header),) = headers.items()
    line, columns = tops[name][header.row]
    ignored = {index for index, column in enumerate(columns) if layout.only and field_key(column) not in layout.only}
    return iter(book.rows(name, line, ignored))
