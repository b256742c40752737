"""The rows that a design gives to each metric, found by scoring made-up replies."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator

from resbench.analysis.domains import Domains
from resbench.analysis.observations import Group, Observation, group_key, group_names
from resbench.analysis.readings import reads_replies
from resbench.analysis.rule_names import GroupNames
from resbench.analysis.scorer import ExpressionFailure, RowSource, Scorer, planned_sets
from resbench.expressions import EvaluationError
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Plan
from resbench.plan.synthetic import Responder, ideal_answer, invalid_answer, last_wrong_answer, play, with_every_tool
from resbench.protocol.analysis_plan import RowMetric

FEW = 12  # scenarios or repeats that are tried, where the analysis cannot tell them apart

_MOST_CELLS_REMEMBERED = 1000

RowsOfUnits = Counter[tuple[Hashable, ...]]  # how many rows each unit has; a unit has a member of each sample


class PlannedRows:
    """Each metric's groups and their rows. Making it raises InputError if an expression fails on a made-up reply."""

    def __init__(self, plan: Plan) -> None:
        protocol = plan.protocol
        self._plan = plan
        self._protocol = protocol
        self._scoring = protocol.scoring
        self._metrics = [metric for metric in protocol.scoring.metrics if isinstance(metric, RowMetric)]
        self._scorer = Scorer(plan, protocol, list(map(RowSource, self._metrics)), is_strict=True)
        self.domains = Domains(plan, protocol.scoring.thresholds)
        self.rows: dict[RowMetric, defaultdict[Group | None, RowsOfUnits]] = {}
        self.with_several_rows: set[RowMetric] = set()  # from one unit, where the measure needs one
        self._check_units()
        scenarios = len(protocol.scenarios.ids)
        counts_repeats = any(unit.name != "scenario" for metric in self._metrics for unit in metric.units)
        few_scenarios = min(scenarios, FEW)
        few_repeats = min(protocol.repeats, FEW if counts_repeats or scenarios < FEW else 2)
        if protocol.scoring.unit_expressions():
            self._count_rows(*self._all_that_can_differ(few_scenarios, few_repeats))
            self._try_other_replies(few_scenarios, few_repeats)
        self.groups: GroupNames = {
            metric: names for metric in self._metrics if (names := self._group_names(metric)) is not None
        }

    def _try_other_replies(self, scenarios: int, repeats: int) -> None:
        """Only to see that no expression fails on them."""
        responders = [last_wrong_answer, invalid_answer]
        if self._protocol.presentation.tools:
            responders.append(with_every_tool)
        for respond in responders:
            list(self._play(respond, scenarios, repeats))

    def _check_units(self) -> None:
        """The table of conditions needs the protocol's unit, even where no metric does."""
        protocol = self._protocol
        for unit in self._scoring.units:
            if unit.expression is None:
                continue
            for scenario in range(len(protocol.scenarios.ids)):
                try:
                    group_key(unit.expression(self._plan.rendering.scope(0, scenario, 1)), "unit")
                except EvaluationError as error:
                    raise unit.expression.refuse(error, protocol.scenarios.describe(scenario)) from None

    def _all_that_can_differ(self, scenarios: int, repeats: int) -> tuple[int, int]:
        """Every scenario or repeat is tried only if they can differ in a way that the analysis sees."""
        protocol = self._protocol
        expressions = [*self._scoring.unit_expressions(), *(turn.when for turn in protocol.turns if turn.when)]
        expressions += [when for condition in protocol.conditions for when in condition.when]
        expressions += [protocol.presentation.loops[each.over].each for each in self._metrics if each.over]
        read = {key for each in expressions for path in each.reads for key in path}
        reads_steps = bool(read & {"ideal", "scripted"})
        if reads_steps or "scenario" in read:
            scenarios = len(protocol.scenarios.ids)
        if "repeat" in read or (reads_steps and self._plan.rendering.varies_by_repeat):
            repeats = protocol.repeats
        return scenarios, repeats

    def _play(
        self, respond: Responder, scenarios: int, repeats: int
    ) -> Iterator[tuple[int, int, int, tuple[int, ...]]]:
        """The model, scenario, repeat and patterns of each set."""
        plan = self._plan
        models = len(self._protocol.models) if self._scoring.across_models.row_metrics else 1
        can_share = plan.is_fixed and self._protocol.presentation.is_plain
        known: dict[Hashable, tuple[Conversation, Hashable]] = {}
        for model in range(models):
            for scenario, repeat in planned_sets(plan, scenarios, repeats):
                cells = plan.set_of(model, scenario, repeat)
                conversations = {}
                likenesses = []
                for cell in cells:
                    # A made-up cell stands for its repeats too and, if only its steps matter, for all with those.
                    key = id(plan.steps(cell)), None if can_share else (cell.condition, scenario)
                    if key not in known:
                        if len(known) >= _MOST_CELLS_REMEMBERED:
                            known.clear()
                        conversation = play(plan, cell, respond)
                        known[key] = conversation, self._scorer.likeness_of(conversation)
                    conversations[cell.condition], likeness = known[key]
                    likenesses.append((cell.condition, likeness))
                score = self._scorer.score_alike(cells[0], conversations, tuple(likenesses))
                yield model, scenario, repeat, score.patterns

    def _count_rows(self, scenarios: int, repeats: int) -> None:
        self.rows = {metric: defaultdict(Counter) for metric in self._metrics}
        catalogues = [self._scorer.catalogues[source].values for source in self._scorer.sources]
        are_assigned = [not self.groups_by_reply(metric) for metric in self._metrics]
        seen: set[Hashable] = set()
        for model, scenario, repeat, patterns in self._play(ideal_answer, scenarios, repeats):
            for metric, catalogue, number, is_assigned in zip(
                self._metrics, catalogues, patterns, are_assigned, strict=True
            ):
                pattern = catalogue[number]
                assert not isinstance(pattern, ExpressionFailure)
                for row in pattern if model == 0 or metric.is_across_models else ():
                    unit = _unit_of(metric, row, model, scenario, repeat)
                    group = row.group if is_assigned else None
                    self.rows[metric][group][unit] += 1
                    if metric.measure.needs_one_row_per_unit:
                        if (metric, group, unit, row.keys) in seen:
                            self.with_several_rows.add(metric)
                        seen.add((metric, group, unit, row.keys))

    def groups_by_reply(self, metric: RowMetric) -> bool:
        """Whether its `by` reads a reply. Its rows are then all counted under None."""
        return any(reads_replies(each, self._protocol) for each in metric.by)

    def assigned_groups(self, metric: RowMetric) -> list[Group]:
        """The groups that the design puts its rows in."""
        return [group for group in self.rows[metric] if group is not None]

    def _group_names(self, metric: RowMetric) -> list[str] | None:
        """The names of its groups or terms, if they are known before the replies."""
        if metric.measure.has_terms:
            terms = metric.measure.terms(self.domains.of_variables(metric))
            return None if terms is None else list(terms)
        if self.groups_by_reply(metric):
            possible = self.domains.possible_groups(metric)
            return None if possible is None else group_names(possible)
        loop = self._protocol.presentation.loops.get(metric.over or "")
        if loop and (loop.until or loop.has_live_items) and any(loop.name in each.names for each in metric.by):
            return None  # the made-up replies may not reach every round
        groups = self.assigned_groups(metric)
        # A name that two groups would share stays known here, since `DesignChecks` has its own message for it.
        return list(dict.fromkeys([*group_names(groups), *map("_".join, groups)]))


def _unit_of(metric: RowMetric, row: Observation, model: int, scenario: int, repeat: int) -> tuple[Hashable, ...]:
    keys = iter(row.keys)
    named = {
        "scenario": scenario,
        "repeat": (scenario, repeat),
        "cell": (model, scenario, repeat, row.position.condition),
    }
    return tuple([next(keys) if unit.expression else named[unit.name] for unit in metric.units])
