"""Renders every condition × scenario once, keeping what scoring needs and a digest of the rest."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from resbench.expressions import POSITION, EvaluationError, Expression, Position, Scope, Template
from resbench.expressions.values import plain
from resbench.plan.answers import Bounds, checked_bound, checked_options, ideal_for
from resbench.problems import InputError, Problem
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import Turn
from resbench.text import Json, canonical_json

_KEPT_TEXT = 20_000_000  # characters; past this, prompts are rendered again when they are needed
_SEARCHED_AFTER_FAILURE = 5_000
T = TypeVar("T")


class Slot(NamedTuple):
    """A cell without its model."""

    condition: int
    scenario: int
    repeat: int


class Step(NamedTuple):
    """One turn of one cell, as far as it is known before any reply."""

    turn: Turn
    options: tuple[Any, ...]
    ideal: Any
    scripted: str  # the scripted reply, or ''
    bounds: Bounds = (None, None)  # of a number


class Labelled(NamedTuple):
    label: str
    value: Any

    def __repr__(self) -> str:
        raise EvaluationError("it would print a label and value pair", "loop with {% for label, value in options %}")


class Script(NamedTuple):
    system: str | None
    prompts: tuple[str | None, ...]  # by turn number; None where the turn is absent or reacts to replies


Steps = tuple[Step, ...]


class Rendering:
    def __init__(self, protocol: Protocol) -> None:
        if protocol.unreadable:
            raise InputError(protocol.unreadable)
        self.protocol = protocol
        parts = [*protocol.presentation_parts(), *(when for each in protocol.conditions for when in each.when)]
        self.varies_by_repeat = any(part.names & {"repeat", POSITION} for part in parts)
        self._repeats = protocol.repeats if self.varies_by_repeat else 1
        self._conditions, self._scenarios = len(protocol.conditions), len(protocol.scenarios.ids)
        self._plan_when = [_plan_conjuncts(turn) for turn in protocol.turns]
        self._steps: list[Steps] = []
        self._scripts: list[Script | None] = []
        try:
            self._render_all()
        except InputError as error:
            raise InputError(self._with_later_problems(error)) from None

    def slots(self) -> Iterator[Slot]:
        """Every distinct one, with those that a condition's `when` rules out."""
        for repeat in range(1, self._repeats + 1):
            for condition in range(self._conditions):
                for scenario in range(self._scenarios):
                    yield Slot(condition, scenario, repeat)

    def _index(self, condition: int, scenario: int, repeat: int) -> int:
        return ((repeat - 1) % self._repeats * self._conditions + condition) * self._scenarios + scenario

    def steps(self, condition: int, scenario: int, repeat: int) -> Steps:
        """Empty where the condition does not exist for the scenario."""
        return self._steps[self._index(condition, scenario, repeat)]

    def script(self, condition: int, scenario: int, repeat: int) -> Script:
        index = self._index(condition, scenario, repeat)
        if index < len(self._scripts) and (kept := self._scripts[index]):
            return kept
        slot = Slot(condition, scenario, repeat)
        return self._script(slot, self.scope(*slot), self._steps[index])

    def scope(self, condition: int, scenario: int, repeat: int) -> Json:
        protocol = self.protocol
        return {
            "scenario": protocol.scenarios.rows[scenario],
            "condition": protocol.conditions[condition].variables,
            "repeat": repeat,
            POSITION: Position(protocol.seed, scenario, protocol.scenarios.ids[scenario], repeat),
        }

    def describe(self, slot: Slot) -> str:
        name = self.protocol.conditions[slot.condition].name
        return f"condition '{name}' and {self.protocol.scenarios.describe(slot.scenario)}"

    @cached_property
    def layouts(self) -> list[set[Steps]]:
        """For each condition, the distinct sequences of steps that its cells have."""
        found: list[set[Steps]] = [set() for _ in range(self._conditions)]
        for block, start in enumerate(range(0, len(self._steps), self._scenarios)):
            found[block % self._conditions].update(self._steps[start : start + self._scenarios])
        return [layouts - {()} for layouts in found]

    def _render_all(self) -> None:
        protocol = self.protocol
        prompts, keys = hashlib.sha256(), hashlib.sha256()
        known: dict[Steps, tuple[Steps, bytes, bytes]] = {}
        late_reads = _read_when_reacting(protocol)
        steering, size = steering_turns(protocol), 0
        for slot in self.slots():
            scope = self.scope(*slot)
            steps = self._plan_steps(slot, scope)
            if steps not in known:
                known[steps] = steps, *_step_digests(steps, steering)
            steps, collected, scored = known[steps]
            self._steps.append(steps)
            script = self._script(slot, scope, steps) if steps else None
            late = [value_at(scope, path) for path in late_reads]
            names = protocol.conditions[slot.condition].name, protocol.scenarios.ids[slot.scenario]
            text = canonical_json([*names, script, late])
            prompts.update(text.encode() + collected)
            keys.update(scored)
            size += len(text) + 300
            if size < _KEPT_TEXT:
                self._scripts.append(script)
        self.prompt_digest, self.key_digest = prompts.hexdigest(), keys.hexdigest()

    def _with_later_problems(self, first: InputError) -> list[Problem]:
        """The first problem of each line. Once a limit is met, going on could take as long again for every cell."""
        found = {(problem.file, problem.line): problem for problem in first.problems}
        for slot in islice(self.slots(), len(self._steps), len(self._steps) + _SEARCHED_AFTER_FAILURE):
            if any("limit" in problem.message for problem in found.values()):
                break
            try:
                if steps := self._plan_steps(slot, scope := self.scope(*slot)):
                    self._script(slot, scope, steps)
            except InputError as error:
                found = {(problem.file, problem.line): problem for problem in error.problems} | found
        return list(found.values())

    def _at(self, slot: Slot, part: Expression | Template, evaluate: Callable[[Scope], T], scope: Scope) -> T:
        try:
            return evaluate(scope)
        except EvaluationError as error:
            raise part.refuse(error, self.describe(slot)) from None

    def _plan_steps(self, slot: Slot, scope: Json) -> Steps:
        condition = self.protocol.conditions[slot.condition]
        if condition.when and not self._all_hold(slot, condition.when, scope):
            return ()
        steps = tuple(
            self._step(slot, turn, scope)
            for turn, when in zip(self.protocol.turns, self._plan_when, strict=True)
            if not when or self._all_hold(slot, when, scope)
        )
        if not steps:
            fix = "to leave the cell out, put `when` on the condition"
            raise condition.place.refuse(f"{self.describe(slot)} has no turn", fix)
        return steps

    def _all_hold(self, slot: Slot, expressions: tuple[Expression, ...], scope: Scope) -> bool:
        for expression in expressions:
            held = self._at(slot, expression, expression.holds, scope)
            if held is None:
                raise expression.refuse(EvaluationError("it is null", "fill in what it reads"), self.describe(slot))
            if not held:
                return False
        return True

    def _step(self, slot: Slot, turn: Turn, scope: Json) -> Step:
        answer, ideal, scripted = turn.answer, None, ""
        options = self._options(slot, turn, scope) if answer.kind == "choice" else ()
        bounds = self._bounds(slot, turn, scope) if answer.kind == "number" else (None, None)
        if (formula := turn.ideal) is not None:
            ideal = self._at(slot, formula, lambda at: ideal_for(answer, options, bounds, plain(formula(at))), scope)
        if turn.reply and not turn.reacts:
            scripted = self._at(slot, turn.reply, turn.reply.render, with_options(scope, turn, options))
        return Step(turn, options, ideal, scripted, bounds)

    def _bounds(self, slot: Slot, turn: Turn, scope: Json) -> Bounds:
        def work_out(bound: float | Expression | None) -> float | None:
            if not isinstance(bound, Expression):
                return bound
            return self._at(slot, bound, lambda at: checked_bound(plain(bound(at))), scope)

        low, high = work_out(turn.answer.minimum), work_out(turn.answer.maximum)
        if low is not None and high is not None and low > high:
            raise turn.answer_place.refuse(f"for {self.describe(slot)}, min is above max", "correct one of them")
        return low, high

    def _options(self, slot: Slot, turn: Turn, scope: Json) -> tuple[Any, ...]:
        choice = turn.answer.choice
        # Options that do not depend on the condition were worked out for the one before.
        before = self._index(*slot) - self._scenarios
        if slot.condition and before < len(self._steps) and "condition" not in getattr(choice, "names", ()):
            for step in self._steps[before]:
                if step.turn is turn:
                    return step.options
        listed = plain(self._at(slot, choice, choice, scope)) if isinstance(choice, Expression) else choice
        try:
            return checked_options(turn.answer, listed)
        except EvaluationError as error:
            raise turn.answer_place.refuse(f"for {self.describe(slot)}, {error.message}", error.fix) from None

    def _script(self, slot: Slot, scope: Json, steps: Steps) -> Script:
        system = self.protocol.system
        prompts: list[str | None] = [None] * len(self.protocol.turns)
        for step in steps:
            if not step.turn.reacts:
                try:
                    prompts[step.turn.number] = render_prompt(step, scope)
                except EvaluationError as error:
                    raise step.turn.prompt.refuse(error, self.describe(slot)) from None
        return Script((self._at(slot, system, system.render, scope) or None) if system else None, tuple(prompts))


