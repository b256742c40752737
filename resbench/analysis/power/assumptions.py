"""What `--assume` can state: how often an answer is right, is one option or calls a tool, or a number's mean."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from resbench.expressions.values import NUMBERS
from resbench.plan.exchange import Exchange
from resbench.plan.plan import Plan
from resbench.plan.steps import Step
from resbench.plan.synthetic import possible_answers
from resbench.problems import UsageError, suggest
from resbench.protocol.presentation import Turn
from resbench.text import Json, as_text


class Quantity(ABC):
    """Something about a turn whose average can be assumed."""

    @property
    @abstractmethod
    def name(self) -> str:
        """As the list of assumptions words it."""

    @property
    def noun(self) -> str:
        """Its name within a sentence."""
        return self.name[0].lower() + self.name[1:]

    @abstractmethod
    def concerns(self, turn: Turn) -> bool:
        """Whether this turn can have it."""

    @abstractmethod
    def measure(self, exchange: Exchange, scope: Json) -> float | None:
        """Its value in an answered turn that it concerns, or None if that has none."""


class Choice(Quantity):
    """Whether the answer is a certain one."""

    @abstractmethod
    def wanted(self, step: Step, scope: Json) -> Any:
        """That answer, or None if the step cannot have it."""

    def measure(self, exchange: Exchange, scope: Json) -> float | None:
        wanted = self.wanted(exchange.step, scope)
        if wanted is None:
            return None
        result = exchange.result
        return float(bool(result.valid) and exchange.step.turn.answer.is_correct(result.answer, wanted))


@dataclass(frozen=True)
class Accuracy(Choice):
    """Whether the answer is the ideal."""

    @property
    def name(self) -> str:
        return "Accuracy"

    def concerns(self, turn: Turn) -> bool:
        return turn.ideal is not None

    def wanted(self, step: Step, scope: Json) -> Any:
        return step.ideal


@dataclass(frozen=True)
class Option(Choice):
    """Whether a turn's answer is one option, given as itself or as the field of the scenario that holds it."""

    turn: str
    option: str
    is_field: bool

    @property
    def name(self) -> str:
        option = f"scenario.{self.option}" if self.is_field else self.option
        return f"The chance that {self.turn} is {option}"

    def concerns(self, turn: Turn) -> bool:
        return turn.name == self.turn

    def wanted(self, step: Step, scope: Json) -> Any:
        text = as_text(scope["scenario"].get(self.option)) if self.is_field else self.option
        return next((each for each in possible_answers(step) if as_text(each) == text), None)


@dataclass(frozen=True)
class ToolUse(Quantity):
    """Whether a turn that offers a tool calls it."""

    tool: str

    @property
    def name(self) -> str:
        return f"The chance of a call to {self.tool}"

    def concerns(self, turn: Turn) -> bool:
        return turn.tools is not None

    def is_offered(self, step: Step) -> bool:
        """Whether the step can call it."""
        return any(tool.name == self.tool for tool in step.tools)

    def measure(self, exchange: Exchange, scope: Json) -> float | None:
        return float(self.tool in (exchange.result.called or ())) if self.is_offered(exchange.step) else None


@dataclass(frozen=True)
class MeanAnswer(Quantity):
    """The number that a turn is answered with."""

    turn: str

    @property
    def name(self) -> str:
        return f"The mean of {self.turn}"

    def concerns(self, turn: Turn) -> bool:
        return turn.name == self.turn

    def measure(self, exchange: Exchange, scope: Json) -> float | None:
        answer = exchange.result.answer
        return float(answer) if isinstance(answer, NUMBERS) else None


Averages = Mapping[Quantity, float]  # the average of each, for one model in one condition


