"""Scores a set of conversations for every metric."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from resbench.analysis.dependencies import label_metrics, sources_of
from resbench.analysis.likeness import Likeness
from resbench.analysis.observations import Observation, Observer, RowPlace
from resbench.analysis.planned_values import model_variables
from resbench.analysis.readings import ReadingsNeeded
from resbench.analysis.swaps import Swap, source_of, swaps_for
from resbench.expressions import EvaluationError, Expression
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell, Plan
from resbench.plan.readings import TurnResult
from resbench.plan.rounds import Round
from resbench.problems import InputError
from resbench.protocol.analysis_plan import Metric, RowMetric, ValueMetric, reads_cells
from resbench.protocol.model import Protocol
from resbench.text import Json

T = TypeVar("T", bound=Hashable)

_WHOLE_SET = RowPlace()
_MOST_SETS_REMEMBERED = 50_000


class Catalogue(Generic[T]):
    """Numbers distinct values, so that each is kept once."""

    def __init__(self, values: Iterable[T] = ()) -> None:
        self.values: list[T] = []
        self._numbers: dict[T, int] = {}
        for value in values:
            self.number(value)

    def number(self, value: T) -> int:
        """The value's place in `values`, where it is added if it is new."""
        number = self._numbers.setdefault(value, len(self.values))
        if number == len(self.values):
            self.values.append(value)
        return number


class RowSource(NamedTuple):
    """The rows of a metric, as they are or as a permutation test swaps them."""

    metric: RowMetric
    test: ValueMetric | None = None


@dataclass(frozen=True)
class ExpressionFailure:
    """An expression failed on a set's replies, which makes the metric null."""

    message: str


RowPattern = tuple[Observation, ...] | ExpressionFailure  # all that one set gives to one source
Exclusions = tuple[tuple[str, bool | None], ...]  # the reasons that hold for a set, and those that are null


def sources_for(protocol: Protocol, metrics: Iterable[Metric]) -> list[RowSource]:
    """The rows that these metrics are computed from, but for those that their formulas read."""
    sources = []
    for metric in metrics:
        if isinstance(metric, RowMetric):
            sources.append(RowSource(metric))
        elif "p" in metric.measure.parts:
            assert isinstance(metric, ValueMetric)
            sources += [RowSource(each, metric) for each in sources_of(protocol.scoring, metric)]
    return sources


def sources_for_labels(protocol: Protocol) -> list[RowSource]:
    """The rows that any label rests on."""
    read = label_metrics(protocol.scoring)
    return sources_for(protocol, [metric for metric in read if isinstance(metric, RowMetric) or "p" in read[metric]])


class SetScore(NamedTuple):
    """A set's result."""

    patterns: tuple[int, ...]  # for each source, a number in its catalogue
    exclusions: Exclusions


class Scorer:
    """Turns sets into patterns of rows. Most sets give one of a few patterns, so a run takes little memory."""

    def __init__(self, plan: Plan, protocol: Protocol, sources: Sequence[RowSource], is_strict: bool = False) -> None:
        """`protocol` gives the analysis and `plan` the cells. If `is_strict`, a failing expression is refused."""
        self.plan = plan
        self.protocol = protocol
        self.sources = list(sources)
        self.catalogues = {source: Catalogue[RowPattern]() for source in sources}
        self._is_strict = is_strict
        self._readers = [_SourceReader(source, protocol, self.catalogues[source]) for source in sources]
        self._exclusions = [
            (name, reason, reads_cells(reason), ReadingsNeeded([reason], protocol))
            for name, reason in protocol.scoring.exclude.items()
        ]
        self._models = model_variables(plan)
        expressions = [each for source in sources for each in source.metric.expressions()]
        self.likeness = Likeness(plan, protocol, [*expressions, *protocol.scoring.exclude.values()])
        self._known: dict[Hashable, SetScore] = {}

    def narrowed(self, sources: Sequence[RowSource]) -> Scorer:
        """A scorer of only some sources, which numbers their patterns as this one does."""
        scorer = Scorer(self.plan, self.protocol, sources)
        scorer.catalogues = self.catalogues
        scorer._readers = [self._readers[self.sources.index(source)] for source in sources]
        return scorer

    def cost(self, conversations: Sequence[Conversation]) -> int:
        """The effort of scoring one set."""
        cost = 10
        for reader in self._readers:
            rows = len(conversations) if reader.metric.over_cells else 1
            cost += 5 * len(reader.swaps) * rows * (len(conversations[0].course) if reader.metric.over else 1)
        return cost

    def score(self, conversations: Sequence[Conversation]) -> SetScore:
        """Scores the conversations of one model, scenario and repeat."""
        by_condition = {each.cell.condition: each for each in conversations}
        likenesses = [(each.cell.condition, self.likeness_of(each)) for each in conversations]
        return self.score_alike(conversations[0].cell, by_condition, tuple(likenesses))

    def likeness_of(self, conversation: Conversation) -> Hashable:
        """Equal for two cells of a condition that must score alike."""
        return self.likeness.of_cell(conversation) if self.likeness.is_known else None

    def score_alike(self, cell: Cell, conversations: dict[int, Conversation], likenesses: Hashable) -> SetScore:
        """Scores the set of this cell. Its conversations, by condition, may be those of other cells that went alike."""
        if not self.likeness.is_known:
            return self._score(cell, conversations)
        key = cell.model, self.likeness.of_place(cell.scenario, cell.repeat), likenesses
        score = self._known.get(key)
        if score is None:
            if len(self._known) >= _MOST_SETS_REMEMBERED:
                self._known.clear()
            score = self._known[key] = self._score(cell, conversations)
        return score

    def _score(self, first: Cell, conversations: dict[int, Conversation]) -> SetScore:
        scope = self.plan.scope(first)
        scope["thresholds"] = self.protocol.scoring.thresholds
        scope["model"] = self._models[first.model]
        scope["complete"] = all(each.answered for each in conversations.values())
        cells = _SetScopes(scope, conversations, self.plan.protocol)
        exclusions: Exclusions = ()
        failure = None
        is_excluded = False
        if self._exclusions:
            exclusions, failure = self._excluded(cells, first.scenario)
            is_excluded = any(verdict for _, verdict in exclusions)
        patterns = []
        for reader in self._readers:
            try:
                pattern: RowPattern = failure or reader.read(cells, is_excluded)
            except EvaluationError as error:
                pattern = self._failure(error, reader.metric, first.scenario)
            patterns.append(reader.catalogue.number(pattern))
        return SetScore(tuple(patterns), exclusions)

    def _excluded(self, cells: _SetScopes, scenario: int) -> tuple[Exclusions, ExpressionFailure | None]:
        found = []
        failure = None
        for name, reason, over_cells, readings in self._exclusions:
            scopes = (scope for _, scope in cells.of_each_cell()) if over_cells else [cells.scope]
            try:
                verdicts = [reason.holds(scope) for scope in scopes if readings.are_planned(scope)]
            except EvaluationError as error:
                failure = failure or self._failure(error, reason, scenario)
                continue
            if True in verdicts or None in verdicts:
                found.append((name, True if True in verdicts else None))
        return tuple(found), failure

    def _failure(self, error: EvaluationError, culprit: Metric | Expression, scenario: int) -> ExpressionFailure:
        scenarios = self.plan.protocol.scenarios
        if self._is_strict:
            raise _refusal(error, culprit, scenarios.describe(scenario))
        return ExpressionFailure(f"scenario '{scenarios.ids[scenario]}': {error}")


