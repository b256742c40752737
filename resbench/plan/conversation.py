"""Follows a cell through its turns. The engine, the analysis and `verify` all go by this one account."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from resbench.answers.reasoning import split_reasoning
from resbench.plan.plan import Cell, Plan
from resbench.plan.readings import (
    OMITTED,
    CellResults,
    Replies,
    Reply,
    TurnResult,
    as_stored,
    read_reply,
    stored_reading,
)
from resbench.plan.steps import Step, TurnError, evaluated, render_prompt, text_of, with_options
from resbench.protocol.presentation import SUBJECT, Participant, Turn
from resbench.protocol.references import turn_references
from resbench.text import Json
from resbench.transcript import Message as TypedMessage
from resbench.transcript import Text

Asking = Generator[None, None, None]  # stops wherever it has to wait for a reply


@dataclass(slots=True)
class Exchange:
    """A turn that the cell has reached, with what came of it so far."""

    step: Step
    result: TurnResult
    prompt: str | None = None  # only where it depends on earlier replies
    replies: Replies = ()  # those that count; none if the turn was left out or is still to be answered
    discarded: Replies = ()  # invalid replies that a retry replaced
    round: int | None = None

    @property
    def reply(self) -> Reply:
        """The last reply that counts."""
        return self.replies[-1]

    @property
    def reading(self) -> TurnResult:  # moving
        return self.result

    def __iter__(self) -> Iterator[Any]:  # moving
        return iter((self.step, self.reply, self.result, self.prompt))


class _Untyped(dict[str, Any]):  # moving
    last: Any


class Message(NamedTuple):  # moving
    role: str
    text: str
    reply: Reply | None = None


class Conversation:
    """One cell, as far as its replies take it."""

    __slots__ = (
        "_asking", "_messages", "_queues", "_steering", "_written",
        "answered", "cell", "course", "failure", "pending", "plan", "results",
    )  # fmt: skip

    def __init__(self, plan: Plan, cell: Cell, replies: Replies = ()) -> None:
        self.plan = plan
        self.cell = cell
        self.results = CellResults()
        self.results.last = OMITTED
        self.course: list[Exchange] = []  # every turn that was reached, those left out too
        self.pending: Step | None = None  # the turn to call next
        self.answered = False  # every turn was answered or left out
        self.failure: TurnError | None = None  # why a turn could not be built
        self._steering = CellResults()  # the results as later turns read them
        self._messages: list[TypedMessage] = []
        self._written = 0  # how many exchanges are in `_messages`
        self._queues: dict[int, deque[Reply]] = {}
        for reply in replies:
            self._queues.setdefault(reply.turn, deque()).append(reply)
        self._asking = self._play()
        self._advance()

    def add(self, reply: Reply) -> None:
        """Takes the reply to the pending call, and goes on to the next."""
        self._queues.setdefault(reply.turn, deque()).append(reply)
        self._advance()

    @property
    def exchanges(self) -> list[Exchange]:
        """The turns that got a reply, or were given up."""
        return [exchange for exchange in self.course if exchange.replies]

    @property
    def speaker(self) -> Participant:
        """Who is to answer the pending call."""
        return self.plan.participant(self.cell, self.course[-1].step.turn)

    @property
    def tries(self) -> int:
        """How many invalid replies the pending turn has had."""
        return len(self.course[-1].discarded) if self.pending else 0

    @property
    def place(self) -> Json:
        """Where the pending call stands in the cell, for its record."""
        return {"turn": self.course[-1].step.turn.name}

    @property
    def call_key(self) -> str:
        """Tells the pending call from every other in the cell."""
        return f"{self.course[-1].step.turn.number}/{self.tries}"

    def reading_to_store(self, reply: Reply) -> Json | None:
        """What the record of this reply to the pending call must keep, if it can steer the conversation."""
        step = self.course[-1].step
        if step.turn.name not in self.plan.steering_turns or reply.status == "error":
            return None
        return stored_reading(read_reply(step, reply))

    def view(self) -> list[TypedMessage]:
        """The messages that the pending call's model is to see."""
        pending = self.course[-1]
        if pending.step.turn.judge:
            return self.messages_of(pending)
        return [message for message in self.history() if message.participant == SUBJECT]

    def earlier_replies(self) -> list[Reply]:
        """The replies that stand in `view`."""
        if self.course[-1].step.turn.judge:
            return []
        return [reply for each in self.course if not each.step.turn.judge for reply in each.replies]

    def history(self) -> list[TypedMessage]:
        """Every participant's messages so far, in order."""
        if not self._written:
            self._messages = self.opening()
        finished = len(self.course) - (self.pending is not None)
        for exchange in self.course[self._written : finished]:
            self._messages += self.messages_of(exchange)
        self._written = finished
        return self._messages + (self.messages_of(self.course[-1]) if self.pending else [])

    def opening(self) -> list[TypedMessage]:
        """The messages that come before the first turn."""
        system = self.plan.script(self.cell).system
        return [TypedMessage.of("system", system, SUBJECT)] if system else []

    def messages_of(self, exchange: Exchange) -> list[TypedMessage]:
        """A turn's prompt and the replies that count. None if it was left out."""
        if exchange.result.outcome in ("omitted", "skipped"):
            return []
        speaker = self.plan.participant(self.cell, exchange.step.turn).speaker
        messages = [TypedMessage.of("user", self.prompt_of(exchange), speaker)]
        for reply in exchange.replies:
            if reply.status != "error":
                messages.append(TypedMessage("assistant", reply.parts or (Text(reply.text),), speaker))
        return messages

    def prompt_of(self, exchange: Exchange) -> str:
        """The text of a turn's prompt."""
        return exchange.prompt or self.plan.script(self.cell).prompts[exchange.step.turn.number] or ""

    def _advance(self) -> None:
        self.pending = None
        next(self._asking, None)

    def _play(self) -> Asking:
        steps = self.plan.steps(self.cell)
        for step in steps:
            self.results[step.turn.name] = TurnResult(None, step.ideal)
        for number, step in enumerate(steps):
            exchange = Exchange(step, self.results[step.turn.name])
            self.course.append(exchange)
            scripted = self._prepare(exchange)
            if scripted:
                exchange.replies = (Reply(step.turn.number, "replied", scripted),)
                exchange.result = read_reply(step, exchange.reply, scripted=True)
            elif exchange.result.outcome is None:
                yield from self._ask(exchange)
            self._note(exchange)
            if not exchange.result.answered and exchange.result.outcome != "omitted":
                for later in steps[number + 1 :]:
                    self.results.last = self.results[later.turn.name]
                    self.results.last.outcome = "skipped"
                return
        self.answered = True

    def _prepare(self, exchange: Exchange) -> str:
        """Builds a turn that reads earlier replies, or leaves it out. Returns its scripted reply."""
        step, result = exchange.step, exchange.result
        turn = step.turn
        if not turn.reacts:
            return step.scripted
        if queue := self._queues.get(turn.number):
            recorded = queue[0]
            if recorded.status == "omitted":
                queue.popleft()
                result.outcome = "omitted"
                return ""
            if recorded.steering and recorded.steering.prompt is not None:
                exchange.prompt = recorded.steering.prompt
                return ""
        scope = {**self.plan.scope(self.cell), "cell": self._steering}
        try:
            if turn.when and not evaluated(turn.when, turn.when.holds, scope):
                result.outcome = "omitted"
                return ""
            shown = {**scope, "cell": _without_reasoning(self._steering)} if turn.judge else scope
            exchange.prompt = render_prompt(step, shown)
            return text_of(turn.reply, with_options(scope, turn, step.space)) if turn.reply else ""
        except TurnError as error:
            if self._lacks_an_answer(turn):  # as if it had `when: cell.EARLIER.valid`
                result.outcome = "omitted"
            else:
                self.failure = error
                result.outcome = "skipped"
                result.problem = f"turn '{turn.name}' could not be built: {error}"
            return ""

    def _lacks_an_answer(self, turn: Turn) -> bool:
        """Whether the turn reads a null from an earlier one that was left out or had no valid reply."""
        for _, name, reading in turn_references(turn.parts(), self.plan.protocol.turns):
            if name and reading and not self._steering[name].valid and self._steering[name][reading] is None:
                return True
        return False

    def _ask(self, exchange: Exchange) -> Asking:
        """The first reply counts or, with `retries.invalid`, the first that is not invalid, else the last."""
        step = exchange.step
        while True:
            while not (queue := self._queues.get(step.turn.number)):
                self.pending = step
                self.results.last = self.results[self.plan.steps(self.cell)[-1].turn.name]
                yield
            reply = queue.popleft()
            if reply.status == "error" and exchange.discarded:
                exchange.discarded, reply = exchange.discarded[:-1], exchange.discarded[-1]
                result = read_reply(step, reply)
                result.retried = True
                break
            result = read_reply(step, reply)
            if not self._is_retried(reply, result, len(exchange.discarded) + 1):
                result.retried = bool(exchange.discarded)
                break
            exchange.discarded += (reply,)
        exchange.replies = (reply,)
        exchange.result = result

    def _is_retried(self, reply: Reply, result: TurnResult, attempt: int) -> bool:
        protocol = self.plan.protocol
        if not protocol.retry_invalid:
            return False
        if reply.steering and reply.steering.retried is not None:
            return reply.steering.retried
        return _as_it_steered(result, reply).outcome == "invalid" and attempt < protocol.attempts

    def _note(self, exchange: Exchange) -> None:
        name, result = exchange.step.turn.name, exchange.result
        self.results[name] = result
        self._steering[name] = _as_it_steered(result, exchange.reply) if exchange.replies else result
        for earlier in reversed(self.course):
            if earlier.result.outcome != "omitted":
                self.results.last = earlier.result
                return
        self.results.last = OMITTED

    @property
    def readings(self) -> _Untyped:  # moving
        return self.results  # type: ignore[return-value]

    def transcript(self) -> tuple[str | None, list[tuple[Step, str, Exchange | None]]]:  # moving
        asked = [each for each in self.course if each.result.outcome not in ("omitted", "skipped")]
        turns = [(each.step, self.prompt_of(each), each if each.replies else None) for each in asked]
        return self.plan.script(self.cell).system, turns

    def messages(self) -> Iterator[Message]:  # moving
        replies = iter(self.earlier_replies())
        for message in self.view():
            yield Message(message.role, message.text, next(replies) if message.role == "assistant" else None)


def is_finished(plan: Plan, cell: Cell, replies: Replies) -> bool:
    """Whether the cell needs no further call. It is quicker than following the conversation."""
    if plan.is_fixed:
        asked = [step.turn.number for step in plan.steps(cell) if not step.scripted]
        return not asked or bool(replies and (replies[-1].turn == asked[-1] or replies[-1].status == "error"))
    return Conversation(plan, cell, replies).pending is None


def _as_it_steered(result: TurnResult, reply: Reply) -> TurnResult:
    if reply.steering and reply.steering.reading:
        return as_stored(result, reply.steering.reading)
    return result


def _without_reasoning(results: CellResults) -> CellResults:
    """A subject's reasoning often restates its prompt, and so would give the condition away."""
    shown = CellResults(results)
    for name, result in results.items():
        if result.text:
            shown[name] = replace(result, text=split_reasoning(result.text)[1])
    return shown
