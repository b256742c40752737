"""NAME.lock: a protocol's hashes, its amendments, and a copy of its files from which to say later what changed."""

from __future__ import annotations

import base64
import zlib
from dataclasses import dataclass
from pathlib import Path

from resbench.plan.build import stored_plan
from resbench.plan.hashes import prose_hash
from resbench.plan.plan import Plan
from resbench.problems import Place
from resbench.source.files import MB, Files, display_path
from resbench.store.disk import json_text, parse_json, write_text
from resbench.text import Json, canonical_json, counted, sha256

FORMAT = 1
HASHES = ("fingerprint", "analysis_hash", "prose_hash")
_RESTORE = "restore it from git; only `resbench amend` changes a lock"


def lock_path(protocol: Path) -> Path:
    return protocol.with_suffix(".lock")


def hashes_of(plan: Plan) -> dict[str, str]:
    return dict(zip(HASHES, (plan.fingerprint, plan.analysis_hash, prose_hash(plan.protocol)), strict=True))


@dataclass(frozen=True, repr=False)
class Lock:
    record: Json  # what a run's manifest keeps of it
    entry: str
    files: Json
    file: str

    @staticmethod
    def of(plan: Plan, path: Path, frozen: str, earlier_runs: list[Json], amendments: list[Json]) -> Lock:
        files = plan.protocol.files
        record = {
            "id": plan.protocol.id,
            "frozen": frozen,
            **hashes_of(plan),
            "earlier_runs": earlier_runs,
            "amendments": amendments,
        }
        packed = {name: _pack(data) for name, data in sorted(files.contents.items())}
        return Lock(record, files.entry, packed, display_path(path))

    @staticmethod
    def find(protocol: Path) -> Lock | None:
        path = lock_path(protocol)
        return Lock.parse(path.read_bytes(), display_path(path)) if path.exists() else None

    @staticmethod
    def parse(data: bytes, file: str) -> Lock:
        stored = parse_json(data, file, _RESTORE)
        if (version := stored.pop("format", None)) is None:
            raise Place(file).refuse("this is not a lock that resbench wrote", "rename it, or restore it from git")
        if version != FORMAT:
            raise Place(file).refuse(f"format {version} is not a lock that this resbench reads", "upgrade resbench")
        if stored.pop("seal", None) != _seal(stored):
            raise Place(file).refuse("this lock was edited by hand", _RESTORE)
        entry, files = stored.pop("entry"), stored.pop("files")
        return Lock(stored, entry, files, file)

    def write(self, path: Path) -> None:
        body = {**self.record, "entry": self.entry, "files": self.files}
        write_text(path, [json_text({"format": FORMAT, **body, "seal": _seal(body)})], durable=True)

    @property
    def hashes(self) -> dict[str, str]:
        return {key: self.record[key] for key in HASHES}

    @property
    def amendments(self) -> list[Json]:
        return list(self.record["amendments"])

    def matches(self, plan: Plan) -> bool:
        return hashes_of(plan) == self.hashes

    def plan(self) -> Plan:
        """The protocol as it was frozen, or last amended."""
        contents = {name: _unpack(packed) for name, packed in self.files.items()}
        plan = stored_plan(Files(self.entry, f"{self.file}#", contents.get))
        if not self.matches(plan):
            raise Place(self.file).refuse("the files in this lock do not give its hashes", _RESTORE)
        return plan

    def __repr__(self) -> str:
        return (
            f"<Lock {self.file}, frozen on {self.record['frozen'][:10]}, {counted(len(self.amendments), 'amendment')}>"
        )


def _seal(body: Json) -> str:
    return sha256(canonical_json(body).encode())


def _pack(data: bytes) -> list[str] | str:
    """Text as lines, so that the lock diffs well; anything large or binary compressed."""
    text = data[:MB].decode(errors="replace")
    return text.split("\n") if text.encode() == data else base64.b64encode(zlib.compress(data)).decode()


def _unpack(packed: list[str] | str) -> bytes:
    return zlib.decompress(base64.b64decode(packed)) if isinstance(packed, str) else "\n".join(packed).encode()
