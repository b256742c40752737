"""What changed in who is called, how, and on which cells."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from resbench.model_spec import ModelSpec
from resbench.plan.hashes import model_meaning
from resbench.protocol.model import Protocol
from resbench.text import Json, counted, listing
from resbench.trail.diff.changes import Change, Keys, differing, from_to


def design_changes(old: Protocol, new: Protocol) -> Iterator[Change]:
    yield from _membership("model", ("models",), *([each.name for each in side.models] for side in (old, new)))
    yield from _speakers("model", old.models, new)
    yield from _membership("judge", ("judges",), *(sorted(each.name for each in side.judges) for side in (old, new)))
    yield from _speakers("judge", old.judges, new)
    was, now = _settings(old), _settings(new)
    for key in differing(was, now):
        yield Change(from_to(key, was[key], now[key]), tuple(key.split(".")))
    conditions = ([each.name for each in side.conditions] for side in (old, new))
    yield from _membership("condition", ("factors" if new.factors else "conditions",), *conditions)
    yield from _membership("scenario", ("scenarios",), old.scenarios.ids, new.scenarios.ids)
    turns = ([each.name for each in side.turns] for side in (old, new))
    yield from _membership("turn", ("presentation", "turns"), *turns)


def _settings(protocol: Protocol) -> Json:
    return {
        "seed": protocol.seed,
        "order": protocol.order,
        "repeats": protocol.repeats,
        "retries.attempts": protocol.attempts,
        "retries.invalid": protocol.retry_invalid,
    }


def _speakers(noun: str, old: Sequence[ModelSpec], protocol: Protocol) -> Iterator[Change]:
    new = protocol.models if noun == "model" else protocol.judges
    before = {model.name: model for model in old}
    pairs = [(before[model.name], model) for model in new if model.name in before]
    if len(old) == len(new) == 1:  # one in place of another is worth comparing too
        pairs = [(old[0], new[0])]
    for earlier, model in pairs:
        was, now = _flat(earlier), _flat(model)
        for key in differing(was, now):
            is_shared = key.startswith("request.") and model.request == protocol.request
            place = tuple(key.split(".", 1)) if is_shared else (f"{noun}s",)
            yield Change(from_to(f"{noun} {model.name}, {key}", was.get(key), now.get(key)), place)


def _flat(model: ModelSpec) -> Json:
    facts = model_meaning(model)
    del facts["name"]
    request = facts.pop("request")
    return facts | {f"request.{key}": "null" if value is None else value for key, value in request.items()}


def _membership(noun: str, place: Keys, old: Sequence[str], new: Sequence[str]) -> Iterator[Change]:
    before, after = set(old), set(new)
    removed, added = [name for name in old if name not in after], [name for name in new if name not in before]
    for verb, names in (("removed", removed), ("added", added)):
        if names:
            yield Change(f"{counted(len(names), noun)} {verb}: {listing(names)}", place)
    if [name for name in old if name in after] != [name for name in new if name in before]:
        yield Change(f"the order of the {noun}s changed, and with it the order of the calls", place)
