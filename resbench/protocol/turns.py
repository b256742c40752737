"""The turns of `presentation`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from resbench.answers import load_answer
from resbench.answers.text import FreeText
from resbench.expressions import Expression, Template
from resbench.model_spec import ModelSpec
from resbench.problems import Problems, suggest
from resbench.protocol.presentation import RESERVED_READINGS, Presentation, Turn
from resbench.source.files import Files
from resbench.source.nodes import claim_name, expression, template
from resbench.source.strict_yaml import Node

_RESERVED = frozenset({*RESERVED_READINGS, "system", "prompt", "model", "scenario", "condition", "repeat", "position"})

T = TypeVar("T")


def load_presentation(
    root: Node, files: Files, judges: Sequence[ModelSpec], problems: Problems, unreadable: Problems
) -> Presentation:
    """Reads `presentation`, and the top-level keys that only it uses."""
    system = None
    if node := root["presentation"].get("system"):
        system = unreadable.attempt(lambda: template(node, files), None)
    return Presentation(system, load_turns(root, files, judges, problems, unreadable))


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
        answer=load_answer(node["answer"], unreadable) if node.get("answer") else FreeText(),
        ideal=optional("ideal", expression, no_value),
        reply=optional("reply", lambda reply: template(reply, files), no_text),
        judge=node.value_of("judge"),
        place=node.place,
        answer_place=(node.get("answer") or node).place,
    )
