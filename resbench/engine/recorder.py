"""Writes a live run's records, and saves the replies in flight when the disk fills."""

from __future__ import annotations

import asyncio
import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable
from typing import TypeVar

from resbench.engine.tasks import Tasks
from resbench.plan.plan import Cell
from resbench.plan.readings import Reply
from resbench.providers.base import Pause
from resbench.store.events import Event
from resbench.store.folder import RunFolder
from resbench.store.records import Record

T = TypeVar("T")

_SPARE_BYTES = 16_000_000
_RECORD_BYTES = 8_000


def disk_full(error: OSError) -> Pause:
    """The pause for a folder that cannot be written."""
    message = f"the run's folder cannot be written ({error.strerror})"
    return Pause("disk", message, "free some space, or mend its access")


class Recorder:
    """Appends to a run's logs. It holds some room on the disk, which it gives up if a write fails."""

    def __init__(self, folder: RunFolder, tasks: Tasks) -> None:
        self.folder = folder
        self.ledger = folder.ledger
        self.most_in_flight: int | None = None  # on a nearly full disk, the replies that the spare room can save
        self._tasks = tasks
        # Nameless, so that it vanishes even after `kill -9`.
        self._spare = tempfile.TemporaryFile(dir=folder.path, buffering=0)  # noqa: SIM115
        with contextlib.suppress(OSError):
            self._hold_spare_room()

    def record(self, cell: Cell, record: Record, encoded: bytes | None = None) -> Reply | None:
        """Appends a record, whose JSON may be given too. Returns the reply that it adds to the cell, if it adds one."""
        try:
            return self.folder.record(cell, record, encoded)
        except OSError as error:
            return self._write_in_spare_room(error, lambda: self.folder.record(cell, record))

    def log(self, event: Event) -> None:
        """Appends an event to the journal."""
        try:
            self.folder.log(event)
        except OSError as error:
            self._write_in_spare_room(error, lambda: self.folder.log(event))

    async def sync_regularly(self) -> None:
        """Bounds what a power cut can take to about a second. A write already survives `kill -9`."""
        while True:
            await asyncio.sleep(1)
            try:
                await asyncio.to_thread(self.folder.journal.sync)
                await asyncio.to_thread(self.folder.records.sync)
            except OSError as error:
                self._tasks.stop(disk_full(error))
                return

    def close(self) -> None:
        """Gives the spare room back."""
        self._spare.close()

    def _hold_spare_room(self) -> None:
        spare = min(_SPARE_BYTES, shutil.disk_usage(self.folder.path).free // 2)
        if spare < _SPARE_BYTES:
            self.most_in_flight = max(1, spare // _RECORD_BYTES)
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(self._spare.fileno(), 0, spare)
        else:
            self._spare.write(bytes(spare))

    def _write_in_spare_room(self, error: OSError, write: Callable[[], T]) -> T:
        self._tasks.stop(disk_full(error))
        self._spare.close()
        try:
            return write()
        except OSError:
            raise disk_full(error) from None
