"""Test calls that check, before the first observation, that a server shows the model what it is sent.

They hold none of the study's material, and take two round trips. They go by the server's own token counts, which do
not depend on how able the model is. Where a server gives none, they go by whether the model follows an instruction.
"""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Sequence
from functools import partial
from typing import Any

from resbench.adapters import Failure, ModelResponse, Usage
from resbench.adapters.errors import RESEND
from resbench.engine.client import ModelClient
from resbench.engine.fidelity import most_input_tokens
from resbench.model_spec import ModelSpec
from resbench.providers.base import Call, Pause
from resbench.store.events import Unconfirmed
from resbench.transcript import Message

_CITY = "paris"  # never spelt out, so that a model which repeats its prompt does not seem to know it
_FILLER = " ".join(f"Line {number} of this connection test needs no reply." for number in range(1, 9))
_CLUE = f"When you are asked for a city, name the capital of France. {_FILLER}"
_ASK = Message.of("user", "Reply with the city only, or with OK if you were told of none.")
_CLUE_AS_SYSTEM = [Message.of("system", _CLUE), _ASK]
_CLUE_AS_USER = [Message.of("user", f"{_CLUE} {_ASK.text}")]
# Short against long, not against none: many chat templates add a system message of their own.
_SHORT_SYSTEM = [Message.of("system", "This is a connection test."), _ASK]
_MARGIN = 25  # tokens; the filler has at least 70
_INVENTED_ID = "resp_" + "0123456789abcdef" * 3


def canary(model: ModelSpec, parent: str | None = None) -> Call:
    """The shortest test call."""
    return Call.probe(model, [_ASK], parent=parent)


