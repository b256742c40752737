"""Keeps the attention state of recent token sequences, so that a shared prefix is computed once."""

from __future__ import annotations

from collections import OrderedDict, deque
from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

State = list[tuple[Tensor, Tensor]]  # for each layer its keys and values, each of shape (heads, tokens, head size)

_MAX_ENTRIES = 256  # bounds the linear search when states are tiny


class Prefix(NamedTuple):
    """The start of a sequence, as far as it has been computed."""

    length: int
    state: State


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    """How many leading tokens two sequences have in common."""
    for index, (left, right) in enumerate(zip(first, second, strict=False)):
        if left != right:
            return index
    return min(len(first), len(second))


class PrefixCache:
    """Holds the last batch, and up to `max_tokens` once it has seen that prompts come back.

    A study of one turn never needs a prompt again, and should not fill the memory with them.
    """

    def __init__(self, max_tokens: int) -> None:
        self._max_tokens = max_tokens
        self._states: OrderedDict[tuple[int, ...], State] = OrderedDict()
        self._recent: deque[list[int]] = deque(maxlen=_MAX_ENTRIES)
        self._prompts_come_back = False

    def expect(self, prompts: Sequence[list[int]]) -> None:
        """Notes whether any of these prompts goes on from an earlier one."""
        if self._prompts_come_back:
            return
        for earlier in self._recent:
            start = earlier[:-8] or earlier  # a template may end a prompt differently once it has its reply
            self._prompts_come_back |= any(prompt[: len(start)] == start for prompt in prompts)
        self._recent.extend(prompts)

    def known_length(self, tokens: Sequence[int]) -> int:
        """The length of the longest known prefix of `tokens`."""
        return max((shared_length(kept, tokens) for kept in self._states), default=0)

    def longest_prefix(self, tokens: Sequence[int]) -> Prefix:
        """The longest known prefix of `tokens`."""
        # Ties go to the newest entry, or every use of the system message would keep a stale one alive.
        best = max(reversed(self._states), key=lambda kept: shared_length(kept, tokens), default=())
        length = shared_length(best, tokens)
        if not length:
            return Prefix(0, [])
        self._states.move_to_end(best)
        return Prefix(length, [(keys[:, :length], values[:, :length]) for keys, values in self._states[best]])

    def add_batch(self, computed: Sequence[tuple[Sequence[int], State]]) -> None:
        """Takes sequences with their states, and forgets the least recently used to make room."""
        for tokens, state in computed:
            new = tuple(tokens)
            for contained in [kept for kept in self._states if new[: len(kept)] == kept]:
                del self._states[contained]
            self._states[new] = state
        room = self._max_tokens
        if not self._prompts_come_back:
            room = min(room, sum(len(tokens) for tokens, _ in computed))
        while len(self._states) > _MAX_ENTRIES or sum(map(len, self._states)) > room:
            self._states.popitem(last=False)
