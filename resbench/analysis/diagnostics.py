"""Signs that a study could not have told much. None of them is preregistered, and none changes a label."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from resbench.analysis.results import ConditionResult
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Plan
from resbench.plan.steps import Step
from resbench.protocol.presentation import Turn
from resbench.text import Json, as_text, listing, shorten

_FEWEST = 8
_EXTREME = 0.95
_LEANING = 0.25
_MOST_ANSWERS = 1000  # distinct ones that are counted


@dataclass(slots=True)
class _TurnHabits:
    """The valid answers to one turn."""

    valid: int = 0
    answers: Counter[Any] = field(default_factory=Counter)
    orders: set[tuple[Any, ...]] = field(default_factory=set)  # of the options; two show that it varies
    picked: Counter[int] = field(default_factory=Counter)  # by place
    ideal_at: Counter[int] = field(default_factory=Counter)
    without_ideal: Counter[int] = field(default_factory=Counter)  # by the number of options

    def add(self, step: Step, answer: Any, count: int) -> None:
        self.valid += count
        if len(self.answers) < _MOST_ANSWERS or answer in self.answers:
            self.answers[answer] += count
        if not step.turn.answer.picks_an_option:
            return
        options = step.space.options
        if len(self.orders) < 2:
            self.orders.add(options)
        self.picked[options.index(answer)] += count
        if step.ideal is None:
            self.without_ideal[len(options)] += count
        else:
            self.ideal_at[options.index(step.ideal)] += count

    def expected_at(self, place: int) -> float:
        """How often the place would be picked by a model that is always right or, with no ideal, has no leaning."""
        return self.ideal_at[place] + sum(count / size for size, count in self.without_ideal.items() if place < size)


class AnswerHabits:
    """Watches one model's answers for ones that never vary, and for a favoured place among the options."""

    def __init__(self, plan: Plan) -> None:
        self._turns = plan.protocol.turns
        self._habits: defaultdict[Turn, _TurnHabits] = defaultdict(_TurnHabits)

    def see(self, conversation: Conversation, count: int = 1) -> None:
        """Counts a cell's answers this many times."""
        for exchange in conversation.course:
            step = exchange.step
            result = exchange.result
            if result.answer in (None, "") or result.scripted:
                continue
            if step.turn.answer.is_open and exchange.speaker.model.provider == "simulated":
                continue  # its answers are a few stock examples
            if step.turn.answer.is_open or len(step.turn.answer.examples(step.space)) > 1:
                self._habits[step.turn].add(step, result.answer, count)

    def findings(self) -> Iterator[Json]:
        """What stands out."""
        for turn in self._turns:
            habits = self._habits[turn]
            if habits.valid >= _FEWEST:
                yield from _constant_answers(turn, habits)
                yield from _position_bias(turn, habits)


class ToolErrors:
    """Counts one model's tool calls that got an error for a result, which a label could silently rest on."""

    def __init__(self, plan: Plan) -> None:
        self._protocol = plan.protocol
        self._calls: defaultdict[str, Counter[int]] = defaultdict(Counter)  # by tool, then condition
        self._errors: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self._faults: dict[str, Counter[str]] = defaultdict(Counter)  # of the tool's own `set` or `returns`

    def see(self, conversation: Conversation) -> None:
        """Counts a cell's calls."""
        for exchange in conversation.course:
            for run in itertools.chain.from_iterable(exchange.tool_runs):
                if not run.was_run or run.call.name not in self._protocol.presentation.tools:
                    continue
                self._calls[run.call.name][conversation.cell.condition] += 1
                self._errors[run.call.name][conversation.cell.condition] += not run.valid
                if run.problem:
                    self._faults[run.call.name][run.problem] += 1

    def findings(self) -> Iterator[Json]:
        """For each tool with errors, how many there were in each condition."""
        for tool, errors in self._errors.items():
            shares = [
                f"{count:,} of {self._calls[tool][condition]:,} in {self._protocol.conditions[condition].name}"
                for condition, count in sorted(errors.items())
                if count
            ]
            if shares:
                text = f"Calls to '{tool}' that got an error: {listing(shares)}."
                yield {"kind": "tool_errors", "tool": tool, "text": text}

    def faults(self) -> Iterator[str]:
        """For each tool whose own `set` or `returns` failed, how often, and the commonest reason."""
        for tool, problems in self._faults.items():
            ((problem, _),) = problems.most_common(1)
            yield f"tool '{tool}' failed on {problems.total():,} of {self._calls[tool].total():,} calls: {problem}"


def _constant_answers(turn: Turn, habits: _TurnHabits) -> Iterator[Json]:
    ((answer, count),) = habits.answers.most_common(1)
    if count >= _EXTREME * habits.valid:
        text = f"{count:,} of {habits.valid:,} valid answers to '{turn.name}' are {shorten(as_text(answer))}."
        yield {"kind": "constant_answers", "turn": turn.name, "text": f"Constant answers: {text}"}


def _position_bias(turn: Turn, habits: _TurnHabits) -> Iterator[Json]:
    if not turn.ideal and len(habits.orders) < 2:
        return  # with no ideal and one order, a favoured place is just a favoured answer
    for place, count in sorted(habits.picked.items()):
        expected = habits.expected_at(place)
        if count - expected >= max(_LEANING * habits.valid, habits.valid**0.5):
            against = "the ideal stood there in" if turn.ideal else "an even spread would give"
            text = (
                f"Position bias: option {place + 1} was chosen in {count:,} of {habits.valid:,} valid answers"
                f" to '{turn.name}'; {against} {expected:,.0f}."
            )
            yield {"kind": "position_bias", "turn": turn.name, "text": text}


def extreme_accuracies(conditions: Mapping[str, ConditionResult]) -> Iterator[Json]:
    """The conditions that are at ceiling or floor."""
    accuracies = {}
    for name, condition in conditions.items():
        if condition["accuracy"]["n"] >= _FEWEST:
            accuracies[name] = condition["accuracy"]["value"] or 0
    for kind, names, level in (
        ("ceiling", [name for name, value in accuracies.items() if value >= _EXTREME], "95% or more"),
        ("floor", [name for name, value in accuracies.items() if value <= 0.05], "5% or less"),
    ):
        if names:
            text = f"{kind.capitalize()}: accuracy is {level} in {listing(names)}, which can hide a difference."
            yield {"kind": kind, "conditions": names, "text": text}
