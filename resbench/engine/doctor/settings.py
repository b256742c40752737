"""Finds the settings that a model refuses or ignores, under `request` and under a protocol's `settings`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from resbench.adapters import Failure, ModelResponse
from resbench.adapters.settings import leaves, value_at, with_value
from resbench.engine.client import ModelClient
from resbench.engine.doctor.findings import Finding
from resbench.engine.fixes import truncation_fix
from resbench.model_spec import ModelSpec
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell, Plan
from resbench.plan.synthetic import ideal_answer
from resbench.protocol.presentation import Turn
from resbench.providers.base import TOOL_SETTINGS, Call
from resbench.text import Json, compact_json, counted, listing
from resbench.transcript import Message

SAY_OK = [Message.of("user", "Reply with the word OK.")]

_ROOMY_LIMIT = 2000
_MOST_TRIALS = 12  # of the settings that single calls have


@dataclass(frozen=True)
class _Trial:
    """The settings of some calls to a model."""

    model: ModelSpec  # whose `request` holds them all
    turn: Turn | None = None  # where a protocol's `settings` went into them

    @property
    def place(self) -> str:
        """Where to change them."""
        return f"in the `settings` that apply to turn '{self.turn.name}'" if self.turn else "under `request`"


class SettingsChecks:
    """The checks of one participant's settings."""

    def __init__(self, plan: Plan, client: ModelClient) -> None:
        self._plan = plan
        self._client = client
        self._request = _Trial(client.model)

    def request_accepted(self, response: ModelResponse) -> list[Finding]:
        """What a reply to a call with the model's `request` shows."""
        findings = []
        if paths := [path for path, _ in leaves(self._client.model.request)]:
            findings.append(Finding("settings", "works", f"it accepts {listing(paths)}"))
        return findings + self._faults_in(response, self._request)

    async def request_refused(self) -> list[Finding]:
        """A finding for each setting under `request` that the server refuses."""
        return await self._find_refused(self._request)

    async def check_single_calls(self, cells: list[Cell]) -> list[Finding]:
        """Tries the settings that the protocol's `settings` give to single calls in these cells."""
        trials = _most_telling(list(self._rehearse(cells)), self._client.model)
        findings = []
        for trial in trials[:_MOST_TRIALS]:
            result = await self._send(trial)
            if isinstance(result, ModelResponse):
                findings += self._faults_in(result, trial)
            elif result.may_pass:
                findings.append(Finding("settings", "untested", f"a call failed: {result}"))
            elif refused := await self._find_refused(trial):
                findings += refused
            else:
                fix = f"try other values {trial.place}"
                findings.append(Finding("settings", "fails", f"a call is refused: {result}", fix))
        if trials and not findings:
            tried = counted(len(trials[:_MOST_TRIALS]), "combination")
            findings.append(Finding("settings", "works", f"it accepts {tried} of the `settings` of single calls"))
        if untried := trials[_MOST_TRIALS:]:
            findings.append(Finding("settings", "untested", f"single calls have {len(untried):,} more combinations"))
        return list(dict.fromkeys(findings))

    def _rehearse(self, cells: list[Cell]) -> Iterator[_Trial]:
        """The participant's calls whose settings are not just its `request`."""
        model = self._client.model
        if not self._plan.protocol.presentation.has_call_settings:
            return
        for cell in cells:
            conversation = Conversation(self._plan, cell)
            while step := conversation.pending:
                if conversation.speaker is self._client.participant and conversation.request != model.request:
                    yield _Trial(replace(model, request=conversation.request), step.turn)
                conversation.add(ideal_answer(step))

    async def _send(self, trial: _Trial, settings: Json | None = None) -> ModelResponse | Failure:
        """Makes a test call with the trial's settings, or with these in their place."""
        model = trial.model if settings is None else replace(trial.model, request=settings)
        call = Call.probe(model, SAY_OK)
        if trial.turn and trial.turn.answer.logprobs:  # `top_logprobs` is refused without them
            call = Call.probe(model, SAY_OK, wants_logprobs=True, options=("OK",))
        return await self._client.probe(call, may_fail=True)

    async def _refusal_of(self, trial: _Trial, settings: Json) -> Failure | None:
        result = await self._send(trial, settings)
        if isinstance(result, Failure) and not result.may_pass:
            return result
        return None

    async def _find_refused(self, trial: _Trial) -> list[Finding]:
        """Tries each setting beside nothing but the output limit, since a server names only its first objection."""
        model = trial.model
        limit_key = model.output_limit_key
        findings = []
        base = with_value({}, limit_key, model.output_limit)
        if failure := await self._refusal_of(trial, base):
            base = model.with_settings({"output_limit": _ROOMY_LIMIT}, {})
            if model.output_limit is None or await self._refusal_of(trial, base):
                return []
            findings.append(self._refused(trial, limit_key, failure))
        for key, value in _beside(limit_key, model.request):
            if failure := await self._refusal_of(trial, with_value(base, key, value)):
                paths = [path for path, _ in leaves({key: value})]
                path = failure.setting if failure.setting in paths else paths[0]
                findings.append(self._refused(trial, path, failure))
        return findings

    def _refused(self, trial: _Trial, path: str, failure: Failure) -> Finding:
        value = dict(leaves(trial.model.request)).get(path)
        detail = f"`{path}: {compact_json(value)}` is refused: {failure}"
        if trial.turn:
            fix = f"change `{path}` {trial.place}"
        elif failure.setting:
            fix = failure.fix
        else:
            fix = f"change `{path}` {trial.place}, or add --request {path}=null"
        return Finding("settings", "fails", detail, self._client.addressed(fix))

    def _faults_in(self, response: ModelResponse, trial: _Trial) -> list[Finding]:
        """Reasoning that was to be off, or that used up the output limit."""
        model = trial.model
        findings = []
        has_reasoned = response.usage is not None and response.usage.reasoning > 0
        for path in model.spellings.get("effort", ()):
            if has_reasoned and value_at(model.request, path) == "none":
                fix = f"use a model that can answer without reasoning, or change `{path}` and the output limit"
                findings.append(Finding("reasoning", "ignored", f"it reasoned, although `{path}` is none", fix))
        turns = [trial.turn] if trial.turn else self._plan.turns_of(self._client.participant)
        needs_text = not all(turn.answer.scores_only for turn in turns)
        if needs_text and response.status == "truncated" and not response.text:
            fix = self._client.addressed(truncation_fix(model))
            if trial.turn:
                fix = f"raise `{model.output_limit_key}`, or lower the reasoning effort, {trial.place}"
            findings.append(Finding("reply", "fails", "the output limit was used up before a word of the reply", fix))
        return findings


