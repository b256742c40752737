"""Freezes a protocol, holds it to its lock, and records amendments."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from pathlib import Path

from resbench.plan.hashes import FROZEN_PROSE
from resbench.plan.plan import Plan
from resbench.problems import InputError, Place, Problems, UsageError
from resbench.protocol.model import Protocol
from resbench.report.document import plain_text
from resbench.report.results import REGISTERED
from resbench.source.strict_yaml import read_yaml
from resbench.text import Json, counted, one_line, shorten, utc_now
from resbench.trail.diff.changes import Change
from resbench.trail.diff.plans import diff_plans
from resbench.trail.diff.words import in_context
from resbench.trail.history import History
from resbench.trail.lock import Lock, lock_path

_MOST_LISTED = 8


def freeze(plan: Plan, protocol: Path) -> Lock:
    if lock := Lock.find(protocol):
        hold_to_lock(plan, lock)
        return lock
    history = History(protocol, plan.protocol.id)
    earlier = history.runs(None, plan.fingerprint)
    return _write(plan, protocol, utc_now(), earlier, _for_a_lost_lock(plan, history.logged()))


def amend(plan: Plan, protocol: Path, reason: str) -> Lock:
    place = plan.protocol.place
    if not reason.strip():
        raise UsageError("an amendment needs a reason")
    if (lock := Lock.find(protocol)) is None:
        raise place.refuse("this protocol is not frozen, so there is nothing to amend", "use `resbench freeze`")
    if lock.matches(plan):
        raise place.refuse("nothing that is frozen has changed", "edit the protocol first, then amend")
    replies_existed = any(History(protocol, name).runs(lock) for name in {lock.record["id"], plan.protocol.id})
    changes = [str(change) for change in diff_plans(lock.plan(), plan) if not change.is_echo]
    amendment = _amendment(len(lock.amendments) + 1, reason, lock.hashes, plan, changes, replies_existed)
    return _write(plan, protocol, lock.record["frozen"], lock.record["earlier_runs"], [*lock.amendments, amendment])


def _write(plan: Plan, protocol: Path, frozen: str, earlier_runs: list[Json], amendments: list[Json]) -> Lock:
    lock = Lock.of(plan, lock_path(protocol), frozen, earlier_runs, amendments)
    lock.write(lock_path(protocol))
    return lock


def _amendment(number: int, reason: str, before: Json, plan: Plan, changes: list[str], replies_existed: bool) -> Json:
    return {
        "number": number,
        "date": utc_now(),
        "reason": one_line(reason),
        "prompts_changed": plan.fingerprint != before["fingerprint"],
        "replies_existed": replies_existed,
        "changes": changes,
        "before": before,
    }


def _for_a_lost_lock(plan: Plan, logged: Sequence[Json]) -> list[Json]:
    """Deleting a lock and freezing something else in its place is an amendment by another name."""
    if (first := next((run for run in logged if run["standing"] in REGISTERED), None)) is None:
        return []
    before = {key: first[key] for key in ("fingerprint", "analysis_hash")}
    changes = [
        f"{key.replace('_', ' ')}: {was} → {getattr(plan, key)}"
        for key, was in before.items()
        if was != getattr(plan, key)
    ]
    reason = f"The protocol was frozen anew, after it had run under another lock in {first['folder']}"
    return [_amendment(1, reason, before, plan, changes, replies_existed=True)] if changes else []


def hold_to_lock(plan: Plan, lock: Lock) -> None:
    if lock.matches(plan):
        return
    diff, protocol = diff_plans(lock.plan(), plan), plan.protocol
    changes = [*diff.sees, *diff.scored, *(change for change in diff.prose if change.summary in FROZEN_PROSE)]
    problems = [
        _place_of_change(change, protocol).problem(
            f"changed since the freeze: {_in_brief(change)}", "undo it, or amend"
        )
        for change in changes[:_MOST_LISTED]
    ]
    file = shlex.quote(protocol.place.file)
    fix = f"see `resbench diff {shlex.quote(lock.file)} {file}`, and record it by `resbench amend {file} --reason TEXT`"
    total = Place(lock.file).problem(f"the protocol differs from this lock by {counted(len(changes), 'change')}", fix)
    raise InputError([*problems, total])


def _in_brief(change: Change) -> str:
    words = shorten(one_line(plain_text(in_context(change.words, 20))), 80)
    return shorten(change.summary, 120) + (f": {words}" if words else "")


def _place_of_change(change: Change, protocol: Protocol) -> Place:
    if isinstance(change.place, Place):
        return change.place
    text = protocol.files.text(protocol.files.entry, protocol.place)
    node, place = read_yaml(text, protocol.place.file, Problems()), protocol.place
    for key in change.place:
        if (child := node.get(key)) is None:  # it was removed: point at what held it
            break
        node, place = child, child.place
    return place
