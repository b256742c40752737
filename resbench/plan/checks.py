"""The protocol's own `checks`: its claims about the design."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any

from resbench.expressions import EvaluationError, Expression, Shape
from resbench.expressions.shapes import ANYTHING, TEXT
from resbench.expressions.values import plain
from resbench.plan.names import plan_names
from resbench.plan.plan import Plan
from resbench.plan.rendering import Slot
from resbench.plan.synthetic import ideal_answer, play
from resbench.problems import Problem, Problems
from resbench.protocol.design import Check
from resbench.protocol.model import Protocol
from resbench.text import Json, as_text, counted, listing

_BOUNDS = {"equals": operator.eq, "at_least": operator.ge, "at_most": operator.le}


def run_checks(protocol: Protocol, plan: Plan | None, problems: Problems) -> None:
    for check in protocol.checks:
        if slips := _misnamed(protocol, check):
            problems.extend(slips)
        elif plan:
            with problems.gathering():
                _Run(plan, check).run()


def _misnamed(protocol: Protocol, check: Check) -> list[Problem]:
    turn = {"prompt": TEXT, "ideal": ANYTHING, "options": ANYTHING}
    turns = dict.fromkeys((each.name for each in protocol.turns), Shape(turn, sealed=True))
    cell = {"cell": Shape({"system": TEXT, **turns, **turn}, sealed=True)}
    # A claim may well be that some value never occurs. But a typo must not be what keeps a count under its bound.
    may_be_absent = not check.bounds.get("at_most")
    claim_scope, scope = (Shape({**plan_names(protocol, open_ended), **cell}) for open_ended in (may_be_absent, False))
    slips = check.expression.check(claim_scope, as_truth=check.kind in ("count", "every"))
    for part in filter(None, (check.where, check.by)):
        slips += part.check(scope, as_truth=part is check.where)
    return slips


class _Run:
    def __init__(self, plan: Plan, check: Check) -> None:
        self._plan, self._check = plan, check
        self._over_cells = check.over_cells
        self._noun = "cell" if self._over_cells else "scenario"
        self._slot = Slot(0, 0, 1)

    def run(self) -> None:
        kinds = {"every": self._every, "count": self._count, "unique": self._unique, "disjoint": self._disjoint}
        failure = kinds[self._check.kind]()
        if failure:
            note = f" ({self._check.note.strip()})" if self._check.note else ""
            claim = f"{self._check.kind}: {self._check.expression.source}"
            raise self._check.place.refuse(
                f"the check `{claim}`{note} fails: {failure}", "mend the material or the claim"
            )

    def _describe(self) -> str:
        if self._over_cells:
            return self._plan.rendering.describe(self._slot)
        return self._plan.protocol.scenarios.describe(self._slot.scenario)

    def _value(self, expression: Expression, scope: Json, as_truth: bool = False) -> Any:
        try:
            value = expression.holds(scope) if as_truth else plain(expression(scope))
            if value is None:
                raise EvaluationError("it is null", "fill in what it reads")
        except EvaluationError as error:
            raise expression.refuse(error, self._describe()) from None
        return value

    def _scopes(self) -> Iterator[Json]:
        plan, check, seen = self._plan, self._check, False
        paths = [path for part in check.parts() for path in part.reads if path[0] == "cell"]
        needed = {path[1] for path in paths} & {turn.name for turn in plan.protocol.turns}
        for condition in range(len(plan.protocol.conditions) if self._over_cells else 1):
            for scenario in range(len(plan.protocol.scenarios.ids)):
                self._slot = slot = Slot(condition, scenario, 1)
                steps = plan.rendering.steps(*slot)
                if self._over_cells and not (steps and needed <= {step.turn.name for step in steps}):
                    continue
                scope = plan.rendering.scope(*slot)
                if paths:
                    scope["cell"] = self._rendered_cell(slot)
                if check.where is None or self._value(check.where, scope, as_truth=True):
                    seen = True
                    yield scope
        if not seen:
            raise check.place.refuse("this check is over nothing, so it cannot fail", "mend its `where`")

    def _rendered_cell(self, slot: Slot) -> Json:
        plan, cell = self._plan, self._plan.cell_at(0, *slot)
        script, steps = plan.script(cell), plan.steps(cell)
        prompts = dict(enumerate(script.prompts))
        if any(step.turn.reacts for step in steps):
            prompts.update({step.turn.number: text for step, text, _ in play(plan, cell, ideal_answer).transcript()[1]})
        turns = {
            step.turn.name: {"prompt": prompts[step.turn.number] or "", "ideal": step.ideal, "options": step.options}
            for step in steps
        }
        return {"system": script.system or "", **turns, **turns[steps[-1].turn.name]}

    def _every(self) -> str | None:
        failures, first = 0, ""
        for scope in self._scopes():
            if not self._value(self._check.expression, scope, as_truth=True):
                failures, first = failures + 1, first or self._describe()
        return f"it is false for {counted(failures, self._noun)}, first for {first}" if failures else None

    def _count(self) -> str | None:
        check = self._check
        counts: dict[str, int] = {}
        for scope in self._scopes():
            group = f" in '{as_text(self._value(check.by, scope))}'" if check.by else ""
            counts[group] = counts.get(group, 0) + self._value(check.expression, scope, as_truth=True)
        wrong = [
            f"{count:,}{group}"
            for group, count in counts.items()
            if not all(_BOUNDS[key](count, bound) for key, bound in check.bounds.items())
        ]
        wanted = " and ".join(f"{key.replace('_', ' ')} {bound}" for key, bound in check.bounds.items())
        return f"the count is {listing(wrong)}, but the claim is `{wanted}`" if wrong else None

    def _items(self, scope: Json) -> list[str]:
        value = self._value(self._check.expression, scope)
        return [as_text(item) for item in (value if isinstance(value, list) else [value])]

    def _unique(self) -> str | None:
        seen: set[str] = set()
        for scope in self._scopes():
            for item in self._items(scope):
                if item in seen:
                    return f"{item!r} occurs again in {self._describe()}"
                seen.add(item)
        return None

    def _disjoint(self) -> str | None:
        check = self._check
        theirs: set[str] = set()
        for number, row in enumerate(check.others, 1):
            try:
                value = plain(check.expression({"scenario": row}))
            except EvaluationError as error:
                raise check.expression.refuse(error, f"scenario {number} of {check.source}") from None
            theirs.update(map(as_text, value if isinstance(value, list) else [value]))
        for scope in self._scopes():
            if shared := theirs.intersection(self._items(scope)):
                return f"{self._describe()} shares {listing(sorted(shared))} with {check.source}"
        return None
