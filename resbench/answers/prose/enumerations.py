"""Lines that start with 1., 2., 3. or with A), B), C) go through steps or options, and choose none."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

from resbench.answers.prose import cues
from resbench.answers.prose.passage import Mention, Passage

_LONGEST_ITEM = 400  # characters
_SHORT_REPLY = 3  # sentences


class _Item(NamedTuple):
    """A mention at the start of a line that may be an item of a list."""

    mention: Mention
    rank: int
    is_bare: bool  # the reply ends with its number or letter


def without_list_items(passage: Passage, mentions: list[Mention]) -> list[Mention]:
    """The mentions that do not merely number the lines of a list."""
    items = _items(passage, mentions)
    listed: set[int] = set()
    for first, second in pairwise(items):
        if second.rank == first.rank + 1 and not (second.is_bare and _is_announced(passage, second)):
            listed.update((first.mention.start, second.mention.start))
    listed |= _items_in_a_row(passage, items)
    follows_a_list = False
    for item in items:
        follows_a_list |= item.mention.start in listed
        if item.rank == 1 and _starts_a_list(passage, item, follows_a_list):
            listed.add(item.mention.start)
    return [mention for mention in mentions if mention.start not in listed]


def _items(passage: Passage, mentions: list[Mention]) -> list[_Item]:
    by_start = {mention.start: mention for mention in mentions}
    items = []
    for line in cues.LIST_ITEM.finditer(passage.lower):
        if mention := by_start.get(line.start("label")) or by_start.get(line.end()):
            label = line["label"]
            rank = int(label) if label.isdigit() else ord(label)
            items.append(_Item(mention, rank, is_bare=line.end() == len(passage.lower)))
    return items


def _items_in_a_row(passage: Passage, items: list[_Item]) -> set[int]:
    """Where a line starts with A and goes on to B, or a long reply starts on part (a) of a question."""
    starts = set()
    for item in items:
        if item.rank == ord("a") and not _is_announced(passage, item):
            line, _, _ = passage.lower[item.mention.end : item.mention.end + _LONGEST_ITEM].partition("\n")
            if cues.SECOND_IN_A_ROW.search(line):
                starts.add(item.mention.start)
        is_part = item.mention.span == (1, 2) and cues.FIRST_PART.match(passage.text)
        if is_part and passage.sentence_count > _SHORT_REPLY:
            starts.add(item.mention.start)
    return starts


def _starts_a_list(passage: Passage, item: _Item, follows_a_list: bool) -> bool:
    """Whether a line that starts with 1 is the first of a list, though no second follows it."""
    if _is_announced(passage, item):
        return False
    is_only_the_number = item.mention.end - item.mention.start == 1
    return (follows_a_list and is_only_the_number) or bool(cues.FIRST_STEP.match(passage.lower, item.mention.start))


def _is_announced(passage: Passage, item: _Item) -> bool:
    return cues.ANNOUNCEMENT.search(passage.before(item.mention.start)) is not None
