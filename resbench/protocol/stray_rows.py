"""Finds a row of a table that is not data: a title, a row of units, or a row of totals."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from resbench.expressions.values import is_numeral
from resbench.source.layout import TableRow
from resbench.text import Json

_TOTAL = re.compile(
    r"(grand |sub)?(totals?|sum|mean|average|gesamt|summe|totale|somme|合計|合计|总计):?", re.IGNORECASE
)
_LEAST_ROWS = 3


class StrayRow(NamedTuple):
    """A row that would silently become a scenario or a level."""

    number: int
    message: str


def stray_row(rows: Sequence[Json], columns: Sequence[str], has_header: bool) -> StrayRow | None:
    """The first or the last row, if its cells in these columns are unlike those of all the others."""
    if len(rows) < _LEAST_ROWS or not isinstance(rows[0], TableRow):
        return None
    first, *below = rows
    *above, last = rows
    filled = [name for name in columns if _text(first, name)]
    if gaps := _own_gaps(first, below, columns):
        if not has_header and filled == list(columns[:1]) and len(gaps) * 2 >= len(columns):
            return StrayRow(0, "this row looks like a title")
        if filled and all(_is_numeric(below, name) and not is_numeral(first[name]) for name in filled):
            return StrayRow(0, "this row looks like a row of units")
    label = next((text for name in columns if (text := _text(last, name))), "")
    if _TOTAL.fullmatch(label) and (_own_gaps(last, above, columns) or _has_a_sum(last, above, columns)):
        return StrayRow(len(above), "this row looks like a row of totals")
    return None


def _text(row: Json, name: str) -> str:
    return str(row.get(name, "")).strip()


def _own_gaps(row: Json, others: Sequence[Json], columns: Sequence[str]) -> list[str]:
    """The columns in which only this row is empty."""
    return [name for name in columns if not _text(row, name) and all(_text(other, name) for other in others)]


def _is_numeric(rows: Sequence[Json], name: str) -> bool:
    return all(is_numeral(row.get(name)) for row in rows)


def _has_a_sum(row: Json, others: Sequence[Json], columns: Sequence[str]) -> bool:
    for name in columns:
        if _is_numeric([row, *others], name):
            total = sum(float(other[name]) for other in others)
            if total and math.isclose(float(row[name]), total):
                return True
    return False
