"""Finds the header of a table among its first rows, and words the error when there is none."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from resbench.problems import InputError, Place, closest
from resbench.source.layout import Layout, RawRow
from resbench.text import counted, field_key, listing, shorten

HEADER_WITHIN = 50  # rows

_NAME = re.compile(r"[^\W\d][^.?!。？]{0,39}")
_IMPORT_ID = re.compile(r"""\{["']ImportId["']:""")
_RESPONSE_ID = re.compile(r"R_\w{15}")


class Header(NamedTuple):
    """One way to read the top of a table. Of several, that with the greatest `fit` is taken."""

    row: int  # counted from 0
    fit: tuple[float, ...]


def _width_of(cells: Sequence[str]) -> int:
    """How many cells a row has, up to its last that is filled."""
    return max((index for index, cell in enumerate(cells, 1) if cell.strip()), default=0)


def find_header(top: Sequence[RawRow], layout: Layout) -> Header | None:
    """The header, below any title. With `columns`, the first row that is filled."""
    filled = [index for index, (_, cells) in enumerate(top) if _width_of(cells)]
    if not filled:
        return None
    if layout.columns:
        wanted = len(layout.columns)
        fitting = sum(_width_of(cells) <= wanted <= len(cells) for _, cells in top)
        is_wide_enough = any(_width_of(cells) == wanted for _, cells in top)
        return Header(filled[0], (fitting,)) if fitting and is_wide_enough else None
    if layout.required:
        return _by_required_columns(top, layout.required)
    return _by_looks(top, filled, {field_key(name) for name in layout.reads})


def _by_required_columns(top: Sequence[RawRow], required: Iterable[str]) -> Header | None:
    """The first row that has them all. A title that happens to be a column's name is narrower than the header."""
    found = None
    for index, (_, cells) in enumerate(top):
        names = {field_key(cell) for cell in cells} - {""}
        if names.issuperset(required):
            if len(names) > 1:
                return Header(index, (len(names),))
            found = found or Header(index, (1,))
    return found


def _by_looks(top: Sequence[RawRow], filled: Sequence[int], reads: set[str]) -> Header | None:
    """The row with most of the columns that are read, or else the first that is as wide as the table."""
    width, regularity = _table_width(top)
    best = None
    full_rows_above = 0
    for index in filled:
        cells = top[index][1]
        known = _likeness(cells, reads)
        fit = (known, regularity, min(_width_of(cells), width))
        # Rows of data above a cell that happens to be a column's name must not be dropped as a title.
        may_follow_title = full_rows_above == 0 or (known > 1 and full_rows_above < 3)
        if may_follow_title and (best is None or fit > best.fit):
            best = Header(index, fit)
        full_rows_above += _width_of(cells) >= width
    if best and reads and not best.fit[0]:
        return None
    return best


def _table_width(top: Sequence[RawRow]) -> tuple[int, float]:
    """The commonest number of cells, and the share of rows that have it. A share of 0 for a single column."""
    lengths = Counter(len(cells) for _, cells in reversed(top) if _width_of(cells))
    if not lengths:
        return 0, 0
    length, rows = lengths.most_common(1)[0]
    width = min(length, max(_width_of(cells) for _, cells in top))
    return width, rows / lengths.total() if length > 1 else 0


def no_header(file: str, layout: Layout, tops: Iterable[Sequence[RawRow]]) -> InputError:
    """The error for a table in which no header was found. `tops` has its first rows under each separator or sheet."""
    top = max(tops, key=lambda top: _table_width(top)[::-1])
    width, _ = _table_width(top)
    if not width:
        return Place(file).refuse("the file is empty", "add a header and at least one row")
    wanted = layout.required or [field_key(name) for name in layout.reads]
    line, cells = max(top[:10], key=lambda row: (_likeness(row[1], wanted), min(_width_of(row[1]), width)))
    place = Place(file, line)
    if layout.columns:
        message = f"the file has {counted(width, 'column')}, but `columns` names {len(layout.columns)}"
        return place.refuse(message, "give one name for each column")
    seen = [field_key(cell) for cell in cells if cell.strip()]
    missing = next((name for name in wanted if name not in seen), wanted[0])
    message = f"no header row has the column '{missing}'"
    if near := closest(missing, seen):
        return place.refuse(message, f"is '{near}' meant?")
    if not layout.id_key:
        return place.refuse(message, f"add it, or use the name that the file has ({listing(seen)})")
    return place.refuse(message, _fix_for_missing_id(layout, cells, width))


def _likeness(cells: Sequence[str], wanted: Iterable[str]) -> int:
    """How many of the wanted columns a row names."""
    return len(set(wanted).intersection(map(field_key, cells)))


def _fix_for_missing_id(layout: Layout, cells: Sequence[str], width: int) -> str:
    """The fix for a table that lacks its id column, whether this row is its header or its first row of data."""
    names = ", ".join(f"name{number}" for number in range(1, width + 1))
    numbering = " and `id: _row`" if layout.id_field and layout.id_key == "id" else ""
    headless = f"add `columns: [{shorten(names, 80)}]`{numbering} beside `file`, with names of your own"
    filled = [cell.strip() for cell in cells if cell.strip()]
    seen = listing(map(field_key, filled))
    headed = f"use the names that it has ({seen})"
    if layout.id_field:
        headed = f"set `{layout.id_key}` to a column that names each row ({seen})"
    if numbering:
        headed = f"add `id: _row` beside `file` to number the rows, or {headed}"
    if _likeness(cells, map(field_key, layout.reads)):
        return headed
    if all(_NAME.fullmatch(cell) for cell in filled):
        return f"if this row is data, {headless}. If it is the header, {headed}"
    return f"the file seems to have no header, so {headless}"


def survey_header_rows(header: Sequence[str], below: Sequence[RawRow]) -> int:
    """How many of the rows below the header are the further headers of a Qualtrics export."""
    for count, (_, cells) in enumerate(below[:2], 1):
        filled = [cell for cell in cells if cell]
        if filled and all(_IMPORT_ID.match(cell) for cell in filled):
            return count
    if len(below) < 2:
        return 0
    # Its workbooks and its legacy files have only the row with the questions' wording.
    for name, first, second in zip(header, below[0][1], below[1][1], strict=False):
        is_id_column = "responseid" in (field_key(name), field_key(first))
        if is_id_column and _RESPONSE_ID.fullmatch(second) and first.strip() and not first.startswith("R_"):
            return 1
    return 0
