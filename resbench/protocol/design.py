"""The scenarios and conditions of a study, and its claims about them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from resbench.expressions import Expression
from resbench.problems import Place
from resbench.protocol.analysis_plan import (
    reads_cells,
)
from resbench.protocol.tables import TableRow
from resbench.text import Json, field_key

MAX_CELLS = 2_000_000


@dataclass(frozen=True)
class Scenarios:
    rows: list[Json]
    ids: list[str]
    id_field: str
    file: str
    lines: Sequence[int]
    derived: dict[str, str] = field(default_factory=dict)  # each computed field's formula

    @property
    def is_table(self) -> bool:
        return bool(self.rows) and isinstance(self.rows[0], TableRow)

    def key(self, name: str) -> str:
        return field_key(name) if self.is_table else name

    def fields(self) -> list[str]:
        return list(dict.fromkeys(name for names in dict.fromkeys(map(tuple, self.rows)) for name in names))

    def describe(self, number: int) -> str:
        return f"scenario '{self.ids[number]}' ({self.file}:{self.lines[number]})"


@dataclass(frozen=True)
class Condition:
    name: str
    variables: Json  # with `name`
    when: tuple[Expression, ...]
    place: Place


@dataclass(frozen=True)
class Check:
    kind: Literal["count", "every", "unique", "disjoint"]
    expression: Expression
    where: Expression | None
    by: Expression | None
    bounds: Mapping[str, int]
    others: Sequence[Json]  # the scenarios of `from`
    source: str
    note: str
    place: Place

    def parts(self) -> list[Expression]:
        return [part for part in (self.expression, self.where, self.by) if part]

    @property
    def over_cells(self) -> bool:
        return reads_cells(*self.parts())

    @property
    def wording(self) -> str:
        parts = {self.kind: self.expression, "where": self.where, "by": self.by}
        keys = {key: part.source for key, part in parts.items() if part}
        if self.source:
            keys["from"] = self.source
        return ", ".join(f"{key}: {value}" for key, value in {**keys, **self.bounds}.items())
