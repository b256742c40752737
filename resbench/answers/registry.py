"""Finds the kind that an `answer` names."""

from __future__ import annotations

import pkgutil
from dataclasses import replace
from functools import cache
from importlib import import_module

from resbench.answers.base import AnswerType
from resbench.answers.text import FreeText
from resbench.problems import Problems
from resbench.source.strict_yaml import Node


@cache
def answer_types() -> dict[str, type[AnswerType]]:
    """Every kind of answer, by its key."""
    package = import_module("resbench.answers")
    for module in pkgutil.iter_modules(package.__path__):
        import_module(f"{package.__name__}.{module.name}")
    return {each.kind: each for each in AnswerType.__subclasses__()}


def load_answer(node: Node, problems: Problems) -> AnswerType:
    """Reads the `answer` of a turn."""
    _refuse_keys(node, ("required",), "a field", problems)
    answer = load_kind(node, problems)
    if node.value_of("truncated") == "parse":
        return replace(answer, parses_truncated=True)
    return answer


def load_part(node: Node, problems: Problems, is_field: bool) -> AnswerType:
    """Reads the rule for a field, or for the items of a list."""
    _refuse_keys(node, ("logprobs", "truncated", "enforce"), "the whole answer", problems)
    if not is_field:
        _refuse_keys(node, ("required",), "a field", problems)
    return load_kind(node, problems)


def load_kind(node: Node, problems: Problems, inside: str | None = None) -> AnswerType:
    """Hands a mapping to the kind that it names. `inside` is the key of a kind that wraps this one."""
    named = [answer_types()[key] for key in node.children if key in answer_types() and key != inside]
    for answer_type in named:
        if answer_type.wraps_another:
            return answer_type.load(node, problems)
    if len(named) > 1:
        problems.add(node.place, f"the answer has both {' and '.join(each.kind for each in named)}", "keep one")
    answer_type = named[0] if named else FreeText
    if node.value_of("anywhere") and not answer_type.reads_prose:
        problems.add(node["anywhere"].place, "`anywhere` goes only with a choice, a number or a list", "remove it")
    return answer_type.load(node, problems)


def _refuse_keys(node: Node, keys: tuple[str, ...], owner: str, problems: Problems) -> None:
    for key in keys:
        if child := node.get(key):
            problems.add(child.place, f"`{key}` belongs only to {owner}", "remove it here")
