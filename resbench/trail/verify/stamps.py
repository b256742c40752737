"""Checks the outside timestamps of a lock and of a run, offline."""

from __future__ import annotations

from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from resbench.plan.identity import HASHES
from resbench.problems import Place
from resbench.source.files import place_of
from resbench.store.events import Stamped
from resbench.store.folder import RunFolder
from resbench.store.manifest import MANIFEST
from resbench.text import Json
from resbench.trail.stamps import BadStamp, check_stamp, lock_message, read_certificates, records_message
from resbench.trail.verify.findings import Findings

if TYPE_CHECKING:
    from cryptography.x509 import Certificate

_FIX = "do not rely on its date"
_CLOCK_ERROR = timedelta(minutes=10)  # allowed between the authors' clock and the service's
_NOT_SIGNED = "Who signed the timestamps. Give the service's root certificate with --trust."
_NONE = "--trust was given, but there is no timestamp to check"


def check_stamps(folder: RunFolder, trust: Path | None, findings: Findings) -> None:
    """Without `trust`, all is checked but who signed them."""
    manifest = folder.manifest
    place = place_of(folder.path / MANIFEST)
    lock = manifest.lock or {}
    of_records = [event.stamp for event in folder.ledger.journal.of(Stamped)]
    roots = _roots(trust, bool(lock.get("stamps") or of_records), place, findings)
    frozen = _check_lock(lock, roots, place, findings)
    if frozen and datetime.fromisoformat(frozen) > datetime.fromisoformat(manifest.started) + _CLOCK_ERROR:
        message = f"the run is dated {manifest.started}, but its lock's timestamp is later: {frozen}"
        findings.problems.add(place, message, _FIX)
    place = folder.journal.place(1)
    ended = _earliest(of_records, {records_message(folder): "The last record"}, roots, place, findings)
    if frozen and ended and frozen > ended:
        findings.problems.add(place, f"the last record's timestamp, {ended}, is before the lock's, {frozen}", _FIX)
    elif frozen and ended and roots:
        findings.confirmed.append("The freeze came first: the records' hash chain starts from the lock's timestamp.")


def check_lock_stamps(lock: Json, trust: Path | None, place: Place, findings: Findings) -> None:
    """The same for a lock's record alone."""
    _check_lock(lock, _roots(trust, bool(lock.get("stamps")), place, findings), place, findings)


def _roots(trust: Path | None, has_stamps: bool, place: Place, findings: Findings) -> list[Certificate] | None:
    if trust is None:
        if has_stamps:
            findings.unchecked.append(_NOT_SIGNED)
        return None
    if not has_stamps:
        findings.problems.add(place, _NONE, "leave --trust out")
    return read_certificates(trust)


def _check_lock(lock: Json, roots: list[Certificate] | None, place: Place, findings: Findings) -> str | None:
    """Returns the time of the first stamp of the lock's present hashes."""
    stamps = lock.get("stamps", [])
    if not stamps:
        return None
    earlier = {}
    for amendment in lock["amendments"]:
        if amendment["before"].keys() >= set(HASHES):
            earlier[lock_message(amendment["before"])] = f"The protocol before amendment {amendment['number']}"
    present = lock_message(lock)
    superseded = [stamp for stamp in stamps if stamp["message"] in earlier and stamp["message"] != present]
    _earliest(superseded, earlier, roots, place, findings)
    if len(superseded) == len(stamps):
        findings.unchecked.append("The protocol as last amended has no timestamp.")
    own = [stamp for stamp in stamps if stamp not in superseded]
    return _earliest(own, {present: "The frozen protocol"}, roots, place, findings)


def _earliest(
    stamps: list[Json], subjects: dict[str, str], roots: list[Certificate] | None, place: Place, findings: Findings
) -> str | None:
    """Checks stamps, each of which must be of one of these messages. Returns the time of the first sound one."""
    times = []
    for stamp in stamps:
        try:
            check_stamp(stamp, roots)
            if stamp["message"] not in subjects:
                raise BadStamp("is of other hashes than these")
        except BadStamp as error:
            findings.problems.add(place, f"the timestamp from {stamp['url']} {error}", _FIX)
            continue
        times.append(stamp["time"])
        if roots:
            findings.confirmed.append(f"{subjects[stamp['message']]} existed by {stamp['time']}, as a timestamp shows.")
    return min(times, default=None)
