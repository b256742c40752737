"""A study as one command asks to run it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from resbench import version
from resbench.plan.build import stored_plan
from resbench.plan.identity import meaning_of, reads_alike
from resbench.plan.override_options import choose_overrides
from resbench.plan.overrides import Overrides, apply_overrides
from resbench.plan.plan import Plan, Shard
from resbench.protocol.conventions import HASH_FORMAT
from resbench.protocol.model import Protocol
from resbench.protocol.wording import wording_of
from resbench.store.disk import file_hashes
from resbench.store.manifest import Manifest
from resbench.store.opening import open_folder
from resbench.text import listing
from resbench.trail.history import History
from resbench.trail.lock import Lock


@dataclass(frozen=True)
class OverrideOptions:
    """The options that change a protocol for one run, as they were typed."""

    models: Sequence[str] = ()
    judges: Sequence[str] = ()
    limit: int | None = None
    participants: Sequence[str] = ()
    request: Sequence[str] = ()

    def overrides_of(self, protocol: Protocol) -> Overrides:
        """The overrides that these options make in a protocol."""
        return choose_overrides(protocol, self.models, self.judges, self.limit, self.participants, self.request)


@dataclass(frozen=True)
class RunRequest:
    """A protocol that matches its lock, if it has one, with the command's options and shard."""

    file: Path
    study: Plan
    lock: Lock | None
    options: OverrideOptions = field(default_factory=OverrideOptions)
    shard: Shard | None = None

    @cached_property
    def history(self) -> History:
        """The study's other runs."""
        return History(self.file, self._registered)

    @cached_property
    def overrides(self) -> Overrides:
        """What the command changes in the protocol."""
        return self.options.overrides_of(self._registered.protocol)

    @cached_property
    def plan(self) -> Plan:
        """What a new run would collect."""
        return apply_overrides(self._registered, self.overrides)

    @cached_property
    def unfrozen_edit(self) -> str | None:
        """The deviation of a protocol whose title or notes differ from a lock of format 1, which left them free."""
        keys = edited_wording(self.lock, self.study) if self.lock else {}
        if not keys:
            return None
        return f"This wording was edited after the freeze: {listing(keys)}. The report does not print the edit."

    def plan_for(self, path: Path, manifest: Manifest) -> Plan | None:
        """The study under an existing run's conventions, or None if the run collects something else."""
        if manifest.own_shard != self.shard:
            return None
        study = self._study_under(manifest)
        if study is None:
            return None
        plan = self.plan
        if study is not self._registered or manifest.version != version.__version__:
            plan = apply_overrides(study, self._overrides_as_in(manifest, study.protocol))
        if plan.fingerprint != manifest.fingerprint:
            return None
        if manifest.pinned.hash_format != HASH_FORMAT:  # its fingerprint misses some changes
            ran = open_folder(path, plan, read=False).plan
            if meaning_of(ran).fingerprint != meaning_of(plan).fingerprint:
                return None
        return plan

    @property
    def _registered(self) -> Plan:
        """The study, in its lock's wording."""
        return self.lock.plan() if self.lock and self.unfrozen_edit else self.study

    def _study_under(self, manifest: Manifest) -> Plan | None:
        study = self._registered
        if reads_alike(self.plan.protocol, manifest.pinned):
            return study
        reread = stored_plan(study.protocol.files, manifest.pinned)
        if self.lock and meaning_of(reread).fingerprint != meaning_of(study).fingerprint:
            return None  # a lock's conventions are part of what was frozen
        return reread

    def _overrides_as_in(self, manifest: Manifest, protocol: Protocol) -> Overrides:
        """What these options came to in the version that began a run, which may have spelt settings otherwise."""
        stored = manifest.overrides
        asked = self.options.overrides_of(protocol)
        is_unedited = file_hashes(protocol.files.contents) == manifest.files
        if is_unedited and not self.options.request and _named(asked) == _named(stored):
            return stored
        return replace(asked, is_sampled=stored.is_sampled)


def edited_wording(lock: Lock, plan: Plan) -> dict[str, str]:
    """The lock's text for each title or note that a plan under it words otherwise. Only format 1 allows that."""
    if lock.conventions.hash_format == HASH_FORMAT or lock.is_copy_of(plan):
        return {}
    frozen = wording_of(lock.plan().protocol)
    edited = wording_of(plan.protocol)
    return {key: frozen.get(key, "") for key in frozen | edited if frozen.get(key) != edited.get(key)}


def _named(overrides: Overrides) -> list[object]:
    """The limit and the models, without their settings."""
    models = (*(overrides.models or ()), *(overrides.judges or ()), *(overrides.partners or ()))
    return [overrides.limit, *((model.name, model.provider, model.model) for model in models)]
