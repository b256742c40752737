"""Records what has changed around a run since it last stopped."""

from __future__ import annotations

from resbench.plan.hashes import prose_hash
from resbench.plan.plan import Plan
from resbench.store.disk import remove_drafts
from resbench.store.events import Amended, Demoted
from resbench.store.folder import RECORDS, RunFolder
from resbench.store.manifest import REGISTERED
from resbench.store.opening import add_reanalysis
from resbench.store.stored_results import keep_results
from resbench.text import counted
from resbench.trail.history import index
from resbench.trail.request import RunRequest, edited_wording
from resbench.trail.standing import standing_of


def note_resumption(folder: RunFolder, request: RunRequest, plan: Plan) -> None:
    """Logs amendments, edits and lost records. `plan` is the study as it is now, under the run's conventions."""
    remove_drafts(folder.path)
    keep_results(folder.path)
    if not folder.ledger.has_ended(request.shard):
        _note_lost_records(folder)
        _note_runs_since(folder, request)
        request.history.add(folder)
    folder.checkpoint()
    _note_amendments(folder, request)
    _note_unfrozen_edits(folder, request)
    if prose_hash(plan.protocol) != folder.manifest.prose_hash:
        folder.deviate("The wording of the protocol changed after the run began. This report keeps the first.")
    if plan.analysis_hash != folder.manifest.analysis_hash:
        _note_reanalysis(folder, request, plan)


def has_replies(folder: RunFolder) -> bool:
    """Whether any model has answered, or may have in a batch. Calls that failed show nothing of a result."""
    ledger = folder.ledger
    if ledger.journal.open_batches() or any(ledger.replies.held.values()):
        return True
    return any(reply.status != "error" for replies in ledger.replies for reply in replies)


def _note_lost_records(folder: RunFolder) -> None:
    """Their cells are about to be drawn again, by someone who may have seen how they came out."""
    manifest = folder.manifest
    note = index.read_note(manifest.run)
    if manifest.standing not in REGISTERED or (note and note.is_withdrawn):
        return
    counted_before = max(manifest.heads.get(RECORDS, {}).get("count", 0), note.records if note else 0)
    lost = counted_before - folder.records.count
    was_called = bool(manifest.endpoints)
    if (lost > 0 and not folder.records.count) or (was_called and not folder.records.path.exists()):
        text = "The run's records were deleted, and its cells were drawn again."
        folder.log(Demoted(standing="replication", text=text))
    elif lost > 0:
        text = f"The run lost its last {counted(lost, 'record')}, and what they held was drawn again."
        folder.log(Demoted(standing="exploratory", text=text))


def _note_runs_since(folder: RunFolder, request: RunRequest) -> None:
    """A start that observed nothing gave up its place, so another run may have come first."""
    manifest = folder.manifest
    if manifest.standing not in REGISTERED or has_replies(folder) or folder.ledger.journal.of(Demoted):
        return
    earlier = request.history.earlier_runs(folder.plan, request.lock, request.shard, own=manifest.run)
    now = manifest.with_keys(earlier_runs=[run.entry for run in earlier.runs], cells_seen=earlier.cells_seen)
    standing = standing_of(now, folder.plan)
    if standing not in (manifest.standing, "preregistered"):
        text = "Another run of this study came between this run's start and its first reply."
        folder.log(Demoted(standing=standing, text=text))


def _note_amendments(folder: RunFolder, request: RunRequest) -> None:
    if request.lock is None:
        return
    known = [event.amendment for event in folder.ledger.journal.of(Amended)]
    if folder.manifest.lock:
        known += folder.manifest.lock["amendments"]
    for amendment in request.lock.amendments:
        if amendment not in known:
            folder.log(Amended(amendment=amendment))


def _note_unfrozen_edits(folder: RunFolder, request: RunRequest) -> None:
    """Release 0.1.0 let a run begin with other titles and notes than its lock's. Its folder alone cannot show that."""
    lock = request.lock
    edited = {}
    if lock and folder.manifest.format == 1 and lock.record == folder.manifest.lock:
        edited = edited_wording(lock, folder.plan)
    for key, frozen in edited.items():
        was = f"had: {frozen}" if frozen else "had none."
        folder.deviate(f"The run began with an edit to its frozen protocol's {key}. The lock {was}")
    if request.unfrozen_edit and not edited:
        folder.deviate(request.unfrozen_edit)


def _note_reanalysis(folder: RunFolder, request: RunRequest, plan: Plan) -> None:
    from resbench.trail.diff.plans import diff_plans

    began_under = folder.manifest.lock
    is_same_lock = request.lock and began_under and request.lock.record["frozen"] == began_under["frozen"]
    changes = [str(change) for change in diff_plans(folder.plan, plan).scored]
    add_reanalysis(folder, plan, "amended" if is_same_lock else "exploratory", changes)
