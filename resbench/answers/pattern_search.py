"""Finds the match of a user's regular expression that gives a reply's answer."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from resbench.answers.pattern_example import can_capture
from resbench.expressions import EvaluationError
from resbench.expressions.guards import MAX_SECONDS, compile_pattern
from resbench.text import shorten

_NEARBY = 60  # characters
_BOLD_MARK = re.compile(r"(?<![0-9])\*\*|\*\*(?![0-9])")
_LETTER = r"[^\W\d_\u0e00-\ud7ff]"  # of a script that puts spaces between words
_WITHIN_A_WORD = re.compile(rf"(?<={_LETTER}){_LETTER}|(?<=\d)(?:\.?\d|,\d{{3}})|(?<=\d\.)\d|(?<=\d,)\d{{3}}")
_AFTER_A_MINUS = re.compile(r"(?<=[-−])(?<![\w)%-][-−])\d")
_QUOTES_AN_EXAMPLE = re.compile(
    r"""\b(?:such as|for example|for instance|e\.g\.|(?:line|format) like)[:,]? ["'“‘`]\Z""", re.IGNORECASE
)
_ALTERNATIVES = re.compile(
    r"""
    (?<!\w) (?<!\d\.) (?=
        (?P<first> \w{1,40}+ (?:\.\d++)? )
        (?: [)\]"'*%]{0,3} ,?\ or\ (?:maybe\ |perhaps\ |possibly\ )? [(\["'*$]{0,3}
          | (?<=\d) %? (?: [-–—~] | \ to\ ) \$? (?=\d++(?!-\d))    # a range, but no date
          | (?<=\d) %?\ [-–—]\ \$? (?=[\d.]++%?(?:[/\n]|\ out\ of|\Z))    # but not "7 - 3 flaws"
          | (?<=\b[a-z]) \)? (?: \ ?[/&]\ ? | ,?\ and\ | ,\ ? ) \(? (?=[a-z]\)?(?:[.,;]\s|\.?\n|\.?\Z))
        )
        (?P<second> \w{1,40}+ (?:\.\d++)? )
    )
    """,
    re.VERBOSE | re.IGNORECASE,
)


@lru_cache(maxsize=256)
def captured_span(pattern: str, text: str, ignore_case: bool, takes_first: bool) -> slice | None:
    """What the first group captures in the last match, or in the first. None if that is no whole, single answer."""
    match = None
    try:
        for found in compile_pattern(pattern, ignore_case).finditer(text, timeout=MAX_SECONDS):
            if _is_incidental(found):
                continue
            match = found
            if takes_first:
                break
    except TimeoutError:
        message = f"the pattern {shorten(pattern)} backtracks past the limit of {MAX_SECONDS:g} seconds"
        raise EvaluationError(message, "remove the repeat inside a repeat") from None
    if match is None or match[1] is None:
        return None
    if _splits_a_word(match) or _loses_its_sign(match) or _is_one_of_two(match, pattern, ignore_case):
        return None
    return slice(*match.span(1))


def captured_span_despite_bold(pattern: str, text: str, ignore_case: bool, takes_first: bool) -> slice | None:
    """The same, with bold marks passed over, so that `Answer: (.*)` also matches `**Answer:** B`."""
    span = captured_span(pattern, _BOLD_MARK.sub("", text), ignore_case, takes_first)
    if span is None:
        return None
    start = span.start
    stop = span.stop
    for mark in _BOLD_MARK.finditer(text):
        if mark.start() <= start:
            start += len(mark[0])
        if mark.start() < stop:
            stop += len(mark[0])
    return slice(start, stop)


def _is_incidental(match: Any) -> bool:
    """Whether a match is no attempt at an answer, so that another may count."""
    if not match[0] and not match[1]:  # (.*) also matches the nothing at the end of a reply
        return True
    if match.span() == match.span(1):
        return _splits_a_word(match)  # the "no" in "know"
    start = match.start()
    return _QUOTES_AN_EXAMPLE.search(match.string, max(0, start - 20), start) is not None


def _open_edges(match: Any) -> set[int]:
    """The ends of the group at which the pattern does not say what comes next to it."""
    return set(match.span()) & set(match.span(1))


def _splits_a_word(match: Any) -> bool:
    """Whether the group stops within a word or a number."""
    return any(_WITHIN_A_WORD.match(match.string, edge) for edge in _open_edges(match))


def _loses_its_sign(match: Any) -> bool:
    """Whether the group is the 3 of -3."""
    return match.start() == match.start(1) and _AFTER_A_MINUS.match(match.string, match.start()) is not None


def _is_one_of_two(match: Any, pattern: str, ignore_case: bool) -> bool:
    """Whether the group is only one side of a range or of an alternative, as in "3-4" and "A or B"."""
    edges = _open_edges(match)
    start, end = match.span(1)
    for pair in _ALTERNATIVES.finditer(match.string, max(0, start - _NEARBY), end + _NEARBY):
        if end in edges and pair.end("first") == end:
            other = pair["second"]
        elif start in edges and pair.start("second") == start:
            other = pair["first"]
        else:
            continue
        are_numbers = pair["first"][0].isdigit() and pair["second"][0].isdigit()
        if pair["first"] != pair["second"] and (are_numbers or can_capture(pattern, other, ignore_case)):
            return True
    return False
