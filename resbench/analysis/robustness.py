"""Whether the answers that a run lacks could have changed a label."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from resbench.analysis.cells import UNREADABLE, rough_size
from resbench.analysis.dependencies import labels_read_units
from resbench.analysis.effort import Allowance
from resbench.analysis.evaluation import Labels
from resbench.analysis.replay import TurnReplies, every_attempt, key_of, replay, replies_by_turn
from resbench.analysis.what_if import Changes, Patterns, Question, SetKey, WhatIf
from resbench.plan.conversation import Conversation
from resbench.plan.readings import Reply
from resbench.plan.steps import Step
from resbench.plan.synthetic import ideal_answer, invalid_answer, possible_answers, saying, with_every_tool

_EFFORT = 1_000_000
_KEPT_BYTES = 30_000_000  # of conversations
_MOST_VARIANTS = 5_000  # of cells, and again of sets
_REPLAY_COST = 20  # for each turn
# No list of replies covers every value of these.
_BOUNDLESS_READINGS = frozenset(
    {"text", "reasoning", "input_tokens", "output_tokens", "calls", "called"}
    | {"margin", "preferred", "logprobs", "probs", "mass", "expected"}
)


@dataclass(frozen=True)
class Lack:
    """A way in which a turn can lack an answer."""

    key: Literal["robust_to_missing", "robust_to_unreadable"]  # in results.json
    outcomes: tuple[str, ...]
    may_stay_unreadable: bool  # whether an unreadable reply is among those that it could have had instead


MISSING = Lack("robust_to_missing", ("error", "skipped"), may_stay_unreadable=True)
UNREAD = Lack("robust_to_unreadable", UNREADABLE, may_stay_unreadable=False)


def robustness(what_if: WhatIf, question: Question, lack: Lack, actual: Labels) -> dict[str, bool | None]:
    """For each label, whether it holds however the turns with this lack are answered. Empty if there are none.

    True: no answers could change it. False: some could. None: none that were tried did, but not all were tried.
    """
    turns = what_if.plan.protocol.turns
    if not _sets_with(what_if, question, lack, {turn.name for turn in turns}):
        return {}
    matter = {turn.name for turn in turns if lack is MISSING or what_if.steers(turn) or what_if.readings_of(turn)}
    sets = _sets_with(what_if, question, lack, matter)
    return _Trials(what_if, question, lack, sets).assess(actual) if sets else dict.fromkeys(actual, True)


def _sets_with(what_if: WhatIf, question: Question, lack: Lack, turns: set[str]) -> list[SetKey]:
    """The sets in which one of these turns has the lack."""
    dataset = what_if.dataset
    has_lack = []
    for summary in dataset.summaries.values:
        has_lack.append(any(turn.outcome in lack.outcomes and turn.name in turns for turn in summary.turns))
    by_number = np.array([*has_lack, False])
    keys = []
    for model in question.members:
        numbers = np.flatnonzero(by_number[dataset.models[model].cells].any(axis=1))
        keys += [SetKey(model, number) for number in numbers.tolist()]
    return keys


class _Set(NamedTuple):
    """A set's conversations, and what finishes one of them with right or with wrong answers."""

    conversations: list[Conversation]
    finished: Callable[[Conversation, bool], Conversation]


