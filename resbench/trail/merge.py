"""Joins the shards of one run."""

from __future__ import annotations

import shutil
import uuid
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from resbench.problems import Problems
from resbench.source.files import place_of
from resbench.store.folder import RunFolder, refuse_foreign_files
from resbench.store.manifest import MANIFEST, Manifest
from resbench.store.opening import add_reanalysis, open_folder, reanalyses
from resbench.text import counted, listing

# A merged run stands no higher than its weakest shard.
_WEAKEST_FIRST = ("simulated", "imported", "exploratory", "unregistered", "replication", "amended", "preregistered")
_SHARED = ("fingerprint", "analysis_hash", "prose_hash")


def merge_shards(paths: Sequence[Path], out: Path) -> RunFolder:
    manifests = [Manifest.read(path) for path in paths]
    _check_shards(paths, manifests)
    refuse_foreign_files(out)
    shards = sorted(zip(paths, manifests, strict=True), key=lambda pair: pair[1].shard or [])
    weakest_path, weakest = min(shards, key=lambda pair: _WEAKEST_FIRST.index(pair[1].standing))
    own = {manifest.run for manifest in manifests}
    manifest = replace(
        weakest,
        run=uuid.uuid4().hex,
        shard=None,
        started=min(each.started for each in manifests),
        earlier_runs=list(
            {run["run"]: run for each in manifests for run in each.earlier_runs if run["run"] not in own}.values()
        ),
        endpoints={name: endpoint for each in manifests for name, endpoint in each.endpoints.items()},
        max_cost=None,
        heads={},
    )
    # Built aside, so that a merge which fails or is killed leaves nothing that looks like a run to resume.
    draft = out.resolve().with_name(f".{out.resolve().name}.{manifest.run}")
    try:
        merged = RunFolder.create(draft, manifest, open_folder(weakest_path, read=False).plan)
        try:
            merged.log("merged", shards=[_absorb(merged, path) for path, _ in shards])
            _note_addresses(merged, manifests)
            merged.checkpoint()
        finally:
            merged.close()
        merged.move_to(out)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return merged


def _check_shards(paths: Sequence[Path], manifests: Sequence[Manifest]) -> None:
    problems, first = Problems(), manifests[0]
    seen: dict[int, Path] = {}
    for path, manifest in zip(paths, manifests, strict=True):
        place, shard = place_of(path / MANIFEST), manifest.own_shard
        if shard is None:
            problems.add(place, "this run is not a shard", "merge only runs made with --shard")
        elif differing := [name for name in _SHARED if getattr(manifest, name) != getattr(first, name)]:
            what = differing[0].replace("_", " ")
            problems.add(place, f"its {what} differs from that of {paths[0]}", "run every shard from the same protocol")
        elif first.shard and shard.of != first.shard[1]:
            problems.add(
                place, f"shard {shard} overlaps those of {first.shard[1]}", "use the same N in every --shard I/N"
            )
        elif shard.number in seen:
            problems.add(
                place, f"shard {shard} overlaps {seen[shard.number]}", "give each shard once: the one that ran first"
            )
        else:
            seen[shard.number] = path
    problems.raise_if_any()
    assert first.shard
    if missing := [f"{number}/{first.shard[1]}" for number in range(1, first.shard[1] + 1) if number not in seen]:
        raise place_of(paths[0] / MANIFEST).refuse(f"there is a gap: shard {listing(missing)} is missing", "add it")


def _note_addresses(merged: RunFolder, manifests: Sequence[Manifest]) -> None:
    for provider in merged.manifest.endpoints:
        used = sorted({each.endpoints[provider]["base_url"] for each in manifests if provider in each.endpoints})
        if len(used) > 1:
            merged.deviate(f"The shards reached provider {provider} at different addresses: {listing(used)}.")


def _absorb(merged: RunFolder, path: Path) -> dict[str, object]:
    shard = open_folder(path, merged.plan, read=False)
    own = shard.manifest.own_shard
    assert own
    for cell, record in shard.read_records():
        merged.records.append(record)
        merged.ledger.add(cell, record)
    amendments = [event["amendment"] for event in merged.ledger.events_of("amended")]
    for event in shard.journal.read():
        if event["event"] == "reanalysis":
            shard.ledger.add_event(event)
        elif event["event"] != "amended" or event["amendment"] not in amendments:
            merged.journal.append(event)
            merged.ledger.add_event(event)
    for event, plan in reanalyses(shard):
        add_reanalysis(merged, plan, event["standing"], event["changes"])
    if left := sum(1 for _ in merged.ledger.unfinished(own)):
        raise place_of(path / MANIFEST).refuse(
            f"there is a gap: shard {own} has {counted(left, 'cell')} still to run", "resume it first"
        )
    for chain, text in shard.shortfalls():
        raise chain.place(chain.count + 1).refuse(text, "restore the shard's folder")
    return {"shard": str(own), "run": shard.manifest.run, "records": shard.records.count, "hash": shard.records.head}
