"""Reads replies that were recorded elsewhere."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell, Plan
from resbench.plan.readings import Replies, Reply
from resbench.problems import Place, Problems, suggest
from resbench.source.layout import Layout
from resbench.source.tables import read_table
from resbench.text import Json, field_key


class _Names:
    def __init__(self, column: str, names: Sequence[str]) -> None:
        self._column, self._names = column, names
        folded: dict[str, str | None] = {}
        for name in names:
            folded[field_key(name)] = None if field_key(name) in folded else name
        self._known = {**folded, **{name: name for name in names}}

    def match(self, row: Json, place: Place) -> str:
        if self._column not in row:
            if len(self._names) > 1:
                raise Place(place.file).refuse(f"there is no column '{self._column}'", "add it")
            return self._names[0]
        text = row[self._column].strip()
        if self._column == "repeat":
            text = text.removesuffix(".0")  # as pandas writes a column of numbers that had a gap
        if name := self._known.get(text) or self._known.get(field_key(text)):
            return name
        fix = suggest(text, self._names)
        if padded := next((name for name in self._names if text and name.lstrip("0") == text), None):
            fix = f"a spreadsheet may have dropped the zeros of '{padded}': format the column as text"
        raise place.refuse(f"the protocol has no {self._column} '{text}'", fix)


def read_answers(plan: Plan, data: bytes, file: str) -> dict[Cell, list[Json]]:
    """Each cell's records. An empty planned turn is a failed call."""
    protocol, problems = plan.protocol, Problems()
    columns = [
        _Names("model", [model.name for model in protocol.models]),
        _Names("condition", [condition.name for condition in protocol.conditions]),
        _Names("scenario", protocol.scenarios.ids),
        _Names("repeat", [str(repeat) for repeat in range(1, protocol.repeats + 1)]),
    ]
    found: dict[Cell, list[Json]] = {}
    lines: dict[Cell, int] = {}
    read = {"model", "condition", "scenario", "repeat", *(field_key(turn.name) for turn in protocol.turns)}
    for line, row in read_table(data, file, Layout(needs=["scenario", "condition"], only=read)):
        place = Place(file, line)
        with problems.gathering():
            model, condition, scenario, repeat = (column.match(row, place) for column in columns)
            if (cell := plan.find(model, condition, scenario, int(repeat))) is None:
                raise place.refuse(
                    f"condition '{condition}' does not exist for scenario '{scenario}'", "remove the row"
                )
            if lines.setdefault(cell, line) != line:
                raise place.refuse(
                    f"duplicate row (first on line {lines[cell]}): {plan.describe(cell)}", "keep the first drawn"
                )
            found[cell] = list(_records(plan, cell, row, place))
    problems.raise_if_any()
    if not found:
        raise Place(file).refuse("there are no replies in this file", "add one row for each cell")
    return found


def _records(plan: Plan, cell: Cell, row: Json, place: Place) -> Iterator[Json]:
    replies: Replies = ()
    while step := (conversation := Conversation(plan, cell, replies)).pending:
        name = step.turn.name
        if field_key(name) not in row:
            raise Place(place.file).refuse(f"there is no column for the turn '{name}'", suggest(name, row))
        # After an invalid reply that `retries.invalid` would have asked for again, there is no further one.
        if row[name].strip() and not conversation.tries:
            replies += (Reply(step.turn.number, "replied", row[name]),)
            yield {"turn": name, "status": "replied", "text": row[name]}
        else:
            replies += (Reply(step.turn.number, "error"),)
            yield {"turn": name, "status": "error", "reason": "the imported file has no reply"}
    for turn in plan.protocol.turns:
        if conversation.readings[turn.name]["outcome"] == "omitted" and row.get(field_key(turn.name), "").strip():
            raise place.refuse(
                f"this cell has no turn '{turn.name}', but the row has a reply to it", "check its condition"
            )
