"""Tells a failure that will pass from one that is the cell's own, and from one that would fail every cell."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from resbench.adapters.exchange import Failure, FailureKind, ModelRequest, RawResponse
from resbench.text import Json, read_duration

RESEND = "set `history: resend` in the protocol, for this model or for all"

_SPENT_CODE = re.compile(r"insufficient_quota|credit_balance|spend_limit|usage_limit|billing")
_SPENT = re.compile(r"(?i)credit balance|specified (workspace )?API usage limits")
_DAILY = re.compile(r"(?i)per[ _-]?day|\b[RT]PD\b|daily")
_OVER_MINUTE_LIMIT = re.compile(r"(?i)request too large")
_BAD_KEY = re.compile(r"(?i)api[ _-]key")
_POLICY_CODE = re.compile(r"invalid_prompt|policy|content_filter|moderation")
_FLAGGED = re.compile(r"(?i)\bflagged\b|content filtering policy")
_TOO_LONG = re.compile(
    r"(?i)context[ _](length|size|window|limit)|too[ _]long|request_too_large"
    r"|input token count.* exceeds|maximum prompt length"
)
_BAD_SETTING_CODE = re.compile(r"unsupported_|unknown_parameter|(integer|decimal)_(below|above)|invalid_type")
_OUT_OF_TOKENS = re.compile(r"Could not finish the (message|tool call) because max_tokens")


@dataclass(frozen=True, slots=True)
class _Error:
    """The fields that the services' error bodies have in common."""

    message: str
    code: str | None = None
    type: str = ""
    param: str = ""
    details: tuple[Json, ...] = ()  # Google's

    @property
    def tags(self) -> str:
        return f"{self.code} {self.type}".lower()


def is_out_of_tokens(raw: RawResponse) -> bool:
    """Whether an error says that the model ran into its output limit, which OpenAI reports as HTTP 400."""
    return raw.status == 400 and bool(_OUT_OF_TOKENS.search(_read_error(raw.body).message))


def classify(request: ModelRequest | None, raw: RawResponse) -> Failure:
    """The failure in an answer. There is no request where the answer is about a file or a batch."""
    error = _read_error(raw.body)
    http = raw.status
    if http == 200 and error.code and re.fullmatch(r"[45]\d\d", error.code):
        http = int(error.code)  # OpenRouter passes on its host's status this way
    kind, cause, fix = _diagnose(request, http, error)
    return Failure(
        kind,
        error.message or "no explanation",
        http,
        error.code,
        cause,
        fix,
        maybe_billed=kind == "transient" and raw.status == 200,
        retry_after=_retry_delay(error),
    )


def _diagnose(request: ModelRequest | None, http: int, error: _Error) -> tuple[FailureKind, str, str]:
    """The kind of failure and, for a fatal one, its cause and any fix that does not name the environment."""
    message, tags = error.message, error.tags
    if http == 402 or _SPENT_CODE.search(tags) or _SPENT.search(message):
        return "fatal", "quota", "add credit or raise the account's limit"
    if http in (413, 429) and _OVER_MINUTE_LIMIT.search(message):
        return "too_long", "", ""
    if http == 429 or "rate_limit" in tags or error.code == "slow_down":
        if _DAILY.search(" ".join([message, *_exceeded_quotas(error)])):
            return "fatal", "daily_limit", "run the same command when the day's limit resets, or raise the limit"
        return "rate_limit", "", ""
    if http == 401 or error.code == "invalid_api_key" or (http == 400 and _BAD_KEY.search(message)):
        return "fatal", "key", ""
    if request and request.parent and http in (400, 404, 422):
        if error.code == "previous_response_not_found" or re.search(r"(?i)response.* not found", message):
            return "parent_missing", "", ""
        if re.search(r"(?i)previous[ _]response", f"{message} {error.param}"):
            return "fatal", "chaining", RESEND
    if _POLICY_CODE.search(tags) or (http in (400, 403) and _FLAGGED.search(message)):
        return "blocked", "", ""
    if 300 <= http < 400:
        return "fatal", "address", ""
    if http == 403:
        return "fatal", "access", "check that the key may use this model, from this region"
    if http in (404, 405) or error.code == "model_not_found":
        return "fatal", "model", ""
    if http == 413 or (http in (200, 400, 422) and _TOO_LONG.search(f"{message} {tags}")):
        return "too_long", "", ""
    if http in (200, 408, 409) or http >= 500:
        return "transient", "", ""
    if request and (_BAD_SETTING_CODE.search(tags) or error.param.split(".")[0] in request.settings):
        return "fatal", "setting", "correct the protocol's `request` for this model"
    return "rejected", "", ""


def _read_error(body: Any) -> _Error:
    if isinstance(body, list) and body:
        body = body[0]  # Gemini's Chat Completions
    if isinstance(body, dict):
        body = body.get("error") or body
    if not isinstance(body, dict):
        return _Error(str(body or "")[:4000])
    code = body.get("code")
    details = body.get("details")
    if not isinstance(details, list):
        details = []
    return _Error(
        message=str(body.get("message") or body.get("detail") or "")[:4000],
        code=None if code is None else str(code),
        type=str(body.get("type") or ""),
        param=str(body.get("param") or ""),
        details=tuple(detail for detail in details if isinstance(detail, dict)),
    )


def _exceeded_quotas(error: _Error) -> Iterator[str]:
    for detail in error.details:
        yield str(detail.get("violations") or "")


def _retry_delay(error: _Error) -> float | None:
    for detail in error.details:
        if "retryDelay" in detail:
            return read_duration(str(detail["retryDelay"]))
    return None
