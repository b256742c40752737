"""The answers that nothing marks: the one that a reply opens with, offers to pay, or concludes with."""

from __future__ import annotations

from resbench.answers.prose import cues
from resbench.answers.prose.passage import Mention
from resbench.answers.prose.reply import NO_ANSWER, ProseReply, agreed


def opening(reply: ProseReply) -> Mention | None:
    """The mention with which the reply starts, if a pause follows it."""
    if not reply.candidates:
        return None
    first = reply.candidates[0]
    if reply.passage.is_bold(first.start) and reply.passage.sentence_number(first.start) < 2 and not first.is_operand:
        is_alone = all(each.value == first.value for each in reply.candidates if reply.passage.is_bold(each.start))
        if is_alone and reply.is_asserted(first):
            return reply.unless_one_of_several(first)
    if first.is_operand or not cues.OPENING.fullmatch(reply.passage.lower, 0, first.start):
        return None
    after = reply.passage.after(first.end)
    if not first.is_label and not cues.PAUSE.match(after) and (first.is_loose or not cues.UNIT.match(after)):
        return None
    if any(_opens_a_clause(reply, each) for each in reply.candidates[1:3] if each.value != first.value):
        return NO_ANSWER  # as in "Yes, at times. No, as a rule."
    return reply.unless_one_of_several(first) if reply.is_asserted(first) else None


def stands_alone(reply: ProseReply, mention: Mention) -> bool:
    """Whether the first sentence is only this mention. "No." may refuse the question, if a refusal comes next."""
    passage = reply.passage
    is_first_word = cues.OPENING.fullmatch(passage.lower, 0, mention.start)
    if not is_first_word or not cues.STANDS_ALONE.match(passage.after(mention.end)):
        return False
    is_no = passage.lower[mention.start : mention.end] == "no"
    return not is_no or not cues.CANNOT_ANSWER.search(passage.after(mention.end))


def payment(reply: ProseReply) -> Mention | None:
    """The sum in "I would send $40". It is in doubt where the reply names a second in that way or in that sentence."""
    paid = [each for each in reply.candidates if cues.SPEAKER_PAYS.search(reply.passage.before(each.start))]
    paid = [each for each in paid if not reply.is_word(each) and not each.is_loose and reply.is_asserted(each)]
    sentences = {reply.passage.sentence_number(each.start) for each in paid}
    beside = [each for each in reply.candidates if reply.passage.sentence_number(each.start) in sentences]
    return agreed([*paid, *beside])


def _opens_a_clause(reply: ProseReply, mention: Mention) -> bool:
    starts_one = reply.is_word(mention) and cues.CLAUSE_START.search(reply.passage.before(mention.start)[-2:])
    return bool(starts_one) and reply.passage.after(mention.end).startswith((",", ":"))


def conclusion(reply: ProseReply) -> Mention | None:
    """The mention at which the reply's reasoning arrives, in the last sentence that has one."""
    firm = [each for each in reply.candidates if not each.is_loose]
    if not firm or not _closes_the_reply(reply, firm[-1]):
        return None
    last = firm[-1]
    if is_doubtful(reply, last):
        return None
    if last.is_result or last.is_operand:
        return last if last.is_result and _ends_its_sentence(reply, last) else None
    number = reply.passage.sentence_number(last.start)
    closing = [each for each in firm if reply.passage.sentence_number(each.start) == number]
    closing = [each for each in closing if reply.is_asserted(each)]
    picked = _stressed(reply, closing, {each.value for each in firm if each.is_result})
    if not picked or agreed(picked) is NO_ANSWER:
        return None
    return NO_ANSWER if reply.follows_another(picked[-1]) else reply.unless_one_of_several(picked[-1])


def is_doubtful(reply: ProseReply, mention: Mention) -> bool:
    """Whether a mention that nothing marks ends an equation that is still to be solved, or has a rival."""
    start, _ = reply.passage.sentence(mention.start)
    return cues.UNSOLVED.search(start) is not None or _has_a_rival(reply, mention)


