"""Picks out the earlier runs that bear on a new one, by what they asked."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from resbench.plan.identity import Meaning
from resbench.plan.plan import Plan, Shard
from resbench.source.files import study_root
from resbench.store.manifest import REGISTERED
from resbench.text import Json
from resbench.trail.history import folders
from resbench.trail.history.comparison import PlanComparison
from resbench.trail.history.index import RunNote
from resbench.trail.history.log import RunLog
from resbench.trail.lock import Lock
from resbench.trail.standing import MOSTLY, is_variant


@dataclass(frozen=True)
class EarlierRun:
    """An earlier run: what locks and reports list of it, and this computer's note if there is one."""

    entry: Json
    note: RunNote | None
    is_logged: bool  # beside the protocol's own file

    def open_plan(self) -> Plan | None:
        """What it ran, if its folder is still there."""
        return folders.open_plan(self.note) if self.note else None


@dataclass(frozen=True)
class EarlierRuns:
    """The runs that came before a plan, oldest first."""

    runs: list[EarlierRun]
    cells_seen: float  # the share of the plan's cells that they drew between them
    superseded: EarlierRun | None  # the first that kept to a lock of which this plan is a variant


class Search:
    """The search for the runs before `planned`, which is the `study` in a protocol's file with any overrides."""

    def __init__(self, protocol: Path, study: PlanComparison, planned: PlanComparison) -> None:
        self._file = protocol
        self._root = study_root(protocol)
        self._id = study.plan.protocol.id
        self._study = study
        self._planned = planned

    def find(self, lock: Lock | None, shard: Shard | None, own: str) -> EarlierRuns:
        """The earlier runs, apart from this shard's siblings and the run `own`."""
        log = RunLog(self._file)
        notes = folders.known_runs(self._root, self._id)
        logged = {entry["run"]: entry for entry in log.entries()}
        locked = {entry["run"]: entry for entry in lock.record["earlier_runs"]} if lock else {}
        entries = locked | logged
        for name, note in notes.items():
            if name not in entries and self._is_related(note):
                entries[name] = note.entry(self._root)
        left_out = {own, *log.withdrawn()}
        runs = []
        for name, entry in entries.items():
            if name in left_out:
                continue
            run = EarlierRun(self._compared(entry, notes.get(name)), notes.get(name), name in logged)
            if _observed_something(run) and not _is_sibling(run, shard):
                runs.append(run)
        runs.sort(key=lambda run: run.entry["started"])
        return EarlierRuns(runs, self._cells_drawn(runs), self._superseded(runs))

    def _compared(self, entry: Json, note: RunNote | None) -> Json:
        """The entry, with what its run has in common with the plan."""
        stored = Meaning(entry["fingerprint"], entry["analysis_hash"])
        if note is None:
            return entry | self._planned.sameness(stored, None)
        return entry | self._planned.shares(note) | self._planned.sameness(stored, note.meaning)

    def _is_related(self, note: RunNote) -> bool:
        """A shared id alone is not enough outside the study's root: many a study begins as a shipped one."""
        if note.file == str(self._file) or note.study == self._study.meaning.fingerprint:
            return True
        has_same_id = note.protocol == self._id
        if has_same_id and note.file and Path(note.file).is_relative_to(self._root):
            return True
        stored = Meaning(note.fingerprint, note.analysis_hash)
        if self._planned.sameness(stored, note.meaning)["same_plan"]:
            return True
        if note.asked is None:
            return False
        summary = self._planned.summary
        shared = max(summary.prompts_seen(note.asked), note.asked.prompts_seen(summary))
        return shared > (0 if has_same_id else MOSTLY)

    def _cells_drawn(self, runs: list[EarlierRun]) -> float:
        drawn = []
        for run in runs:
            note = run.note
            if note is None or note.asked is None or note.standing == "imported":
                continue
            if note.protocol == self._id or note.study == self._study.meaning.fingerprint:
                drawn.append(note.asked)
        if not drawn:
            return 0.0
        return round(self._planned.summary.cells_drawn(drawn), 6)

    def _superseded(self, runs: list[EarlierRun]) -> EarlierRun | None:
        for run in runs:
            entry = run.entry
            if is_variant(entry, self._id):
                return run
            is_same = entry["same_plan"] and entry["same_analysis"]
            if run.is_logged and entry["standing"] in REGISTERED and not is_same:
                return run
        return None


def _observed_something(run: EarlierRun) -> bool:
    if run.note is None:
        return True
    return not run.note.is_withdrawn and not folders.has_only_failures(run.note)


def _is_sibling(run: EarlierRun, shard: Shard | None) -> bool:
    """Whether the run is another shard of the same whole."""
    if shard is None or not run.entry["shard"]:
        return False
    theirs = Shard(*run.entry["shard"])
    return bool(run.entry["same_plan"]) and theirs.of == shard.of and theirs != shard
