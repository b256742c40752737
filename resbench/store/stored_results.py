"""The results.json that another version of resbench wrote. It is kept, because its labels stay the run's result."""

from __future__ import annotations

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
from packaging.version import Version

from resbench import version
from resbench.store.events import SessionStarted
from resbench.store.folder import RunFolder
from resbench.text import Json

RESULTS = "results.json"

_VersionName = Annotated[str, msgspec.Meta(pattern=r"^[0-9][0-9a-z.]{0,40}\Z")]


class _Head(msgspec.Struct):
    count: int
    hash: str


class _Provenance(msgspec.Struct):
    scored_by: _VersionName
    records: _Head


class _Counts(msgspec.Struct):
    planned: int
    finished: int


class _Progress(msgspec.Struct):
    shard: _Counts | None = None


class _Outline(msgspec.Struct):
    """What every version's results.json has."""

    status: str
    progress: _Progress
    provenance: _Provenance
    models: dict[str, dict[str, object]]
    reanalyses: list[dict[str, object]]


@dataclass(frozen=True)
class StoredResults:
    """A results file, with the version that wrote it and the last record that it covers."""

    path: Path
    version: Version
    has_ended: bool  # the run, or the shard, had no call left to make
    last_record: str
    content: Json


def read_results(path: Path) -> StoredResults | None:
    """None if the file is missing, or is not a results file."""
    try:
        content = json.loads(path.read_bytes())
        outline = msgspec.convert(content, _Outline)
        writer = Version(outline.provenance.scored_by)
    except (OSError, ValueError):
        return None
    shard = outline.progress.shard
    has_ended = outline.status != "incomplete" or bool(shard and shard.finished == shard.planned)
    return StoredResults(path, writer, has_ended, outline.provenance.records.hash, content)


def keep_results(folder: Path) -> None:
    """Copies another version's results.json to results-VERSION.json. Call it before results.json is rewritten."""
    stored = read_results(folder / RESULTS)
    if stored is None or stored.version == Version(version.__version__):
        return
    kept = folder / f"results-{stored.version}.json"
    earlier = read_results(kept)
    if not kept.exists() or (earlier and not earlier.has_ended):  # that version may have finished the run since
        draft = kept.with_name(f".{kept.name}.tmp")
        shutil.copyfile(stored.path, draft)
        draft.replace(kept)


def earlier_results(folder: RunFolder) -> StoredResults | None:
    """The first results that an earlier version wrote of all the run's records.

    Anyone can edit the version that a file claims. It counts only if no later version worked on the run, and the
    versions that did are sealed into the hash chain.
    """
    sessions = folder.ledger.journal.of(SessionStarted)
    latest = max(map(Version, [folder.manifest.version, *(each.versions["resbench"] for each in sessions)]))
    found = []
    for path in (*sorted(folder.path.glob("results-*.json")), folder.path / RESULTS):
        stored = read_results(path)
        if stored and latest <= stored.version < Version(version.__version__):
            found.append(stored)
    whole = [stored for stored in found if stored.last_record == folder.records.head]
    return min(whole, key=lambda stored: (not stored.has_ended, stored.version), default=None)
