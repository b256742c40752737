"""The turns of `presentation`."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from resbench.expressions import EvaluationError, Expression, Template
from resbench.expressions.guards import compile_pattern, search
from resbench.model_spec import ModelSpec
from resbench.problems import Problems, suggest
from resbench.protocol.presentation import READINGS, Answer, Turn
from resbench.source.files import Files
from resbench.source.nodes import claim_name, expression, template
from resbench.source.strict_yaml import Node

_RESERVED = frozenset({*READINGS, "system", "prompt", "model", "scenario", "condition", "repeat", "position"})
# Replies on which a pattern with a repeat inside a repeat backtracks without end.
_HARD_REPLIES = tuple(unit * 60 + "\x00" for unit in ("a", "x", "A", "1", "ab", "a ", "word, "))

T = TypeVar("T")


def load_turns(
    root: Node, files: Files, judges: Sequence[ModelSpec], problems: Problems, unreadable: Problems
) -> tuple[Turn, ...]:
    turns: list[Turn] = []
    for node in root["presentation"]["turns"]:
        name = node["name"]
        claim_name(name.value.lower(), name.place, [turn.name.lower() for turn in turns], _RESERVED, unreadable)
        turns.append(turn := _turn(node, len(turns), files, unreadable))
        if turn.judge is not None and turn.judge not in (names := [judge.name for judge in judges]):
            fix = suggest(turn.judge, names) if names else "declare it under `judges`"
            unreadable.add(node["judge"].place, f"there is no judge '{turn.judge}'", fix)
        if turn.judge and turn.reply:
            problems.add(node["reply"].place, "a judge's reply cannot be scripted", "remove `reply` or `judge`")
    if all(turn.judge for turn in turns):
        problems.add(turns[0].place, "every turn is a judge's, so the models are never asked", "add a turn for them")
    return tuple(turns)


def _turn(node: Node, number: int, files: Files, unreadable: Problems) -> Turn:
    def optional(key: str, load: Callable[[Node], T], stand_in: T) -> T | None:
        return unreadable.attempt(lambda: load(node[key]), stand_in) if node.get(key) else None

    no_text, no_value = Template("", node.place), Expression("none", node.place)
    return Turn(
        name=node["name"].value,
        number=number,
        prompt=unreadable.attempt(lambda: template(node["prompt"], files), no_text),
        when=optional("when", expression, no_value),
        answer=_answer(node["answer"], unreadable) if node.get("answer") else Answer(),
        ideal=optional("ideal", expression, no_value),
        reply=optional("reply", lambda reply: template(reply, files), no_text),
        judge=node.value_of("judge"),
        place=node.place,
        answer_place=(node.get("answer") or node).place,
    )


def _answer(node: Node, problems: Problems) -> Answer:
    kinds: list[Any] = [kind for kind in ("exact", "choice", "number", "pattern") if node.get(kind)]
    if len(kinds) > 1:
        problems.add(node.place, f"the answer has both {' and '.join(kinds)}", "keep one")
    kind: Any = kinds[0] if kinds else "text"
    if node.value_of("anywhere") and not {"choice", "number"} & set(kinds):
        problems.add(node["anywhere"].place, "`anywhere` goes only with a choice or a number", "remove it")
    low, high = (_bound(node.entries("number").get(key), problems) for key in ("min", "max"))
    if isinstance(low, int | float) and isinstance(high, int | float) and low > high:
        problems.add(node["number"].place, "min is above max", "swap them")
    if kind == "pattern":
        _check_pattern(node["pattern"], problems)
    if kind == "exact" and not node["exact"].spelling.strip():
        problems.add(node["exact"].place, "the exact text is empty", "fill it in")
    choice: Expression | tuple[Any, ...] = ()
    if kind == "choice":
        choice = problems.attempt(lambda: _choice(node["choice"]), choice)
    text = node[kind].spelling if kind in ("exact", "pattern") else ""
    return Answer(
        kind=kind,
        text=text.strip() if kind == "exact" else text,
        choice=choice,
        labels=tuple(map(str, node.value_of("labels", ()))),
        minimum=low,
        maximum=high,
        anywhere=node.value_of("anywhere", False),
        ignore_case=node.value_of("ignore_case", kind == "choice"),
        logprobs=node.value_of("logprobs", False),
    )


def _bound(node: Node | None, problems: Problems) -> float | Expression | None:
    if node is None or not isinstance(node.value, str):
        return node.value if node else None
    bound: Expression | None = problems.attempt(lambda: expression(node), None)
    return bound


def _choice(node: Node) -> Expression | tuple[Any, ...]:
    if node.spelling:
        return expression(node)
    for option in node:
        if re.match(r"(scenario|condition)[.\[]\w|\{\{", option.spelling):
            fix = 'to compute the options, quote the whole list: choice: "[scenario.a, scenario.b]"'
            raise option.place.refuse(f"the option '{option.spelling}' would be taken as that very text", fix)
    return tuple(node.value)


def _check_pattern(node: Node, problems: Problems) -> None:
    try:
        if not compile_pattern(node.value).groups:
            problems.add(node.place, "the pattern has no group to give the answer", "put the answer's part in ( )")
        for reply in _HARD_REPLIES:
            search(node.value, reply)
    except EvaluationError as error:
        problems.add(node.place, error.message, error.fix)
    if "\b" in node.value:
        problems.add(node.place, "in double quotes, YAML reads \\b as a backspace", "use single quotes")
