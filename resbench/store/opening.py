"""Opens a run from its folder alone."""

from __future__ import annotations

from pathlib import Path

from resbench.plan.build import stored_plan
from resbench.plan.overrides import apply_overrides
from resbench.plan.plan import Plan
from resbench.problems import Place
from resbench.source.files import DiskFiles, place_of
from resbench.store.disk import copy_files, file_hashes
from resbench.store.folder import PROTOCOL_COPY, RunFolder
from resbench.store.manifest import MANIFEST, Manifest
from resbench.text import Json

_RESTORE = "restore the run's folder from a backup or from git"


def open_folder(path: Path, known: Plan | None = None, read: bool = True) -> RunFolder:
    """`known` saves rendering the copy again, if it was made from the same files."""
    manifest = Manifest.read(path)
    plan = _copied_plan(path / PROTOCOL_COPY, vars(manifest), manifest, known)
    folder = RunFolder(path, manifest, plan)
    if read:
        folder.read()
    return folder


def _copied_plan(copy: Path, stored: Json, manifest: Manifest, known: Plan | None) -> Plan:
    files = DiskFiles(copy / stored["entry"], root=copy)
    for name, expected in stored["files"].items():
        place = Place(files.display(name))
        if file_hashes({name: files.read(files.locate(name, "", place), place, 2**40)})[name] != expected:
            raise place.refuse("this copy was edited after the run began", _RESTORE)
    hashes = manifest.fingerprint, stored["analysis_hash"]
    if (
        known
        and (known.fingerprint, known.analysis_hash) == hashes
        and file_hashes(known.protocol.files.contents) == stored["files"]
    ):
        return known
    plan = apply_overrides(stored_plan(files), manifest.stored_departures())
    if (plan.fingerprint, plan.analysis_hash) != hashes:
        raise place_of(copy.parent / MANIFEST).refuse("the copied protocol does not give these hashes", _RESTORE)
    return plan


def reanalyses(folder: RunFolder) -> list[tuple[Json, Plan]]:
    events = folder.ledger.events_of("reanalysis")
    return [(event, _copied_plan(folder.path / event["folder"], event, folder.manifest, None)) for event in events]


def add_reanalysis(folder: RunFolder, plan: Plan, standing: str, changes: list[str]) -> None:
    """Keeps a changed analysis beside the first, which stays the run's result."""
    earlier = folder.ledger.events_of("reanalysis")
    if plan.analysis_hash not in (folder.manifest.analysis_hash, *(event["analysis_hash"] for event in earlier)):
        name, files = f"reanalysis-{len(earlier) + 1}", plan.protocol.files
        copied = copy_files(files.contents, folder.path / name)
        folder.log(
            "reanalysis",
            folder=name,
            entry=files.entry,
            files=copied,
            analysis_hash=plan.analysis_hash,
            standing=standing,
            changes=changes,
        )
