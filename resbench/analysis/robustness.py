"""Whether the answers of failed cells could have changed a label."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from resbench.analysis.dependencies import labels_read_clusters
from resbench.analysis.effort import Allowance
from resbench.analysis.what_if import Changes, Labels, SetKey, WhatIf
from resbench.plan.conversation import Conversation
from resbench.plan.readings import Replies, Reply
from resbench.plan.rendering import Step
from resbench.plan.synthetic import (
    ideal_answer,
    invalid_answer,
    last_wrong_answer,
    play,
    possible_answers,
    saying,
)

_EFFORT = 700_000
_MOST_SET_VARIANTS = 10_000


class Robustness:
    def __init__(self, what_if: WhatIf, model: int | None, members: Sequence[int]) -> None:
        self._what_if, self._model, self._plan = what_if, model, what_if.plan
        self._failed = [(member, index) for member in members for index in what_if.dataset.incomplete[member]]
        self._is_exhaustive = True
        self._allowance = Allowance(what_if.effort, _EFFORT)

    def assess(self, actual: Labels, cost: float) -> dict[str, bool | None]:
        """True: no answers could. False: some could. None: not all can be tried, and none that were tried did.

        `cost` is the effort that the actual labels took.
        """
        if cost > _EFFORT or not actual:
            return dict.fromkeys(actual)
        changed: set[str] = set()
        for changes in itertools.chain(self._extremes(), self._every_outcome(cost)):
            scope = self._what_if.scope(self._model, changes)
            changed.update(
                [name for name in actual if name not in changed and scope.verdict(name).label != actual[name]]
            )
            if len(changed) == len(actual) or self._allowance.left < 0:
                self._is_exhaustive = False
                break
        if_unchanged = True if self._is_exhaustive else None
        return {name: False if name in changed else if_unchanged for name in actual}

    def _kept(self, conversation: Conversation) -> Replies:
        return tuple(
            reply for reply in self._what_if.dataset.replies[conversation.cell.number] if reply.status != "error"
        )

    def _extremes(self) -> Iterator[Changes]:
        """All right, all wrong, and each condition against the rest."""
        conditions = set(range(len(self._plan.protocol.conditions)))
        singles = [{each} for each in sorted(conditions)]
        for right in (conditions, set(), *singles, *(conditions - each for each in singles)):
            yield {key: self._finished_row(key, right) for key in self._failed}

    def _finished_row(self, key: SetKey, right: set[int]) -> int:
        conversations = self._what_if.dataset.conversations(*key)
        self._what_if.effort.spend(30 * len(conversations))
        for index, each in enumerate(conversations):
            if not each.answered:
                respond = ideal_answer if each.cell.condition in right else last_wrong_answer
                conversations[index] = play(self._plan, each.cell, respond, self._kept(each))
        return self._what_if.row(conversations)

    def _every_outcome(self, cost: float) -> Iterator[Changes]:
        # Sets that could give the same rows are interchangeable, unless clusters or pairing tell them apart.
        dataset, tried = self._what_if.dataset, 0
        are_joined = self._model is None or self._what_if.catalogue.widest > 1
        are_apart = are_joined and labels_read_clusters(self._plan.protocol)
        alike: defaultdict[tuple[object, tuple[int, ...]], list[SetKey]] = defaultdict(list)
        for key in self._failed:
            variants = [
                [each]
                if each.answered
                else list(itertools.islice(self._endings(each, self._kept(each)), _MOST_SET_VARIANTS + 1))
                for each in dataset.conversations(*key)
            ]
            tried += math.prod(map(len, variants))
            if tried > _MOST_SET_VARIANTS:
                self._is_exhaustive = False
                return
            rows = tuple(sorted({self._what_if.row(each) for each in itertools.product(*variants)}))
            alike[key if are_apart else key[0], rows].append(key)
        outcomes = math.prod(math.comb(len(rows) + len(keys) - 1, len(keys)) for (_, rows), keys in alike.items())
        if outcomes > self._allowance.left / max(cost, 1):
            self._is_exhaustive = False
            return
        choices = [itertools.combinations_with_replacement(rows, len(keys)) for (_, rows), keys in alike.items()]
        keys = [key for each in alike.values() for key in each]
        for choice in itertools.product(*choices):
            yield dict(zip(keys, itertools.chain.from_iterable(choice), strict=True))

    def _endings(self, failed: Conversation, replies: Replies) -> Iterator[Conversation]:
        conversation = Conversation(self._plan, failed.cell, replies)
        if conversation.pending is None:
            self._is_exhaustive &= conversation.answered  # a turn that could not be built has no answer to imagine
            yield conversation
            return
        for reply in self._replies(conversation.pending):
            yield from self._endings(failed, (*replies, *[reply] * (1 if reply.text else self._plan.protocol.attempts)))

    def _replies(self, step: Step) -> list[Reply]:
        fields = self._what_if.fields_read(step.turn)
        steers = any(turn.reacts for turn in self._plan.protocol.turns)
        if fields & {"text", "input_tokens", "output_tokens", "margin", "preferred"} or (
            step.turn.answer.is_open and (steers or "answer" in fields)
        ):
            self._is_exhaustive = False
        if not fields and not steers:
            return [ideal_answer(step)]
        others = [
            Reply(step.turn.number, status) for status in ("refused", "truncated") if "outcome" in fields or steers
        ]
        return [*(saying(step, answer) for answer in possible_answers(step)), invalid_answer(step), *others]
