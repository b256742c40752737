"""Checks a run from its folder alone."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from resbench.plan.hashes import prose_hash
from resbench.plan.plan import Cell
from resbench.problems import Place, Problems
from resbench.providers.calls import next_call
from resbench.providers.wire import request_body
from resbench.report.results import REGISTERED, Results, build_results
from resbench.source.files import place_of
from resbench.store.folder import RunFolder
from resbench.store.manifest import MANIFEST
from resbench.store.opening import open_folder
from resbench.text import Json, counted
from resbench.trail.lock import HASHES
from resbench.trail.standing import standing_under
from resbench.trail.verify.reports import check_reports, differences

_ALTERED = "the folder was altered; restore it from a backup or from git"


@dataclass(frozen=True)
class Verification:
    standing: str
    confirmed: list[str]
    unchecked: list[str]
    deviations: list[str]
    hashes: dict[str, str]  # to compare with those that the authors published


def verify_run(path: Path) -> Verification:
    problems, manifest = Problems(), place_of(path / MANIFEST)
    with _well_formed(lambda: manifest):
        folder = open_folder(path, read=False)
    with _well_formed(lambda: folder.records.place(folder.records.count)):
        _check_records(folder, problems)
    with _well_formed(lambda: folder.journal.place(folder.journal.count)):
        folder.read_journal()
    with _well_formed(lambda: manifest):
        for complaint in _manifest_complaints(folder):
            problems.add(manifest, complaint, _ALTERED)
        _check_ends(folder, problems)
    problems.raise_if_any()
    results = build_results(folder)
    other_version = check_reports(folder, results, problems)
    problems.raise_if_any()
    return _verification(folder, results, other_version)


@contextmanager
def _well_formed(place: Callable[[], Place]) -> Iterator[None]:
    """What is verified came from someone else, and may hold anything."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError):
        raise place().refuse("this is not in the form that resbench writes", _ALTERED) from None


def _check_records(folder: RunFolder, problems: Problems) -> None:
    for cell, record in folder.read_records():
        if complaint := _record_complaint(folder, cell, record):
            place = folder.records.place(folder.records.count)
            problems.add(place, f"{folder.plan.describe(cell)}: {complaint}", _ALTERED)
        folder.ledger.add(cell, record)


def _record_complaint(folder: RunFolder, cell: Cell, record: Json) -> str | None:
    if record["status"] in ("void", "kept"):
        return None
    if (shard := folder.manifest.own_shard) and not folder.plan.in_shard(cell, shard):
        return "it belongs to another shard"
    conversation = folder.ledger.conversation(cell)
    step = conversation.pending
    if not step or step.turn.name != record["turn"] or folder.ledger.is_held(cell, step.turn):
        return f"turn '{record['turn']}' is recorded twice, or out of order"
    if record["status"] == "error" or ("request" not in record and folder.manifest.standing == "imported"):
        return None
    expected = request_body(next_call(conversation, resend=record.get("resent", False)))
    if record.get("request") == expected:
        return None
    keys = next((keys for keys, _, _ in differences(record.get("request"), expected)), ())
    return f"{'/'.join(('request', *keys))} is not what the plan renders"


def _manifest_complaints(folder: RunFolder) -> Iterator[str]:
    manifest, standing = folder.manifest, folder.manifest.standing
    if manifest.prose_hash != prose_hash(folder.plan.protocol):
        yield "the copied protocol does not give the prose hash"
    earned = standing_under(manifest.lock, folder.plan, manifest.stored_departures(), manifest.earlier_runs)
    if standing not in (earned, "imported"):
        yield f"the standing is {standing}, but its lock, departures and earlier runs make it {earned}"
    elif manifest.lock and standing in REGISTERED:
        for key in HASHES:
            if manifest.lock[key] != getattr(manifest, key):
                yield f"the standing is {standing}, but the {key.replace('_', ' ')} is not the lock's"


def _check_ends(folder: RunFolder, problems: Problems) -> None:
    """A chain cannot show that its last lines are gone. The manifest's counts and the plan can."""
    for chain, text in folder.shortfalls():
        problems.add(chain.place(chain.count + 1), text, _ALTERED)
    unfinished = [cell.number for cell in folder.ledger.unfinished(folder.manifest.own_shard)]
    if unfinished and not folder.ledger.is_closed:
        first = folder.plan.describe(folder.plan.cell(unfinished[0]))
        message = f"{counted(len(unfinished), 'planned cell')} not recorded in full, such as {first}"
        problems.add(folder.records.place(folder.records.count + 1), message, "finish the run, or close it")
        return
    for chain in (folder.records, folder.journal):
        head = folder.manifest.heads.get(chain.path.name)
        if head is None or head["count"] < chain.count:
            fix = "if the run was killed as it ended, `resbench execute` completes it; otherwise it was altered"
            problems.add(chain.place(max(chain.count, 1)), "the manifest does not count this file's lines", fix)
        elif head["count"] == chain.count and head["hash"] != chain.head:
            problems.add(chain.place(max(chain.count, 1)), "the last hash is not the one in the manifest", _ALTERED)


def _verification(folder: RunFolder, results: Results, other_version: str | None) -> Verification:
    manifest, cells = folder.manifest, results["progress"].get("shard", results["progress"])
    confirmed = [
        "The copied protocol gives the run's fingerprint and analysis hash.",
        f"The hash chain holds over {counted(folder.records.count, 'record')}.",
        f"{cells['finished']:,} of {counted(cells['planned'], 'planned cell')} are recorded, none twice.",
    ]
    unchecked = []
    if manifest.standing == "imported":
        unchecked.append("The replies were imported, so there is no record of what was sent.")
    else:
        confirmed.append("Every recorded request is what the plan renders.")
    if other_version:
        confirmed.append("The standing, metrics and labels in results.json recompute.")
        unchecked.append(
            f"resbench {other_version} wrote the reports, so only the labels that they name were compared."
            " Before you rely on one, rebuild it with `resbench report`."
        )
    else:
        confirmed.append("The results and reports recompute.")
    hashes = {
        **{key: getattr(manifest, key) for key in HASHES},
        "last_record": folder.records.head,
        "last_journal_entry": folder.journal.head,
    }
    return Verification(results["standing"], confirmed, unchecked, results["deviations"], hashes)
