"""Finds an option or a number in the text of a reply."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache
from typing import Any

from resbench.expressions.values import is_numeral
from resbench.text import one_line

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


def normalise(text: str, ignore_case: bool) -> str:
    text = one_line(unicodedata.normalize("NFC", text)).replace("\\_", "_").replace("’", "'").replace("−", "-")
    return text.casefold() if ignore_case else text


def _bare(text: str) -> str:
    bare = _LINE_MARK.sub("", text).lstrip(_WRAPPING).rstrip(_FINAL)
    return bare[1:-1].strip(_WRAPPING) if bare[:1] + bare[-1:] == "<>" else bare  # alone, < and > are not brackets


@lru_cache(maxsize=1024)
def _forms(written: tuple[str, ...], ignore_case: bool) -> list[str]:
    return [normalise(option, ignore_case) for option in written]


def whole_option(written: tuple[str, ...], ignore_case: bool, text: str) -> int | None:
    forms, text = _forms(written, ignore_case), normalise(text, ignore_case)
    if text in forms:
        return forms.index(text)
    bare = _bare(_without_emphasis(text, forms))
    matches = [index for index, form in enumerate(forms) if bare and _bare(form) == bare]
    return matches[0] if len(matches) == 1 else None


def equal_number(options: tuple[Any, ...], text: str) -> int | None:
    """YAML reads the option +1 as 1, and 0.50 as 0.5."""
    if not is_numeral(bare := _bare(text)):
        return None
    equal = (index for index, option in enumerate(options) if type(option) in (int, float) and option == float(bare))
    return next(equal, None)


def _without_emphasis(text: str, forms: list[str]) -> str:
    """So that "**strongly** agree" is not "agree"."""
    return text if any(map(_EMPHASIS.search, forms)) else _EMPHASIS.sub("", text)


def option_in_prose(written: tuple[str, ...], ignore_case: bool, reply: str) -> int | None:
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


def number_in_prose(text: str) -> int | float | None:
    """The one distinct number in a text."""
    found = {_value(match) for match in _NUMBER_IN_PROSE.finditer(text)}
    return found.pop() if len(found) == 1 else None
