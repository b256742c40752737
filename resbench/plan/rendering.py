"""Renders every condition × scenario once, keeping what scoring needs and a digest of the rest."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from resbench.answers.base import AnswerSpace
from resbench.expressions import FORMAT_1_NUMBERS, POSITION, EvaluationError, Expression, Position, Scope
from resbench.plan.digests import CellDigests
from resbench.plan.images import Images, image_paths
from resbench.plan.steps import (
    Step,
    Steps,
    TurnError,
    answer_space,
    build_step,
    evaluated,
    items_of,
    render_prompt,
    text_of,
)
from resbench.problems import InputError, Problem
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import Turn
from resbench.text import Json

_KEPT_TEXT = 20_000_000  # characters; past this, prompts are rendered again when they are needed
_SCRIPT_OVERHEAD = 300  # what keeping a script costs beside its text
_SEARCHED_AFTER_FAILURE = 5_000


class Slot(NamedTuple):
    """A cell without its model."""

    condition: int
    scenario: int
    repeat: int


class Script(NamedTuple):
    """The texts of a cell that are known before any reply."""

    system: str | None
    prompts: tuple[str | None, ...]  # by turn number; None where the turn is absent or reacts to replies


class Rendering:
    """The steps and texts of every slot.

    With `defers_texts`, for a protocol that is known to render, no text is made until it or a digest is asked for.
    """

    def __init__(self, protocol: Protocol, defers_texts: bool = False) -> None:
        if protocol.unreadable:
            raise InputError(protocol.unreadable)
        self.protocol = protocol
        whens = [when for condition in protocol.conditions for when in condition.when]
        parts = [*protocol.presentation_parts(), *whens]
        self.varies_by_repeat = any(part.names & {"repeat", POSITION} for part in parts)
        self._repeats = protocol.repeats if self.varies_by_repeat else 1
        self._conditions = len(protocol.conditions)
        self._scenarios = len(protocol.scenarios.ids)
        self._planned_whens = [_planned_conjuncts(turn) for turn in protocol.turns]
        self._shared_spaces = {turn for turn in protocol.turns if _is_alike_in_every_condition(turn)}
        self._fixed_loops = [loop for loop in protocol.presentation.loops.values() if not loop.has_live_items]
        self._steps: list[Steps] = []
        self._scripts: list[Script | None] = []
        self._shows_images = any(turn.images for turn in protocol.turns)
        self._constants = {FORMAT_1_NUMBERS: True} if protocol.conventions.hash_format == 1 else {}
        # Some cell took another's options, such as [1, 0] for [true, false]. Only format 1's conventions do that.
        self.has_lookalike_steps = False
        self.images = Images(protocol.files)
        self._digests: tuple[str, str] | None = None
        if defers_texts and not self._shows_images:
            for _ in self._planned_slots():
                pass
        else:
            self._digests = self._render_all(self._planned_slots())

    @property
    def prompt_digest(self) -> str:
        """A hash of all that is known to be sent."""
        return self._rendered()[0]

    @property
    def key_digest(self) -> str:
        """A hash of the options and ideals."""
        return self._rendered()[1]

    def slots(self) -> Iterator[Slot]:
        """Every distinct one, with those that a condition's `when` rules out."""
        for repeat in range(1, self._repeats + 1):
            for condition in range(self._conditions):
                for scenario in range(self._scenarios):
                    yield Slot(condition, scenario, repeat)

    def steps(self, condition: int, scenario: int, repeat: int) -> Steps:
        """The turns that the slot may have. Empty where the condition does not exist for the scenario."""
        return self._steps[self._index(condition, scenario, repeat)]

    def script(self, condition: int, scenario: int, repeat: int) -> Script:
        """The slot's system message and prompts."""
        index = self._index(condition, scenario, repeat)
        if index < len(self._scripts) and (kept := self._scripts[index]):
            return kept
        return self._script(self.scope(condition, scenario, repeat), self._steps[index])

    def scope(self, condition: int, scenario: int, repeat: int) -> Json:
        """The names that the slot's templates and expressions can read."""
        protocol = self.protocol
        return {
            "scenario": protocol.scenarios.rows[scenario],
            "condition": protocol.conditions[condition].variables,
            "repeat": repeat,
            POSITION: Position(protocol.seed, scenario, protocol.scenarios.ids[scenario], repeat),
            **self._constants,
            **protocol.tables.scope,
        }

    def describe(self, slot: Slot) -> str:
        """The slot, as a message names it."""
        name = self.protocol.conditions[slot.condition].name
        return f"condition '{name}' and {self.protocol.scenarios.describe(slot.scenario)}"

    @cached_property
    def layouts(self) -> list[set[Steps]]:
        """For each condition, the distinct sequences of steps that its cells have."""
        found: list[set[Steps]] = [set() for _ in range(self._conditions)]
        for block, start in enumerate(range(0, len(self._steps), self._scenarios)):
            shared = {id(steps): steps for steps in self._steps[start : start + self._scenarios]}
            found[block % self._conditions].update(shared.values())
        return [layouts - {()} for layouts in found]

    def steps_of(self, turn: Turn) -> set[Step]:
        """Every form that the turn takes, if that is known before the conversation runs."""
        if turn.has_live_space:
            return set()
        return {step for layouts in self.layouts for steps in layouts for step in steps if step.turn is turn}

    def _index(self, condition: int, scenario: int, repeat: int) -> int:
        return ((repeat - 1) % self._repeats * self._conditions + condition) * self._scenarios + scenario

    def _rendered(self) -> tuple[str, str]:
        if self._digests is None:
            self._digests = self._render_all((slot, self.scope(*slot), self.steps(*slot)) for slot in self.slots())
        return self._digests

    def _planned_slots(self) -> Iterator[tuple[Slot, Json, Steps]]:
        """Works out and keeps each slot's steps."""
        known: dict[Hashable, Steps] = {}
        for slot in self.slots():
            scope = self.scope(*slot)
            try:
                steps = self._shared(self._plan_steps(slot, scope), known)
            except TurnError as error:
                raise self._refusal(slot, error) from None
            self._steps.append(steps)
            yield slot, scope, steps

    def _render_all(self, slots: Iterator[tuple[Slot, Json, Steps]]) -> tuple[str, str]:
        digests = CellDigests(self.protocol)
        kept_text = 0
        for slot, scope, steps in slots:
            try:
                script = self._script(scope, steps) if steps else None
                if self._shows_images:
                    digests.add_images(self._load_images(scope, steps))
            except TurnError as error:
                raise self._refusal(slot, error) from None
            names = self.protocol.conditions[slot.condition].name, self.protocol.scenarios.ids[slot.scenario]
            kept_text += digests.add(names, steps, script, scope) + _SCRIPT_OVERHEAD
            if kept_text < _KEPT_TEXT:
                self._scripts.append(script)
        return digests.prompts.hexdigest(), digests.keys.hexdigest()

    def _refusal(self, slot: Slot, error: TurnError) -> InputError:
        return InputError(self._with_later_problems(error.refuse(self.describe(slot)), self._index(*slot) + 1))

    def _shared(self, steps: Steps, known: dict[Hashable, Steps]) -> Steps:
        """Slots with equal steps share one tuple."""
        if not self.protocol.conventions.merges_equal_steps:
            return known.setdefault(steps, steps)
        shared = known.setdefault(_by_value(steps), steps)
        self.has_lookalike_steps = self.has_lookalike_steps or shared != steps
        return shared

    def _with_later_problems(self, first: InputError, start: int) -> list[Problem]:
        """The first problem of each line. Once a limit is met, going on could take as long again for every cell."""
        found = {(problem.file, problem.line): problem for problem in first.problems}
        for slot in islice(self.slots(), start, start + _SEARCHED_AFTER_FAILURE):
            if any("limit" in problem.message for problem in found.values()):
                break
            for problem in self._problems_of(slot):
                found.setdefault((problem.file, problem.line), problem)
        return list(found.values())

    def _problems_of(self, slot: Slot) -> tuple[Problem, ...]:
        scope = self.scope(*slot)
        try:
            if steps := self._plan_steps(slot, scope):
                self._script(scope, steps)
                self._load_images(scope, steps)
        except TurnError as error:
            return error.refuse(self.describe(slot)).problems
        except InputError as error:
            return error.problems
        return ()

    def _plan_steps(self, slot: Slot, scope: Json) -> Steps:
        condition = self.protocol.conditions[slot.condition]
        if condition.when and not _all_hold(condition.when, scope):
            return ()
        for loop in self._fixed_loops:
            items_of(loop, scope)  # raises here, so that nothing which counts the rounds has to
        steps = []
        for turn, whens in zip(self.protocol.turns, self._planned_whens, strict=True):
            if not whens or _all_hold(whens, scope):
                steps.append(self._step(slot, turn, scope))
        if not steps:
            fix = "to leave the cell out, put `when` on the condition"
            raise condition.place.refuse(f"{self.describe(slot)} has no turn", fix)
        return tuple(steps)

    def _step(self, slot: Slot, turn: Turn, scope: Json) -> Step:
        """As much of it as is known before the conversation runs."""
        space = AnswerSpace() if turn.has_live_space else self._space(slot, turn, scope)
        if turn.is_scored_late:
            return Step(turn, space, None, "", repr(space))
        return build_step(turn, space, scope)

    def _load_images(self, scope: Json, steps: Steps) -> list[str]:
        """Returns their hashes."""
        found = []
        for step in steps:
            for template, path in image_paths(step, scope, self.protocol.presentation.loops):
                found.append(self.images.load(path, template.place).sha256)
        return found

    def _space(self, slot: Slot, turn: Turn, scope: Json) -> AnswerSpace:
        """Taken from the condition before, where it cannot differ."""
        before = self._index(*slot) - self._scenarios
        if slot.condition and before < len(self._steps) and turn in self._shared_spaces:
            for step in self._steps[before]:
                if step.turn is turn:
                    return step.space
        return answer_space(turn, scope)

    def _script(self, scope: Json, steps: Steps) -> Script:
        prompts: list[str | None] = [None] * len(self.protocol.turns)
        for step in steps:
            if not step.turn.reacts:
                prompts[step.turn.number] = render_prompt(step, scope)
        system = text_of(self.protocol.system, scope) if self.protocol.system else None
        return Script(system or None, tuple(prompts))


def _by_value(steps: Steps) -> Hashable:
    return tuple(step._replace(spelling="") for step in steps)


def _is_alike_in_every_condition(turn: Turn) -> bool:
    return not any("condition" in expression.names for expression in turn.answer.expressions())


def _planned_conjuncts(turn: Turn) -> tuple[Expression, ...]:
    """The parts of a turn's `when` that are known before any reply."""
    return tuple(part for part in turn.when.conjuncts() if not turn.is_live(part)) if turn.when else ()


def _all_hold(expressions: tuple[Expression, ...], scope: Scope) -> bool:
    for expression in expressions:
        held = evaluated(expression, expression.holds, scope)
        if held is None:
            raise TurnError(None, expression, EvaluationError("it is null", "fill in what it reads"))
        if not held:
            return False
    return True
