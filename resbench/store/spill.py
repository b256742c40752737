"""Keeps long replies out of memory, in a nameless temporary file."""

from __future__ import annotations

import os
import pickle
import sys
import tempfile
import weakref
from typing import IO, NamedTuple

from resbench.plan.readings import Reply
from resbench.transcript import ToolCall

_KEPT_BYTES = 16_000_000  # of long replies, before any goes to the file
_SHORT = 200  # bytes; a reply this short takes little more room than a note of where it is
_OBJECT_BYTES = 300


class Spilled(NamedTuple):
    """Where a reply is in the file, and the little that is needed of it without reading it back."""

    turn: int
    status: str
    calls_tools: bool
    offset: int
    size: int


class SpillFile:
    """Takes a run's long replies once they have outgrown a fixed share of memory."""

    def __init__(self) -> None:
        self.is_used = False
        self._room = _KEPT_BYTES
        self._file: IO[bytes] | None = None
        self._end = 0

    def keep(self, reply: Reply) -> Reply | Spilled:
        """What to hold in memory for a reply."""
        size = len(reply.text)
        if reply.parts or reply.steering or reply.logprobs:
            size += _size_besides_text(reply)
        if size <= _SHORT:
            return reply
        self._room -= size
        if self._room >= 0:
            return reply
        data = pickle.dumps(reply, pickle.HIGHEST_PROTOCOL)
        try:
            file = self._file or self._open()
            file.seek(self._end)
            if file.write(data) != len(data):
                return reply
        except OSError:  # the records have the reply, so a full disk here costs only memory
            return reply
        self.is_used = True
        self._end += len(data)
        return Spilled(reply.turn, reply.status, calls_tools(reply), self._end - len(data), len(data))

    def load(self, kept: Reply | Spilled) -> Reply:
        """The reply that `keep` was given."""
        if not isinstance(kept, Spilled):
            return kept
        assert self._file
        reply: Reply = pickle.loads(_read_at(self._file, kept.offset, kept.size))  # only this process wrote it
        return reply

    def _open(self) -> IO[bytes]:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        return self._file


def calls_tools(reply: Reply | Spilled) -> bool:
    """Whether a reply, wherever it is kept, has a tool call."""
    if isinstance(reply, Spilled):
        return reply.calls_tools
    return any(isinstance(part, ToolCall) for part in reply.parts or ())


def _read_at(file: IO[bytes], offset: int, size: int) -> bytes:
    if sys.platform != "win32":
        return os.pread(file.fileno(), size, offset)  # forked workers share the file's position
    file.seek(offset)
    return file.read(size)


def _size_besides_text(reply: Reply) -> int:
    size = 0
    for part in reply.parts or ():
        size += _OBJECT_BYTES + len(getattr(part, "text", "")) + len(getattr(part, "arguments", ""))
        if opaque := getattr(part, "opaque", None):
            size += len(opaque.json)
    if reply.steering:
        size += _OBJECT_BYTES
    if reply.logprobs:
        size += _OBJECT_BYTES + sum(100 * len(token.candidates) for token in reply.logprobs.tokens)
    return size
