"""Reads the answer out of a reply's text."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache, partial
from typing import Any, NamedTuple

from resbench.expressions import EvaluationError
from resbench.expressions.guards import search
from resbench.expressions.values import is_numeral, show
from resbench.problems import suggest
from resbench.protocol.presentation import Answer
from resbench.text import as_text, one_line

_WRAPPING = " \t\r\n\u00a0*_`\"'“”‘’«»„()[]{}「」（）"
_FINAL = _WRAPPING + ".,;:!?…。！？"
_LINE_MARK = re.compile(r"\A(?:#+ +|[->•+] +(?=[\W_]*[^\W\d_]))")
_NUMBER = r"([-+−–]?)[$€£¥]?([-−]?)((?:[1-9][0-9]{0,2}(?:,[0-9]{3}){1,30}|[0-9]{1,99})(?:\.[0-9]+)?|\.[0-9]+)(?: ?%)?"
# A hyphen or apostrophe joins two words into one token. So do the marks in 3,5 and 1:30 and 7/10.
_TOKEN_START = re.compile(
    r"(?<![^\W_])(?<![^\W_]_)(?<![^\W_][-–−'’])(?!(?<=\d[.,:/])\d)"
    r"(?!(?<=[-−.])(?<!\.\.)\d)(?!(?<=\.)\.\d)"  # -5 and .5 do not hold a 5, but "well...5" does
)
_TOKEN_END = re.compile(r"(?![^\W_])(?!_+[^\W_])(?![-–−'’][^\W_])(?!(?<=\d)[.,:/]\d)")
_WHOLE_NUMBER = re.compile(_NUMBER)
_NUMBER_IN_PROSE = re.compile(rf"{_TOKEN_START.pattern}(?>{_NUMBER}){_TOKEN_END.pattern}")
# "a hard one" is not the option A, but "a or b" names it.
_ARTICLE = re.compile(r"\ba(?= (?!(?:and|as|because|but|is|nor|not|or|over|seems|since|than|vs|was|would)\b)[a-z])")
_EMPHASIS = re.compile(r"(?<!\w)(?<![*`])[*_`]++|(?<![*_`])[*_`]++(?![^\W_])")


Bounds = tuple[float | None, float | None]


class Parsed(NamedTuple):
    answer: Any
    label: str | None = None
    in_prose: bool = False


def without_reasoning(reply: str) -> str:
    return reply.partition("</think>")[2].strip() if reply.lstrip().startswith("<think>") else reply


def parse(answer: Answer, options: tuple[Any, ...], bounds: Bounds, reply: str) -> Parsed | None:
    """None if the reply is invalid."""
    text = without_reasoning(reply).strip()
    if answer.kind == "choice":
        return _choice(answer, options, text)
    if answer.kind == "exact":
        return Parsed(answer.text) if same_text(text, answer.text, answer.ignore_case) else None
    if answer.kind == "number":
        return _number(answer, bounds, text)
    if answer.kind == "pattern":
        return _pattern(answer, text)
    return Parsed(text) if text else None


def same_text(first: str, second: str, ignore_case: bool) -> bool:
    return first == second or (ignore_case and first.casefold() == second.casefold())


def spellings(answer: Answer, options: tuple[Any, ...]) -> tuple[str, ...]:
    """What the model would write for each option."""
    return answer.labels[: len(options)] or tuple(map(as_text, options))


def normalise(text: str, ignore_case: bool) -> str:
    text = one_line(unicodedata.normalize("NFC", text)).replace("\\_", "_").replace("’", "'").replace("−", "-")
    return text.casefold() if ignore_case else text


def _bare(text: str) -> str:
    bare = _LINE_MARK.sub("", text).lstrip(_WRAPPING).rstrip(_FINAL)
    return bare[1:-1].strip(_WRAPPING) if bare[:1] + bare[-1:] == "<>" else bare  # alone, < and > are not brackets


def _choice(answer: Answer, options: tuple[Any, ...], text: str) -> Parsed | None:
    written = spellings(answer, options)
    index = written.index(text) if text in written else _whole(written, answer.ignore_case, text)
    if index is None and not answer.labels:
        index = _equal_number(options, text)
    in_prose = False
    if index is None and answer.anywhere:
        index, in_prose = _in_prose(written, answer.ignore_case, text), True
    return None if index is None else Parsed(options[index], written[index] if answer.labels else None, in_prose)


@lru_cache(maxsize=1024)
def _forms(written: tuple[str, ...], ignore_case: bool) -> list[str]:
    return [normalise(option, ignore_case) for option in written]


def _whole(written: tuple[str, ...], ignore_case: bool, text: str) -> int | None:
    forms, text = _forms(written, ignore_case), normalise(text, ignore_case)
    if text in forms:
        return forms.index(text)
    bare = _bare(_without_emphasis(text, forms))
    matches = [index for index, form in enumerate(forms) if bare and _bare(form) == bare]
    return matches[0] if len(matches) == 1 else None


def _equal_number(options: tuple[Any, ...], text: str) -> int | None:
    """YAML reads the option +1 as 1, and 0.50 as 0.5."""
    if not is_numeral(bare := _bare(text)):
        return None
    equal = (index for index, option in enumerate(options) if type(option) in (int, float) and option == float(bare))
    return next(equal, None)


def _without_emphasis(text: str, forms: list[str]) -> str:
    """So that "**strongly** agree" is not "agree"."""
    return text if any(map(_EMPHASIS.search, forms)) else _EMPHASIS.sub("", text)


def _in_prose(written: tuple[str, ...], ignore_case: bool, reply: str) -> int | None:
    forms = _forms(written, ignore_case)
    text = _without_emphasis(normalise(reply, False), forms)
    if ignore_case and "a" in forms and not any("a " in form for form in forms):
        text = _ARTICLE.sub("an", text)
    text = normalise(text, ignore_case)
    covered = bytearray(len(text))
    found = set()
    for index, form in sorted(enumerate(forms), key=lambda pair: -len(pair[1])):
        start = text.find(form)
        while start >= 0:
            end = start + len(form)
            if _TOKEN_START.match(text, start) and _TOKEN_END.match(text, end) and not any(covered[start:end]):
                covered[start:end] = b"\1" * len(form)
                found.add(index)
            start = text.find(form, start + 1)
    return found.pop() if len(found) == 1 else None


def read_number(text: str) -> int | float | None:
    return _value(match) if (match := _WHOLE_NUMBER.fullmatch(_bare(text))) else None


def _value(match: re.Match[str]) -> int | float:
    digits = match[3].replace(",", "")
    number = float(digits) if "." in digits else int(digits)
    return -number if match[1].strip("+") or match[2] else number


def _number(answer: Answer, bounds: Bounds, text: str) -> Parsed | None:
    number, in_prose = read_number(text), False
    if number is None and answer.anywhere:
        found = {_value(match) for match in _NUMBER_IN_PROSE.finditer(text)}
        number, in_prose = found.pop() if len(found) == 1 else None, True
    return Parsed(number, None, in_prose) if number is not None and within_bounds(bounds, number) else None


def within_bounds(bounds: Bounds, number: float) -> bool:
    low, high = bounds
    return (low is None or number >= low) and (high is None or number <= high)


def checked_bound(value: Any) -> float:
    number = read_number(value) if isinstance(value, str) else value  # a table's values are text
    if isinstance(number, bool) or not isinstance(number, int | float):
        raise EvaluationError(f"the bound {show(value)} is not a number", "give every cell of this turn one")
    return number


@lru_cache(maxsize=4096)
def _pattern(answer: Answer, text: str) -> Parsed | None:
    """Raises if the pattern runs away: that is the protocol's fault, and must not pass as an invalid reply."""
    match = search(answer.text, text, answer.ignore_case)
    return Parsed(match[1]) if match and match[1] is not None else None


