"""The methods and refusals that have changed since a run's protocol was frozen, or first run."""

from __future__ import annotations

from packaging.version import Version

from resbench import methods, version
from resbench.analysis.validation import newer_refusals
from resbench.protocol.model import Protocol
from resbench.report.impact import reading_changes
from resbench.store.events import Merged
from resbench.store.folder import RunFolder

_FIRST_RELEASE = "0.1.0"  # its locks name no version


def changed_methods(folder: RunFolder) -> list[str]:
    """The methods that the protocol uses and that have changed since it was frozen, or first run."""
    versions = _starting_versions(folder)
    if lock := folder.manifest.lock:
        versions.append(lock.get("versions", {}).get("resbench", _FIRST_RELEASE))
    return methods_changed_since(min(versions, key=Version), folder.plan.protocol)


def methods_changed_since(earlier: str, protocol: Protocol) -> list[str]:
    """A sentence for each method that the protocol uses and that a version after this one changed."""
    used = reading_changes(protocol)
    for scheme in (protocol.scoring.each_model, protocol.scoring.across_models):
        for metric in scheme.metrics.values():
            used.extend(metric.changes)
    return [change.summary for change in methods.since(earlier, used)]


def faults_of(folder: RunFolder) -> list[str]:
    """What `validate` refuses today in the protocol of a run that an earlier version began."""
    if not methods.is_later(version.__version__, min(_starting_versions(folder), key=Version)):
        return []
    problems = newer_refusals(folder.plan.protocol)
    return [f"{each.file}:{each.line}: {each.message}. resbench refuses this since {each.since}." for each in problems]


def _starting_versions(folder: RunFolder) -> list[str]:
    versions = [folder.manifest.version]
    for event in folder.ledger.journal.of(Merged):
        versions.extend(shard.get("version", _FIRST_RELEASE) for shard in event.shards)
    return versions
