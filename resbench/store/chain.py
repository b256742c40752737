"""An append-only file of JSON lines, each carrying a hash of itself and of all before it."""

from __future__ import annotations

import hashlib
import io
import json
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from resbench.problems import Place
from resbench.source.files import place_of
from resbench.store.encoding import encode_line
from resbench.workers import chunks, in_workers

_MARK = b',"hash":"'
_DIGITS = 32
_TAIL = len(_MARK) + _DIGITS + 2
_PART_BYTES = 2**20
_LINE_BYTES = 1000  # of a usual record


class Chain:
    """One such file. Read it to its end before appending to it."""

    def __init__(self, path: Path, seed: str) -> None:
        self.path = path
        self.count = 0  # lines read or written
        self._seed = seed.encode()
        self._head = self._seed
        self._size = 0
        self._ends_line = True
        self._file: int | None = None

    @property
    def head(self) -> str:
        """The hash of the last line."""
        return self._head.decode()

    def place(self, line: int) -> Place:
        """Where a line is, for a message about it."""
        return place_of(self.path, line)

    def lines(self) -> Iterator[bytes]:
        """Every whole line, checked. A torn last line was never a record."""
        self.count = 0
        self._head = self._seed
        self._size = 0
        self._ends_line = True
        end = self.path.stat().st_size if self.path.exists() else 0
        parts = chunks(end, _PART_BYTES)
        with in_workers(partial(self._holds, end=end), parts, end // _LINE_BYTES) as verdicts:
            for part, holds in zip(parts, verdicts, strict=True):
                lines = self._read(part, end)[1]
                sound = lines if holds else lines[: _count_sound(self._head, lines)]
                for line in sound:
                    self.count += 1
                    yield line
                self._pass(sound)
                if len(sound) < len(lines):
                    self._require_torn(lines[len(sound)], end)
                    return

    def _holds(self, part: range, end: int) -> bool:
        """Whether each line of a part follows from the hash before it. If that is so of all, the chain holds."""
        head, lines = self._read(part, end)
        return _count_sound(head, lines) == len(lines)

    def _read(self, part: range, end: int) -> tuple[bytes, list[bytes]]:
        """The lines that start within these bytes, after the hash that stands before them.

        What a live run adds past `end` is left out.
        """
        with self.path.open("rb") as file:
            head = self._seed
            if part.start:
                file.seek(part.start - 1)
                file.readline()
                tail = min(file.tell(), 2 * _TAIL)
                file.seek(-tail, os.SEEK_CUR)
                head = _stated_hash(file.read(tail))
            if file.tell() >= part.stop:
                return head, []
            data = file.read(part.stop - file.tell())
            if not data.endswith(b"\n"):
                data += file.readline(end - part.stop)
        return head, io.BytesIO(data).readlines()

    def _pass(self, lines: list[bytes]) -> None:
        if lines:
            self._head = _stated_hash(lines[-1])
            self._size += sum(map(len, lines))
            self._ends_line = lines[-1].endswith(b"\n")

    def _require_torn(self, line: bytes, end: int) -> None:
        """Raises unless the line, whose hash is wrong, is the last one and was cut short."""
        start = self._size + len(line)
        with self.path.open("rb") as file:
            file.seek(start)
            rest = file.read(min(end - start, 4096))
        if _is_json(line) or rest.strip():
            raise self._broken()

    def _broken(self) -> Exception:
        before = "the record before it" if self.count else "manifest.json"
        return self.place(self.count + 1).refuse(
            f"the hash chain breaks here: this record or {before} was edited, or a record was removed or added",
            "restore the run's folder from a backup or from git",
        )

    def append(self, entry: object) -> None:
        """Adds a record or an event, or a line of another chain. It is one write, so it outlives `kill -9`."""
        if self._file is None:
            self._file = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0), 0o666)
            os.ftruncate(self._file, self._size)
        body = entry.rstrip(b"\r\n")[:-_TAIL] if isinstance(entry, bytes) else encode_line(entry)[:-1]
        head = _link(self._head, body)
        line = b"".join((body, _MARK, head, b'"}\n'))
        if not self._ends_line:
            line = b"\n" + line
        try:
            written = 0
            while written < len(line):
                written += os.write(self._file, line[written:])
        except OSError:
            os.ftruncate(self._file, self._size)
            raise
        self.count += 1
        self._head = head
        self._size += len(line)
        self._ends_line = True

    def is_stale(self) -> bool:
        """Whether the file has changed since it was read."""
        return self._size != (self.path.stat().st_size if self.path.exists() else 0)

    def sync(self) -> None:
        """Waits until what was appended would outlive a power cut."""
        if self._file is not None:
            os.fsync(self._file)

    def close(self) -> None:
        """Closes the file. A later `append` opens it again."""
        if (file := self._file) is not None:
            self._file = None
            os.close(file)


def _link(head: bytes, body: bytes) -> bytes:
    return hashlib.sha256(head + body).hexdigest()[:_DIGITS].encode()


def _stated_hash(line: bytes) -> bytes:
    return line.rstrip(b"\r\n")[-_DIGITS - 2 : -2]


def _count_sound(head: bytes, lines: list[bytes]) -> int:
    """How many of the first lines end in the hash that they should."""
    for count, raw in enumerate(lines):
        line = raw.rstrip(b"\r\n")
        head = _link(head, line[:-_TAIL])
        if line[-_TAIL:] != _MARK + head + b'"}':
            return count
    return len(lines)


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True
