"""Reads --model, --judge, --participant, --request and --limit."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from resbench.adapters.services import IN_PROCESS
from resbench.adapters.settings import leaves
from resbench.model_spec import ModelSpec
from resbench.plan.adapting import moved
from resbench.plan.overrides import Models, Overrides
from resbench.problems import InputError, Problems, UsageError, suggest
from resbench.protocol.model import Protocol
from resbench.protocol.request_checks import setting_problems
from resbench.protocol.speakers import model_problems, split_provider
from resbench.source.strict_yaml import read_yaml
from resbench.text import Json, compact_json, listing

_STAND_IN = "simulated/random"
_SETTING = re.compile(r"(?:(?P<name>[^=]+):)?(?P<path>[\w-]+(?:\.[\w-]+)*)=(?P<value>.+)", re.DOTALL)


def choose_overrides(
    protocol: Protocol,
    models: Sequence[str] = (),
    judges: Sequence[str] = (),
    limit: int | None = None,
    participants: Sequence[str] = (),
    request: Sequence[str] = (),
) -> Overrides:
    """Reads the values of --model, --judge, --limit, --participant and --request. Raises `UsageError`."""
    lineup = _Lineup(protocol)
    lineup.replace_subjects(_as_list(models))
    lineup.replace_judges(_as_list(judges))
    lineup.replace_partners(_as_list(participants))
    if models and all(model.provider == "simulated" for model in lineup.subjects.values()):
        lineup.simulate_the_rest()
    for spelling in _as_list(request):
        lineup.change_setting(spelling)
    lineup.check()
    notes = lineup.notes
    if limit is not None:
        if limit < 1:
            raise UsageError("--limit must be 1 or more")
        total = len(protocol.scenarios.ids)
        notes.append(f"A pilot on a seeded sample of {min(limit, total):,} of {total:,} scenarios.")
    subjects = tuple(lineup.subjects.values())
    return Overrides(
        models=subjects if models else _if_changed(lineup.subjects, protocol.models),
        judges=tuple(lineup.judges.values()) if judges else _if_changed(lineup.judges, protocol.judges),
        partners=_if_changed(lineup.partners, protocol.partners),
        limit=limit,
        is_sampled=limit is not None,
        notes=tuple(notes),
    )


class _Lineup:
    """The models of a run by name, as the options change them, with a note of each change."""

    def __init__(self, protocol: Protocol) -> None:
        self.protocol = protocol
        self.subjects = {model.name: model for model in protocol.models}
        self.judges = {model.name: model for model in protocol.judges}
        self.partners = {model.name: model for model in protocol.partners}
        self.notes: list[str] = []
        self._chosen_judges: set[str] = set()
        self._chosen_partners: set[str] = set()

    def replace_subjects(self, spellings: Sequence[str]) -> None:
        if not spellings:
            return
        self.notes.append(f"Ran {listing(spellings)} in place of {listing(self.subjects)}.")
        written = self.subjects
        wanted = [_split(spelling) for spelling in spellings]
        self.subjects = {}
        for name, provider, model in wanted:
            same = next((each for each in written.values() if (each.provider, each.model) == (provider, model)), None)
            old = written.get(name or "") or same or self._usual_subject()
            if name is None and same:
                name = same.name
            elif name is None:
                is_shared = sum(other == model for _, _, other in wanted) > 1
                name = f"{provider}/{model}" if is_shared else model
            if name in self.subjects:
                raise UsageError("--model names one model twice; tell them apart with NAME=PROVIDER/MODEL")
            self.subjects[name] = self._move(old, name, provider, model)

    def replace_judges(self, spellings: Sequence[str]) -> None:
        for spelling in spellings:
            name, provider, model = _split(spelling)
            if not self.judges or (name is not None and name not in self.judges):
                advice = suggest(name or "", self.judges)
                raise UsageError(f"--judge {spelling}: the protocol has no such judge; {advice}")
            for each in [name] if name else list(self.judges):
                old = self.judges[each]
                self.notes.append(f"Judge {each} was {provider}/{model} in place of {old.model}.")
                self.judges[each] = self._move(old, each, provider, model)
                self._chosen_judges.add(each)

    def replace_partners(self, spellings: Sequence[str]) -> None:
        for spelling in spellings:
            declared = [partner.name for partner in self.protocol.presentation.partners]
            name, provider, model = _split(spelling)
            if name not in declared:
                advice = suggest(name or "", declared) if name or not declared else f"write {declared[0]}={spelling}"
                raise UsageError(f"--participant {spelling}: the protocol has no such participant; {advice}")
            assert name
            old = self.partners.get(name)
            replaced = old.model if old else "the model under test"
            self.notes.append(f"Participant {name} was {provider}/{model} in place of {replaced}.")
            self.partners[name] = self._move(old or self._usual_subject(), name, provider, model)
            self._chosen_partners.add(name)

    def simulate_the_rest(self) -> None:
        """A rehearsal sends nothing, unless the command itself names another model."""
        self.replace_judges(_stand_ins(self.judges, self._chosen_judges))
        self.replace_partners(_stand_ins(self.partners, self._chosen_partners))

    def change_setting(self, spelling: str) -> None:
        """`[NAME:]SETTING=VALUE`, which without a name is for every model under test."""
        match = _SETTING.fullmatch(spelling)
        if not match:
            raise UsageError(f"--request {spelling}: write SETTING=VALUE, as max_tokens=2000 or effort=null")
        name = match["name"]
        path = match["path"]
        value = _read_value(spelling, match["value"])
        everyone = (self.subjects, self.partners, self.judges)
        if name is None:
            targets = [(self.subjects, each) for each in self.subjects]
        else:
            targets = [(group, name) for group in everyone if name in group]
        if not targets:
            advice = suggest(name, [each for group in everyone for each in group])
            raise UsageError(f"--request {spelling}: no model, participant or judge is called '{name}'; {advice}")
        for group, each in targets:
            old = group[each]
            group[each] = replace(old, request=old.with_settings({path: value}))
            self._note_settings(old, group[each])

    def check(self) -> None:
        """Raises `UsageError` for the first changed model that cannot be called as it now is."""
        written = (*self.protocol.models, *self.protocol.judges, *self.protocol.partners)
        for model in (*self.subjects.values(), *self.partners.values(), *self.judges.values()):
            if model in written:
                continue
            for problem in model_problems(model, self.protocol.place):
                raise UsageError(f"{model.provider}/{model.model}: {problem.message}; {problem.fix}")
            for each in setting_problems(model, model.request):
                if each.since is None or not self._is_refused_already():
                    advice = f"{each.fix} (for one run, --request SETTING=VALUE changes a setting)"
                    raise UsageError(f"{model.provider}/{model.model}: {each.message}; {advice}")

    def _is_refused_already(self) -> bool:
        """Whether the protocol's own settings meet a newer refusal, which stops a new run but not a resumed one."""
        for written in (*self.protocol.models, *self.protocol.judges):
            if any(each.since for each in setting_problems(written, written.request)):
                return True
        return False

    def _usual_subject(self) -> ModelSpec:
        first = self.protocol.models[0]
        if self.protocol.request is None:
            return first
        return replace(first, request=self.protocol.request)

    def _move(self, old: ModelSpec, name: str, provider: str, model: str) -> ModelSpec:
        new = moved(old, name, provider, model, self.protocol.conventions)
        if new.history != old.history:
            self.notes.append(f"{name}: history was resend in place of {old.history}.")
        if new.api != old.api and provider not in IN_PROCESS:
            self.notes.append(f"{name}: the API was {new.api} in place of {old.api}.")
        self._note_settings(old, new)
        return new

    def _note_settings(self, old: ModelSpec, new: ModelSpec) -> None:
        if new.request != old.request:
            changes = _setting_changes(old.request, new.request)
            self.notes.append(f"{new.name}: {', '.join(changes)}.")


