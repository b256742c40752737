"""Checks a study's models before it is run."""

from __future__ import annotations

from collections.abc import Sequence

from resbench.api.study import PathLike, Study, as_study
from resbench.engine.doctor.diagnosing import diagnose
from resbench.engine.doctor.findings import Diagnosis
from resbench.plan.override_options import choose_overrides
from resbench.plan.overrides import apply_overrides


def doctor(
    protocol: Study | PathLike,
    *,
    models: Sequence[str] = (),
    judges: Sequence[str] = (),
    participants: Sequence[str] = (),
    request: Sequence[str] = (),
) -> Diagnosis:
    """Makes a few cheap calls to each model, and says what works, what is ignored and what to change.

    The calls hold none of the study's material and nothing is recorded, so the study's standing is not affected.
    """
    plan = as_study(protocol)._plan
    overrides = choose_overrides(plan.protocol, models, judges, None, participants, request)
    return diagnose(apply_overrides(plan, overrides))
