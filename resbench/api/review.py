"""The preregistration trail."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from resbench.api.gc_tuning import bulk_work
from resbench.api.study import PathLike, Study, as_study
from resbench.plan.plan import Plan
from resbench.problems import Place, UsageError
from resbench.source.files import place_of
from resbench.store.manifest import Manifest
from resbench.trail import freezing, stamps
from resbench.trail.lock import Lock, lock_path

if TYPE_CHECKING:
    from resbench.trail.diff.plans import Diff
    from resbench.trail.verify.findings import Verification


def freeze(protocol: Study | PathLike, *, stamp: str | None = None) -> Lock:
    """Writes NAME.lock beside the protocol. If it is there already, the protocol must match it.

    `stamp` is the address of an RFC 3161 service, whose timestamp of the hashes goes into the lock.
    """
    if stamp is not None:
        stamps.check_url(stamp)
    study = as_study(protocol)
    study._refuse_faults()
    lock = study._lock()
    if lock and stamp is None:
        return lock
    return _write(lock or freezing.new_lock(study._plan, study.path), study, stamp)


def amend(protocol: Study | PathLike, reason: str, *, stamp: str | None = None) -> Lock:
    """Records in the lock what has changed since it was written, and why. `stamp` is as for `freeze`."""
    if stamp is not None:
        stamps.check_url(stamp)
    study = as_study(protocol)
    return _write(freezing.amended_lock(study._plan, study.path, reason), study, stamp)


def _write(lock: Lock, study: Study, url: str | None) -> Lock:
    if url is not None:
        fix = "the lock was not written; check the address and try again, or leave --stamp out"
        stamp = stamps.get_stamp(url, stamps.lock_message(lock.hashes), Place(lock.file), fix)
        lock = replace(lock, record=lock.record | {"stamps": [*lock.stamps, stamp]})
    lock.write(lock_path(study.path))
    return lock


@bulk_work()
def diff(old: Study | Lock | PathLike, new: Study | Lock | PathLike | None = None) -> Diff:
    """Each side is a protocol, a lock, a run or REV:PATH in git. A protocol alone is compared with its lock."""
    from resbench.trail.diff.plans import diff_plans

    if new is None:
        return diff_plans(_lock_of(old).plan(), _plan_of(old))
    return diff_plans(_plan_of(old), _plan_of(new))


def _plan_of(side: Study | Lock | PathLike) -> Plan:
    from resbench.trail.diff.sources import plan_from

    if isinstance(side, Study):
        return side._plan
    if isinstance(side, Lock):
        return side.plan()
    return plan_from(os.fspath(side))


def _lock_of(side: Study | Lock | PathLike) -> Lock:
    if isinstance(side, Lock):
        side = side.file
    path = side.path if isinstance(side, Study) else Path(side)
    if path.suffix == ".lock" or not path.is_file():
        raise UsageError(f"{path} is not a protocol's file; give one, or both sides")
    lock = Lock.find(path.resolve())
    if lock is None:
        raise place_of(path).refuse("this protocol is not frozen, so it has no lock to compare with", "give both sides")
    return lock


@bulk_work()
def verify(run: PathLike, *, trust: PathLike | None = None) -> Verification:
    """Checks a run's folder, a bundle or a lock, offline. Raises InputError, which names each place that fails.

    `trust` is a file with the root certificate of the service that gave its timestamps.
    """
    from resbench.trail.bundle import unpacked
    from resbench.trail.verify.lock import verify_lock
    from resbench.trail.verify.run import verify_run

    path = Path(run)
    roots = None if trust is None else Path(trust)
    if not path.is_file():
        return verify_run(path, roots)
    if path.suffix == ".lock":
        return verify_lock(path, roots)
    with unpacked(path) as folder:
        return verify_run(folder, roots)


def bundle(run: PathLike, to: PathLike | None = None) -> Path:
    """Verifies a run and writes it as one zip archive, by default ID-RUN.zip in the working folder."""
    from resbench.trail.bundle import write_bundle

    folder = Path(run)
    manifest = Manifest.read(folder)
    archive = Path(f"{Path(manifest.protocol).name}-{manifest.run[:8]}.zip" if to is None else to)
    if archive.suffix.lower() != ".zip":
        raise UsageError("--to must name a .zip file")
    if not archive.parent.is_dir():
        raise place_of(archive.parent).refuse("there is no such folder", "make it first, or give --to another")
    write_bundle(folder, archive, verify(folder))
    return archive
