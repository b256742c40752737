"""The checks of one participant."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import partial

from resbench.adapters import Failure
from resbench.engine import fidelity
from resbench.engine.client import ModelClient
from resbench.engine.doctor.features import FEATURE_CHECKS
from resbench.engine.doctor.findings import Finding
from resbench.engine.doctor.sampling import sample_cells
from resbench.engine.doctor.settings import SAY_OK, SettingsChecks
from resbench.engine.preflight import chains_turns
from resbench.engine.probes import Prober
from resbench.engine.usage_model import expected_usage
from resbench.plan.plan import Plan
from resbench.providers.base import Call, Pause
from resbench.providers.endpoints import variable
from resbench.text import dollars
from resbench.transcript import Message

_COUNT = [Message.of("user", "Count from 1 to 100, with a comma after each number.")]
_SHORT_LIMIT = 16
_FILLER = "this is a test of the link and it has no more to say "  # a token for each word
_LONGEST_TEST = 32_000  # tokens
_DEAREST_TEST = 0.02  # USD


class ModelChecks:
    """Runs the checks that a participant's part in the study calls for."""

    def __init__(self, plan: Plan, client: ModelClient) -> None:
        self._plan = plan
        self._client = client
        self._model = client.model
        self._prober = Prober(client, one_at_a_time=True)
        self._cells = sample_cells(plan, client.participant)

    async def run(self) -> list[Finding]:
        """Every finding. If not even a plain call works, there is nothing more to check."""
        client = self._client
        settings = SettingsChecks(self._plan, client)
        try:
            await client.provider.open(self._model)
            first = await client.ask(SAY_OK)
        except Pause as pause:
            refused = await settings.request_refused() if pause.cause == "setting" else []
            return refused or [self._failed("connection", pause)]
        findings = [Finding("connection", "works", f"{first.resolved_model or self._model.model} answers")]
        findings += settings.request_accepted(first)
        try:
            findings += await settings.check_single_calls(self._cells)
        except Pause as pause:
            findings.append(self._failed("settings", pause))
        for name, check in self._checks().items():
            try:
                findings.append(await check())
            except Pause as pause:
                findings.append(self._failed(name, pause))
        return [*findings, self._price()]

    def _checks(self) -> dict[str, Callable[[], Awaitable[Finding]]]:
        participant = self._client.participant
        needs = self._plan.needs(participant)
        checks: dict[str, Callable[[], Awaitable[Finding]]] = {}
        if self._client.endpoint:
            if self._model.output_limit:
                checks["output limit"] = self._check_output_limit
            if "system" in needs:
                checks["system message"] = self._check_system
            if chains_turns(self._plan, participant):
                checks["chaining"] = self._check_chaining
            checks["context"] = self._check_context
        for feature, (name, check) in FEATURE_CHECKS.items():
            if feature in needs:
                checks[name] = partial(check, self._client)
        return checks

    def _failed(self, check: str, pause: Pause) -> Finding:
        detail = pause.message.removeprefix(f"{self._client.description}: ")
        return Finding(check, "fails", detail, pause.fix)

    async def _check_output_limit(self) -> Finding:
        key = self._model.output_limit_key
        limit = min(self._model.output_limit or _SHORT_LIMIT, _SHORT_LIMIT)
        try:
            response = await self._client.ask(_COUNT, {"output_limit": limit})
        except Pause as pause:
            if pause.cause != "setting":
                raise
            return Finding("output limit", "untested", f"the server takes no limit as low as {limit}")
        written = response.usage.output if response.usage else len(response.text.split())
        if written > 2 * limit:
            fix = f"use an `api` whose limit the server keeps, or remove `{key}` and set one on the server"
            return Finding("output limit", "ignored", f"it wrote {written:,} tokens under a `{key}` of {limit}", fix)
        if response.status == "truncated":
            return Finding("output limit", "works", f"a long reply stops at `{key}`")
        return Finding("output limit", "untested", "the reply ended before the limit")

    async def _check_system(self) -> Finding:
        await self._prober.check(has_system=True, chains=False)
        if self._prober.is_system_unconfirmed:
            return Finding("system message", "untested", "the server counts no tokens, and the model did not use it")
        return Finding("system message", "works", "it reaches the model")

    async def _check_chaining(self) -> Finding:
        has_system = "system" in self._plan.needs(self._client.participant)
        await self._prober.check(has_system, chains=True)
        return Finding("chaining", "works", "the server keeps the conversation")

    async def _check_context(self) -> Finding:
        """Sends filler as long as the study's longest conversation, as far as that is cheap."""
        await self._prober.check_counts()
        if not self._prober.counts_tokens:
            detail = "the server does not count tokens, so dropped messages would not show"
            return Finding("context", "untested", detail)
        longest = self._longest_conversation()
        tokens = min(longest, _LONGEST_TEST)
        if (price := self._client.price) and price.input:
            tokens = min(tokens, int(_DEAREST_TEST / price.input * 1e6))
        half = _FILLER * (tokens // len(_FILLER.split()) // 2 + 1)
        messages = [Message.of("user", half), Message.of("assistant", "OK"), Message.of("user", half + SAY_OK[0].text)]
        call = Call.probe(self._model, messages)
        result = await self._client.probe(call, may_fail=True)
        if isinstance(result, Failure):
            if result.may_pass:
                return Finding("context", "untested", str(result))
            return Finding("context", "fails", str(result), result.fix or fidelity.context_fix(self._model))
        counted = self._prober.input_tokens(result.usage) if result.usage else None
        if counted is not None and (fault := fidelity.missing_tokens(call, counted, (), may_compare=False)):
            return Finding("context", "fails", fault.message, fault.fix)
        need = "which is what the study needs"
        if tokens < longest:
            need = f"of the {longest:,} that the study may need"
        return Finding("context", "works", f"it takes about {tokens:,} tokens, {need}")

    def _longest_conversation(self) -> int:
        """The input tokens of the participant's longest call, roughly."""
        longest = 0
        for cell in self._cells:
            _, usages = expected_usage(self._plan, cell, self._client.participant)
            for usage in usages:
                longest = max(longest, usage.input)
        return longest

    def _price(self) -> Finding:
        price = self._client.price
        if price is None:
            name = variable(self._model.provider, "PRICE")
            return Finding("price", "untested", f"it is unknown, so --max-cost needs {name}")
        rates = f"{dollars(price.input)} in and {dollars(price.output)} out, for a million tokens"
        return Finding("price", "works", rates)
