"""Finds run folders on the disk, and reads from them what no note says."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from resbench.plan.identity import meaning_of
from resbench.plan.plan import Plan
from resbench.problems import InputError
from resbench.store.chain import Chain
from resbench.store.folder import RECORDS
from resbench.store.manifest import MANIFEST, Manifest
from resbench.store.opening import open_folder
from resbench.store.records import Failed, GivenUp, decode_record
from resbench.text import sha256
from resbench.trail.history import index
from resbench.trail.history.index import RunNote
from resbench.trail.history.summary import PlanSummary


def default_folders(root: Path, protocol_id: str) -> list[tuple[Path, Manifest]]:
    """The runs in runs/ID, oldest first. It looks below the study's root too, so that `cd` draws nothing twice."""
    bases = {(start / "runs" / protocol_id).resolve() for start in (Path.cwd(), root)}
    found = []
    for base in bases:
        for path in base.glob(f"*/{MANIFEST}"):
            found.append((path.parent, Manifest.read(path.parent)))
    return sorted(found, key=lambda pair: pair[1].started)


def known_runs(root: Path, protocol_id: str) -> dict[str, RunNote]:
    """Every note by its run's id. A folder from release 0.1.0 or another computer has none, so one is made for it."""
    notes = {note.run: note for note in index.all_notes()}
    for path, manifest, is_own in _all_folders(root, protocol_id):
        if manifest.run in notes or _is_rehearsal(manifest):
            continue
        file = str(root / manifest.entry) if is_own else ""
        note = RunNote.of(manifest, path, file)
        if note.protocol == protocol_id and (plan := open_plan(note)):
            note.meaning = meaning_of(plan)
            note.asked = PlanSummary.of(plan)
        notes[note.run] = note
    return notes


def open_plan(note: RunNote) -> Plan | None:
    """What a run ran, if its folder is still there."""
    with suppress(InputError, OSError):
        folder = open_folder(Path(note.folder), read=False)
        if folder.manifest.run == note.run:
            return folder.plan
    return None


def has_only_failures(note: RunNote) -> bool:
    """Whether a run that could not withdraw itself, as one that was killed, has records and all are failures."""
    if note.records:
        return False
    try:
        manifest = Manifest.read(Path(note.folder))
        if manifest.run != note.run:
            return False
        records = Chain(Path(note.folder, RECORDS), manifest.seal)
        all_failed = all(isinstance(decode_record(line), Failed | GivenUp) for line in records.lines())
    except (InputError, OSError, ValueError):
        return False
    return all_failed and records.count > 0


def _all_folders(root: Path, protocol_id: str) -> Iterator[tuple[Path, Manifest, bool]]:
    """Each with whether it belongs to the study at this root."""
    for path, manifest in default_folders(root, protocol_id):
        yield path, manifest, True
    own_list = sha256(os.fsencode(root))[:32]
    for listing, path in index.format1_folders():
        with suppress(InputError, OSError):  # since deleted
            yield path, Manifest.read(path), listing == own_list
        if path.exists():
            continue
        # Release 0.1.0 listed only a run's path, whose start changes when the study is renamed.
        for start in range(1, len(path.parts)):
            moved = root.joinpath(*path.parts[start:])
            with suppress(InputError, OSError):
                yield moved, Manifest.read(moved), True


def _is_rehearsal(manifest: Manifest) -> bool:
    """A run with a simulated judge, or one simulated model among real ones, still draws real replies."""
    if manifest.standing != "simulated":
        return False
    overrides = manifest.overrides
    if overrides.models:
        return all(model.provider == "simulated" for model in overrides.models)
    return not overrides.judges
