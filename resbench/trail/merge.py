"""Joins the shards of one run."""

from __future__ import annotations

import shutil
import uuid
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from resbench.plan import format1
from resbench.plan.build import stored_plan
from resbench.plan.identity import HASHES, meaning_of, reads_alike
from resbench.plan.overrides import apply_overrides
from resbench.plan.plan import Plan
from resbench.problems import Problems
from resbench.protocol.wording import wording_of
from resbench.source.files import place_of
from resbench.store.events import Amended, Merged, Reanalysed, Stamped
from resbench.store.folder import JOURNAL, PROTOCOL_COPY, RECORDS, RunFolder, holding, refuse_foreign_files
from resbench.store.manifest import FORMAT, MANIFEST, Manifest, current_versions
from resbench.store.opening import add_reanalysis, open_folder, read_logs, reanalyses
from resbench.text import Json, counted, listing

# A merged run stands no higher than its weakest shard.
_WEAKEST_FIRST = ("simulated", "imported", "exploratory", "unregistered", "replication", "amended", "preregistered")
_DRAFT = ".merging"  # in the new folder, until the run is whole


def merge_shards(paths: Sequence[Path], out: Path) -> RunFolder:
    """The joined run. If `out` holds the merge of these very shards, that is returned."""
    shards = {path: Manifest.read(path) for path in paths}
    _check_shards(paths, shards)
    shards = dict(sorted(shards.items(), key=lambda pair: pair[1].shard or ()))
    if done := _finished_merge(out, shards):
        return done
    draft = out / _DRAFT
    if not draft.exists():
        refuse_foreign_files(out)
    is_new = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    try:
        with holding(out):
            return _merge_into(out, shards)
    except BaseException:
        if is_new and not (out / MANIFEST).exists():
            shutil.rmtree(out, ignore_errors=True)
        raise


def _merge_into(out: Path, shards: dict[Path, Manifest]) -> RunFolder:
    """The manifest arrives last, so a merge that is killed leaves nothing that looks like a run to resume."""
    draft = out / _DRAFT
    if draft.exists():
        _clear(out)
    weakest = min(shards, key=lambda path: _WEAKEST_FIRST.index(shards[path].standing))
    manifest = _merged_manifest(shards[weakest], list(shards.values()))
    plan = open_folder(weakest, read=False).plan
    folders = [open_folder(path, plan, read=False) for path in shards]
    try:
        with closing(RunFolder.create(draft, manifest, plan)) as merged:
            merged.log(Merged(shards=[_absorb(merged, shard) for shard in folders]))
            _note_addresses(merged, list(shards.values()))
            merged.checkpoint()
        merged = open_folder(draft, plan)
        _check_whole(merged, folders)
    except BaseException:
        shutil.rmtree(draft, ignore_errors=True)
        raise
    merged.move_to(out)
    draft.rmdir()
    return merged


def _check_whole(merged: RunFolder, shards: Sequence[RunFolder]) -> None:
    unfinished = list(merged.ledger.replies.unfinished(None))
    for shard in shards:
        own = shard.manifest.own_shard
        assert own
        if left := sum(merged.plan.in_shard(cell, own) for cell in unfinished):
            message = f"there is a gap: shard {own} has {counted(left, 'cell')} still to run"
            raise place_of(shard.path / MANIFEST).refuse(message, "resume it first")
        for chain, text in shard.shortfalls():
            raise chain.place(chain.count + 1).refuse(text, "restore the shard's folder")


def _clear(out: Path) -> None:
    """Removes what a merge that was killed left behind."""
    for pattern in (PROTOCOL_COPY, "reanalysis-*", _DRAFT):
        for folder in out.glob(pattern):
            shutil.rmtree(folder)
    for name in (RECORDS, JOURNAL):
        (out / name).unlink(missing_ok=True)


def _finished_merge(out: Path, shards: dict[Path, Manifest]) -> RunFolder | None:
    if not (out / MANIFEST).exists():
        return None
    merged = open_folder(out)
    joined = [shard["run"] for event in merged.ledger.journal.of(Merged) for shard in event.shards]
    if joined != [manifest.run for manifest in shards.values()]:
        refuse_foreign_files(out)
    shutil.rmtree(out / _DRAFT, ignore_errors=True)
    return merged


