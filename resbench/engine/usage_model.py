"""Guesses the tokens of a cell's calls, from a rehearsal with synthetic replies."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from resbench.adapters import Usage
from resbench.adapters.settings import value_at
from resbench.model_spec import ModelSpec, output_limit_of
from resbench.plan.conversation import Conversation
from resbench.plan.outline import CallRange, PlannedLoop
from resbench.plan.participant import Participant
from resbench.plan.plan import Cell, Plan
from resbench.plan.steps import Step
from resbench.plan.synthetic import ideal_answer
from resbench.protocol.presentation import Turn
from resbench.text import Json, compact_json, rough_tokens
from resbench.transcript import Image, Message, Text

_MESSAGE = 4  # tokens of role markers
_IMAGE = 1000
_SHORT_REPLY = 16
_LONG_REPLY = 1000
_ANSWER = 8  # what a short answer adds to the history, where reasoning does not stay
_TOOL_STEP = 200  # what a tool call and its result add
_UNSEEN_PROMPT = 50


@dataclass(frozen=True)
class _TurnSize:
    """The tokens of a turn's first call, apart from the history."""

    prompt: int
    tools: int
    reply: int


def expected_usage(plan: Plan, cell: Cell, participant: Participant) -> tuple[list[Usage], list[Usage]]:
    """A participant's calls in the cell's shortest course, and in its longest."""
    preamble, sizes = _rehearse(plan, cell, participant)
    outline = {turn: calls for turn, calls in plan.outline(cell).items() if plan.participant(cell, turn) is participant}
    for turn in outline.keys() - sizes.keys():
        sizes[turn] = _TurnSize(_UNSEEN_PROMPT, 0, _reply_tokens(participant.model, participant.model.request, turn))
    shortest = _usages(_course(plan, cell, outline, longest=False), preamble, sizes)
    longest = _usages(_course(plan, cell, outline, longest=True), preamble, sizes)
    return shortest, longest


def _rehearse(plan: Plan, cell: Cell, participant: Participant) -> tuple[int, dict[Turn, _TurnSize]]:
    """The tokens that come before the participant's first prompt, and the size of each turn that was reached."""
    preamble = 0
    sizes: dict[Turn, _TurnSize] = {}
    conversation = Conversation(plan, cell)
    while step := conversation.pending:
        if step.turn not in sizes and conversation.speaker is participant:
            *before, prompt = conversation.view()
            if not sizes:
                preamble = message_tokens(before)
            offered = "".join(tool.description + compact_json(tool.parameters) for tool in conversation.tools)
            reply = _reply_tokens(participant.model, conversation.request, step.turn)
            sizes[step.turn] = _TurnSize(message_tokens([prompt]), rough_tokens(offered) if offered else 0, reply)
        conversation.add(ideal_answer(step))
    return preamble, sizes


def _course(plan: Plan, cell: Cell, outline: Mapping[Turn, CallRange], longest: bool) -> Iterator[tuple[Turn, int]]:
    """Each asking of these turns, in order, with its number of calls."""
    for item in plan.flow(cell):
        body = item.body if isinstance(item, PlannedLoop) else (item,)
        left = {}
        for step in body:
            if isinstance(step, Step) and step.turn in outline:
                left[step.turn] = outline[step.turn].most if longest else outline[step.turn].least
        while any(left.values()):
            for turn in [turn for turn, calls in left.items() if calls]:
                calls = min(turn.max_steps, left[turn]) if longest and turn.tools else 1
                left[turn] -= calls
                yield turn, calls


def _usages(course: Iterable[tuple[Turn, int]], preamble: int, sizes: Mapping[Turn, _TurnSize]) -> list[Usage]:
    usages = []
    history = 0
    for turn, calls in course:
        size = sizes[turn]
        stands_alone = turn.judge is not None or turn.fresh
        before = preamble + size.tools + (0 if stands_alone else history)
        usages += [Usage(before + size.prompt + step * _TOOL_STEP, size.reply) for step in range(calls)]
        if not stands_alone:
            history += size.prompt + (calls - 1) * _TOOL_STEP
            history += _ANSWER if turn.answer.is_short else size.reply
    return usages


def message_tokens(messages: Iterable[Message]) -> int:
    """Roughly the tokens of some messages."""
    total = 0
    for message in messages:
        total += _MESSAGE
        for part in message.parts:
            if isinstance(part, Image):
                total += _IMAGE
            elif isinstance(part, Text):
                total += rough_tokens(part.text)
    return total


def _reply_tokens(model: ModelSpec, request: Json, turn: Turn) -> int:
    if turn.answer.scores_only:
        return 0
    efforts = [value_at(request, path) for path in model.spellings.get("effort", ())]
    most = _LONG_REPLY
    if "none" in efforts and turn.answer.is_short and not turn.tools:
        most = _SHORT_REPLY
    elif any(effort in ("high", "xhigh", "max") for effort in efforts):
        most = 4 * _LONG_REPLY
    return min(output_limit_of(request) or most, most)
