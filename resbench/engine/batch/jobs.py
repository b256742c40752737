"""One participant's batches at the service. The intent is on disk before a batch exists, so a restart finds it."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from functools import partial
from typing import TypeVar

from resbench.adapters import Failure
from resbench.engine.client import ModelClient
from resbench.engine.policy.actions import Retry, Stop
from resbench.engine.policy.events import BatchRequestFailed
from resbench.engine.recorder import Recorder
from resbench.providers.batch.base import Batch, BatchApi, BatchError, BatchUndecided
from resbench.store.events import BatchDone, BatchIntent, BatchSubmitted
from resbench.text import counted

logger = logging.getLogger(__name__)

T = TypeVar("T")

_LONGEST_TRANSFER = 900  # seconds, for up to 200 MB
_LONGEST_POLL = 60


def _poll_delays() -> Iterator[float]:
    delay = 0.2
    while True:
        yield delay
        delay = min(delay * 1.3, _LONGEST_POLL)


class BatchJobs:
    """Submits batches, and waits for their results."""

    def __init__(self, client: ModelClient, api: BatchApi, recorder: Recorder) -> None:
        self._client = client
        self._api = api
        self._recorder = recorder
        self._journal = recorder.ledger.journal

    def uncollected(self) -> list[BatchIntent]:
        """The batches that are not yet collected."""
        return [intent for intent in self._journal.open_batches() if intent.participant_key == self._client.key]

    async def submit(self, contents: Mapping[str, bytes], reserved: dict[str, float]) -> None:
        """Starts a batch of these requests, for each of which so many USD are held."""
        ticket = await self._with_retries(partial(self._api.prepare, contents))
        intent = BatchIntent(file=ticket, owner=self._client.key, lines=reserved, reserve=sum(reserved.values()))
        self._recorder.log(intent)
        self._recorder.folder.journal.sync()
        await self._find_or_create(intent, may_exist=False)
        requests = counted(len(contents), "request")
        self._client.context.notify(f"Submitted a batch of {requests} for {self._client.participant.name}.")

    async def results(self, intent: BatchIntent) -> tuple[Batch, dict[str, bytes]] | None:
        """Waits for a batch to end, and returns it with its lines by name. None if it was never started."""
        batch_id = await self._find_or_create(intent, may_exist=True)
        if batch_id is None:
            return None
        delays = _poll_delays()
        while True:
            batch = await self._with_retries(partial(self._api.retrieve, batch_id))
            if not batch.is_open:
                break
            logger.debug("batch %s is %s", batch_id, batch.status)
            await asyncio.sleep(next(delays))
        lines = await self._with_retries(partial(self._api.results, batch, intent.file, list(intent.lines)))
        return batch, lines

    def close(self, intent: BatchIntent, status: str, unspent: float) -> None:
        """Notes that a batch is dealt with, and frees what was held for requests that cost nothing."""
        self._recorder.log(BatchDone(file=intent.file, status=status, reserve=-unspent))

    async def _find_or_create(self, intent: BatchIntent, may_exist: bool) -> str | None:
        """The id of an intent's batch. None if it has none, and its requests went with an earlier process."""
        for event in self._journal.of(BatchSubmitted):
            if event.file == intent.file:
                return event.batch

        async def create_once() -> Batch | None:
            nonlocal may_exist
            if may_exist and (found := await self._api.find(intent.file)):
                return found
            if not self._api.can_create(intent.file):
                self.close(intent, "unsent", intent.reserve)
                return None
            may_exist = True  # the answer may be lost
            try:
                return await self._api.create(intent.file, self._recorder.folder.manifest.run)
            except BatchError as error:
                if not error.failure.may_pass:  # so no batch exists, and its cells are free for any kind of run
                    self.close(intent, "refused", intent.reserve)
                raise

        delays = _poll_delays()
        while True:
            try:
                batch = await self._with_retries(create_once)
                break
            except BatchUndecided:
                await asyncio.sleep(next(delays))
        if batch is None:
            return None
        self._recorder.log(BatchSubmitted(file=intent.file, batch=batch.id))
        return batch.id

    async def _with_retries(self, request: Callable[[], Awaitable[T]]) -> T:
        first_sent = time.monotonic()
        count = 0
        while True:
            try:
                async with asyncio.timeout(_LONGEST_TRANSFER):
                    return await request()
            except TimeoutError:
                failure = Failure("transient", f"no answer within {_LONGEST_TRANSFER} seconds")
            except BatchError as error:
                failure = error.failure
            count += 1
            event = BatchRequestFailed(self._client.key, failure, first_sent, time.monotonic(), count)
            match self._client.context.policy.handle(event):
                case Stop() as stop:
                    raise self._client.pause_for(stop)
                case Retry() as retry:
                    await self._client.wait(retry, failure)
