"""moving: use the methods of AnswerType."""

from typing import Any

from resbench.answers.base import AnswerSpace, AnswerType, Parsed
from resbench.answers.reasoning import split_reasoning


def parse(answer: AnswerType, options: tuple[Any, ...], bounds: Any, reply: str) -> Parsed | None:
    return answer.parse(split_reasoning(reply)[1].strip(), AnswerSpace(options, bounds))


def spellings(answer: AnswerType, options: tuple[Any, ...]) -> tuple[str, ...]:
    return answer.spellings(AnswerSpace(options))
