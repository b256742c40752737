"""`agreement`: how far judges agree beyond chance."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

from resbench.estimators.base import ROW_KEYS, Domain, Estimate, Estimator, FitOptions, Number, Variable, Wording
from resbench.estimators.inference import INFERENCE_KEYS, Inference, reads_bounds, tidy_coefficient
from resbench.expressions import Expression
from resbench.expressions.values import is_numeral
from resbench.problems import Problems
from resbench.source.nodes import expression
from resbench.source.strict_yaml import Node
from resbench.text import Json

if TYPE_CHECKING:
    from resbench.estimators.table import Floats, UnitTable

Scale = Literal["nominal", "ordinal", "interval"]


@dataclass(frozen=True, kw_only=True)
class Agreement(Estimator):
    """Krippendorff's alpha and, for two judges, Cohen's kappa. A row needs two ratings, not all."""

    kind = "agreement"
    keys = (*(key for key in ROW_KEYS if key != "missing"), *INFERENCE_KEYS, "scale")
    needs_one_row_per_unit = True

    ratings: tuple[Expression, ...]
    scale: Scale = "nominal"

    @classmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        ratings = tuple(map(expression, node[cls.kind]))
        if len({each.source for each in ratings}) < len(ratings):
            problems.add(node[cls.kind].place, "a rating is listed twice, and would agree with itself", "remove one")
        return cls(ratings=ratings, scale=node.value_of("scale", "nominal"), inference=Inference.load(node))

    @property
    def variables(self) -> tuple[Variable, ...]:
        kind: Literal["number", "category"] = "number" if self.scale == "interval" else "category"
        return tuple(Variable(str(place), each, kind, is_optional=True) for place, each in enumerate(self.ratings))

    @property
    def parts(self) -> tuple[str, ...]:
        parts = ["n", "low", "high", "observed"]
        if len(self.ratings) == 2:
            parts += ["kappa"] if self.scale == "nominal" else ["kappa", "weighted_kappa"]
        return tuple(parts)

    def check(self, domains: Mapping[str, Domain], problems: Problems) -> None:
        lists = [domain.levels for domain in domains.values()]
        categories = [set(map(_category, levels or ())) for levels in lists]
        place = self.ratings[0].place
        if self.scale == "ordinal" and len({_order(levels) for levels in lists}) > 1:
            fix = "give the judges the same options in the same order, or turn their answers into numbers"
            problems.add(place, "these ratings are not on one ordered scale", fix)
        elif self.scale == "ordinal" and () in lists:
            problems.add(place, "open text has no order", "read a `choice` or `number` answer, or remove `scale`")
        elif all(lists) and not set.intersection(*categories):
            problems.add(place, "these ratings have no answer in common", "give the judges the same options or labels")

    def canonical(self) -> Json:
        form = super().canonical()
        return form if self.scale == "nominal" else {**form, "scale": self.scale}

    def describe(self, rows: str) -> Wording:
        words: list[str | Expression] = [f"the agreement (Krippendorff's {self.scale} alpha), over {rows}, of "]
        for rating in self.ratings[:-2]:
            words += [rating, ", "]
        return [*words, self.ratings[-2], " and ", self.ratings[-1]]

    def describe_inference(self, domains: Mapping[str, Domain]) -> str:
        return self.inference.describe("a jackknife that allows for one unseen unit")

    def limits(self, domains: Mapping[str, Domain]) -> Domain:
        return Domain(-1, 1)

    def least_units(self, parts_read: Collection[str]) -> int:
        return 3 if reads_bounds(parts_read) else 2

    def fit(self, table: UnitTable, options: FitOptions) -> Estimate:
        from resbench.estimators import krippendorff

        ratings = self._ratings(table)
        if not len(ratings):
            return Estimate(parts={"n": 0}, reason="no row has two ratings")
        parts: dict[str, Number | None] = {"n": len(ratings), "observed": krippendorff.share_agreeing(ratings)}
        if not krippendorff.vary(ratings):
            return Estimate(parts=parts, reason="every rating is the same, so chance alone would agree as well")
        if len(self.ratings) == 2:
            parts["kappa"] = tidy_coefficient(krippendorff.kappa(ratings))
            if self.scale != "nominal":
                parts["weighted_kappa"] = tidy_coefficient(krippendorff.quadratic_kappa(ratings))
        value = tidy_coefficient(krippendorff.alpha(ratings, self.scale))
        if len(ratings) < 3:
            return Estimate(value, parts, "bounds need 3 or more units")
        if options.wants("low", "high"):
            low, high = krippendorff.bounds(ratings, self.scale, self.inference.tail)
            parts.update(self.inference.bounds(tidy_coefficient(low), tidy_coefficient(high)))
        return Estimate(value, parts, method="a jackknife")

    def _ratings(self, table: UnitTable) -> Floats:
        """A line for each row with two ratings or more, and a column for each judge. NaN is a rating that is absent."""
        import numpy as np

        from resbench.estimators.table import as_float

        places: dict[Any, int] = {}  # a number for each category, in order
        columns = []
        for column in table.columns.values():
            keys = [_category(level) for level in column.levels]
            if self.scale == "nominal" or _order(column.domain.levels):
                keys = [None if key is None else places.setdefault(key, len(places)) for key in keys]
            numbers = np.array([as_float(key) for key in keys])
            columns.append(numbers[column.codes])
        ratings = np.column_stack(columns)
        return np.asarray(ratings[np.isfinite(ratings).sum(axis=1) > 1])

    def cost(self, table: UnitTable, options: FitOptions) -> float:
        return 1000 + len(table) * len(self.ratings) ** 2 / 4


def _category(level: Any) -> Any:
    """The text '3' and the number 3 are one rating."""
    return float(level) if is_numeral(level) else level


def _order(levels: Sequence[str] | None) -> tuple[str, ...] | None:
    """The order of text ratings. Numbers, and text that is all numbers, need none."""
    return None if not levels or all(map(is_numeral, levels)) else tuple(levels)
