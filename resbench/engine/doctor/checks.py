"""The checks of one participant."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from resbench.adapters import Failure, ModelRequest, ModelResponse
from resbench.adapters.settings import leaves, value_at, with_value
from resbench.engine import fidelity
from resbench.engine.client import ModelClient
from resbench.engine.doctor.features import FEATURE_CHECKS
from resbench.engine.doctor.findings import Finding
from resbench.engine.fixes import truncation_fix
from resbench.engine.preflight import chains_turns
from resbench.engine.probes import Prober
from resbench.engine.usage_model import expected_usage
from resbench.plan.plan import Cell, Plan
from resbench.providers.base import Call, Pause
from resbench.providers.endpoints import variable
from resbench.text import Json, compact_json, dollars, listing
from resbench.transcript import Message

_SAY_OK = [Message.of("user", "Reply with the word OK.")]
_COUNT = [Message.of("user", "Count from 1 to 100, with a comma after each number.")]
_SHORT_LIMIT = 16
_FILLER = "this is a test of the link and it has no more to say "  # a token for each word
_SAMPLED_CELLS = 20
_LONGEST_TEST = 32_000  # tokens
_DEAREST_TEST = 0.02  # USD


class Examiner:
    """Runs the checks that a participant's part in the study calls for."""

    def __init__(self, plan: Plan, client: ModelClient) -> None:
        self._plan = plan
        self._client = client
        self._model = client.model
        self._prober = Prober(client, one_at_a_time=True)

    async def examine(self) -> list[Finding]:
        """Every finding. If not even a plain call works, there is nothing more to check."""
        client = self._client
        try:
            await client.provider.open(self._model)
            first = await client.ask(_SAY_OK)
        except Pause as pause:
            refused = await self._refused_settings() if pause.cause == "setting" else []
            refused = [replace(each, fix=client.addressed(each.fix)) for each in refused]
            return refused or [self._failed("connection", pause)]
        findings = [Finding("connection", "works", f"{first.resolved_model or self._model.model} answers")]
        findings += self._judge_settings(first)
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

    async def _refused_settings(self) -> list[Finding]:
        """Tries each setting beside nothing but the output limit, since a server names only its first objection."""
        model = self._model
        limit_key = model.output_limit_key
        settings = dict(leaves(model.request))
        findings = []
        base = with_value({}, limit_key, model.output_limit)
        if failure := await self._try(base):
            base = model.with_settings({"output_limit": 2000}, {})
            if limit_key not in settings or await self._try(base):
                return []
            findings.append(_refusal(limit_key, settings[limit_key], failure))
        for key, value in model.request.items():
            trial = {**base, key: value}
            if key != limit_key.partition(".")[0] and (failure := await self._try(trial)):
                own = [path for path in settings if path.partition(".")[0] == key]
                path = failure.setting if failure.setting in own else own[0]
                findings.append(_refusal(path, settings[path], failure))
        return findings

    async def _try(self, settings: Json) -> Failure | None:
        """Why the server refuses these settings, if it does."""
        request = ModelRequest(self._model.model, _SAY_OK, settings, self._model.service)
        result = await self._client.probe(Call(self._model, request), may_fail=True)
        return result if isinstance(result, Failure) and not result.may_pass else None

    def _judge_settings(self, response: ModelResponse) -> list[Finding]:
        model = self._model
        findings = []
        if paths := [path for path, _ in leaves(model.request)]:
            findings.append(Finding("settings", "works", f"it accepts {listing(paths)}"))
        reasoning = response.usage.reasoning if response.usage else 0
        for path in model.spellings.get("effort", ()):
            if reasoning and value_at(model.request, path) == "none":
                fix = f"use a model that can answer without reasoning, or change `{path}` and the output limit"
                findings.append(Finding("reasoning", "ignored", f"it reasoned, although `{path}` is none", fix))
        only_scores = all(turn.answer.scores_only for turn in self._plan.turns_of(self._client.participant))
        if response.status == "truncated" and not response.text and not only_scores:
            detail = "the output limit was used up before a word of the reply"
            findings.append(Finding("reply", "fails", detail, self._client.addressed(truncation_fix(model))))
        return findings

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
            return Finding(
                "context", "untested", "the server does not count tokens, so dropped messages would not show"
            )
        longest = self._longest_conversation()
        tokens = min(longest, _LONGEST_TEST)
        if (price := self._client.price) and price.input:
            tokens = min(tokens, int(_DEAREST_TEST / price.input * 1e6))
        half = _FILLER * (tokens // len(_FILLER.split()) // 2 + 1)
        messages = [Message.of("user", half), Message.of("assistant", "OK"), Message.of("user", half + _SAY_OK[0].text)]
        call = Call.probe(self._model, messages)
        result = await self._client.probe(call, may_fail=True)
        if isinstance(result, Failure):
            if result.may_pass:
                return Finding("context", "untested", str(result))
            return Finding("context", "fails", str(result), result.fix or fidelity.context_fix(self._model))
        counted = self._prober.input_tokens(result.usage) if result.usage else None
        if counted is not None and (fault := fidelity.missing_tokens(call, counted, (), may_compare=False)):
            return Finding("context", "fails", fault.message, fault.fix)
        rest = (
            f", of the {longest:,} that the study may need" if tokens < longest else ", which is what the study needs"
        )
        return Finding("context", "works", f"it takes about {tokens:,} tokens{rest}")

    def _longest_conversation(self) -> int:
        plan = self._plan
        participant = self._client.participant
        longest = 0
        for number in plan.order[:: len(plan.order) // _SAMPLED_CELLS | 1]:
            if cell := self._with_participant(plan.cell(number)):
                for usage in expected_usage(plan, cell, participant)[1]:
                    longest = max(longest, usage.input)
        return longest

    def _with_participant(self, like: Cell) -> Cell | None:
        """The same cell of the first model under test in whose conversation the participant speaks."""
        plan = self._plan
        for model in range(len(plan.protocol.models)):
            cell = plan.cell_at(model, like.condition, like.scenario, like.repeat)
            if any(plan.participant(cell, step.turn) is self._client.participant for step in plan.steps(cell)):
                return cell
        return None

    def _price(self) -> Finding:
        price = self._client.price
        if price is None:
            name = variable(self._model.provider, "PRICE")
            return Finding("price", "untested", f"it is unknown, so --max-cost needs {name}")
        rates = f"{dollars(price.input)} in and {dollars(price.output)} out, for a million tokens"
        return Finding("price", "works", rates)


def _refusal(path: str, value: object, failure: Failure) -> Finding:
    fix = failure.fix if failure.setting else f"change `{path}` under `request`, or add --request {path}=null"
    return Finding("settings", "fails", f"`{path}: {compact_json(value)}` is refused: {failure}", fix)
