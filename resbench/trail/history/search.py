"""Finds a study's earlier runs by what they asked, and makes its own runs findable."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from resbench.plan.identity import Meaning, meaning_of
from resbench.plan.plan import Plan, Shard
from resbench.problems import InputError
from resbench.protocol.conventions import HASH_FORMAT
from resbench.source.files import study_root
from resbench.store.chain import Chain
from resbench.store.folder import RECORDS, RunFolder
from resbench.store.manifest import MANIFEST, REGISTERED, Manifest
from resbench.store.opening import open_folder
from resbench.store.records import Failed, GivenUp, decode_record
from resbench.text import Json, sha256
from resbench.trail.history import index
from resbench.trail.history.asked import Asked
from resbench.trail.history.index import RunNote
from resbench.trail.history.log import RunLog
from resbench.trail.lock import Lock
from resbench.trail.standing import MOSTLY, is_variant


@dataclass(frozen=True)
class EarlierRun:
    """An earlier run: what locks and reports list of it, and this computer's note if there is one."""

    entry: Json
    note: RunNote | None = None
    is_logged: bool = False  # beside the protocol's own file

    def open_plan(self) -> Plan | None:
        """What it ran, if its folder is still there."""
        return _plan_of(self.note) if self.note else None


@dataclass(frozen=True)
class EarlierRuns:
    """The runs that came before a plan, oldest first."""

    runs: list[EarlierRun]
    cells_seen: float  # the share of the plan's cells that they drew between them
    superseded: EarlierRun | None  # the first that kept to a lock of which this plan is a variant


