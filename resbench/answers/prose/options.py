"""Finds the options of a choice in a passage, and tells them from ordinary words."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from resbench.answers.prose import cues
from resbench.answers.prose.numbers import number_mentions
from resbench.answers.prose.passage import Mention, Passage, plain
from resbench.expressions.values import is_numeral
from resbench.text import one_line

# A letter of a script that puts spaces between words. Chinese, Japanese and Korean may touch an option.
_LETTER = r"[^\W\u2e80-\ud7ff]"
_WORD_START = re.compile(rf"(?<!{_LETTER})(?<!{_LETTER}[-'.])(?<![∠△\\°^√])(?<![0-9][,:/])")
_WORD_END = re.compile(rf"(?!{_LETTER}|[-'_]{_LETTER}|\.[a-z0-9]|[,:/][0-9]|[+#√^\u0300-\u036f]|-(?:[\s.]|\Z))")
_AFTER_A_WORD = re.compile("[a-z] ")
_UNSPACED = re.compile("[\u2e80-\ud7ff]{2}")
_BETWEEN_LABEL_AND_TEXT = re.compile(r"""[ ).:,\]}"'(-]{1,5}""")


def option_mentions(passage: Passage, written: Sequence[str], texts: Sequence[str], ignore_case: bool) -> list[Mention]:
    """The options in a passage, in order. `written` is what a model is to write; `texts` is what labels stand for."""
    texts = [_without_dollars(text) for text in texts]
    labels = {label.lower() for label in written}
    texts_look_like_labels = any(text.strip("()").lower() in labels for text in texts)  # as in "(B) (d)"
    found = list(_mentions(passage, tuple(written), ignore_case and not texts_look_like_labels))
    if texts:
        found += _text_mentions(passage, tuple(texts), found, ignore_case=not texts_look_like_labels)
    found = _without_overlaps(found, len(passage.text))
    return _join_labels_to_texts(passage, found) if texts else found


def _without_dollars(text: str) -> str:
    """An option that is one TeX formula, without the signs that enclose it."""
    is_formula = text.startswith("$") and text.endswith("$") and text.count("$") == 2
    return text[1:-1].strip() if is_formula else text


def _mentions(passage: Passage, written: tuple[str, ...], ignore_case: bool) -> Iterator[Mention]:
    numbers = {float(each): index for index, each in enumerate(written) if is_numeral(each)}
    if numbers:
        for mention in number_mentions(passage, max(numbers)):
            index = None if mention.value is None else numbers.get(mention.value)
            yield replace(mention, value=index, is_label=_is_label(passage, mention.start, mention.end))
    text = (passage.lower if ignore_case else passage.text).replace("\n", " ")
    for form, index in _forms(written, ignore_case).items():
        start = text.find(form)
        while start >= 0:
            if word := _word_mention(passage, start, start + len(form), index):
                yield word
            start = text.find(form, start + len(form))


def _text_mentions(passage: Passage, texts: tuple[str, ...], labels: list[Mention], ignore_case: bool) -> list[Mention]:
    """Options that are given by their text and not by their label. A label wins where it is the same word."""
    taken = {(label.start, label.end) for label in labels if label.value is not None}
    mentions = _mentions(passage, texts, ignore_case)
    usable = [each for each in mentions if each.value is not None and (each.start, each.end) not in taken]
    return [replace(each, is_label=False, is_loose=each.is_loose or _is_a_step(passage, each)) for each in usable]


def _is_a_step(passage: Passage, mention: Mention) -> bool:
    """Whether the text of an option is a number that the reply only works with, as other numbers follow it."""
    if cues.OPERATOR.match(passage.after(mention.end)):
        return True
    is_number = passage.text[mention.start].isdigit()
    return is_number and not cues.NO_MORE_NUMBERS.match(passage.after(mention.end))


@lru_cache(maxsize=1024)
def _forms(written: tuple[str, ...], ignore_case: bool) -> dict[str, int | None]:
    """Each way to write an option in plain text, with its index. None where two options would read the same."""
    forms: dict[str, int | None] = {}
    for index, option in enumerate(written):
        if is_numeral(option):
            continue
        text = one_line(plain(option)).rstrip(".")
        cases = (text.lower(), text.casefold()) if ignore_case else (text,)
        for form in {unicodedata.normalize(name, case) for case in cases for name in ("NFC", "NFD")} - {""}:
            forms[form] = None if form in forms else index
    return forms


