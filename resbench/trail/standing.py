"""The standing that a lock, overrides and earlier runs give to a run."""

from __future__ import annotations

from resbench.plan.plan import Plan
from resbench.store.manifest import REGISTERED, Manifest
from resbench.text import Json

MOSTLY = 0.5  # a larger share of a study's prompts is most of them


def standing_of(manifest: Manifest, plan: Plan) -> str:
    """The standing of a run that was not imported. It follows from the manifest, so `verify` can work it out again."""
    if any(participant.model.provider == "simulated" for participant in plan.participants):
        return "simulated"
    if manifest.overrides.notes:
        return "exploratory"
    if manifest.lock is None:
        return "unregistered"
    drawn = [run for run in manifest.earlier_runs if run["standing"] != "imported"]
    variants = [run for run in drawn if is_variant(run, manifest.protocol) and not _ran_under(manifest.lock, run)]
    for run in drawn:
        is_same_plan = run.get("same_plan", run["fingerprint"] == manifest.fingerprint)
        if is_same_plan and run not in variants:
            return "replication"
    if manifest.lock["amendments"] or variants:
        return "amended"
    return "replication" if manifest.cells_seen == 1 else "preregistered"


def is_variant(run: Json, protocol_id: str) -> bool:
    """Whether an earlier run kept to a lock on this study in another form, such as with another seed or threshold."""
    if run["standing"] not in REGISTERED or run.get("protocol") != protocol_id:
        return False
    is_same = run.get("same_plan") and run.get("same_analysis")
    return run.get("prompts_seen", 0) > MOSTLY and not is_same


def _ran_under(lock: Json, run: Json) -> bool:
    """Whether the run kept to this lock before `resbench amend`, which alone notes all three hashes, changed it."""
    for amendment in lock["amendments"]:
        before = amendment["before"]
        if "prose_hash" in before and before["analysis_hash"] == run["analysis_hash"]:
            return True
    return False
