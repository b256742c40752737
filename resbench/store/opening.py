"""Opens a run from its folder alone."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from resbench.plan.build import stored_plan
from resbench.plan.overrides import apply_overrides
from resbench.plan.plan import Plan
from resbench.problems import Place
from resbench.source.files import DiskFiles, place_of
from resbench.store.disk import copy_files, file_hashes
from resbench.store.events import Reanalysed
from resbench.store.folder import PROTOCOL_COPY, RunFolder
from resbench.store.format1 import Format1Records, Reconciliation
from resbench.store.manifest import MANIFEST, Manifest, current_versions

_RESTORE = "restore the run's folder from a backup or from git"
_ANY_SIZE = 2**40


def open_folder(path: Path, known: Plan | None = None, read: bool = True, trusts_copy: bool = False) -> RunFolder:
    """A run with its own copy of the protocol. `known` saves rendering that again, if it is of the same files.

    With `trusts_copy`, a copy that this very version made is not rendered just to check its hashes.
    """
    manifest = Manifest.read(path)
    files = _checked_copy(path / PROTOCOL_COPY, manifest.entry, manifest.files)
    if trusts_copy and manifest.versions == current_versions():
        known = apply_overrides(stored_plan(files, manifest.pinned, defers_texts=True), manifest.overrides)
        if files.contents.keys() != manifest.files.keys():  # a file was added that one of its patterns fits
            check_hashes(known, path, manifest)
    elif known is None or not _is_plan_of(known, manifest):
        known = _copied_plan(files, manifest, manifest.analysis_hash)
    folder = RunFolder(path, manifest, known)
    if read:
        read_logs(folder)
    return folder


def read_logs(folder: RunFolder) -> Reconciliation:
    """Fills the folder's ledger from its records and its journal."""
    old_records = Format1Records(folder)
    add_to_ledger = folder.ledger.add
    for cell, record in folder.stored_records(with_bodies=folder.ledger.reads_requests or old_records.can_steer):
        add_to_ledger(cell, record)
        old_records.add(cell, record)
    folder.read_journal()
    return old_records.reconcile()


def reanalyses(folder: RunFolder) -> list[tuple[Reanalysed, Plan]]:
    """Each changed analysis that the run keeps, oldest first."""
    found = []
    for event in folder.ledger.journal.of(Reanalysed):
        files = _checked_copy(folder.path / event.folder, event.entry, event.files)
        found.append((event, _copied_plan(files, folder.manifest, event.analysis_hash)))
    return found


def add_reanalysis(folder: RunFolder, plan: Plan, standing: str, changes: list[str]) -> None:
    """Keeps a changed analysis beside the first, which stays the run's result. One that it has is not added twice."""
    earlier = folder.ledger.journal.of(Reanalysed)
    if plan.analysis_hash in (folder.manifest.analysis_hash, *(event.analysis_hash for event in earlier)):
        return
    name = f"reanalysis-{len(earlier) + 1}"
    files = plan.protocol.files
    event = Reanalysed(
        folder=name,
        entry=files.entry,
        files=copy_files(files.contents, folder.path / name),
        analysis_hash=plan.analysis_hash,
        standing=standing,
        changes=changes,
    )
    folder.log(event)


def check_hashes(plan: Plan, run: Path, manifest: Manifest, analysis_hash: str | None = None) -> None:
    """Raises unless a copied protocol gives the run's fingerprint, and its analysis hash or this one."""
    if (plan.fingerprint, plan.analysis_hash) != (manifest.fingerprint, analysis_hash or manifest.analysis_hash):
        raise place_of(run / MANIFEST).refuse("the copied protocol does not give these hashes", _RESTORE)


def _checked_copy(copy: Path, entry: str, expected: Mapping[str, str]) -> DiskFiles:
    files = DiskFiles(copy / entry, root=copy)
    for name, digest in expected.items():
        place = Place(files.display(name))
        data = files.read(files.locate(name, "", place), place, _ANY_SIZE)
        if file_hashes({name: data})[name] != digest:
            raise place.refuse("this copy was edited after the run began", _RESTORE)
    return files


def _is_plan_of(plan: Plan, manifest: Manifest) -> bool:
    if (plan.fingerprint, plan.analysis_hash) != (manifest.fingerprint, manifest.analysis_hash):
        return False
    return file_hashes(plan.protocol.files.contents) == manifest.files


def _copied_plan(files: DiskFiles, manifest: Manifest, analysis_hash: str) -> Plan:
    plan = apply_overrides(stored_plan(files, manifest.pinned), manifest.overrides)
    check_hashes(plan, files.root.parent, manifest, analysis_hash)
    return plan
