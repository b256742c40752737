"""The messages of a cell, and each speaker's view of them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from resbench.answers.reasoning import split_reasoning
from resbench.plan.exchange import Exchange
from resbench.plan.opening import opening_messages
from resbench.plan.participant import Participant
from resbench.plan.plan import Cell, Plan
from resbench.plan.readings import Reply
from resbench.plan.steps import Script, text_of
from resbench.protocol.presentation import SUBJECT, Turn
from resbench.text import Json, compact_json
from resbench.transcript import Message, Part, Text, ToolCall


class Transcript(list[Json]):
    """What `cell.transcript` reads: each message's speaker, role, text and tool calls. Printed, it is a dialogue."""

    def __str__(self) -> str:
        lines = []
        for entry in self:
            if entry["role"] == "user":
                lines.append(f"To {entry['speaker']}: {entry['text']}")
            elif entry["text"] or not entry["calls"]:
                lines.append(f"{entry['speaker']}: {entry['text']}")
            for call in entry["calls"]:
                lines.append(f"{entry['speaker']} calls {call['name']} with {compact_json(call['args'])}")
                lines.append(f"Result: {call['result']}" if call["result"] is not None else "It was not run.")
        return "\n\n".join(lines)


class History:
    """Turns a cell's exchanges into messages. Each is turned once, however long the conversation grows."""

    def __init__(self, plan: Plan, cell: Cell, course: list[Exchange]) -> None:
        self._plan = plan
        self._cell = cell
        self._course = course
        self._views: dict[str, list[Message]] = {}  # by speaker
        self._filed = 0  # how many exchanges are in them

    def view(self) -> list[Message]:
        """The messages that the speaker of the last exchange sees."""
        current = self._course[-1]
        while self._filed < len(self._course) - 1:
            earlier = self._course[self._filed]
            if stays_in_view(earlier.step.turn):
                self._view_of(earlier.speaker).extend(self.messages_of(earlier))
            self._filed += 1
        speaker = current.speaker
        before = self._view_of(speaker) if stays_in_view(current.step.turn) else self._system(speaker)
        return before + self.messages_of(current)

    def messages(self) -> list[Message]:
        """Every participant's messages, in order. A system message stands before its participant's first turn."""
        messages = self.opening()
        introduced = {SUBJECT}
        for exchange in self._course:
            speaker = exchange.speaker
            if exchange.was_asked and speaker.speaker not in introduced:
                introduced.add(speaker.speaker)
                messages += self._system(speaker)
            messages += self.messages_of(exchange)
        return messages

    def opening(self) -> list[Message]:
        """The subject's messages before its first turn."""
        messages = self._system(self._plan.subject(self._cell))
        if opening := self._plan.protocol.presentation.opening:
            messages += opening_messages(opening, self._plan.scope(self._cell), has_system=bool(messages))
        return messages

    def messages_of(self, exchange: Exchange) -> list[Message]:
        """A turn's prompt, the replies that count and their tool results. Nothing if it was not asked."""
        if not exchange.was_asked:
            return []
        speaker = exchange.speaker.speaker
        messages = []
        if exchange.extras.parts is None:
            messages.append(Message.of("user", self.prompt_of(exchange), speaker))
        elif exchange.extras.parts:
            messages.append(Message("user", exchange.extras.parts, speaker))
        for number, reply in enumerate(exchange.replies):
            if reply.status == "error":
                continue
            messages.append(Message("assistant", _said(exchange, number, reply), speaker))
            if exchange.step.tools and number < len(exchange.tool_runs):
                messages.append(Message("tool", tuple(run.result() for run in exchange.tool_runs[number]), speaker))
        return messages

    def prompt_of(self, exchange: Exchange) -> str:
        """The text of a turn's prompt."""
        if exchange.prompt is not None:
            return exchange.prompt
        return self._script.prompts[exchange.step.turn.number] or ""

    def transcript(self) -> Transcript:
        """What the speakers were told and said, without system messages, reasoning and judges."""
        entries = Transcript()
        for message in self.opening():
            if message.role != "system":
                entries.append(_entry(SUBJECT, message.role, message.text))
        for exchange in self._course:
            if exchange.replies and not exchange.step.turn.judge:
                where = {"turn": exchange.step.turn.name, "round": exchange.round}
                entries.extend({**entry, **where} for entry in self._entries(exchange))
        return entries

    def _entries(self, exchange: Exchange) -> Iterator[Json]:
        speaker = exchange.speaker.speaker
        if exchange.step.turn.pieces:
            yield _entry(speaker, "user", self.prompt_of(exchange))
        for number, reply in enumerate(exchange.replies):
            if reply.status == "error":
                continue
            text = Message("assistant", _said(exchange, number, reply)).text
            entry = _entry(speaker, "assistant", split_reasoning(text)[1].strip())
            if number < len(exchange.tool_runs):
                entry["calls"] = [run.reading() for run in exchange.tool_runs[number]]
            yield entry

    @cached_property
    def _script(self) -> Script:
        return self._plan.script(self._cell)

    def _view_of(self, speaker: Participant) -> list[Message]:
        if speaker.speaker not in self._views:
            self._views[speaker.speaker] = self.opening() if speaker.role == "subject" else self._system(speaker)
        return self._views[speaker.speaker]

    def _system(self, speaker: Participant) -> list[Message]:
        if speaker.role == "subject":
            text = self._script.system
        else:
            text = text_of(speaker.system, self._plan.scope(self._cell)) if speaker.system else None
        return [Message.of("system", text, speaker.speaker)] if text else []


def stays_in_view(turn: Turn) -> bool:
    """Whether a turn is part of its speaker's running conversation."""
    return not turn.judge and not turn.fresh


def _entry(speaker: str, role: str, text: str) -> Json:
    return {"speaker": speaker, "role": role, "text": text, "calls": [], "turn": None, "round": None}


def _said(exchange: Exchange, number: int, reply: Reply) -> tuple[Part, ...]:
    """A reply as it goes back to its model."""
    if exchange.step.turn.answer.scores_only and not reply.text:  # nothing was generated
        return (Text(exchange.result.text or ""),)
    parts = reply.parts or (Text(reply.text),)
    if reply.parts and not exchange.step.tools:  # services refuse a call that has no result
        parts = tuple(part for part in parts if not isinstance(part, ToolCall)) or (Text(""),)
    if number == 0 and exchange.extras.prefill:
        return _after_prefill(exchange.extras.prefill, parts)
    return parts


def _after_prefill(prefill: str, parts: tuple[Part, ...]) -> tuple[Part, ...]:
    for position, part in enumerate(parts):
        if isinstance(part, Text):
            return (*parts[:position], replace(part, text=prefill + part.text), *parts[position + 1 :])
    return (Text(prefill), *parts)
