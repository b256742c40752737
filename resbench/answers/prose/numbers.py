"""Finds the numbers in a passage, and tells those that could be an answer from those that could not."""

from __future__ import annotations

import re
from collections.abc import Iterator

from resbench.answers.matching import NUMERAL, numeral_value
from resbench.answers.prose.passage import Mention, Passage

_WORDS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"),
    *("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen", "twenty"),
)
# A number that is a part of a name, as in GPT-4, v1.2 or R_2, is no mention. Nor is the end of 3,5 or 1:30.
_NUMBER = re.compile(
    rf"""
      (?<![a-z0-9_]) (?<![a-z0-9]-) (?<!_\{{) (?<![0-9][.,:]) (?!(?<=\.)\.) {NUMERAL}
    | (?<![\w-]) (?P<word>{"|".join(_WORDS)}) (?![\w'-])
    """,
    re.VERBOSE,
)
_SCALE = re.compile(
    r"""
      \bscale\ (?:of\ |from\ |between\ |\()? [-+]?\d{1,3}%? (?:\ \([^()\n]{1,40}\))? \ ?(?:-|to|and)\ ?[-+]?\d{1,3}
    | (?<![\d.]) \d{1,3}\ ?(?:-|to|-to-)\ ?\d{1,3}\ (?:\w{1,20}\ )?scale\b
    | \b(?:where|with|and|,)\ ?\d{1,3}\ (?:being|means|meaning|represents|representing|indicates|indicating)\b
    | \bwhere\ \d{1,3}\ (?:is|=) [^.\n\d]{1,60} \d{1,3}\ (?:is|=)
    | \bwhere\ \d{1,3}\ is\b
    | \bout\ of\ (?:a\ (?:possible|total\ of)\ )?\d{1,9}
    | (?<![\d.]) \d{1,3}\ point\ (?:\w{1,20}\ )?scale\b
    """,
    re.VERBOSE,
)
_OUT_OF = re.compile(
    r"(?: (?:points? |stars? )?(?P<words>out of) (?:a possible )?| ?/ ?)(?P<top>[0-9]{1,9})(?![.,]?\d)"
)
_UNITS = "[kmcdnµμ]?[mgl]|[km]?(?:v|w|j|hz|pa|ω)|ma|ms|n|lbs?|oz|ft|in|mi|mph|kph|mins?|hrs?|h|sec|yrs?|kcal|[kmg]b"
# What follows a number that is only a part of the quantity that is meant.
_INCOMPLETE = re.compile(
    rf"""
      [.,:][0-9] | \ [0-9] | \ ?[/⁄]\ ?[0-9(a-z\\π√](?![a-z]{{2}}) | -[$a-z0-9] | \+(?!\ ?[\w(])
    | '\ ?[0-9] | \.\\(?:overline|bar|dot) | \ in\ (?:a\ )?(?:ten|hundred|thousand|[mb]illion)\b
    | \ ?(?: [π√∛½⅓⅔¼¾⅛] | \\(?:pi|sqrt|d?frac)\b | (?:pi|sqrt)\b | [万萬亿億千百만억] ) | \^(?!\{{?\\circ) | [⁰¹²³⁴-⁹]
    | \}}?\ ?(?:hundred|thousand|[mb]illion|trillion|dozen|lakh|crore|bn|mn|k)s?\b
    | \ (?:and\ a\ )?(?:half(?!-)|halves|thirds?|quarters?(?=\ of)|fourths?|fifths?|tenths?|squared|cubed|point\ \w)\b
    | (?!(?:{_UNITS})(?![a-z]))[a-z]
    """,
    re.VERBOSE,
)
# What comes before such a number.
_ALTERED = re.compile(r"(?:[√∛^/⁄±] ?[({]?|\}\{|(?:frac|sqrt|root of|log|ln|sin|cos|tan) ?[({]?|(?:minus|negative) )\Z")
_OPERATOR = r"(?:[-+*×÷·/]|x|\\times|\\cdot|\\div|plus|minus|times|divided\ by|multiplied\ by)"
_OPERATOR_AFTER = re.compile(rf"(?:[%°)}}]|\ ?[a-z]{{1,12}})?\ ?(?:{_OPERATOR}\ ?[-$(]*[0-9\\]|=)|\(")
_OPERATOR_BEFORE = re.compile(rf"[\w)%°}}]\ ?{_OPERATOR}\ ?\(?\Z")
_EQUALS_BEFORE = re.compile(r"(?:(?<![<>!])=|≈|\\approx|\bequals|\bequal to) ?\Z")
_NAME_BEFORE = re.compile(
    r"(?:\b(?:step|figure|fig\.|table|question|item|case|part|day|version|here are) |#|\b[a-z]\()\Z"
)
_COUNTED_BEFORE = re.compile(r"\b(?:there (?:is|are|were|was)|only|exactly|total of) \Z")


def number_mentions(passage: Passage, top: float | None) -> Iterator[Mention]:
    """The numbers of a passage, in order, without those that describe a scale. `top` is the highest valid answer."""
    described = {position for scale in _SCALE.finditer(passage.lower) for position in range(*scale.span())}
    resume = 0
    for number in _NUMBER.finditer(passage.lower):
        if number.start() >= resume and number.start() not in described:
            mention = _mention(passage, number, top)
            resume = mention.end
            yield mention


def _mention(passage: Passage, number: re.Match[str], top: float | None) -> Mention:
    start, end = number.span()
    before = passage.before(start)[-20:]
    if number["word"]:
        value: float | None = _WORDS.index(number["word"])
        is_loose = passage.sentence_count > 2 or not _COUNTED_BEFORE.search(before)
    else:
        value = numeral_value(number)
        is_loose = _NAME_BEFORE.search(before) is not None

    if share := _OUT_OF.match(passage.lower, end):
        end = share.end()
        is_rating = int(share["top"]) == top or (top is None and share["words"])
        if not is_rating:
            value = None
    after = passage.after(end)
    is_in_millions = number["currency"] and re.match(r"[mb]\b", after)
    if is_in_millions or _INCOMPLETE.match(after) or _ALTERED.search(before):
        value = None

    is_operand = bool(_OPERATOR_AFTER.match(after) or _OPERATOR_BEFORE.search(before))
    is_result = not is_operand and _EQUALS_BEFORE.search(before) is not None
    return Mention(start, end, value, is_loose=is_loose, is_result=is_result, is_operand=is_operand)
