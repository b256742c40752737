"""`value`: an expression over earlier metrics."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from resbench.estimators.base import Domain, Measure, Wording
from resbench.estimators.inference import INFERENCE_KEYS, Inference
from resbench.expressions import Expression
from resbench.methods import MethodChange
from resbench.problems import Problems
from resbench.source.nodes import expression
from resbench.source.strict_yaml import Node
from resbench.text import Json
from resbench.version import SINCE_0_2

_NEW_BOOTSTRAP = MethodChange(
    SINCE_0_2,
    "A bootstrap gives expanded percentiles, keeps the size of each group, and bounds data that do not vary.",
    frozenset({"low", "high"}),
)


@dataclass(frozen=True, kw_only=True)
class Value(Measure):
    """A formula. It has no rows of its own, so the analysis evaluates it and resamples the metrics that it reads."""

    kind = "value"
    keys = (*INFERENCE_KEYS, "interval", "draws", "test")

    formula: Expression
    is_permuted: bool = False  # it has a permutation test

    @classmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        formula = expression(node[cls.kind])
        inference = Inference.load(node)
        is_permuted = bool(node.get("test"))
        if inference.interval == "t":
            fix = "use `bootstrap`, or write it as a `mean`"
            problems.add(node["interval"].place, "a value has no t interval", fix)
        if not inference.interval:
            idle_keys = ("level",) if is_permuted else ("level", "alternative", "draws")
            for key in idle_keys:
                if node.get(key):
                    fix = "add `interval: bootstrap`, or remove it"
                    problems.add(node[key].place, f"'{key}' has no effect on this value", fix)
        return cls(formula=formula, inference=inference, is_permuted=is_permuted)

    @property
    def expressions(self) -> tuple[Expression, ...]:
        return (self.formula,)

    @property
    def parts(self) -> tuple[str, ...]:
        bounds = ("low", "high") if self.inference.is_bootstrap else ()
        return (*bounds, "p") if self.is_permuted else bounds

    @property
    def changes(self) -> tuple[MethodChange, ...]:
        return (_NEW_BOOTSTRAP,) if self.inference.is_bootstrap else ()

    def canonical(self) -> Json:
        form = super().canonical()
        if self.is_permuted:
            form["test"] = "permutation"
        return form

    def describe(self, rows: str) -> Wording:
        return [self.formula]

    def describe_inference(self, domains: Mapping[str, Domain]) -> str:
        sentences = [self.inference.describe("")] if self.inference.is_bootstrap else []
        if self.is_permuted:
            sentences.append(
                f"Its p value is from a permutation test of {self.inference.draws:,} draws,"
                " which swaps the conditions within each unit."
            )
        return " ".join(sentences)
