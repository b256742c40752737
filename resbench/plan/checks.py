"""Tests the protocol's own `checks`: its claims about the design."""

from __future__ import annotations

import itertools
import math
import operator
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

from resbench.expressions import EvaluationError, Expression, Shape
from resbench.expressions.shapes import ANYTHING, TEXT
from resbench.expressions.values import plain
from resbench.plan.conversation import Conversation
from resbench.plan.exchange import Exchange
from resbench.plan.material_checks import check_copies, check_orderings
from resbench.plan.names import plan_names
from resbench.plan.plan import Plan
from resbench.plan.slots import Slot
from resbench.plan.steps import Step, TurnError, holds, render_prompt, value_of
from resbench.plan.synthetic import ideal_answer, play
from resbench.problems import Problem, Problems
from resbench.protocol.design import MAX_CELLS, Check
from resbench.protocol.model import Protocol
from resbench.text import Json, as_text, counted, listing
from resbench.workers import chunks, map_in_workers

T = TypeVar("T")

_CHUNK = 1000  # slots
_BOUNDS = {"equals": operator.eq, "at_least": operator.ge, "at_most": operator.le}
_TURN = {"prompt": TEXT, "ideal": ANYTHING, "options": ANYTHING}


def run_checks(protocol: Protocol, plan: Plan | None, problems: Problems) -> None:
    """Adds a problem for each claim that fails. Without a plan, only their names are checked."""
    for check in protocol.checks:
        slips = _misnamed(protocol, check)
        problems.extend(slips)
        if plan and all(slip.since for slip in slips):
            with problems.gathering():
                _Claim(plan, check).test()
    if plan:
        check_orderings(plan, problems)
        check_copies(plan, problems)


def _misnamed(protocol: Protocol, check: Check) -> list[Problem]:
    cell = _cell_shape(protocol)
    cells = {**{condition.name: cell for condition in protocol.conditions}, "cell": cell}
    # A claim may well be that some value never occurs. But a typo must not be what keeps a count under its bound.
    may_be_absent = not check.bounds.get("at_most")
    claim_names = Shape({**cells, **plan_names(protocol, may_be_absent)})
    slips = check.expression.check(claim_names, as_truth=check.kind in ("count", "every"))
    for part in filter(None, (check.where, check.by)):
        slips += part.check(Shape({**cells, **plan_names(protocol)}), as_truth=part is check.where)
    return slips


def _cell_shape(protocol: Protocol) -> Shape:
    turn = Shape(_TURN, sealed=True)
    fields = {"system": TEXT, **{each.name: turn for each in protocol.turns if not each.loop}, **_TURN}
    for name, loop in protocol.presentation.loops.items():
        fields[name] = Shape.list_of(Shape(dict.fromkeys(loop.turn_names, turn), sealed=True))
    return Shape(fields, sealed=True)


