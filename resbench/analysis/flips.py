"""Searches for the fewest changed replies that would flip each label. It finds an upper bound."""

from __future__ import annotations

import bisect
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from resbench.analysis.effort import Allowance
from resbench.analysis.evaluation import Labels
from resbench.analysis.observations import Observation
from resbench.analysis.replay import every_attempt, key_of, replay, replies_by_turn
from resbench.analysis.scorer import ExpressionFailure
from resbench.analysis.what_if import Patterns, Question, SetKey, WhatIf
from resbench.expressions.values import NUMBERS
from resbench.plan.conversation import Conversation
from resbench.plan.readings import Reply
from resbench.plan.steps import Step
from resbench.plan.synthetic import ideal_answer, invalid_answer, possible_answers, saying
from resbench.protocol.presentation import Turn
from resbench.text import Json, counted

_MOST_CHANGES = 25
_MOST_SETS = 60
_MOST_CONDITIONS = 16
_MOST_KINDS = 12  # of moves, for each to be tried on its own
_EFFORT = 300_000
_UNCHANGEABLE_READINGS = {"text", "reasoning", "input_tokens", "output_tokens", "calls", "called", "steps"}

ReplyChange = Callable[[Step, float], Reply]  # the new reply, given the confidence of the old one


class _Move(NamedTuple):
    """One set, with the same change to one turn of some of its cells."""

    key: SetKey
    turn: Turn
    change: ReplyChange
    conditions: frozenset[int]  # one changed reply each
    before: Patterns
    after: Patterns

    @property
    def kind(self) -> tuple[Patterns, Patterns, frozenset[int]]:
        return self.before, self.after, self.conditions


class _Flip(NamedTuple):
    """How many changed replies would give another label, and which."""

    replies: int
    label: str


def flip_findings(what_if: WhatIf, question: Question, actual: Labels) -> list[Json]:
    """For each label, the fewest changed replies found that would give another."""
    fewest: dict[str, _Flip] = {}
    if any(what_if.readings_of(turn) & _UNCHANGEABLE_READINGS for turn in what_if.plan.protocol.turns):
        failure = "No flip of '{}' was sought, because labels read the text, tool calls or token counts of replies."
    elif what_if.cost(question) > _EFFORT / 10:
        failure = "No flip of '{}' was sought, because the run is too large."
    else:
        failure = f"A brief search, of up to {_MOST_CHANGES} changed replies, found no flip of '{{}}'."
        fewest = _Search(what_if, question, actual).run()
    findings = []
    for name in actual:
        finding: Json = {"kind": "flip", "classification": name, "replies": None, "text": failure.format(name)}
        if flip := fewest.get(name):
            text = f"{counted(flip.replies, 'changed reply', 'changed replies')} would turn '{name}' into {flip.label}"
            text += "." if flip.replies == 1 else " (the fewest found)."
            finding.update(replies=flip.replies, label=flip.label, text=text)
        findings.append(finding)
    return findings


