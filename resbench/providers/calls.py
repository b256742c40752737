"""What the engine and the providers say to each other."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from resbench.model_spec import ModelSpec
from resbench.plan.conversation import Conversation, Message
from resbench.plan.rendering import Step
from resbench.providers.base import Allowance as Allowance
from resbench.providers.base import Pause as Pause
from resbench.text import Json

FailureKind = Literal[
    "rate_limit",  # slow down and try again
    "unreachable",  # nothing was sent
    "transient",  # a 5xx, a timeout or a broken answer: the cell's fault only if others succeed
    "rejected",  # a 4xx that may be about this cell or about all
    "blocked",  # a policy block
    "parent_missing",
    "fatal",  # would fail every cell
]

_RECORDED = ("messages", "logprobs", "response_id", "request_id", "resolved_model", "system_fingerprint", "usage")
_TOO_LONG = re.compile(r"(?i)context[ _](length|size|window)|too long")


class Call(NamedTuple):
    model: ModelSpec
    messages: Sequence[Message]
    parent: str | None = None  # with it, only the last message is sent
    step: Step | None = None  # None for a probe
    identity: str = ""  # seeds an in-process model

    @property
    def wants_logprobs(self) -> bool:
        return self.step is not None and self.step.turn.answer.logprobs


def next_call(conversation: Conversation, resend: bool = False) -> Call:
    plan, cell, step = conversation.plan, conversation.cell, conversation.pending
    assert step
    model, messages = plan.speaker(cell, step.turn), list(conversation.messages())
    previous = messages[-2].reply if len(messages) > 1 else None
    parent = previous.response_id if previous and model.chains and not resend else None
    return Call(
        model, messages, parent, step, f"{plan.protocol.seed}/{cell.number}/{step.turn.number}/{conversation.tries}"
    )


class Failure(NamedTuple):
    kind: FailureKind
    message: str
    http: int | None = None
    code: str | None = None
    cause: str = ""  # for a fatal one: the pause's cause and fix
    fix: str = ""
    maybe_billed: bool = False

    @property
    def may_pass(self) -> bool:
        return self.kind in ("rate_limit", "unreachable", "transient")

    @property
    def was_tried(self) -> bool:
        """Whether the server took the request up, so that it counts as an attempt."""
        return self.kind not in ("unreachable", "rate_limit")

    @property
    def is_about_content(self) -> bool:
        """The server names this conversation as the fault, so no outage explains it."""
        return self.kind == "blocked" or (self.kind == "rejected" and bool(_TOO_LONG.search(str(self))))

    def __str__(self) -> str:
        tags = " ".join(filter(None, (f"HTTP {self.http}" if self.http else None, self.code)))
        return f"{self.message.rstrip('.')} ({tags})" if tags else self.message


@dataclass(slots=True)
class Attempt:
    status: Literal["replied", "refused", "truncated", "failed"]
    text: str = ""
    response_id: str | None = None
    resolved_model: str | None = None
    usage: dict[str, int] | None = None  # input, output; cached, cache_write and reasoning where not 0
    echoed_parent: str | None = None
    logprobs: list[tuple[str, float]] | None = None
    messages: list[tuple[str, str]] | None = None
    system_fingerprint: str | None = None
    request_id: str | None = None
    failure: Failure | None = None
    retry_after: float | None = None
    allowances: Sequence[Allowance] = ()
    sent_at: float = 0.0  # on the monotonic clock

    @staticmethod
    def failed(failure: Failure) -> Attempt:
        return Attempt("failed", failure=failure)

    def for_record(self) -> Json:
        fields: Json = {"status": self.status}
        if self.failure:
            fields["failure"] = {key: getattr(self.failure, key) for key in ("kind", "message", "http", "code")}
        if self.text or not self.failure:
            fields["text"] = self.text
        for key in _RECORDED:
            if (value := getattr(self, key)) is not None:
                fields[key] = value
        return fields


class Provider(Protocol):
    async def open(self, model: ModelSpec) -> None: ...

    async def send(self, call: Call, request: Json) -> Attempt: ...

    async def close(self) -> None: ...
