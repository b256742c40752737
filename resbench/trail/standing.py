"""The standing that a lock, departures and earlier runs give to a run."""

from __future__ import annotations

from resbench.plan.overrides import Overrides
from resbench.plan.plan import Plan, Shard
from resbench.text import Json


def apart_from_sibling_shards(earlier: list[Json], shard: Shard | None, fingerprint: str) -> list[Json]:
    def is_sibling(run: Json) -> bool:
        theirs = run["shard"] and Shard(*run["shard"])
        return bool(
            shard and theirs and theirs.of == shard.of and theirs != shard and run["fingerprint"] == fingerprint
        )

    return [run for run in earlier if not is_sibling(run)]


def standing_under(lock: Json | None, plan: Plan, departures: Overrides, earlier: list[Json]) -> str:
    """`lock` is a lock's record, which a manifest keeps too."""
    if any(model.provider == "simulated" for model in plan.speakers):
        return "simulated"
    if departures.notes:
        return "exploratory"
    if lock is None:
        return "unregistered"
    if any(run["fingerprint"] == plan.fingerprint and run["standing"] != "imported" for run in earlier):
        return "replication"
    return "amended" if lock["amendments"] else "preregistered"
