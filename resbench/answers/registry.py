"""Finds the kind that an `answer` names."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec

from resbench.answers.base import AnswerType
from resbench.answers.text import FreeText
from resbench.problems import Problems
from resbench.source.strict_yaml import Node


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
    named = [kind for key in node.children if key != inside and (kind := _answer_type(key))]
    for answer_type in named:
        if answer_type.wraps_another:
            return answer_type.load(node, problems)
    if len(named) > 1:
        problems.add(node.place, f"the answer has both {' and '.join(each.kind for each in named)}", "keep one")
    answer_type = named[0] if named else FreeText
    if node.value_of("anywhere") and not answer_type.reads_prose:
        problems.add(node["anywhere"].place, "`anywhere` goes only with a choice, a number or a list", "remove it")
    return answer_type.load(node, problems)


@cache
def _answer_type(key: str) -> type[AnswerType] | None:
    """The kind that a key names, which is in the module of that name. None for a key such as `labels`."""
    module = f"resbench.answers.{key}"
    if not find_spec(module):
        return None
    import_module(module)
    return next(each for each in AnswerType.__subclasses__() if each.kind == key)


def _refuse_keys(node: Node, keys: tuple[str, ...], owner: str, problems: Problems) -> None:
    for key in keys:
        if child := node.get(key):
            problems.add(child.place, f"`{key}` belongs only to {owner}", "remove it here")
