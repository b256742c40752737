"""NAME.lock: a protocol's hashes, its amendments, and a copy of its files from which to say later what changed."""

from __future__ import annotations

import base64
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from resbench.plan.build import stored_plan
from resbench.plan.identity import HASHES, hashes_of, meaning_of
from resbench.plan.plan import Plan
from resbench.problems import Place
from resbench.protocol.conventions import HASH_FORMAT, Conventions
from resbench.source.files import MB, Files, display_path
from resbench.store.disk import json_text, parse_json, write_text
from resbench.text import Json, canonical_json, counted, sha256

FORMAT = 2

_RESTORE = "restore it from git; only `resbench amend` changes a lock"


@dataclass(frozen=True, repr=False)
class Lock:
    """A frozen protocol."""

    record: Json  # all but the files; a run's manifest keeps it
    entry: str  # the protocol's own file
    files: Json
    file: str  # the lock's, as messages name it

    @staticmethod
    def of(plan: Plan, record: Json, path: Path) -> Lock:
        """A lock with this record and a copy of the plan's files."""
        files = plan.protocol.files
        packed = {name: _pack(data) for name, data in sorted(files.contents.items())}
        return Lock(record, files.entry, packed, display_path(path))

    @staticmethod
    def find(protocol: Path) -> Lock | None:
        """The lock beside a protocol, if there is one."""
        path = lock_path(protocol)
        if not path.exists():
            return None
        return Lock.parse(path.read_bytes(), display_path(path))

    @staticmethod
    def parse(data: bytes, file: str) -> Lock:
        """Reads a lock of any format so far, and checks its seal."""
        stored = parse_json(data, file, _RESTORE)
        number = stored.pop("format", None)
        if number is None:
            raise Place(file).refuse("this is not a lock that resbench wrote", "rename it, or restore it from git")
        if number not in range(1, FORMAT + 1):
            raise Place(file).refuse(f"format {number} is not a lock that this resbench reads", "upgrade resbench")
        seal = stored.pop("seal", None)
        if seal != _seal(stored):
            raise Place(file).refuse("this lock was edited by hand", _RESTORE)
        entry = stored.pop("entry")
        files = stored.pop("files")
        return Lock(stored, entry, files, file)

    def write(self, path: Path) -> None:
        """Replaces the file in one step."""
        body = {**self.record, "entry": self.entry, "files": self.files}
        write_text(path, [json_text({"format": FORMAT, **body, "seal": _seal(body)})], durable=True)

    @property
    def hashes(self) -> dict[str, str]:
        """The fingerprint, the analysis hash and the prose hash."""
        return {key: self.record[key] for key in HASHES}

    @property
    def amendments(self) -> list[Json]:
        """Its amendments, oldest first."""
        return list(self.record["amendments"])

    @property
    def stamps(self) -> list[Json]:
        """The outside timestamps of its present and earlier hashes."""
        return list(self.record.get("stamps", ()))

    @property
    def conventions(self) -> Conventions:
        """The conventions under which the protocol beside it is read."""
        return Conventions.from_stored(self.record.get("conventions"))

    def matches(self, plan: Plan) -> bool:
        """Whether a plan, read under the lock's conventions, still means what was frozen."""
        if hashes_of(plan) != self.hashes:
            return False
        if self.conventions.hash_format == HASH_FORMAT or self.is_copy_of(plan):
            return True
        return meaning_of(plan) == meaning_of(self.plan())  # an older format's hashes miss some changes

    def is_copy_of(self, plan: Plan) -> bool:
        """Whether the plan's files are the lock's, byte for byte."""
        return plan.protocol.files.contents == self._contents

    def plan(self) -> Plan:
        """The protocol as it was frozen, or last amended."""
        return self._plan

    @cached_property
    def _plan(self) -> Plan:
        files = Files(self.entry, f"{self.file}#", self._contents.get, self._contents.keys)
        plan = stored_plan(files, self.conventions)
        if hashes_of(plan) != self.hashes:
            raise Place(self.file).refuse("the files in this lock do not give its hashes", _RESTORE)
        return plan

    @cached_property
    def _contents(self) -> dict[str, bytes]:
        return {name: _unpack(packed) for name, packed in self.files.items()}

    def __repr__(self) -> str:
        amendments = counted(len(self.amendments), "amendment")
        return f"<Lock {self.file}, frozen on {self.record['frozen'][:10]}, {amendments}>"


def lock_path(protocol: Path) -> Path:
    """Where a protocol's lock is, or would be."""
    return protocol.with_suffix(".lock")


def _seal(body: Json) -> str:
    return sha256(canonical_json(body).encode())


def _pack(data: bytes) -> list[str] | str:
    """Text as lines, so that the lock diffs well; anything large or binary compressed."""
    text = data[:MB].decode(errors="replace")
    if text.encode() == data:
        return text.split("\n")
    return base64.b64encode(zlib.compress(data)).decode()


def _unpack(packed: list[str] | str) -> bytes:
    if isinstance(packed, str):
        return zlib.decompress(base64.b64decode(packed))
    return "\n".join(packed).encode()
