"""Ways for a call to fail, to pass to `Server.inject`.

A fault is a function `(call, proceed) -> Answer`. It answers in the server's place, or calls `proceed(call)` and
spoils the result. Statuses, codes and shapes follow the real services; most messages are paraphrased.
"""

import math
import threading
import time
from collections import defaultdict, deque
from dataclasses import dataclass, replace
from email.utils import formatdate

from tests.support.calls import GEMINI, MESSAGES, RESPONSES, Answer


@dataclass(frozen=True)
class Error:
    """An error in the shape of the API called. The message may quote {key}, {key_ends}, {model} or {parent}."""

    status: int
    message: str
    code: str | int | None = None
    type: str = "invalid_request_error"
    param: str | None = None

    def __call__(self, call, proceed=None):
        quotes = {
            "{key}": call.key,
            "{key_ends}": call.key[:8] + "*" * (len(call.key) - 12) + call.key[-4:],
            "{model}": call.model if call.asks_model else None,
            "{parent}": call.parent,
        }
        message = self.message
        for name, value in quotes.items():
            message = message.replace(name, str(value))
        if call.endpoint.startswith(MESSAGES):
            return Answer(self.status, {"type": "error", "error": {"type": self.type, "message": message}})
        if call.endpoint == GEMINI:
            return Answer(self.status, {"error": {"code": self.status, "message": message, "status": self.type}})
        error = {"message": message, "type": self.type, "param": self.param, "code": self.code}
        return Answer(self.status, {"error": error})


def unsupported(param, code=None):
    return Error(400, f"Unsupported parameter: '{param}' is not supported with this model.", code, param=param)


def below_minimum(param="max_output_tokens"):
    return Error(400, f"Invalid '{param}': expected a value >= 16.", "integer_below_min_value", param=param)


def invalid_type(param="max_output_tokens"):
    return Error(400, f"Invalid type for '{param}'.", "invalid_type", param=param)


def _spent(code):
    return Error(429, "The account has reached a billing limit.", code, "insufficient_quota")


PARENT_NOT_FOUND = Error(
    400, "Previous response with id '{parent}' not found.", "previous_response_not_found", param="previous_response_id"
)
ZERO_DATA_RETENTION = Error(400, "Previous response cannot be used for this organization due to Zero Data Retention.")
CONTEXT_TOO_LONG = Error(400, "The input is longer than the context window.", "context_length_exceeded", param="input")
POLICY_BLOCKS = tuple(
    Error(400, "The prompt was flagged under the usage policy.", code)
    for code in ("invalid_prompt", "content_policy_violation", "cyber_policy", "content_filter")
)
POLICY_BLOCK = POLICY_BLOCKS[0]
BAD_KEY = Error(401, "Incorrect API key provided: {key_ends}.", "invalid_api_key")
BAD_KEY_QUOTED = replace(BAD_KEY, message="Incorrect API key provided: {key}.")
REGION = Error(403, "This region is not supported.", "unsupported_country_region_territory", "request_forbidden")
MODEL_NOT_FOUND = Error(404, "The model '{model}' does not exist.", "model_not_found", param="model")
NOT_FOUND = Error(404, "There is nothing at this address.")
REQUEST_TIMEOUT = Error(408, "The request timed out.", type="server_error")
CONFLICT = Error(409, "The request conflicts with another.", type="server_error")
RATE_LIMITED = Error(429, "Rate limit reached for {model} on requests per minute.", "rate_limit_exceeded", "requests")
SLOW_DOWN = Error(429, "Traffic is rising too quickly.", "slow_down", "rate_limit_error")
NO_QUOTA = Error(429, "You exceeded your current quota.", "insufficient_quota", "insufficient_quota")
SPENT_QUOTAS = (
    NO_QUOTA,
    replace(NO_QUOTA, code=None),
    _spent("credit_balance_exhausted"),
    _spent("organization_spend_limit_exceeded"),
    _spent("project_spend_limit_exceeded"),
    _spent("organization_usage_limit_exceeded"),
)
SERVER_ERROR = Error(500, "The server had an error with this request.", type="server_error")
OVERLOADED = Error(503, "The server is overloaded.", "server_is_overloaded", "service_unavailable_error")
ERROR_IN_200 = replace(SERVER_ERROR, status=200)


MODERATED = Error(403, 'This model requires moderation. Your input was flagged for "harassment".', 403)
OVER_MINUTE_LIMIT = Error(
    429, "Request too large for {model} on tokens per min (TPM): Limit 30000, Requested 41000.", "rate_limit_exceeded"
)
DAILY_LIMIT = Error(429, "Rate limit reached for {model} on requests per day (RPD): Limit 200.", "rate_limit_exceeded")
OUT_OF_TOKENS = Error(400, "Could not finish the message because max_tokens or model output limit was reached.")


def gemini_quota(quota="GenerateRequestsPerMinutePerProjectPerModel", delay="0.05s"):
    """Gemini's 429, whose details say which limit was reached and how long to wait."""
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay},
    ]
    message = "You exceeded your current quota, please check your plan and billing details."
    error = {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}
    return lambda call, proceed: Answer(429, {"error": error})


def ends_with(reason):
    """The model is sampled, and its reply comes with another ending, in the words of the API that was called."""

    def fault(call, proceed):
        answer = proceed(call)
        if call.endpoint == RESPONSES:
            answer.body["status"] = reason
        elif call.endpoint == MESSAGES:
            answer.body["stop_reason"] = reason
        elif call.endpoint == GEMINI:
            answer.body["candidates"][0]["finishReason"] = reason
        else:
            answer.body["choices"][0]["finish_reason"] = reason
        return answer

    return fault


