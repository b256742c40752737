"""How often each label would be given."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from resbench.analysis.power.estimate import Power, PowerOptions, check_options, estimate_power
from resbench.analysis.power.pilot import Pilot
from resbench.api.gc_tuning import bulk_work
from resbench.api.study import PathLike, Study, as_study

if TYPE_CHECKING:
    from resbench.api.run import Run


@bulk_work()
def power(
    protocol: Study | PathLike,
    *,
    assume: Mapping[str, float] | None = None,
    like: Run | PathLike | None = None,
    map: Mapping[str, str] | None = None,
    icc: float | None = None,
    failure_rate: float = 0.0,
    scenarios: int | Sequence[int] = (),
    target: Mapping[str, float] | None = None,
    simulations: int | None = None,
) -> Power:
    """Simulates the study from what is assumed of each condition, by resampling an earlier run, or from both.

    A key of `assume` is CONDITION for its accuracy, CONDITION.TURN.OPTION or CONDITION.TOOL for a chance or, with
    `like`, CONDITION.TURN for a mean. It may start with MODEL:, and * stands for the other conditions. `map` gives the
    earlier run's condition for each of the protocol's. `scenarios` lists other sizes to try, and `target` has labels
    with the probability for which the smallest size is to be found.
    """
    options = PowerOptions(
        assume=assume or {},
        mapping=map or {},
        icc=icc,
        failure_rate=failure_rate,
        scenarios=[scenarios] if isinstance(scenarios, int) else scenarios,
        target=target or {},
        simulations=simulations,
    )
    plan = as_study(protocol)._plan
    check_options(plan.protocol, options, has_pilot=like is not None)
    pilot = None
    if like is not None:
        from resbench.api.run import as_run

        run = as_run(like)
        run._require_ended("finish it first")
        folder = run._folder
        pilot = Pilot(folder.plan, folder.ledger.replies, folder.manifest.standing)
    return estimate_power(plan, options, pilot)
