"""The kinds of answer. Each is a module named after its key under `answer`, with one subclass of AnswerType."""

from __future__ import annotations

import pkgutil
from functools import cache
from importlib import import_module

from resbench.answers.base import AnswerType
from resbench.answers.text import FreeText
from resbench.problems import Problems
from resbench.source.strict_yaml import Node


@cache
def answer_types() -> dict[str, type[AnswerType]]:
    """Every kind of answer, by its key."""
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return {each.kind: each for each in AnswerType.__subclasses__()}


def load_answer(node: Node, problems: Problems) -> AnswerType:
    """Reads the `answer` of a turn."""
    kinds = [key for key in node.children if key in answer_types()]
    if len(kinds) > 1:
        problems.add(node.place, f"the answer has both {' and '.join(kinds)}", "keep one")
    answer_type = answer_types()[kinds[0]] if kinds else FreeText
    if node.value_of("anywhere") and not answer_type.reads_prose:
        problems.add(node["anywhere"].place, "`anywhere` goes only with a choice or a number", "remove it")
    return answer_type.load(node, problems)
