"""Finds a row of a table that is not data: a title, a row of units, or a row of totals."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence

from resbench.expressions.values import is_numeral
from resbench.problems import Place
from resbench.protocol.gathering import Origins
from resbench.source.layout import FILE, ROW, TableRow
from resbench.text import Json

_TOTAL = re.compile(
    r"(grand |sub)?(totals?|sum|mean|average|gesamt|summe|totale|somme|合計|合计|总计):?", re.IGNORECASE
)
_LEAST_ROWS = 3


def stray_rows(
    rows: Sequence[Json], origins: Origins, columns: Sequence[str], has_header: bool
) -> Iterator[tuple[Place, str]]:
    """Each file's first or last row, with what it looks like, if in these columns it is unlike all the others."""
    if not isinstance(rows[0], TableRow):
        return
    columns = [name for name in columns if name not in (ROW, FILE)]
    for span in origins.spans():
        if span.stop - span.start < _LEAST_ROWS:
            continue
        first, *between, last = rows[span]
        if kind := _kind_of_first(first, [*between, last], columns, has_header):
            yield origins.place(span.start), f"this row looks like {kind}"
        if _is_total(last, [first, *between], columns):
            yield origins.place(span.stop - 1), "this row looks like a row of totals"


def _kind_of_first(row: Json, others: Sequence[Json], columns: list[str], has_header: bool) -> str | None:
    gaps = _own_gaps(row, others, columns)
    filled = [name for name in columns if _text(row, name)]
    if not gaps or not filled:
        return None
    if not has_header and filled == columns[:1] and len(gaps) * 2 >= len(columns):
        return "a title"
    if all(_is_numeric(others, name) and not is_numeral(row[name]) for name in filled):
        return "a row of units"
    return None


def _is_total(row: Json, others: Sequence[Json], columns: list[str]) -> bool:
    label = next((text for name in columns if (text := _text(row, name))), "")
    if not _TOTAL.fullmatch(label):
        return False
    return bool(_own_gaps(row, others, columns)) or _has_a_sum(row, others, columns)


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
