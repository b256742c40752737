"""Tells a failure that will pass from one that is the cell's own, and from one that would fail every cell."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from resbench.adapters import bodies
from resbench.adapters.exchange import Failure, FailureKind, ModelRequest, ModelResponse, RawResponse
from resbench.adapters.refused_settings import refused_setting
from resbench.text import Json, read_duration
from resbench.transcript import Part, Text, ToolCall

RESEND = "set `history: resend` in the protocol, for this model or for all"

_LONGEST = 4000  # characters of a message that are searched

# Patterns are compiled on first use, since most commands meet no error.
_SPENT_CODE = r"insufficient_quota|credit_balance|spend_limit|usage_limit|billing"
_SPENT = r"(?i)credit balance is too low|API usage limits|spending cap|credits are depleted|\blimit: 0\b"
_DAILY = r"(?i)per[ _-]?day|\b[RT]PD\b|daily"
_OVER_MINUTE_LIMIT = r"(?i)request too large"
_BAD_KEY = r"(?i)api[ _-]key"
_POLICY_CODE = r"invalid_prompt|policy|content_filter|moderation|data_inspection"
_FLAGGED = r"(?i)\bflagged\b|content filtering policy|violates usage guidelines"
_TOO_LONG = (
    r"(?i)context[ _](length|size|window|limit)|too[ _]long|request_too_large"
    r"|input token count.* exceeds|maximum prompt length|max_model_len|reduce the length of the"
    r"|(sequence|model) length|(prompt|inputs?)`? tokens\b.{0,20}(\+|\band\b|\bplus\b) .?max_"
    r"|max_tokens must be at least 1, got -"  # vLLM has subtracted the prompt
)
_BAD_SETTING_CODE = r"unsupported_(param|value)|unknown_parameter|(integer|decimal)_(below|above)|invalid_type"
_NO_PREFILL = r"(?i)prefill|final assistant content|(must end|ending) with a (user|model)"
_NO_TOOLS = r"(?i)(not support|no endpoints found that support) (tool|function)|tool choice requires"
_NO_IMAGES = r"(?i)image.{0,20} (not|only) supported|support (image|vision|multimodal)|not a multimodal"
_NO_SYSTEM = r"(?i)not support 'system'|system role not supported|developer instruction is not enabled"
_OUT_OF_TOKENS = r"Could not finish the (message|tool call) because max_tokens"


class _Error(NamedTuple):
    """The fields that the services' error bodies have in common."""

    message: str
    code: str | None = None
    type: str = ""
    param: str = ""
    details: tuple[Json, ...] = ()  # Google's
    failed_generation: str | None = None  # Groq's: what the model wrote

    @property
    def tags(self) -> str:
        """Its code and its type, as one text to search."""
        return f"{self.code} {self.type}".lower()


class _Classification(NamedTuple):
    """The kind of a failure and, for a fatal one, its cause and any fix that does not name the environment."""

    kind: FailureKind
    cause: str = ""
    fix: str = ""
    setting: str | None = None


def reply_in_error(raw: RawResponse) -> ModelResponse | None:
    """The reply behind an HTTP 400 that reports what the model did. To ask again would be to draw twice."""
    if raw.status != 400:
        return None
    error = _read_error(raw.body)
    if re.search(_OUT_OF_TOKENS, error.message):
        return ModelResponse("truncated", (), body=raw.body)
    if error.failed_generation is not None:
        return ModelResponse("replied", (_failed_generation(error.failed_generation),), body=raw.body)
    return None


def _failed_generation(written: str) -> Part:
    try:
        call = json.loads(written)
        return ToolCall("call_0", bodies.required_text(call["name"]), bodies.arguments_text(call["arguments"]))
    except (ValueError, LookupError, TypeError, RecursionError):
        return Text(written)


def classify(request: ModelRequest | None, raw: RawResponse) -> Failure:
    """The failure in an answer. There is no request where the answer is about a file or a batch."""
    error = _read_error(raw.body)
    http = raw.status
    if http == 200 and error.code and re.fullmatch(r"[45]\d\d", error.code):
        http = int(error.code)  # OpenRouter passes on its host's status this way
    found = _about_content(http, error) or _about_account(http, error)
    if not found and request and 400 <= http <= 500:
        found = _about_feature(request, error)
    found = found or _about_call(request, http, error)
    return Failure(
        found.kind,
        error.message or "no explanation",
        http,
        error.code,
        cause=found.cause,
        fix=found.fix,
        setting=found.setting,
        maybe_billed=found.kind == "transient" and raw.status == 200,
        retry_after=_retry_delay(error),
    )


