"""The lines of records.jsonl: one for each call to a model, and one for each decision about a turn.

The names of the fields are the stored format, so a field may be added but never renamed. A field that has its default
is not written.
"""

from __future__ import annotations

from functools import reduce
from operator import or_
from typing import Any, ClassVar, Literal, get_args

from msgspec import Raw, Struct, defstruct

from resbench.store.encoding import LineDecoder
from resbench.store.parts import StoredPart
from resbench.text import Json

FORMAT = 2

Role = Literal["subject", "partner", "judge"]
ParticipantKey = tuple[Role, str]  # its role and its name, since a judge may be named like a model


class Tokens(Struct, omit_defaults=True, gc=False):
    """What one call used. `input` includes `cached` and `cache_write`, and `output` includes `reasoning`."""

    input: int
    output: int
    cached: int = 0
    cache_write: int = 0
    reasoning: int = 0


class StoredFailure(Struct, gc=False):
    """Why a call gave no reply that can count."""

    kind: str
    message: str
    http: int | None = None
    code: str | None = None


class Record(Struct, tag_field="status", kw_only=True, omit_defaults=True, gc=False):
    """What every record has: its cell, its place in the conversation, and whose turn it was."""

    status: ClassVar[str]

    model: str
    condition: str
    scenario: str
    repeat: int
    turn: str
    round: int | None = None
    step: int | None = None  # of a tool loop
    format: int = 1
    role: Role = "subject"
    participant: str | None = None  # None: the cell's model

    @property
    def participant_key(self) -> ParticipantKey:
        """Who was called."""
        return self.role, self.participant or self.model


class CallRecord(Record, kw_only=True):
    """One call to a model. An imported reply has none of these fields."""

    retry: int = 0  # how many invalid replies to this turn came before it
    usage: Tokens | None = None
    cost: float | None = None  # USD; None if the price or the bill is unknown
    reserved: float | None = None  # USD that were held for it under --max-cost
    at: str = ""
    seconds: float | None = None
    batch: str | None = None
    resent: bool = False  # the server had forgotten the parent response, so the history was sent again
    response_id: str | None = None
    request_id: str | None = None
    resolved_model: str | None = None
    system_fingerprint: str | None = None
    host: str | None = None  # where a router sent it
    request: Json | None = None  # without what `kept` names; see store/requests.py
    kept: dict[str, int | Literal["all"]] | None = None
    images: list[tuple[list[str | int], str]] | None = None  # where in `request` each was cut out, and its hash
    request_hash: str | None = None
    body: Any = None  # the service's whole reply, with the key removed


class ReplyRecord(CallRecord, kw_only=True):
    """A call that the model answered. It is an observation."""

    text: str
    parts: tuple[StoredPart, ...] | None = None  # None where the reply is one plain text
    messages: tuple[tuple[str, str], ...] | None = None  # what format 1 has for `parts`: each one's phase and text
    logprobs: Any = None  # as `Logprobs.to_json` writes them
    reading: Any = None  # how the reply was read, where that decides what is sent next


class Replied(ReplyRecord, tag="replied"):
    """A whole reply."""

    status = "replied"


class Refused(ReplyRecord, tag="refused"):
    """A reply that the service marks as a refusal, or that its filter stopped."""

    status = "refused"


class Truncated(ReplyRecord, tag="truncated"):
    """A reply that reached the output limit."""

    status = "truncated"


class Failed(CallRecord, tag="failed", kw_only=True):
    """A call with no reply that can count. `text` is that of a reply which the server gave unfaithfully."""

    status = "failed"

    failure: StoredFailure
    text: str = ""


class GivenUp(Record, tag="error", kw_only=True):
    """The decision to stop asking for a turn, which makes its cell an error."""

    status = "error"

    reason: str


class Voided(Record, tag="void", kw_only=True):
    """The decision that a truncated reply does not count, since every first reply to its turn was truncated."""

    status = "void"

    usage: Tokens | None = None  # the truncated reply's
    cost: float | None = None


class Kept(Record, tag="kept"):
    """The decision that a few truncated replies count, although their turn has given no whole one."""

    status = "kept"


REPLY_RECORDS: dict[str, type[ReplyRecord]] = {kind.status: kind for kind in (Replied, Refused, Truncated)}

_ANY_RECORD = Replied | Refused | Truncated | Failed | GivenUp | Voided | Kept


def _without_bodies(kind: type[Record]) -> type[Struct]:
    """A kind of record whose request and body are passed over unread."""
    unread = [("request", Raw, None), ("body", Raw, None)]
    return defstruct(kind.__name__, unread, bases=(kind,), kw_only=True)


decode_record = LineDecoder[Record](_ANY_RECORD).decode
# For a reader that needs neither `request` nor `body`, which are most of a record.
skim_record = LineDecoder[Record](_ANY_RECORD, reduce(or_, map(_without_bodies, get_args(_ANY_RECORD)))).decode
