"""`reliability`: how consistently the items of a scale measure one thing."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from resbench.estimators.base import ROW_KEYS, Domain, Estimate, Estimator, FitOptions, Number, Unit, Variable, Wording
from resbench.estimators.inference import INFERENCE_KEYS, Inference, reads_bounds, tidy_coefficient
from resbench.expressions import Expression
from resbench.problems import Problems
from resbench.source.nodes import expression
from resbench.source.strict_yaml import Node

if TYPE_CHECKING:
    from resbench.estimators.table import Floats, UnitTable


@dataclass(frozen=True, kw_only=True)
class Reliability(Estimator):
    """Cronbach's alpha, over the rows that have every item."""

    kind = "reliability"
    keys = (*(key for key in ROW_KEYS if key != "missing"), *INFERENCE_KEYS)
    parts = ("n", "low", "high", "items")
    needs_one_row_per_unit = True

    items: tuple[Expression, ...]  # a number for each item, or one list of them; over a loop, a round's score
    round_item: Unit | None = None  # over a loop: what tells which item a round asked

    @classmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        written = node[cls.kind]
        items = tuple(map(expression, written if isinstance(written.value, list) else [written]))
        round_item = None
        if over := node.get("over"):
            if len(items) > 1:
                raise written.place.refuse("over a loop, each round is one item", "give the score of one round")
            item = Expression(f"{over.value}.item | tojson", over.place)
            round_item = Unit(item.source, item)
        return cls(items=items, round_item=round_item, inference=Inference.load(node))

    @property
    def variables(self) -> tuple[Variable, ...]:
        if len(self.items) == 1 and not self.round_item:
            return (Variable("items", self.items[0], "list"),)
        return tuple(Variable(str(place), item, "number") for place, item in enumerate(self.items))

    @property
    def groupings(self) -> Mapping[str, Unit]:
        return {"item": self.round_item} if self.round_item else {}

    def describe(self, rows: str) -> Wording:
        if self.round_item:
            return ["the reliability (Cronbach's alpha) of the loop's items, each scored as ", self.items[0]]
        words: list[str | Expression] = [f"the reliability (Cronbach's alpha), over {rows}, of ", self.items[0]]
        for item in self.items[1:]:
            words += [", ", item]
        return words

    def describe_inference(self, domains: Mapping[str, Domain]) -> str:
        return self.inference.describe("Feldt's F or a jackknife, whichever is wider")

    def limits(self, domains: Mapping[str, Domain]) -> Domain:
        return Domain(high=1)

    def least_units(self, parts_read: Collection[str]) -> int:
        return 3 if reads_bounds(parts_read) else 2

    def fit(self, table: UnitTable, options: FitOptions) -> Estimate:
        import numpy as np

        from resbench.estimators import cronbach

        if self.round_item:
            scores = _by_unit_and_item(table)
        elif len(self.items) > 1:
            scores = np.column_stack([column.numbers for column in table.columns.values()])
        else:
            column = table["items"]
            lists = [column.levels[code] for code in column.codes.tolist()]
            if len(set(map(len, lists))) > 1:
                return Estimate(reason="its rows have different numbers of items")
            scores = np.array(lists, dtype=float)
        rows, items = scores.shape
        parts: dict[str, Number | None] = {"n": rows, "items": items}
        if not rows:
            return Estimate(parts=parts, reason="no unit has every item")
        if items < 2:
            return Estimate(parts=parts, reason="it needs two or more items")
        if not cronbach.totals_vary(scores):
            return Estimate(parts=parts, reason="the total of the items does not vary")
        value = tidy_coefficient(cronbach.alpha(scores))
        if rows < 3:
            return Estimate(value, parts, "bounds need 3 or more units")
        parts.update(self.inference.bounds(*cronbach.bounds(scores, value, self.inference.tail)))
        return Estimate(value, parts, method="Feldt's F, or a jackknife where that is wider")

    def cost(self, table: UnitTable, options: FitOptions) -> float:
        return 300 + 3 * len(table)


def _by_unit_and_item(table: UnitTable) -> Floats:
    """The rounds' scores, with a line for each unit that has every item."""
    import numpy as np

    units = table.clusters
    items = table.groupings["item"]
    is_whole = units.sizes == items.count
    rows = np.lexsort((items.index, units.index))
    kept = rows[is_whole[units.index[rows]]]
    return np.asarray(table["0"].numbers[kept]).reshape(-1, items.count)
