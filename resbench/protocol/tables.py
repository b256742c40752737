"""CSV, TSV and .xlsx files as people save them, read into rows of unaltered text."""

from __future__ import annotations

import csv
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import Any

from resbench.problems import InputError, Place, closest, suggest
from resbench.source.files import MB, decode
from resbench.text import field_key, listing, unix_lines

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
MAX_DATA = 500 * MB
_HEADER_WITHIN = 50

Line = tuple[int, list[str]]


class TableRow(dict[str, Any]):
    """A row whose columns answer to any letter case."""

    __slots__ = ()

    def __missing__(self, key: Any) -> Any:
        if isinstance(key, str) and field_key(key) != key:
            return self[field_key(key)]
        raise KeyError(key)


def read_table(
    data: bytes, file: str, needs: Collection[str], sheet: str | None = None, only: Collection[str] | None = None
) -> Iterator[tuple[int, TableRow]]:
    """Each row with its line. The header is the row that has the needed columns, so a title may stand above it.

    With `only`, the other columns are ignored: they may share a name, or hold dates.
    """
    needs = [field_key(name) for name in needs]
    is_workbook = file.lower().endswith(".xlsx")
    lines = _sheet_lines(data, file, needs, sheet, only) if is_workbook else _text_lines(data, file, needs)
    header_line, header = next(lines)
    columns = [field_key(name) for name in header]
    named = [(index, name) for index, name in enumerate(columns) if name]
    for index, name in named:
        if name in columns[:index] and (not only or name in only):
            raise Place(file, header_line).refuse(f"two columns are named '{name}'", "rename one")
    width = named[-1][0] + 1
    for line, cells in lines:
        if not "".join(cells).strip() or cells == header:
            continue
        if len(cells) < width and not is_workbook:
            raise Place(file, line).refuse(
                f"this row has {len(cells)} of the header's {width} cells",
                "add the missing separators, or remove the row if it is a remark",
            )
        if "".join(cells[width:]).strip():
            raise Place(file, line).refuse(
                "this row has more cells than the header names", "put text that has a separator in double quotes"
            )
        yield line, TableRow({name: cells[index] if index < len(cells) else "" for index, name in named})


def _header_at(lines: Iterable[Line], needs: Collection[str]) -> tuple[int, int] | None:
    """The place and width of the header. A title that happens to be a column's name is narrower than it."""
    found = None
    for number, (_, cells) in enumerate(islice(lines, _HEADER_WITHIN)):
        names = {field_key(cell) for cell in cells} - {""}
        if names.issuperset(needs):
            if len(names) > 1:
                return number, len(names)
            found = found or (number, 1)
    return found


def _no_header(file: str, needs: Collection[str], candidates: Iterable[Iterable[Line]]) -> InputError:
    rows = [(line, [field_key(cell) for cell in cells]) for lines in candidates for line, cells in islice(lines, 10)]
    line, seen = max(rows, key=lambda row: (len(set(row[1]) & set(needs)), len(row[1])), default=(1, []))
    missing = next(name for name in needs if name not in seen)
    near = closest(missing, seen)
    fix = f"is '{near}' meant?" if near else f"add it, or use the name that the file has ({listing(seen) or 'none'})"
    return Place(file, line).refuse(f"no header row has the column '{missing}'", fix)


def _text_lines(data: bytes, file: str, needs: Collection[str]) -> Iterator[Line]:
    text = unix_lines(decode(data, file))
    csv.field_size_limit(MAX_DATA)
    start = text[:MB]
    headers = {mark: _header_at(_split(start, file, mark, strict=False), needs) for mark in ",;\t|"}
    found = {mark: header for mark, header in headers.items() if header}
    if not found:
        raise _no_header(file, needs, (_split(start, file, mark, strict=False) for mark in headers))
    mark = max(found, key=lambda mark: found[mark][1])
    skip = found[mark][0]
    line, header = next(islice(_split(start, file, mark, strict=False), skip, None))
    # `id, text` typed by hand: the space belongs to the separator.
    spaced = len(header) > 1 and all(re.fullmatch(r" \S(.*\S)?", cell) for cell in header[1:]) and header[0][:1] != " "
    quoted = not (mark == "\t" and _has_bare_quotes(text, file, line))
    return _split(text, file, mark, strict=True, spaced=spaced, first=line, quoted=quoted)


def _has_bare_quotes(text: str, file: str, first: int) -> bool:
    """Tab-separated text is often typed with cells like `"Go," she said`, which no program would have written."""
    if not re.search(r'(^|\t)"[^"\t\n]*"[^"\t\n]', text, re.MULTILINE):
        return False
    try:
        deque(_split(text, file, "\t", strict=True, first=first), maxlen=0)
    except InputError:
        return True
    return False


def _split(
    text: str, file: str, mark: str, strict: bool, spaced: bool = False, first: int = 1, quoted: bool = True
) -> Iterator[Line]:
    lines = islice((match[0] for match in re.finditer(r"[^\n]*\n|[^\n]+", text)), first - 1, None)
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=mark, strict=strict, skipinitialspace=spaced, quoting=quoting)
    line = first
    try:
        for cells in reader:
            yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        raise Place(file, line).refuse(
            f"a quotation mark in this row is unmatched ({error})", 'put the cell in quotes, and double each " inside'
        ) from None


def _sheet_lines(
    data: bytes, file: str, needs: Collection[str], sheet: str | None, only: Collection[str] | None
) -> Iterator[Line]:
    from resbench.protocol.workbook import Workbook

    book = Workbook(data, file, MAX_DATA)
    tops = {name: book.top(name, _HEADER_WITHIN) for name in book.sheets if sheet in (None, name)}
    if not tops:
        raise Place(file).refuse(f"there is no sheet '{sheet}'", suggest(sheet or "", book.sheets))
    found = {name: header for name, top in tops.items() if (header := _header_at(top, needs))}
    if not found:
        raise _no_header(file, needs, tops.values())
    if len(found) > 1:
        raise Place(file).refuse(f"several sheets have the header: {listing(found)}", "keep one, or name it in `sheet`")
    ((name, (skip, _)),) = found.items()
    line, columns = tops[name][skip]
    ignored = {index for index, column in enumerate(columns) if only and field_key(column) not in only}
    return iter(book.lines(name, line, ignored))