def _about_content(http: int, error: _Error) -> _Classification | None:
    """A policy's refusal of this conversation. Its message may go on to mention the key or the account."""
    if re.search(_POLICY_CODE, error.tags) and http not in (401, 402, 429):
        return _Classification("blocked")
    if http in (400, 403) and re.search(_FLAGGED, error.message):
        return _Classification("blocked")
    return None


def _about_account(http: int, error: _Error) -> _Classification | None:
    """A failure of credit, of a rate limit or of the key."""
    message = error.message
    if http == 402 or re.search(_SPENT_CODE, error.tags) or re.search(_SPENT, message):
        return _Classification("fatal", "quota", "add credit or raise the account's limit")
    if http in (413, 429) and re.search(_OVER_MINUTE_LIMIT, message):
        return _Classification("too_long")
    if http == 429 or "rate_limit" in error.tags or error.code == "slow_down":
        exceeded = [str(detail.get("violations") or "") for detail in error.details]
        if re.search(_DAILY, " ".join([message, *exceeded])):
            fix = "run the same command when the day's limit resets, or raise the limit"
            return _Classification("fatal", "daily_limit", fix)
        return _Classification("rate_limit")
    if http == 401 or error.code == "invalid_api_key" or (http in (400, 403) and re.search(_BAD_KEY, message)):
        return _Classification("fatal", "key")
    return None


def _about_feature(request: ModelRequest, error: _Error) -> _Classification | None:
    """A failure of something that the call needs and that this model or server does not have."""
    message = error.message
    if request.parent:
        if error.code == "previous_response_not_found" or re.search(r"(?i)response.* not found", message):
            return _Classification("parent_missing")
        if re.search(r"(?i)previous[ _]response", f"{message} {error.param}"):
            return _Classification("fatal", "chaining", RESEND)
    if request.prefill and re.search(_NO_PREFILL, message):
        return _Classification(
            "fatal", "prefill", "use a model and settings that can continue a reply, or change `prefill`"
        )
    if request.tools and re.search(_NO_TOOLS, message):
        return _Classification("fatal", "tools", "use a model and a server that can call tools")
    if re.search(_NO_IMAGES, message):
        return _Classification("fatal", "image", "use a model and a server that can read images")
    if re.search(_NO_SYSTEM, message):
        return _Classification("fatal", "system_message", "use another model, or move the text into the first turn")
    return None


def _about_call(request: ModelRequest | None, http: int, error: _Error) -> _Classification:
    """Any other failure, mostly by its HTTP status."""
    message = error.message
    if 300 <= http < 400:
        return _Classification("fatal", "address")
    if http == 403:
        return _Classification("fatal", "access", "check that the key may use this model, from this region")
    if http in (404, 405) or error.code == "model_not_found":
        return _Classification("fatal", "model")
    if http == 413 or (http in (200, 400, 422) and re.search(_TOO_LONG, f"{message} {error.tags}")):
        return _Classification("too_long")
    if http in (200, 408, 409, 424, 498, 499) or http >= 500:
        return _Classification("transient")
    if request and (refused := refused_setting(request, error.param, message)):
        return _Classification("fatal", "setting", refused.fix, refused.path)
    if request and re.search(_BAD_SETTING_CODE, error.tags):
        return _Classification("fatal", "setting", "correct the protocol's `request` for this model")
    return _Classification("rejected")


def _read_error(body: Any) -> _Error:
    if isinstance(body, list) and body:
        body = body[0]  # Gemini's Chat Completions
    if isinstance(body, dict):
        body = body.get("error") or body
    if not isinstance(body, dict):
        return _Error(str(body or "")[:_LONGEST])
    code = body.get("code")
    details = body.get("details")
    if not isinstance(details, list):
        details = []
    message = str(body.get("message") or body.get("detail") or "")
    metadata = body.get("metadata")
    if isinstance(metadata, dict) and metadata.get("raw"):  # OpenRouter's own message says only that its host failed
        message = f"{message}: {metadata['raw']}"
    return _Error(
        message=message[:_LONGEST],
        code=None if code is None else str(code),
        type=str(body.get("type") or ""),
        param=str(body.get("param") or ""),
        details=tuple(detail for detail in details if isinstance(detail, dict)),
        failed_generation=bodies.text_or_none(body.get("failed_generation")),
    )


def _retry_delay(error: _Error) -> float | None:
    for detail in error.details:
        if "retryDelay" in detail:
            return read_duration(str(detail["retryDelay"]))
    return None
