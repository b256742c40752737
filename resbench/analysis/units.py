"""What one set gives to each metric: a value for each of its units, or the reason that the unit is left out."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from resbench.expressions import EvaluationError, Expression, Scope
from resbench.expressions.values import NUMBERS, plain, show
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Plan
from resbench.plan.readings import OMITTED
from resbench.protocol.analysis_plan import Metric, reads_cells
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import READINGS, Turn
from resbench.text import as_text

# A value is a bool, a number or a pair of bools. Text is the reason for leaving the unit out.
Entry = tuple[str | None, Any]  # its group, and its value
Row = tuple[tuple[Entry, ...], ...]  # for each metric; last, the exclusions
BROKEN = "error: "

_ALWAYS_THERE = ("answered", "outcome", "ideal", "scripted")
_LARGEST = 10**150  # its square is still a float


class Read(NamedTuple):
    owner: str  # `cell`, or a condition
    turn: str | None  # None: the cell's last
    field: str


def reads_of(expressions: Sequence[Expression], protocol: Protocol) -> list[Read]:
    owners = {"cell", *(condition.name for condition in protocol.conditions)}
    paths = (path for each in expressions for path in each.reads if path[0] in owners and len(path) > 1)
    return [
        Read(path[0], None, path[1])
        if path[1] in READINGS
        else Read(path[0], path[1], path[2] if len(path) > 2 else "")
        for path in paths
    ]


def turns_as_read(protocol: Protocol, wanted: Callable[[Turn], object]) -> set[str | None]:
    """Each `Read.turn` that stands for one of the wanted turns."""
    names: set[str | None] = {turn.name for turn in protocol.turns if wanted(turn)}
    return names | {None} if wanted(protocol.turns[-1]) else names


def reads_replies(expression: Expression, protocol: Protocol) -> bool:
    return "complete" in expression.names or any(read.field != "ideal" for read in reads_of([expression], protocol))


def check_size(value: Any) -> Any:
    if type(value) is not bool and isinstance(value, NUMBERS) and not -_LARGEST < value < _LARGEST:
        raise EvaluationError("the number is too large to compute with", "give the answer a `min` and a `max`")
    return value


def _is_planned(reads: Sequence[Read], scope: Scope) -> bool:
    """Whether the cells and turns that are read exist here, and are not scripted where accuracy is read."""
    for owner, turn, field in reads:
        readings = scope.get(owner)
        if readings is None or (turn is not None and turn not in readings):
            return False
        if field == "correct" and (readings.last if turn is None else readings[turn])["scripted"]:
            return False
    return True


def _lack(reads: Sequence[Read], scope: Scope) -> str | None:
    lack = None
    for owner, turn, field in reads:
        reading = scope[owner].last if turn is None else scope[owner].get(turn, OMITTED)
        if not reading["answered"]:
            return "omitted" if reading["outcome"] == "omitted" else "missing"
        if field in ("answer", "label") and not reading["valid"]:
            lack = "invalid"
    return lack


class _UnitReader:
    """One metric's reading of one unit."""

    def __init__(self, metric: Metric, protocol: Protocol) -> None:
        def needs(expressions: Sequence[Expression]) -> list[Read]:
            return [read for read in reads_of(expressions, protocol) if read.field not in _ALWAYS_THERE]

        where = metric.where.conjuncts() if metric.where else []
        self.metric = metric
        self._reads = list(dict.fromkeys(reads_of(metric.parts(), protocol)))
        self._plan_where = [part for part in where if not reads_replies(part, protocol)]
        self._reply_where = [(part, needs([part])) for part in where if reads_replies(part, protocol)]
        self._needs = needs(metric.expressions)
        self._sides = [(each, needs([each])) for each in metric.expressions]

    def entry(self, scope: Scope, excluded: bool) -> Entry | None:
        """None if the plan has no such unit."""
        if not _is_planned(self._reads, scope) or (
            self._plan_where and not all(part.holds(scope) for part in self._plan_where)
        ):
            return None
        group = None
        if self.metric.by:
            key = plain(self.metric.by(scope))
            if key is None or isinstance(key, list | dict):
                raise EvaluationError(f"the group is {show(key)}", "give every unit one text or number in `by`")
            group = as_text(key)
        return group, "excluded" if excluded else self._value(scope)

    def _value(self, scope: Scope) -> Any:
        lack = None
        for part, needs in self._reply_where:
            if needs and (unread := _lack(needs, scope)):
                lack = lack or unread
            elif not part.holds(scope):
                return "where"
        kind = self.metric.kind
        if lack and self.metric.missing_is_false:
            return (False, False) if kind == "mcnemar" else False
        if (lack := lack or _lack(self._needs, scope)) and not self.metric.missing_is_false:
            return lack
        if kind == "mcnemar":  # each side counts as false on its own
            pair = tuple(not _lack(needs, scope) and side.holds(scope) for side, needs in self._sides)
            return "null" if None in pair else pair
        if lack:
            return False
        expression = self.metric.expressions[0]
        value = expression.holds(scope) if kind in ("count", "rate") else check_size(expression(scope))
        if value is not None and not isinstance(value, NUMBERS):
            raise EvaluationError(f"{show(value)} is not a number", "read a `number` answer, or convert with `| float`")
        return "null" if value is None else value


