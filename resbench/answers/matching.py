"""Reads a reply that is one option or one number, with nothing around it but marks."""

from __future__ import annotations

import math
import re
import unicodedata
from functools import lru_cache
from typing import Any

from resbench.expressions.values import is_numeral
from resbench.text import one_line

NUMERAL = r"""
    (?P<sign>[-+]?) (?P<currency>[$€£¥₹]?) (?P<inner_sign>-?)
    (?P<digits> (?: [1-9][0-9]{0,2}(?:,[0-9]{3}){1,30} | [0-9]{1,99}(?![0-9]) ) (?:\.[0-9]+)? | \.[0-9]+ )
    (?: (?: [eE] | \ ?(?:[x×*·]|\\times|\\cdot)\ ?10(?:\^|(?=[⁻⁰¹²³⁴-⁹])) )
        (?: [{(] (?=[-+]?[0-9]{1,3}[})]) )? (?P<exponent> [-+]?[0-9]{1,3} | ⁻?[⁰¹²³⁴-⁹]{1,3} ) \}? )?
"""
_SUPERSCRIPTS = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_LOOKALIKES = _FULL_WIDTH | str.maketrans(
    "−–‑‐﹣’‘“”„。、İ\t\r\u00a0\u2009\u202f\u3000",
    '-----\'\'""".,I      ',
)
_WRAPPING = " \t\r\n\u00a0*_`\"'“”‘’«»„()[]{}「」（）"
_FINAL = _WRAPPING + ".,;:!?…。！？"
_LINE_MARK = re.compile(r"#++ +|[->•+] ++(?=[\W_]*+[^\W\d_])")  # of a heading, a bullet or a quotation
# Marks that open or close a word. With a mark first in the pattern, a long reply is searched several times sooner.
_EMPHASIS = re.compile(r"[*_`](?:(?<![\w*`].)[*_`]*+|(?<![*_`].)[*_`]*+(?![^\W_]))")
_NUMBER = re.compile(rf"{NUMERAL} (?:\ ?%)?", re.VERBOSE)


def respelt(text: str) -> str:
    """The text with a plain character for each that only looks like one. Its length is the same."""
    if text.isascii() and text.isprintable():
        return text
    return text.translate(_LOOKALIKES)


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
    line_mark = _LINE_MARK.match(text)
    rest = text[line_mark.end() :] if line_mark else text
    return len(text) - len(rest.lstrip(_WRAPPING))


def whole_option(written: tuple[str, ...], ignore_case: bool, text: str) -> int | None:
    """The index of the option that the text is."""
    forms = _normalised(written, ignore_case)
    text = normalise(text, ignore_case)
    if text in forms:
        return forms.index(text)
    if not any(map(_EMPHASIS.search, forms)):
        text = _EMPHASIS.sub("", text)  # as in "**strongly** agree"
    bare_forms = list(map(bare, forms))
    for spelling in map(bare, (text, respelt(text))):
        if spelling and bare_forms.count(spelling) == 1:
            return bare_forms.index(spelling)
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
    if text.isascii() and text.isdigit() and len(text) < 100:  # the usual reply, at a tenth of the cost
        return int(text)
    numeral = _NUMBER.fullmatch(bare(respelt(text)))
    return numeral_value(numeral) if numeral else None


def numeral_value(numeral: re.Match[str]) -> int | float | None:
    """The value of a match of NUMERAL. None if it is too large to be one."""
    digits = numeral["digits"].replace(",", "")
    number: int | float
    if numeral["exponent"]:
        number = float(f"{digits}e{numeral['exponent'].translate(_SUPERSCRIPTS)}")
    else:
        number = float(digits) if "." in digits else int(digits)
    if not math.isfinite(number):
        return None
    is_negative = numeral["sign"] == "-" or numeral["inner_sign"]
    return -number if is_negative else number


@lru_cache(maxsize=1024)
def _normalised(written: tuple[str, ...], ignore_case: bool) -> list[str]:
    return [normalise(option, ignore_case) for option in written]
