"""Follows a cell through its turns. The engine, the analysis and `verify` all go by this one account."""

from __future__ import annotations

from collections.abc import Iterator

from resbench.plan.composing import laid_over, settings_in
from resbench.plan.exchange import Exchange
from resbench.plan.history import stays_in_view
from resbench.plan.participant import Participant
from resbench.plan.plan import Cell, Plan
from resbench.plan.playing import Player, Stopped
from resbench.plan.readings import OMITTED, Replies, Reply, TurnResult, stored_reading
from resbench.plan.rounds import Round
from resbench.plan.steps import Step, TurnError, items_of, text_of
from resbench.text import Json
from resbench.transcript import Message, ToolSpec


class Conversation:
    """One cell, as far as its replies take it. While `pending` is not None, it describes the call to make next.

    Without `with_prompts` it gives the same results sooner, but its messages cannot be read.
    """

    __slots__ = ("_player", "_playing", "cell", "course", "pending", "plan", "results")

    def __init__(self, plan: Plan, cell: Cell, replies: Replies = (), with_prompts: bool = True) -> None:
        self.plan = plan
        self.cell = cell
        self._player = Player(plan, cell, with_prompts)
        self.results = self._player.results  # what metrics read as `cell`
        self.course = self._player.course  # every turn that was reached, those left out too
        self.pending: Step | None = None
        for reply in replies:
            self._player.queue(reply)
        self._playing = self._player.play()
        self._advance()

    def add(self, reply: Reply) -> None:
        """Takes the reply to the pending call, and goes on to the next."""
        self._player.queue(reply)
        self._advance()

    def _advance(self) -> None:
        has_ended = next(self._playing, True)
        self.pending = None
        if not has_ended:
            waiting = self.course[-1]
            self.pending = waiting.step._replace(taken=len(waiting.replies)) if waiting.replies else waiting.step
        self.results.last = self._last_result()

    def _last_result(self) -> TurnResult:
        if not self.answered:
            return self.results[self.plan.steps(self.cell)[-1].turn.name]
        for exchange in reversed(self.course):
            if exchange.result.outcome != "omitted":
                return exchange.result
        return OMITTED

    # How it went.

    @property
    def answered(self) -> bool:
        """Whether it is complete: it reached its end, and every turn was answered or left out."""
        return self._player.is_complete

    @property
    def stop(self) -> Stopped | None:
        """Why it ended without being complete."""
        return self._player.stop

    @property
    def failure(self) -> TurnError | None:
        """The part of the protocol that could not be evaluated for it."""
        return self._player.failure

    @property
    def exchanges(self) -> list[Exchange]:
        """The turns that got a reply, or were given up."""
        return [exchange for exchange in self.course if exchange.replies]

    def rounds(self, name: str) -> tuple[list[Round], int]:
        """The rounds of a loop that were begun, and how many more the cell lost by stopping early.

        The round in which it stopped is among the first, with no state, since its replies were observed.
        """
        if progress := self._player.loops.get(name):
            return progress.rounds, progress.unplayed
        loop = self.plan.protocol.presentation.loops[name]
        if loop.has_live_items:
            return [], 1
        return [], len(items_of(loop, self.plan.scope(self.cell)) or [None])

    def history(self) -> list[Message]:
        """Every participant's messages so far, in order."""
        return self._player.history.messages()

    def opening(self) -> list[Message]:
        """The subject's messages before its first turn."""
        return self._player.history.opening()

    def messages_of(self, exchange: Exchange) -> list[Message]:
        """A turn's prompt, the replies that count and their tool results. Nothing if it was not asked."""
        return self._player.history.messages_of(exchange)

    def prompt_of(self, exchange: Exchange) -> str:
        """The text of a turn's prompt."""
        return self._player.history.prompt_of(exchange)

    # The pending call.

    @property
    def speaker(self) -> Participant:
        """Who is to answer."""
        return self.course[-1].speaker

    def view(self) -> list[Message]:
        """The messages that the speaker is to see."""
        return self._player.history.view()

    @property
    def settings(self) -> Json:
        """The settings that the presentation and the turn lay over the speaker's `request`."""
        own = self.course[-1].extras.settings or {}
        shared = self.plan.protocol.presentation.settings
        if shared and self.speaker.role == "subject":
            return laid_over(settings_in(shared, self.plan.scope(self.cell)), own)
        return own

    @property
    def request(self) -> Json:
        """All the call's settings."""
        model = self.speaker.model
        settings = self.settings
        return model.with_settings(settings) if settings else model.request

    @property
    def tools(self) -> tuple[ToolSpec, ...]:
        """The tools on offer."""
        tools = self.course[-1].step.tools
        if not tools:
            return ()
        scope = self.plan.scope(self.cell)
        return tuple(ToolSpec(tool.name, text_of(tool.description, scope), tool.parameters) for tool in tools)

    @property
    def prefill(self) -> str:
        """How the reply is to start. In a tool loop only the first reply has one."""
        exchange = self.course[-1]
        return "" if exchange.replies else exchange.extras.prefill

    @property
    def parent(self) -> Reply | None:
        """The last reply in `view`, which a server that keeps the conversation continues from."""
        return next(self._replies_in_view(), None)

    def earlier_replies(self) -> list[Reply]:
        """The replies that stand in `view`, apart from those of the opening."""
        return list(self._replies_in_view())[::-1]

    def _replies_in_view(self) -> Iterator[Reply]:
        """The latest first."""
        exchanges = reversed(self.course)
        current = next(exchanges)
        yield from reversed(current.replies)
        if not stays_in_view(current.step.turn):
            return
        for exchange in exchanges:
            if exchange.speaker is current.speaker and stays_in_view(exchange.step.turn):
                yield from reversed(exchange.replies)

    @property
    def tries(self) -> int:
        """How many invalid tries the turn has had."""
        return self.course[-1].tries if self.pending else 0

    @property
    def place(self) -> Json:
        """Where the call stands in the cell, for its record: its turn, and its round and step if it has them."""
        exchange = self.course[-1]
        place: Json = {"turn": exchange.step.turn.name}
        if exchange.round:
            place["round"] = exchange.round
        if exchange.step.tools:
            place["step"] = len(exchange.replies) + 1
        return place

    @property
    def call_key(self) -> str:
        """Tells the call from every other in the cell."""
        exchange = self.course[-1]
        key = f"{exchange.step.turn.number}/{exchange.tries}"
        if exchange.round or exchange.replies:
            key += f"/{exchange.round or 0}/{len(exchange.replies)}"
        return key

    def reading_to_store(self, reply: Reply) -> Json | None:
        """What the record of this reply to the call must keep, if it can steer the conversation."""
        if self.course[-1].step.turn.name not in self.plan.steering_turns or reply.status == "error":
            return None
        result = self._player.result_with(reply)
        return stored_reading(result) if result else None


def is_finished(plan: Plan, cell: Cell, replies: Replies) -> bool:
    """Whether the cell needs no further call. It is quicker than following the conversation."""
    if plan.is_fixed:
        asked = [step.turn.number for step in plan.steps(cell) if not step.scripted]
        return not asked or bool(replies and (replies[-1].turn == asked[-1] or replies[-1].status == "error"))
    return Conversation(plan, cell, replies, with_prompts=False).pending is None
