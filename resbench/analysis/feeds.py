"""Which labels a part of the analysis can affect."""

from __future__ import annotations

from collections.abc import Sequence

from resbench.analysis.dependencies import metrics_behind, with_values_across
from resbench.expressions import Expression, Path
from resbench.protocol.analysis_plan import Rule
from resbench.protocol.model import Protocol


def all_labels(protocol: Protocol) -> list[str]:
    gate = protocol.scoring.gate
    labels = [rule.label for _, rules in _classifications(protocol) for rule in rules]
    return list(dict.fromkeys([gate.label, *labels] if gate else labels))


def labels_fed_by(protocol: Protocol, *changed: str) -> list[str]:
    """The labels whose rules read this name, directly or through metrics and earlier labels."""
    scoring, touched = protocol.scoring, [changed]

    def is_affected(expressions: Sequence[Expression]) -> bool:
        paths = _paths_behind(protocol, expressions)
        return any(path[: len(each)] == each[: len(path)] for path in paths for each in touched)

    # An exclusion changes every metric, and the gate decides whether any rule is reached.
    if is_affected([*scoring.exclude.values(), *scoring.requirements]):
        return all_labels(protocol)
    labels = []
    for name, rules in _classifications(protocol):
        # A rule also decides whether the later ones are reached.
        first = next((index for index, rule in enumerate(rules) if rule.when and is_affected([rule.when])), None)
        if first is not None:
            touched.append((name,))
            labels += [rule.label for rule in rules[first:]]
    return list(dict.fromkeys(labels))


def _classifications(protocol: Protocol) -> list[tuple[str, tuple[Rule, ...]]]:
    scoring = protocol.scoring
    return [*scoring.each_model.classifications.items(), *scoring.across_models.classifications.items()]


def _paths_behind(protocol: Protocol, expressions: Sequence[Expression]) -> list[Path]:
    found = with_values_across(protocol, expressions)
    metrics = metrics_behind(protocol, found)
    found += [part for metric in metrics for part in metric.parts()]
    paths = [path[2:] if path[0] == "models" else path for each in found for path in each.reads]
    return [*paths, *((metric.name,) for metric in metrics)]