def _word_mention(passage: Passage, start: int, end: int, index: int | None) -> Mention | None:
    text = passage.text
    if not _WORD_START.match(text, start) or not _WORD_END.match(text, end):
        return None
    word = text[start:end]
    if _UNSPACED.fullmatch(text[start - 1 : start + 1]):  # it may be the end of a longer word, or follow a negation
        return None
    is_capital_in_a_sentence = word == "A" and _AFTER_A_WORD.search(text, max(0, start - 2), start)
    if word.lower() in ("a", "i", "no") and cues.ORDINARY_WORD.match(text, start) and not is_capital_in_a_sentence:
        return None
    before = passage.before(start)[-50:]
    after = passage.after(end)
    is_qualified = cues.IN_PART.search(before) or (len(word) > 1 and cues.IN_PART_AFTER.match(after))
    if is_qualified or cues.FORMULA_GOES_ON.match(passage.lower, end):
        return Mention(start, end, None)
    is_letter = len(word) == 1
    is_label = _is_label(passage, start, end) if is_letter else cues.AFTER_LABEL.search(before) is not None
    is_quoted = before.endswith(('"', "'", "[")) and after.startswith(('"', "'", "]", '."'))
    is_linked = cues.LINK.search(before) is not None
    if is_letter:
        reads_as_answer = is_linked and bool(cues.PAUSE.match(after))
    else:
        is_set_apart = cues.AFTER_PAUSE.search(before) and cues.PAUSE.match(after)
        reads_as_answer = bool(word.isupper() or is_set_apart or cues.ASSERTED.search(before))
    is_firm = is_label or is_quoted or reads_as_answer or passage.is_bold(start)
    return Mention(start, end, index, is_loose=not is_firm, is_label=is_label)


def _is_label(passage: Passage, start: int, end: int) -> bool:
    before = passage.before(start)[-20:]
    after = passage.after(end)
    if cues.LABEL_WORD.search(before):
        return True
    if after.startswith(")"):
        return cues.LABEL_BRACKET.search(before) is not None
    return bool(cues.LINE_START.search(before) and after.startswith((". ", ": ", " - ")))


def _without_overlaps(mentions: list[Mention], length: int) -> list[Mention]:
    """The longer of two counts, so that "strongly agree" is not also "agree"."""
    covered = bytearray(length)
    kept = []
    for mention in sorted(mentions, key=lambda each: (each.start - each.end, each.value is None)):
        if not any(covered[mention.start : mention.end]):
            covered[mention.start : mention.end] = b"\1" * (mention.end - mention.start)
            kept.append(mention)
    return sorted(kept, key=lambda each: each.start)


def _join_labels_to_texts(passage: Passage, mentions: list[Mention]) -> list[Mention]:
    """Makes one mention of "B) Paris". It is no answer if Paris has another label."""
    joined: list[Mention] = []
    for mention in mentions:
        label = joined[-1] if joined else None
        if label and _BETWEEN_LABEL_AND_TEXT.fullmatch(passage.text, label.end, mention.start):
            if label.value == mention.value:
                joined[-1] = Mention(label.start, mention.end, label.value, is_label=True)
                continue
            if _contradicts(passage, label, mention):
                joined[-1] = Mention(label.start, mention.end, None, is_label=True)
                continue
        joined.append(mention)
    return [each for each in joined if not _numbers_a_point(passage, each)]


def _contradicts(passage: Passage, label: Mention, text: Mention) -> bool:
    """Whether the text of another option is written as if it were the label's."""
    after = passage.after(text.end)
    if passage.text[label.start].isdigit() and passage.text[text.start].isalpha():
        return cues.PAUSE.match(after) is not None
    is_label = label.is_label or passage.text[label.end] == ")"
    return is_label and cues.SENTENCE_ENDS.match(after) is not None


def _numbers_a_point(passage: Passage, mention: Mention) -> bool:
    """Whether a reply starts with "1." and then a sentence that is not the text of option 1."""
    is_first_word = mention.end == 1 and passage.text[0] == "1"
    return is_first_word and cues.RUNNING_TEXT.match(passage.after(mention.end)) is not None