class _Trials:
    """Tries the answers that the turns with one kind of lack could have had."""

    def __init__(self, what_if: WhatIf, question: Question, lack: Lack, sets: list[SetKey]) -> None:
        self._what_if = what_if
        self._question = question
        self._lack = lack
        self._sets = sets
        self._protocol = what_if.plan.protocol
        self._cost = what_if.cost(question)
        self._allowance = Allowance(what_if.effort, _EFFORT)
        self._is_exhaustive = True
        self._kept_sets: dict[SetKey, _Set] = {}
        self._room = _KEPT_BYTES

    def assess(self, actual: Labels) -> dict[str, bool | None]:
        replaying = len(self._sets) * len(self._protocol.conditions) * len(self._protocol.turns) * _REPLAY_COST
        if self._cost + replaying > _EFFORT or not actual:
            return dict.fromkeys(actual)
        changed: set[str] = set()
        for changes in itertools.chain(self._extremes(), self._every_outcome()):
            labels = self._what_if.labels(self._question, changes, [name for name in actual if name not in changed])
            changed.update(name for name, label in labels.items() if label != actual[name])
            if len(changed) == len(actual) or self._allowance.left < 0:
                self._is_exhaustive = False
                break
        if_unchanged = True if self._is_exhaustive else None
        return {name: False if name in changed else if_unchanged for name in actual}

    def _has_lack(self, conversation: Conversation) -> bool:
        return any(exchange.result.outcome in self._lack.outcomes for exchange in conversation.course)

    def _kept(self, conversation: Conversation) -> TurnReplies:
        return replies_by_turn(conversation, lambda exchange: exchange.result.outcome not in self._lack.outcomes)

    def _extremes(self) -> Iterator[Changes]:
        """Each kind of answer everywhere, then right ones in one condition against wrong ones in the rest."""
        conditions = set(range(len(self._protocol.conditions)))
        singles = [{each} for each in sorted(conditions)]
        for right in (conditions, set(), *singles, *(conditions - each for each in singles)):
            yield {key: self._answered(key, right) for key in self._sets}

    def _answered(self, key: SetKey, right: set[int]) -> Patterns:
        conversations, finished = self._set(key)
        return self._what_if.score([finished(each, each.cell.condition in right) for each in conversations])

    def _set(self, key: SetKey) -> _Set:
        """It is kept for the next trial while there is room."""
        if key in self._kept_sets:
            return self._kept_sets[key]
        found = _Set(self._what_if.dataset.conversations(*key), cache(self._finish))
        if self._room > 0:
            self._kept_sets[key] = found
            self._room -= sum(rough_size(each.replies) for cell in found.conversations for each in cell.course)
        return found

    def _finish(self, conversation: Conversation, is_right: bool) -> Conversation:
        self._what_if.effort.spend(_REPLAY_COST * len(conversation.course))
        if not self._has_lack(conversation):
            return conversation
        return replay(conversation, self._kept(conversation), ideal_answer if is_right else _wrong_answer)

    def _every_outcome(self) -> Iterator[Changes]:
        alike = self._interchangeable_sets()
        count = math.prod(math.comb(len(options) + len(keys) - 1, len(keys)) for options, keys in alike)
        if not alike or count > self._allowance.left / max(self._cost, 1):
            self._is_exhaustive = False
            return
        choices = [itertools.combinations_with_replacement(options, len(keys)) for options, keys in alike]
        keys = [key for _, each in alike for key in each]
        for choice in itertools.product(*choices):
            yield dict(zip(keys, itertools.chain.from_iterable(choice), strict=True))

    def _interchangeable_sets(self) -> list[tuple[tuple[Patterns, ...], list[SetKey]]]:
        """The sets, gathered by what they could give unless their units tell them apart. Empty if that is too much."""
        scoring = self._protocol.scoring
        units = {unit.name for source in self._what_if.scorer.sources for unit in source.metric.units}
        has_strata = any(source.metric.measure.groupings for source in self._what_if.scorer.sources)
        is_alone = units <= {"repeat", "cell"} and not has_strata
        is_alone = is_alone or (self._protocol.repeats == 1 and units <= {"scenario", "repeat", "cell"})
        are_apart = labels_read_units(scoring) and (len(self._question.members) > 1 or not is_alone)
        alike: defaultdict[tuple[object, tuple[Patterns, ...]], list[SetKey]] = defaultdict(list)
        tried = 0
        for key in self._sets:
            variants = [self._variants(each) for each in self._set(key).conversations]
            tried += math.prod(map(len, variants))
            if tried > _MOST_VARIANTS or self._allowance.left < 0:
                return []
            options = tuple(sorted({self._what_if.score(each) for each in itertools.product(*variants)}))
            alike[key if are_apart else key.model, options].append(key)
        return [(options, keys) for (_, options), keys in alike.items()]

    def _variants(self, conversation: Conversation) -> list[Conversation]:
        """Every way in which the cell could have gone, as far as the allowance reaches."""
        if not self._has_lack(conversation):
            return [conversation]
        finished: list[Conversation] = []
        scripts = [self._kept(conversation)]
        while scripts and len(finished) <= _MOST_VARIANTS and self._allowance.left >= 0:
            script = scripts.pop()
            variant = replay(conversation, script)
            self._what_if.effort.spend(_REPLAY_COST * len(variant.course))
            if variant.pending is None:
                self._is_exhaustive &= variant.failure is None  # a turn that cannot be built has no answer to try
                finished.append(variant)
                continue
            turn = key_of(variant.course[-1])
            scripts += [{**script, turn: every_attempt(variant, reply)} for reply in self._replies(variant.pending)]
        return finished

    def _replies(self, step: Step) -> list[Reply]:
        readings = self._what_if.readings_of(step.turn)
        steers = self._what_if.steers(step.turn)
        is_open = step.turn.answer.is_open and (steers or "answer" in readings)
        if is_open or step.tools or readings & _BOUNDLESS_READINGS:
            self._is_exhaustive = False
        if not readings and not steers:
            return [ideal_answer(step)]
        replies = [saying(step, answer) for answer in possible_answers(step)]
        if self._lack.may_stay_unreadable:
            replies.append(invalid_answer(step))
            if "outcome" in readings or steers:
                replies += [Reply(step.turn.number, "refused"), Reply(step.turn.number, "truncated")]
        return replies


def _wrong_answer(step: Step) -> Reply:
    """The last valid answer that is not the ideal, if there is one, after a call to each tool."""
    if step.tools and not step.taken:
        return with_every_tool(step)
    others = [answer for answer in possible_answers(step) if answer != step.ideal]
    return saying(step, others[-1]) if others else ideal_answer(step)