class History:
    """The runs of the study in one file. `study` is its plan without any overrides."""

    def __init__(self, protocol: Path, study: Plan) -> None:
        self._file = protocol
        self._root = study_root(protocol)
        self._study = study
        self._id = study.protocol.id
        self._log = RunLog(protocol)

    def default_folders(self) -> list[tuple[Path, Manifest]]:
        """Oldest first. The study's root counts too, so that running from another folder draws nothing twice."""
        found = []
        for base in {(start / "runs" / self._id).resolve() for start in (Path.cwd(), self._root)}:
            for path in base.glob(f"*/{MANIFEST}"):
                found.append((path.parent, Manifest.read(path.parent)))
        return sorted(found, key=lambda pair: pair[1].started)

    def earlier_runs(self, plan: Plan, lock: Lock | None, shard: Shard | None = None, own: str = "") -> EarlierRuns:
        """Those that bear on a run of this plan, apart from its sibling shards and the run `own`."""
        comparison = _Comparison(plan, self._asked(plan))
        notes = self._notes()
        logged = {entry["run"]: entry for entry in self._log.entries()}
        listed = {entry["run"]: entry for entry in lock.record["earlier_runs"]} if lock else {}
        found = {}
        for run, entry in (listed | logged).items():
            found[run] = EarlierRun(comparison.with_sameness(entry, None), None, run in logged)
        for run, note in notes.items():
            if run in found or self._may_bear(note, comparison):
                entry = (found[run].entry if run in found else self._entry(note)) | comparison.shares(note)
                found[run] = EarlierRun(comparison.with_sameness(entry, note.meaning), note, run in logged)
        withdrawn = {own, *self._log.withdrawn()}
        runs = [run for name, run in found.items() if name not in withdrawn and _counts(run, shard)]
        runs.sort(key=lambda run: run.entry["started"])
        return EarlierRuns(runs, self._cells_drawn(comparison.asked, runs), self._superseded(runs))

    def add(self, folder: RunFolder) -> None:
        """Makes a run count. Call it before any call, so that a run which is killed and deleted still does."""
        manifest = folder.manifest
        if all(model.provider == "simulated" for model in folder.plan.protocol.models):
            return
        note = index.read_note(manifest.run) or self._new_note(folder)
        note.folder = str(folder.path.resolve())
        note.is_withdrawn = False
        if manifest.lock and manifest.standing != "imported":
            entry = self._entry(note) | _Comparison(self._study, self._study_asked).shares(note)
            self._log.add(entry)
        index.write_note(note)

    def note_progress(self, folder: RunFolder) -> None:
        """Notes how far a run had got when it stopped."""
        if note := index.read_note(folder.manifest.run):
            note.records = folder.records.count
            unfinished = sum(1 for _ in folder.ledger.replies.unfinished(None))
            note.finished = 1 - unfinished / len(folder.plan.order)
            index.write_note(note)

    def withdraw(self, manifest: Manifest) -> None:
        """Takes back a run that observed nothing."""
        self._log.withdraw(manifest.run)
        if note := index.read_note(manifest.run):
            note.is_withdrawn = True
            index.write_note(note)

    @cached_property
    def _study_asked(self) -> Asked:
        return Asked.of(self._study)

    @cached_property
    def _study_fingerprint(self) -> str:
        return meaning_of(self._study).fingerprint

    def _asked(self, plan: Plan) -> Asked:
        return self._study_asked if plan is self._study else Asked.of(plan)

    def _new_note(self, folder: RunFolder) -> RunNote:
        note = _note_of(folder.manifest, folder.path, str(self._file))
        note.meaning = meaning_of(folder.plan)
        note.study = self._study_fingerprint
        note.asked = self._asked(folder.plan)
        return note

    def _notes(self) -> dict[str, RunNote]:
        """By run. A folder that has no note, from release 0.1.0 or another computer, speaks for itself."""
        notes = {note.run: note for note in index.all_notes()}
        for path, manifest, is_local in self._folders():
            if manifest.run in notes or _is_rehearsal(manifest):
                continue
            note = _note_of(manifest, path, str(self._root / manifest.entry) if is_local else "")
            if note.protocol == self._id and (plan := _plan_of(note)):
                note.meaning = meaning_of(plan)
                note.asked = Asked.of(plan)
            notes[note.run] = note
        return notes

    def _folders(self) -> Iterator[tuple[Path, Manifest, bool]]:
        """Each with whether it belongs to this study's root."""
        for path, manifest in self.default_folders():
            yield path, manifest, True
        own_list = sha256(os.fsencode(self._root))[:32]
        for listing, path in index.format1_folders():
            with suppress(InputError, OSError):  # since deleted
                yield path, Manifest.read(path), listing == own_list
            if not path.exists():
                yield from self._moved_with_the_study(path)

    def _moved_with_the_study(self, path: Path) -> Iterator[tuple[Path, Manifest, bool]]:
        """Release 0.1.0 listed only a run's path, whose start changes when the study is renamed."""
        for start in range(1, len(path.parts)):
            moved = self._root.joinpath(*path.parts[start:])
            with suppress(InputError, OSError):
                yield moved, Manifest.read(moved), True

    def _may_bear(self, note: RunNote, comparison: _Comparison) -> bool:
        """A shared id alone is not enough outside the study's root: many a study begins as a shipped one."""
        if comparison.is_same_plan(note.fingerprint, note.meaning) or note.study == self._study_fingerprint:
            return True
        is_namesake = note.protocol == self._id
        if note.file == str(self._file) or (is_namesake and note.file and Path(note.file).is_relative_to(self._root)):
            return True
        if note.asked is None:
            return False
        shared = max(comparison.asked.prompts_seen(note.asked), note.asked.prompts_seen(comparison.asked))
        return shared > (0 if is_namesake else MOSTLY)

    def _cells_drawn(self, asked: Asked, runs: list[EarlierRun]) -> float:
        drawn = []
        for note in (run.note for run in runs):
            if note is None or note.asked is None or note.standing == "imported":
                continue
            if note.protocol == self._id or note.study == self._study_fingerprint:
                drawn.append(note.asked)
        return round(asked.cells_drawn(drawn), 6)

    def _superseded(self, runs: list[EarlierRun]) -> EarlierRun | None:
        for run in runs:
            entry = run.entry
            if is_variant(entry, self._id):
                return run
            is_same = entry["same_plan"] and entry["same_analysis"]
            if run.is_logged and entry["standing"] in REGISTERED and not is_same:
                return run
        return None

    def _entry(self, note: RunNote) -> Json:
        """Entries are published with the study, so they name no folder outside it."""
        path = Path(note.folder)
        folder = path.relative_to(self._root).as_posix() if path.is_relative_to(self._root) else f"…/{path.name}"
        return {
            "run": note.run,
            "started": note.started,
            "standing": note.standing,
            "protocol": note.protocol,
            "fingerprint": note.fingerprint,
            "analysis_hash": note.analysis_hash,
            "shard": list(note.shard) if note.shard else None,
            "folder": folder,
        }


