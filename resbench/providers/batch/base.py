"""What the engine needs of any Batch API."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from resbench.adapters import Failure
from resbench.providers.base import Attempt, Call


class BatchError(Exception):
    """A request about a batch failed."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(str(failure))
        self.failure = failure


class BatchUndecided(Exception):
    """`find` cannot tell yet whether a batch was made. Ask again later, as for an open batch, and create none."""


@dataclass(frozen=True, slots=True)
class Batch:
    """A batch as the service last described it."""

    id: str
    status: str  # once it has ended: completed, expired, cancelled or failed
    is_open: bool
    files: tuple[str, ...] = ()  # where its results are
    error: Failure | None = None  # why it failed as a whole


class BatchApi(ABC):
    """One model's batches. Every method that calls the service may raise `BatchError`.

    Submitting has two steps, so that a crash can never lead to paying twice. `prepare` costs nothing and gives a
    ticket, which the engine writes down. `create` starts the batch, and `find` gives it again from the ticket.
    """

    max_requests: int
    max_bytes: int  # of the requests' contents together

    @abstractmethod
    async def prepare(self, contents: Mapping[str, bytes]) -> str:
        """Gets requests ready, each under a name of any form, and returns their ticket."""

    def can_create(self, ticket: str) -> bool:
        """False if the requests behind a ticket went with the process that prepared them."""
        return True

    @abstractmethod
    async def create(self, ticket: str, run: str) -> Batch:
        """Starts a batch."""

    @abstractmethod
    async def find(self, ticket: str) -> Batch | None:
        """The batch that was made from a ticket, if there is one."""

    @abstractmethod
    async def retrieve(self, batch_id: str) -> Batch:
        """A batch's present state."""

    @abstractmethod
    async def results(self, batch: Batch, ticket: str, names: Iterable[str]) -> dict[str, bytes]:
        """The line of each request that has one, by name, once the batch has ended. Parsed, they would fill memory."""

    @abstractmethod
    def read(self, call: Call, content: bytes) -> Attempt:
        """What one line means for its call."""
