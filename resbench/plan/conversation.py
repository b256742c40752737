"""Follows a cell through its turns. The engine, the analysis and `verify` all go by this one account."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from resbench.expressions import EvaluationError
from resbench.plan.answers import without_reasoning
from resbench.plan.plan import Cell, Plan
from resbench.plan.readings import OMITTED, CellReadings, Replies, Reply, read_reply, unanswered
from resbench.plan.rendering import Step, render_prompt, with_options
from resbench.protocol.presentation import Turn
from resbench.text import Json


class Exchange(NamedTuple):
    step: Step
    reply: Reply  # the one that counts
    reading: Json
    prompt: str | None  # only where it depends on earlier replies


class Message(NamedTuple):
    role: str
    text: str
    reply: Reply | None = None


class Conversation:
    __slots__ = ("_late_prompt", "answered", "cell", "exchanges", "pending", "plan", "readings", "tries")

    def __init__(self, plan: Plan, cell: Cell, replies: Replies) -> None:
        self.plan, self.cell = plan, cell
        self.readings = CellReadings()
        self.readings.last = OMITTED
        self.exchanges: list[Exchange] = []
        self.pending: Step | None = None  # the turn to call next
        self.tries = 0  # invalid replies to it so far
        self.answered = True
        self._late_prompt: str | None = None
        for step in plan.steps(cell):
            if self.answered:
                reading = self._follow(step, replies)
            else:
                reading = unanswered(None if self.pending else "skipped", step.ideal)
            self.readings[step.turn.name] = reading
            if reading["outcome"] != "omitted":
                self.readings.last = reading
                self.answered = reading["answered"]

    def _follow(self, step: Step, replies: Replies) -> Json:
        turn, scripted, prompt = step.turn, step.scripted, None
        if turn.reacts:
            scope = {**self.plan.scope(self.cell), "cell": self.readings}
            try:
                if turn.when and not turn.when.holds(scope):
                    return unanswered("omitted", step.ideal)
                prompt = render_prompt(step, {**scope, "cell": _for_judge(self.readings)} if turn.judge else scope)
                scripted = turn.reply.render(with_options(scope, turn, step.options)) if turn.reply else ""
            except EvaluationError as error:
                if self._lacks_an_answer(turn):  # as if it had `when: cell.EARLIER.valid`
                    return unanswered("omitted", step.ideal)
                return unanswered("skipped", step.ideal, f"turn '{turn.name}' could not be built: {error}")
        if scripted:
            reply = Reply(turn.number, "replied", scripted)
            reading = read_reply(step, reply, scripted=True)
        elif counted := self._counted(step, [reply for reply in replies if reply.turn == turn.number]):
            reply, reading = counted
        else:
            self.pending, self._late_prompt = step, prompt
            return unanswered(None, step.ideal)
        self.exchanges.append(Exchange(step, reply, reading, prompt))
        return reading

    def _lacks_an_answer(self, turn: Turn) -> bool:
        """Whether the turn reads a null from an earlier one that was left out or had no valid reply."""
        reads = (path for part in turn.parts() for path in part.reads if path[0] == "cell" and len(path) > 2)
        return any(not self.readings[path[1]]["valid"] and self.readings[path[1]][path[2]] is None for path in reads)

    def _counted(self, step: Step, replies: list[Reply]) -> tuple[Reply, Json] | None:
        """The first reply, or with `retries.invalid` the first that is not invalid, else the last."""
        protocol, latest = self.plan.protocol, None
        for tries, reply in enumerate(replies, 1):
            if reply.status == "error" and latest:
                return latest
            latest = reply, read_reply(step, reply)
            if not protocol.retry_invalid or latest[1]["outcome"] != "invalid" or tries == protocol.attempts:
                latest[1]["retried"] = tries > 1
                return latest
            latest[1]["retried"] = True
        self.tries = len(replies)
        return None

    def transcript(self) -> tuple[str | None, list[tuple[Step, str, Exchange | None]]]:
        """The system message, and each turn so far with its prompt. The pending turn comes last."""
        script = self.plan.script(self.cell)
        turns: list[tuple[Step, str, Exchange | None]] = [
            (each.step, each.prompt or script.prompts[each.step.turn.number] or "", each) for each in self.exchanges
        ]
        if self.pending:
            turns.append((self.pending, self._late_prompt or script.prompts[self.pending.turn.number] or "", None))
        return script.system, turns

    def messages(self) -> Iterator[Message]:
        """What the pending turn's model is to see."""
        system, turns = self.transcript()
        if turns[-1][0].turn.judge:
            yield Message("user", turns[-1][1])
            return
        if system:
            yield Message("system", system)
        for step, prompt, exchange in turns:
            if not step.turn.judge:
                yield Message("user", prompt)
                if exchange:
                    yield Message("assistant", exchange.reply.text, exchange.reply)


def _for_judge(readings: CellReadings) -> CellReadings:
    """A subject's reasoning often restates its prompt, and so would give the condition away."""
    shown = CellReadings()
    shown.last = readings.last
    for name, reading in readings.items():
        shown[name] = {**reading, "text": without_reasoning(reading["text"])} if reading["text"] else reading
    return shown
