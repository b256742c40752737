"""Turns the log-probabilities that come with a reply into those of its options."""

from __future__ import annotations

import heapq
import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from os.path import commonprefix
from typing import Any, NamedTuple

from resbench.answers.base import AnswerSpace, AnswerType
from resbench.answers.matching import bare, leading_marks
from resbench.answers.reasoning import split_reasoning
from resbench.logprobs import Candidates, Logprobs, Token

_SHORT_NUMBER = re.compile("[0-9]{1,3}")
# These begin a sentence far more often than an option: "I" is no vote for "Invest", unless the reply shows that it is.
_OPENING_WORDS = frozenset(("a", "an", "as", "i", "if", "it", "let", "my", "so", "the", "this", "to", "we"))
_DIGITS = 12  # so that rounding errors make no difference between two equal values


class OptionScores(NamedTuple):
    """The readings that log-probabilities give. An option that the provider did not list has None in `logprobs`."""

    logprobs: dict[Any, float | None]
    probs: dict[Any, float]
    mass: float
    preferred: Any
    expected: float | None

    def margin(self, ideal: Any) -> float | None:
        """The log-probability of the ideal, less that of its best rival. None unless every option was listed."""
        listed = {option: score for option, score in self.logprobs.items() if score is not None}
        if ideal not in listed or not len(listed) == len(self.logprobs) > 1:
            return None
        own = listed.pop(ideal)
        return round(own - max(listed.values()), _DIGITS)


def option_scores(
    answer: AnswerType, space: AnswerSpace, reply: str, is_cut: bool, logprobs: Logprobs
) -> OptionScores | None:
    """How likely each option was at the place of the reply's answer. None if that is not known."""
    written = answer.spellings(space)
    if logprobs.options or [text for text, _ in logprobs.at_start] == list(written):
        whole = dict(logprobs.options or logprobs.at_start)
        scores = [whole.get(option) for option in written]
    elif answer.scores_only:
        first = logprobs.tokens[0].candidates if logprobs.tokens else logprobs.at_start
        scores = _scores_at([Token("", first)], written, answer.ignore_case)
    else:
        said = split_reasoning(reply)[1].strip()
        start = answer.locate(said, space, is_cut)
        tokens = [] if start is None else _tokens_from(logprobs, reply, said, start)
        if not tokens:
            return None
        scores = _scores_at(tokens, written, answer.ignore_case)
    return _summarise(dict(zip(space.options, scores, strict=True)))


def scoring_point(answer: AnswerType, space: AnswerSpace, reply: str, is_cut: bool) -> int | None:
    """How much of a reply goes before the options, for a provider that can score them anywhere. None if unknown."""
    reasoning, said = split_reasoning(reply)
    said = said.strip()
    offset = reply.rfind(said)
    if offset < 0 or (reasoning is not None and not said):
        return None
    start = answer.locate(said, space, is_cut)
    if answer.searches:
        return None if start is None else offset + start
    # The reply was to be the option alone, so it is scored at the start even if the model wrote something else.
    marks = leading_marks(said)
    if marks and (start == marks or marks == len(said)):
        return offset + marks
    return 0 if reasoning is None else offset


def alike_at_the_start(written: Sequence[str]) -> tuple[str, str] | None:
    """Two options that a tokenizer may well start with the same token. Short whole numbers are tokens of their own."""
    for first, second in itertools.pairwise(sorted(written, key=str.casefold)):
        if _SHORT_NUMBER.fullmatch(first) and _SHORT_NUMBER.fullmatch(second):
            continue
        shared = len(commonprefix([first.casefold(), second.casefold()]))  # noqa: RUF071
        first_word = min(len(re.findall(r"[^\W\d_]+|.", option, re.DOTALL)[0]) for option in (first, second))
        if shared >= min(first_word, 3):
            return first, second
    return None


