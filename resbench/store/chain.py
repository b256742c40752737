"""An append-only file of JSON lines, each carrying a hash of itself and of all before it."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

from resbench.problems import Place
from resbench.source.files import place_of
from resbench.store.encoding import encode_line

_MARK = b',"hash":"'
_DIGITS = 32
_TAIL = len(_MARK) + _DIGITS + 2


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
        """The JSON of every whole line, checked and without its hash. A torn last line was never a record."""
        self.count = 0
        self._head = self._seed
        self._size = 0
        self._ends_line = True
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            for raw in file:
                line = raw.rstrip(b"\r\n")
                body = line[:-_TAIL]
                head = _link(self._head, body)
                if line[-_TAIL:] != _MARK + head + b'"}':
                    if not _is_json(line) and (not raw.endswith(b"\n") or not file.read(4096).strip()):
                        return
                    raise self._broken()
                self.count += 1
                self._head = head
                self._size += len(raw)
                self._ends_line = raw.endswith(b"\n")
                yield body + b"}"

    def _broken(self) -> Exception:
        before = "the record before it" if self.count else "manifest.json"
        return self.place(self.count + 1).refuse(
            f"the hash chain breaks here: this record or {before} was edited, or a record was removed or added",
            "restore the run's folder from a backup or from git",
        )

    def append(self, entry: object) -> None:
        """Adds a record or an event, or the JSON that `lines` gave. It is one write, so it outlives `kill -9`."""
        if self._file is None:
            self._file = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0), 0o666)
            os.ftruncate(self._file, self._size)
        encoded = entry if isinstance(entry, bytes) else encode_line(entry)
        body = encoded[:-1]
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


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True
