"""Runs the analysis on made-up replies, so that what would fail after the calls fails before them."""

from __future__ import annotations

from collections import Counter

from resbench.analysis.dependencies import (
    label_expressions,
    rule_expressions,
    scheme_expressions,
    sources_of,
    unit_metrics,
)
from resbench.analysis.method import Method
from resbench.analysis.names import check_rule_names, check_unit_names
from resbench.analysis.reckoning import Comparison, Reckoning, Scope
from resbench.analysis.tally import Catalogue, cluster_sets
from resbench.analysis.units import Scorer
from resbench.plan.plan import Plan
from resbench.plan.synthetic import Responder, ideal_answer, invalid_answer, last_wrong_answer, play
from resbench.problems import Problems
from resbench.protocol.analysis_plan import MIN_BOOTSTRAP_UNITS, Metric
from resbench.protocol.model import Protocol

_FEW = 12


def check_analysis(protocol: Protocol, plan: Plan | None, problems: Problems) -> None:
    before = len(problems)
    check_unit_names(protocol, plan.rendering if plan else None, problems)
    rehearsal = None
    if plan and len(problems) == before:
        with problems.gathering():
            rehearsal = _Rehearsal(plan)
    groups = None
    if rehearsal:
        groups = {metric.name: list(map(str, rehearsal.ideal.samples(metric))) for metric in unit_metrics(protocol)}
    check_rule_names(protocol, groups, problems)
    if rehearsal and not problems:
        rehearsal.check_sample_sizes(problems)
        rehearsal.evaluate_everything(problems)


class _Rehearsal:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._protocol = plan, plan.protocol
        protocol, metrics = plan.protocol, unit_metrics(plan.protocol)
        self._scorer = Scorer(plan, protocol, metrics, strict=True)
        self._method = Method(protocol, Catalogue(metrics), dry_run=True)
        # Every row is tried only if rows can differ in a way that the analysis sees.
        whens = [
            *(turn.when for turn in protocol.turns if turn.when),
            *(w for each in protocol.conditions for w in each.when),
        ]
        read = {key for each in (*protocol.scoring.unit_expressions(), *whens) for path in each.reads for key in path}
        scenarios, repeats = len(protocol.scenarios.ids), protocol.repeats
        few = min(scenarios, _FEW), min(repeats, _FEW if protocol.scoring.unit == "repeat" or scenarios < _FEW else 2)
        rotates = bool(read & {"ideal", "scripted"}) and plan.rendering.varies_by_repeat
        every = (
            scenarios if read & {"scenario", "ideal", "scripted"} else few[0],
            repeats if "repeat" in read or rotates else few[1],
        )
        self._clusters = [
            self._play(ideal_answer, *every),
            self._play(last_wrong_answer, *few),
            self._play(invalid_answer, *few),
        ]
        self.ideal = Reckoning(self._method, Counter(self._clusters[0]))

    def _play(self, respond: Responder, scenarios: int, repeats: int) -> list[int]:
        plan, catalogue = self._plan, self._method.catalogue
        if not self._protocol.scoring.unit_expressions():
            return []
        return [
            catalogue.cluster_number(
                [
                    catalogue.row_number(
                        self._scorer.row([play(plan, cell, respond) for cell in plan.set_of(0, *each)])
                    )
                    for each in sets
                ]
            )
            for sets in cluster_sets(plan, self._protocol.scoring.unit, scenarios, repeats)
        ]

    def _units(self, metric: Metric) -> dict[str | None, list[int]]:
        """For each group, the number of planned units in each cluster."""
        catalogue = self._method.catalogue
        sizes: dict[str | None, list[int]] = {}
        for cluster in self._clusters[0]:
            for group, share in catalogue.shares(cluster, catalogue.column[metric.name]).items():
                sizes.setdefault(group, []).append(len(share.values) + len(share.left_out))
        return sizes

    def _clusters_behind(self, metric: Metric) -> int:
        catalogue = self._method.catalogue
        columns = [catalogue.column[each.name] for each in sources_of(self._protocol, metric)]
        return sum(any(catalogue.shares(cluster, column) for column in columns) for cluster in self._clusters[0])

    def check_sample_sizes(self, problems: Problems) -> None:
        protocol, scoring = self._protocol, self._protocol.scoring
        more = "add scenarios" + (
            ", or set `unit: repeat`" if protocol.repeats > 1 and scoring.unit == "scenario" else ""
        )
        paths = [
            path
            for each in (*label_expressions(protocol), *scheme_expressions(scoring.each_model))
            for path in each.reads
        ]
        inferred = {key for path in paths if {"low", "high", "p", "p_adjusted"} & set(path) for key in path}
        for metric in (*scoring.each_model.metrics.values(), *scoring.across_models.metrics.values()):
            if metric.kind == "value":
                if metric.bootstrap and (units := self._clusters_behind(metric)) < MIN_BOOTSTRAP_UNITS:
                    problems.add(metric.place, _too_few(units), more)
                continue
            if not (sizes := self._units(metric)):
                problems.add(
                    metric.place, f"metric '{metric.name}' is over nothing", "mend its `where`, or what it reads"
                )
                continue
            fewest = min(map(len, sizes.values()))
            if metric.kind == "mcnemar" and any(max(each) > 1 for each in sizes.values()):
                fix = "use `mean` of the difference, or `unit: repeat` if the scenarios are fixed"
                fix = f"add `by: condition.name`, {fix}" if metric.over_cells and not metric.by else fix
                problems.add(metric.place, "mcnemar needs independent pairs, but a scenario gives several", fix)
            elif (
                metric.bootstrap and fewest < MIN_BOOTSTRAP_UNITS and (metric.kind == "mean" or metric.name in inferred)
            ):
                problems.add(metric.place, _too_few(fewest), more)
            elif metric.kind == "mean" and fewest < 2 and metric.name in inferred:
                problems.add(metric.place, "a rule reads this mean's bounds or p, but one unit gives none", more)

    def evaluate_everything(self, problems: Problems) -> None:
        scoring = self._protocol.scoring
        for clusters in self._clusters:
            scopes: list[Scope] = [Reckoning(self._method, Counter(clusters))]
            with problems.gathering():
                scopes.append(Comparison(self._method, {model.name: clusters for model in self._protocol.models}))
            for scope in scopes:
                for name in scope.scheme.metrics:
                    with problems.gathering():
                        scope[name]
                rules = rule_expressions(scope.scheme)
                gate = scoring.requirements if isinstance(scope, Reckoning) else ()
                for part in (part for each in (*gate, *rules) for part in each.conjuncts()):
                    with problems.gathering():
                        scope.holds(part)


def _too_few(units: int) -> str:
    return f"a bootstrap needs {MIN_BOOTSTRAP_UNITS} or more units, and the design gives {units}"
