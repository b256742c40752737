"""What a run's records add up to. A live run and a reopened one go through the same `add`."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from resbench.model_spec import ModelSpec
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell, Plan, Shard
from resbench.plan.readings import Replies, Reply
from resbench.protocol.presentation import Turn
from resbench.text import Json

NANO = 10**9  # money is summed in whole nanodollars, so that the order of calls cannot change a total
ANSWERED = ("replied", "refused", "truncated")

Station = tuple[int, int]  # a subject, and a turn


@dataclass(slots=True)
class Usage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    nanodollars: int = 0
    unpriced: int = 0

    def add(self, record: Json, sign: int = 1) -> None:
        usage, cost = record.get("usage") or {}, record.get("cost")
        self.calls += sign
        self.input_tokens += sign * usage.get("input", 0)
        self.output_tokens += sign * usage.get("output", 0)
        if cost is None:
            self.unpriced += sign
        else:
            self.nanodollars += sign * round(cost * NANO)

    @property
    def cost(self) -> float | None:
        return None if self.unpriced else self.nanodollars / NANO


class Ledger:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.replies: list[Replies] = [()] * plan.size
        # Truncated replies count only once the same turn has given a whole one: until then, the limit is to blame.
        self.proven: set[Station] = set()
        self.held: defaultdict[Station, dict[int, Json]] = defaultdict(dict)
        self.by_condition: defaultdict[tuple[int, int], Usage] = defaultdict(Usage)
        self.total, self.probes = Usage(), Usage()
        self.unsettled = 0  # nanodollars reserved for calls whose bill was never seen
        self.failures: Counter[str] = Counter()
        self.resolved: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.oddities: Counter[tuple[str, str]] = Counter()  # what, and whose
        self.last_call = ""
        self.events: list[Json] = []
        self._turns = {turn.name: turn for turn in plan.protocol.turns}
        self._shared: dict[Replies, Replies] = {}

    def add(self, cell: Cell, record: Json) -> None:
        turn, status = self._turns[record["turn"]], record["status"]
        speaker, station = self.plan.speaker(cell, turn), (cell.model, turn.number)
        self._settle(record)
        if status == "failed":
            self.failures[record["failure"]["kind"]] += 1
        elif status == "error":
            self._admit(cell, Reply(turn.number, "error", record["reason"]))
        elif status == "void":
            self._void(cell, station, record)
            self.oddities["void", speaker.name] += 1
        elif status == "kept":
            self._prove(station)
        else:
            self._note(speaker, record)
            if status == "truncated" and station not in self.proven and not turn.answer.logprobs:
                self.held[station][cell.number] = record
                return
            self._prove(station)
            self._observe(cell, turn.number, record)

    def _prove(self, station: Station) -> None:
        self.proven.add(station)
        for number, truncated in self.held.pop(station, {}).items():
            self._observe(self.plan.cell(number), station[1], truncated)

    def add_event(self, event: Json) -> None:
        if event["event"] == "probe":
            self._settle(event)
            if event["status"] in ANSWERED:
                self.probes.add(event)
            return
        self.unsettled += round(event.get("reserve", 0) * NANO)
        if event["event"] != "reserve":
            self.events.append(event)

    def _settle(self, record: Json) -> None:
        if record["status"] in ANSWERED or (record["status"] == "failed" and record.get("usage")):
            self.total.add(record)
        if "reserved" in record and record.get("cost") is not None:
            self.unsettled -= round(record["reserved"] * NANO)

    def _note(self, speaker: ModelSpec, record: Json) -> None:
        self.last_call = max(self.last_call, record.get("at", ""))
        if resolved := record.get("resolved_model"):
            self.resolved[speaker.name][resolved] += 1
        if record.get("resent"):
            self.oddities["resent", speaker.name] += 1
        if (limit := speaker.output_limit) and (record.get("usage") or {}).get("output", 0) > limit:
            self.oddities["over_limit", speaker.name] += 1

    def _observe(self, cell: Cell, turn: int, record: Json) -> None:
        usage, logprobs, messages = record.get("usage") or {}, record.get("logprobs"), record.get("messages")
        self.by_condition[cell.model, cell.condition].add(record)
        reply = Reply(
            turn,
            record["status"],
            record["text"],
            usage.get("input"),
            usage.get("output"),
            tuple((token, logprob) for token, logprob in logprobs) if logprobs else None,
            record.get("response_id"),
            tuple((phase, text) for phase, text in messages) if messages else None,
        )
        self._admit(cell, reply)

    def _admit(self, cell: Cell, reply: Reply) -> None:
        replies = (*self.replies[cell.number], reply)
        finished = reply.turn == self.plan.steps(cell)[-1].turn.number and not self.plan.protocol.retry_invalid
        if finished and reply.status != "truncated":  # which may yet be voided
            # Without its ids a finished cell often equals another, and can share its memory.
            replies = tuple(Reply(*each[:6], None, each.messages) for each in replies)
            replies = self._shared.setdefault(replies, replies) if len(self._shared) < 50_000 else replies
        self.replies[cell.number] = replies

    def _void(self, cell: Cell, station: Station, record: Json) -> None:
        if self.held[station].pop(cell.number, None) is None:  # another shard had proven the turn
            self.replies[cell.number] = self.replies[cell.number][:-1]
            self.by_condition[cell.model, cell.condition].add(record, -1)

    def conversation(self, cell: Cell) -> Conversation:
        return Conversation(self.plan, cell, self.replies[cell.number])

    def is_finished(self, cell: Cell) -> bool:
        replies, protocol = self.replies[cell.number], self.plan.protocol
        if replies and not protocol.retry_invalid and replies[-1].turn == self.plan.steps(cell)[-1].turn.number:
            return True
        if not replies and not (first := self.plan.steps(cell)[0]).scripted and not first.turn.reacts:
            return False
        return self.conversation(cell).pending is None

    def unfinished(self, shard: Shard | None) -> Iterator[Cell]:
        return (cell for cell in self.plan.cells(shard) if not self.is_finished(cell))

    def is_held(self, cell: Cell, turn: Turn) -> bool:
        return cell.number in self.held.get((cell.model, turn.number), ())

    @property
    def is_closed(self) -> bool:
        return bool(self.events_of("closed"))

    def has_ended(self, shard: Shard | None) -> bool:
        return self.is_closed or next(self.unfinished(shard), None) is None

    def events_of(self, kind: str) -> list[Json]:
        return [event for event in self.events if event["event"] == kind]

    def open_batches(self) -> list[Json]:
        """The intents of batches that may have been submitted and are not yet collected."""
        done = {event["file"] for event in self.events_of("batch_done")}
        return [event for event in self.events_of("batch_intent") if event["file"] not in done]

    @property
    def has_observations(self) -> bool:
        return any(self.replies) or any(self.held.values()) or bool(self.open_batches())
