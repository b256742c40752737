"""The questions that the rules ask about the mentions in a reply."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise

from resbench.answers.prose import cues
from resbench.answers.prose.passage import Mention, Passage

NO_ANSWER = Mention(0, 0, None)
_LOOK_AHEAD = 50  # mentions. It keeps the time linear.
_CLOSING_SENTENCES = 3  # the conclusion may be followed by a remark or two


def is_box(mark: re.Match[str]) -> bool:
    """Whether a mark is TeX's box."""
    return mark[0].startswith("\\boxed")


def agreed(mentions: list[Mention]) -> Mention | None:
    """The first of the mentions if all have one value, and no answer if they differ."""
    if len({mention.value for mention in mentions}) > 1:
        return NO_ANSWER
    return mentions[0] if mentions else None


class ProseReply:
    """A passage with its mentions."""

    def __init__(self, passage: Passage, mentions: Iterable[Mention]) -> None:
        self.passage = passage
        self.mentions = self._without_list_items(list(mentions))
        self._starts = [mention.start for mention in self.mentions]

    @cached_property
    def candidates(self) -> list[Mention]:
        """The mentions that are neither denied nor a mere limit, as in "not B" and "over 40"."""
        return [each for each in self.mentions if not self._is_denied(each) and not self._is_aside(each)]

    @property
    def breaks_off(self) -> bool:
        """Whether the reply ends in the middle of a sentence."""
        ending = self.passage.lower[-20:]
        lacks_its_stop = self.passage.sentence_count > 2 and not cues.FULL_STOP.search(ending)
        return lacks_its_stop or cues.BROKEN_OFF.search(ending) is not None

    def mention_after(self, mark: re.Match[str]) -> Mention | None:
        """What a mark announces, unless it does so only under a condition, or as someone else's view."""
        index = bisect_left(self._starts, mark.end())
        if index == len(self.mentions):
            return None
        mention = self.mentions[index]
        if not cues.AFTER_MARK.fullmatch(self.passage.lower, mark.end(), mention.start):
            return None
        if not is_box(mark) and not self._is_unconditional(mark.start()):
            return None
        if mention.is_operand:
            return self._result_of(index)
        is_capital = self.is_letter(mention) and self.passage.text[mention.start].isupper()
        if mention.is_loose and not is_capital and cues.RUNS_ON.match(self.passage.after(mention.end)):
            return None
        return self.unless_one_of_several(mention)

    def is_letter(self, mention: Mention) -> bool:
        """Whether a mention is a letter, alone or with the text of its option."""
        is_one_character = mention.is_label or mention.end - mention.start == 1
        return is_one_character and self.passage.text[mention.start : mention.start + 1].isalpha()

    def is_last_word_of_a_short_reply(self, mention: Mention) -> bool:
        """Whether a reply of one sentence ends with this mention, which is a word."""
        is_word = mention.end - mention.start > 3 and self.passage.text[mention.start].isalpha()
        return is_word and self.passage.sentence_count == 1 and self.passage.lower[mention.end :] in ("", ".", "!")

    def has_own_line(self, mention: Mention) -> bool:
        """Whether a line holds only this mention, or starts with it as a label."""
        starts_a_line = cues.LINE_START.search(self.passage.before(mention.start)[-20:])
        if not starts_a_line or self.unless_one_of_several(mention) is not mention:
            return False
        after = self.passage.after(mention.end)
        if cues.LINE_END.match(after):
            return self.passage.sentence_number(mention.start) == 0 or mention.is_label or self._is_last_named(mention)
        is_discussed = cues.DISMISSED.match(after) or cues.DISCUSSED.match(after)
        return mention.is_label and (mention.start == 0 or not is_discussed)

    def is_called_correct(self, mention: Mention) -> bool:
        """Whether the reply says that this mention is the right one."""
        if not cues.IS_CORRECT.match(self.passage.after(mention.end)):
            return False
        return self.is_asserted(mention) and not self._is_denied(mention) and not self.follows_another(mention)

    def is_taken_back(self, answer: Mention) -> bool:
        """Whether the reply goes on to correct itself, and to name something else."""
        correction = cues.CORRECTION.search(self.passage.lower, answer.end)
        if not correction:
            return False
        later = [each for each in self.candidates if each.start > correction.start()]
        later = [each for each in later if not each.is_loose or cues.LINK.search(self.passage.before(each.start))]
        return bool(later) and later[-1].value != answer.value

    def is_near_the_end(self, mention: Mention) -> bool:
        """Whether a mention is in the closing sentences."""
        return self.passage.sentence_number(mention.start) >= self.passage.sentence_count - _CLOSING_SENTENCES

    def is_asserted(self, mention: Mention) -> bool:
        """Whether the sentence of a mention is the writer's own claim, and no question or supposition."""
        _, rest = self.passage.sentence(mention.start)
        return self._is_unconditional(mention.start) and not rest.rstrip().endswith("?")

    def _later(self, mention: Mention) -> list[Mention]:
        index = bisect_left(self._starts, mention.start) + 1
        return self.mentions[index : index + _LOOK_AHEAD]

    def _is_last_named(self, mention: Mention) -> bool:
        index = bisect_left(self._starts, mention.start)
        if index and self.passage.text[self.mentions[index - 1].end : mention.start] == "\n":
            before = self.passage.before(self.mentions[index - 1].start)
            if before.endswith("\n"):  # a column of values
                return False
        later = self._later(mention)
        return self.is_near_the_end(mention) and all(each.is_loose or each.value == mention.value for each in later)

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

    def unless_one_of_several(self, mention: Mention) -> Mention:
        """The mention, or no answer if it is the start of "B or C"."""
        index = bisect_left(self._starts, mention.start) + 1
        for following in self.mentions[index : index + 2]:  # the first may be the text of the same option
            if self._are_alternatives(mention, following) and not self._is_denied(following):
                return Mention(mention.start, mention.end, None)
            if following.value != mention.value:
                break
        return mention

    def follows_another(self, mention: Mention) -> bool:
        """Whether a mention is the end of "B or C"."""
        index = bisect_left(self._starts, mention.start)
        return index > 0 and self._are_alternatives(self.mentions[index - 1], mention)

    def _result_of(self, index: int) -> Mention:
        """The end of the calculation that starts with a mention, as in "the answer is 6 × 7 = 42"."""
        first = self.mentions[index]
        for mention in self.mentions[index : index + _LOOK_AHEAD]:
            if not mention.is_operand:
                goes_on = any(each.is_result and each.value != mention.value for each in self._later(mention))
                if mention.is_result and not goes_on and "\n" not in self.passage.text[first.end : mention.start]:
                    return mention
                break
        return Mention(first.start, first.end, None)

    def _without_list_items(self, mentions: list[Mention]) -> list[Mention]:
        """Lines that start with 1., 2., 3. or with A), B), C) go through steps or options, and choose none."""
        items = list(self._line_labels(mentions))
        listed = {mention.start for mention, _ in items if cues.FIRST_STEP.match(self.passage.lower, mention.start)}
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
