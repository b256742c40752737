"""Reads the keys of the analysis: metrics, exclusions, families of tests, gate and classifications."""

from __future__ import annotations

import json
from functools import cache
from typing import Any

from resbench.estimators.base import Unit
from resbench.estimators.registry import measure_type
from resbench.estimators.value import Value
from resbench.expressions import Expression
from resbench.expressions.syntax import path_of, spell
from resbench.problems import Problems, suggest
from resbench.protocol.analysis_plan import (
    SCENARIO,
    UNDETERMINED,
    Family,
    FamilyMember,
    Gate,
    Metric,
    RowMetric,
    Rule,
    Scheme,
    Scoring,
    ValueMetric,
)
from resbench.protocol.schema import schema_text
from resbench.source.nodes import RESERVED, claim_name, expression, optional_expression
from resbench.source.strict_yaml import Node
from resbench.text import as_text, listing, one_line


def load_scoring(root: Node, problems: Problems) -> Scoring:
    """Reads the analysis from a protocol that has passed the schema."""
    units: tuple[Unit, ...] = (SCENARIO,)
    with problems.gathering():
        units = _units(root) or units
    each_model = _scheme(root, units, False, problems)
    across_models = Scheme()
    if node := root.get("across_models"):
        across_models = _scheme(node, units, True, problems)
    gate = None
    if node := root.get("gate"):
        require = tuple(_readable(node["require"].children, problems).values())
        gate = Gate(require, _label(node["otherwise"], problems), node.value_of("note", ""))
    return Scoring(
        thresholds=root.value_of("thresholds", {}),
        exclude=_readable(root.entries("exclude"), problems),
        each_model=each_model,
        across_models=across_models,
        families=_families(root, each_model, across_models, problems),
        gate=gate,
        units=units,
    )


def _readable(nodes: dict[Any, Node], problems: Problems) -> dict[Any, Expression]:
    expressions = {}
    for key, node in nodes.items():
        with problems.gathering():
            expressions[key] = expression(node)
    return expressions


def _one_or_more(parent: Node, key: str) -> list[Node]:
    return parent[key].as_list() if parent.get(key) else []


def _units(parent: Node) -> tuple[Unit, ...]:
    nodes = _one_or_more(parent, "unit")
    for node in nodes:
        if node.value == "cell" and len(nodes) > 1:
            raise node.place.refuse("cells cannot be crossed with another sample", "remove `cell`, or use it alone")
    return tuple(map(Unit.load, nodes))


def _scheme(parent: Node, units: tuple[Unit, ...], is_across_models: bool, problems: Problems) -> Scheme:
    metrics: dict[str, Metric] = {}
    for name, node in parent.entries("metrics").items():
        claim_name(name, node.place, (), RESERVED, problems)
        # A stand-in keeps one unreadable metric from being reported again by each rule that names it.
        nothing = Value(formula=Expression("none", node.place))
        metrics[name] = ValueMetric(name=name, place=node.place, measure=nothing, is_unreadable=True)
        with problems.gathering():
            metrics[name] = _metric(name, node, units, is_across_models, problems)
    classifications: dict[str, tuple[Rule, ...]] = {}
    for name, node in parent.entries("classifications").items():
        claim_name(name, node.place, metrics, RESERVED, problems)
        classifications[name] = _rules(name, node, problems)
    return Scheme(metrics, classifications)


@cache
def _kinds() -> list[str]:
    """The keys that name a kind of metric."""
    return [choice["required"][0] for choice in json.loads(schema_text())["$defs"]["metric"]["oneOf"]]


def _metric(name: str, node: Node, units: tuple[Unit, ...], is_across_models: bool, problems: Problems) -> Metric:
    kind = measure_type(next(key for key in node.children if key in _kinds()))
    for key in node.children.keys() - {kind.kind, "note", *kind.keys}:
        takers = [each for each in _kinds() if key in measure_type(each).keys]
        fix = f"remove it (it belongs to {listing(takers, 20)})"
        problems.add(node[key].place, f"'{key}' has no effect on this {kind.kind}", fix)
    measure = kind.load(node, problems)
    keys = [f"{key}: {_written(child)}" for key, child in node.children.items() if key != "note"]
    common: dict[str, Any] = {
        "name": name,
        "place": node.place,
        "note": node.value_of("note", ""),
        "source": "; ".join(keys),
        "is_across_models": is_across_models,
    }
    if isinstance(measure, Value):
        return ValueMetric(measure=measure, **common)
    return RowMetric(
        measure=measure,
        where=optional_expression(node, "where"),
        by=tuple(map(expression, _one_or_more(node, "by"))),
        missing_is_false=node.value_of("missing") == "counts_as_false",
        weight=optional_expression(node, "weight"),
        over=node.value_of("over"),
        own_units=_units(node),
        protocol_units=units,
        **common,
    )