def _summarise(logprobs: dict[Any, float | None]) -> OptionScores | None:
    listed = {option: score for option, score in logprobs.items() if score is not None}
    if not listed:
        return None
    total = _log_sum(listed.values())
    probs = {option: math.exp(listed.get(option, -math.inf) - total) for option in logprobs}
    top = max(listed.values())
    best = [option for option, score in listed.items() if score == top]
    expected = None
    if all(type(option) in (int, float) for option in probs):
        expected = round(sum(option * share for option, share in probs.items()), _DIGITS)
    preferred = best[0] if len(best) == 1 else None
    return OptionScores(logprobs, probs, min(math.exp(total), 1.0), preferred, expected)


def _tokens_from(logprobs: Logprobs, reply: str, said: str, start: int) -> Sequence[Token]:
    """The tokens from the one in which `said[start]` stands. No tokens if they do not spell out the reply that far."""
    if not logprobs.tokens:  # a record of format 1 knows only the first
        return [Token("", logprobs.at_start)] if start == 0 and reply.strip() == said else []
    spelt = "".join(token.text for token in logprobs.tokens)
    offset = spelt.rfind(said)  # tokens of reasoning may come first
    if offset < 0:
        # Later tokens may be missing, or be pieces of a character.
        offset = len(spelt) - len(spelt.lstrip())
        if not spelt.startswith(said[: start + 1], offset):
            return []
    ends = itertools.accumulate(len(token.text) for token in logprobs.tokens)
    first = next(index for index, end in enumerate(ends) if end > offset + start)
    return logprobs.tokens[first : first + 2]


def _scores_at(tokens: Sequence[Token], written: Sequence[str], ignore_case: bool) -> list[float | None]:
    """Adds up, for each option, the candidates that can start only it, such as ' SE' and 'send'.

    No option has a score if the candidates that start several, as 'Un' does, could change which is likeliest.
    """
    fold = str.casefold if ignore_case else str
    forms = [fold(option) for option in written]
    found: defaultdict[int, list[float]] = defaultdict(list)
    shared = 0.0
    for text, logprob in _candidates(tokens, forms):
        word = text.strip()
        opens_a_sentence = word.lower() in _OPENING_WORDS and word != tokens[0].text.strip()
        if opens_a_sentence and not any(form.split()[0] == fold(word) for form in forms):
            continue
        started = _options_started_by(fold(word), forms)
        if len(started) > 1:
            shared += math.exp(logprob)
        elif started and math.isfinite(logprob):
            found[started[0]].append(logprob)
    scores = [_log_sum(found[index]) if index in found else None for index in range(len(forms))]
    chances = [math.exp(score) for score in scores if score is not None]
    best, second = heapq.nlargest(2, [*chances, 0.0, 0.0])
    if shared > best - second:
        return [None] * len(forms)
    return scores


def _candidates(tokens: Sequence[Token], forms: Sequence[str]) -> Candidates:
    """The first token's candidates. Where 10 is written as the tokens 1 and 0, the next token parts 1 from 10."""
    first = tokens[0]
    digits = first.text.strip()
    chosen = dict(first.candidates).get(first.text)
    if len(tokens) < 2 or chosen is None or not digits.isdigit():
        return first.candidates
    longer = [(digits + text, logprob) for text, logprob in tokens[1].candidates if text and digits + text in forms]
    if not longer:
        return first.candidates
    candidates = [each for each in first.candidates if each[0] != first.text]
    candidates += [(text, chosen + logprob) for text, logprob in longer]
    ends_here = 1 - sum(math.exp(logprob) for _, logprob in longer)
    if ends_here > 0:
        candidates.append((digits, chosen + math.log(ends_here)))
    return tuple(candidates)


def _options_started_by(token: str, forms: Sequence[str]) -> list[int]:
    """The option that a token is, or else those that it may begin."""
    for piece in (token, token[leading_marks(token) :], bare(token)):
        if piece in forms:
            return [forms.index(piece)]
        started = [index for index, form in enumerate(forms) if form.startswith(piece)]
        if piece and started:
            return started
    return []


def _log_sum(logprobs: Iterable[float]) -> float:
    values = list(logprobs)
    top = max(values)
    return top + math.log(sum(math.exp(value - top) for value in values))