def ideal_for(answer: Answer, options: tuple[Any, ...], bounds: Bounds, ideal: Any) -> Any:
    """The ideal, spelt as the parser would give it."""
    if ideal is None or isinstance(ideal, list | dict) or not as_text(ideal).strip():
        raise EvaluationError(
            f"the ideal is {'null' if ideal is None else show(ideal)}",
            "give every cell of this turn one ideal, or drop `ideal` and compare `.answer` in a metric",
        )
    if answer.kind == "choice":
        written = as_text(ideal)
        for spell in (str, partial(normalise, ignore_case=False)):  # a cell of a table may have a stray space
            for option in options:
                if spell(as_text(option)) == spell(written):
                    return option
        if (index := _equal_number(options, written)) is not None:
            return options[index]
        fix = suggest(written, map(as_text, options))
        if written in answer.labels:
            fix = "give the option itself, not its label"
        raise EvaluationError(f"the ideal {show(ideal)} is not one of the options", fix)
    if answer.kind == "number":
        number = read_number(ideal) if isinstance(ideal, str) else ideal
        if number is None or not within_bounds(bounds, number):
            raise EvaluationError(f"the ideal {ideal!r} is not a number within the bounds", "correct one of them")
        return number
    if answer.kind == "exact" and not same_text(as_text(ideal), answer.text, answer.ignore_case):
        raise EvaluationError(f"the ideal {ideal!r} is not the exact text, so nothing is correct", "spell them alike")
    return as_text(ideal).strip()


def checked_options(answer: Answer, options: Any) -> tuple[Any, ...]:
    if not isinstance(options, list | tuple) or not options:
        raise EvaluationError(f"the options are {show(options)}", 'give a list, as choice: "[scenario.a, scenario.b]"')
    if any(not isinstance(option, str | int | float) or not as_text(option).strip() for option in options):
        raise EvaluationError(
            f"an option is empty or is not one value in {show(options)}", "fill it in, or filter it out"
        )
    if answer.labels and len(answer.labels) < len(options):
        raise EvaluationError(f"there are {len(options)} options but {len(answer.labels)} labels", "add labels")
    for written in {tuple(map(as_text, options)), spellings(answer, tuple(options))}:
        if len({normalise(option, answer.ignore_case and not answer.labels) for option in written}) < len(options):
            raise EvaluationError(f"two of the options {list(written)} read the same", "make them differ")
    return tuple(options)
