"""Finds the answer in a reply that holds more than the answer, as `anywhere: true` allows.

`passage` takes the markup off a reply. `numbers` and `options` find each mention of a possible answer in it, and
`enumerations` drops those that only number a list. `rules` decides which mention is the answer. It asks `reply` and
`ends` about each, and they know the wordings in `cues`.
"""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple


class Found(NamedTuple):
    """An answer, and where it starts in the reply."""

    value: int | float  # the number, or the option's index
    start: int


@lru_cache(maxsize=256)
def find_option(reply: str, written: tuple[str, ...], texts: tuple[str, ...], ignore_case: bool) -> Found | None:
    """The option that a reply chooses. `written` is what a model is to write; `texts` is what labels stand for."""
    if not reply:  # `validate` tries an empty reply
        return None
    # Imported here because the cues take a while to compile, and most studies never need them.
    from resbench.answers.prose.options import option_mentions
    from resbench.answers.prose.passage import Passage
    from resbench.answers.prose.rules import find_answer

    passage = Passage(reply)
    return find_answer(passage, option_mentions(passage, written, texts, ignore_case))


@lru_cache(maxsize=256)
def find_number(reply: str, top: float | None) -> Found | None:
    """The number that a reply gives as its answer. `top` is the highest that is valid, as in "4 out of 5"."""
    if not reply:
        return None
    from resbench.answers.prose.numbers import number_mentions
    from resbench.answers.prose.passage import Passage
    from resbench.answers.prose.rules import find_answer

    passage = Passage(reply)
    return find_answer(passage, number_mentions(passage, top))
