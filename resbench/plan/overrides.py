"""What the operator changes about a protocol for one run: its models, their settings, or a pilot's size."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from resbench.model_spec import ModelSpec
from resbench.plan.plan import Plan
from resbench.plan.rehearsal import rehearse
from resbench.plan.rendering import Rendering
from resbench.plan.speaker_checks import check_speakers
from resbench.problems import Problems
from resbench.protocol.design import Scenarios
from resbench.protocol.model import Protocol
from resbench.text import Json, compact_json, sha256

Models = tuple[ModelSpec, ...]


@dataclass(frozen=True)
class Overrides:
    """The models that replace the protocol's, the size of a pilot, and the sentences that report each change."""

    models: Models | None = None
    judges: Models | None = None
    limit: int | None = None
    notes: tuple[str, ...] = ()
    partners: Models | None = None
    # False in a pilot of release 0.1.0, which took the first rows. The same command must still resume it.
    is_sampled: bool = field(default=False, compare=False)
    is_stored: bool = field(default=False, compare=False)  # read from a run, and not from a command

    def __bool__(self) -> bool:
        return bool(self.models or self.judges or self.partners or self.limit)

    def as_stored(self) -> Json:
        """What a manifest keeps. A key that release 0.1.0 did not have appears only where it is used."""
        stored: Json = {
            "models": _stored(self.models),
            "judges": _stored(self.judges),
            "limit": self.limit,
            "notes": list(self.notes),
        }
        if self.partners:
            stored["partners"] = _stored(self.partners)
        if self.is_sampled:
            stored["sampled"] = True
        return stored

    @staticmethod
    def from_stored(stored: Json) -> Overrides:
        """Reads what `as_stored` gave, or what release 0.1.0 kept."""
        return Overrides(
            models=_restored(stored.get("models")),
            judges=_restored(stored.get("judges")),
            partners=_restored(stored.get("partners")),
            limit=stored.get("limit"),
            is_sampled=bool(stored.get("sampled")),
            is_stored=True,
            notes=tuple(stored.get("notes", ())),
        )


def apply_overrides(plan: Plan, overrides: Overrides) -> Plan:
    """The plan that a run with these overrides carries out."""
    if not overrides:
        return plan
    protocol = plan.protocol
    rendering = plan.rendering
    if overrides.models:
        variables = {model.name: model.variables for model in protocol.models}
        models = tuple(replace(model, variables=variables.get(model.name, {})) for model in overrides.models)
        protocol = replace(protocol, models=models)
    if overrides.judges:
        protocol = replace(protocol, judges=overrides.judges)
    if overrides.partners:
        protocol = replace(protocol, partners=overrides.partners)
    if overrides.limit:
        protocol = replace(protocol, scenarios=_pilot_scenarios(protocol, overrides.limit, overrides.is_sampled))
        rendering = Rendering(protocol)
    changed = Plan(protocol, rendering)
    if overrides.is_stored:
        return changed  # they were checked when their run began, and a later refusal must not lock it away
    problems = _speaker_problems(changed)
    # A newer refusal that the protocol has already is dealt with there: it stops a new run, but not a resumed one.
    if len(problems) or (problems.first() and not _speaker_problems(plan).first()):
        problems.raise_if_any()
    return changed


def _speaker_problems(plan: Plan) -> Problems:
    problems = Problems()
    check_speakers(plan, problems)
    if plan.protocol.presentation.has_call_settings:
        with problems.gathering():
            rehearse(plan, problems)  # which checks each of their values against each model
    return problems


def _pilot_scenarios(protocol: Protocol, limit: int, is_sampled: bool) -> Scenarios:
    """A sample in the order of the file. It follows from the seed and the ids, and a larger one holds a smaller."""
    scenarios = protocol.scenarios
    numbers = list(range(len(scenarios.ids)))
    if is_sampled:
        numbers.sort(key=lambda number: sha256(compact_json([protocol.seed, "limit", scenarios.ids[number]]).encode()))
    return scenarios.subset(sorted(numbers[:limit]))


def _stored(models: Models | None) -> list[Json] | None:
    return [model.canonical() for model in models] if models else None


def _restored(stored: list[Json] | None) -> Models | None:
    return tuple(map(ModelSpec.from_stored, stored)) if stored else None
