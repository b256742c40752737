"""Renders every condition × scenario, keeping what scoring needs and a digest of the rest."""

from __future__ import annotations

from functools import cached_property
from itertools import chain

from resbench.plan.digests import CellDigests
from resbench.plan.images import Images, image_paths
from resbench.plan.planning import SlotError, StepPlanner, merge_equal_steps, plan_steps
from resbench.plan.slots import Slot, Slots
from resbench.plan.steps import Script, Step, Steps, TurnError, render_prompt, text_of
from resbench.problems import InputError, Problem
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import Turn
from resbench.text import Json
from resbench.workers import LARGE, map_in_workers, parts_of

_KEPT_TEXT = 20_000_000  # characters; past this, prompts are rendered again when they are needed
_SEARCHED_AFTER_FAILURE = 5_000
_CHUNK = 250  # slots, whose texts are in memory together


class Rendering(Slots):
    """The steps and texts of every slot.

    With `defers_texts`, for a protocol that is known to render, no text is made until it or a digest is asked for.
    """

    def __init__(self, protocol: Protocol, defers_texts: bool = False) -> None:
        if protocol.unreadable:
            raise InputError(protocol.unreadable)
        super().__init__(protocol)
        self.images = Images(protocol.files)
        self._system = protocol.system
        self._turn_count = len(protocol.turns)
        self._shows_images = any(turn.images for turn in protocol.turns)
        self._scripts: dict[int, Script] = {}  # by the slot's number, in a small study
        self._room = _KEPT_TEXT if self.count < LARGE else 0
        try:
            planned = plan_steps(self)
        except SlotError as failure:
            raise self._refusal(failure.slot, failure.error) from None
        self._steps = merge_equal_steps(planned) if protocol.conventions.merges_equal_steps else planned
        # Some cell took another's options, such as [1, 0] for [true, false]. Only format 1's conventions do that.
        self.has_lookalike_steps = self._steps is not planned and self._steps != planned
        self._digests = None if defers_texts and not self._shows_images else self._render_all()

    @property
    def prompt_digest(self) -> str:
        """A hash of all that is known to be sent."""
        return self._rendered().prompts.hexdigest()

    @property
    def key_digest(self) -> str:
        """A hash of the options and ideals."""
        return self._rendered().keys.hexdigest()

    def steps(self, condition: int, scenario: int, repeat: int) -> Steps:
        """The turns that the slot may have. Empty where the condition does not exist for the scenario."""
        return self._steps[self._number(condition, scenario, repeat)]

    def steps_in(self, condition: int, repeat: int) -> list[Steps]:
        """Those of each scenario."""
        start = self._number(condition, 0, repeat)
        return self._steps[start : start + self._scenarios]

    def script(self, condition: int, scenario: int, repeat: int) -> Script:
        """The slot's system message and prompts."""
        number = self._number(condition, scenario, repeat)
        return self._scripts.get(number) or self._script(self.scope(condition, scenario, repeat), self._steps[number])

    @cached_property
    def layouts(self) -> list[set[Steps]]:
        """For each condition, the distinct sequences of steps that its cells have."""
        found = []
        for condition in range(self._conditions):
            had = list(chain.from_iterable(self.steps_in(condition, repeat + 1) for repeat in range(self._repeats)))
            by_id = dict(zip(map(id, had), had, strict=True))
            found.append(set(by_id.values()) - {()})
        return found

    def steps_of(self, turn: Turn) -> set[Step]:
        """Every form that the turn takes, if that is known before the conversation runs."""
        if turn.has_live_space:
            return set()
        return {step for layouts in self.layouts for steps in layouts for step in steps if step.turn is turn}

    def _rendered(self) -> CellDigests:
        if self._digests is None:
            self._digests = self._render_all()
        return self._digests

    def _render_all(self) -> CellDigests:
        digests = CellDigests(self.protocol)
        size = 0 if self._shows_images else self.count  # a worker's images would be lost
        for entries in map_in_workers(lambda part: self._render(part, digests), parts_of(self.count, _CHUNK), size):
            digests.update(*entries)
        return digests

    def _render(self, numbers: range, digests: CellDigests) -> tuple[bytes, bytes]:
        """What these slots add to each digest."""
        sent = []
        scored = []
        for number, slot in zip(numbers, self.slots(numbers), strict=True):
            scope = self.scope(*slot)
            steps = self._steps[number]
            try:
                script = self._script(scope, steps) if steps else None
                images = self._load_images(scope, steps) if self._shows_images else None
            except TurnError as error:
                raise self._refusal(slot, error) from None
            sent.append(digests.sent(slot, steps, script, images, scope))
            scored.append(digests.scored(steps, scope))
            if script and self._room > 0:
                self._scripts[number] = script
                self._room -= len(sent[-1])
        return "".join(sent).encode(), "".join(scored).encode()

    def _script(self, scope: Json, steps: Steps) -> Script:
        prompts: list[str | None] = [None] * self._turn_count
        for step in steps:
            if not step.turn.reacts:
                prompts[step.turn.number] = render_prompt(step, scope)
        system = text_of(self._system, scope) if self._system else None
        return Script(system or None, tuple(prompts))

    def _load_images(self, scope: Json, steps: Steps) -> list[str]:
        """Returns their hashes."""
        found = []
        for step in steps:
            for template, path in image_paths(step, scope, self.protocol.presentation.loops):
                found.append(self.images.load(path, template.place).sha256)
        return found

    def _refusal(self, failed: Slot, error: TurnError) -> InputError:
        """This problem, and the first of each other line among the first slots and those that follow."""
        found = {(problem.file, problem.line): problem for problem in error.refuse(self.describe(failed)).problems}
        start = self._number(*failed)
        before = range(min(start, _SEARCHED_AFTER_FAILURE))
        after = range(start + 1, min(start + 1 + _SEARCHED_AFTER_FAILURE, self.count))
        planner = StepPlanner(self)
        for slot in chain(self.slots(before), self.slots(after)):
            if any("limit" in problem.message for problem in found.values()):
                break  # going on could take as long again for every cell
            for problem in self._problems_of(slot, planner):
                found.setdefault((problem.file, problem.line), problem)
        return InputError(list(found.values()))

    def _problems_of(self, slot: Slot, planner: StepPlanner) -> tuple[Problem, ...]:
        scope = self.scope(*slot)
        try:
            if steps := planner.steps(*slot):
                self._script(scope, steps)
                self._load_images(scope, steps)
        except SlotError as failure:
            return failure.error.refuse(self.describe(slot)).problems
        except TurnError as error:
            return error.refuse(self.describe(slot)).problems
        except InputError as error:
            return error.problems
        return ()