def _merged_manifest(weakest: Manifest, shards: Sequence[Manifest]) -> Manifest:
    own = {shard.run for shard in shards}
    earlier = {}
    endpoints = {}
    for shard in shards:
        earlier.update({run["run"]: run for run in shard.earlier_runs if run["run"] not in own})
        endpoints.update(shard.endpoints)
    return weakest.with_keys(
        format=FORMAT,
        run=uuid.uuid4().hex,
        shard=None,
        started=min(shard.started for shard in shards),
        earlier_runs=list(earlier.values()),
        versions=current_versions(),
        endpoints=endpoints,
        max_cost=None,
        heads={},
    )


def _check_shards(paths: Sequence[Path], manifests: dict[Path, Manifest]) -> None:
    problems = Problems()
    first = manifests[paths[0]].own_shard
    seen: dict[int, Path] = {}
    for path in paths:
        place = place_of(path / MANIFEST)
        shard = manifests[path].own_shard
        if shard is None:
            problems.add(place, "this run is not a shard", "merge only runs made with --shard")
        elif what := _first_difference(paths[0], path, manifests):
            problems.add(place, f"its {what} differs from that of {paths[0]}", "run every shard from the same protocol")
        elif first and shard.of != first.of:
            problems.add(place, f"shard {shard} overlaps those of {first.of}", "use the same N in every --shard I/N")
        elif shard.number in seen:
            fix = "give each shard once: the one that ran first"
            problems.add(place, f"shard {shard} overlaps {seen[shard.number]}", fix)
        else:
            seen[shard.number] = path
    problems.raise_if_any()
    assert first
    missing = [f"{number}/{first.of}" for number in range(1, first.of + 1) if number not in seen]
    if missing:
        raise place_of(paths[0] / MANIFEST).refuse(f"there is a gap: shard {listing(missing)} is missing", "add it")


def _first_difference(first: Path, other: Path, manifests: dict[Path, Manifest]) -> str | None:
    """The name of a hash in which two shards differ."""
    expected = _stored_hashes(manifests[first])
    found = _stored_hashes(manifests[other])
    is_old = any(manifests[path].pinned.hash_format == 1 for path in (first, other))
    has_same_files = manifests[first].files == manifests[other].files
    if is_old and not (has_same_files and expected == found):  # only today's hashes can be compared
        expected = _todays_hashes(first)
        found = _todays_hashes(other)
    for key in HASHES:
        if found[key] != expected[key]:
            return key.replace("_", " ")
    return None


def _stored_hashes(manifest: Manifest) -> Json:
    return {key: getattr(manifest, key) for key in HASHES}


def _todays_hashes(path: Path) -> Json:
    plan = open_folder(path, read=False).plan
    return {**meaning_of(plan)._asdict(), "prose_hash": format1.prose_hash(wording_of(plan.protocol))}


def _note_addresses(merged: RunFolder, shards: Sequence[Manifest]) -> None:
    for provider in merged.manifest.endpoints:
        used = {shard.endpoints[provider]["base_url"] for shard in shards if provider in shard.endpoints}
        if len(used) > 1:
            merged.deviate(f"The shards reached provider {provider} at different addresses: {listing(sorted(used))}.")


def _absorb(merged: RunFolder, shard: RunFolder) -> Json:
    """Copies a shard's lines, as they are. Returns what the journal keeps of the shard."""
    ended_in_format_1 = False
    if shard.manifest.format == 1:
        ended_in_format_1 = read_logs(shard).has_ended
    else:
        shard.read_journal()
    for line in shard.records.lines():
        merged.records.append(line)
    _absorb_journal(merged, shard)
    summary = {
        "shard": str(shard.manifest.own_shard),
        "run": shard.manifest.run,
        "records": shard.records.count,
        "hash": shard.records.head,
        "version": shard.manifest.version,
    }
    if ended_in_format_1:
        summary["ended_in_format_1"] = True
    return summary


def _absorb_journal(merged: RunFolder, shard: RunFolder) -> None:
    amendments = [event.amendment for event in merged.ledger.journal.of(Amended)]
    for event, line in shard.stored_events():
        is_known = isinstance(event, Amended) and event.amendment in amendments
        if not is_known and not isinstance(event, Reanalysed | Stamped):  # a stamp is of the shard's own chain
            merged.journal.append(line)
            merged.ledger.add_event(event)
    for reanalysis, plan in reanalyses(shard):
        add_reanalysis(merged, _under_conventions_of(merged, plan), reanalysis.standing, reanalysis.changes)


def _under_conventions_of(merged: RunFolder, plan: Plan) -> Plan:
    manifest = merged.manifest
    if reads_alike(plan.protocol, manifest.pinned):
        return plan
    return apply_overrides(stored_plan(plan.protocol.files, manifest.pinned), manifest.overrides)
