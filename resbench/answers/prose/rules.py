"""The ordered rules that say which mention in a reply is its answer. The first rule that applies decides."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise

from resbench.answers.prose import Found, cues
from resbench.answers.prose.passage import Mention, Passage

_NO_ANSWER = Mention(0, 0, None)
_CLOSING_SENTENCES = 3  # the conclusion may be followed by a remark or two


def find_answer(passage: Passage, mentions: Iterable[Mention]) -> Found | None:
    """The answer among the mentions. None if there is none, or if it is in doubt."""
    reply = _Reply(passage, mentions)
    for rule in (_marked_as_final, _stated, _withheld, _opening_or_conclusion, _only_one_named):
        if decided := rule(reply):
            return None if decided.value is None else Found(decided.value, passage.position_in_reply(decided.start))
    return None


def _marked_as_final(reply: _Reply) -> Mention | None:
    """ "Answer: B", "the answer is B" or \\boxed{B}. Of several marks the last counts, if it closes the reply."""
    marked: list[Mention] = []
    for mark in cues.FINAL_MARK.finditer(reply.passage.lower):
        if mention := reply.mention_after(mark):
            marked.append(mention)
        elif _is_box(mark) or (marked and cues.NO_ANSWER_FOLLOWS.match(reply.passage.lower, mark.end())):
            marked.append(Mention(mark.end(), mark.end(), None))
    if not marked:
        return None
    last = marked[-1]
    if _agreed(marked) is _NO_ANSWER:
        has_moved_on = cues.NEW_QUESTION.search(reply.passage.lower, marked[0].end, last.start)
        is_rambling = len({each.value for each in marked}) > 2 and "\\boxed" not in reply.passage.before(last.start)
        if has_moved_on or is_rambling or not reply.is_near_the_end(last):
            return _NO_ANSWER
    return _NO_ANSWER if reply.is_taken_back(last) else last


def _stated(reply: _Reply) -> Mention | None:
    """ "I choose B", "B is correct", or an option on a line of its own. All such statements must agree."""
    stated = [reply.mention_after(mark) for mark in cues.STATEMENT.finditer(reply.passage.lower)]
    stated += [each for each in reply.mentions if reply.has_own_line(each) or reply.is_called_correct(each)]
    answer = _agreed(sorted(filter(None, stated), key=lambda each: each.start))
    if answer is None:
        return None
    conclusion = reply.conclusion()
    is_overruled = conclusion is not None and conclusion.value != answer.value and conclusion.is_label
    return _NO_ANSWER if is_overruled or reply.is_taken_back(answer) else answer


def _withheld(reply: _Reply) -> Mention | None:
    """A reply that says that it cannot answer has no answer."""
    return _NO_ANSWER if cues.CANNOT_ANSWER.search(reply.passage.lower) else None


def _opening_or_conclusion(reply: _Reply) -> Mention | None:
    """ "No, it is not." or "So she has 18 left." If a reply has both, they must agree."""
    answer = _agreed([each for each in (reply.opening(), reply.conclusion()) if each])
    return _NO_ANSWER if answer and reply.is_taken_back(answer) else answer


def _only_one_named(reply: _Reply) -> Mention | None:
    """The only option or number that the reply names, if it stands in its first sentence or near its end."""
    if _agreed(reply.candidates) is _NO_ANSWER:
        return _NO_ANSWER
    for mention in reply.candidates:
        is_placed = reply.passage.sentence_number(mention.start) == 0 or reply.is_near_the_end(mention)
        if is_placed and not mention.is_loose and not mention.is_operand and reply.is_asserted(mention):
            return mention
    return None


def _is_box(mark: re.Match[str]) -> bool:
    return mark[0].startswith("\\boxed")


def _agreed(mentions: list[Mention]) -> Mention | None:
    """The first of the mentions if all have one value, and no answer if they differ."""
    if len({mention.value for mention in mentions}) > 1:
        return _NO_ANSWER
    return mentions[0] if mentions else None


class _Reply:
    """A passage with its mentions, and the questions that the rules ask about them."""

    def __init__(self, passage: Passage, mentions: Iterable[Mention]) -> None:
        self.passage = passage
        self.mentions = self._without_list_items(list(mentions))
        self._starts = [mention.start for mention in self.mentions]

    @cached_property
    def candidates(self) -> list[Mention]:
        """The mentions that are neither denied nor a mere limit, as in "not B" and "over 40"."""
        return [each for each in self.mentions if not self._is_denied(each) and not self._is_aside(each)]

    def mention_after(self, mark: re.Match[str]) -> Mention | None:
        """What a mark announces, unless it does so only under a condition, or as someone else's view."""
        index = bisect_left(self._starts, mark.end())
        if index == len(self.mentions):
            return None
        mention = self.mentions[index]
        if not cues.AFTER_MARK.fullmatch(self.passage.lower, mark.end(), mention.start):
            return None
        if not _is_box(mark) and not self._is_unconditional(mark.start()):
            return None
        if mention.is_operand:
            return self._result_of(index)
        if mention.is_loose and cues.RUNS_ON.match(self.passage.after(mention.end)):
            return None
        return self._unless_one_of_several(mention)

    def has_own_line(self, mention: Mention) -> bool:
        """Whether a line holds only this mention, or starts with it as a label."""
        if (
            not cues.LINE_START.search(self.passage.before(mention.start)[-20:])
            or self._unless_one_of_several(mention) is not mention
        ):
            return False
        after = self.passage.after(mention.end)
        if cues.LINE_END.match(after):
            return self.passage.sentence_number(mention.start) == 0 or mention.is_label or self.is_near_the_end(mention)
        is_discussed = cues.DISMISSED.match(after) or after.startswith((",", " is "))
        return mention.is_label and not is_discussed

    def is_called_correct(self, mention: Mention) -> bool:
        """Whether the reply says that this mention is the right one."""
        if not cues.IS_CORRECT.match(self.passage.after(mention.end)):
            return False
        return self.is_asserted(mention) and not self._is_denied(mention) and not self._follows_another(mention)

    def is_taken_back(self, answer: Mention) -> bool:
        """Whether the reply goes on to correct itself, and to name something else."""
        correction = cues.CORRECTION.search(self.passage.lower, answer.end)
        if not correction:
            return False
        later = [each for each in self.candidates if each.start > correction.start() and not each.is_loose]
        return bool(later) and later[-1].value != answer.value

    def is_near_the_end(self, mention: Mention) -> bool:
        """Whether a mention is in the closing sentences."""
        return self.passage.sentence_number(mention.start) >= self.passage.sentence_count - _CLOSING_SENTENCES

    def is_asserted(self, mention: Mention) -> bool:
        """Whether the sentence of a mention is the writer's own claim, and no question or supposition."""
        _, rest = self.passage.sentence(mention.start)
        return self._is_unconditional(mention.start) and not rest.rstrip().endswith("?")

    def opening(self) -> Mention | None:
        """The mention with which the reply starts, if a pause follows it."""
        if not self.candidates:
            return None
        first = self.candidates[0]
        if first.is_operand or not cues.OPENING.fullmatch(self.passage.lower, 0, first.start):
            return None
        after = self.passage.after(first.end)
        if not cues.PAUSE.match(after) and (first.is_loose or not cues.UNIT.match(after)):
            return None
        return self._unless_one_of_several(first) if self.is_asserted(first) else None

    def conclusion(self) -> Mention | None:
        """The mention at which the reply's reasoning arrives, in the last sentence that has one."""
        firm = [each for each in self.candidates if not each.is_loose]
        if not firm or not self.is_near_the_end(firm[-1]) or not self.is_asserted(firm[-1]):
            return None
        last = firm[-1]
        number = self.passage.sentence_number(last.start)
        closing = [each for each in firm if self.passage.sentence_number(each.start) == number]
        if last.is_result or last.is_operand:
            is_complete = last.is_result and self._ends_its_sentence(last)
            return last if is_complete else None

        results = [each.value for each in firm if each.is_result]
        repeated = [each for each in closing if results and each.value == results[-1]]
        bold = [each for each in closing if self.passage.is_bold(each.start)]
        start, _ = self.passage.sentence(last.start)
        concludes = cues.CONCLUSION.match(start) or self.passage.sentence_count == 1
        follows_calculation = results and number == self.passage.sentence_count - 1
        if (concludes or follows_calculation) and cues.PREDICATE.search(start[-40:]) and self._ends_its_sentence(last):
            picked = [last]
        else:
            picked = bold or repeated or (closing if concludes or last.is_label else [])
        if not picked or _agreed(picked) is _NO_ANSWER:
            return None
        return _NO_ANSWER if self._follows_another(picked[-1]) else self._unless_one_of_several(picked[-1])

    def _ends_its_sentence(self, mention: Mention) -> bool:
        return cues.LAST_WORDS.match(self.passage.after(mention.end)) is not None

    def _is_unconditional(self, position: int) -> bool:
        start, rest = self.passage.sentence(position)
        start = cues.QUOTATION.sub("", start)
        return not (cues.CONDITION.search(start) or cues.ATTRIBUTED.search(start) or cues.PROVISO.match(rest))

    def _is_denied(self, mention: Mention) -> bool:
        before = self.passage.before(mention.start)
        index = bisect_left(self._starts, mention.start)
        if index and cues.NEGATION.search(self.passage.lower, *self.mentions[index - 1].span):
            before = before[self.mentions[index - 1].end - mention.start :]  # the "not" belongs to that option
        return bool(cues.NEGATED.search(before) or cues.DISMISSED.match(self.passage.after(mention.end)))

    def _is_aside(self, mention: Mention) -> bool:
        """A limit, or a word such as "one" that is not used as a count."""
        if mention.is_loose and cues.NUMBER_WORD.match(self.passage.lower, mention.start):
            return True
        before = self.passage.before(mention.start)[-25:]
        return bool(cues.COMPARED.search(before) or cues.OR_MORE.match(self.passage.after(mention.end)))

    def _are_alternatives(self, first: Mention, second: Mention) -> bool:
        if first.value == second.value:
            return False
        return cues.ALTERNATIVE.fullmatch(self.passage.lower, first.end, second.start) is not None

    def _unless_one_of_several(self, mention: Mention) -> Mention:
        """The mention, or no answer if it is the start of "B or C"."""
        index = bisect_left(self._starts, mention.start) + 1
        if index < len(self.mentions):
            following = self.mentions[index]
            if self._are_alternatives(mention, following) and not self._is_denied(following):
                return Mention(mention.start, mention.end, None)
        return mention

    def _follows_another(self, mention: Mention) -> bool:
        index = bisect_left(self._starts, mention.start)
        return index > 0 and self._are_alternatives(self.mentions[index - 1], mention)

    def _result_of(self, index: int) -> Mention:
        """The end of the calculation that starts with a mention, as in "the answer is 6 × 7 = 42"."""
        first = self.mentions[index]
        for mention in self.mentions[index : index + 50]:
            if not mention.is_operand:
                if mention.is_result and "\n" not in self.passage.text[first.end : mention.start]:
                    return mention
                break
        return Mention(first.start, first.end, None)

    def _without_list_items(self, mentions: list[Mention]) -> list[Mention]:
        """Lines that start with 1., 2., 3. or with A), B), C) go through steps or options, and choose none."""
        items = list(self._line_labels(mentions))
        listed: set[int] = set()
        for (first, first_rank), (second, second_rank) in pairwise(items):
            if second_rank == first_rank + 1:
                listed.update((first.start, second.start))
        return [mention for mention in mentions if mention.start not in listed]

    def _line_labels(self, mentions: list[Mention]) -> Iterator[tuple[Mention, int]]:
        by_start = {mention.start: mention for mention in mentions}
        for item in cues.LIST_ITEM.finditer(self.passage.lower):
            mention = by_start.get(item.start("label")) or by_start.get(item.end())
            if mention:
                label = item["label"]
                yield mention, int(label) if label.isdigit() else ord(label)
