"""The scenarios and conditions of a study, and its claims about them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from msgspec import Struct

from resbench.expressions import Expression, Shape
from resbench.expressions.shapes import shape_of_rows
from resbench.problems import Place
from resbench.protocol.analysis_plan import reads_cells
from resbench.protocol.gathering import Origins
from resbench.source.layout import TableRow
from resbench.text import Json, field_key

MAX_CELLS = 2_000_000


class Selection(Struct, frozen=True):
    """How the scenarios were chosen from the rows that were read."""

    rows_read: int = 0
    where: Expression | None = None
    sample: int | None = None
    balance: tuple[str, ...] = ()


@dataclass(frozen=True)
class Scenarios:
    """The study's material. `rows` and `ids` have one entry for each scenario."""

    rows: list[Json]
    ids: list[str]
    id_field: str
    origins: Origins = field(default_factory=Origins)
    derived: dict[str, str] = field(default_factory=dict)  # each computed field's formula
    selection: Selection = field(default_factory=Selection)
    copies: int = 1  # of each generated combination

    @property
    def files(self) -> Sequence[str]:
        """The file of each scenario."""
        return self.origins.files

    @property
    def file(self) -> str:
        """The first file that holds scenarios."""
        return self.files[0] if self.files else ""

    @property
    def is_table(self) -> bool:
        """Whether they come from a table, whose values are text and whose columns answer to any letter case."""
        return bool(self.rows) and isinstance(self.rows[0], TableRow)

    def key(self, name: str) -> str:
        """The spelling under which the rows hold a field."""
        return field_key(name) if self.is_table else name

    def fields(self) -> list[str]:
        """Every field that some scenario has."""
        return list(self.shape.fields or ())

    @cached_property
    def shape(self) -> Shape:
        """What `scenario` is known to hold."""
        return shape_of_scenarios(self.rows)

    def subset(self, numbers: Sequence[int]) -> Scenarios:
        """The scenarios with these numbers."""
        rows = [self.rows[number] for number in numbers]
        ids = [self.ids[number] for number in numbers] if self.ids else []
        return replace(self, rows=rows, ids=ids, origins=self.origins.subset(numbers))

    def place(self, number: int) -> Place:
        """Where a scenario is written."""
        return self.origins.place(number)

    def describe(self, number: int) -> str:
        """A scenario as a message names it, even before it has an id."""
        place = self.place(number)
        where = f"{place.file}:{place.line}"
        if item := self.origins.item(number):
            where += f", {item}"
        return f"scenario '{self.ids[number]}' ({where})" if self.ids else f"the row at {where}"


def shape_of_scenarios(rows: Sequence[Json], open_ended: bool = False) -> Shape:
    """What these rows are known to hold. With `open_ended`, a literal need not be among a field's values."""
    if not rows:
        return Shape()  # they could not be read
    return shape_of_rows(rows, "scenario", any_case=isinstance(rows[0], TableRow), open_ended=open_ended)


class Condition(Struct, frozen=True):
    """A way of presenting the scenarios. It exists for those for which every `when` holds."""

    name: str
    variables: Json  # with `name`
    when: tuple[Expression, ...]
    place: Place


class Check(Struct, frozen=True):
    """A claim about the design, which is tested before any call."""

    kind: Literal["count", "every", "unique", "disjoint"]
    expression: Expression
    where: Expression | None
    by: Expression | None
    bounds: Mapping[str, int]
    others: Sequence[Json]  # the scenarios of `from`
    source: str
    note: str
    place: Place
    is_crossed: bool = False  # `by` is a list, and every combination of its values is a group

    def parts(self) -> list[Expression]:
        """All its expressions."""
        return [part for part in (self.expression, self.where, self.by) if part]

    @property
    def over_cells(self) -> bool:
        """Whether it runs over condition × scenario, and not over scenarios."""
        return reads_cells(*self.parts())

    @property
    def wording(self) -> str:
        """Its keys, as a protocol would write them."""
        parts = {self.kind: self.expression, "where": self.where, "by": self.by}
        keys = {key: part.source for key, part in parts.items() if part}
        if self.source:
            keys["from"] = self.source
        return ", ".join(f"{key}: {value}" for key, value in {**keys, **self.bounds}.items())
