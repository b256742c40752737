"""A reply as plain text in sentences, and the places in it that name a possible answer."""

from __future__ import annotations

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

from resbench.answers.matching import respelt

_MARKUP = re.compile(
    r"""
      (?<![\w)*]) \*++ (?=\S) | (?<=[^\s*]) \*++ (?![\w(])    # emphasis, but not the sign in 3*4 or 3 * 4
    | (?<![\w\\]) _++ | (?<!_) _++ (?!\w|\{) | `++
    | \$++ (?![0-9.]) | (?<=\S) \$++ (?=\.(?![0-9]))          # the dollars of TeX, but not that of a price
    | \\ (?: [()\[\],;!] | (?:text|math)(?:bf|rm|it)?\ ?\{ | left\b | right\b | displaystyle\b | (?=[$%_\ ]) )
    | \{ (?=,\}) | (?<=\{,) \}                                # 7{,}250
    | (?<=\ ) \ ++
    """,
    re.VERBOSE,
)
_SENTENCE_END = re.compile(r"""(?<!\bvs)(?<!\be\.g)(?<!\bi\.e)[.!?]["')]?[ \n]\s*+|\n\s*+""")
_FAREWELL = re.compile(
    r"(?<=[.!\n]) ?(?:(?:I h|H)ope th|(?:Please l|L)et me know|Is there anything|Do you (?:have|want)|Would you like)"
    r"[a-zA-Z ,']*+[.!?]?(?:\s+(?:Let me|Please|Is there|If you|Feel free)[a-zA-Z ,']*+[.!?]?)?\Z"
)
_QUESTION = re.compile(r"\n(?:Q|Question|Problem)(?: (?!1:)[0-9]{1,3})?:")
_HEADING = re.compile(r"(?:^#[^\n]{0,80}|:)\s{0,3}\Z", re.MULTILINE)
_LEAD_IN = re.compile(r"(?:Sure|Certainly|Of course|Okay)\b[^\n0-9]{0,80}\s*|.{0,200}:\s*")
_NEARBY = 100  # characters. Looking no further than this around a mention keeps the time linear.


@dataclass(frozen=True, slots=True)
class Mention:
    """A place in a passage that names an option or a number."""

    start: int
    end: int
    value: int | float | None  # the number, or the option's index. None if it cannot be an answer, as √2 or 5-7
    is_loose: bool = False  # it may be an ordinary word or a name, as in "point B"
    is_label: bool = False  # it is written as the label of an option, as in "(B)" or "B. Paris"
    is_result: bool = False  # it ends a calculation
    is_operand: bool = False  # it is a part of a calculation

    @property
    def span(self) -> tuple[int, int]:
        """Its start and end."""
        return self.start, self.end


def plain(text: str) -> str:
    """The text without Markdown and TeX marks, and with plain digits, letters, signs and spaces."""
    return _MARKUP.sub("", respelt(text))


def _start_of_a_new_question(text: str) -> int | None:
    """A question that follows a heading, or only a greeting, is the reply's own, repeated."""
    for question in _QUESTION.finditer(text):
        start = question.start()
        if not _LEAD_IN.fullmatch(text, 0, start) and not _HEADING.search(text, max(0, start - _NEARBY), start):
            return start
    return None


class Passage:
    """The plain text of a reply, without a closing offer of help, or a next question that the model made up.

    Every position is an index into `text`.
    """

    def __init__(self, reply: str) -> None:
        self._reply = respelt(reply)
        text = _MARKUP.sub("", self._reply).rstrip()
        text = text[: _start_of_a_new_question(text)].rstrip()
        if farewell := _FAREWELL.search(text, max(1, len(text) - 3 * _NEARBY)):
            text = text[: farewell.start()].rstrip()
        self.text = text
        self.lower = self.text.lower()

    def before(self, position: int) -> str:
        """The text just before a position, in lower case. The start of the reply looks like the start of a line."""
        if position < _NEARBY:
            return "\n" + self.lower[:position]
        return self.lower[position - _NEARBY : position]

    def after(self, position: int) -> str:
        """The text just after a position, in lower case. The end of the reply looks like the end of a line."""
        if position + _NEARBY > len(self.lower):
            return self.lower[position:] + "\n"
        return self.lower[position : position + _NEARBY]

    def sentence_number(self, position: int) -> int:
        """Which sentence holds a position, counted from 0. Each line starts a new one."""
        return bisect_right(self._sentence_starts, position) - 1

    @property
    def sentence_count(self) -> int:
        """How many sentences there are."""
        return len(self._sentence_starts)

    def sentence(self, position: int) -> tuple[str, str]:
        """The parts of a sentence before and after a position, in lower case, and cut short if they are very long."""
        number = self.sentence_number(position)
        start = self._sentence_starts[number]
        end = self._sentence_starts[number + 1] if number + 1 < self.sentence_count else len(self.text)
        reach = 3 * _NEARBY
        return self.lower[max(start, position - reach) : position], self.lower[position : min(end, position + reach)]

    def is_bold(self, position: int) -> bool:
        """Whether bold type starts at a position."""
        return position in self._bold_marks

    def position_in_reply(self, position: int) -> int:
        """Where a character of the plain text stands in the reply as it was written."""
        for markup in _MARKUP.finditer(self._reply):
            if markup.start() > position:
                break
            position += len(markup[0])
        return position

    @cached_property
    def _sentence_starts(self) -> list[int]:
        return [0, *(end.end() for end in _SENTENCE_END.finditer(self.text))]

    @cached_property
    def _bold_marks(self) -> set[int]:
        positions = set()
        removed = 0
        for markup in _MARKUP.finditer(self._reply):
            if markup[0].startswith("**"):
                positions.add(markup.start() - removed)
            removed += len(markup[0])
        return positions