def with_options(scope: Json, turn: Turn, options: tuple[Any, ...]) -> Json:
    if not options:
        return scope
    labels = turn.answer.labels
    return {**scope, "options": list(map(Labelled, labels, options)) if labels else list(options)}


def render_prompt(step: Step, scope: Json) -> str:
    template = step.turn.prompt
    text = template.render(with_options(scope, step.turn, step.options) if "options" in template.names else scope)
    if not text:
        raise EvaluationError("the prompt is empty", "give it text, or leave the turn out with `when`")
    return text


def steering_turns(protocol: Protocol) -> dict[str, bool]:
    """The turns whose parser decides what is sent, and for each whether its ideal does too."""
    steering = {turn.name: False for turn in protocol.turns if protocol.retry_invalid or turn.answer.logprobs}
    for path in (path for part in protocol.presentation_parts() for path in part.reads):
        if path[0] == "cell" and len(path) > 2 and path[2] not in ("text", "answered", "input_tokens", "output_tokens"):
            steering[path[1]] = steering.get(path[1], False) or path[2] in ("correct", "ideal", "margin")
    return steering


def _read_when_reacting(protocol: Protocol) -> list[tuple[Any, ...]]:
    """The fields and variables behind what can be rendered only once there are replies."""
    parts = (part for turn in protocol.turns if turn.reacts for part in (turn.prompt, turn.when, turn.reply) if part)
    return sorted({path[:2] for part in parts for path in part.reads if path[0] in ("scenario", "condition")}, key=str)


