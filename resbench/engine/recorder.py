"""Writes a live run's records, and saves the replies in flight when the disk fills."""

from __future__ import annotations

import asyncio
import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable

from resbench.engine.control import Control
from resbench.plan.plan import Cell
from resbench.providers.calls import Pause
from resbench.store.folder import RunFolder
from resbench.text import Json

_SPARE_BYTES = 16_000_000
_RECORD_BYTES = 8_000


def disk_full(error: OSError) -> Pause:
    return Pause(
        "disk", f"the run's folder cannot be written ({error.strerror})", "free some space, or mend its access"
    )


class Recorder:
    def __init__(self, folder: RunFolder, control: Control) -> None:
        self.folder, self._control = folder, control
        # Nameless, so that it vanishes even after `kill -9`.
        self._spare = tempfile.TemporaryFile(dir=folder.path, buffering=0)  # noqa: SIM115
        self.most_in_flight: int | None = None  # on a nearly full disk, the replies that the spare room can save
        with contextlib.suppress(OSError):
            spare = min(_SPARE_BYTES, shutil.disk_usage(folder.path).free // 2)
            self.most_in_flight = max(1, spare // _RECORD_BYTES) if spare < _SPARE_BYTES else None
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(self._spare.fileno(), 0, spare)
            else:
                self._spare.write(bytes(spare))

    def record(self, cell: Cell, fields: Json) -> None:
        self._write(lambda: self.folder.record(cell, fields))

    def log(self, event: str, /, **fields: object) -> None:
        self._write(lambda: self.folder.log(event, **fields))

    def _write(self, write: Callable[[], object]) -> None:
        try:
            write()
        except OSError as error:
            self._control.stop(disk_full(error))
            self._spare.close()
            try:
                write()
            except OSError:
                raise disk_full(error) from None

    async def sync_regularly(self) -> None:
        """A write already survives `kill -9`. This bounds what a power cut can take to about a second."""
        while True:
            await asyncio.sleep(1)
            try:
                await asyncio.to_thread(self.folder.journal.sync)
                await asyncio.to_thread(self.folder.records.sync)
            except OSError as error:
                self._control.stop(disk_full(error))
                return

    def close(self) -> None:
        self._spare.close()
