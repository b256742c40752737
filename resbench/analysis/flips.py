"""Searches for the fewest changed replies that would flip each label. It finds an upper bound."""

from __future__ import annotations

import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import accumulate, product
from typing import NamedTuple

from resbench.analysis.effort import Allowance
from resbench.analysis.what_if import Labels, SetKey, WhatIf
from resbench.plan.conversation import Conversation
from resbench.plan.readings import Reply
from resbench.plan.rendering import Step
from resbench.plan.synthetic import ideal_answer, invalid_answer, play, possible_answers, saying
from resbench.protocol.presentation import Turn
from resbench.text import Json, counted

_MOST_CHANGES = 25
_MOST_SETS = 60
_MOST_CONDITIONS = 16
_EFFORT = 150_000
_UNIMAGINABLE = {"text", "input_tokens", "output_tokens"}

Target = Callable[[Step, float], Reply]  # the new reply, given the confidence of the old one


class _Move(NamedTuple):
    """One set, with the same change to one turn of some of its cells."""

    key: SetKey
    turn: Turn
    target: Target
    conditions: frozenset[int]  # one changed reply each
    before: int
    after: int


def flip_findings(
    what_if: WhatIf, model: int | None, members: Sequence[int], actual: Labels, cost: float
) -> list[Json]:
    """`cost` is the effort that the actual labels took."""
    fewest: dict[str, int] = {}
    if any(what_if.fields_read(turn) & _UNIMAGINABLE for turn in what_if.plan.protocol.turns):
        failure = "No flip of '{}' was sought, because labels read the text or the token counts of replies."
    elif cost > _EFFORT:
        failure = "No flip of '{}' was sought, because the run is too large."
    else:
        failure = f"A brief search, of up to {_MOST_CHANGES} changed replies, found no flip of '{{}}'."
        fewest = _Search(what_if, model, members, actual).run()
    findings = []
    for name in actual:
        text = failure.format(name)
        if count := fewest.get(name):
            text = f"{counted(count, 'changed reply', 'changed replies')} would flip '{name}'"
            text += "." if count == 1 else " (the fewest found)."
        findings.append({"kind": "flip", "classification": name, "replies": count, "text": text})
    return findings


