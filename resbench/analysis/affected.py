"""Which labels a part of the analysis can affect."""

from __future__ import annotations

from collections.abc import Sequence

from resbench.analysis.dependencies import references_behind, references_in
from resbench.expressions import Expression, Path
from resbench.protocol.analysis_plan import Scheme, Scoring
from resbench.protocol.model import Protocol


def all_labels(protocol: Protocol) -> list[str]:
    """Every label that the gate or a rule can give."""
    scoring = protocol.scoring
    labels = [scoring.gate.label] if scoring.gate else []
    for scheme in (scoring.each_model, scoring.across_models):
        labels += [rule.label for rules in scheme.classifications.values() for rule in rules]
    return list(dict.fromkeys(labels))


def labels_affected_by(protocol: Protocol, *changed: str) -> list[str]:
    """The labels whose rules read this path, directly or through metrics and earlier labels."""
    scoring = protocol.scoring
    touched: list[Path] = [changed]

    def is_affected(scheme: Scheme, expressions: Sequence[Expression]) -> bool:
        paths = _paths_behind(scoring, scheme, expressions)
        return any(path[: len(each)] == each[: len(path)] for path in paths for each in touched)

    # An exclusion changes every metric, and the gate decides whether any rule is reached.
    if is_affected(Scheme(), list(scoring.exclude.values())) or is_affected(scoring.each_model, scoring.requirements):
        return all_labels(protocol)
    labels = []
    for scheme in (scoring.each_model, scoring.across_models):
        for name, rules in scheme.classifications.items():
            for index, rule in enumerate(rules):
                if rule.when and is_affected(scheme, [rule.when]):
                    touched.append((name,))
                    labels += [later.label for later in rules[index:]]  # a rule decides whether they are reached
                    break
    return list(dict.fromkeys(labels))


def _paths_behind(scoring: Scoring, scheme: Scheme, expressions: Sequence[Expression]) -> list[Path]:
    named = [reference for each in expressions for reference in references_in(scoring, scheme, each)]
    metrics = {reference.metric for reference in references_behind(scoring, named)}
    paths: list[Path] = [(metric.name,) for metric in metrics]
    for expression in (*expressions, *(each for metric in metrics for each in metric.expressions())):
        paths += [path[2:] if path[0] == "models" else path for path in expression.reads]
    return paths
