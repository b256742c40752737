"""What the figures show: accuracy by condition, and the metrics against their thresholds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from resbench.analysis.dependencies import rule_expressions
from resbench.analysis.measures import Groups, Parts
from resbench.expressions import EvaluationError, Expression
from resbench.expressions.syntax import Path
from resbench.expressions.values import NUMBERS
from resbench.protocol.analysis_plan import Scoring
from resbench.report import wording
from resbench.report.html.svg import Estimate, Panel
from resbench.report.html.thresholds import Threshold, thresholds_in, title_of
from resbench.report.results import Results
from resbench.text import Json, as_text

_MOST_LINES = 40  # in one panel; the tables and results.json have the rest
_BOUNDS = {"low": "lower bound ", "high": "upper bound "}


class _Quantity(NamedTuple):
    """What one panel is about."""

    metric: str
    part: str = "value"
    group: str | None = None  # None: all that there are
    model: str | None = None  # where a rule across models reads one model's metric


def accuracy_panels(results: Results) -> Iterator[Panel]:
    for model, scores in results["models"].items():
        estimates = [
            Estimate(name, accuracy["value"], accuracy["low"], accuracy["high"], _share(each["correct"], accuracy))
            for name, each in scores["conditions"].items()
            if each.get("correct") is not None and (accuracy := each["accuracy"])
        ]
        if estimates:
            yield Panel(
                _titled(model, estimates), estimates[:_MOST_LINES], spans=(0, 1), is_bounded=True, in_percent=True
            )


def _share(correct: int, accuracy: Json) -> str:
    return f"{correct:,}/{accuracy['n']:,}" if accuracy["n"] else "no answers"


def _titled(title: str, estimates: Sequence[Estimate]) -> str:
    return title if len(estimates) <= _MOST_LINES else f"{title} (first {_MOST_LINES} of {len(estimates):,})"


def metric_panels(results: Results, scoring: Scoring) -> Iterator[Panel]:
    """Whatever a rule or the gate compares with a number, and any other metric that has an interval."""
    found = [
        *thresholds_in(rule_expressions(scoring.each_model), scoring.thresholds),
        *(
            each._replace(caption=each.caption and f"gate: {each.caption}")
            for each in thresholds_in(scoring.requirements, scoring.thresholds)
        ),
    ]
    yield from _panels(found, results["models"], results)
    if across := results.get("across_models"):
        found = list(thresholds_in(rule_expressions(scoring.across_models), scoring.thresholds))
        yield from _panels(found, {wording.ACROSS_MODELS: across}, results)


def _panels(found: Sequence[Threshold], owners: Mapping[str, Json], results: Results) -> Iterator[Panel]:
    names_owners = len(results["models"]) > 1
    metrics = next(iter(owners.values()))["metrics"]
    quantities: dict[_Quantity, set[tuple[float, str]]] = {}
    calculations: dict[str, tuple[Expression, set[tuple[float, str]]]] = {}
    for subject, value, caption in found:
        if isinstance(subject, Expression):
            calculations.setdefault(repr(subject.meaning), (subject, set()))[1].add((value, caption))
        elif located := _locate(subject, metrics, results):
            quantity, bound = located
            quantities.setdefault(quantity, set()).add((value, caption and bound + caption))
    for name, metric in metrics.items():
        if "level" in metric and not any(each[:2] == (name, "value") for each in quantities):
            quantities[_Quantity(name)] = set()
    for quantity, lines in quantities.items():
        holders = {quantity.model: results["models"][quantity.model]} if quantity.model else owners
        if panel := _metric_panel(quantity, holders, sorted(lines), names_owners):
            yield panel
    for calculation, lines in calculations.values():
        values = {name: _calculate(calculation, scores, results) for name, scores in owners.items()}
        estimates = [
            Estimate(name if names_owners else "", value, None, None, wording.figure(value))
            for name, value in values.items()
        ]
        yield Panel(title_of(calculation), estimates[:_MOST_LINES], sorted(lines), spans=(0,))


def _locate(path: Path, metrics: Json, results: Results) -> tuple[_Quantity, str] | None:
    """The panel that a path belongs on and, if it reads an end of the interval, which."""
    model = None
    if path[0] == "models" and len(path) > 2 and path[1] in results["models"]:
        model, metrics, path = path[1], results["models"][path[1]]["metrics"], path[2:]
    name, *rest = path
    if name not in metrics:
        return None
    group = as_text(rest.pop(0)) if "groups" in metrics[name] and rest else None
    part = rest[0] if rest else "value"
    return _Quantity(name, "value" if part in _BOUNDS else part, group, model), _BOUNDS.get(part, "")


def _metric_panel(
    quantity: _Quantity, owners: Mapping[str, Json], thresholds: Sequence[tuple[float, str]], names_owners: bool
) -> Panel | None:
    name, part, group, _ = quantity
    estimates, sizes, metric = [], [0], {}
    for owner, scores in owners.items():
        metric = scores["metrics"][name]
        for key, parts in metric.get("groups", {None: metric}).items():
            if group in (None, key):
                names = [owner] if names_owners else []
                estimates.append(_estimate(", ".join(names if key is None else [*names, key]), metric, parts, part))
                sizes.append(parts.get("n") or 0)
    if not estimates:
        return None
    kind = metric["kind"] if part == "value" else "p" if part.startswith("p") else "count"
    spans = {"count": (0, max(sizes) or 1), "rate": (0, 1), "p": (0, 1), "mcnemar": (0, 1), "value": (0,)}.get(kind, ())
    remarks = [f"{100 * metric['level']:g}% interval"] if "level" in metric and part == "value" else []
    remarks += ["model-labelled"] if metric.get("model_labelled") else []
    title = (name if part == "value" else f"{name}.{part}") + (f" ({', '.join(remarks)})" if remarks else "")
    shown = estimates[:_MOST_LINES]
    return Panel(_titled(title, estimates), shown, thresholds, spans, len(spans) == 2, is_whole=kind == "count")


def _estimate(name: str, metric: Json, parts: Json, part: str) -> Estimate:
    value = parts.get(part)
    text = wording.figure(value)
    if part != "value":
        return Estimate(name, value, None, None, text)
    if metric["kind"] == "count" and value is not None:
        text += f"/{parts['n']:,}"
    return Estimate(name, value, parts.get("low"), parts.get("high"), text)


def _calculate(calculation: Expression, scores: Json, results: Results) -> float | None:
    models = {name: _scope(each) for name, each in results["models"].items()}
    try:
        value = calculation({**_scope(scores), "models": models, "thresholds": results["protocol"]["thresholds"]})
        return float(value) if isinstance(value, NUMBERS) else None
    except (EvaluationError, OverflowError):
        return None


def _scope(scores: Json) -> dict[str, Any]:
    """Reported metrics and labels, as an expression reads them."""
    scope: dict[str, Any] = {name: each["label"] for name, each in scores["classifications"].items()}
    for name, metric in scores["metrics"].items():
        groups = metric.get("groups")
        scope[name] = Parts(**metric) if groups is None else Groups({key: Parts(**groups[key]) for key in groups})
    return scope
