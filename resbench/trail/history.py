"""The earlier runs of a protocol that can be found."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from resbench.problems import InputError
from resbench.source.files import place_of, study_root
from resbench.store.manifest import MANIFEST, Manifest
from resbench.text import Json, compact_json, sha256
from resbench.trail.lock import Lock

_LOGGED = ("run", "started", "standing", "fingerprint", "analysis_hash", "shard")


class History:
    """A frozen protocol's runs are logged beside its lock. Every run's folder is also noted in the user's own state."""

    def __init__(self, protocol: Path, protocol_id: str) -> None:
        self._root, self._id = study_root(protocol), protocol_id
        self._entry_name = protocol.relative_to(self._root).as_posix()
        self._log = protocol.with_suffix(".runs.jsonl")
        state = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"))  # noqa: PTH111
        self._notes = state / "resbench" / f"{sha256(os.fsencode(self._root))[:32]}.txt"

    def default_folders(self) -> list[tuple[Path, Manifest]]:
        """Oldest first. The study's root counts too, so that running from another folder draws nothing twice."""
        bases = {(base / "runs" / self._id).resolve() for base in (Path.cwd(), self._root)}
        folders = [path.parent for base in bases for path in base.glob(f"*/{MANIFEST}")]
        return sorted(((path, Manifest.read(path)) for path in folders), key=lambda pair: pair[1].started)

    def runs(self, lock: Lock | None, fingerprint: str | None = None) -> list[Json]:
        """Oldest first: those of this id, this file or this fingerprint, so that renaming hides none."""
        fingerprint = lock.hashes["fingerprint"] if lock else fingerprint
        found = {entry["run"]: entry for entry in (lock.record["earlier_runs"] if lock else ())}
        for path, each in (*self._noted_folders(), *self.default_folders()):
            is_ours = each.protocol == self._id or each.entry == self._entry_name or each.fingerprint == fingerprint
            if is_ours and not _is_rehearsal(each):
                found[each.run] = self._entry(path, each)
        return _with_log(found, self._lines())

    def logged(self) -> list[Json]:
        """Oldest first: the runs that began under a lock on this file."""
        return _with_log({}, self._lines())

    def add(self, path: Path, manifest: Manifest) -> None:
        """Before the first call, so that a run which is killed and deleted still counts."""
        if _is_rehearsal(manifest):
            return
        if manifest.lock and manifest.standing != "imported":
            self._append(self._entry(path, manifest))
        with contextlib.suppress(OSError):  # a read-only home must not stop a run
            self._notes.parent.mkdir(parents=True, exist_ok=True)
            with self._notes.open("ab") as notes:
                notes.write(os.fsencode(path.resolve()) + b"\n")

    def withdraw(self, manifest: Manifest) -> None:
        """For a start that observed nothing."""
        logged = [entry["run"] for entry in self._lines()]
        if logged == [manifest.run]:
            self._log.unlink()
        elif manifest.run in logged:
            self._append({"run": manifest.run, "withdrawn": "nothing was observed"})

    def _append(self, entry: Json) -> None:
        with self._log.open("a+b") as log:
            log.seek(max(log.tell() - 1, 0))
            start = b"" if log.read(1) in (b"", b"\n") else b"\n"  # an editor may have dropped the last line end
            log.write(start + compact_json(entry).encode() + b"\n")

    def _lines(self) -> Iterator[Json]:
        for number, line in enumerate(self._log.read_bytes().splitlines() if self._log.exists() else (), 1):
            if not line.strip():
                continue
            if (entry := _parse_line(line)) is None:
                place = place_of(self._log, number)
                raise place.refuse("this line of the run log is damaged", "restore it from git")
            yield entry

    def _noted_folders(self) -> Iterator[tuple[Path, Manifest]]:
        lines: list[bytes] = []
        with contextlib.suppress(OSError):
            lines = self._notes.read_bytes().splitlines()
        for path in dict.fromkeys(Path(os.fsdecode(line)) for line in lines):
            with contextlib.suppress(InputError, OSError):  # since moved or deleted
                yield path, Manifest.read(path)

    def _entry(self, path: Path, manifest: Manifest) -> Json:
        path = path.resolve()
        # The log is published with the study, so it names no folder outside it.
        folder = path.relative_to(self._root).as_posix() if path.is_relative_to(self._root) else f"…/{path.name}"
        return {**{key: getattr(manifest, key) for key in _LOGGED}, "folder": folder}


def _parse_line(line: bytes) -> Json | None:
    try:
        entry = json.loads(line)
    except ValueError:
        return None
    if not isinstance(entry, dict):
        return None
    texts = ("run", "withdrawn") if "withdrawn" in entry else {*_LOGGED, "folder"} - {"shard"}
    return {"shard": None} | entry if all(isinstance(entry.get(key), str) for key in texts) else None


def _with_log(found: dict[str, Json], log: Iterable[Json]) -> list[Json]:
    """A merge of two branches may have put the log's lines in any order."""
    entries = list(log)
    withdrawn = {entry["run"] for entry in entries if "withdrawn" in entry}
    found = found | {entry["run"]: entry for entry in entries}
    return sorted((entry for run, entry in found.items() if run not in withdrawn), key=lambda entry: entry["started"])


def _is_rehearsal(manifest: Manifest) -> bool:
    """A run with a simulated judge, or one simulated model among real ones, still draws real replies."""
    if manifest.standing != "simulated":
        return False
    departures = manifest.stored_departures()
    if departures.models:
        return all(model.provider == "simulated" for model in departures.models)
    return not departures.judges