def _beside(path: str, settings: Json, above: str = "") -> Iterator[tuple[str, Any]]:
    """Every other setting, by its path. A mapping stays whole unless it holds this one, as generationConfig does."""
    for key, value in settings.items():
        own = above + key
        if isinstance(value, dict) and path.startswith(f"{own}."):
            yield from _beside(path, value, f"{own}.")
        elif own != path:
            yield own, value


def _most_telling(trials: list[_Trial], model: ModelSpec) -> list[_Trial]:
    """Those with a value that no earlier one has. Of numbers, such as seeds, only the least and the greatest count."""
    chosen = []
    numbers: dict[str, dict[float, _Trial]] = {}
    seen = {(path, compact_json(value)) for path, value in leaves(model.request)}
    for trial in trials:
        for path, value in leaves(trial.model.request):
            setting = (path, compact_json(value))
            if setting in seen or path.startswith(TOOL_SETTINGS):  # which a call without tools leaves out
                continue
            seen.add(setting)
            if type(value) in (int, float):
                numbers.setdefault(path, {})[value] = trial
            else:
                chosen.append(trial)
    extremes = []
    for by_value in numbers.values():
        extremes += [by_value[min(by_value)], by_value[max(by_value)]]
    distinct = {compact_json(trial.model.request): trial for trial in extremes + chosen}
    return list(distinct.values())
