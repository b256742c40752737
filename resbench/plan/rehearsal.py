"""Plays every cell with synthetic replies, so that a slip in what is built as it runs shows before any call."""

from __future__ import annotations

import random
from collections.abc import Iterator
from functools import partial
from itertools import chain

from msgspec.structs import replace

from resbench.expressions import DRAWS, EvaluationError, Expression
from resbench.expressions.values import TypeMismatchError, show
from resbench.plan.composing import offered_tools
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell, Plan
from resbench.plan.slots import Slot
from resbench.plan.steps import TurnError
from resbench.plan.synthetic import Responder, ideal_answer, random_answer, with_every_tool
from resbench.problems import InputError, Problems
from resbench.protocol.presentation import MAX_CALLS, Turn
from resbench.protocol.references import turn_references
from resbench.protocol.request_checks import setting_problems
from resbench.text import compact_json

_REPEATS_OF_DRAWS = 20  # where only the draws differ between repeats, so many of them are played


def rehearse(plan: Plan, problems: Problems) -> None:
    """Adds the first slip that a cell meets."""
    if not plan.has_live_parts and plan.protocol.presentation.is_plain:
        return
    try:
        _Rehearsal(plan).run()
    except InputError as error:
        blamed = {(problem.file, problem.line) for problem in problems}  # a misspelt name is the better message
        problems.extend([problem for problem in error.problems if (problem.file, problem.line) not in blamed])


class _Rehearsal:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._presentation = plan.protocol.presentation
        self._responders: list[Responder] = [ideal_answer, partial(random_answer, chance=random.Random(0))]
        if self._presentation.tools:
            self._responders.append(with_every_tool)
        self._has_scripts = any(turn.reply for turn in plan.protocol.turns)
        self._unoffered = dict(self._presentation.tools)
        self._checked_settings: set[tuple[Turn, str, str]] = set()

    def run(self) -> None:
        for slot in self._slots():
            cell = self._plan.cell_at(0, *slot)
            if not self._plan.steps(cell):
                continue
            try:
                self._check_cell(cell, slot)
            except TurnError as error:
                raise error.refuse(self._plan.rendering.describe(slot)) from None
        for name, tool in self._unoffered.items():
            raise tool.place.refuse(f"no turn offers the tool '{name}'", "add it to a turn's `tools`, or remove it")

    def _slots(self) -> Iterator[Slot]:
        rendering = self._plan.rendering
        yield from rendering.slots()
        if not rendering.varies_by_repeat and any(DRAWS in part.names for part in self._presentation.parts()):
            for repeat in range(2, min(self._plan.protocol.repeats, _REPEATS_OF_DRAWS) + 1):
                yield from (slot._replace(repeat=repeat) for slot in rendering.slots())

    def _check_cell(self, cell: Cell, slot: Slot) -> None:
        if not self._presentation.is_plain:
            self._check_length(cell, slot)
            self._note_offers(cell)
        for respond in self._responders:
            conversation = Conversation(self._plan, cell)
            while conversation.pending:
                if not self._presentation.is_plain:
                    self._check_call(conversation)
                conversation.add(respond(conversation.pending))
            if self._has_scripts:
                _check_scripted(conversation, self._plan.rendering.describe(slot))
            if respond is with_every_tool:
                _check_tool_runs(conversation)
            if not conversation.answered:
                self._check_ending(conversation, slot)
        if not self._presentation.is_plain:
            self._check_messages(conversation)

    def _check_length(self, cell: Cell, slot: Slot) -> None:
        ranges = self._plan.outline(cell)
        loops = self._presentation.loops
        bounded = {turn: each for turn, each in ranges.items() if not (turn.loop and loops[turn.loop].has_live_items)}
        most = sum(calls.most for calls in bounded.values())
        if most > MAX_CALLS:
            turn = max(bounded, key=lambda turn: bounded[turn].most)
            where = self._plan.rendering.describe(slot)
            message = f"for {where}, a cell may make {most:,} calls, past the limit of {MAX_CALLS:,}"
            raise (loops[turn.loop] if turn.loop else turn).place.refuse(message, "use fewer rounds, turns or steps")

    def _note_offers(self, cell: Cell) -> None:
        for step in self._plan.steps(cell):
            names = step.turn.tools
            if names and step.turn.is_live(names):
                self._unoffered.clear()  # it may name any
            elif names:
                for tool in offered_tools(names, self._plan.scope(cell), self._presentation.tools):
                    self._unoffered.pop(tool.name, None)

    def _check_call(self, conversation: Conversation) -> None:
        turn = conversation.course[-1].step.turn
        for tool in conversation.tools:
            if not tool.description:
                place = self._presentation.tools[tool.name].place
                raise place.refuse(f"the description of '{tool.name}' is empty", "say what the tool does")
        if conversation.settings:
            self._check_settings(conversation, turn)

    def _check_settings(self, conversation: Conversation, turn: Turn) -> None:
        settings = conversation.settings
        written = {**self._presentation.settings, **turn.settings}
        for model in range(len(self._plan.protocol.models)):
            speaker = self._plan.participant(replace(conversation.cell, model=model), turn)
            key = turn, speaker.name, compact_json(settings)
            if key in self._checked_settings:
                continue
            self._checked_settings.add(key)
            slips = []
            for slip in setting_problems(speaker.model, speaker.model.with_settings(settings)):
                places = [value.place for keys, value in written.items() if keys[0] == slip.key]
                slips.append((places[0] if places else turn.place).problem(slip.message, slip.fix))
            if slips:
                raise InputError(slips)

    def _check_ending(self, conversation: Conversation, slot: Slot) -> None:
        if any(each.result.valid is False for each in conversation.course):
            return  # that reply may be to blame
        if conversation.failure:
            raise _with_its_round(conversation.failure, conversation)
        if conversation.stop and (part := conversation.stop.null_in):
            message = "it comes out null although every reply is valid, which stops the cell"
            error = EvaluationError(message, "give what may be missing a value with `| default(…)`")
            raise TurnError(None, part, error)

    def _check_messages(self, conversation: Conversation) -> None:
        """Renders the system messages and the opening, which nothing else reads before a call."""
        conversation.history()
        first = self._presentation.turns[0]
        opening = conversation.opening()
        if not first.pieces and (not opening or opening[-1].role != "user"):
            error = EvaluationError("it does not end with a user's message", f"give turn '{first.name}' a `prompt`")
            raise TurnError(first, self._presentation.opening, error)


