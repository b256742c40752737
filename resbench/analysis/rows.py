"""A run as a tidy table: a row for each cell, or for each round."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from resbench.analysis.cells import conversation_of, scored_reading
from resbench.analysis.scorer import Scorer
from resbench.expressions.values import floats
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell, Plan, Shard
from resbench.plan.readings import Replies
from resbench.protocol.design import Condition
from resbench.protocol.presentation import Turn
from resbench.store.columns import TurnColumns
from resbench.text import Json

_CELL = ("position", "model", "condition", "scenario", "repeat")
_MOST_KEPT = 300_000  # spans of one kind
_LONGEST_KEPT = 100  # characters of a reply; longer ones are seldom repeated

Span = TypeVar("Span")  # some neighbouring columns of a row, in the form that a caller asks for
Form = Callable[[Sequence[str], Sequence[Any]], Span]  # makes a span of names and values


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
        self._outcome_names = list(self._outcome_columns())
        self._variable_names = [f"condition.{name}" for name in self._variables]
        self._field_names = [f"scenario.{name}" for name in self._fields]
        self.columns = [*_CELL, *self._outcome_names, *self._variable_names, *self._field_names]
        self.positions = range(plan.count)
        self._remaining = self.in_form(lambda names, values: dict(zip(names, values, strict=True)))(self.positions)

    def __next__(self) -> Json:
        position, spans = next(self._remaining)
        row: Json = {"position": position}
        for span in spans:
            row.update(span)
        return row

    def in_form(self, form: Form[Span]) -> Callable[[range], Iterator[tuple[int, tuple[Span, ...]]]]:
        """A function from some `positions` to their rows, each as its position from 1 and its other columns.

        A span that many rows share is made only once.
        """
        plan = self._plan
        protocol = plan.protocol
        order = plan.order
        models = [form(["model"], [model.name]) for model in protocol.models]
        repeats = [form(["repeat"], [repeat]) for repeat in range(protocol.repeats + 1)]
        conditions = [self._condition(condition, form) for condition in protocol.conditions]
        scenarios: list[tuple[Span, Span] | None] = [None] * len(protocol.scenarios.ids)
        outcomes: dict[object, list[Span]] = {}

        def rows(positions: range) -> Iterator[tuple[int, tuple[Span, ...]]]:
            for position in positions:
                cell = plan.cell(order[position])
                if self._shard and not plan.in_shard(cell, self._shard):
                    continue
                scenario = scenarios[cell.scenario] or self._scenario(cell.scenario, form)
                if cell.scenario < _MOST_KEPT:
                    scenarios[cell.scenario] = scenario
                name, variables = conditions[cell.condition]
                for outcome in self._outcome(cell, form, outcomes):
                    spans = models[cell.model], name, scenario[0], repeats[cell.repeat], outcome, variables, scenario[1]
                    yield position + 1, spans

        return rows

    def _condition(self, condition: Condition, form: Form[Span]) -> tuple[Span, Span]:
        values = [condition.variables.get(name) for name in self._variables]
        return form(["condition"], [condition.name]), form(self._variable_names, values)

    def _scenario(self, number: int, form: Form[Span]) -> tuple[Span, Span]:
        scenarios = self._plan.protocol.scenarios
        values = list(map(scenarios.rows[number].get, self._fields))
        return form(["scenario"], [scenarios.ids[number]]), form(self._field_names, values)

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

    def _outcome(self, cell: Cell, form: Form[Span], kept: dict[object, list[Span]]) -> list[Span]:
        """How the cell went: one span, or one for each round."""
        plan = self._plan
        excluded = self._excluded(cell) if plan.protocol.scoring.exclude else None
        key = self._likeness(cell, excluded)
        if spans := kept.get(key):
            return spans
        conversation = self._conversation(cell)
        spans = [form(self._outcome_names, values) for values in self._values_of(conversation, excluded)]
        if key and len(kept) < _MOST_KEPT:
            kept[key] = spans
        return spans

    def _likeness(self, cell: Cell, excluded: str | None) -> object:
        """Where nothing reacts, cells with the same turns and replies go alike. None for a cell that may not."""
        if self._plan.has_live_parts:
            return None
        replies = self._replies[cell.number]
        for reply in replies:
            if reply.steering or reply.parts or reply.logprobs or len(reply.text) > _LONGEST_KEPT:
                return None
        return id(self._plan.steps(cell)), replies, excluded  # the plan holds each `steps` once

    def _conversation(self, cell: Cell) -> Conversation:
        return conversation_of(self._plan, cell, self._replies[cell.number], self._ended, with_prompts=False)

    def _excluded(self, cell: Cell) -> str | None:
        key = (cell.model, cell.scenario, cell.repeat)
        if key not in self._exclusions:
            cells = self._plan.set_of(*key)
            conversations = [self._conversation(each) for each in cells]
            verdicts = self._scorer.score(conversations).exclusions
            self._exclusions[key] = " ".join(str(name) for name, verdict in verdicts if verdict is True) or None
        return self._exclusions[key]

    def _values_of(self, conversation: Conversation, excluded: str | None) -> Iterator[list[Any]]:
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
            yield [*summary, *turn_values(), *counts, *self._state_values(state)]
            return
        rounds = [(name, played) for name in loops for played in conversation.rounds(name)[0]]
        for name, played in rounds:
            where = [name, played.number, floats(played.item)]
            yield [*where, *summary, *turn_values(name, played), *self._state_values(played.state)]
        if not rounds:
            yield [None, None, None, *summary, *turn_values(), *self._state_values(None)]

    def _speaker(self, cell: Cell, turn: Turn) -> str:
        return self._plan.participant(cell, turn).speaker

    def _state_values(self, state: Json | None) -> list[Any]:
        return [floats(state[name]) if state else None for name in self._state]
