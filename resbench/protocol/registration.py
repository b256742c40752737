"""The `hypotheses`, `primary` and `sample_size` keys: what the authors commit to, beyond the rules."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from resbench.problems import Problems, suggest
from resbench.protocol.analysis_plan import Scoring
from resbench.source.strict_yaml import Node
from resbench.text import listing, one_line


class Hypothesis(Struct, frozen=True):
    """A claim in words, and the label that it predicts."""

    text: str
    label: str
    classification: str
    is_across_models: bool
    models: tuple[str, ...] = ()  # those that it is about; empty for all


class Registration(Struct, frozen=True):
    """The hypotheses, the metrics that are the primary measures, and why the sample has its size."""

    hypotheses: tuple[Hypothesis, ...] = ()
    primary: tuple[str, ...] = ()
    sample_size: str = ""


def load_registration(root: Node, scoring: Scoring, models: Sequence[str], problems: Problems) -> Registration:
    """Reads the three keys, and checks the labels, metrics and models that they name."""
    hypotheses = []
    for node in root.entries("hypotheses").values():
        with problems.gathering():
            hypotheses.append(_hypothesis(node, scoring, models))
    metrics = [*scoring.each_model.metrics, *scoring.across_models.metrics]
    for node in root.entries("primary").values():
        if node.value not in metrics:
            problems.add(node.place, f"there is no metric '{node.value}'", suggest(node.value, metrics))
    primary = tuple(root.value_of("primary", ()))
    return Registration(tuple(hypotheses), primary, root.value_of("sample_size", "").strip())


def _hypothesis(node: Node, scoring: Scoring, models: Sequence[str]) -> Hypothesis:
    classification = _classification(node, scoring)
    is_across_models = classification not in scoring.each_model.classifications
    for model in node.entries("models").values():
        if is_across_models:
            raise model.place.refuse(f"'{classification}' gives one label across all models", "remove `models`")
        if model.value not in models:
            raise model.place.refuse(f"there is no model '{model.value}'", suggest(model.value, models))
    about = tuple(node.value_of("models", ()))
    return Hypothesis(one_line(node["text"].value), node["predicts"].value, classification, is_across_models, about)


def _classification(node: Node, scoring: Scoring) -> str:
    """The classification that gives the predicted label."""
    candidates = {**scoring.across_models.classifications, **scoring.each_model.classifications}
    if stated := node.get("classification"):
        if stated.value not in candidates:
            raise stated.place.refuse(f"there is no classification '{stated.value}'", suggest(stated.value, candidates))
        candidates = {stated.value: candidates[stated.value]}
    givers: dict[str, set[str]] = {}
    for name, rules in candidates.items():
        for rule in rules:
            givers.setdefault(rule.label, set()).add(name)
    predicted = node["predicts"]
    if predicted.value not in givers:
        raise predicted.place.refuse(f"no rule gives the label {predicted.value}", suggest(predicted.value, givers))
    first, *others = sorted(givers[predicted.value])
    if others:
        message = f"the label {predicted.value} belongs to {listing([first, *others])}"
        raise predicted.place.refuse(message, f"say which, as `classification: {first}`")
    return first
