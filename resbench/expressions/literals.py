"""Finds the literals that a value can never equal or contain."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from resbench.expressions.shapes import Shape
from resbench.problems import closest, suggest
from resbench.text import as_text, listing

Slip = tuple[str, str]  # what is wrong, and the fix


def comparison_slips(name: str, shape: Shape, literal: Any, must_occur: bool) -> Iterator[Slip]:
    """What is wrong with comparing the value called `name` with this literal. `must_occur` for a test of equality."""
    taken = shape.values() if shape.values else ()
    if literal is None or not taken:
        return
    is_text = isinstance(literal, str)
    if all(isinstance(value, str) != is_text for value in taken):
        if is_text:
            yield f"{name} is not text, so it is never {literal!r}", "remove the quotes"
        else:
            fix = f"write '{as_text(literal)}' in quotes, or convert with `| int` or `| float`"
            yield f"{name} is text, but is compared with {as_text(literal)}", fix
    elif must_occur and not shape.open_ended and literal != "" and literal not in taken:
        known = _known(shape)
        if not shape.typos_only or (is_text and closest(literal, known)):
            yield f"{name} is never {literal!r}", suggest(as_text(literal), known)


def open_answer_slip(name: str, literal: str) -> Slip:
    """A misspelt literal, or a reply in another letter case, would silently be false."""
    message = f"{name} can be any text, so comparing it with {literal!r} cannot be checked"
    return message, f"list the answers, as in `answer: {{pattern: '…', choice: [{literal}, …]}}`, or test `.text`"


def fragment_slips(name: str, shape: Shape, literal: Any) -> Iterator[Slip]:
    """`'slef' in condition.name` is a typo too."""
    if shape.values is None or shape.typos_only or not isinstance(literal, str):
        return
    known = _known(shape)
    if not any(literal in value for value in known):
        yield f"{name} never has {literal!r} in it", f"its values are {listing(known)}"


def is_search_by_mistake(shape: Shape) -> bool:
    """Whether `value in 'text'` was meant as `value in ['text']`. With single letters, `in 'AB'` is a list."""
    if shape.values is None or shape.open_ended:
        return False
    return not all(isinstance(value, str) and len(value) == 1 for value in shape.values())


def _known(shape: Shape) -> list[str]:
    return sorted(set(map(as_text, shape.values() if shape.values else ())))
