"""What every adapter does."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Literal

from msgspec import structs

from resbench.adapters.errors import classify, reply_in_error
from resbench.adapters.exchange import Failure, Feature, ModelRequest, ModelResponse, RawResponse, Usage
from resbench.adapters.service import Service
from resbench.adapters.settings import SettingProblem, Spellings, with_value
from resbench.logprobs import Logprobs
from resbench.text import Json
from resbench.transcript import Text

# What reading a body of the wrong shape raises. No SDK checks the shape for us.
MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)

NO_SCORES = Failure(
    "fatal",
    "the server gives no log-probabilities for the options",
    cause="logprobs",
    fix="use a model that answers without reasoning, on a server that returns them, or provider `local`",
)


class UnknownEnding(Exception):
    """A reply stopped for a reason that may be the server's, so its text is not the model's whole answer."""


class Adapter(ABC):
    """Turns a request into the body that one API takes, and that API's answer into a response. It does no I/O."""

    title: ClassVar[str]  # as in "the Responses API"
    path: ClassVar[str]  # below the provider's address
    features: ClassVar[frozenset[Feature]]
    common_settings: ClassVar[Spellings] = {}
    other_settings: ClassVar[frozenset[str]] = frozenset()  # its other top-level keys, as far as they are known
    conversation_keys: ClassVar[tuple[str, ...]] = ()  # the keys that `encode` fills, which no protocol may set
    may_repeat_prefill: ClassVar[bool] = False  # on some servers, a reply starts with the prefill again
    least_output: ClassVar[int] = 1  # the lowest output limit that it takes
    default_output: ClassVar[int | None] = None  # where it requires an output limit: the one that --model adds
    batches: ClassVar[Literal["files", "messages"] | None] = None  # its kind of Batch API
    services: ClassVar[Mapping[str, Service]] = {}  # providers that come with this API, by name

    def url(self, base_url: str, model: str) -> str:
        """Where a call to this model is posted."""
        return base_url + self.path

    def headers(self, key: str, service: Service) -> dict[str, str]:
        """The headers that carry the key, and any others that the API requires."""
        return {"authorization": f"Bearer {key}"}

    def carries(self, feature: Feature, service: Service, settings: Json) -> bool:
        """Whether a request to this provider, with these settings, can use the feature."""
        if feature == "prefill" and not service.continues_replies:
            return False
        return feature in self.features

    def spellings(self, service: Service) -> Spellings:
        """Where this provider takes each of the common settings."""
        return self.common_settings

    def with_effort(self, settings: Json, path: str, effort: str | None) -> Json:
        """The settings with a reasoning effort on OpenAI's scale, from none to max, put into this API's terms."""
        return with_value(settings, path, effort)

    def setting_problems(self, settings: Json) -> Iterator[SettingProblem]:
        """What is wrong with these settings under rules that only this API has."""
        return iter(())

    @abstractmethod
    def encode(self, request: ModelRequest) -> Json:
        """The body to send: the settings as written, the conversation, and only what its features need."""

    @abstractmethod
    def read_request(self, body: Json) -> ModelRequest:
        """What a body asks. A prefill comes back as a last message, and all but the conversation as settings."""

    @abstractmethod
    def read_reply(self, request: ModelRequest, body: Json) -> ModelResponse:
        """The reply in a body that holds no error. Raises `UnknownEnding`, or one of `MALFORMED`."""

    @abstractmethod
    def read_usage(self, body: Json) -> Usage | None:
        """The tokens that a body says were billed."""

    def holds_error(self, body: Json) -> bool:
        """Whether a body that came with HTTP 200 reports a failure."""
        return bool(body.get("error"))

    def decode(self, request: ModelRequest, raw: RawResponse) -> ModelResponse | Failure:
        """The reply or the failure in any answer. It never raises."""
        try:
            result = self._read(request, raw)
        except UnknownEnding as ending:
            message = f"the reply ended with {ending}, so it may be incomplete"
            result = Failure("transient", message, raw.status, maybe_billed=True)
        except MALFORMED:
            result = Failure("transient", "the answer is not a model's reply", raw.status, maybe_billed=True)
        if isinstance(result, Failure):
            return replace(result, usage=self._usage_of_failure(raw.body), body=raw.body)
        return result

    def _read(self, request: ModelRequest, raw: RawResponse) -> ModelResponse | Failure:
        if raw.status != 200 or isinstance(raw.body, list) or self.holds_error(raw.body):
            return reply_in_error(raw) or classify(request, raw)
        response = self.read_reply(request, raw.body)
        if request.scores_only:
            return _scores_alone(response)
        if request.prefill and self.may_repeat_prefill and request.service.repeats_prefill:
            return _without_prefill(response, request.prefill)
        return response

    def _usage_of_failure(self, body: Any) -> Usage | None:
        try:
            return self.read_usage(body)
        except MALFORMED:
            return None


def _scores_alone(response: ModelResponse) -> ModelResponse | Failure:
    """Most APIs have to generate a token in order to list its alternatives. That token is no reply."""
    logprobs = response.logprobs
    if response.status == "refused":
        return response
    if not logprobs:
        return NO_SCORES
    if logprobs.tokens:
        logprobs = Logprobs(at_start=logprobs.tokens[0].candidates)
    return replace(response, status="replied", parts=(), logprobs=logprobs)


def _without_prefill(response: ModelResponse, prefill: str) -> ModelResponse:
    parts = list(response.parts)
    for index, part in enumerate(parts):
        if isinstance(part, Text):
            parts[index] = structs.replace(part, text=part.text.removeprefix(prefill))
            break
    return replace(response, parts=tuple(parts))