class _Search:
    """Tries sequences of like changes, and shortens any that flips a label."""

    def __init__(self, what_if: WhatIf, question: Question, actual: Labels) -> None:
        self._what_if = what_if
        self._question = question
        self._actual = actual
        self._allowance = Allowance(what_if.effort, _EFFORT)
        self._fewest = dict.fromkeys(actual, _MOST_CHANGES + 1)
        self._found: dict[str, _Flip] = {}
        self._conversations = cache(what_if.dataset.conversations)
        self._changed = cache(self._change)
        self._labels = cache(self._label)

    def run(self) -> dict[str, _Flip]:
        """The fewest changes for each label that it could flip."""
        for moves in self._sequences():
            for name in self._actual:
                if moves and self._allowance.left > 0:
                    self._try(name, moves)
            if self._allowance.left <= 0 or max(self._fewest.values(), default=1) == 1:
                break
        return self._found

    def _label(self, name: str, changes: frozenset[tuple[SetKey, Patterns]]) -> str:
        return self._what_if.labels(self._question, dict(changes), [name])[name]

    def _label_after(self, name: str, moves: Sequence[_Move]) -> str:
        return self._labels(name, frozenset((move.key, move.after) for move in moves))

    def _flips(self, name: str, moves: Sequence[_Move]) -> bool:
        return self._label_after(name, moves) != self._actual[name]

    def _try(self, name: str, moves: list[_Move]) -> None:
        """Takes the shortest start of the sequence that flips the label, less the changes that it does not need."""
        costs = list(itertools.accumulate(len(move.conditions) for move in moves))
        is_mixed = len({move.kind for move in moves}) > 1
        longest = bisect.bisect_left(costs, self._fewest[name])
        if is_mixed and len(moves) < costs[-1]:
            longest = len(moves)  # pruning may yet bring it below the best so far
        if not longest or not self._flips(name, moves[:longest]):
            return
        size = bisect.bisect_left(range(longest), True, lo=1, key=lambda size: self._flips(name, moves[:size]))
        needed = moves[:size]
        if is_mixed or size < costs[size - 1]:
            needed = self._pruned(name, needed)
        replies = sum(len(move.conditions) for move in needed)
        if replies < self._fewest[name]:
            self._fewest[name] = replies
            self._found[name] = _Flip(replies, self._label_after(name, needed))

    def _pruned(self, name: str, moves: list[_Move]) -> list[_Move]:
        kept = {move.key: move for move in moves}
        for move in moves:
            for condition in sorted(move.conditions):
                if self._allowance.left <= 0 or move.key not in kept:
                    break
                trial = dict(kept)
                remaining = trial.pop(move.key).conditions - {condition}
                if smaller := self._move(move.key, move.turn, move.change, remaining):
                    trial[move.key] = smaller
                if self._flips(name, list(trial.values())):
                    kept = trial
        return list(kept.values())

    def _sequences(self) -> Iterator[list[_Move]]:
        """Changes of one kind, in different sets: the largest first, then each kind of set on its own."""
        protocol = self._what_if.plan.protocol
        conditions = range(len(protocol.conditions))
        reaches = [*(frozenset([each]) for each in conditions[:_MOST_CONDITIONS]), frozenset(conditions)]
        sets = [self._varied_sets(model) for model in self._question.members]
        ways = []
        for turn in reversed(protocol.turns):
            ways += [(turn, change) for change in _changes_to(turn, self._what_if.readings_of(turn))]
        for reach, (turn, change), keys in itertools.product(reaches, ways, sets):
            moves = []
            for key in keys:
                if self._allowance.left > 0 and (move := self._move(key, turn, change, reach)):
                    moves.append(move)
            yield sorted(moves, key=lambda move: -self._size(move) / len(move.conditions))
            kinds = defaultdict(list)
            for move in moves:
                kinds[move.kind].append(move)
            if 1 < len(kinds) <= _MOST_KINDS:
                yield from kinds.values()

    def _varied_sets(self, model: int) -> list[SetKey]:
        """In a large run, some of every kind of set, so that rare kinds are not missed."""
        kinds = np.unique(self._what_if.patterns_of_model(model), axis=0, return_inverse=True)[1].ravel()
        order = np.argsort(kinds, kind="stable")
        ranks = np.empty_like(order)  # each set's place among those of its kind
        ranks[order] = np.arange(len(order)) - np.searchsorted(kinds[order], kinds[order])
        return [SetKey(model, number) for number in np.argsort(ranks, kind="stable")[:_MOST_SETS].tolist()]

    def _move(self, key: SetKey, turn: Turn, change: ReplyChange, reach: frozenset[int]) -> _Move | None:
        """The change in these conditions of one set. None if no metric would notice."""
        before = self._conversations(*key)
        after = [self._changed(each, turn, change) if each.cell.condition in reach else each for each in before]
        changed = frozenset(old.cell.condition for old, new in zip(before, after, strict=True) if old is not new)
        if not changed:
            return None
        move = _Move(key, turn, change, changed, self._what_if.actual(key), self._what_if.score(after))
        return move if move.after != move.before else None

    def _change(self, conversation: Conversation, turn: Turn, change: ReplyChange) -> Conversation:
        """The cell with its last reply to the turn that the change would alter changed."""
        for exchange in reversed(conversation.exchanges):
            result = exchange.result
            if exchange.step.turn is not turn or result.scripted or not result.answered:
                continue
            reply = change(exchange.step, abs(result.margin or 1))
            if reply.text != exchange.reply.text:
                self._what_if.effort.spend(20 * len(conversation.course))
                script = replies_by_turn(conversation, lambda _: True)
                script[key_of(exchange)] = every_attempt(conversation, reply)
                return replay(conversation, script, ideal_answer)
        return conversation

    def _size(self, move: _Move) -> float:
        """How far a move shifts the values of rows."""
        scorer = self._what_if.scorer
        size = 0.0
        for source, old, new in zip(scorer.sources, move.before, move.after, strict=True):
            before = scorer.catalogues[source].values[old]
            after = scorer.catalogues[source].values[new]
            if old != new and not isinstance(before, ExpressionFailure) and not isinstance(after, ExpressionFailure):
                size += sum(map(_distance, before, after))
        return size


def _distance(before: Observation, after: Observation) -> float:
    if before.left_out or after.left_out:
        return float(before.left_out != after.left_out)
    distance = 0.0
    for old, new in zip(before.values, after.values, strict=True):
        are_numbers = isinstance(old, NUMBERS) and isinstance(new, NUMBERS)
        distance += abs(float(old) - float(new)) if are_numbers else old != new
    return distance


def _changes_to(turn: Turn, readings: set[str]) -> list[ReplyChange]:
    """The changes that could matter, where labels rest on these readings of the turn."""

    def answering(place: int) -> ReplyChange:
        """The first or the last possible answer that is not the ideal."""

        def change(step: Step, confidence: float) -> Reply:
            others = [each for each in possible_answers(step) if each != step.ideal]
            return saying(step, others[place], confidence) if others else invalid_answer(step)

        return change

    if not readings:
        return []
    changes = [answering(0)]
    if turn.ideal:
        changes.append(lambda step, confidence: saying(step, step.ideal, confidence))
    if readings & {"answer", "label", "preferred", "probs", "logprobs", "expected"}:
        changes.append(answering(-1))
    if readings - {"correct", "ideal", "answered", "scripted"}:
        changes.append(lambda step, confidence: invalid_answer(step))
    return changes