def failed(code="server_error"):
    """HTTP 200 with `status: failed`. Chat Completions has no such status, and gets the error alone."""

    def fault(call, proceed):
        body = {"error": {"code": code, "message": f"The response failed: {code}."}}
        if call.endpoint == RESPONSES:
            body |= {"id": "resp_failed", "object": "response", "status": "failed", "output": [], "usage": None}
            body |= {"model": call.body.get("model"), "previous_response_id": call.parent}
        return Answer(200, body)

    return fault


def html(status=200):
    """A proxy's page in place of the service's answer."""
    page = b"<!doctype html><title>Gateway</title><p>This page is not the API.</p>"
    return lambda call, proceed: Answer(status, page, {"Content-Type": "text/html"})


def listed_error(status=400, message='Invalid JSON payload received. Unknown name "seed": Cannot find field.'):
    """Gemini's shape: a list around the error, and a number for its code."""
    name = {400: "INVALID_ARGUMENT", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}.get(status, "UNAVAILABLE")
    return lambda call, proceed: Answer(status, [{"error": {"code": status, "message": message, "status": name}}])


def redirect(base_url):
    """A 307 to the same endpoint under another test server's `url`."""
    if not base_url.startswith("http://127.0.0.1:"):
        raise ValueError(f"{base_url} is not a test server's URL")
    return lambda call, proceed: Answer(307, b"", {"Location": base_url + call.endpoint})


def hang(call, proceed):
    """Never answers, and never asks the model."""
    return Answer(200, b"", held_until=threading.Event())


def drop(call, proceed):
    """Closes the connection before doing anything."""
    return Answer(200, b"", delivery="dropped")


def lose_reply(call, proceed):
    """Does the work and bills it, then closes the connection."""
    return replace(proceed(call), delivery="dropped")


def half_sent(call, proceed):
    """Does the work and bills it, then closes the connection halfway through the body."""
    return replace(proceed(call), delivery="half")


class Hold:
    """Does the work, then keeps the call in flight until `release()`, so that a test needs no clock."""

    def __init__(self):
        self._released = threading.Event()

    def __call__(self, call, proceed):
        return replace(proceed(call), held_until=self._released)

    def release(self):
        self._released.set()


def with_headers(headers, fault=None):
    """Add headers to a fault's answer or, with no fault, to the server's own."""

    def decorated(call, proceed):
        answer = fault(call, proceed) if fault else proceed(call)
        return replace(answer, headers=answer.headers | headers)

    return decorated


def retry_after(seconds, form="seconds", fault=RATE_LIMITED):
    """A fault with its hint of when to retry, in whole "seconds", as a "date" or in "ms"."""

    def hinted(call, proceed):
        headers = {
            "seconds": {"Retry-After": str(math.ceil(seconds))},
            "date": {"Retry-After": formatdate(math.ceil(time.time() + seconds), usegmt=True)},
            "ms": {"retry-after-ms": str(round(seconds * 1000))},
        }
        return with_headers(headers[form], fault)(call, proceed)

    return hinted


AZURE_HEADERS = with_headers(
    {
        f"x-ratelimit-{name}-{unit}": value
        for name, value in (("limit", "-1"), ("remaining", "-1"), ("reset", "0"))
        for unit in ("requests", "tokens")
    }
)


class RateLimit:
    """Admits `requests` calls for each model in any `window` seconds, and says so in x-ratelimit headers.

    With `counts_refused`, a 429 uses up a place as it does at OpenAI, so a client that hammers never gets in.
    """

    def __init__(self, requests, window=1.0, *, counts_refused=False):
        self.requests, self.window, self.counts_refused = requests, window, counts_refused
        self._arrivals = defaultdict(lambda: deque(maxlen=requests))

    def __call__(self, call, proceed):
        now = time.monotonic()
        arrivals = self._arrivals[call.model]
        while arrivals and arrivals[0] <= now - self.window:
            arrivals.popleft()
        admitted = len(arrivals) < self.requests
        if admitted or self.counts_refused:
            arrivals.append(now)
        headers = {
            "x-ratelimit-limit-requests": str(self.requests),
            "x-ratelimit-remaining-requests": str(self.requests - len(arrivals)),
            "x-ratelimit-reset-requests": _duration(arrivals[-1] + self.window - now),  # until all of it is back
        }
        return with_headers(headers, None if admitted else RATE_LIMITED)(call, proceed)


def _duration(seconds):
    """As OpenAI writes them: 20ms, 1.5s, 6m0s."""
    minutes, ms = divmod(round(seconds * 1000), 60_000)
    if minutes:
        return f"{minutes}m{ms / 1000:g}s"
    return f"{ms}ms" if ms < 1000 else f"{ms / 1000:g}s"


# For random mixes: everything that may pass if the call is made again. `hang` is left out, as it costs a timeout.
RATE_LIMITS = (RATE_LIMITED, SLOW_DOWN, retry_after(0.02, "ms"), failed("rate_limit_exceeded"))
TRANSIENT = (
    *RATE_LIMITS,
    *(REQUEST_TIMEOUT, CONFLICT, SERVER_ERROR, OVERLOADED, ERROR_IN_200),
    *(failed(), html(), html(502), listed_error(503, "The model is overloaded."), drop, lose_reply, half_sent),
)
