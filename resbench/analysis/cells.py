"""How a cell's turns ended, in a form that many cells share."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Generic, NamedTuple, TypeVar

from resbench.plan.conversation import Conversation
from resbench.plan.exchange import Exchange
from resbench.plan.plan import Cell, Plan
from resbench.plan.readings import Replies, TurnResult
from resbench.plan.steps import Step, Steps
from resbench.plan.synthetic import no_answer

T = TypeVar("T")

UNREADABLE = ("invalid", "refused", "truncated")

_MOST_REMEMBERED = 4000  # cells
_BYTES_FOR_A_REPLY = 1500  # besides its text
_LONGEST_SHARED = 200  # characters of a reply; a longer one is hardly ever given twice


class TurnSummary(NamedTuple):
    """One turn of a cell."""

    name: str
    outcome: str | None  # "scripted" too; None while a run is still to reach it
    role: str
    participant: str  # empty for the subject
    in_prose: bool
    retried: bool
    problem: str | None


class CellSummary(NamedTuple):
    """All that the table of conditions needs of a cell."""

    answered: bool
    turns: tuple[TurnSummary, ...]
    scored_turn: str | None
    scored: int  # how often the scored turn was found right or wrong: once, or in each round
    correct: int


def conversation_of(plan: Plan, cell: Cell, replies: Replies, ended: bool, with_prompts: bool = True) -> Conversation:
    """The cell as its replies leave it. In a run that was closed, a turn that was never run has failed."""
    conversation = Conversation(plan, cell, replies, with_prompts)
    while ended and conversation.pending:
        conversation.add(no_answer(conversation.pending))
    return conversation


def wording_key(steps: Steps | Step, replies: Replies) -> Hashable:
    """Equal for two cells with the same steps and the same words in reply. None if those are unlikely to recur."""
    key: list[object] = [id(steps)]  # the plan holds each `steps` once
    for reply in replies:
        if reply.parts or reply.logprobs or len(reply.text) > _LONGEST_SHARED:
            return None
        key += reply.turn, reply.status, reply.text
    return tuple(key)


class CellMemo(Generic[T]):
    """What a function makes of each cell of a run that has ended. Cells with the same replies share one result."""

    def __init__(
        self, plan: Plan, replies: Sequence[Replies], read: Callable[[Conversation], T], with_prompts: bool = True
    ) -> None:
        self._plan = plan
        self._replies = replies
        self._read = read
        self._with_prompts = with_prompts
        self._can_share = plan.is_fixed and plan.protocol.presentation.is_plain
        self._known: dict[Hashable, T] = {}

    def of(self, cell: Cell, steps: Steps) -> T:
        """The result for a cell with these steps."""
        replies = self._replies[cell.number]
        key = wording_key(steps, replies) if self._can_share else None
        result = self._known.get(key)
        if result is None:
            result = self._read(conversation_of(self._plan, cell, replies, True, self._with_prompts))
            if len(self._known) == _MOST_REMEMBERED:
                self._known.clear()
            if key:
                self._known[key] = result
        return result


def rough_size(replies: Replies) -> int:
    """About how many bytes a conversation with these replies takes."""
    return sum(_BYTES_FOR_A_REPLY + 2 * len(reply.text) for reply in replies)


def _turns_of(conversation: Conversation) -> list[Exchange]:
    """The turns that the cell reached, then those that it did not."""
    reached = conversation.course
    if conversation.answered:
        return reached
    names = {exchange.step.turn.name for exchange in reached}
    planned = conversation.plan.steps(conversation.cell)
    unreached = []
    for step in planned:
        if step.turn.name not in names and not step.turn.loop:
            speaker = conversation.plan.participant(conversation.cell, step.turn)
            unreached.append(Exchange(step, speaker, conversation.results[step.turn.name]))
    return [*reached, *unreached]


def _scored_exchange(conversation: Conversation, exchanges: list[Exchange]) -> Exchange | None:
    for exchange in reversed(exchanges):
        result = exchange.result
        if result.ideal is None or result.outcome == "omitted" or result.scripted:
            continue
        if exchange.speaker.role != "partner":
            return exchange
    return None


def scored_reading(conversation: Conversation) -> TurnResult | None:
    """What accuracy is about: the cell's last turn with an ideal that the subject answered, or a judge graded."""
    exchange = _scored_exchange(conversation, _turns_of(conversation))
    return exchange.result if exchange else None


def summarise(conversation: Conversation) -> CellSummary:
    """The summary of a cell."""
    exchanges = _turns_of(conversation)
    turns = []
    for exchange in exchanges:
        result = exchange.result
        speaker = exchange.speaker
        turns.append(
            TurnSummary(
                exchange.step.turn.name,
                "scripted" if result.scripted else result.outcome,
                speaker.role,
                "" if speaker.role == "subject" else speaker.name,
                result.in_prose,
                result.retried,
                result.problem,
            )
        )
    scored = _scored_exchange(conversation, exchanges)
    if scored is None:
        return CellSummary(conversation.answered, tuple(turns), None, 0, 0)
    turn = scored.step.turn
    verdicts = [each.result.correct for each in exchanges if each.step.turn is turn and each.result.correct is not None]
    return CellSummary(conversation.answered, tuple(turns), turn.name, len(verdicts), sum(verdicts))
