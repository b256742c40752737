"""What the failure policy is told. Times are seconds on any one clock that never runs backwards."""

from __future__ import annotations

from msgspec import Struct

from resbench.adapters import Failure
from resbench.plan.plan import Cell
from resbench.store.records import ParticipantKey
from resbench.store.replies import ModelTurn


class PendingCall(Struct, frozen=True):
    """The call that a cell is waiting for."""

    cell: Cell
    turn: int
    turn_name: str
    participant: ParticipantKey

    @property
    def model_turn(self) -> ModelTurn:
        """This turn in all the cells of the same model."""
        return ModelTurn(self.cell.model, self.turn)


class CallAnswered(Struct, frozen=True):
    """A call of the study got a reply that counts."""

    call: PendingCall
    sent: float


class ReplyHeld(Struct, frozen=True):
    """A reply was truncated, and its turn has not yet given this model a whole one."""

    call: PendingCall
    sent: float | None = None  # None: in an earlier session


class CallFailed(Struct, frozen=True):
    """A call of the study got no reply that can count."""

    call: PendingCall
    failure: Failure
    sent: float
    now: float
    attempts: int  # that the protocol allows, less those that invalid replies have used
    oldest_open: float | None = None  # when the oldest call that is still in flight to this model was sent
    answered_in_a_repeat: bool = False  # another repeat of the cell has a reply to this turn
    in_batch: bool = False


class HealthConfirmed(Struct, frozen=True):
    """The test call that `CheckHealth` asked for got a reply."""

    call: PendingCall


class ProbeAnswered(Struct, frozen=True):
    """A test call got a reply."""

    participant: ParticipantKey


class ProbeFailed(Struct, frozen=True):
    """A test call failed, for the `count`th time since it was first sent."""

    participant: ParticipantKey
    failure: Failure
    first_sent: float
    sent: float
    now: float
    count: int
    is_chained: bool = False
    oldest_open: float | None = None


class BatchEnded(Struct, frozen=True):
    """A batch's lines are recorded. Its failed lines follow as `CallFailed`."""

    participant: ParticipantKey
    batch: str
    status: str
    size: int
    replies: int
    failures: tuple[tuple[PendingCall, Failure], ...]
    error: Failure | None  # why it failed as a whole


class BatchRequestFailed(Struct, frozen=True):
    """A request to submit or fetch a batch failed, for the `count`th time since it was first sent."""

    participant: ParticipantKey
    failure: Failure
    first_sent: float
    now: float
    count: int


class CellsDrained(Struct, frozen=True):
    """None of a model's cells is running or can start, so no further reply will explain those that are deferred."""

    model: int


Event = (
    CallAnswered
    | ReplyHeld
    | CallFailed
    | HealthConfirmed
    | ProbeAnswered
    | ProbeFailed
    | BatchEnded
    | BatchRequestFailed
    | CellsDrained
)
