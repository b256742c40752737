"""Finds shuffles and rotations that would spoil their list, or that would all give one order."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any

from resbench.expressions.chance import Ordering
from resbench.expressions.syntax import spell
from resbench.problems import Place, Problem
from resbench.text import shorten
from resbench.version import SINCE_0_2

# An option that means "all (or none) of those above me". It is compiled on first use, as few studies shuffle.
_POINTS_UPWARD = (
    r"(?i)(?s:.{0,5}?)("  # a label may come first, as in "(D) "
    r"\b(all|none|both|neither|any|either)( of)? (the |these |those )?((options?|answers?|choices?|statements?) )?"
    r"((listed|mentioned|given) )?"
    r"(above|previous|preceding|foregoing)\b"
    r"|\b(todas|todos|ninguna|ninguno)( de)? l[ao]s (\w+ )?anteriores|\b(todas|nenhuma) d?as (\w+ )?anteriores"
    r"|\b(toutes|tous|aucune?) .{0,25}(ci-dessus|précédent)|\b(alle|keine\w*) (der )?(oben genannten|obigen)"
    r"|(以上|上述).{0,4}(都|皆|均|全)|上記.{0,3}(すべて|全て|いずれ|どれ))"
)
_UPWARD_WORDS = (
    *("above", "previous", "preceding", "foregoing", "anteriores", "ci-dessus", "précédent", "genannten", "obigen"),
    *("以上", "上述", "上記"),
)
_LONGEST_OPTION = 80
_MOST_OPTIONS = 100  # a longer list is material, and not the options of a question


def may_point_upward(text: str) -> bool:
    """Whether such an option could be somewhere in a long text. It is a quick first look."""
    return any(map(text.lower().__contains__, _UPWARD_WORDS))


def displaced(orderings: Iterable[Ordering], place: Place, where: Callable[[], str]) -> list[Problem]:
    """The problem, if an option such as "All of the above" is among the items that move."""
    for ordering in orderings:
        if len(ordering.moving) > _MOST_OPTIONS:
            continue
        for index, item in enumerate(ordering.moving):
            if text := _pointing_text(item):
                kept = len(ordering.moving) + ordering.kept - index
                if kept <= 2 and index > 0:
                    fix = f"write {ordering.name}(keep_last={kept})"
                else:
                    fix = f"write {ordering.name}(keep_last=1), with that option last in the list"
                message = f"for {where()}, `{ordering.name}` would move {shorten(text)!r} out of last place"
                return [place.problem(message, fix, SINCE_0_2)]
    return []


def _pointing_text(item: Any) -> str | None:
    """The text in an item that points to the options above it, if any does."""
    if isinstance(item, dict | list):
        parts = item.values() if isinstance(item, dict) else item
        return next(filter(None, map(_pointing_text, parts)), None)
    if not isinstance(item, str) or len(item) > _LONGEST_OPTION or item.rstrip().endswith(("?", "？")):
        return None
    return item if re.match(_POINTS_UPWARD, item) else None


def one_order_twice(name: str, first: str, place: Place, id_field: str) -> Problem:
    """The problem of a second shuffle with no key, of a list as long as an earlier one."""
    which = f"'{name}' shuffles two lists" if name == first else f"'{first}' and '{name}' shuffle lists"
    key = f"[{spell(('scenario', id_field))}, '{name}']"
    fix = f"give each its own key, as shuffled(key={key}), or both the same key to keep them in step"
    return place.problem(f"{which} of one length, which would get the same order", fix, SINCE_0_2)