def _with_its_round(failure: TurnError, conversation: Conversation) -> TurnError:
    """The usual slip in a loop is to read the previous round in the first."""
    exchange = conversation.course[-1] if conversation.course else None
    if not exchange or exchange.round != 1 or not failure.part:
        return failure
    loop = exchange.step.turn.loop
    if any(path[:2] == (loop, "previous") for path in failure.part.reads):
        failure.error.fix = f"{loop}.previous is null in round 1, so guard it with {{% if {loop}.previous %}}"
    return failure


def _check_tool_runs(conversation: Conversation) -> None:
    """A tool that fails on arguments of the types that it asks for would give every model an error."""
    for exchange in conversation.course:
        for run in chain.from_iterable(exchange.tool_runs):
            if isinstance(run.failure, TurnError) and isinstance(run.failure.error, TypeMismatchError):
                run.failure.error.fix = "make it agree with the types under the tool's `parameters`"
                raise run.failure


def _check_scripted(conversation: Conversation, where: str) -> None:
    """A later turn must not vanish because a scripted reply has no answer, or is neither correct nor wrong."""
    for exchange in conversation.course:
        if exchange.result.outcome in ("omitted", "skipped"):
            _check_lost_turn(conversation, exchange.step.turn, where)


def _check_lost_turn(conversation: Conversation, turn: Turn, where: str) -> None:
    for _, name, reading in turn_references(turn.parts(), conversation.plan.protocol.turns):
        if not name or not (earlier := conversation.results[name]).scripted:
            continue
        if not earlier.valid and reading in ("valid", "answer", "label"):
            message = f"for {where}, the scripted reply {show(earlier.text)} is not a valid answer"
            fix = "script what the model would have to write (with `labels`, the label)"
            raise turn.place.refuse(f"{message}, so this turn is lost", fix)
        if reading == "correct" and turn.when and _is_null(turn.when, conversation):
            fix = f"compare cell.{name}.answer with the ideal, or read cell.{name}.scripted first"
            raise turn.when.place.refuse(f"for {where}, a scripted reply's `.correct` is null", fix)


def _is_null(when: Expression, conversation: Conversation) -> bool:
    try:
        return when.holds({**conversation.plan.scope(conversation.cell), "cell": conversation.results}) is None
    except EvaluationError:
        return False  # reported as a skipped turn
