"""What changed in who is called, how, and on which cells."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from resbench.model_spec import ModelSpec
from resbench.plan.hashes import model_meaning
from resbench.protocol.design import Condition
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import Turn
from resbench.text import Json, counted, listing
from resbench.trail.diff.changes import Change, Keys, differing, from_to


def design_changes(old: Protocol, new: Protocol) -> Iterator[Change]:
    """The models and their settings, the seed and order, and which conditions, scenarios and turns there are."""
    yield from _membership("model", ("models",), _names(old.models), _names(new.models))
    yield from _model_changes("model", old.models, new.models, new.request)
    yield from _membership("judge", ("judges",), sorted(_names(old.judges)), sorted(_names(new.judges)))
    yield from _model_changes("judge", old.judges, new.judges, new.request)
    partners = sorted(_names(old.partners)), sorted(_names(new.partners))
    yield from _membership("participant's own model", ("participants",), *partners)
    yield from _model_changes("participant", old.partners, new.partners, new.request)
    was = _settings(old)
    now = _settings(new)
    for key in differing(was, now):
        yield Change(from_to(key, was[key], now[key]), tuple(key.split(".")))
    conditions_key = "factors" if new.factors else "conditions"
    yield from _membership("condition", (conditions_key,), _names(old.conditions), _names(new.conditions))
    yield from _membership("scenario", ("scenarios",), old.scenarios.ids, new.scenarios.ids)
    yield from _membership("turn", ("presentation", "turns"), _names(old.turns), _names(new.turns))


def _names(named: Sequence[ModelSpec | Condition | Turn]) -> list[str]:
    return [each.name for each in named]


def _settings(protocol: Protocol) -> Json:
    return {
        "seed": protocol.seed,
        "order": protocol.order,
        "repeats": protocol.repeats,
        "retries.attempts": protocol.attempts,
        "retries.invalid": protocol.retry_invalid,
    }


def _model_changes(
    noun: str, old: Sequence[ModelSpec], new: Sequence[ModelSpec], shared_request: Json | None
) -> Iterator[Change]:
    before = {model.name: model for model in old}
    pairs = [(before[model.name], model) for model in new if model.name in before]
    if len(old) == len(new) == 1:  # one in place of another is worth comparing too
        pairs = [(old[0], new[0])]
    for earlier, model in pairs:
        was = _flat(earlier)
        now = _flat(model)
        for key in differing(was, now):
            is_shared = key.startswith("request.") and model.request == shared_request
            place = tuple(key.split(".", 1)) if is_shared else (f"{noun}s",)
            yield Change(from_to(f"{noun} {model.name}, {key}", was.get(key), now.get(key)), place)


def _flat(model: ModelSpec) -> Json:
    facts = model_meaning(model)
    del facts["name"]
    request = facts.pop("request")
    return facts | {f"request.{key}": "null" if value is None else value for key, value in request.items()}


def _membership(noun: str, place: Keys, old: Sequence[str], new: Sequence[str]) -> Iterator[Change]:
    before = set(old)
    after = set(new)
    removed = [name for name in old if name not in after]
    added = [name for name in new if name not in before]
    for verb, names in (("removed", removed), ("added", added)):
        if names:
            yield Change(f"{counted(len(names), noun)} {verb}: {listing(names)}", place)
    if [name for name in old if name in after] != [name for name in new if name in before]:
        yield Change(f"the order of the {noun}s changed, and with it the order of the calls", place)