class _Search:
    def __init__(self, what_if: WhatIf, model: int | None, members: Sequence[int], actual: Labels) -> None:
        self._what_if, self._model, self._members, self._actual = what_if, model, members, actual
        self._plan, self._allowance = what_if.plan, Allowance(what_if.effort, _EFFORT)
        self._conversations, self._changed = cache(what_if.dataset.conversations), cache(self._change)
        self._scopes = cache(lambda changes: what_if.scope(model, dict(changes)))
        self._fewest = dict.fromkeys(actual, _MOST_CHANGES + 1)

    def run(self) -> dict[str, int]:
        for moves in self._sequences():
            for name in self._actual:
                if self._allowance.left > 0:
                    self._try(name, moves)
            if self._allowance.left <= 0 or max(self._fewest.values(), default=1) == 1:
                break
        return {name: count for name, count in self._fewest.items() if count <= _MOST_CHANGES}

    def _flips(self, name: str, moves: Sequence[_Move]) -> bool:
        scope = self._scopes(frozenset((move.key, move.after) for move in moves))
        return scope.verdict(name).label != self._actual[name]

    def _try(self, name: str, moves: list[_Move]) -> None:
        """Takes the shortest start of the sequence that flips the label, less the changes that it does not need."""
        costs = list(accumulate(len(move.conditions) for move in moves))
        is_mixed = len({(move.before, move.after, move.conditions) for move in moves}) > 1
        longest = len(moves) if is_mixed and len(moves) < costs[-1] else bisect.bisect_left(costs, self._fewest[name])
        if not longest or not self._flips(name, moves[:longest]):
            return
        size = bisect.bisect_left(range(longest), True, lo=1, key=lambda size: self._flips(name, moves[:size]))
        needed = self._pruned(name, moves[:size]) if is_mixed or size < costs[size - 1] else moves[:size]
        self._fewest[name] = min(self._fewest[name], sum(len(move.conditions) for move in needed))

    def _pruned(self, name: str, moves: list[_Move]) -> list[_Move]:
        kept = {move.key: move for move in moves}
        for key, turn, target, conditions, _, _ in moves:
            for condition in sorted(conditions):
                if self._allowance.left <= 0:
                    break
                if key in kept:
                    trial = {other: move for other, move in kept.items() if other != key}
                    if smaller := self._move(key, turn, target, kept[key].conditions - {condition}):
                        trial[key] = smaller
                    if self._flips(name, list(trial.values())):
                        kept = trial
        return list(kept.values())

    def _sequences(self) -> Iterator[list[_Move]]:
        """Changes of one kind, in different sets: the largest first, then each kind of set on its own."""
        protocol = self._plan.protocol
        conditions = range(len(protocol.conditions))
        scopes = [*(frozenset([each]) for each in conditions[:_MOST_CONDITIONS]), frozenset(conditions)]
        sets = {model: self._varied_sets(model) for model in self._members}
        ways = [
            (turn, each) for turn in protocol.turns[::-1] for each in _targets(turn, self._what_if.fields_read(turn))
        ]
        for scope, (turn, target), keys in product(scopes, ways, sets.values()):
            moves = self._moves(keys, turn, target, scope)
            yield sorted(moves, key=lambda move: -self._size(move) / len(move.conditions))
            kinds = defaultdict(list)
            for move in moves:
                kinds[move.before, move.after, move.conditions].append(move)
            if 1 < len(kinds) <= 12:
                yield from kinds.values()

    def _varied_sets(self, model: int) -> list[SetKey]:
        """In a large run, some of every kind of set, so that rare kinds are not missed."""
        seen: Counter[int] = Counter()
        ranked = []
        for index, row in enumerate(self._what_if.rows[model]):
            if (rank := seen[row]) < _MOST_SETS:
                seen[row] += 1
                ranked.append((rank, index))
        return [(model, index) for _, index in sorted(ranked)[:_MOST_SETS]]

    def _moves(self, keys: Sequence[SetKey], turn: Turn, target: Target, scope: frozenset[int]) -> list[_Move]:
        moves: list[_Move] = []
        for key in keys:
            if self._allowance.left <= 0:
                break
            if move := self._move(key, turn, target, scope):
                moves.append(move)
        return moves

    def _move(self, key: SetKey, turn: Turn, target: Target, scope: frozenset[int]) -> _Move | None:
        """None if no metric would notice."""
        before = self._conversations(*key)
        after = [self._changed(each, turn, target) if each.cell.condition in scope else each for each in before]
        changed = frozenset(old.cell.condition for old, new in zip(before, after, strict=True) if old is not new)
        if not changed:
            return None
        old_row, new_row = self._what_if.rows[key[0]][key[1]], self._what_if.row(after)
        return _Move(key, turn, target, changed, old_row, new_row) if new_row != old_row else None

    def _change(self, conversation: Conversation, turn: Turn, target: Target) -> Conversation:
        for step, old, reading, _ in conversation.exchanges:
            if step.turn is not turn or reading["scripted"] or not reading["answered"]:
                continue
            if (new := target(step, abs(reading["margin"] or 1))).text != old.text:
                self._what_if.effort.spend(30)
                recorded = self._what_if.dataset.replies[conversation.cell.number]
                kept = [each for each in recorded if each.turn != turn.number]
                return play(self._plan, conversation.cell, ideal_answer, (*kept, *[new] * self._plan.protocol.attempts))
        return conversation

    def _size(self, move: _Move) -> float:
        rows = self._what_if.catalogue.rows
        size = 0.0
        for old, new in zip(rows[move.before], rows[move.after], strict=True):
            for (_, first), (_, second) in zip(old, new, strict=False):
                is_number = not isinstance(first, str | tuple) and not isinstance(second, str | tuple)
                size += abs(first - second) if is_number else first != second
        return size


def _targets(turn: Turn, fields: set[str]) -> list[Target]:
    def answering(place: int) -> Target:
        """The first or the last possible answer that is not the ideal."""

        def target(step: Step, confidence: float) -> Reply:
            others = [each for each in possible_answers(step) if each != step.ideal]
            return saying(step, others[place], confidence) if others else invalid_answer(step)

        return target

    if not fields:
        return []
    targets = [answering(0)]
    if turn.ideal:
        targets.append(lambda step, confidence: saying(step, step.ideal, confidence))
    if fields & {"answer", "label", "preferred"}:
        targets.append(answering(-1))
    if fields - {"correct", "ideal", "answered", "scripted"}:
        targets.append(lambda step, confidence: invalid_answer(step))
    return targets
