"""Makes up text for a regular expression, and tells what its group can capture."""

from __future__ import annotations

import re
from collections import deque
from functools import lru_cache
from typing import NamedTuple

from resbench.expressions import EvaluationError
from resbench.expressions.guards import compile_pattern

_TOKEN = re.compile(
    r"""
      \(\?[a-zA-Z]+\) | \(\?\#[^)]*\)                      # flags, or a comment
    | \( (?: \?P?<\w+> | \?<?[=!] | \?[a-zA-Z-]*[:>|] )?   # the start of a group
    | \[\^?\]?(?: \[:\w+:\] | \\. | [^\]\\] )*\]           # a class of characters
    | \\[pPN]\{[^}]*\} | \\x\w\w | \\u\w{4} | \\.          # an escape
    | (?: [*+?] | \{\d*,\d*\} | \{\d+\} )[?+]?             # a repeat
    | .
    """,
    re.VERBOSE | re.DOTALL,
)
_REPEAT = re.compile(r"[*+?]|\{(?=[\d,])(\d*)")
_CAPTURE = re.compile(r"\((\?P?<\w+>)?")
_LOOKAROUND = re.compile(r"\(\?<?[=!]")
_SCOPED_FLAGS = re.compile(r"\(\?(?:[a-zA-Z-]+:|\|)")
_NEEDS_CONTEXT = re.compile(r"\(\?<?[=!]|\\[bBGK]")
_LIKELY_CHARACTERS = "xA -.,:\n\t"
_MOST_REPEATS = 1000


class Example(NamedTuple):
    """Text that a pattern is likely to match, and what its first group then captures."""

    text: str
    group: str


@lru_cache(maxsize=1024)
def pattern_example(pattern: str, group: str | None, pick: int) -> Example:
    """`group` is the text for the first group, if it is given. `pick` is 0 for first alternatives, or -1 for last."""
    writer = _Writer(pattern, group, pick)
    try:
        text = writer.alternatives()
    except RecursionError:
        text = writer.captured
    return Example(text, writer.captured)


def can_capture(pattern: str, text: str, ignore_case: bool) -> bool:
    """Whether the first group could capture a text. Where that depends on the rest of the pattern, it could."""
    group = _first_group(pattern)
    if group is None:
        return True
    return compile_pattern(group, ignore_case).fullmatch(text) is not None


@lru_cache(maxsize=1024)
def _first_group(pattern: str) -> str | None:
    """The first group as a pattern of its own, if it has a meaning alone."""
    tokens = _TOKEN.findall(pattern)
    flags = "".join(token for token in tokens if re.fullmatch(r"\(\?[a-zA-Z]+\)", token))
    group: list[str] = []
    depth = 0
    for token in tokens:
        if _SCOPED_FLAGS.fullmatch(token) or (group and _NEEDS_CONTEXT.fullmatch(token)):
            return None
        if group or _CAPTURE.fullmatch(token):
            group.append(token)
            if token == ")":
                depth -= 1
            elif token.startswith("(") and not token.endswith(")"):
                depth += 1
            if not depth:
                break
    try:
        compile_pattern(flags + "".join(group))
    except EvaluationError:  # it refers to another group
        return None
    return flags + "".join(group)


class _Writer:
    """Goes through a pattern from left to right, writing text for each piece."""

    def __init__(self, pattern: str, group: str | None, pick: int) -> None:
        self._tokens = deque(_TOKEN.findall(pattern))
        self._is_verbose = re.match(r"\(\?[a-z]*x", pattern) is not None
        self._group = group
        self._pick = pick
        self._groups_seen = 0
        self.captured = group or ""

    def alternatives(self) -> str:
        """Text for everything up to the end of the current group."""
        branches = [""]
        with_answer = None
        while self._tokens and (token := self._tokens.popleft()) != ")":
            if token == "|":
                branches.append("")
                continue
            had_answer = self._groups_seen > 0
            branches[-1] += self._piece(token) * self._repeats()
            if self._groups_seen and not had_answer:
                with_answer = len(branches) - 1
        return branches[self._pick if with_answer is None else with_answer]

    def _piece(self, token: str) -> str:
        if self._is_verbose and token.isspace():
            return ""
        if not token.startswith("("):
            return self._character(token)
        if token.endswith(")"):
            return ""
        is_capture = _CAPTURE.fullmatch(token) is not None
        is_answer = is_capture and not self._groups_seen
        self._groups_seen += is_capture
        text = self.alternatives()
        if is_answer:
            self.captured = text if self._group is None else self._group
            return self.captured
        if _LOOKAROUND.fullmatch(token):
            return text if token == "(?<=" else ""
        return text

    def _character(self, token: str) -> str:
        """One that the token matches, or none for an anchor. A digit if one fits: a metric may want a number."""
        own = token if self._pick == 0 else token[::-1]
        digit = "1" if self._pick == 0 else "9"
        digits = "".join(filter(str.isdigit, own))
        try:
            matcher = compile_pattern(token)
        except EvaluationError:  # it refers back to a group
            return ""
        candidates = digit + digits + ("" if token.startswith("[^") else own.strip("[]")) + _LIKELY_CHARACTERS + own
        return next((each for each in candidates if matcher.fullmatch(each)), "")

    def _repeats(self) -> int:
        repeat = _REPEAT.match(self._tokens[0]) if self._tokens else None
        if not repeat:
            return 1
        self._tokens.popleft()
        return min(max(int(repeat[1] or 1), 1), _MOST_REPEATS)
