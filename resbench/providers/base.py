"""What the engine and the providers say to each other."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from resbench.adapters import Failure, ModelRequest, ModelResponse
from resbench.model_spec import ModelSpec, output_limit_of
from resbench.plan.steps import Step
from resbench.problems import ResbenchError
from resbench.text import Json, compact_json
from resbench.transcript import Message

if TYPE_CHECKING:
    from resbench.providers.batch.base import BatchApi

# Services refuse these in a call that offers no tools, such as a probe or a later turn.
TOOL_SETTINGS = ("tool_choice", "parallel_tool_calls", "toolConfig")


class Pause(ResbenchError):
    """The run cannot go on for now. Nothing recorded is lost, and the same command resumes it."""

    def __init__(self, cause: str, message: str, fix: str) -> None:
        super().__init__(f"{message}; {fix}")
        self.cause = cause
        self.message = message
        self.fix = fix


@dataclass(slots=True)
class Call:
    """A request, with the model that it is for and its place in the study."""

    model: ModelSpec
    request: ModelRequest
    step: Step | None = None  # None for a probe
    seed: str = ""  # for a model that runs in this process

    @staticmethod
    def probe(model: ModelSpec, messages: Sequence[Message], **features: Any) -> Call:
        """A test call with the model's own settings. `features` are further fields of the `ModelRequest`."""
        return Call(model, ModelRequest(model.model, messages, model.request, model.service, **features))

    @property
    def output_limit(self) -> int | None:
        """The most tokens that the reply may have."""
        if self.request.settings is self.model.request:
            return self.model.output_limit
        return output_limit_of(self.request.settings)

    def body(self) -> Json:
        """The body to send."""
        body = self.model.adapter.encode(self.request)
        if not body.get("tools"):
            for key in TOOL_SETTINGS:
                body.pop(key, None)
        return body


def content_of(body: Json) -> bytes:
    """The bytes that carry a body. They are ASCII, so that even a lone surrogate in a resent reply can travel."""
    return compact_json(body).encode()


class Allowance(NamedTuple):
    """What the rate-limit headers leave."""

    unit: str
    remaining: int
    reset_seconds: float


@dataclass(slots=True)
class Attempt:
    """What came of sending a call once."""

    result: ModelResponse | Failure
    request_id: str | None = None
    allowances: Sequence[Allowance] = ()


class Provider(ABC):
    """Answers the calls to any model of one provider."""

    async def open(self, model: ModelSpec) -> None:  # noqa: B027
        """Gets ready for a model. Raises `Pause` if it cannot."""

    @abstractmethod
    async def complete(self, call: Call, content: bytes) -> Attempt:
        """Makes the call once, with no retry. `content` is `content_of(call.body())`."""

    def batches(self, model: ModelSpec) -> BatchApi | None:
        """The Batch API for a model, if it has one."""
        return None

    async def close(self) -> None:  # noqa: B027
        """Releases connections and threads."""