class Assumptions:
    """The values of `--assume`. A key is [MODEL:]CONDITION[.TOOL | .TURN | .TURN.OPTION]; * is any condition."""

    def __init__(self, plan: Plan, models: Sequence[str], assume: Mapping[str, float]) -> None:
        self._plan = plan
        self._conditions = [condition.name for condition in plan.protocol.conditions]
        self._given: dict[Quantity, dict[tuple[str | None, str], float]] = {}
        for key, value in assume.items():
            model = max((name for name in models if key.startswith(f"{name}:")), key=len, default=None)
            condition, _, target = key.removeprefix(f"{model}:" if model else "").partition(".")
            known = ["*", *self._conditions]
            if condition not in known:
                known += [f"{name}:{each}" for name in models for each in ("*", *self._conditions)]
                raise UsageError(f"--assume {key}: there is no such condition; {suggest(key, known)}")
            quantity = self._quantity(key, target)
            self._check_value(key, quantity, value, condition)
            self._given.setdefault(quantity, {})[model, condition] = value

    @property
    def quantities(self) -> list[Quantity]:
        """All that something is assumed of."""
        return list(self._given)

    @property
    def names_a_model(self) -> bool:
        """Whether some value is for one model only."""
        return any(model for given in self._given.values() for model, _ in given)

    def averages(self, model: str, condition: int) -> Averages:
        """What holds for one model in one condition."""
        name = self._conditions[condition]
        averages = {}
        for quantity, given in self._given.items():
            keys = [key for key in ((model, name), (None, name), (model, "*"), (None, "*")) if key in given]
            if keys and self._has(quantity, condition):
                averages[quantity] = given[keys[0]]
        return averages

    def require_all(self, model: str) -> None:
        """Refuses a condition that lacks a value which others have, or an accuracy where nothing replaces it."""
        for number, condition in enumerate(self._conditions):
            averages = self.averages(model, number)
            for quantity in self._given:
                if quantity not in averages and not isinstance(quantity, Accuracy) and self._has(quantity, number):
                    raise UsageError(f"--assume: {quantity.noun} is not given for {condition}; add it, or use *")
            for turn in self._turns(number):
                if turn.ideal and not any(isinstance(each, Choice) and each.concerns(turn) for each in averages):
                    raise UsageError(f"add --assume {condition}=ACCURACY, or '*=ACCURACY' for all the rest")

    def sentences(self, model: str, names_model: bool) -> list[str]:
        """What is assumed of one model."""
        stated: dict[Quantity, list[str]] = {}
        for number, condition in enumerate(self._conditions):
            for quantity, value in self.averages(model, number).items():
                stated.setdefault(quantity, []).append(f"{condition} {value:g}")
        owner = f" of {model}" if names_model else ""
        return [f"{quantity.name}{owner}: {', '.join(values)}." for quantity, values in stated.items()]

    def _turns(self, condition: int) -> set[Turn]:
        return {step.turn for steps in self._plan.rendering.layouts[condition] for step in steps}

    def _has(self, quantity: Quantity, condition: int) -> bool:
        return any(map(quantity.concerns, self._turns(condition)))

    def _quantity(self, key: str, target: str) -> Quantity:
        protocol = self._plan.protocol
        name, _, option = target.partition(".")
        turns = {turn.name: turn for turn in protocol.turns}
        if not target:
            return Accuracy()
        if target in protocol.presentation.tools:
            return ToolUse(target)
        if name not in turns:
            fix = suggest(name, [*turns, *protocol.presentation.tools])
            raise UsageError(f"--assume {key}: there is no turn or tool '{name}'; {fix}")
        steps = self._plan.rendering.steps_of(turns[name])
        answers = [] if turns[name].has_live_space else [each for step in steps for each in possible_answers(step)]
        options = list(dict.fromkeys(map(as_text, answers)))
        if not option:
            if not all(isinstance(each, NUMBERS) for each in answers):
                raise UsageError(f"--assume {key}: '{name}' gives no number; name an option, as {key}.{options[0]}=0.6")
            return MeanAnswer(name)
        if turns[name].answer.is_open:
            raise UsageError(f"--assume {key}: '{name}' has no list of options; run a pilot, and use --like RUN")
        fields = protocol.scenarios.fields()
        if options and option not in (*options, *fields):
            fix = suggest(option, [*options, *fields])
            raise UsageError(f"--assume {key}: '{name}' has no option '{option}'; {fix}")
        return Option(name, option, is_field=option in fields and option not in options)

    def _check_value(self, key: str, quantity: Quantity, value: float, condition: str) -> None:
        if not isinstance(quantity, MeanAnswer) and not 0 <= value <= 1:
            raise UsageError(f"--assume {key}: an accuracy or a chance is from 0 to 1, as 0.8")
        if isinstance(quantity, Accuracy):
            if not any(turn.ideal for turn in self._plan.protocol.turns):
                forms = "CONDITION.TURN.OPTION=CHANCE or CONDITION.TOOL=CHANCE"
                raise UsageError(f"--assume {key}: no turn has an ideal; write {forms}, or use --like RUN")
        elif condition != "*" and not self._has(quantity, self._conditions.index(condition)):
            raise UsageError(f"--assume {key}: {condition} has no such turn")
