"""The lines of journal.jsonl: everything that happens to a run, apart from the calls of the study itself.

As with records, the names of the fields are the stored format.
"""

from __future__ import annotations

from typing import Any

from msgspec import Struct, field

from resbench.store.encoding import LineDecoder
from resbench.store.records import ParticipantKey, Role, StoredFailure, Tokens
from resbench.text import Json, utc_now


class Event(Struct, tag_field="event", kw_only=True, omit_defaults=True):
    """Something that happened, and when."""

    at: str = field(default_factory=utc_now)


class SessionStarted(Event, tag="session", kw_only=True):
    """An `execute` began to make calls, with these versions of resbench and its libraries."""

    versions: dict[str, str]


class Probe(Event, tag="probe", kw_only=True):
    """A test call, which holds none of the study's material."""

    model: str
    role: Role = "subject"
    status: str
    text: str = ""
    failure: StoredFailure | None = None
    usage: Tokens | None = None
    cost: float | None = None
    reserved: float | None = None
    seconds: float | None = None
    request_id: str | None = None
    request: Json | None = None
    body: Any = None


class Unconfirmed(Event, tag="unconfirmed", kw_only=True):
    """Something that the test calls could not confirm about a server."""

    text: str


class Moved(Event, tag="moved", kw_only=True):
    """A provider's address changed after the first observation."""

    provider: str
    before: str
    after: str


class CellsFailing(Event, tag="failing", kw_only=True):
    """The run paused because these cells, by number, failed while no other cell got a reply."""

    cells: list[int]


class Reserved(Event, tag="reserve", kw_only=True):
    """USD held under --max-cost for a call that is about to be sent."""

    reserve: float


class Surcharge(Event, tag="surcharge", kw_only=True):
    """USD to add to each later reservation for a participant whose call cost more than was held for it."""

    model: str
    role: Role = "subject"
    amount: float


class BatchIntent(Event, tag="batch_intent", kw_only=True):
    """A batch is about to be submitted. `file` identifies it, and `lines` gives the USD held for each request."""

    file: str
    owner: tuple[Role | bool, str]  # format 1 says only whether it is a judge
    lines: dict[str, float]
    reserve: float

    @property
    def participant_key(self) -> ParticipantKey:
        """Whose requests it holds."""
        role, name = self.owner
        if isinstance(role, bool):
            return ("judge" if role else "subject"), name
        return role, name


class BatchSubmitted(Event, tag="batch_submitted", kw_only=True):
    """The service accepted a batch, under this id."""

    file: str
    batch: str


class BatchDone(Event, tag="batch_done", kw_only=True):
    """A batch's outcome is recorded. `reserve` is negative: it frees what was held for requests that cost nothing."""

    file: str
    status: str
    reserve: float


class Deviation(Event, tag="deviation", kw_only=True):
    """A departure from the protocol, as a sentence."""

    text: str


class Peeked(Event, tag="peek", kw_only=True):
    """Interim results were looked at."""

    finished: int
    planned: int


class Closed(Event, tag="closed", kw_only=True):
    """The run was ended with cells unfinished."""

    unfinished: int


class Amended(Event, tag="amended", kw_only=True):
    """The protocol's lock gained an amendment after the run began."""

    amendment: Json


class Reanalysed(Event, tag="reanalysis", kw_only=True):
    """A changed analysis was copied into `folder`, beside the first."""

    folder: str
    entry: str
    files: dict[str, str]
    analysis_hash: str
    standing: str
    changes: list[str]


class Demoted(Event, tag="demoted", kw_only=True):
    """The run lost its standing, for this reason."""

    standing: str
    text: str


class Stamped(Event, tag="stamped", kw_only=True):
    """An outside timestamp was got for the last record."""

    stamp: Json


class Merged(Event, tag="merged", kw_only=True):
    """The run was made by joining these shards."""

    shards: list[Json]


_OF_CALLS = SessionStarted | Probe | Unconfirmed | Moved | CellsFailing | Reserved | Surcharge
_OF_BATCHES = BatchIntent | BatchSubmitted | BatchDone
_OF_THE_TRAIL = Deviation | Peeked | Closed | Amended | Reanalysed | Demoted | Stamped | Merged

decode_event = LineDecoder[Event](_OF_CALLS | _OF_BATCHES | _OF_THE_TRAIL).decode
