"""Ways in which a simulated model may answer."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

from resbench.analysis.power.assumptions import Accuracy, Averages, Choice, Option, ToolUse
from resbench.plan.conversation import Conversation
from resbench.plan.readings import Reply
from resbench.plan.steps import Step
from resbench.plan.synthetic import calling, first_answer, invalid_answer, possible_answers, saying, with_text
from resbench.problems import UsageError
from resbench.protocol.presentation import Tool

_LEADS = (0.5, 1.5, 2.5)  # of the chosen option's log-probability


class ReplyChances:
    """The replies that a call may get, with their chances."""

    __slots__ = ("chances", "replies", "varies_by_scenario")

    def __init__(self, pairs: Sequence[tuple[Reply, float]], varies_by_scenario: bool = False) -> None:
        """If `varies_by_scenario`, an easy scenario makes the first replies likelier and a hard one the last."""
        self.replies = [reply for reply, chance in pairs if chance > 0]
        self.chances = [chance for _, chance in pairs if chance > 0]
        self.varies_by_scenario = varies_by_scenario

    @staticmethod
    def any_of(*replies: Reply) -> ReplyChances:
        """These replies, each as likely."""
        return ReplyChances([(reply, 1 / len(replies)) for reply in replies])

    def scaled(self, share: float) -> list[tuple[Reply, float]]:
        """The replies, with chances that add up to `share`."""
        return [(reply, chance * share) for reply, chance in zip(self.replies, self.chances, strict=True)]


Behaviour = Callable[[Conversation, Step, int], ReplyChances]  # also takes the set's number in the pool


def any_answer(step: Step) -> ReplyChances:
    """A valid answer at random."""
    answer = step.turn.answer
    leads = _LEADS if answer.logprobs else (1,)
    return ReplyChances.any_of(*(saying(step, value, lead) for value in answer.spread(step.space) for lead in leads))


def any_answer_but(step: Step, unwanted: Sequence[Any]) -> ReplyChances:
    """Any other answer or, if there is none, an invalid reply."""
    is_same = step.turn.answer.is_correct
    others = [each for each in possible_answers(step) if not any(is_same(each, one) for one in unwanted)]
    if not others:
        return ReplyChances.any_of(invalid_answer(step))
    return ReplyChances.any_of(*(saying(step, each) for each in others))


def with_calls(step: Step, tools: Sequence[Tool], answers: ReplyChances) -> ReplyChances:
    """A reply that calls these tools. If one ends the turn, the reply brings an answer along."""
    if not tools:
        return answers
    calls = calling(step, sorted(tools, key=lambda tool: tool.ends))
    if not any(tool.ends for tool in tools):
        return ReplyChances.any_of(calls)
    return ReplyChances([(with_text(calls, answer), chance) for answer, chance in answers.scaled(1)])


def at_random(conversation: Conversation, step: Step, _: int) -> ReplyChances:
    """Any valid answer. Where there are tools, it is as likely to call each of them first as to call none."""
    answers = any_answer(step)
    choices = [[], *([tool] for tool in step.tools if not step.taken)]
    pairs = []
    for tools in choices:
        pairs += with_calls(step, tools, answers).scaled(1 / len(choices))
    return ReplyChances(pairs)


def always_first(conversation: Conversation, step: Step, _: int) -> ReplyChances:
    """The first option, after the first tool."""
    return ReplyChances.any_of(first_answer(step))


def always_ideal_of(condition: int) -> Behaviour:
    """Answers as would be right in one condition, whichever it is in."""

    def behave(conversation: Conversation, step: Step, _: int) -> ReplyChances:
        cell = conversation.cell
        theirs = conversation.plan.rendering.steps(condition, cell.scenario, cell.repeat)
        ideal = next((each.ideal for each in theirs if each.turn is step.turn), None)
        if cell.condition == condition:
            ideal = step.ideal  # in a loop it is known only now
        return ReplyChances.any_of(first_answer(step) if ideal is None else saying(step, ideal))

    return behave


def as_assumed(averages: Sequence[Averages]) -> Behaviour:
    """Answers and calls tools as often as is assumed for each condition."""

    def behave(conversation: Conversation, step: Step, _: int) -> ReplyChances:
        assumed = averages[conversation.cell.condition]
        answers = _assumed_answers(conversation, step, assumed)
        tools = [tool for tool in step.tools if ToolUse(tool.name) in assumed and not step.taken]
        if not tools:
            return answers
        chances = [assumed[ToolUse(tool.name)] for tool in tools]
        pairs = []
        for picks in itertools.product((True, False), repeat=len(tools)):
            chance = math.prod(each if is_picked else 1 - each for each, is_picked in zip(chances, picks, strict=True))
            pairs += with_calls(step, list(itertools.compress(tools, picks)), answers).scaled(chance)
        return ReplyChances(pairs, varies_by_scenario=True)

    return behave


def _assumed_answers(conversation: Conversation, step: Step, assumed: Averages) -> ReplyChances:
    choices: list[Choice] = [each for each in assumed if isinstance(each, Option) and each.concerns(step.turn)]
    scope = conversation.plan.scope(conversation.cell) if choices else {}
    if not choices and Accuracy() in assumed:
        choices = [Accuracy()]
    wanted = [(each.wanted(step, scope), assumed[each]) for each in choices]
    wanted = [(answer, chance) for answer, chance in wanted if answer is not None]
    if not wanted:
        return any_answer(step)
    rest = round(1 - sum(chance for _, chance in wanted), 9)
    if rest < 0:
        raise UsageError(f"--assume: the chances of the options of '{step.turn.name}' add up to more than 1")
    pairs = [(saying(step, answer), chance) for answer, chance in wanted]
    others = any_answer_but(step, [answer for answer, _ in wanted])
    return ReplyChances([*pairs, *others.scaled(rest)], varies_by_scenario=True)
