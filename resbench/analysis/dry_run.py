"""Runs the analysis on made-up replies, so that what would fail after the calls fails before them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from fractions import Fraction

from resbench.analysis.dependencies import MetricReference, label_references, parts_read, references_behind, sources_of
from resbench.analysis.domains import Domains
from resbench.analysis.evaluation import Evaluation, MetricSource, StudyEvaluation
from resbench.analysis.formula_checks import check_formula
from resbench.analysis.groups import group_names
from resbench.analysis.measures import Groups, Parts
from resbench.analysis.names import GroupNames, check_row_names, check_rule_names
from resbench.analysis.observations import Group, Observation, group_key
from resbench.analysis.readings import reads_replies
from resbench.analysis.scorer import ExpressionFailure, RowSource, Scorer, planned_sets
from resbench.estimators.inference import MIN_BOOTSTRAP_UNITS
from resbench.expressions import EvaluationError, Expression
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Plan
from resbench.plan.synthetic import Responder, ideal_answer, invalid_answer, last_wrong_answer, play, with_every_tool
from resbench.problems import Problems
from resbench.protocol.analysis_plan import Metric, RowMetric, ValueMetric
from resbench.protocol.model import Protocol

_FEW = 12  # scenarios or repeats that are tried, where the analysis cannot tell them apart
_MOST_CELLS_REMEMBERED = 1000

RowsOfUnits = Counter[tuple[Hashable, ...]]  # how many rows each unit has; a unit has a member of each sample


def check_analysis(protocol: Protocol, plan: Plan | None, problems: Problems) -> None:
    """Adds every problem in the metrics, exclusions, families, gate and rules. `plan` is None if it has problems."""
    before = len(problems)
    check_row_names(protocol, plan.rendering if plan else None, problems)
    dry_run = None
    if plan and len(problems) == before:
        with problems.gathering():
            dry_run = _DryRun(plan)
    check_rule_names(protocol, dry_run.groups if dry_run else {}, problems)
    if dry_run and not problems:
        dry_run.check_designs(problems)
        dry_run.evaluate_rules(problems)


class _DryRun:
    """The rows that made-up replies give to each metric."""

    def __init__(self, plan: Plan) -> None:
        protocol = plan.protocol
        self._plan = plan
        self._protocol = protocol
        self._scoring = protocol.scoring
        self._metrics = [metric for metric in protocol.scoring.metrics if isinstance(metric, RowMetric)]
        self._scorer = Scorer(plan, protocol, list(map(RowSource, self._metrics)), is_strict=True)
        self._domains = Domains(plan, protocol.scoring.thresholds)
        self._rows: dict[RowMetric, defaultdict[Group | None, RowsOfUnits]] = {}
        self._with_several_rows: set[RowMetric] = set()  # from one unit, where the measure needs one
        self._check_units()
        scenarios = len(protocol.scenarios.ids)
        counts_repeats = any(unit.name != "scenario" for metric in self._metrics for unit in metric.units)
        few = min(scenarios, _FEW), min(protocol.repeats, _FEW if counts_repeats or scenarios < _FEW else 2)
        if protocol.scoring.unit_expressions():
            self._count_rows(*self._all_that_can_differ(*few))
            for respond in (
                last_wrong_answer,
                invalid_answer,
                *([with_every_tool] if protocol.presentation.tools else []),
            ):
                list(self._play(respond, *few))
        self.groups: GroupNames = {
            metric: names for metric in self._metrics if (names := self._group_names(metric)) is not None
        }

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
                        known = known if len(known) < _MOST_CELLS_REMEMBERED else {}
                        conversation = play(plan, cell, respond)
                        known[key] = conversation, self._scorer.likeness_of(conversation)
                    conversations[cell.condition], likeness = known[key]
                    likenesses.append((cell.condition, likeness))
                score = self._scorer.score_alike(cells[0], conversations, tuple(likenesses))
                yield model, scenario, repeat, score.patterns

    def _count_rows(self, scenarios: int, repeats: int) -> None:
        self._rows = {metric: defaultdict(Counter) for metric in self._metrics}
        catalogues = [self._scorer.catalogues[source].values for source in self._scorer.sources]
        are_assigned = [not self._groups_by_reply(metric) for metric in self._metrics]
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
                    self._rows[metric][group][unit] += 1
                    if metric.measure.needs_one_row_per_unit:
                        if (metric, group, unit, row.keys) in seen:
                            self._with_several_rows.add(metric)
                        seen.add((metric, group, unit, row.keys))

    def _groups_by_reply(self, metric: RowMetric) -> bool:
        return any(reads_replies(each, self._protocol) for each in metric.by)

    def _group_names(self, metric: RowMetric) -> list[str] | None:
        """The names of its groups or terms, if they are known before the replies."""
        if metric.measure.has_terms:
            terms = metric.measure.terms(self._domains.of_variables(metric))
            return None if terms is None else list(terms)
        if self._groups_by_reply(metric):
            possible = self._domains.possible_groups(metric)
            return None if possible is None else group_names(possible)
        loop = self._protocol.presentation.loops.get(metric.over or "")
        if loop and (loop.until or loop.has_live_items) and any(loop.name in each.names for each in metric.by):
            return None  # the made-up replies may not reach every round
        groups = [group for group in self._rows[metric] if group is not None]
        # A name that two groups would share stays known here, since `check_designs` has its own message for it.
        return list(dict.fromkeys([*group_names(groups), *map("_".join, groups)]))

    def check_designs(self, problems: Problems) -> None:
        """Refuses a metric that the design cannot give, or a part of it that a rule reads."""
        references = label_references(self._scoring)
        formulas = [MetricReference(each) for each in self._scoring.metrics if isinstance(each, ValueMetric)]
        references += references_behind(self._scoring, formulas)
        read = parts_read(references)
        for metric in self._scoring.metrics:
            if isinstance(metric, RowMetric):
                metric.measure.check(self._domains.of_variables(metric), problems)
                self._check_rows(metric, read.get(metric, frozenset()), problems)
                self._check_ambiguous_groups(metric, references, problems)
            elif isinstance(metric, ValueMetric):
                check_formula(metric, self._protocol, self._domains, problems)
                if metric.measure.inference.is_bootstrap:
                    self._check_bootstrap(metric, problems)

    def _check_rows(self, metric: RowMetric, parts: frozenset[str], problems: Problems) -> None:
        groups = self._rows[metric]
        if not groups:
            problems.add(metric.place, f"metric '{metric.name}' is over nothing", "mend its `where`, or what it reads")
            return
        if metric in self._with_several_rows:
            noun = "pairs" if len(metric.measure.variables) > 1 else "rows"
            unit = "a scenario" if metric.units[0].name == "scenario" else f"one `{metric.units[0].name}`"
            fix = "use a `mean`, which averages them first, or `unit: repeat` if the scenarios are fixed"
            if metric.over_cells and not metric.by:
                fix = f"add `by: condition.name`, {fix}"
            problems.add(metric.place, f"{metric.kind} needs independent {noun}, but {unit} gives several", fix)
            return
        least = metric.measure.least_units(parts)
        fewest = min(map(_count_units, groups.values()))
        if fewest < min(least, _FEW):
            needer = "a bootstrap" if metric.measure.inference.is_bootstrap else f"what is read of this {metric.kind}"
            problems.add(metric.place, _too_few(needer, least, fewest), self._more_units())

    def _check_ambiguous_groups(self, metric: RowMetric, references: list[MetricReference], problems: Problems) -> None:
        if len(metric.by) < 2 or self._groups_by_reply(metric):
            return
        groups = [group for group in self._rows[metric] if group is not None]
        renamed = {"_".join(group): name for group, name in zip(groups, group_names(groups), strict=True)}
        for reference in references:
            if reference.metric is metric and reference.group and renamed.get(reference.group, "").count(" / "):
                message = f"two groups of '{metric.name}' would both be called '{reference.group}'"
                fix = f"read the one that you mean, as {metric.name}['{renamed[reference.group]}']"
                problems.add(metric.place, message, fix, since="0.2.0.dev0")

    def _check_bootstrap(self, metric: ValueMetric, problems: Problems) -> None:
        units: RowsOfUnits = Counter()
        for source in sources_of(self._scoring, metric):
            for rows in self._rows[source].values():
                units.update(rows)
        if (count := _count_units(units)) < MIN_BOOTSTRAP_UNITS:
            problems.add(metric.place, _too_few("a bootstrap", MIN_BOOTSTRAP_UNITS, count), self._more_units())

    def _more_units(self) -> str:
        has_repeats = self._protocol.repeats > 1 and self._scoring.unit == "scenario"
        return "add scenarios, or set `unit: repeat`" if has_repeats else "add scenarios"

    def evaluate_rules(self, problems: Problems) -> None:
        """Evaluates every formula, and every part of every rule."""
        names = [model.name for model in self._protocol.models]
        ungated = replace(self._protocol, scoring=replace(self._scoring, gate=None))  # placeholders may not pass it
        study = StudyEvaluation(ungated, _Placeholders(self.groups), names)
        for evaluation, tests in ((study.of(names[0]), self._scoring.requirements), (study.across, ())):
            for name in evaluation.scheme.metrics:
                with problems.gathering():
                    evaluation[name]
            for test in (*tests, *evaluation.scheme.rule_expressions):
                for part in test.conjuncts():
                    with problems.gathering():
                        evaluation.holds(part)


def _unit_of(metric: RowMetric, row: Observation, model: int, scenario: int, repeat: int) -> tuple[Hashable, ...]:
    keys = iter(row.keys)
    named = {
        "scenario": scenario,
        "repeat": (scenario, repeat),
        "cell": (model, scenario, repeat, row.position.condition),
    }
    return tuple([next(keys) if unit.expression else named[unit.name] for unit in metric.units])


def _count_units(rows: RowsOfUnits) -> int:
    """Of crossed samples, it counts the largest."""
    return max((len(set(sample)) for sample in zip(*rows, strict=False)), default=0)


def _too_few(needer: str, least: int, given: int) -> str:
    return f"{needer} needs {least} or more units, and the design gives {given}"


class _Placeholders(MetricSource):
    """A number for every figure. It needs no NumPy, and so keeps `validate` quick."""

    def __init__(self, groups: GroupNames) -> None:
        self._groups = groups

    def of_rows(self, metric: RowMetric, owner: Evaluation) -> Parts | Groups:
        if not metric.has_groups:
            return _placeholder(metric, Fraction(3, 5))
        return Groups({name: _placeholder(metric, Fraction(3, 5)) for name in self._groups.get(metric, ["any"])})

    def of_formula(self, metric: ValueMetric, owner: Evaluation) -> Parts:
        value = owner.number(metric.measure.formula)
        return _placeholder(metric, Fraction(3, 5) if value is None else value)

    def on_error(self, expression: Expression, error: EvaluationError, owner: Evaluation) -> None:
        raise expression.refuse(error) from None


def _placeholder(metric: Metric, value: object) -> Parts:
    whole = {"n": 10, "equivalent": True}
    return Parts(value, **{part: whole.get(part, 0.5) for part in metric.measure.parts})
