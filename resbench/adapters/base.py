"""What every adapter does."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

from resbench.adapters.errors import classify, is_out_of_tokens
from resbench.adapters.exchange import Failure, Feature, ModelRequest, ModelResponse, RawResponse, Usage
from resbench.adapters.service import Service
from resbench.text import Json

# What reading a body of the wrong shape raises. No SDK checks the shape for us.
MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


class UnknownEnding(Exception):
    """A reply stopped for a reason that may be the server's, so its text is not the model's whole answer."""


class Adapter(ABC):
    """Turns a request into the body that one API takes, and that API's answer into a response. It does no I/O."""

    title: ClassVar[str]  # as in "the Responses API"
    path: ClassVar[str]  # below the provider's address
    features: ClassVar[frozenset[Feature]]
    services: ClassVar[Mapping[str, Service]] = {}  # providers that come with this API, by name

    def url(self, base_url: str, model: str) -> str:
        """Where a call to this model is posted."""
        return base_url + self.path

    def auth_headers(self, key: str) -> dict[str, str]:
        """The headers that carry the key, and any others that the API requires."""
        return {"authorization": f"Bearer {key}"}

    def carries(self, feature: Feature, service: Service, settings: Json) -> bool:
        """Whether a request to this provider, with these settings, can use the feature."""
        return feature in self.features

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
        body = raw.body
        if raw.status != 200 and is_out_of_tokens(raw):
            return ModelResponse("truncated", (), body=body)
        try:
            if raw.status != 200 or isinstance(body, list) or self.holds_error(body):
                failure = classify(request, raw)
            else:
                return self.read_reply(request, body)
        except UnknownEnding as ending:
            message = f"the reply ended with {ending}, so it may be incomplete"
            failure = Failure("transient", message, raw.status, maybe_billed=True)
        except MALFORMED:
            failure = Failure("transient", "the answer is not a model's reply", raw.status, maybe_billed=True)
        return replace(failure, usage=self._usage_of_failure(body), body=body)

    def _usage_of_failure(self, body: Any) -> Usage | None:
        try:
            return self.read_usage(body)
        except MALFORMED:
            return None
