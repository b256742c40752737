"""A note of every run on this computer, in the user's own state folder. It outlives a rename, a copy or a deletion."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from resbench.plan.identity import Meaning
from resbench.store.disk import write_text
from resbench.store.encoding import LineDecoder
from resbench.store.manifest import Manifest
from resbench.text import Json, compact_json
from resbench.trail.history.summary import PlanSummary


class RunNote(msgspec.Struct, kw_only=True):
    """What is known of one run."""

    run: str
    started: str
    standing: str
    fingerprint: str
    analysis_hash: str
    shard: tuple[int, int] | None
    protocol: str  # its id
    file: str  # the protocol's, as an absolute path
    folder: str
    meaning: Meaning | None = None  # its hashes in format 2
    study: str = ""  # the fingerprint, in format 2, of the protocol without the command's overrides
    asked: PlanSummary | None = None
    records: int = 0  # how many it had when it last stopped
    finished: float = 1  # the share of the plan's cells that it had finished then
    is_withdrawn: bool = False  # it observed nothing

    @staticmethod
    def of(manifest: Manifest, folder: Path, file: str) -> RunNote:
        """What a run's manifest alone says of it."""
        return RunNote(
            run=manifest.run,
            started=manifest.started,
            standing=manifest.standing,
            fingerprint=manifest.fingerprint,
            analysis_hash=manifest.analysis_hash,
            shard=manifest.shard,
            protocol=manifest.protocol,
            file=file,
            folder=str(folder.resolve()),
            finished=1 / manifest.shard[1] if manifest.shard else 1,
        )

    def entry(self, root: Path) -> Json:
        """The run as a lock or a run log lists it. Those are published, so no folder outside the study is named."""
        path = Path(self.folder)
        folder = f"…/{path.name}"
        if path.is_relative_to(root):
            folder = path.relative_to(root).as_posix()
        return {
            "run": self.run,
            "started": self.started,
            "standing": self.standing,
            "protocol": self.protocol,
            "fingerprint": self.fingerprint,
            "analysis_hash": self.analysis_hash,
            "shard": list(self.shard) if self.shard else None,
            "folder": folder,
        }


_NOTES = LineDecoder[RunNote](RunNote)


def state_folder() -> Path:
    """Where the notes are."""
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
    return Path(state) / "resbench"


def write_note(note: RunNote) -> None:
    """Adds or replaces a run's note."""
    with suppress(OSError):  # a read-only home must not stop a run
        path = _path_of(note.run)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_text(path, [compact_json(msgspec.to_builtins(note))])


def read_note(run: str) -> RunNote | None:
    """A run's note, if this computer has one."""
    return _read(_path_of(run))


def all_notes() -> Iterator[RunNote]:
    """Every note that can be read."""
    for path in (state_folder() / "runs").glob("*.json"):
        if note := _read(path):
            yield note


def format1_folders() -> Iterator[tuple[str, Path]]:
    """The run folders that release 0.1.0 listed, each with the name of its list: a hash of the study's root."""
    for listing in state_folder().glob("*.txt"):
        with suppress(OSError):
            for line in listing.read_bytes().splitlines():
                yield listing.stem, Path(os.fsdecode(line))


def _path_of(run: str) -> Path:
    name = "".join(filter(str.isalnum, run))
    return state_folder() / "runs" / f"{name}.json"


def _read(path: Path) -> RunNote | None:
    try:
        return _NOTES.decode(path.read_bytes())
    except (OSError, ValueError):
        return None
