"""Checks a lock on its own, as a reviewer may before there is a run."""

from __future__ import annotations

from pathlib import Path

from resbench.problems import Place
from resbench.source.files import display_path
from resbench.text import counted
from resbench.trail.lock import Lock
from resbench.trail.verify.findings import Findings, Verification
from resbench.trail.verify.stamps import check_lock_stamps


def verify_lock(path: Path, trust: Path | None) -> Verification:
    """Raises InputError if its seal, its copy of the protocol or a timestamp does not fit its hashes."""
    lock = Lock.parse(path.read_bytes(), display_path(path))
    lock.plan()
    findings = Findings(confirmed=["The protocol in the lock gives its hashes."])
    check_lock_stamps(lock.record, trust, Place(lock.file), findings)
    findings.problems.raise_if_any()
    standing = f"frozen, with {counted(len(lock.amendments), 'amendment')}" if lock.amendments else "frozen"
    return Verification(standing, findings.confirmed, findings.unchecked, [], [], lock.hashes)
