"""A validated protocol, and what can be known of it without a call."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from resbench.analysis.validation import checked_plan
from resbench.api.gc_tuning import bulk_work
from resbench.plan.override_options import choose_overrides
from resbench.plan.overrides import apply_overrides
from resbench.plan.plan import Plan
from resbench.problems import InputError, Problem, UsageError, suggest
from resbench.protocol.conventions import TODAY
from resbench.source.files import DiskFiles
from resbench.text import Json, counted
from resbench.trail.lock import Lock

if TYPE_CHECKING:
    from resbench.analysis.power.estimate import Power
    from resbench.engine.estimate import CostEstimate

PathLike = str | os.PathLike[str]


class Preview:
    """What a run would send."""

    def __init__(self, plan: Plan, deviations: Sequence[str]) -> None:
        self._plan = plan
        self.deviations = list(deviations)

    def __repr__(self) -> str:
        return f"<Preview of {counted(len(self), 'cell')}>"

    def __len__(self) -> int:
        return self._plan.count

    def cells(self) -> Iterator[Json]:
        """Every cell with its rendered conversation, in execution order."""
        from resbench.report.conversations import planned_cell

        for position, cell in enumerate(self._plan.cells(), 1):
            yield {"position": position, **planned_cell(self._plan, cell)}

    @cached_property
    def estimates(self) -> list[CostEstimate]:
        """Calls, tokens and cost for each participant."""
        from resbench.engine.estimate import estimate

        return estimate(self._plan, self._plan.order)

    @property
    def calls(self) -> int:
        """How many there would be, retries aside."""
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
    _faults: Sequence[Problem] = ()  # what only later versions refuse; they stop a freeze or a new run, and no more

    @property
    def id(self) -> str:
        """The protocol's own."""
        return self._plan.protocol.id

    @property
    def fingerprint(self) -> str:
        """The hash of what is collected."""
        return self._plan.fingerprint

    @property
    def analysis_hash(self) -> str:
        """The hash of how it is scored."""
        return self._plan.analysis_hash

    @property
    def is_frozen(self) -> bool:
        """Whether it has a lock."""
        return self._lock() is not None

    @bulk_work()
    def plan(
        self,
        *,
        models: Sequence[str] = (),
        judges: Sequence[str] = (),
        participants: Sequence[str] = (),
        request: Sequence[str] = (),
        limit: int | None = None,
    ) -> Preview:
        """What `execute` would send with these options."""
        overrides = choose_overrides(self._plan.protocol, models, judges, limit, participants, request)
        return Preview(apply_overrides(self._plan, overrides), overrides.notes)

    def describe(self, *, form: str | None = None, power: Power | None = None) -> str:
        """The protocol as a prose preregistration, in Markdown.

        `form` is "aspredicted" or "osf", to follow that registry's questions. `power` is what `resbench.power` gave.
        """
        from resbench.report.markdown import as_markdown
        from resbench.trail.describe.preregistration import FORMS, Described, describe_plan
        from resbench.trail.request import edited_wording

        if form is not None and form not in FORMS:
            raise UsageError(f"there is no form '{form}'; {suggest(form, FORMS)}")
        lock = self._lock()
        plan = self._plan
        if lock and edited_wording(lock, plan):
            plan = lock.plan()
        return as_markdown(describe_plan(Described(plan, lock, power), form))

    def _lock(self) -> Lock | None:
        """The lock as it is now. Raises if the protocol does not match it."""
        lock = Lock.find(self.path)
        if lock and not lock.matches(self._plan):
            from resbench.trail.freezing import refuse_changes

            raise refuse_changes(self._plan, lock)
        return lock

    def _refuse_faults(self) -> None:
        if self._faults:
            raise InputError(self._faults)

    def __repr__(self) -> str:
        return f"<Study {self.id}>"


def load(path: PathLike) -> Study:
    """Validates a protocol. Raises InputError, which lists every problem."""
    study = as_study(path)
    study._refuse_faults()
    study._lock()
    return study


@bulk_work()
def as_study(protocol: Study | PathLike) -> Study:
    """A study that can at least be read and resumed. It is not yet held to its lock."""
    if isinstance(protocol, Study):
        return protocol
    files = DiskFiles(Path(protocol))
    lock = Lock.find(files.path)
    plan, faults = checked_plan(files, lock.conventions if lock else TODAY)
    return Study(files.path, plan, faults)
