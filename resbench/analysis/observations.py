"""What one set, cell or round gives to a metric: its values, or the reason that it is left out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from resbench.analysis.readings import Gap, ReadingsNeeded, reads_replies
from resbench.estimators.base import Variable
from resbench.expressions import EvaluationError, Expression, Scope
from resbench.expressions.values import NUMBERS, plain, show
from resbench.protocol.analysis_plan import RowMetric
from resbench.protocol.model import Protocol
from resbench.text import as_text

LeftOut = Literal["excluded", "where", "missing", "invalid", "omitted", "null", "weight"]
Group = tuple[str, ...]  # a key for each expression under `by`

_LARGEST = 10**150  # its square is still a float
_AS_FALSE: dict[str, Any] = {"truth": False, "number": 0}


class RowPlace(NamedTuple):
    """Where a row stands within its set."""

    condition: int | None = None  # None where the row is the whole set
    round: int | None = None
    swap: int = 0  # which arrangement of a permutation test it belongs to; the first is the real one


class Observation(NamedTuple):
    """One row of a metric."""

    position: RowPlace
    group: Group | None  # None where `by` reads a reply that is not there
    keys: tuple[str, ...]  # one for each of the metric's cluster expressions
    left_out: LeftOut | None
    values: tuple[Any, ...] = ()  # one for each variable, then the weight if there is one


def check_size(value: Any) -> Any:
    """The value, unless it is a number too large to compute with."""
    if type(value) is not bool and isinstance(value, NUMBERS) and not -_LARGEST < value < _LARGEST:
        raise EvaluationError("the number is too large to compute with", "give the answer a `min` and a `max`")
    return value


def group_key(value: Any, key: str = "by") -> str:
    """The text that names a group or a unit."""
    if type(value) is str:
        return value
    value = plain(value)
    if value is None or isinstance(value, list | dict):
        raise EvaluationError(f"the group is {show(value)}", f"give every row one text or number in `{key}`")
    return as_text(value)


def group_names(groups: Sequence[Group]) -> list[str]:
    """The keys of each group joined by `_` or, where two groups would then share a name, by ` / `."""
    joined = ["_".join(group) for group in groups]
    uses = Counter(joined)
    return [name if uses[name] == 1 else " / ".join(group) for name, group in zip(joined, groups, strict=True)]


class _Term:
    """An expression, with the replies that it needs."""

    __slots__ = ("evaluate", "needed", "reads_replies")

    def __init__(self, expression: Expression, protocol: Protocol, is_test: bool = False) -> None:
        self.evaluate = expression.holds if is_test else expression
        self.needed = ReadingsNeeded([expression], protocol)
        self.reads_replies = reads_replies(expression, protocol)

    def read(self, scope: Scope) -> tuple[Any, Gap | None]:
        """Its value, or the gap that leaves it without one.

        A turn that was left out by design is no gap if the value is decided without it, as in `true or null`.
        """
        gap = self.needed.gap(scope)
        if gap is None:
            return self.evaluate(scope), None
        if gap == "omitted" and (value := self.evaluate(scope)) is not None:
            return value, None
        return None, gap


class Observer:
    """Reads one metric's rows."""

    def __init__(self, metric: RowMetric, protocol: Protocol) -> None:
        def term(expression: Expression, is_test: bool = False) -> _Term:
            return _Term(expression, protocol, is_test)

        where = [term(part, is_test=True) for part in metric.where.conjuncts()] if metric.where else []
        self._counts_as_false = metric.missing_is_false
        self._readings = ReadingsNeeded(metric.row_expressions(), protocol)
        self._planned_where = [part.evaluate for part in where if not part.reads_replies]
        self._where = [part for part in where if part.reads_replies]
        self._by = [term(part) for part in metric.by]
        self._clusters = metric.cluster_expressions()
        self._variables = [(each, term(each.expression, each.type == "truth")) for each in metric.measure.variables]
        self._weight = term(metric.weight) if metric.weight else None

    def observe(self, scope: Scope, position: RowPlace, is_excluded: bool, is_lost: bool = False) -> Observation | None:
        """The row that this scope gives. None if the plan has no such row.

        `is_lost` says that it is a round which was not played, so that only its number is known.
        """
        if not self._readings.are_planned(scope):
            return None
        for holds in self._planned_where:
            if not (held := holds(scope)) and not (is_lost and held is None):
                return None
        keys = self._keys(scope, is_lost) if self._clusters else ()
        group, group_gap = self._group(scope, is_lost) if self._by else ((), None)
        if is_excluded:
            return Observation(position, group, keys, "excluded")
        where_gap: Gap | None = "missing" if is_lost else None
        for part in () if is_lost else self._where:
            holds, gap = part.read(scope)
            if not holds and gap is None:
                return Observation(position, group, keys, "where")
            where_gap = where_gap or gap
        if group_gap:
            return Observation(position, None, keys, group_gap)
        values, left_out = self._values(scope, where_gap)
        if self._weight and not left_out:
            weight, left_out = self._weight_of(self._weight, scope)
            values.append(weight)
        return Observation(position, group, keys, left_out, () if left_out else tuple(values))

    def _keys(self, scope: Scope, is_lost: bool) -> tuple[str, ...]:
        """A lost round has no item, and so belongs to no unit that its item names."""
        values = (each(scope) for each in self._clusters)
        return tuple(["" if is_lost and value is None else group_key(value, "unit") for value in values])

    def _group(self, scope: Scope, is_lost: bool) -> tuple[Group | None, LeftOut | None]:
        keys = []
        for part in self._by:
            value, gap = part.read(scope)
            if value is None and (part.reads_replies or is_lost):
                return None, "missing" if is_lost else gap or "null"
            keys.append(group_key(value))
        return tuple(keys), None

    def _values(self, scope: Scope, where_gap: Gap | None) -> tuple[list[Any], LeftOut | None]:
        values = []
        lacks: list[LeftOut] = []
        is_complete = True
        for variable, term in self._variables:
            value, gap = (None, where_gap) if where_gap else term.read(scope)
            if gap and self._counts_as_false:
                value = _AS_FALSE.get(variable.type)
            elif value is not None and variable.type != "truth":
                value = _checked(variable, value)
            if value is None:
                lacks.append(gap or "null")
                is_complete = is_complete and variable.is_optional
            values.append(value)
        if lacks and (not is_complete or len(lacks) == len(values)):
            return values, _gravest(lacks)
        return values, None

    def _weight_of(self, term: _Term, scope: Scope) -> tuple[Any, LeftOut | None]:
        weight, gap = term.read(scope)
        if weight is None:
            return None, gap or "null"
        if _number(weight) < 0:
            raise EvaluationError(f"the weight is {show(weight)}", "give weights of 0 or more")
        return weight, None if weight else "weight"


def _gravest(lacks: Sequence[LeftOut]) -> LeftOut:
    return min(lacks, key=("missing", "invalid", "omitted", "null").index)


def _checked(variable: Variable, value: Any) -> Any:
    """The value as a column holds it. A list with a null in it is null."""
    if variable.type == "list":
        if not isinstance(value, list | tuple):
            raise EvaluationError(f"{show(value)} is not a list", "give a list of numbers")
        return None if None in value else tuple(map(_number, value))
    if variable.type == "category" and isinstance(value, str):
        return value
    return _number(value)


def _number(value: Any) -> Any:
    if not isinstance(value, NUMBERS):
        raise EvaluationError(f"{show(value)} is not a number", "read a `number` answer, or convert with `| float`")
    return check_size(value)
