"""Finds the folder that a command is to resume, or makes a new one, so that nothing is drawn twice."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from resbench.plan.hashes import prose_hash
from resbench.plan.overrides import Overrides
from resbench.plan.plan import Plan, Shard
from resbench.source.files import place_of
from resbench.store.disk import locked, remove_drafts
from resbench.store.folder import (
    ABANDONED,
    JOURNAL,
    LOCK_FILE,
    PROTOCOL_COPY,
    RECORDS,
    RunFolder,
    holding,
    refuse_foreign_files,
)
from resbench.store.manifest import MANIFEST, Manifest
from resbench.store.opening import add_reanalysis, open_folder
from resbench.text import sha256, utc_now
from resbench.trail.history import History
from resbench.trail.lock import Lock
from resbench.trail.standing import apart_from_sibling_shards, standing_under


class Placement:
    def __init__(
        self, protocol: Path, lock: Lock | None, plan: Plan, departures: Overrides, shard: Shard | None = None
    ) -> None:
        self._protocol, self._plan, self._departures, self._shard = protocol, plan, departures, shard
        self._lock, self._history = lock, History(protocol, plan.protocol.id)
        self._made: list[Path] = []
        self.is_new = False

    @contextmanager
    def claim(self, out: Path | None, again: bool, before_creating: Callable[[], object]) -> Iterator[RunFolder]:
        """Holds the folder for this process alone."""
        with ExitStack() as stack:
            with self._one_start_at_a_time():
                folder = self._resume(out, again, stack)
                if folder is None:
                    if out and not (out / MANIFEST).exists():
                        refuse_foreign_files(out)
                    before_creating()
                    folder = self.create(out or self._default_path(), stack)
            stack.enter_context(closing(folder))
            yield folder

    def _one_start_at_a_time(self) -> contextlib.AbstractContextManager[None]:
        name = sha256(os.fsencode(f"{Path.home()}{self._protocol}"))[:32]
        return locked(Path(tempfile.gettempdir()) / f"resbench-{name}.lock", wait=True, busy=self._plan.protocol.place)

    def _matches(self, manifest: Manifest) -> bool:
        return manifest.fingerprint == self._plan.fingerprint and manifest.own_shard == self._shard

    def _resume(self, out: Path | None, again: bool, stack: ExitStack) -> RunFolder | None:
        if out is None:
            own = [
                path
                for path, each in self._history.default_folders()
                if self._matches(each) and each.standing != "imported"
            ]
            path = own[-1] if own else None
        else:
            path = out if (out / MANIFEST).exists() else None
        if path is None:
            return None
        with ExitStack() as held:
            held.enter_context(holding(path))
            folder, place = open_folder(path, self._plan), place_of(path / MANIFEST)
            if not self._matches(folder.manifest):
                if folder.ledger.has_observations:
                    raise place.refuse(self._mismatch(folder.manifest), "give --out a new folder, or undo the change")
                return None
            # An unfinished run is resumed even with --again, so that the same command still finishes it.
            if again and folder.ledger.has_ended(self._shard):
                if out:
                    raise place.refuse(
                        "this folder holds a finished run, and nothing is overwritten", "give --out a new folder"
                    )
                return None
            stack.enter_context(held.pop_all())
        self._note_changes(folder)
        return folder

    def _mismatch(self, manifest: Manifest) -> str:
        if manifest.fingerprint == self._plan.fingerprint:
            return f"this folder holds {f'shard {manifest.own_shard}' if manifest.shard else 'a whole run'}"
        return "this folder holds a run with another fingerprint (`resbench diff` shows what differs)"

    def _note_changes(self, folder: RunFolder) -> None:
        remove_drafts(folder.path)
        folder.checkpoint()
        known = [
            *(folder.manifest.lock or {}).get("amendments", ()),
            *(each["amendment"] for each in folder.ledger.events_of("amended")),
        ]
        for amendment in self._lock.amendments if self._lock else ():
            if amendment not in known:
                folder.log("amended", amendment=amendment)
        if prose_hash(self._plan.protocol) != folder.manifest.prose_hash:
            folder.deviate(
                "The question, claim ceiling or preregistration changed after the run began."
                " This report keeps the first."
            )
        if self._plan.analysis_hash != folder.manifest.analysis_hash:
            from resbench.trail.diff.plans import diff_plans

            same_lock = (
                self._lock and folder.manifest.lock and self._lock.record["frozen"] == folder.manifest.lock["frozen"]
            )
            changes = [str(change) for change in diff_plans(folder.plan, self._plan).scored]
            add_reanalysis(folder, self._plan, "amended" if same_lock else "exploratory", changes)

    def _default_path(self) -> Path:
        name = utc_now().replace(":", "").replace("-", "")[:15] + "Z"
        name += "-shard-{}-of-{}".format(*self._shard) if self._shard else ""
        base = Path.cwd() / "runs" / self._plan.protocol.id
        path, number = base / name, 1
        while path.exists():
            number += 1
            path = base / f"{name}-{number}"
        return path

    def create(self, path: Path, stack: ExitStack, standing: str | None = None) -> RunFolder:
        self._made = [each for each in (path, *path.parents) if not each.exists()]
        path.mkdir(parents=True, exist_ok=True)
        stack.enter_context(holding(path))
        if (path / MANIFEST).exists():
            self._set_aside(path)
        refuse_foreign_files(path)
        earlier = apart_from_sibling_shards(self._history.runs(self._lock), self._shard, self._plan.fingerprint)
        lock = self._lock.record if self._lock else None
        standing = standing or standing_under(lock, self._plan, self._departures, earlier)
        manifest = Manifest.begin(self._plan, self._departures, standing)
        manifest.shard = list(self._shard) if self._shard else None
        manifest.lock = lock
        manifest.earlier_runs = earlier
        self.is_new = True
        try:
            folder = RunFolder.create(path, manifest, self._plan)
            self._history.add(path, manifest)
        except OSError:
            self.discard(path, manifest)
            raise
        return folder

    def _set_aside(self, path: Path) -> None:
        """A run of another plan that observed nothing need not block its folder."""
        old = open_folder(path)
        if old.ledger.has_observations or self._matches(old.manifest):  # another machine got here first
            raise place_of(path / MANIFEST).refuse("another process has just started a run here", "try again")
        self._history.withdraw(old.manifest)
        aside = path / ABANDONED / old.manifest.run
        aside.mkdir(parents=True)
        # In this order, the same command can start from wherever a kill leaves it.
        for child in sorted(path.iterdir(), key=lambda child: (child.name == PROTOCOL_COPY, child.name == MANIFEST)):
            if child.name not in (ABANDONED, LOCK_FILE):
                child.rename(aside / child.name)

    def discard(self, path: Path, manifest: Manifest) -> None:
        """A start that could send nothing leaves no folder."""
        with contextlib.suppress(OSError):
            self._history.withdraw(manifest)
            for name in (RECORDS, JOURNAL, MANIFEST):
                (path / name).unlink(missing_ok=True)
            shutil.rmtree(path / PROTOCOL_COPY, ignore_errors=True)
            if not (path / ABANDONED).exists():
                (path / LOCK_FILE).unlink(missing_ok=True)
            for made in self._made:
                made.rmdir()
