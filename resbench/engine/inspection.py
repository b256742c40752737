"""Applies the checks of a reply that one participant's server allows."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence

from resbench.adapters import Failure, ModelResponse
from resbench.engine import fidelity
from resbench.engine.client import ModelClient
from resbench.engine.probes import Prober
from resbench.plan.readings import Reply
from resbench.protocol.presentation import Turn
from resbench.providers.base import Call


class Inspector:
    """Finds the replies that must not count. It blames a server's token counts only once test calls vouch for them."""

    def __init__(self, client: ModelClient, prober: Prober, turns: Sequence[Turn]) -> None:
        self._is_calibrated = prober.is_trusted
        self._is_remote = client.endpoint is not None
        self._prober = prober
        self._turns = turns
        self._calibrating = asyncio.Lock()

    async def calibrate_for(self, call: Call) -> None:
        """Tests the server's counts before the first call that is long enough to be cut."""
        if self._is_calibrated or _characters(call) < fidelity.SHORTEST_AT_RISK:
            return
        async with self._calibrating:
            if not self._is_calibrated:
                await self._prober.check_counts()
                self._is_calibrated = True

    def fault_in(self, call: Call, response: ModelResponse, earlier: Sequence[Reply]) -> Failure | None:
        """Why a reply must not count, if the server was unfaithful in giving it."""
        request = call.request
        if fault := fidelity.missing_logprobs(request, response):
            return fault
        if not self._is_remote:
            return None
        if self._prober.echoes_parent and (fault := fidelity.missing_echo(request, response)):
            return fault
        if not response.usage or not self._prober.counts_tokens:
            return None
        if not request.parent and not (self._is_calibrated and _characters(call) >= fidelity.SHORTEST_AT_RISK):
            return None
        counted = self._prober.input_tokens(response.usage)
        # A router's hosts each count in their own way.
        may_compare = response.host is None and bool(earlier) and self._extends(call, earlier[-1])
        return fidelity.missing_tokens(call, counted, earlier, may_compare)

    def _extends(self, call: Call, previous: Reply) -> bool:
        """Whether a call holds all that was counted for the previous reply, and holds it once."""
        turn = self._turns[previous.turn]
        if turn.prefill or turn.answer.scores_only:
            return False
        if call.step and call.step.taken:  # a further step of one turn
            return True
        return not (turn.tools or turn.settings or turn.answer.enforces)


def _characters(call: Call) -> int:
    """The length of a conversation, counted only as far as it matters."""
    total = 0
    for message in call.request.messages:
        for part in message.parts:
            total += len(getattr(part, "text", ""))
        if total >= fidelity.SHORTEST_AT_RISK:
            break
    return total
