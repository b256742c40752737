"""How far a run has got, and what it has cost: all that may be told before it ends."""

from __future__ import annotations

from collections import Counter

from resbench.store.folder import RunFolder
from resbench.store.spend import NANO, Totals
from resbench.text import Json

_CELL_COUNTS = ("planned", "answered", "errors")
_SPEND = ("input_tokens", "output_tokens", "cost")


def progress_of(folder: RunFolder) -> Json:
    """How many cells are planned and how many are finished: in all, and in the run's shard if it is one."""
    replies = folder.ledger.replies
    planned = folder.plan.count
    unfinished = sum(1 for _ in replies.unfinished(None))
    progress: Json = {"planned": planned, "finished": planned - unfinished}
    if shard := folder.manifest.own_shard:
        planned = sum(1 for _ in folder.plan.cells(shard))
        unfinished = sum(1 for _ in replies.unfinished(shard))
        progress["shard"] = {"name": str(shard), "planned": planned, "finished": planned - unfinished}
    return progress


def interim_counts(folder: RunFolder) -> dict[str, Json]:
    """Each model's entry in the results of a run that is not scored yet: its numbers of cells, by condition."""
    protocol = folder.plan.protocol
    replies = folder.ledger.replies
    counts: Counter[tuple[int, int, str]] = Counter()
    for cell in folder.plan.cells():
        counts[cell.model, cell.condition, "planned"] += 1
        if replies.is_finished(cell):
            ending = "errors" if replies.ended_in_error(cell) else "answered"
            counts[cell.model, cell.condition, ending] += 1
    models: dict[str, Json] = {}
    for model_number, model in enumerate(protocol.models):
        conditions = {}
        for number, condition in enumerate(protocol.conditions):
            conditions[condition.name] = {key: counts[model_number, number, key] for key in _CELL_COUNTS}
        models[model.name] = {"conditions": conditions}
    return models


def add_spend(folder: RunFolder, models: dict[str, Json]) -> None:
    """Adds its tokens and cost to each condition of each model's entry."""
    protocol = folder.plan.protocol
    for model_number, model in enumerate(protocol.models):
        for number, condition in enumerate(protocol.conditions):
            totals = folder.ledger.replies.totals[model_number, number]
            models[model.name]["conditions"][condition.name].update(_spend(folder, totals))


def usage_of(folder: RunFolder) -> Json:
    """The calls, tokens and cost of the whole run, test calls and replies that do not count included."""
    spend = folder.ledger.spend
    return {
        "calls": None if _is_all_imported(folder) else spend.total.calls - spend.probes.calls,
        "probes": spend.probes.calls,
        "failed_attempts": dict(sorted(spend.failures.items())),
        **_spend(folder, spend.total),
        "reserved_unseen": max(spend.unsettled, 0) / NANO,
        "includes_imported": folder.manifest.standing == "imported",
    }


def _spend(folder: RunFolder, totals: Totals) -> Json:
    if _is_all_imported(folder):
        return dict.fromkeys(_SPEND)  # what imported replies took is unknown, which is not 0
    return {key: getattr(totals, key) for key in _SPEND}


def _is_all_imported(folder: RunFolder) -> bool:
    ledger = folder.ledger
    has_called = ledger.provenance.last_call or ledger.spend.failures or ledger.spend.probes.calls
    return folder.manifest.standing == "imported" and not has_called
