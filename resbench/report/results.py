"""Assembles results.json from a run's folder."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NotRequired, TypedDict

from resbench import version
from resbench.analysis.scores import Scores
from resbench.plan.participant import Participant
from resbench.plan.plan import Plan
from resbench.protocol.model import Protocol
from resbench.report.changed_methods import changed_methods, faults_of, methods_changed_since
from resbench.report.deviations import deviations_of
from resbench.report.preregistration import current_standing, predictions_of, preregistration_of
from resbench.report.progress import add_spend, interim_counts, progress_of, usage_of
from resbench.report.versions import ACROSS_MODELS, Difference, Keys, compare_scores
from resbench.store.events import Amended, Merged, Unconfirmed
from resbench.store.folder import RunFolder
from resbench.store.opening import reanalyses
from resbench.store.stored_results import earlier_results
from resbench.text import Json

FORMAT = 1  # keys are only ever added

Status = Literal["complete", "incomplete", "closed"]


class Results(TypedDict):
    """What results.json holds. While `status` is incomplete, `models` has only progress and cost."""

    format: int
    status: Status
    standing: str
    preregistration: Json
    deviations: list[str]
    amendments: list[Json]
    faults: list[str]
    changed_methods: list[str]
    protocol: Json
    hypotheses: list[Json]
    progress: Json
    models: dict[str, Json]
    across_models: NotRequired[Json]
    reanalyses: list[Json]
    usage: Json
    provenance: Json


@dataclass(frozen=True)
class StoredAnalysis:
    """An analysis whose labels an earlier version gave, and where today's values differ from those that it stored."""

    keys: Keys  # where it stands in the stored file
    plan: Plan
    scores: Json
    differences: list[Difference]


class Scored:
    """A run's results, with what they were worked out from. With `peek`, an unfinished run gets its metrics."""

    def __init__(self, folder: RunFolder, peek: bool = False) -> None:
        self.folder = folder
        self.scores: Scores | None = None  # of the first analysis, by today's methods
        self.stored_analyses: list[StoredAnalysis] = []
        self._progress = progress_of(folder)
        self._status = _status(folder, self._progress)
        self._has_ended = self._status != "incomplete"
        earlier = earlier_results(folder) if self._has_ended else None
        self.earlier = earlier if earlier and earlier.has_ended else None  # the results whose labels stand
        self._reanalyses = list(self._score_reanalyses()) if self._has_ended else []
        if self._has_ended or peek:
            self._first = self._score_first_analysis()
        else:
            self._first = {"models": interim_counts(folder)}
            add_spend(folder, self._first["models"])

    @cached_property
    def results(self) -> Results:
        """What results.json is to hold."""
        folder = self.folder
        amended_since = [event.amendment for event in folder.ledger.journal.of(Amended)]
        results = Results(
            format=FORMAT,
            status=self._status,
            standing=current_standing(folder),
            preregistration=preregistration_of(folder),
            deviations=[*deviations_of(folder), *self._unexplained()],
            amendments=[*(folder.manifest.lock or {}).get("amendments", ()), *amended_since],
            faults=faults_of(folder),
            changed_methods=changed_methods(folder),
            protocol=_about(folder.plan.protocol),
            hypotheses=predictions_of(folder.plan.protocol, labels_of(self._first)),
            progress=self._progress,
            models=self._first["models"],
            reanalyses=self._reanalyses,
            usage=usage_of(folder),
            provenance=_provenance(folder, str(self.earlier.version) if self.earlier else version.__version__),
        )
        if ACROSS_MODELS in self._first:
            results["across_models"] = self._first[ACROSS_MODELS]
        return results

    def _score_first_analysis(self) -> Json:
        plan = self.folder.plan
        self.scores = Scores(plan, self.folder.ledger.replies, ended=self._has_ended)
        today = _summary(plan, self.scores, self._has_ended)
        add_spend(self.folder, today["models"])
        if self.earlier is None:
            return today
        kept = self._as_first_given((), plan, self.earlier.content, today)
        if kept is not today:
            about = {
                "cause": "version",
                "version": version.__version__,
                "at": "",  # it is computed afresh each time
                "standing": current_standing(self.folder),
                "analysis_hash": plan.analysis_hash,
                "changes": methods_changed_since(str(self.earlier.version), plan.protocol),
            }
            self._reanalyses.append(about | today)
        return kept

    def _score_reanalyses(self) -> Iterator[Json]:
        stored = self.earlier.content["reanalyses"] if self.earlier else []
        for number, (event, plan) in enumerate(reanalyses(self.folder)):
            scores = _summary(plan, Scores(plan, self.folder.ledger.replies, ended=True), with_labels=True)
            if number < len(stored) and stored[number].get("cause", "analysis") == "analysis":
                scores = self._as_first_given(("reanalyses", str(number)), plan, stored[number], scores)
            about = {"at": event.at, "standing": event.standing, "analysis_hash": event.analysis_hash}
            yield {"cause": "analysis", **about, "changes": event.changes, **scores}

    def _as_first_given(self, keys: Keys, plan: Plan, stored: Json, today: Json) -> Json:
        """Today's scores if they agree with the stored ones, which otherwise stay the result."""
        assert self.earlier
        differences = compare_scores(self.folder, plan, stored, today, str(self.earlier.version))
        self.stored_analyses.append(StoredAnalysis(keys, plan, stored, differences))
        if not differences:
            return today
        return {key: stored[key] for key in ("models", ACROSS_MODELS) if key in stored}

    def _unexplained(self) -> Iterator[str]:
        """A deviation, if stored values differ from today's and no change of method accounts for it."""
        if any(not each.has_cause for analysis in self.stored_analyses for each in analysis.differences):
            assert self.earlier
            yield (
                f"The results that resbench {self.earlier.version} stored differ from what the records give, where no"
                " method has changed. Do not rely on them; `resbench verify` names each place."
            )


