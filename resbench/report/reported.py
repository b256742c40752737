"""What results.json reports, joined to the protocol that it is about."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from resbench.analysis.stored import stored_metric
from resbench.expressions import EvaluationError, Expression
from resbench.expressions.values import plain
from resbench.protocol.analysis_plan import Scheme
from resbench.protocol.model import Protocol
from resbench.report.phrases import Phrases
from resbench.report.results import Results
from resbench.text import Json

ACROSS_MODELS_TITLE = "Across models"


@dataclass(frozen=True)
class Owner:
    """What has metrics and labels of its own: a model, or the comparison across models."""

    name: str
    scores: Json
    scheme: Scheme
    model: int | None  # its number; None across models

    @property
    def metrics(self) -> Json:
        """Its entries in results.json, by name. There are none while a run is unfinished."""
        metrics: Json = self.scores.get("metrics", {})
        return metrics

    @property
    def verdicts(self) -> Json:
        """Each classification's label, with its grounds."""
        verdicts: Json = self.scores.get("classifications", {})
        return verdicts


class Analysis:
    """The scores of a run's first analysis or of a reanalysis."""

    def __init__(self, scores: Results | Json, protocol: Protocol, prefix: str = "") -> None:
        self.protocol = protocol
        self.prefix = prefix  # of its anchors
        self.say = Phrases(protocol)
        scoring = protocol.scoring
        self.models = []
        for number, (name, own) in enumerate(scores["models"].items()):
            self.models.append(Owner(name, own, scoring.each_model, number))
        self.across: list[Owner] = []  # one at most
        if "across_models" in scores:
            self.across.append(Owner(ACROSS_MODELS_TITLE, scores["across_models"], scoring.across_models, None))
        self.owners = [*self.models, *self.across]

    def metrics(self) -> Iterator[tuple[str, list[Owner]]]:
        """Each metric's name, and those that have a value of it."""
        for owners in (self.models, self.across):
            for name in owners[0].metrics if owners else ():
                yield name, owners

    def metric_anchor(self, name: str, is_across_models: bool) -> str:
        """Where the page defines a metric."""
        return f"{self.prefix}{'across' if is_across_models else 'measure'}-{name}"

    def verdict_anchor(self, owner: Owner, classification: str) -> str:
        """Where the page explains a label."""
        return f"{self.prefix}label-{self.owners.index(owner) + 1}-{classification}"

    def evaluate(self, expression: Expression, owner: Owner) -> Any:
        """The value of a rule or a part of one, from the reported values. None if it has none."""
        try:
            return plain(expression(self._scopes[owner.model]))
        except EvaluationError:
            return None

    @cached_property
    def _scopes(self) -> dict[int | None, Json]:
        shared = {
            "models": {owner.name: _as_read(owner) for owner in self.models},
            "thresholds": self.protocol.scoring.thresholds,
            **self.protocol.tables.scope,
        }
        return {owner.model: shared | _as_read(owner) for owner in self.owners}


def groups_of(metric: Json) -> Mapping[str | None, Json]:
    """A metric's value and parts for each group. One with no groups stands under None."""
    groups: Mapping[str | None, Json] = metric.get("groups", {None: metric})
    return groups


def _as_read(owner: Owner) -> Json:
    """Reported metrics and labels, as an expression reads them."""
    scope: Json = {name: verdict["label"] for name, verdict in owner.verdicts.items()}
    for name, metric in owner.metrics.items():
        scope[name] = stored_metric(metric)
    return scope
