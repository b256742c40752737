"""What the failure policy decides."""

from __future__ import annotations

from msgspec import Struct

from resbench.adapters import Failure
from resbench.engine.policy.events import PendingCall
from resbench.plan.plan import Cell
from resbench.store.records import ParticipantKey


class Proceed(Struct, frozen=True):
    """Go on with what there is."""


class Retry(Struct, frozen=True):
    """Send the same call again after `delay` seconds."""

    delay: float
    resend: bool = False  # with the whole conversation, since the server has lost it
    announce: bool = False  # tell the operator of the wait


class CheckHealth(Struct, frozen=True):
    """Make test calls until one gets a reply, and then report `HealthConfirmed`."""


class GiveUp(Struct, frozen=True):
    """Record the turn as an error: the failure is the cell's own."""

    call: PendingCall
    failure: Failure


class Defer(Struct, frozen=True):
    """Leave the cell until other cells show whose fault its failure or truncation is."""


class Release(Struct, frozen=True):
    """Run deferred cells again, after recording the errors, and letting the truncated replies of `kept` count."""

    cells: tuple[Cell, ...]
    errors: tuple[GiveUp, ...] = ()
    kept: tuple[PendingCall, ...] = ()


class Stop(Struct, frozen=True):
    """Pause the run."""

    participant: ParticipantKey
    cause: str
    message: str
    fix: str = ""  # empty where it depends on the model's settings
    failing: tuple[int, ...] = ()  # cells to note in the journal, so that a later session knows them


class Suspend(Struct, frozen=True):
    """Run no more cells of one model, and pause once the other models have finished."""

    stop: Stop
    voided: tuple[PendingCall, ...] = ()  # truncated replies to withdraw


class ShrinkBatches(Struct, frozen=True):
    """Submit batches of at most this many requests, one at a time."""

    size: int


Action = Proceed | Retry | CheckHealth | GiveUp | Defer | Release | Stop | Suspend | ShrinkBatches

PROCEED = Proceed()