class _Claim:
    """One check, on one plan."""

    def __init__(self, plan: Plan, check: Check) -> None:
        self._plan = plan
        self._check = check
        self._rendering = plan.rendering
        self._over_cells = check.over_cells
        self._needs = self._turns_needed()
        self._conditions = {condition.name: number for number, condition in enumerate(plan.protocol.conditions)}

    def test(self) -> None:
        """Raises if it fails."""
        check = self._check
        kinds = {"every": self._every, "count": self._count, "unique": self._unique, "disjoint": self._disjoint}
        if failure := kinds[check.kind]():
            note = f" ({check.note.strip()})" if check.note else ""
            message = f"the check `{check.kind}: {check.expression.source}`{note} fails: {failure}"
            raise check.place.refuse(message, "mend the material or the claim")

    def _every(self) -> str | None:
        failures = [number for number, held in self._for_each(self._holds) if not held]
        if not failures:
            return None
        noun = "cell" if self._over_cells else "scenario"
        return f"it is false for {counted(len(failures), noun)}, first for {self._describe(failures[0])}"

    def _count(self) -> str | None:
        check = self._check
        counts: Counter[tuple[str, ...]] = Counter()
        for _, (group, held) in self._for_each(lambda scope: (self._group(scope), self._holds(scope))):
            counts[group] += held
        # A combination that never occurs has a count of 0.
        levels = [dict.fromkeys(values) for values in zip(*counts, strict=True)]
        if math.prod(map(len, levels)) > MAX_CELLS:
            raise check.place.refuse(f"`by` makes groups past the limit of {MAX_CELLS:,}", "group by fewer fields")
        wrong = []
        for group in itertools.product(*levels):
            if not all(_BOUNDS[key](counts[group], bound) for key, bound in check.bounds.items()):
                name = " × ".join(f"'{value}'" for value in group)
                wrong.append(f"{counts[group]:,}{name and f' in {name}'}")
        wanted = " and ".join(f"{key.replace('_', ' ')} {bound}" for key, bound in check.bounds.items())
        return f"the count is {listing(wrong)}, but the claim is `{wanted}`" if wrong else None

    def _unique(self) -> str | None:
        seen: set[str] = set()
        for number, items in self._for_each(self._items):
            for item in items:
                if item in seen:
                    return f"{item!r} occurs again in {self._describe(number)}"
                seen.add(item)
        return None

    def _disjoint(self) -> str | None:
        check = self._check
        theirs: set[str] = set()
        for number, row in enumerate(check.others, 1):
            try:
                theirs.update(_texts(plain(check.expression({"scenario": row, **self._plan.protocol.tables.scope}))))
            except EvaluationError as error:
                raise check.expression.refuse(error, f"scenario {number} of {check.source}") from None
        for number, items in self._for_each(self._items):
            if shared := theirs.intersection(items):
                return f"{self._describe(number)} shares {listing(sorted(shared))} with {check.source}"
        return None

    def _holds(self, scope: Json) -> bool:
        return _known(self._check.expression, holds(self._check.expression, scope))

    def _items(self, scope: Json) -> list[str]:
        return _texts(_known(self._check.expression, value_of(self._check.expression, scope)))

    def _group(self, scope: Json) -> tuple[str, ...]:
        by = self._check.by
        if by is None:
            return ()
        value = _known(by, value_of(by, scope))
        values = value if self._check.is_crossed else [value]
        return tuple(as_text(_known(by, each)) for each in values)

    def _for_each(self, evaluate: Callable[[Json], T]) -> Iterator[tuple[int, T]]:
        """The number of each slot that the check is over, and what this gives there. All are of the first repeat."""
        protocol = self._plan.protocol
        count = len(protocol.scenarios.ids) * (len(protocol.conditions) if self._over_cells else 1)
        is_empty = True
        for found in map_in_workers(partial(self._evaluate, evaluate), chunks(count, _CHUNK), count):
            is_empty = is_empty and not found
            yield from found
        if is_empty:
            raise self._check.place.refuse("this check is over nothing, so it cannot fail", "mend its `where`")

    def _evaluate(self, evaluate: Callable[[Json], T], numbers: range) -> list[tuple[int, T]]:
        where = self._check.where
        found = []
        for number, slot in zip(numbers, self._rendering.slots(numbers), strict=True):
            try:
                scope = self._scope(slot)
                if scope and (where is None or _known(where, holds(where, scope))):
                    found.append((number, evaluate(scope)))
            except TurnError as error:
                raise error.refuse(self._describe(number)) from None
        return found

    def _scope(self, slot: Slot) -> Json | None:
        """None where the design lacks a cell or a turn that the check names."""
        if self._over_cells and not self._rendering.steps(*slot):
            return None
        scope = self._rendering.scope(*slot)
        for name, turns in self._needs.items():
            cell = _ShownCell(self._plan, slot if name == "cell" else slot._replace(condition=self._conditions[name]))
            if not cell.steps or not turns <= cell.steps.keys():
                return None
            scope[name] = cell
        return scope

    def _turns_needed(self) -> dict[str, set[str]]:
        """For `cell` and each condition that the check names, the turns that it reads."""
        protocol = self._plan.protocol
        owners = {"cell", *(condition.name for condition in protocol.conditions)} - plan_names(protocol).keys()
        turns = {turn.name for turn in protocol.turns if not turn.loop}
        needs: dict[str, set[str]] = {}
        for part in self._check.parts():
            for owner, *keys in part.reads:
                if owner in owners:
                    needs.setdefault(owner, set()).update(turns.intersection(keys[:1]))
        return needs

    def _describe(self, number: int) -> str:
        if self._over_cells:
            return self._rendering.describe(self._rendering.slot(number))
        return self._plan.protocol.scenarios.describe(number)


def _known(expression: Expression, value: T | None) -> T:
    if value is None:
        raise TurnError(None, expression, EvaluationError("it is null", "fill in what it reads"))
    return value


def _texts(value: Any) -> list[str]:
    return [as_text(item) for item in (value if isinstance(value, list) else [value])]


class _ShownCell:
    """What a cell is shown, as a check reads it. Turns that react are shown as they are after ideal replies."""

    __slots__ = ("_conversation", "_plan", "_slot", "steps")

    def __init__(self, plan: Plan, slot: Slot) -> None:
        self._plan = plan
        self._slot = slot
        self._conversation: Conversation | None = None
        self.steps = {step.turn.name: step for step in plan.rendering.steps(*slot)}

    def __getitem__(self, name: str) -> Any:
        if name in self.steps:
            return self._turn(self.steps[name])
        if name == "system":
            return self._plan.rendering.script(*self._slot).system or ""
        if name in self._plan.protocol.presentation.loops:
            return self._rounds(name)
        return self._turn(list(self.steps.values())[-1])[name]

    def _turn(self, step: Step) -> Json:
        if not step.turn.reacts:
            return _shown(step, render_prompt(step, self._plan.rendering.scope(*self._slot)))
        played = [shown for exchange, shown in self._played() if exchange.step.turn is step.turn]
        return played[-1] if played else _shown(step, None)

    def _rounds(self, loop: str) -> list[Json]:
        rounds: dict[int | None, Json] = {}
        for exchange, shown in self._played():
            if exchange.step.turn.loop == loop:
                rounds.setdefault(exchange.round, {})[exchange.step.turn.name] = shown
        return list(rounds.values())

    def _played(self) -> Iterator[tuple[Exchange, Json]]:
        if self._conversation is None:
            self._conversation = play(self._plan, self._plan.cell_at(0, *self._slot), ideal_answer)
        for exchange in self._conversation.course:
            yield (
                exchange,
                _shown(exchange.step, self._conversation.prompt_of(exchange) if exchange.was_asked else None),
            )


def _shown(step: Step, prompt: str | None) -> Json:
    return {"prompt": prompt or "", "ideal": step.ideal, "options": step.options}
