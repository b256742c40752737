"""What the failure policy decides."""

from __future__ import annotations

from dataclasses import dataclass

from resbench.adapters import Failure
from resbench.engine.policy.events import PendingCall
from resbench.plan.plan import Cell
from resbench.store.records import ParticipantKey


@dataclass(frozen=True, slots=True)
class Proceed:
    """Go on with what there is."""


@dataclass(frozen=True, slots=True)
class Retry:
    """Send the same call again after `delay` seconds."""

    delay: float
    resend: bool = False  # with the whole conversation, since the server has lost it
    announce: bool = False  # tell the operator of the wait


@dataclass(frozen=True, slots=True)
class CheckHealth:
    """Make test calls until one gets a reply, and then report `HealthConfirmed`."""


@dataclass(frozen=True, slots=True)
class GiveUp:
    """Record the turn as an error: the failure is the cell's own."""

    call: PendingCall
    failure: Failure


@dataclass(frozen=True, slots=True)
class Defer:
    """Leave the cell until other cells show whose fault its failure or truncation is."""


@dataclass(frozen=True, slots=True)
class Release:
    """Run deferred cells again, after recording the errors, and letting the truncated replies of `kept` count."""

    cells: tuple[Cell, ...]
    errors: tuple[GiveUp, ...] = ()
    kept: tuple[PendingCall, ...] = ()


@dataclass(frozen=True, slots=True)
class Stop:
    """Pause the run."""

    participant: ParticipantKey
    cause: str
    message: str
    fix: str = ""  # empty where it depends on the model's settings
    failing: tuple[int, ...] = ()  # cells to note in the journal, so that a later session knows them


@dataclass(frozen=True, slots=True)
class Suspend:
    """Run no more cells of one model, and pause once the other models have finished."""

    stop: Stop
    voided: tuple[PendingCall, ...] = ()  # truncated replies to withdraw


@dataclass(frozen=True, slots=True)
class ShrinkBatches:
    """Submit batches of at most this many requests, one at a time."""

    size: int


Action = Proceed | Retry | CheckHealth | GiveUp | Defer | Release | Stop | Suspend | ShrinkBatches

PROCEED = Proceed()
