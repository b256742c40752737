"""Keeps track of one study's runs, so that later ones can find them."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from resbench.plan.plan import Plan, Shard
from resbench.source.files import study_root
from resbench.store.folder import RunFolder
from resbench.store.manifest import Manifest
from resbench.trail.history import folders, index
from resbench.trail.history.comparison import PlanComparison
from resbench.trail.history.index import RunNote
from resbench.trail.history.log import RunLog
from resbench.trail.history.search import EarlierRuns, Search
from resbench.trail.lock import Lock


class History:
    """The runs of the study in one file. `study` is its plan without any overrides."""

    def __init__(self, protocol: Path, study: Plan) -> None:
        self._file = protocol
        self._root = study_root(protocol)
        self._log = RunLog(protocol)
        self._comparison_with = cache(PlanComparison)  # one for each plan, since it keeps what it has worked out
        self._study = self._comparison_with(study)

    def default_folders(self) -> list[tuple[Path, Manifest]]:
        """The study's runs that were given no --out, oldest first."""
        return folders.default_folders(self._root, self._study.plan.protocol.id)

    def earlier_runs(self, plan: Plan, lock: Lock | None, shard: Shard | None = None, own: str = "") -> EarlierRuns:
        """Those that bear on a run of this plan, apart from its sibling shards and the run `own`."""
        return Search(self._file, self._study, self._comparison_with(plan)).find(lock, shard, own)

    def add(self, folder: RunFolder) -> None:
        """Makes a run count. Call it before any call, so that a run which is killed and deleted still does."""
        manifest = folder.manifest
        if all(model.provider == "simulated" for model in folder.plan.protocol.models):
            return
        note = index.read_note(manifest.run) or self._new_note(folder)
        note.folder = str(folder.path.resolve())
        note.is_withdrawn = False
        if manifest.lock and manifest.standing != "imported":
            self._log.add(note.entry(self._root) | self._study.shares(note))
        index.write_note(note)

    def note_progress(self, folder: RunFolder) -> None:
        """Notes how far a run had got when it stopped."""
        if note := index.read_note(folder.manifest.run):
            note.records = folder.records.count
            unfinished = sum(1 for _ in folder.ledger.replies.unfinished(None))
            note.finished = 1 - unfinished / folder.plan.count
            index.write_note(note)

    def withdraw(self, manifest: Manifest) -> None:
        """Takes back a run that observed nothing."""
        self._log.withdraw(manifest.run)
        if note := index.read_note(manifest.run):
            note.is_withdrawn = True
            index.write_note(note)

    def _new_note(self, folder: RunFolder) -> RunNote:
        planned = self._comparison_with(folder.plan)
        note = RunNote.of(folder.manifest, folder.path, str(self._file))
        note.meaning = planned.meaning
        note.study = self._study.meaning.fingerprint
        note.asked = planned.summary
        return note
