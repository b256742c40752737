"""Checks a run from its folder alone."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from resbench.plan.hashes import prose_hash
from resbench.plan.identity import HASHES
from resbench.problems import Problems
from resbench.report.results import Results, Scored
from resbench.source.files import place_of
from resbench.store.folder import RunFolder
from resbench.store.manifest import MANIFEST, REGISTERED
from resbench.store.opening import check_hashes, open_folder, read_logs
from resbench.store.stored_results import RESULTS
from resbench.text import Json, counted
from resbench.trail.standing import standing_of
from resbench.trail.verify.findings import ALTERED, Findings, Verification, well_formed
from resbench.trail.verify.records import judge_replay, replay_records
from resbench.trail.verify.reports import check_reports
from resbench.trail.verify.stamps import check_stamps
from resbench.workers import in_workers


def verify_run(path: Path, trust: Path | None = None) -> Verification:
    """Raises InputError, which names each place that fails. `trust` holds the certificates of timestamp services."""
    with well_formed(lambda: place_of(path / MANIFEST)):
        folder = open_folder(path, read=False, trusts_copy=True)
    findings = Findings()
    later = Findings()
    with in_workers(replay_records, [folder], folder.plan.size * len(folder.plan.protocol.turns)) as replay:
        with well_formed(lambda: place_of(path / MANIFEST)):
            check_hashes(folder.plan, path, folder.manifest)
        with well_formed(lambda: folder.records.place(max(folder.records.count, 1))):
            reconciliation = read_logs(folder)
        try:
            results = _check_the_rest(folder, trust, later)
        finally:  # a fault in the records explains any other, so it is the one to report
            judge_replay(folder, next(replay), reconciliation, findings)
            findings.problems.raise_if_any()
    return Verification(
        standing=results["standing"],
        confirmed=[*_outline(folder, results["progress"]), *findings.confirmed, *later.confirmed],
        unchecked=findings.unchecked + later.unchecked,
        unconfirmed=findings.unconfirmed + later.unconfirmed,
        deviations=results["deviations"],
        hashes=_hashes(folder),
    )


def _check_the_rest(folder: RunFolder, trust: Path | None, findings: Findings) -> Results:
    problems = findings.problems
    place = place_of(folder.path / MANIFEST)
    with well_formed(lambda: place):
        for complaint in _manifest_complaints(folder):
            problems.add(place, complaint, ALTERED)
        _check_ends(folder, problems)
        check_stamps(folder, trust, findings)
    problems.raise_if_any()
    with well_formed(lambda: place_of(folder.path / RESULTS)):
        scored = Scored(folder)
        check_reports(scored, findings)
    problems.raise_if_any()
    return scored.results


def _manifest_complaints(folder: RunFolder) -> Iterator[str]:
    manifest = folder.manifest
    standing = manifest.standing
    if manifest.prose_hash != prose_hash(folder.plan.protocol):
        yield "the copied protocol does not give the prose hash"
    earned = standing_of(manifest, folder.plan)
    if standing not in (earned, "imported"):
        yield f"the standing is {standing}, but its lock, overrides and earlier runs make it {earned}"
    elif manifest.lock and standing in REGISTERED:
        for key in HASHES:
            if manifest.lock[key] != getattr(manifest, key):
                yield f"the standing is {standing}, but the {key.replace('_', ' ')} is not the lock's"


def _check_ends(folder: RunFolder, problems: Problems) -> None:
    """A chain cannot show that its last lines are gone. The manifest's counts and the plan can."""
    for chain, text in folder.shortfalls():
        problems.add(chain.place(chain.count + 1), text, ALTERED)
    unfinished = [cell.number for cell in folder.ledger.replies.unfinished(folder.manifest.own_shard)]
    if unfinished and not folder.ledger.is_closed:
        first = folder.plan.describe(folder.plan.cell(unfinished[0]))
        message = f"{counted(len(unfinished), 'planned cell')} not recorded in full, such as {first}"
        problems.add(folder.records.place(folder.records.count + 1), message, "finish the run, or close it")
        return
    for chain in (folder.records, folder.journal):
        head = folder.manifest.heads.get(chain.path.name)
        place = chain.place(max(chain.count, 1))
        if head is None or head["count"] < chain.count:
            fix = "if the run was killed as it ended, `resbench execute` completes it; otherwise it was altered"
            problems.add(place, "the manifest does not count this file's lines", fix)
        elif head["count"] == chain.count and head["hash"] != chain.head:
            problems.add(place, "the last hash is not the one in the manifest", ALTERED)


def _outline(folder: RunFolder, progress: Json) -> list[str]:
    cells = progress.get("shard", progress)
    return [
        "The copied protocol gives the run's fingerprint and analysis hash.",
        f"The hash chain holds over {counted(folder.records.count, 'record')}.",
        f"{cells['finished']:,} of {counted(cells['planned'], 'planned cell')} are recorded, none twice.",
    ]


def _hashes(folder: RunFolder) -> dict[str, str]:
    hashes = {key: getattr(folder.manifest, key) for key in HASHES}
    return hashes | {"last_record": folder.records.head, "last_journal_entry": folder.journal.head}
