"""Reads a reply that is one option or one number, with nothing around it but marks."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache
from typing import Any

from resbench.answers.prose.numbers import NUMERAL, numeral_value
from resbench.answers.prose.passage import respelt
from resbench.expressions.values import is_numeral
from resbench.text import one_line

_WRAPPING = " \t\r\n\u00a0*_`\"'“”‘’«»„()[]{}「」（）"
_FINAL = _WRAPPING + ".,;:!?…。！？"
_LINE_MARK = re.compile(r"\A(?:#+ +|[->•+] +(?=[\W_]*[^\W\d_]))")
_EMPHASIS = re.compile(r"(?<!\w)(?<![*`])[*_`]++|(?<![*_`])[*_`]++(?![^\W_])")
_NUMBER = re.compile(rf"{NUMERAL} (?:\ ?%)?", re.VERBOSE)


def normalise(text: str, ignore_case: bool) -> str:
    """The form in which a reply and an option are compared."""
    text = one_line(unicodedata.normalize("NFC", text))
    text = text.replace("\\_", "_").replace("’", "'").replace("−", "-")
    return text.casefold() if ignore_case else text


def bare(text: str) -> str:
    """The text without the Markdown marks, quotes, brackets and final punctuation around it."""
    inner = text[leading_marks(text) :].rstrip(_FINAL)
    if inner.startswith("<") and inner.endswith(">"):  # alone, < and > are not brackets
        return inner[1:-1].strip(_WRAPPING)
    return inner


def leading_marks(text: str) -> int:
    """How many characters at the start of a text are only marks."""
    return len(text) - len(_LINE_MARK.sub("", text).lstrip(_WRAPPING))


def whole_option(written: tuple[str, ...], ignore_case: bool, text: str) -> int | None:
    """The index of the option that the text is."""
    forms = _forms(written, ignore_case)
    text = normalise(text, ignore_case)
    if text in forms:
        return forms.index(text)
    if not any(map(_EMPHASIS.search, forms)):
        text = _EMPHASIS.sub("", text)  # as in "**strongly** agree"
    for spelling in dict.fromkeys((bare(text), bare(respelt(text)))):
        matches = [index for index, form in enumerate(forms) if spelling and bare(form) == spelling]
        if len(matches) == 1:
            return matches[0]
    return None


def equal_number(options: tuple[Any, ...], text: str) -> int | None:
    """The index of the option that has the text's value. YAML reads the option +1 as 1, and 0.50 as 0.5."""
    numeral = bare(respelt(text))
    if not is_numeral(numeral):
        return None
    for index, option in enumerate(options):
        if type(option) in (int, float) and option == float(numeral):
            return index
    return None


def read_number(text: str) -> int | float | None:
    """The number that the text is."""
    numeral = _NUMBER.fullmatch(bare(respelt(text)))
    return numeral_value(numeral) if numeral else None


@lru_cache(maxsize=1024)
def _forms(written: tuple[str, ...], ignore_case: bool) -> list[str]:
    return [normalise(option, ignore_case) for option in written]