def _written(node: Node) -> str:
    if isinstance(node.value, list):
        return ", ".join(map(_written, node))
    if isinstance(node.value, dict):
        return "{" + ", ".join(f"{key}: {_written(child)}" for key, child in node.children.items()) + "}"
    return one_line(as_text(node.value))


def _families(root: Node, each_model: Scheme, across_models: Scheme, problems: Problems) -> tuple[Family, ...]:
    holm = root.get("holm")
    if holm is None:
        return ()
    lists = holm.children if isinstance(holm.value, dict) else {"": holm}
    families = []
    earlier: list[FamilyMember] = []
    for name, items in lists.items():
        members = []
        for item in items:
            with problems.gathering():
                member = _member(item, each_model, across_models)
                if any(_overlap(member, other) for other in earlier):
                    raise item.place.refuse(f"'{item.value}' is in `holm` twice", "give each test one family")
                members.append(member)
                earlier.append(member)
        family = Family(name, tuple(members))
        for member in members:
            if family.spans_models and not (member.model or member.metric.is_across_models):
                message = f"this family spans the models, but '{member.spelling}' names none"
                problems.add(member.place, message, f"write models['NAME'].{member.spelling}")
        families.append(family)
    return tuple(families)


def _member(node: Node, each_model: Scheme, across_models: Scheme) -> FamilyMember:
    """An entry of `holm`: a metric, perhaps with `models['NAME'].` before it and a group or a term after it."""
    whole = path_of(expression(node).tree) or ("",)
    path = whole
    model = None
    candidates = {**across_models.metrics, **each_model.metrics}
    if path[0] == "models" and len(path) > 2:
        model = as_text(path[1])
        path = path[2:]
        candidates = dict(each_model.metrics)
    tested = {name: metric for name, metric in candidates.items() if _may_have_p(metric)}
    if path[0] not in tested:
        raise node.place.refuse(f"'{node.value}' is not a metric with a p value", suggest(str(path[0]), tested))
    metric = tested[path[0]]
    excess = len(path) - (2 if metric.has_groups else 1)
    if excess > 0:
        fix = f"write {spell(whole[:-excess])}"
        raise node.place.refuse(f"'{node.value}' is not a metric, a group or a term", fix)
    group = as_text(path[1]) if len(path) > 1 else None
    return FamilyMember(metric, group, model, spell(whole), node.place)


def _may_have_p(metric: Metric) -> bool:
    return "p" in metric.measure.parts or (isinstance(metric, ValueMetric) and metric.is_unreadable)


def _overlap(first: FamilyMember, second: FamilyMember) -> bool:
    same_group = first.group == second.group or None in (first.group, second.group)
    same_model = first.model == second.model or None in (first.model, second.model)
    return first.metric is second.metric and same_group and same_model


def _rules(name: str, node: Node, problems: Problems) -> tuple[Rule, ...]:
    *earlier, last = node
    for item in earlier:
        if item.get("otherwise"):
            problems.add(item.place, "no rule after `otherwise` can ever be reached", "move `otherwise` to the end")
    if not any(item.get("otherwise") for item in node):
        problems.add(last.place, f"'{name}' does not end with `otherwise`", "add `- otherwise: LABEL`")
    rules = []
    for item in node:
        label = _label(item.get("label") or item["otherwise"], problems)
        when = None
        with problems.gathering():
            when = optional_expression(item, "when")
        rules.append(Rule(label, when, item.value_of("note", "")))
    return tuple(rules)


def _label(node: Node, problems: Problems) -> str:
    if node.value == UNDETERMINED:
        problems.add(node.place, f"the label {UNDETERMINED} is reserved for a null rule", "choose another")
    return str(node.value)
