"""A table of replies that were recorded elsewhere, sorted into the cells of a plan."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from resbench.plan.plan import Cell, Plan
from resbench.problems import Place, Problems, closest, suggest
from resbench.source.layout import Layout
from resbench.source.rows import read_rows
from resbench.source.tables import TABLE_SUFFIXES
from resbench.store.columns import TurnColumns, unescaped
from resbench.text import as_text, field_key


class TextRow(NamedTuple):
    """A row with each value as text, under the name of its column in lower case. A null is empty."""

    place: Place
    cells: dict[str, str]


# The rows of one cell, by their loop and round. A table of cells has the one key (None, None).
CellRows = dict[tuple[str | None, int | None], TextRow]


class _Names:
    """Matches the text in a column to a name in the protocol, whatever its letter case."""

    def __init__(self, column: str, names: Sequence[str]) -> None:
        self._column = column
        self._names = names
        folded: dict[str, str | None] = {}
        for name in names:
            folded[field_key(name)] = None if field_key(name) in folded else name
        self._known = {**folded, **{name: name for name in names}}
        self._first_seen: dict[str, Place] = {}  # of each unknown name, so that it is one problem for all its rows

    def match(self, row: TextRow) -> str:
        if self._column not in row.cells:
            if len(self._names) > 1:
                raise Place(row.place.file).refuse(f"there is no column '{self._column}'", "add it")
            return self._names[0]
        text = row.cells[self._column].strip()
        if self._column == "repeat":
            text = whole(text)
        if name := self._known.get(text) or self._known.get(field_key(text)):
            return name
        fix = suggest(text, self._names)
        if padded := next((name for name in self._names if text and name.lstrip("0") == text), None):
            fix = f"a spreadsheet may have dropped the zeros of '{padded}': format the column as text"
        elif self._column == "model" and not closest(text, self._names):
            fix += ", or list this model under `models` in a copy of the protocol"
        place = self._first_seen.setdefault(text, row.place)
        raise place.refuse(f"the protocol has no {self._column} '{text}'", fix)


def whole(text: str) -> str:
    """A whole number without the .0 that pandas writes in a column that has a gap."""
    return text.strip().removesuffix(".0")


def rows_by_cell(plan: Plan, data: bytes, file: str, problems: Problems) -> dict[Cell, CellRows]:
    """Every row of the file, under its cell. A row that the plan has no place for goes to `problems`."""
    protocol = plan.protocol
    columns = [
        _Names("model", [model.name for model in protocol.models]),
        _Names("condition", [condition.name for condition in protocol.conditions]),
        _Names("scenario", protocol.scenarios.ids),
        _Names("repeat", [str(repeat) for repeat in range(1, protocol.repeats + 1)]),
    ]
    loops = _Names("loop", list(protocol.presentation.loops)) if protocol.presentation.loops else None
    found: dict[Cell, CellRows] = {}
    for row in _text_rows(plan, data, file, problems):
        with problems.gathering():
            model, condition, scenario, repeat = (column.match(row) for column in columns)
            cell = plan.find(model, condition, scenario, int(repeat))
            if cell is None:
                message = f"condition '{condition}' does not exist for scenario '{scenario}'"
                raise row.place.refuse(message, "remove the row")
            key = _round_of(row, loops) if loops else (None, None)
            first = found.setdefault(cell, {}).setdefault(key, row)
            if first is not row:
                what = plan.describe(cell) + (f", round {key[1]}" if key[1] else "")
                raise row.place.refuse(
                    f"duplicate row (first on line {first.place.line}): {what}", "keep the first drawn"
                )
    return found


def _round_of(row: TextRow, loops: _Names) -> tuple[str | None, int | None]:
    text = whole(row.cells.get("round", ""))
    if not text:
        return None, None
    if not text.isdecimal() or len(text) > 9 or int(text) < 1:
        raise row.place.refuse(f"the round '{text}' is not a number from 1", "number the rounds 1, 2, 3")
    return loops.match(row), int(text)


def _text_rows(plan: Plan, data: bytes, file: str, problems: Problems) -> Iterator[TextRow]:
    wanted = {"position", "model", "condition", "scenario", "repeat", "loop", "round"}
    for turn in plan.protocol.turns:
        wanted.update(map(field_key, [turn.name, *TurnColumns(turn).names]))
    is_table = file.lower().endswith(TABLE_SUFFIXES)
    layout = Layout(needs=["scenario", "condition"], only=wanted)
    for line, fields in read_rows(data, file, layout, problems):
        if not is_table:
            fields = {field_key(name): _as_text(value) for name, value in fields.items()}
        cells = {name: text for name, text in fields.items() if name in wanted}
        if is_table and "position" in cells and any(name.endswith(".outcome") for name in cells):  # an export
            cells = {name: unescaped(text) for name, text in cells.items()}
        yield TextRow(Place(file, line), cells)


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    return json.dumps(value) if isinstance(value, list | dict) else as_text(value)