def _setting_changes(old: Json, new: Json) -> list[str]:
    """Only the settings that differ."""
    before = dict(leaves(old))
    after = dict(leaves(new))
    changes = []
    for path, value in after.items():
        if path not in before:
            changes.append(f"{path} was set to {compact_json(value)}")
        elif value != before[path]:
            changes.append(f"{path} was {compact_json(value)} in place of {compact_json(before[path])}")
    for path, value in before.items():
        if path not in after:
            changes.append(f"{path} ({compact_json(value)}) was left out")
    return changes


def _as_list(spellings: Sequence[str]) -> Sequence[str]:
    return [spellings] if isinstance(spellings, str) else spellings


def _split(spelling: str) -> tuple[str | None, str, str]:
    """The three parts of `[NAME=][PROVIDER/]MODEL`."""
    match = re.fullmatch(r"(?:([^=/]+)=)?(.*)", spelling, re.DOTALL)
    assert match
    return match[1], *split_provider(match[2])


def _stand_ins(models: dict[str, ModelSpec], chosen: set[str]) -> list[str]:
    names = [name for name, model in models.items() if name not in chosen and model.provider != "simulated"]
    return [f"{name}={_STAND_IN}" for name in names]


def _read_value(spelling: str, text: str) -> Any:
    """A value as a protocol would read it."""
    problems = Problems()
    try:
        root = read_yaml(f"value: {text}", "--request", problems)
        problems.raise_if_any()
    except InputError as error:
        raise UsageError(f"--request {spelling}: {error.problems[0].message}; write the value as in YAML") from None
    return root.value["value"]


def _if_changed(models: dict[str, ModelSpec], written: Models) -> Models | None:
    now = tuple(models.values())
    return None if now == written else now
