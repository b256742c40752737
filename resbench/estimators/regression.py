"""`regression`: a linear or logistic model, with an estimate for each of its terms."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Literal, Self

from resbench.estimators.base import UNIT_WORDS, Domain, Estimate, Estimator, FitOptions, Unit, Variable, Wording
from resbench.estimators.fitting.formula import INTERCEPT, MOST_TERMS, DesignColumn, Formula, columns_of, name_of
from resbench.estimators.inference import INFERENCE_KEYS, Inference
from resbench.expressions import Expression
from resbench.expressions.canonical import canonical
from resbench.expressions.values import is_numeral
from resbench.problems import Problems, closest
from resbench.source.nodes import expression
from resbench.source.strict_yaml import Node
from resbench.text import Json, listing

if TYPE_CHECKING:
    from resbench.estimators.table import UnitTable


@dataclass(frozen=True, kw_only=True)
class Regression(Estimator):
    """A model of one outcome. `fitting` has the fits and their errors."""

    kind = "regression"
    keys = ("variables", "family", "strata", "errors", "where", "missing", "over", "unit", "weight", *INFERENCE_KEYS)
    null_value = 0
    takes_crossed_units = True
    has_terms = True

    formula: Formula
    definitions: Mapping[str, Expression]  # of the outcome and the predictors
    random_groups: Mapping[str, Unit]
    is_logistic: bool = False
    strata: Unit | None = None
    errors: Literal["robust", "model"] | None = None  # None for those that suit the model

    @classmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        formula = Formula.parse(node[cls.kind].value, node[cls.kind].place)
        _check_names(formula, node, problems)
        declared = node.entries("variables")
        groups = {name: Unit.load(declared[name]) if name in declared else Unit(name) for name in formula.groups}
        model = cls(
            formula=formula,
            definitions={name: expression(declared[name]) for name in (formula.outcome, *formula.predictors)},
            random_groups=groups,
            is_logistic=node.value_of("family") == "logistic",
            strata=Unit.load(node["strata"]) if node.get("strata") else None,
            errors=node.value_of("errors"),
            inference=Inference.load(node),
        )
        model._check_keys(node, problems)
        return model

    def _check_keys(self, node: Node, problems: Problems) -> None:
        if not self.columns({}):
            problems.add(node[self.kind].place, "the formula has no term to estimate", "add one")
        if self.formula.random_parts:
            for key in ("strata", "weight", "unit"):
                if node.get(key):
                    problems.add(node[key].place, f"a mixed model takes no '{key}'", "remove it, or the random parts")
            if self.errors == "robust":
                fix = "remove `errors`, or the random parts"
                problems.add(node["errors"].place, "a mixed model has no cluster-robust errors", fix)
        elif self.is_conditional and node.get("weight"):
            fix = "remove `weight` or `strata`, or use `family: linear`"
            problems.add(node["weight"].place, "a conditional logit takes no weights", fix)
        if self.strata and self.strata.name == "cell" and not node.get("over"):
            problems.add(node["strata"].place, "nothing varies within one cell", "use `strata: scenario`")

    @property
    def is_conditional(self) -> bool:
        """Whether it is a conditional logit."""
        return self.is_logistic and self.strata is not None

    @property
    def variables(self) -> tuple[Variable, ...]:
        name = self.formula.outcome
        outcome = Variable(name, self.definitions[name], "truth" if self.is_logistic else "number")
        return outcome, *(Variable(each, self.definitions[each], "category") for each in self.formula.predictors)

    @property
    def groupings(self) -> Mapping[str, Unit]:
        if self.strata is None:
            return self.random_groups
        return {"strata": self.strata, "sets": Unit("repeat"), "cells": Unit("cell")}

    @property
    def parts(self) -> tuple[str, ...]:
        usual = ("n", "se", "df", "low", "high", "p")
        return (*usual, "informative") if self.is_conditional else usual

    @property
    def settings(self) -> Json:
        settings = {"formula": str(self.formula), "link": "logit" if self.is_logistic else "identity"}
        return {**settings, "strata": self.strata.name} if self.strata else settings

    def columns(self, domains: Mapping[str, Domain]) -> list[DesignColumn]:
        """The columns of its design, up to one more than are allowed. Strata take the place of an intercept."""
        terms = self.formula.terms
        if self.strata:
            terms = tuple(dict.fromkeys([(), *terms]))
        columns = columns_of(terms, {name: domain.levels for name, domain in domains.items()})
        return [column for column in islice(columns, MOST_TERMS + 2) if column or not self.strata]

    def terms(self, domains: Mapping[str, Domain]) -> list[str]:
        return [name_of(column) for column in self.columns(domains)]

    def check(self, domains: Mapping[str, Domain], problems: Problems) -> None:
        before = len(problems)
        for name in self.formula.predictors:
            if fault := _fault_of_levels(name, self.definitions[name], domains[name].levels):
                problems.add(self.definitions[name].place, *fault)
        if len(problems) == before and len(self.columns(domains)) > MOST_TERMS:
            fix = "put a variable with many levels under `strata`, or in a random part"
            problems.add(self.expressions[0].place, f"the regression has more than {MOST_TERMS} terms", fix)

    def canonical(self) -> Json:
        form: Json = {
            "formula": str(self.formula),
            "variables": {name: canonical(each) for name, each in self.definitions.items()},
            **self.inference.canonical(),
        }
        if self.random_groups:
            form["groups"] = {name: unit.canonical() for name, unit in self.random_groups.items()}
        if self.is_logistic:
            form["family"] = "logistic"
        if self.strata:
            form["strata"] = self.strata.canonical()
        if self.errors:
            form["errors"] = self.errors
        return form

    def describe(self, rows: str) -> Wording:
        model = "logistic regression" if self.is_logistic else "linear regression"
        if self.formula.random_parts:
            model = f"mixed {model}"
        elif self.is_conditional:
            model = "conditional logit"
        words: list[str | Expression] = [f"the {model} {self.formula}, over {rows}"]
        if self.strata:
            within = "within strata of" if self.is_logistic else "with a fixed effect for each"
            words += [f", {within} ", self.strata.expression or self.strata.name]
        meanings: dict[str, str | Expression] = dict(self.definitions)
        for name, unit in self.random_groups.items():
            if name != unit.name:
                meanings[name] = unit.expression or unit.name
        lead = ", with"
        for name, meaning in meanings.items():
            words += [f"{lead} {name}: ", meaning]
            lead = ";"
        return words

    def describe_inference(self, domains: Mapping[str, Domain]) -> str:
        sentences = ["Its terms are in log odds."] if self.is_logistic else []
        for name in self.formula.predictors:
            if levels := domains[name].levels:
                sentences.append(f"The first level of {name} is '{levels[0]}'.")
        sentences.append(f"Each term's {100 * self.inference.level:g}% interval and p are {self._method}.")
        if self.is_logistic:
            sentences.append("If a condition is at 0% or 100%, or the fit does not converge, its terms are null.")
        elif self.formula.random_parts:
            sentences.append("If the model fits every row exactly, or does not converge, its terms are null.")
        else:
            sentences.append("A term that is exactly the same in every unit gets the exact sign test instead.")
        return " ".join(sentences)

    @property
    def _method(self) -> str:
        robust = "from cluster-robust errors (CR2) with Satterthwaite's degrees of freedom"
        if self.formula.random_parts:
            fit = "REML"
            freedom = "Satterthwaite's degrees of freedom"
            if self.is_logistic:
                fit = "maximum likelihood (Laplace's approximation)"
                freedom = "the degrees of freedom that the groups allow"
            test = "Wald's test" if self.errors else f"Student's t with {freedom}"
            return f"from {test}, after a fit by {fit}"
        if self.errors == "model":
            return "from the model's own errors, which take the rows as independent"
        if self.is_conditional and not self.errors:
            return f"Wald's or, if units are crossed, span strata or repeat a comparison, {robust}"
        return robust

    def least_units(self, parts_read: Collection[str]) -> int:
        return 2 if self.errors != "model" and set(parts_read) - {"n", "informative"} else 1

    def fit(self, table: UnitTable, options: FitOptions) -> Estimate:
        from resbench.estimators.fitting.terms import estimate_terms

        return estimate_terms(self, table, options)

    def cost(self, table: UnitTable, options: FitOptions) -> float:
        passes = 2 * len(table.samples) - 1 + self.is_logistic + self.is_conditional
        if self.formula.random_parts:
            passes = 60 if self.is_logistic else 20
        return passes * (1200 + len(table) * (2 + len(self.formula.terms)) / 2)


def _check_names(formula: Formula, node: Node, problems: Problems) -> None:
    """Refuses a formula and a list of variables that do not name the same things."""
    place = node[Regression.kind].place
    declared = node.entries("variables")
    needed = [formula.outcome, *formula.predictors, *(name for name in formula.groups if name not in UNIT_WORDS)]
    for name in needed:
        if name not in declared:
            match = closest(name, declared)
            fix = f"did you mean '{match}'?" if match else f"add `{name}: EXPRESSION` there"
            raise place.refuse(f"the formula names '{name}', which is not under `variables`", fix)
    if formula.outcome in formula.predictors:
        raise place.refuse(f"'{formula.outcome}' is on both sides of the formula", "remove it from the right")
    if INTERCEPT in formula.predictors:
        problems.add(declared[INTERCEPT].place, f"the name '{INTERCEPT}' is reserved", "choose another")
    for name, variable in declared.items():
        if name not in (*needed, *formula.groups):
            problems.add(variable.place, f"the formula does not use '{name}'", "add it there, or remove it here")


def _fault_of_levels(name: str, variable: Expression, levels: tuple[str, ...] | None) -> tuple[str, str] | None:
    """What is wrong with a text predictor, and its fix."""
    if levels is None:
        return None
    if not levels:
        return f"'{name}' is text that could be anything", "compare it with a value, or read a `choice` answer"
    if len(levels) == 1:
        return f"'{name}' is always '{levels[0]}'", "remove it from the formula"
    if all(is_numeral(level) or not level.strip() for level in levels) and not variable.source.endswith("string"):
        return (
            f"'{name}' is text that looks like numbers ({listing(levels, 3)})",
            "end it with `| float` for one slope, or with `| string` for a term for each level",
        )
    return None
