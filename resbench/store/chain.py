"""An append-only file of JSON lines, each carrying a hash of itself and of all before it."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

from resbench.problems import Place
from resbench.source.files import place_of
from resbench.text import Json, compact_json

_MARK = b',"hash":"'
_DIGITS = 32
_TAIL = len(_MARK) + _DIGITS + 2

_decode = json.JSONDecoder().raw_decode


class Chain:
    def __init__(self, path: Path, seed: str) -> None:
        self.path, self._seed = path, seed.encode()
        self.count, self._head, self._size = 0, self._seed, 0
        self._ends_line = True
        self._file: int | None = None

    @property
    def head(self) -> str:
        return self._head.decode()

    def place(self, line: int) -> Place:
        return place_of(self.path, line)

    def read(self) -> Iterator[Json]:
        """Every whole record, checked. A torn last line was never a record."""
        self.count, self._head, self._size, self._ends_line = 0, self._seed, 0, True
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            for raw in file:
                line = raw.rstrip(b"\r\n")
                body, tail = line[:-_TAIL], line[-_TAIL:]
                head = _link(self._head, body)
                if tail != _MARK + head + b'"}':
                    if not _is_json(line) and (not raw.endswith(b"\n") or not file.read(4096).strip()):
                        return
                    raise self._broken()
                self.count, self._head, self._size = self.count + 1, head, self._size + len(raw)
                self._ends_line = raw.endswith(b"\n")
                yield _decode(body.decode() + "}")[0]

    def _broken(self) -> Exception:
        before = "the record before it" if self.count else "manifest.json"
        return self.place(self.count + 1).refuse(
            f"the hash chain breaks here: this record or {before} was edited, or a record was removed or added",
            "restore the run's folder from a backup or from git",
        )

    def append(self, record: Json) -> None:
        """One unbuffered write, so the record outlives `kill -9`. Read the chain first."""
        if self._file is None:
            self._file = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0), 0o666)
            os.ftruncate(self._file, self._size)
        body = compact_json(record)[:-1].encode()
        head = _link(self._head, body)
        line = b"".join((b"" if self._ends_line else b"\n", body, _MARK, head, b'"}\n'))
        try:
            written = 0
            while written < len(line):
                written += os.write(self._file, line[written:])
        except OSError:
            os.ftruncate(self._file, self._size)
            raise
        self.count, self._head, self._size, self._ends_line = self.count + 1, head, self._size + len(line), True

    def is_stale(self) -> bool:
        """Whether the file has changed since it was read."""
        return self._size != (self.path.stat().st_size if self.path.exists() else 0)

    def sync(self) -> None:
        if self._file is not None:
            os.fsync(self._file)

    def close(self) -> None:
        if self._file is not None:
            file, self._file = self._file, None
            os.close(file)


def _link(head: bytes, body: bytes) -> bytes:
    return hashlib.sha256(head + body).hexdigest()[:_DIGITS].encode()


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True