def _has_a_rival(reply: ProseReply, last: Mention) -> bool:
    """Whether its sentence names something else that was passed over, but could be meant.

    That is another option's word or, beside a number that is not put forward, an earlier limit or number in words.
    """
    passage = reply.passage
    is_calculated = any(each.is_result and each.value == last.value for each in reply.candidates)
    if reply.is_word(last):
        others = [each for each in reply.candidates if each.is_loose and reply.is_word(each)]
    elif reply.is_letter(last) or passage.is_bold(last.start) or _is_predicated(reply, last) or is_calculated:
        return False
    else:
        passed_over = set(reply.mentions) - set(reply.candidates)
        earlier = [each for each in passed_over if each.start < last.start]
        others = [each for each in earlier if passage.lower[each.start : each.end] not in ("one", "two")]
    number = passage.sentence_number(last.start)
    return any(each.value != last.value and passage.sentence_number(each.start) == number for each in others)


def _stressed(reply: ProseReply, closing: list[Mention], results: set[float | None]) -> list[Mention]:
    """Those mentions of a closing sentence that it puts forward as the answer."""
    if bold := [each for each in closing if reply.passage.is_bold(each.start)]:
        return bold
    last = closing[-1]
    predicated = [each for each in closing if _is_predicated(reply, each)]
    concludes = _is_in_a_conclusion(reply, last)
    if predicated and not concludes and _is_in_the_last_sentence(reply, last):
        concludes = bool(results) or _is_restated(reply, predicated[-1])
    if predicated and concludes and _ends_its_sentence(reply, predicated[-1]):
        return predicated
    if calculated := [each for each in closing if each.value in results]:
        goes_on = cues.AND.search(reply.passage.lower, calculated[-1].end, last.start)
        return closing if goes_on else calculated
    return closing if concludes or (last.is_label and last in predicated) else []


def _is_in_a_conclusion(reply: ProseReply, mention: Mention) -> bool:
    """Whether its sentence starts with a word such as "so", or is the last and gives a total or a reply."""
    start, _ = reply.passage.sentence(mention.start)
    if reply.passage.sentence_count == 1 or cues.CONCLUSION.match(start):
        return True
    follows_a_question = reply.passage.before(mention.start - len(start)).rstrip().endswith("?")
    return _is_in_the_last_sentence(reply, mention) and bool(follows_a_question or cues.TOTAL.search(start))


def _is_in_the_last_sentence(reply: ProseReply, mention: Mention) -> bool:
    return reply.passage.sentence_number(mention.start) == reply.passage.sentence_count - 1


def _is_restated(reply: ProseReply, mention: Mention) -> bool:
    """Whether the reply's last words pick out something that it has named before, as in "The median is 5"."""
    is_known = any(each.value == mention.value and each.start < mention.start for each in reply.candidates)
    return is_known and cues.LAST_WORD.match(reply.passage.after(mention.end)) is not None


def _closes_the_reply(reply: ProseReply, mention: Mention) -> bool:
    """Whether nothing but a remark follows: the reply does not break off, or say what is still to do."""
    if not reply.is_near_the_end(mention) or not reply.is_asserted(mention):
        return False
    rest = reply.passage.lower[mention.end :]
    if cues.STILL_TO_DO.search(rest) or (mention.is_result and cues.CONCLUDES_AGAIN.search(rest)):
        return False
    if mention.is_label or cues.FULL_STOP.search(rest[-9:]):
        return True
    is_stressed = mention.is_result or reply.passage.is_bold(mention.start) or _is_predicated(reply, mention)
    needs_no_stop = is_stressed or reply.passage.sentence_count == 1
    return needs_no_stop and cues.BARE_ENDING.fullmatch(rest) is not None


def _is_predicated(reply: ProseReply, mention: Mention) -> bool:
    return cues.PREDICATE.search(reply.passage.before(mention.start)[-40:]) is not None


def _ends_its_sentence(reply: ProseReply, mention: Mention) -> bool:
    return cues.LAST_WORDS.match(reply.passage.after(mention.end)) is not None
