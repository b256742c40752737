"""Freezes a protocol, holds it to its lock, and records amendments."""

from __future__ import annotations

import shlex
from dataclasses import replace
from pathlib import Path

from resbench import version
from resbench.plan import format1
from resbench.plan.build import stored_plan
from resbench.plan.identity import hashes_of, meaning_of, pinned_conventions
from resbench.plan.plan import Plan
from resbench.problems import InputError, Place, Problems, UsageError
from resbench.protocol.conventions import HASH_FORMAT
from resbench.protocol.model import Protocol
from resbench.protocol.wording import wording_of
from resbench.report.document import plain_text
from resbench.source.strict_yaml import read_yaml
from resbench.store.manifest import current_versions
from resbench.text import Json, counted, one_line, shorten, utc_now
from resbench.trail.diff.changes import Change
from resbench.trail.diff.plans import diff_plans
from resbench.trail.diff.words import in_context
from resbench.trail.history import EarlierRun, History
from resbench.trail.lock import Lock, lock_path

_MOST_LISTED = 8


def new_lock(plan: Plan, protocol: Path) -> Lock:
    """The first lock of a protocol, with the earlier runs that can be found. It is not yet written."""
    earlier = History(protocol, plan).earlier_runs(plan, None)
    record = {
        "id": plan.protocol.id,
        "frozen": utc_now(),
        **hashes_of(plan),
        "conventions": pinned_conventions(plan.protocol),
        "versions": current_versions(),
        "earlier_runs": [run.entry for run in earlier.runs],
        "amendments": [_unrecorded_amendment(plan, earlier.superseded)] if earlier.superseded else [],
    }
    return Lock.of(plan, record, lock_path(protocol))


def amended_lock(plan: Plan, protocol: Path, reason: str) -> Lock:
    """The protocol's lock with one more amendment. It is not yet written."""
    place = plan.protocol.place
    if not reason.strip():
        raise UsageError("an amendment needs a reason")
    lock = Lock.find(protocol)
    if lock is None:
        raise place.refuse("this protocol is not frozen, so there is nothing to amend", "use `resbench freeze`")
    plan = _as_amended(plan, lock)
    if hashes_of(plan) == lock.hashes:
        raise place.refuse("nothing that is frozen has changed", "edit the protocol first, then amend")
    frozen = lock.plan()
    amendment = _amendment(
        number=len(lock.amendments) + 1,
        reason=reason,
        before=lock.hashes,
        prompts_changed=meaning_of(plan).fingerprint != meaning_of(frozen).fingerprint,
        replies_existed=bool(History(protocol, frozen).earlier_runs(frozen, lock).runs),
        changes=_listed_changes(frozen, plan),
    )
    changed = {
        "id": plan.protocol.id,
        **hashes_of(plan),
        "conventions": pinned_conventions(plan.protocol),
        "amendments": [*lock.amendments, amendment],
    }
    return Lock.of(plan, lock.record | changed, lock_path(protocol))


def _as_amended(plan: Plan, lock: Lock) -> Plan:
    """An old lock keeps its format, and so its published fingerprint, unless that has to change anyway."""
    conventions = plan.protocol.conventions
    if conventions.hash_format == HASH_FORMAT:
        return plan
    collects_the_same = meaning_of(plan).fingerprint == meaning_of(lock.plan()).fingerprint
    is_missed = hashes_of(plan) == lock.hashes and not lock.matches(plan)
    if collects_the_same and not is_missed and not plan.rendering.has_lookalike_steps:
        return plan
    return stored_plan(plan.protocol.files, replace(conventions, hash_format=HASH_FORMAT))


def _listed_changes(before: Plan, after: Plan) -> list[str]:
    return [str(change) for change in diff_plans(before, after) if not change.is_echo]


def _amendment(
    number: int, reason: str, before: Json, prompts_changed: bool, replies_existed: bool, changes: list[str]
) -> Json:
    return {
        "number": number,
        "date": utc_now(),
        "reason": one_line(reason),
        "prompts_changed": prompts_changed,
        "replies_existed": replies_existed,
        "changes": changes,
        "before": before,
        "version": version.__version__,
    }


def _unrecorded_amendment(plan: Plan, run: EarlierRun) -> Json:
    """Freezing a variant of a study that has run under another lock is an amendment by another name."""
    before = {key: run.entry[key] for key in ("fingerprint", "analysis_hash")}
    changes = []
    if ran := run.open_plan():
        changes = _listed_changes(ran, plan)
    else:
        for key, was in before.items():
            if was != getattr(plan, key):
                changes.append(f"{key.replace('_', ' ')}: {was} → {getattr(plan, key)}")
    return _amendment(
        number=1,
        reason=f"The protocol was frozen anew, after it had run under another lock in {run.entry['folder']}",
        before=before,
        prompts_changed=not run.entry["same_plan"],
        replies_existed=True,
        changes=changes,
    )


def refuse_changes(plan: Plan, lock: Lock) -> InputError:
    """The refusal of a protocol that does not match its lock, which names the line of each change."""
    protocol = plan.protocol
    changes = _frozen_changes(plan, lock)
    problems = []
    for change in changes[:_MOST_LISTED]:
        message = f"changed since the freeze: {_in_brief(change)}"
        problems.append(_place_of(change, protocol).problem(message, "undo it, or amend"))
    file = shlex.quote(protocol.place.file)
    fix = f"see `resbench diff {shlex.quote(lock.file)} {file}`, and record it by `resbench amend {file} --reason TEXT`"
    total = Place(lock.file).problem(f"the protocol differs from this lock by {counted(len(changes), 'change')}", fix)
    return InputError([*problems, total])


def _frozen_changes(plan: Plan, lock: Lock) -> list[Change]:
    diff = diff_plans(lock.plan(), plan)
    frozen = {*wording_of(plan.protocol), *wording_of(lock.plan().protocol)}
    if lock.conventions.hash_format == 1:
        frozen = set(filter(format1.is_frozen, frozen))
    return [*diff.sees, *diff.scored, *(change for change in diff.prose if change.summary in frozen)]


def _in_brief(change: Change) -> str:
    summary = shorten(change.summary, 120)
    words = shorten(one_line(plain_text(in_context(change.words, 20))), 80)
    return f"{summary}: {words}" if words else summary


def _place_of(change: Change, protocol: Protocol) -> Place:
    if isinstance(change.place, Place):
        return change.place
    place = protocol.place
    node = read_yaml(protocol.files.text(protocol.files.entry, place), place.file, Problems())
    for key in change.place:
        child = node.get(key)
        if child is None:  # it was removed: point at what held it
            break
        node = child
        place = child.place
    return place
