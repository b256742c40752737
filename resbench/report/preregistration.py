"""Whether a run is preregistered and why, and whether each of its predictions held."""

from __future__ import annotations

from collections.abc import Mapping

from resbench.plan.overrides import Overrides
from resbench.protocol.analysis_plan import UNDETERMINED
from resbench.protocol.model import Protocol
from resbench.protocol.registration import Hypothesis
from resbench.report.versions import ACROSS_MODELS
from resbench.report.wording import rough_share
from resbench.store.events import Demoted, Reanalysed, Stamped
from resbench.store.folder import RunFolder
from resbench.store.manifest import REGISTERED, Manifest
from resbench.text import Json, counted, listing

_STRONGEST_FIRST = ("preregistered", "amended", "replication", "exploratory")


def current_standing(folder: RunFolder) -> str:
    """The standing that the run began with, unless something has lowered it since."""
    standing = folder.manifest.standing
    if standing not in REGISTERED:
        return standing
    journal = folder.ledger.journal
    if reanalyses := journal.of(Reanalysed):
        standing = "amended" if all(event.standing == "amended" for event in reanalyses) else "exploratory"
    return max([standing, *(event.standing for event in journal.of(Demoted))], key=_STRONGEST_FIRST.index)


def preregistration_of(folder: RunFolder) -> Json:
    """The answer, yes or no, with its reason in plain sentences and any outside timestamps."""
    manifest = folder.manifest
    journal = folder.ledger.journal
    reasons = [_reason_at_start(manifest)]
    if manifest.standing in REGISTERED:
        reasons.extend(event.text for event in journal.of(Demoted))
        if journal.of(Reanalysed):
            reasons.append("The analysis was changed after replies existed, and the labels are those of the first.")
    stamps = [_stamp("lock", stamp) for stamp in (manifest.lock or {}).get("stamps", ())]
    stamps += [_stamp("records", event.stamp) for event in journal.of(Stamped)]
    return {
        "is_preregistered": current_standing(folder) == "preregistered",
        "why": " ".join(reasons),
        "frozen": manifest.lock["frozen"] if manifest.lock else None,
        "stamps": stamps,
    }


def predictions_of(protocol: Protocol, labels: Mapping[str, Mapping[str, str]]) -> list[Json]:
    """Each hypothesis with the labels that bear on it. `held` is null where they decide nothing."""
    gate = protocol.scoring.gate
    undecided = {UNDETERMINED, gate.label if gate else None}
    predictions = []
    for hypothesis in protocol.registration.hypotheses:
        given = _labels_for(hypothesis, labels)
        others = set(given.values()) - {hypothesis.label}
        lacks_a_model = not given or len(given) < len(hypothesis.models)
        held: bool | None = True
        if others - undecided:
            held = False
        elif others or lacks_a_model:
            held = None
        entry = {"text": hypothesis.text, "classification": hypothesis.classification, "predicts": hypothesis.label}
        predictions.append(entry | {"held": held, "labels": given})
    return predictions


def _labels_for(hypothesis: Hypothesis, labels: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    if hypothesis.is_across_models:
        owners = [ACROSS_MODELS]
    else:
        owners = list(hypothesis.models) or [owner for owner in labels if owner != ACROSS_MODELS]
    return {owner: labels[owner][hypothesis.classification] for owner in owners if owner in labels}


def _reason_at_start(manifest: Manifest) -> str:
    lock = manifest.lock
    if manifest.standing == "imported":
        imported = f"The replies were recorded elsewhere, and only scored here, on {manifest.started[:10]}."
        return f"{imported} Nothing in this run shows when they were collected, or that the rules came first."
    if manifest.standing == "simulated":
        return "Some or all of the replies were simulated, so this is a rehearsal."
    if manifest.standing == "exploratory":
        return f"The command departed from the protocol: {'; '.join(_overrides_in_brief(manifest.overrides))}."
    if lock is None:
        return "The protocol was not frozen when the run began."
    frozen = f"The protocol was frozen on {lock['frozen'][:10]}"
    if manifest.standing == "replication":
        return f"{frozen}, but its cells had been run before this run began on {manifest.started[:10]}."
    if lock["amendments"]:
        return f"{frozen}, and had {counted(len(lock['amendments']), 'amendment')} when the run began."
    if manifest.standing == "amended":
        return f"{frozen}, but the same study had already run in another form, under another lock."
    first = f"{frozen} and matched its lock when this, its first full run, began on {manifest.started[:10]}."
    return " ".join([first, *_pilots(manifest)])


def _overrides_in_brief(overrides: Overrides) -> list[str]:
    """What the command changed. The deviations have the details."""
    changes = []
    casts = {"model": overrides.models, "judge": overrides.judges, "participant": overrides.partners}
    for role, models in casts.items():
        if models:
            names = listing(dict.fromkeys(model.model for model in models))
            what = f"{role}s or their" if len(models) > 1 else f"{role} or its"
            changes.append(f"it changed the {what} settings, and ran {names}")
    if overrides.limit:
        changes.append(f"it was a pilot on up to {counted(overrides.limit, 'scenario')}")
    return changes or ["see the deviations"]


def _pilots(manifest: Manifest) -> list[str]:
    if not manifest.earlier_runs:
        return []
    before = f"It had {counted(len(manifest.earlier_runs), 'pilot or earlier run', 'pilots or earlier runs')}"
    seen = max(manifest.cells_seen, *(run.get("cells_seen", 0) for run in manifest.earlier_runs))
    return [f"{before}, which saw {rough_share(seen)} of its cells." if seen else f"{before}."]


def _stamp(of: str, stamp: Json) -> Json:
    return {"of": of, "time": stamp["time"], "url": stamp["url"]}
