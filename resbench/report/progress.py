"""How far a run has got, and what it has cost: all that may be told before it ends."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from resbench.store.folder import RunFolder
from resbench.store.spend import NANO, Totals
from resbench.text import Json

SPEND = ("input_tokens", "output_tokens", "cost")


@dataclass(slots=True)
class _CellCounts:
    planned: int = 0
    answered: int = 0
    errors: int = 0

    @property
    def finished(self) -> int:
        return self.answered + self.errors


def progress_of(folder: RunFolder) -> tuple[Json, dict[str, Json]]:
    """The counts of cells in all, and each model's counts and spend by condition."""
    protocol = folder.plan.protocol
    counts = _count_cells(folder)
    models: dict[str, Json] = {}
    for model_number, model in enumerate(protocol.models):
        conditions = {}
        for condition_number, condition in enumerate(protocol.conditions):
            own = counts[model_number, condition_number]
            spend = _spend(folder, folder.ledger.replies.totals[model_number, condition_number])
            cells = {"planned": own.planned, "answered": own.answered, "errors": own.errors}
            conditions[condition.name] = cells | spend
        models[model.name] = {"conditions": conditions}
    progress: Json = {
        "planned": sum(each.planned for each in counts.values()),
        "finished": sum(each.finished for each in counts.values()),
    }
    if shard := folder.manifest.own_shard:
        planned = sum(1 for _ in folder.plan.cells(shard))
        unfinished = sum(1 for _ in folder.ledger.replies.unfinished(shard))
        progress["shard"] = {"name": str(shard), "planned": planned, "finished": planned - unfinished}
    return progress, models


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


def _count_cells(folder: RunFolder) -> defaultdict[tuple[int, int], _CellCounts]:
    """By model and condition."""
    replies = folder.ledger.replies
    counts: defaultdict[tuple[int, int], _CellCounts] = defaultdict(_CellCounts)
    for cell in folder.plan.cells():
        own = counts[cell.model, cell.condition]
        own.planned += 1
        if not replies.is_finished(cell):
            continue
        if replies.ended_in_error(cell):
            own.errors += 1
        else:
            own.answered += 1
    return counts


def _spend(folder: RunFolder, totals: Totals) -> Json:
    if _is_all_imported(folder):
        return dict.fromkeys(SPEND)  # what imported replies took is unknown, which is not 0
    return {key: getattr(totals, key) for key in SPEND}


def _is_all_imported(folder: RunFolder) -> bool:
    ledger = folder.ledger
    has_called = ledger.provenance.last_call or ledger.spend.failures or ledger.spend.probes.calls
    return folder.manifest.standing == "imported" and not has_called
