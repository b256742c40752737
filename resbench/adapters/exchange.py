"""What goes into an adapter and what comes out, in terms that belong to no one API.

The classes that every call makes are not frozen, which would cost it several microseconds. Nothing changes them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from resbench.adapters.service import Service
from resbench.logprobs import Logprobs
from resbench.text import Json
from resbench.transcript import Message, Part, Text, ToolSpec

Feature = Literal["system", "image", "tools", "prefill", "response_schema", "logprobs", "option_scores", "chaining"]

Status = Literal["replied", "refused", "truncated"]

FailureKind = Literal[
    "rate_limit",  # slow down and try again
    "unreachable",  # nothing was sent
    "transient",  # a 5xx, a timeout or a broken answer: the cell's fault only if others succeed
    "rejected",  # a 4xx that may be about this cell or about all
    "blocked",  # a policy forbids this conversation
    "too_long",  # this conversation does not fit the context, or the limit of tokens for a minute
    "parent_missing",  # the server has forgotten the response that this one follows
    "fatal",  # would fail every cell
]


@dataclass(slots=True)
class ModelRequest:
    """One call to a model."""

    model: str
    messages: Sequence[Message]
    settings: Json = field(default_factory=dict)  # as the API spells them
    service: Service = field(default_factory=Service)
    parent: str | None = None  # a stored response; only the messages after the last reply are then sent
    wants_logprobs: bool = False
    tools: Sequence[ToolSpec] = ()
    prefill: str = ""  # the start of the reply, which the response does not repeat
    response_schema: Json | None = None
    options: Sequence[str] = ()  # with `wants_logprobs`: their spellings, for a provider that scores them whole
    scores_only: bool = False  # generate nothing, and score the options


@dataclass(slots=True)
class RawResponse:
    """An HTTP answer. `body` is parsed if it is JSON, and is otherwise text."""

    status: int
    body: Any
    headers: Mapping[str, str] = field(default_factory=dict)  # by lower-case name


@dataclass(slots=True)
class Usage:
    """The tokens of one call. `input` includes `cached` and `cache_write`, and `output` includes `reasoning`."""

    input: int
    output: int
    cached: int = 0
    cache_write: int = 0
    reasoning: int = 0
    cost: float | None = None  # USD, where the service states what it billed
    cache_write_1h: int = 0  # the part of `cache_write` that is kept for an hour, at a higher price
    searches: int = 0  # of the web, by the provider's own tool


@dataclass(slots=True)
class ModelResponse:
    """A reply whose ending is known to be the model's own, the output limit's or a content filter's."""

    status: Status
    parts: tuple[Part, ...]
    usage: Usage | None = None  # None: the bill was not seen
    response_id: str | None = None
    resolved_model: str | None = None
    system_fingerprint: str | None = None
    host: str | None = None  # where a router sent the call
    echoed_parent: str | None = None
    logprobs: Logprobs | None = None
    body: Any = None  # the service's whole reply, with the key removed

    @property
    def text(self) -> str:
        """What the reply says, without reasoning and commentary."""
        if len(self.parts) == 1 and type(part := self.parts[0]) is Text and not part.phase:
            return part.text
        return Message("assistant", self.parts).text

    @property
    def is_plain_text(self) -> bool:
        """Whether `text` says all that `parts` does."""
        if len(self.parts) != 1:
            return not self.parts
        part = self.parts[0]
        return type(part) is Text and part.phase is None and part.opaque is None


@dataclass(frozen=True, slots=True)
class Failure:
    """A call that gave no reply that can count."""

    kind: FailureKind
    message: str
    http: int | None = None
    code: str | None = None
    cause: str = ""  # for a fatal one: the pause's cause and fix
    fix: str = ""
    setting: str | None = None  # the setting that the server refuses, as a dotted path
    maybe_billed: bool = False
    retry_after: float | None = None  # seconds
    usage: Usage | None = None
    body: Any = None  # the service's whole answer, with the key removed

    @property
    def may_pass(self) -> bool:
        """Whether the same request may succeed later."""
        return self.kind in ("rate_limit", "unreachable", "transient")

    @property
    def was_tried(self) -> bool:
        """Whether the server took the request up, so that it counts as an attempt."""
        return self.kind not in ("unreachable", "rate_limit")

    @property
    def is_about_content(self) -> bool:
        """Whether the server names this conversation as the fault, so that no outage explains it."""
        return self.kind in ("blocked", "too_long")

    def __str__(self) -> str:
        tags = []
        if self.http:
            tags.append(f"HTTP {self.http}")
        if self.code and self.code != str(self.http):
            tags.append(self.code)
        if not tags:
            return self.message
        return f"{self.message.rstrip('.')} ({' '.join(tags)})"