def _plan_conjuncts(turn: Turn) -> tuple[Expression, ...]:
    return tuple(part for part in turn.when.conjuncts() if "cell" not in part.names) if turn.when else ()


def _step_digests(steps: Steps, steering: dict[str, bool]) -> tuple[bytes, bytes]:
    collected = [
        [
            step.turn.name,
            step.turn.judge,
            step.scripted,
            step.options if step.turn.name in steering or _shows_options_late(step.turn) else None,
            step.ideal if steering.get(step.turn.name) else None,
            *(_computed_bounds(step) if step.turn.name in steering else ()),
        ]
        for step in steps
    ]
    scored = [[step.turn.name, step.options, step.ideal, *_computed_bounds(step)] for step in steps]
    return canonical_json(collected).encode(), canonical_json(scored).encode()


def _computed_bounds(step: Step) -> tuple[float | None, ...]:
    """Fixed ones are hashed with the parser."""
    return step.bounds if step.turn.answer.bound_expressions() else ()


def _shows_options_late(turn: Turn) -> bool:
    return turn.reacts and any("options" in part.names for part in turn.parts())


def value_at(scope: Json, path: tuple[Any, ...]) -> Any:
    """Not by `get`, which does not know the other spellings of a table's column."""
    try:
        return scope[path[0]][path[1]] if len(path) > 1 else scope[path[0]]
    except (LookupError, TypeError):
        return None
