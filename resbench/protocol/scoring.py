"""The keys of the analysis: metrics, exclusions, gate and classifications."""

from __future__ import annotations

from typing import Any

from resbench.expressions import Expression
from resbench.problems import Problems, suggest
from resbench.protocol.analysis_plan import UNDETERMINED, Gate, Metric, Rule, Scheme, Scoring
from resbench.source.nodes import RESERVED, claim_name, expression, optional_expression
from resbench.source.strict_yaml import Node

_UNIT_KEYS = ("where", "by", "missing")
_TAKES = {
    "count": _UNIT_KEYS,
    "rate": (*_UNIT_KEYS, "level", "alternative"),
    "mean": (*_UNIT_KEYS, "level", "alternative", "interval"),
    "median": (*_UNIT_KEYS, "level", "alternative", "interval", "draws"),
    "mcnemar": (*_UNIT_KEYS, "level", "alternative"),
    "value": ("interval",),
}


def load_scoring(root: Node, problems: Problems) -> Scoring:
    each_model = _scheme(root, problems)
    across_models = _scheme(root["across_models"], problems) if root.get("across_models") else Scheme()
    for metric in across_models.metrics.values():
        if metric.kind != "value":
            problems.add(metric.place, "a metric across models must be a `value`", "move it to the top-level `metrics`")
    tested = [name for name, metric in each_model.metrics.items() if "p" in metric.gives or not metric.expressions]
    for item in root.entries("holm").values():
        if item.value not in tested:
            problems.add(item.place, f"'{item.value}' is not a metric with a p value", suggest(item.value, tested))
    gate = None
    if node := root.get("gate"):
        require = tuple(_readable(node["require"].children, problems).values())
        gate = Gate(require, _label(node["otherwise"], problems), node.value_of("note", ""))
    return Scoring(
        thresholds=root.value_of("thresholds", {}),
        exclude=_readable(root.entries("exclude"), problems),
        each_model=each_model,
        across_models=across_models,
        holm=tuple(root.value_of("holm", ())),
        gate=gate,
        unit=root.value_of("unit", "scenario"),
    )


def _readable(nodes: dict[Any, Node], problems: Problems) -> dict[Any, Expression]:
    expressions = {}
    for key, node in nodes.items():
        with problems.gathering():
            expressions[key] = expression(node)
    return expressions


def _scheme(parent: Node, problems: Problems) -> Scheme:
    metrics: dict[str, Metric] = {}
    classifications: dict[str, tuple[Rule, ...]] = {}
    for name, node in parent.entries("metrics").items():
        claim_name(name, node.place, (), RESERVED, problems)
        # A stand-in keeps one unreadable metric from being reported again by each rule that names it.
        metrics[name] = Metric(name, "value", (), node.place)
        with problems.gathering():
            metrics[name] = _metric(name, node, problems)
    for name, node in parent.entries("classifications").items():
        claim_name(name, node.place, metrics, RESERVED, problems)
        classifications[name] = _rules(name, node, problems)
    return Scheme(metrics, classifications)


def _metric(name: str, node: Node, problems: Problems) -> Metric:
    kind: Any = next(kind for kind in _TAKES if node.get(kind))
    bootstrap = bool(node.get("interval")) or kind == "median"
    takes = {kind, "note", *_TAKES[kind], *(("level", "alternative", "draws") if bootstrap else ())}
    for key in node.children.keys() - takes:
        fix = "remove it"
        if key in ("level", "alternative", "draws") and "interval" in takes:
            fix = "add `interval: bootstrap`, or remove it"
        problems.add(node[key].place, f"'{key}' has no effect on this {kind}", fix)
    return Metric(
        name=name,
        kind=kind,
        expressions=tuple(map(expression, node[kind] if kind == "mcnemar" else [node[kind]])),
        place=node.place,
        where=optional_expression(node, "where"),
        by=_grouping(node["by"]) if node.get("by") else None,
        missing_is_false=node.value_of("missing") == "counts_as_false",
        level=node.value_of("level", 0.95),
        alternative=node.value_of("alternative", "two-sided"),
        bootstrap=bootstrap,
        draws=int(node.value_of("draws", 10_000)),
        note=node.value_of("note", ""),
        groupings=_groupings(node["by"]) if node.get("by") else (),
        interval=node.value_of("interval"),
    )


def _groupings(node: Node) -> tuple[Expression, ...]:
    return tuple(map(expression, node if isinstance(node.value, list) else [node]))


def _grouping(node: Node) -> Expression:
    if not isinstance(node.value, list):
        return expression(node)
    return Expression(" ~ '_' ~ ".join(f"({expression(part).source})" for part in node), node.place)


def _rules(name: str, node: Node, problems: Problems) -> tuple[Rule, ...]:
    *earlier, last = node
    for item in earlier:
        if item.get("otherwise"):
            problems.add(item.place, "no rule after `otherwise` can ever be reached", "move `otherwise` to the end")
    if not any(item.get("otherwise") for item in node):
        problems.add(last.place, f"'{name}' does not end with `otherwise`", "add `- otherwise: LABEL`")
    rules = []
    for item in node:
        label, when = _label(item.get("label") or item["otherwise"], problems), None
        with problems.gathering():
            when = optional_expression(item, "when")
        rules.append(Rule(label, when, item.value_of("note", "")))
    return tuple(rules)


def _label(node: Node, problems: Problems) -> str:
    if node.value == UNDETERMINED:
        problems.add(node.place, f"the label {UNDETERMINED} is reserved for a null rule", "choose another")
    return str(node.value)
