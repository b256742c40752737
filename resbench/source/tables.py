"""CSV, TSV and .xlsx files as people save them, read into rows of unaltered text."""

from __future__ import annotations

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from resbench.problems import InputError, Place, suggest
from resbench.source.files import MAX_DATA, MB, decode
from resbench.source.headers import HEADER_WITHIN, Line, find_header, no_header, survey_header_rows
from resbench.source.layout import Layout, Row, Rows, TableRow
from resbench.text import field_key, listing, unix_lines

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
_SEPARATORS = ",;\t|"


def read_table(data: bytes, file: str, layout: Layout) -> Rows:
    """The rows below the header, which may have a title above it."""
    is_workbook = file.lower().endswith(".xlsx")
    lines = _sheet_lines(data, file, layout) if is_workbook else _text_lines(data, file, layout)
    header_line, header = next(lines)
    if layout.columns:
        lines = _without_own_header(header_line, header, lines, file, layout)
        header = list(layout.columns)
    elif not layout.keeps_survey_headers:
        below = list(islice(lines, 2))
        lines = chain(below[survey_header_rows(header, below) :], lines)
    columns = _columns(header, Place(file, header_line), layout)
    width = max(index for index, name in enumerate(header, 1) if name.strip())
    for line, cells in lines:
        if cells == header or not any(map(str.strip, cells)):
            continue
        if len(cells) != width:
            cells = _fitted(cells, width, Place(file, line), is_workbook)
        yield Row(line, TableRow({name: cells[index] for name, index in columns.items()}))


def _without_own_header(line: int, first: list[str], rest: Iterator[Line], file: str, layout: Layout) -> Iterator[Line]:
    """A header in a file that is said to have none must not become a row."""
    alike = [field_key(cell) == field_key(name) for cell, name in zip(first, layout.columns, strict=False)]
    if all(alike):
        return rest
    if any(alike):
        raise Place(file, line).refuse("this row looks like a header", "remove `columns`, and use the file's names")
    return chain([(line, first)], rest)


def _columns(header: list[str], place: Place, layout: Layout) -> dict[str, int]:
    columns: dict[str, int] = {}
    for index, name in enumerate(map(field_key, header)):
        if name in columns and (layout.only is None or name in layout.only):
            raise place.refuse(f"two columns are named '{name}'", "rename one")
        if name:
            columns[name] = index
    return columns


def _fitted(cells: list[str], width: int, place: Place, is_workbook: bool) -> list[str]:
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


@dataclass(frozen=True)
class _Dialect:
    """How a text file parts its cells."""

    separator: str
    spaced: bool = False  # a space after the separator belongs to it
    quoted: bool = True

    def split(self, text: str, file: str, first: int = 1, strict: bool = True) -> Iterator[Line]:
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


def _text_lines(data: bytes, file: str, layout: Layout) -> Iterator[Line]:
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
    tops = {
        each: list(islice(_Dialect(each).split(text[:MB], file, strict=False), HEADER_WITHIN)) for each in separators
    }
    headers = {each: found for each, top in tops.items() if (found := find_header(top, layout))}
    if not headers:
        raise no_header(file, layout, tops.values())
    separator = max(headers, key=lambda each: headers[each].fit)
    line, header = tops[separator][headers[separator].row]
    quoted = not (separator == "\t" and _has_bare_quotes(text, file, line))
    spaced = _are_spaced(tops[separator]) if layout.columns else _is_spaced(header)
    return _Dialect(separator, spaced, quoted).split(text, file, line)


def _is_spaced(header: list[str]) -> bool:
    """As in `id, text`, typed by hand."""
    if len(header) < 2 or header[0].startswith(" "):
        return False
    return all(re.fullmatch(r" \S(.*\S)?", cell) for cell in header[1:])


def _are_spaced(top: list[Line]) -> bool:
    """The same for a table with no header, in which every row must show it."""
    rows = [cells for _, cells in top if cells]
    return all(len(cells) > 1 and all(cell[:1] in (" ", "") for cell in cells[1:]) for cells in rows)


def _has_bare_quotes(text: str, file: str, first: int) -> bool:
    """Tab-separated text is often typed with cells like `"Go," she said`, which no program would have written."""
    if not re.search(r'(^|\t)"[^"\t\n]*"[^"\t\n]', text, re.MULTILINE):
        return False
    try:
        deque(_Dialect("\t").split(text, file, first), maxlen=0)
    except InputError:
        return True
    return False


def _sheet_lines(data: bytes, file: str, layout: Layout) -> Iterator[Line]:
    """The header, and the rows below it, of the one sheet that has it."""
    from resbench.source.workbook import Workbook

    book = Workbook(data, file, MAX_DATA)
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
    return iter(book.lines(name, line, ignored))
