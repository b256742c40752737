"""Tells whether two plans mean the same, whichever conventions each was read under."""

from __future__ import annotations

from typing import NamedTuple

from resbench.plan import hashes
from resbench.plan.plan import Plan
from resbench.protocol.conventions import HASH_FORMAT, Conventions
from resbench.protocol.model import Protocol
from resbench.text import Json

HASHES = ("fingerprint", "analysis_hash", "prose_hash")


class Meaning(NamedTuple):
    """The hashes of what a plan collects and of how it scores it."""

    fingerprint: str
    analysis_hash: str


def hashes_of(plan: Plan) -> dict[str, str]:
    """The three hashes that a lock and a manifest store, in the plan's own format."""
    prose_hash = hashes.prose_hash(plan.protocol)
    return {"fingerprint": plan.fingerprint, "analysis_hash": plan.analysis_hash, "prose_hash": prose_hash}


def meaning_of(plan: Plan, hash_format: int = HASH_FORMAT) -> Meaning:
    """A plan's hashes in today's format, which sees changes that format 1 missed, or in another."""
    protocol = plan.protocol
    if protocol.conventions.hash_format == hash_format:
        return Meaning(plan.fingerprint, plan.analysis_hash)
    fingerprint = hashes.fingerprint(protocol, plan.rendering, hash_format)
    return Meaning(fingerprint, hashes.analysis_hash(protocol, plan.rendering, hash_format))


def pinned_conventions(protocol: Protocol) -> Json:
    """What a lock or manifest stores of the conventions that the protocol was read under."""
    return protocol.conventions.pinned(_providers(protocol))


def reads_alike(protocol: Protocol, conventions: Conventions) -> bool:
    """Whether the protocol would mean and hash the same under these conventions as under its own."""
    return conventions.pinned(_providers(protocol)) == pinned_conventions(protocol)


def _providers(protocol: Protocol) -> set[str]:
    return {model.provider for model in (*protocol.models, *protocol.judges, *protocol.partners)}