def _refusal(error: EvaluationError, culprit: Metric | Expression, where: str) -> InputError:
    if isinstance(culprit, Expression):
        return culprit.refuse(error, where)
    return culprit.place.refuse(f"in metric '{culprit.name}', for {where}: {error.message}", error.fix)


class _SetScopes:
    """The names that a set's rows read. One mapping is changed from row to row, since copies are slow."""

    __slots__ = ("_conditions", "conversations", "scope")

    def __init__(self, scope: Json, conversations: dict[int, Conversation], protocol: Protocol) -> None:
        self.scope = scope
        self._conditions = protocol.conditions
        self.arrange(conversations)

    def arrange(self, conversations: dict[int, Conversation]) -> None:
        """Puts each conversation under the condition that is its key."""
        self.conversations = conversations
        for condition, conversation in conversations.items():
            self.scope[self._conditions[condition].name] = conversation.results

    def of_each_cell(self) -> Iterator[tuple[int, Json]]:
        """Each condition, with the scope of its cell. A scope is good only until the next."""
        scope = self.scope
        for condition, conversation in self.conversations.items():
            scope["cell"] = conversation.results
            scope["condition"] = self._conditions[condition].variables
            yield condition, scope


class _SourceReader:
    """Reads a set's rows for one source."""

    def __init__(self, source: RowSource, protocol: Protocol, catalogue: Catalogue[RowPattern]) -> None:
        self.metric = source.metric
        self.catalogue = catalogue
        self.swaps: list[Swap] = swaps_for(protocol, source.test) if source.test else [{}]
        self._observer = Observer(source.metric, protocol)

    def read(self, cells: _SetScopes, is_excluded: bool) -> tuple[Observation, ...]:
        """The set's rows under each swap."""
        if len(self.swaps) == 1:
            return tuple(self._rows(cells, 0, is_excluded))
        real = cells.conversations
        rows = []
        try:
            for number, swap in enumerate(self.swaps):
                cells.arrange({condition: real[source_of(condition, swap, real)] for condition in real})
                rows += self._rows(cells, number, is_excluded)
        finally:
            cells.arrange(real)
        return tuple(rows)

    def _rows(self, cells: _SetScopes, swap: int, is_excluded: bool) -> list[Observation]:
        observe = self._observer.observe
        rows = []
        if loop := self.metric.over:
            for condition, scope in cells.of_each_cell():
                for played, is_lost in _rounds(cells.conversations[condition], loop):
                    scope[loop] = played
                    rows.append(observe(scope, RowPlace(condition, played.number, swap), is_excluded, is_lost))
        elif self.metric.over_cells:
            for condition, scope in cells.of_each_cell():
                rows.append(observe(scope, RowPlace(condition, None, swap), is_excluded))
        else:
            rows.append(observe(cells.scope, RowPlace(swap=swap) if swap else _WHOLE_SET, is_excluded))
        return [row for row in rows if row]


def _rounds(conversation: Conversation, loop: str) -> Iterator[tuple[Round, bool]]:
    """Each round that was begun, then a stand-in for each that the cell lost by stopping early."""
    begun, lost = conversation.rounds(loop)
    yield from ((played, False) for played in begun)
    previous = begun[-1] if begun else None
    for _ in range(lost):
        previous = Round(None, previous, defaultdict(lambda: TurnResult("skipped")))
        yield previous, True


def planned_sets(plan: Plan, scenarios: int, repeats: int) -> Iterator[tuple[int, int]]:
    """The scenario and repeat of each set that has a cell, among the first scenarios and repeats."""
    places = itertools.product(range(scenarios), range(1, repeats + 1))
    if any(condition.when for condition in plan.protocol.conditions):
        return (place for place in places if plan.set_of(0, *place))
    return places