class _Comparison:
    """Compares earlier runs, whose hashes may be in any format, with one plan."""

    def __init__(self, plan: Plan, asked: Asked) -> None:
        self.asked = asked
        self._plan = plan

    @cached_property
    def _meanings(self) -> list[Meaning]:
        return [meaning_of(self._plan, hash_format) for hash_format in range(1, HASH_FORMAT + 1)]

    def is_same_plan(self, fingerprint: str, meaning: Meaning | None) -> bool:
        best = meaning.fingerprint if meaning else fingerprint
        return any(own.fingerprint == best for own in self._meanings)

    def with_sameness(self, entry: Json, meaning: Meaning | None) -> Json:
        analysis_hash = meaning.analysis_hash if meaning else entry["analysis_hash"]
        return entry | {
            "same_plan": self.is_same_plan(entry["fingerprint"], meaning),
            "same_analysis": any(own.analysis_hash == analysis_hash for own in self._meanings),
        }

    def shares(self, note: RunNote) -> Json:
        if note.asked is None:
            return {}
        cells = self.asked.cells_seen(note.asked) * note.finished
        return {"prompts_seen": round(self.asked.prompts_seen(note.asked), 4), "cells_seen": round(cells, 4)}


def _note_of(manifest: Manifest, path: Path, file: str) -> RunNote:
    return RunNote(
        run=manifest.run,
        started=manifest.started,
        standing=manifest.standing,
        fingerprint=manifest.fingerprint,
        analysis_hash=manifest.analysis_hash,
        shard=manifest.shard,
        protocol=manifest.protocol,
        file=file,
        folder=str(path.resolve()),
        finished=1 / manifest.shard[1] if manifest.shard else 1,
    )


def _plan_of(note: RunNote) -> Plan | None:
    with suppress(InputError, OSError):
        folder = open_folder(Path(note.folder), read=False)
        if folder.manifest.run == note.run:
            return folder.plan
    return None


def _counts(run: EarlierRun, shard: Shard | None) -> bool:
    theirs = run.entry["shard"] and Shard(*run.entry["shard"])
    if shard and theirs and theirs.of == shard.of and theirs != shard and run.entry["same_plan"]:
        return False
    return run.note is None or not (run.note.is_withdrawn or _only_failed(run.note))


def _only_failed(note: RunNote) -> bool:
    """Whether a run that could not withdraw itself, as one that was killed, has records and all are failures."""
    if note.records:
        return False
    with suppress(InputError, OSError, ValueError):
        manifest = Manifest.read(Path(note.folder))
        records = Chain(Path(note.folder, RECORDS), manifest.seal)
        if manifest.run == note.run and all(
            isinstance(decode_record(line), Failed | GivenUp) for line in records.lines()
        ):
            return records.count > 0
    return False


def _is_rehearsal(manifest: Manifest) -> bool:
    """A run with a simulated judge, or one simulated model among real ones, still draws real replies."""
    if manifest.standing != "simulated":
        return False
    overrides = manifest.overrides
    if overrides.models:
        return all(model.provider == "simulated" for model in overrides.models)
    return not overrides.judges
