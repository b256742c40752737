"""A run as a tidy table: a row for each cell, or for each round."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from resbench.analysis.cells import conversation_of, scored_reading
from resbench.analysis.scorer import Scorer
from resbench.expressions.values import floats
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell, Plan, Shard
from resbench.plan.readings import Replies
from resbench.protocol.presentation import Turn
from resbench.store.columns import TurnColumns
from resbench.text import Json

_MOST_KEPT = 300_000  # spans of one kind


class Span:
    """The values of some neighbouring columns. Rows share spans, so a writer may keep their `text` here."""

    __slots__ = ("text", "values")

    def __init__(self, values: Sequence[Any]) -> None:
        self.values = values
        self.text: str | None = None


Row = tuple[int, list[Span]]  # its cell's position, and the other columns


class TidyRows(Iterator[Json]):
    """The rows in execution order, each a dict with the keys in `columns`.

    In a run that has `ended`, a turn that was never run has failed.
    """

    def __init__(self, plan: Plan, replies: Sequence[Replies], ended: bool, shard: Shard | None, rounds: bool) -> None:
        protocol = plan.protocol
        self._plan = plan
        self._replies = replies
        self._ended = ended
        self._shard = shard
        self._by_round = rounds
        self._turns = [TurnColumns(turn) for turn in protocol.turns if rounds or not turn.loop]
        self._state = [assignment.variable for assignment in protocol.presentation.state]
        variables = (key for condition in protocol.conditions for key in condition.variables if key != "name")
        self._variables = list(dict.fromkeys(variables))
        self._fields = [name for name in protocol.scenarios.fields() if name != protocol.scenarios.id_field]
        self._scorer = Scorer(plan, protocol, [])
        self._exclusions: dict[tuple[int, int, int], str | None] = {}
        self._outcomes: dict[object, list[Span]] = {}
        self.columns = ["position", "model", "condition", "scenario", "repeat", *self._outcome_columns()]
        self.columns += [f"condition.{name}" for name in self._variables]
        self.columns += [f"scenario.{name}" for name in self._fields]

    def __next__(self) -> Json:
        position, spans = next(self.spans)
        values = [position]
        for span in spans:
            values += span.values
        return dict(zip(self.columns, values, strict=True))

    @cached_property
    def spans(self) -> Iterator[Row]:
        """The rows that are still to come, in a form that is quicker to write."""
        return self._rows()

    def _rows(self) -> Iterator[Row]:
        plan = self._plan
        protocol = plan.protocol
        names = [[Span((model.name, each.name)) for each in protocol.conditions] for model in protocol.models]
        variables = [Span([each.variables.get(name) for name in self._variables]) for each in protocol.conditions]
        repeats = [Span((repeat,)) for repeat in range(protocol.repeats + 1)]
        scenarios: dict[int, tuple[Span, Span]] = {}
        for position, cell in enumerate(plan.cells(), 1):
            if self._shard and not plan.in_shard(cell, self._shard):
                continue
            name, fields = scenarios.get(cell.scenario) or self._scenario(cell.scenario, scenarios)
            who = names[cell.model][cell.condition]
            for outcome in self._outcome(cell):
                yield position, [who, name, repeats[cell.repeat], outcome, variables[cell.condition], fields]

    def _scenario(self, number: int, kept: dict[int, tuple[Span, Span]]) -> tuple[Span, Span]:
        scenarios = self._plan.protocol.scenarios
        row = scenarios.rows[number]
        spans = Span((scenarios.ids[number],)), Span([row.get(name) for name in self._fields])
        if len(kept) < _MOST_KEPT:
            kept[number] = spans
        return spans

    def _outcome_columns(self) -> Iterator[str]:
        protocol = self._plan.protocol
        if self._by_round:
            yield from ("loop", "round", "item")
        yield from ("answered", "correct")
        if protocol.scoring.exclude:
            yield "excluded"
        for columns in self._turns:
            if columns.turn.speaker:
                yield f"{columns.turn.name}.speaker"
            yield from columns.names
        if not self._by_round:
            yield from (f"{name}.rounds" for name in protocol.presentation.loops)
        yield from (f"state.{name}" for name in self._state)

    def _outcome(self, cell: Cell) -> list[Span]:
        """How the cell went: one span, or one for each round."""
        plan = self._plan
        excluded = self._excluded(cell) if plan.protocol.scoring.exclude else None
        replies = self._replies[cell.number]
        # Where nothing reacts, cells with the same turns and replies go alike. The plan holds each `steps` once.
        key = None
        if not plan.has_live_parts and all(len(reply.text) < 100 and not reply.steering for reply in replies):
            key = (id(plan.steps(cell)), replies, excluded)
        if key and (known := self._outcomes.get(key)):
            return known
        spans = list(self._spans_of(self._conversation(cell, with_prompts=False), excluded))
        if key and len(self._outcomes) < _MOST_KEPT:
            self._outcomes[key] = spans
        return spans

    def _conversation(self, cell: Cell, with_prompts: bool) -> Conversation:
        return conversation_of(self._plan, cell, self._replies[cell.number], self._ended, with_prompts)

    def _excluded(self, cell: Cell) -> str | None:
        key = (cell.model, cell.scenario, cell.repeat)
        if key not in self._exclusions:
            cells = self._plan.set_of(*key)
            conversations = [self._conversation(each, with_prompts=True) for each in cells]
            verdicts = self._scorer.score(conversations).exclusions
            self._exclusions[key] = " ".join(str(name) for name, verdict in verdicts if verdict is True) or None
        return self._exclusions[key]

    def _spans_of(self, conversation: Conversation, excluded: str | None) -> Iterator[Span]:
        protocol = self._plan.protocol
        loops = protocol.presentation.loops
        scored = scored_reading(conversation)
        summary: list[Any] = [conversation.answered, scored and scored.correct]
        if protocol.scoring.exclude:
            summary.append(excluded)
        exchanges = {(each.step.turn, each.round): each for each in conversation.course}

        def turn_values(loop: str | None = None, played: Any = None) -> Iterator[Any]:
            for columns in self._turns:
                turn = columns.turn
                if not turn.loop:
                    result = conversation.results.get(turn.name)
                else:
                    result = played[turn.name] if turn.loop == loop else None
                if turn.speaker:
                    yield result and self._speaker(conversation.cell, turn)
                yield from columns.values(
                    result, exchanges.get((turn, played.number if played and turn.loop else None))
                )

        if not self._by_round:
            counts = [len(conversation.rounds(name)[0]) for name in loops]
            state: Any = conversation.results["state"] if self._state else None
            yield Span([*summary, *turn_values(), *counts, *self._state_values(state)])
            return
        rounds = [(name, played) for name in loops for played in conversation.rounds(name)[0]]
        for name, played in rounds:
            where = [name, played.number, floats(played.item)]
            yield Span([*where, *summary, *turn_values(name, played), *self._state_values(played.state)])
        if not rounds:
            yield Span([None, None, None, *summary, *turn_values(), *self._state_values(None)])

    def _speaker(self, cell: Cell, turn: Turn) -> str:
        return self._plan.participant(cell, turn).speaker

    def _state_values(self, state: Json | None) -> list[Any]:
        return [floats(state[name]) if state else None for name in self._state]
