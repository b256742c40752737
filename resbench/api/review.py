"""The preregistration trail."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from resbench.api.gc_tuning import bulk_work
from resbench.api.study import PathLike, Study, as_study
from resbench.plan.plan import Plan
from resbench.problems import UsageError
from resbench.source.files import place_of
from resbench.trail import freezing
from resbench.trail.diff.plans import Diff, diff_plans
from resbench.trail.diff.sources import plan_from
from resbench.trail.lock import Lock

if TYPE_CHECKING:
    from resbench.trail.verify.run import Verification


def freeze(protocol: Study | PathLike) -> Lock:
    """Writes NAME.lock beside the protocol. If it is there already, the protocol must match it."""
    study = as_study(protocol)
    return freezing.freeze(study._plan, study.path)


def amend(protocol: Study | PathLike, reason: str) -> Lock:
    """Records in the lock what has changed since it was written, and why."""
    study = as_study(protocol)
    return freezing.amend(study._plan, study.path, reason)


@bulk_work()
def diff(old: Study | Lock | PathLike, new: Study | Lock | PathLike | None = None) -> Diff:
    """Each side is a protocol, a lock, a run or REV:PATH in git. A protocol alone is compared with its lock."""
    if new is None:
        old, new = _lock_of(old), old
    return diff_plans(_plan_of(old), _plan_of(new))


def _plan_of(side: Study | Lock | PathLike) -> Plan:
    if isinstance(side, Study):
        return side._plan
    return side.plan() if isinstance(side, Lock) else plan_from(os.fspath(side))


def _lock_of(side: Study | Lock | PathLike) -> Lock:
    path = side.path if isinstance(side, Study) else Path(side.file if isinstance(side, Lock) else side)
    if path.suffix == ".lock" or not path.is_file():
        raise UsageError(f"{path} is not a protocol's file; give one, or both sides")
    if (lock := Lock.find(path.resolve())) is None:
        raise place_of(path).refuse("this protocol is not frozen, so it has no lock to compare with", "give both sides")
    return lock


@bulk_work()
def verify(run: PathLike) -> Verification:
    """Checks a run from its folder alone. Raises InputError, which names each place that fails."""
    from resbench.trail.verify.run import verify_run

    return verify_run(Path(run))