def labels_of(scores: Results | Json) -> dict[str, dict[str, str]]:
    """By model, then by classification. Labels across models stand under 'across_models'."""
    owners = dict(scores["models"])
    if "across_models" in scores:
        owners[ACROSS_MODELS] = scores["across_models"]
    labels = {}
    for name, owner in owners.items():
        if "classifications" in owner:
            labels[name] = {key: verdict["label"] for key, verdict in owner["classifications"].items()}
    return labels


def _status(folder: RunFolder, progress: Json) -> Status:
    if folder.ledger.is_closed:
        return "closed"
    # A shard that happens to hold every set is still not the run: only `merge` makes that.
    if progress["finished"] == progress["planned"] and not folder.manifest.shard:
        return "complete"
    return "incomplete"


def _summary(plan: Plan, scores: Scores, with_labels: bool) -> Json:
    """The scores as results.json holds them."""
    summary: Json = {"models": {}}
    for number, model in enumerate(plan.protocol.models):
        summary["models"][model.name] = scores.of_model(number, with_labels)
    if with_labels and (across := scores.across_models()):
        summary[ACROSS_MODELS] = across
    return summary


def _about(protocol: Protocol) -> Json:
    prose = protocol.prose
    return {
        "id": protocol.id,
        "title": prose.title,
        "question": prose.question,
        "claim_ceiling": prose.claim_ceiling,
        "notes": prose.notes,
        "primary": list(protocol.registration.primary),
        "sample_size": protocol.registration.sample_size,
        "thresholds": dict(protocol.scoring.thresholds),
        "checks": [{"claim": check.wording, "note": check.note.strip()} for check in protocol.checks],
    }


def _provenance(folder: RunFolder, labels_by: str) -> Json:
    manifest = folder.manifest
    journal = folder.ledger.journal
    return {
        "run": manifest.run,
        "started": manifest.started,
        "fingerprint": manifest.fingerprint,
        "analysis_hash": manifest.analysis_hash,
        "git": manifest.git,
        "earlier_runs": manifest.earlier_runs,
        "last_call": folder.ledger.provenance.last_call or None,
        "frozen": manifest.lock["frozen"] if manifest.lock else None,
        "seed": folder.plan.protocol.seed,
        "speakers": [_speaker(folder, participant) for participant in folder.plan.participants],
        "shards": [shard for event in journal.of(Merged) for shard in event.shards],
        "unconfirmed": list(dict.fromkeys(event.text for event in journal.of(Unconfirmed))),
        "records": {"count": folder.records.count, "hash": folder.records.head},
        "run_by": manifest.versions,
        "scored_by": version.__version__,
        "labels_by": labels_by,
    }


def _speaker(folder: RunFolder, participant: Participant) -> Json:
    model = participant.model
    key = (participant.role, participant.name)
    provenance = folder.ledger.provenance
    speaker = {
        "name": participant.name,
        "provider": model.provider,
        "model": model.model,
        "request": model.request,
        "role": participant.role,
        "api": model.api,
        "history": "previous_response_id" if model.chains else "resend",
        "base_url": folder.manifest.endpoints.get(model.provider, {}).get("base_url"),
        "resolved": sorted(provenance.resolved.get(key, ())),
    }
    if hosts := provenance.hosts.get(key):
        speaker["hosts"] = dict(sorted(hosts.items()))
    return speaker