class Scorer:
    def __init__(self, plan: Plan, protocol: Protocol, metrics: Sequence[Metric], strict: bool = False) -> None:
        """`protocol` gives the scoring and `plan` the cells. Unless strict, a failing expression nulls its metric."""
        self.plan, self.metrics, self._strict = plan, metrics, strict
        self._thresholds = protocol.scoring.thresholds
        self._readers = [_UnitReader(metric, protocol) for metric in metrics]
        self._exclusions = [
            (name, reason, reads_of([reason], protocol), reads_cells(reason))
            for name, reason in protocol.scoring.exclude.items()
        ]
        self._needs_cells = any(metric.over_cells for metric in metrics) or reads_cells(
            *protocol.scoring.exclude.values()
        )

    def cost(self, conversations: Sequence[Conversation]) -> int:
        """The effort of one row."""
        return 10 + sum(4 * len(conversations) if metric.over_cells else 5 for metric in self.metrics)

    def row(self, conversations: Sequence[Conversation]) -> Row:
        conditions = self.plan.protocol.conditions
        scope = self.plan.scope(conversations[0].cell)
        scope["thresholds"] = self._thresholds
        scope["complete"] = all(each.answered for each in conversations)
        cells = []
        if self._needs_cells:
            cells = [
                {**scope, "cell": each.readings, "condition": conditions[each.cell.condition].variables}
                for each in conversations
            ]
        for each in conversations:
            scope[conditions[each.cell.condition].name] = each.readings
        reasons = tuple(self._reasons(scope, cells, conversations[0])) if self._exclusions else ()
        excluded = any(verdict is True for _, verdict in reasons)
        broken = next(
            (verdict for _, verdict in reasons if isinstance(verdict, str) and verdict.startswith(BROKEN)), None
        )
        row = []
        for reader in self._readers:
            try:
                entries = [reader.entry(unit, excluded) for unit in (cells if reader.metric.over_cells else (scope,))]
                row.append(((None, broken),) if broken else tuple(filter(None, entries)))
            except EvaluationError as error:
                row.append(((None, self._broken(error, reader.metric, conversations[0])),))
        return (*row, reasons)

    def _reasons(self, scope: Scope, cells: Sequence[Mapping[str, Any]], first: Conversation) -> Iterator[Entry]:
        for name, reason, reads, over_cells in self._exclusions:
            try:
                verdicts = [
                    reason.holds(unit) for unit in (cells if over_cells else (scope,)) if _is_planned(reads, unit)
                ]
            except EvaluationError as error:
                yield name, self._broken(error, reason, first)
                continue
            if True in verdicts:
                yield name, True
            elif None in verdicts:
                yield name, "null"

    def _broken(self, error: EvaluationError, source: Metric | Expression, first: Conversation) -> str:
        if self._strict:
            where = self.plan.protocol.scenarios.describe(first.cell.scenario)
            if isinstance(source, Expression):
                raise source.refuse(error, where)
            raise source.place.refuse(f"in metric '{source.name}', for {where}: {error.message}", error.fix)
        return f"{BROKEN}scenario '{self.plan.protocol.scenarios.ids[first.cell.scenario]}': {error}"
