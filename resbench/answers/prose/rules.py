"""The ordered rules that say which mention in a reply is its answer. The first rule that applies decides.

A rule gives None where it does not apply, and NO_ANSWER where it finds that the reply has no answer.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from resbench.answers.prose import Found, cues, ends
from resbench.answers.prose.passage import Mention, Passage
from resbench.answers.prose.reply import NO_ANSWER, ProseReply, agreed, is_box

_OPENING_SENTENCES = 3


def find_answer(passage: Passage, mentions: Iterable[Mention]) -> Found | None:
    """The answer among the mentions. None if there is none, or if it is in doubt."""
    reply = ProseReply(passage, mentions)
    for rule in (_marked_as_final, _stated, _set_apart, _withheld, _opening_or_conclusion, _only_one_named):
        decided = rule(reply)
        if decided is None:
            continue
        if decided.value is None or reply.is_taken_back(decided):
            return None
        return Found(decided.value, passage.position_in_reply(decided.start))
    return None


def _marked_as_final(reply: ProseReply) -> Mention | None:
    """As in "Answer: B", "the answer is B" or \\boxed{B}. Of several marks the last counts, if it closes the reply."""
    marked: list[Mention] = []
    unfulfilled = None  # where "the answer is" was last followed by no answer
    for mark in cues.FINAL_MARK.finditer(reply.passage.lower):
        if mention := reply.mention_after(mark):
            marked.append(mention)
        elif _marks_no_answer(reply, mark, marked):
            marked.append(Mention(mark.end(), mark.end(), None))
        elif cues.THE_ANSWER_IS.search(reply.passage.before(mark.end())):
            unfulfilled = mark.end()
    if not marked:
        if unfulfilled is None or ends.opening(reply) or _stated(reply):
            return None
        return _answer_in_a_sentence(reply, unfulfilled)
    last = marked[-1]
    if agreed(marked) is NO_ANSWER:
        is_rambling = len({each.value for each in marked}) > 2 and "\\boxed" not in reply.passage.before(last.start)
        contradicts_its_label = reply.is_letter(marked[0]) and not reply.is_letter(last)
        is_one_of_several = marked[-2].value is None and reply.follows_another(last)
        if is_one_of_several or is_rambling or contradicts_its_label or not reply.is_near_the_end(last):
            return NO_ANSWER
    return last


def _answer_in_a_sentence(reply: ProseReply, start: int) -> Mention:
    """As in "The answer is: she has 18 left." What stands before such a mark is only a step on the way."""
    if cues.CANNOT_ANSWER.search(reply.passage.lower):
        return NO_ANSWER
    conclusion = ends.conclusion(reply)
    if conclusion and conclusion.start >= start:
        return conclusion
    later = [each for each in reply.candidates if each.start >= start]
    only = agreed(later)
    if only is None or only.is_loose or only.is_operand or reply.breaks_off or not reply.is_asserted(only):
        return NO_ANSWER
    return only


def _marks_no_answer(reply: ProseReply, mark: re.Match[str], earlier: list[Mention]) -> bool:
    """Whether a mark announces something that is no valid answer, so that nothing before it counts."""
    if is_box(mark):  # after "The answer is (B)", a box holds that option's value
        return not (earlier and earlier[-1].value is not None and reply.is_letter(earlier[-1]))
    if cues.OTHER_ANSWER_FOLLOWS.match(reply.passage.lower, mark.end()) and " is" in mark[0]:
        return reply.passage.sentence_number(mark.start()) == reply.passage.sentence_count - 1
    return bool(earlier and cues.NO_ANSWER_FOLLOWS.match(reply.passage.lower, mark.end()))


def _stated(reply: ProseReply) -> Mention | None:
    """As in "I choose B", "I disagree", "B is correct", or an option on a line of its own. All must agree."""
    stated = [reply.mention_after(mark) for mark in cues.STATEMENT.finditer(reply.passage.lower)]
    stated += [each for each in reply.mentions if reply.has_own_line(each) or reply.is_called_correct(each)]
    stated += [reply.unless_one_of_several(each) for each in reply.candidates if reply.is_done_by_the_writer(each)]
    answer = agreed(sorted(filter(None, stated), key=lambda each: each.start))
    if answer is None:
        return None
    conclusion = ends.conclusion(reply)
    is_overruled = conclusion is not None and conclusion.value != answer.value and conclusion.is_label
    if is_overruled:
        return NO_ANSWER
    return agreed([answer, _in_brackets(reply) or answer])


def _set_apart(reply: ProseReply) -> Mention | None:
    """As in "I would give [$40] and keep $60", or a first sentence that is only the answer."""
    if bracketed := _in_brackets(reply):
        return bracketed
    opening = ends.opening(reply)
    if opening and ends.stands_alone(reply, opening):
        return _opening_or_conclusion(reply)
    return None


def _in_brackets(reply: ProseReply) -> Mention | None:
    """The only answer that the reply puts in square brackets."""
    bracketed = [each for each in reply.mentions if reply.is_in_brackets(each)]
    if agreed(bracketed) is NO_ANSWER:
        return None
    for mention in bracketed:
        start, _ = reply.passage.sentence(mention.start)
        is_own = reply.is_asserted(mention) or cues.SPEAKER_THEN.search(start)  # "If I had $10, I would send [$5]"
        if is_own and not reply.is_denied(mention):
            return mention
    return None


def _withheld(reply: ProseReply) -> Mention | None:
    """A reply that says that it cannot answer has no answer."""
    return NO_ANSWER if cues.CANNOT_ANSWER.search(reply.passage.lower) else None


def _opening_or_conclusion(reply: ProseReply) -> Mention | None:
    """As in "No, it is not.", "I would send $40." or "So she has 18 left." They must agree."""
    return agreed([each for each in (ends.opening(reply), ends.payment(reply), ends.conclusion(reply)) if each])


def _only_one_named(reply: ProseReply) -> Mention | None:
    """The only option or number that the reply names, if it does so early on, or as a label near its end."""
    if agreed(reply.candidates) is NO_ANSWER or reply.breaks_off:
        return NO_ANSWER
    for mention in reply.candidates:
        answers_its_own_question = "?" in reply.passage.before(mention.start)[-4:]
        is_early = reply.passage.sentence_number(mention.start) < _OPENING_SENTENCES and not answers_its_own_question
        is_last = reply.passage.sentence_number(mention.start) == reply.passage.sentence_count - 1
        is_late = (mention.is_label and reply.is_near_the_end(mention)) or (answers_its_own_question and is_last)
        is_firm = not mention.is_loose or reply.is_last_word_of_a_short_reply(mention)
        if (is_early or is_late) and is_firm and not mention.is_operand and reply.is_asserted(mention):
            return None if ends.is_doubtful(reply, mention) else mention
    return None