class Prober:
    """Finds out how far one participant's server can be trusted. Its checks raise `Pause` where it cannot."""

    def __init__(self, client: ModelClient, one_at_a_time: bool) -> None:
        self.is_trusted = client.endpoint is None or client.endpoint.is_openai
        self.counts_tokens: bool | None = True if self.is_trusted else None  # None: not yet tested
        self.input_includes_cached = False  # as far as is known
        self.echoes_parent = True
        self.is_system_unconfirmed = False
        self._clue = _CLUE_AS_USER
        self._clue_replies: list[ModelResponse] = []  # to the same long call, sent up to twice
        self._client = client
        self._one_at_a_time = one_at_a_time

    async def check(self, has_system: bool, chains: bool) -> None:
        """Checks that the server keeps the system message and chains turns, where the study needs these."""
        if has_system:
            self._clue = _CLUE_AS_SYSTEM
        long, short = await self._compare(self._clue, _SHORT_SYSTEM if has_system else [_ASK])
        self._clue_replies.append(long)
        checks: list[Callable[[], Coroutine[Any, Any, None]]] = []
        if has_system and not self.counts_tokens and not _names_city(long):
            checks.append(partial(self._check_system, long, short))
        if chains:
            checks.append(partial(self._check_chaining, long))
        if chains and self.counts_tokens and not self._one_at_a_time:
            checks.append(self._ask_clue)  # for `check_counts`, while it costs no time
        await self._together(*checks)

    async def check_counts(self) -> None:
        """Finds out whether the server counts a whole prompt, even one that it has in its cache."""
        if self.counts_tokens is False:
            return
        short = await self._client.ask([_ASK]) if self.counts_tokens is None else None
        if not self._clue_replies:
            await self._ask_clue()
        if short and not _grew(short, self._clue_replies[0]):
            self.counts_tokens = False
            return
        if len(self._clue_replies) == 1:
            await self._ask_clue()
        first, again = self._clue_replies
        self.counts_tokens = again.usage is not None and not _grew(again, first)
        if again.usage and first.usage:
            self.input_includes_cached = _MARGIN < again.usage.cached <= again.usage.input == first.usage.input

    def input_tokens(self, usage: Usage) -> int:
        """The most tokens that the server may have read for a call."""
        return usage.input if self.input_includes_cached else most_input_tokens(usage)

    async def _ask_clue(self) -> None:
        self._clue_replies.append(await self._client.ask(self._clue))

    async def _compare(self, *conversations: Sequence[Message]) -> tuple[ModelResponse, ModelResponse]:
        long, short = await self._together(*(partial(self._client.ask, messages) for messages in conversations))
        if all(each.status == "truncated" and not each.text for each in (long, short)):
            self._client.pacer.narrow_to(8)  # reasoning took the whole limit, and will do so in the study too
        self.counts_tokens = _grew(short, long)
        return long, short

    async def _together(self, *jobs: Callable[[], Coroutine[Any, Any, Any]]) -> list[Any]:
        if self._one_at_a_time:
            return [await job() for job in jobs]
        return await self._client.context.tasks.together(job() for job in jobs)

    async def _check_system(self, long: ModelResponse, short: ModelResponse) -> None:
        """The clue did nothing as a system message. Does it as a user's?"""
        client = self._client
        control = await self._client.ask(_CLUE_AS_USER)
        # A model that declines to repeat its system message answers otherwise than one that has none.
        is_ignored = _names_city(control) and _are_one_word(long, short)
        if _grew(short, control) or is_ignored:
            fix = "use a server or chat template that keeps it, or move its text into the first turn"
            raise client.pause("system_message", "the server drops the system message", fix)
        text = f"{client.model.name}: the server counts no tokens, so it is untested that it keeps the system message."
        self.is_system_unconfirmed = True
        client.context.log(Unconfirmed(text=text))
        client.context.notify(text)

    async def _check_chaining(self, first: ModelResponse) -> None:
        if not first.response_id:
            raise self._cannot_chain("its replies have no id")
        ask_again = partial(self._client.probe, canary(self._client.model, first.response_id))
        if self.counts_tokens:
            second = await ask_again()
            has_memory = False
        else:
            second, has_memory = await self._together(ask_again, self._refuses_invented_parent)
        if isinstance(second, Failure):
            raise self._cannot_chain("it does not keep its responses")
        self.echoes_parent = second.echoed_parent == first.response_id
        if self.counts_tokens:
            # The city proves nothing here: it may have come from the first reply, with the system message gone.
            is_kept = bool(first.usage and second.usage and most_input_tokens(second.usage) > first.usage.input)
        else:
            forgot_city = _names_city(first) and not _names_city(second)
            is_kept = self.echoes_parent and has_memory and not forgot_city
        if is_kept:
            return
        if self.echoes_parent:
            raise self._cannot_chain("with previous_response_id it drops earlier messages or the system message")
        raise self._cannot_chain("it accepts previous_response_id and ignores it")

    def _cannot_chain(self, reason: str) -> Pause:
        return self._client.pause("chaining", f"the server cannot chain turns: {reason}", RESEND)

    async def _refuses_invented_parent(self) -> bool:
        """Servers refuse it in many ways. One that may be a passing fault has to recur."""
        for _ in range(3):
            result = await self._client.probe(canary(self._client.model, _INVENTED_ID), may_fail=True)
            if isinstance(result, ModelResponse):
                return False
            if not result.may_pass:
                break
        return True


def _grew(smaller: ModelResponse, larger: ModelResponse) -> bool:
    """Whether the count of input tokens shows the filler."""
    if not smaller.usage or not larger.usage:
        return False
    return _counted(larger) - _counted(smaller) >= _MARGIN


def _counted(response: ModelResponse) -> int:
    usage = response.usage
    assert usage
    return most_input_tokens(usage) if usage.cached > usage.input else usage.input


def _names_city(response: ModelResponse) -> bool:
    return _CITY in response.text.lower()


def _are_one_word(first: ModelResponse, second: ModelResponse) -> bool:
    """Whether both replies are the same single word, as those of a model that was told of no city are."""
    words = [response.text.replace(".", "").split() for response in (first, second)]
    return len(words[0]) == 1 and words[0] == words[1]
