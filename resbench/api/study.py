"""A validated protocol, and what can be known of it without a call."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from resbench.analysis.validation import validated_plan
from resbench.api.gc_tuning import bulk_work
from resbench.plan.overrides import apply_overrides, choose_overrides
from resbench.plan.plan import Plan
from resbench.report.conversations import planned_cell
from resbench.source.files import DiskFiles
from resbench.text import Json, counted
from resbench.trail.lock import Lock

if TYPE_CHECKING:
    from resbench.engine.estimate import Estimate

PathLike = str | os.PathLike[str]


class Preview:
    """What a run would send."""

    def __init__(self, plan: Plan, deviations: Sequence[str]) -> None:
        self._plan = plan
        self.deviations = list(deviations)

    def __repr__(self) -> str:
        return f"<Preview of {counted(len(self), 'cell')}>"

    def __len__(self) -> int:
        return len(self._plan.order)

    def cells(self) -> Iterator[Json]:
        """Every cell with its rendered conversation, in execution order."""
        for position, cell in enumerate(self._plan.cells(), 1):
            yield {"position": position, **planned_cell(self._plan, cell)}

    @cached_property
    def estimates(self) -> list[Estimate]:
        """Calls, tokens and cost for each model and judge."""
        from resbench.engine.estimate import estimate

        return estimate(self._plan, self._plan.order)

    @property
    def calls(self) -> int:
        return sum(each.calls for each in self.estimates)

    @property
    def cost(self) -> float | None:
        """Estimated USD, or None if any price is unknown."""
        costs = [each.cost for each in self.estimates if each.cost is not None]
        return sum(costs) if len(costs) == len(self.estimates) else None


@dataclass(frozen=True, repr=False)
class Study:
    """A protocol that passed `validate`. It holds its files as they were when it was loaded."""

    path: Path
    _plan: Plan

    @property
    def id(self) -> str:
        return self._plan.protocol.id

    @property
    def fingerprint(self) -> str:
        return self._plan.fingerprint

    @property
    def analysis_hash(self) -> str:
        return self._plan.analysis_hash

    @property
    def is_frozen(self) -> bool:
        return self._lock() is not None

    @bulk_work()
    def plan(self, *, models: Sequence[str] = (), judges: Sequence[str] = (), limit: int | None = None) -> Preview:
        """What `execute` would send with these options."""
        departures = choose_overrides(self._plan.protocol, models, judges, limit)
        return Preview(apply_overrides(self._plan, departures), departures.notes)

    def describe(self) -> str:
        """The protocol as a prose preregistration, in Markdown."""
        from resbench.report.markdown import as_markdown
        from resbench.trail.describe.preregistration import describe_plan

        return as_markdown(describe_plan(self._plan, self._lock()))

    def _lock(self) -> Lock | None:
        """The lock as it is now. Raises if the protocol does not match it."""
        if (lock := Lock.find(self.path)) and not lock.matches(self._plan):
            from resbench.trail.freezing import hold_to_lock

            hold_to_lock(self._plan, lock)
        return lock

    def __repr__(self) -> str:
        return f"<Study {self.id}>"


@bulk_work()
def load_unchecked(path: PathLike) -> Study:
    """Validates all but the lock."""
    files = DiskFiles(Path(path))
    return Study(files.path, validated_plan(files))


def load(path: PathLike) -> Study:
    """Validates a protocol. Raises InputError, which lists every problem."""
    study = load_unchecked(path)
    study._lock()
    return study


def as_study(protocol: Study | PathLike) -> Study:
    return protocol if isinstance(protocol, Study) else load_unchecked(protocol)
