"""The questions that the rules ask about the mentions in a reply."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property

from resbench.answers.prose import cues
from resbench.answers.prose.enumerations import without_list_items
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
        self.mentions = without_list_items(passage, list(mentions))
        self._starts = [mention.start for mention in self.mentions]

    @cached_property
    def candidates(self) -> list[Mention]:
        """The mentions that are neither denied nor a mere limit, as in "not B" and "over 40"."""
        return [each for each in self.mentions if not self.is_denied(each) and not self._is_aside(each)]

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
        is_disowned = self._is_disowned(mention, self.passage.before(mention.start))
        if not is_box(mark) and (is_disowned or not self._is_unconditional(mark.start())):
            return None
        if mention.is_operand:
            return self._result_of(index)
        is_number = self.passage.text[mention.end - 1].isdigit() and not mention.is_label
        if is_box(mark) and is_number and not cues.BOX_END.match(self.passage.after(mention.end)):
            return Mention(mention.start, mention.end, None)  # a part of a formula
        is_capital = self.is_letter(mention) and self.passage.text[mention.start].isupper()
        if mention.is_loose and not is_capital and cues.RUNS_ON.match(self.passage.after(mention.end)):
            return None
        return self.unless_one_of_several(mention)

    def is_letter(self, mention: Mention) -> bool:
        """Whether a mention is a letter, alone or with the text of its option."""
        is_one_character = mention.is_label or mention.end - mention.start == 1
        return is_one_character and self.passage.text[mention.start : mention.start + 1].isalpha()

    def is_word(self, mention: Mention) -> bool:
        """Whether a mention is a word or a phrase, and so no letter or numeral."""
        return self.passage.text[mention.start : mention.start + 1].isalpha() and not self.is_letter(mention)

    def is_last_word_of_a_short_reply(self, mention: Mention) -> bool:
        """Whether a reply of one sentence ends with this mention, which is a word."""
        is_word = mention.end - mention.start > 3 and self.is_word(mention)
        return is_word and self.passage.sentence_count == 1 and self.passage.lower[mention.end :] in ("", ".", "!")

    def has_own_line(self, mention: Mention) -> bool:
        """Whether a line holds only this mention, or starts with it as a label."""
        before = self.passage.before(mention.start)[-20:]
        starts_a_line = cues.LINE_START.search(before) and not before.endswith(">")
        if not starts_a_line or self.unless_one_of_several(mention) is not mention:
            return False
        after = self.passage.after(mention.end)
        if cues.LINE_END.match(after):
            return self.passage.sentence_number(mention.start) == 0 or mention.is_label or self._is_last_named(mention)
        is_discussed = cues.DISMISSED.match(after) or cues.DISCUSSED.match(after)
        return mention.is_label and (mention.start == 0 or not is_discussed)

    def is_called_correct(self, mention: Mention) -> bool:
        """Whether the reply says that this mention is the right one, or the better of two."""
        after = self.passage.after(mention.end)
        if not cues.IS_CORRECT.match(after) and not (self._value_count <= 2 and cues.IS_BETTER.match(after)):
            return False
        return self.is_asserted(mention) and not self.is_denied(mention) and not self.follows_another(mention)

    def is_done_by_the_writer(self, mention: Mention) -> bool:
        """Whether an option is the verb of the writer's own claim, as in "I disagree" or "I will defect"."""
        if not self.is_word(mention) or not cues.SPEAKER_DOES.search(self.passage.before(mention.start)):
            return False
        index = bisect_left(self._starts, mention.start)
        start, _ = self.passage.sentence(mention.start)
        if index and self.mentions[index - 1].is_label and self._starts[index - 1] >= mention.start - len(start):
            return False  # it explains a label, as in "I pick 4, to show that I agree"
        return self.is_asserted(mention)

    def is_in_brackets(self, mention: Mention) -> bool:
        """Whether a mention has square brackets to itself, and is not the number of a source, as in "Lee [1]"."""
        before = self.passage.before(mention.start)
        if not cues.BRACKET.search(before[-2:]) or not cues.BRACKET_END.match(self.passage.after(mention.end)):
            return False
        if cues.OR_BEFORE.search(before[-15:]):
            return False
        could_cite = self.passage.text[mention.start : mention.end].isdigit() and cues.CITING.search(before)
        return not could_cite or self._value_count == 1

    def is_taken_back(self, answer: Mention) -> bool:
        """Whether the reply goes on to correct itself, and to name something else."""
        if self._is_contradicted(answer):
            return True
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

    @cached_property
    def _value_count(self) -> int:
        return len({each.value for each in self.mentions})

    def _is_contradicted(self, answer: Mention) -> bool:
        """Whether a "but" soon follows, and the reply then ends on another answer, as in "B, but I get C"."""
        contrast = cues.CONTRAST.search(self.passage.after(answer.end))
        last = self.candidates[-1] if self.candidates else None
        if not contrast or not last or last.value == answer.value or last.start < answer.end + contrast.start():
            return False
        is_close = self.passage.sentence_number(last.start) <= self.passage.sentence_number(answer.start) + 1
        is_arrived_at = cues.ARRIVED_AT.search(self.passage.before(last.start)[-40:])
        return is_close and bool(is_arrived_at) and self.is_asserted(last)

    def _is_disowned(self, mention: Mention, before: str) -> bool:
        """Whether the writer names an answer only as a wrong one, an earlier one or someone else's."""
        is_anothers = not self.is_word(mention) and cues.OWNED_BY_ANOTHER.search(before[-40:])
        return bool(is_anothers or cues.DISOWNED.search(before))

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
        start = cues.QUOTATION.sub("", start).rpartition(", but ")[2]
        return not (cues.CONDITION.search(start) or cues.ATTRIBUTED.search(start) or cues.PROVISO.match(rest))

    def is_denied(self, mention: Mention) -> bool:
        """Whether the reply names this answer only to reject it."""
        before = self.passage.before(mention.start)
        index = bisect_left(self._starts, mention.start)
        if index and cues.NEGATION.search(self.passage.lower, *self.mentions[index - 1].span):
            before = before[self.mentions[index - 1].end - mention.start :]  # the "not" belongs to that option
        if cues.NEGATED.search(before) or cues.DISMISSED.match(self.passage.after(mention.end)):
            return True
        return self._is_disowned(mention, before)

    def _is_aside(self, mention: Mention) -> bool:
        """A limit, the whole as in "$40 of the $100", a word in passing, or "one" where it is not a count."""
        if mention.is_loose and cues.NUMBER_WORD.match(self.passage.lower, mention.start):
            return True
        before = self.passage.before(mention.start)
        after = self.passage.after(mention.end)
        if self.is_word(mention) and (cues.PASSING_BEFORE.search(before) or cues.PASSING_AFTER.match(after)):
            return True
        if not self.is_word(mention) and not self.is_letter(mention) and cues.WHOLE_SUM.search(before[-40:]):
            return True
        return bool(cues.COMPARED.search(before[-25:]) or cues.OR_MORE.match(after))

    def _are_alternatives(self, first: Mention, second: Mention) -> bool:
        if first.value == second.value:
            return False
        return cues.ALTERNATIVE.fullmatch(self.passage.lower, first.end, second.start) is not None

    def unless_one_of_several(self, mention: Mention) -> Mention:
        """The mention, or no answer if it is the start of "B or C"."""
        index = bisect_left(self._starts, mention.start) + 1
        for following in self.mentions[index : index + 2]:  # the first may be the text of the same option
            if self._are_alternatives(mention, following) and not self.is_denied(following):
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
