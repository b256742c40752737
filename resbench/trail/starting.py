"""Finds the run that a command is to resume, or starts a new one, so that nothing is drawn twice."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path

from resbench.source.files import place_of
from resbench.store.disk import locked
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
from resbench.store.opening import open_folder
from resbench.text import sha256, utc_now
from resbench.trail.request import RunRequest
from resbench.trail.resuming import has_replies, note_resumption
from resbench.trail.standing import standing_of


class RunClaim:
    """One command's hold on a run's folder."""

    def __init__(self, request: RunRequest) -> None:
        self.is_new = False
        self._request = request
        self._made: list[Path] = []  # the folders that did not exist before

    @contextmanager
    def resume_or_start(self, out: Path | None, again: bool, before_start: Callable[[], object]) -> Iterator[RunFolder]:
        """The run to work on, held for this process alone. `before_start` may refuse a new one."""
        with ExitStack() as stack:
            with self._one_start_at_a_time():
                folder = self._resume(out, again, stack)
                if folder is None:
                    if out and not (out / MANIFEST).exists():
                        refuse_foreign_files(out)
                    before_start()
                    folder = self._start(out or self._default_path(), stack)
            yield stack.enter_context(closing(folder))

    @contextmanager
    def start_import(self, out: Path) -> Iterator[RunFolder]:
        """A new run for replies that were recorded elsewhere."""
        refuse_foreign_files(out)
        with ExitStack() as stack:
            yield stack.enter_context(closing(self._start(out, stack, "imported")))

    def note_stop(self, folder: RunFolder) -> None:
        """Tells the study's history how far the run got. One in which every call failed does not count."""
        history = self._request.history
        history.note_progress(folder)
        if not has_replies(folder):
            history.withdraw(folder.manifest)

    def discard(self, path: Path, manifest: Manifest) -> None:
        """Removes a start that could send nothing."""
        with suppress(OSError):
            self._request.history.withdraw(manifest)
            for name in (RECORDS, JOURNAL, MANIFEST):
                (path / name).unlink(missing_ok=True)
            shutil.rmtree(path / PROTOCOL_COPY, ignore_errors=True)
            if not (path / ABANDONED).exists():
                (path / LOCK_FILE).unlink(missing_ok=True)
            for made in self._made:
                made.rmdir()

    def _one_start_at_a_time(self) -> AbstractContextManager[None]:
        name = sha256(os.fsencode(f"{Path.home()}{self._request.file}"))[:32]
        path = Path(tempfile.gettempdir()) / f"resbench-{name}.lock"
        return locked(path, wait=True, busy=self._request.study.protocol.place)

    def _resume(self, out: Path | None, again: bool, stack: ExitStack) -> RunFolder | None:
        request = self._request
        path = out or self._latest_default_folder()
        if path is None or not (path / MANIFEST).exists():
            return None
        place = place_of(path / MANIFEST)
        is_writable = os.access(path, os.W_OK)
        with ExitStack() as held:
            if is_writable:
                held.enter_context(holding(path))
            plan = request.plan_for(path, Manifest.read(path))
            folder = open_folder(path, plan)
            if plan is None:
                if folder.ledger.has_observations:
                    raise place.refuse(self._mismatch(folder.manifest), "give --out a new folder, or undo the change")
                return None
            has_ended = folder.ledger.has_ended(request.shard)
            if again and has_ended:  # an unfinished run is resumed even so, and the same command still finishes it
                if out:
                    message = "this folder holds a finished run, and nothing is overwritten"
                    raise place.refuse(message, "give --out a new folder")
                return None
            if is_writable:
                note_resumption(folder, request, plan)
            elif not has_ended or plan.analysis_hash != folder.manifest.analysis_hash:
                raise place.refuse("this run is read-only, so nothing can be added to it", "work on a copy")
            stack.enter_context(held.pop_all())
        return folder

    def _latest_default_folder(self) -> Path | None:
        for path, manifest in reversed(self._request.history.default_folders()):
            if manifest.standing != "imported" and self._request.plan_for(path, manifest):
                return path
        return None

    def _mismatch(self, manifest: Manifest) -> str:
        if manifest.own_shard == self._request.shard or manifest.fingerprint != self._request.plan.fingerprint:
            return "this folder holds a run with another fingerprint (`resbench diff` shows what differs)"
        if manifest.own_shard:
            return f"this folder holds shard {manifest.own_shard}"
        return "this folder holds a whole run"

    def _default_path(self) -> Path:
        name = utc_now().replace(":", "").replace("-", "")[:15] + "Z"
        if shard := self._request.shard:
            name += f"-shard-{shard.number}-of-{shard.of}"
        base = Path.cwd() / "runs" / self._request.study.protocol.id
        path = base / name
        number = 1
        while path.exists():
            number += 1
            path = base / f"{name}-{number}"
        return path

    def _start(self, path: Path, stack: ExitStack, standing: str | None = None) -> RunFolder:
        request = self._request
        self._made = [each for each in (path, *path.parents) if not each.exists()]
        path.mkdir(parents=True, exist_ok=True)
        stack.enter_context(holding(path))
        if (path / MANIFEST).exists():
            self._set_aside(path)
        refuse_foreign_files(path)
        manifest = self._new_manifest(standing)
        self.is_new = True
        try:
            folder = RunFolder.create(path, manifest, request.plan)
            request.history.add(folder)
            if request.unfrozen_edit:
                folder.deviate(request.unfrozen_edit)
        except OSError:
            self.discard(path, manifest)
            raise
        return folder

    def _new_manifest(self, standing: str | None) -> Manifest:
        request = self._request
        earlier = request.history.earlier_runs(request.plan, request.lock, request.shard)
        lock = request.lock.record if request.lock else None
        manifest = Manifest.begin(request.plan, request.overrides, request.shard, lock)
        manifest = manifest.with_keys(earlier_runs=[run.entry for run in earlier.runs], cells_seen=earlier.cells_seen)
        return manifest.with_keys(standing=standing or standing_of(manifest, request.plan))

    def _set_aside(self, path: Path) -> None:
        """A run of another plan that observed nothing need not block its folder."""
        old = open_folder(path)
        if old.ledger.has_observations or self._request.plan_for(path, old.manifest):  # another machine got here first
            raise place_of(path / MANIFEST).refuse("another process has just started a run here", "try again")
        self._request.history.withdraw(old.manifest)
        aside = path / ABANDONED / old.manifest.run
        aside.mkdir(parents=True)
        # In this order, the same command can start from wherever a kill leaves it.
        for child in sorted(path.iterdir(), key=lambda child: (child.name == PROTOCOL_COPY, child.name == MANIFEST)):
            if child.name not in (ABANDONED, LOCK_FILE):
                child.rename(aside / child.name)
