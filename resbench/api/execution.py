"""Runs a protocol, or scores replies that were recorded elsewhere."""

from __future__ import annotations

import math
import os
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from resbench.api.gc_tuning import bulk_work
from resbench.api.run import Run
from resbench.api.study import PathLike, Study, as_study
from resbench.engine.driver import INTERRUPTED
from resbench.engine.execution import Execution, is_worth_keeping
from resbench.engine.options import RunOptions
from resbench.engine.progress import Progress
from resbench.engine.recorder import disk_full
from resbench.plan.plan import Plan, Shard
from resbench.problems import Place, ResbenchError, UsageError
from resbench.providers.base import Pause
from resbench.source.files import MAX_DATA, DiskFiles
from resbench.store.importing import read_answers
from resbench.text import read_duration
from resbench.trail import stamps
from resbench.trail.request import OverrideOptions, RunRequest
from resbench.trail.starting import RunClaim


class Paused(ResbenchError):
    """The run stopped with cells still to run. The same call resumes it."""

    def __init__(self, pause: Pause, run: Run | None) -> None:
        super().__init__(str(pause))
        self.cause = pause.cause
        self.message = pause.message
        self.fix = pause.fix
        self.run = run  # None if nothing could be sent


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped the run, after the calls in flight were recorded."""

    def __init__(self, run: Run | None) -> None:
        self.run = run


@bulk_work()
def execute(
    protocol: Study | PathLike,
    *,
    out: PathLike | None = None,
    models: Sequence[str] = (),
    judges: Sequence[str] = (),
    participants: Sequence[str] = (),
    request: Sequence[str] = (),
    limit: int | None = None,
    concurrency: int | None = None,
    max_cost: float | None = None,
    yes: bool = False,
    deadline: float | str | None = None,
    shard: str | None = None,
    batch: bool = False,
    again: bool = False,
    stamp: str | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    confirm: Callable[[str], bool] | None = None,
) -> Run:
    """Runs or resumes a protocol, and writes its reports. The options are those of `resbench execute`.

    Returns only a finished run or shard, and raises Paused otherwise. `on_progress` is called from another thread.
    """
    if concurrency is not None and concurrency < 1:
        raise UsageError("--concurrency must be 1 or more")
    if max_cost is not None and not 0 <= max_cost < math.inf:
        raise UsageError("--max-cost must be an amount in USD, such as 2.50")
    if stamp is not None:
        stamps.check_url(stamp)
    options = RunOptions(concurrency, _deadline(deadline), batch)
    own_shard = _shard(shard)
    study = as_study(protocol)
    overrides = OverrideOptions(models, judges, limit, participants, request)
    asked = RunRequest(study.path, study._plan, study._lock(), overrides, own_shard)

    def execution_of(plan: Plan) -> Execution:
        return Execution(plan, own_shard, options, max_cost, yes, confirm)

    path = None if out is None else Path(out).absolute()
    run, pause = _carry_out(study, asked, path, again, execution_of, on_progress)
    if pause:
        raise Interrupted(run) if pause.cause == INTERRUPTED else Paused(pause, run)
    assert run
    if stamp is not None:
        run._stamp(stamp)
    return run


def _carry_out(
    study: Study,
    request: RunRequest,
    out: Path | None,
    again: bool,
    execution_of: Callable[[Plan], Execution],
    on_progress: Callable[[Progress], None] | None,
) -> tuple[Run | None, Pause | None]:
    claim = RunClaim(request)
    fresh = execution_of(request.plan)
    run = None

    def before_start() -> None:
        study._refuse_faults()
        fresh.prepare()

    try:
        with claim.resume_or_start(out, again, before_start) as folder:
            run = Run(folder)
            if not os.access(folder.path, os.W_OK):  # it has ended, or the claim would have refused it
                return run, None
            execution = fresh if claim.is_new else execution_of(folder.plan)
            pause = execution.run(folder, on_progress)
            if pause and claim.is_new and not is_worth_keeping(folder, pause):
                claim.discard(folder.path, folder.manifest)
                return None, pause
            folder.checkpoint()
            claim.note_stop(folder)
            run._write_reports()
            return run, pause
    except Pause as pause:
        return run, pause
    except OSError as error:
        return run, disk_full(error)


def _deadline(duration: float | str | None) -> float | None:
    if duration is None:
        return None
    seconds = read_duration(duration.strip().lower()) if isinstance(duration, str) else duration
    if seconds is None or not 0 <= seconds < math.inf:
        raise UsageError("--deadline must be a duration, such as 90s, 45m or 5h30m")
    return time.monotonic() + seconds


def _shard(text: str | None) -> Shard | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise UsageError("--shard must be I/N, with I from 1 to N")
    if int(match[2]) == 1:
        raise UsageError("--shard 1/1 is the whole run; leave the option out")
    return Shard(int(match[1]), int(match[2]))


@bulk_work()
def score(protocol: Study | PathLike, answers: PathLike, *, out: PathLike) -> Run:
    """Scores a table of replies into a new folder. A missing row leaves the run incomplete."""
    study = as_study(protocol)
    study._refuse_faults()
    request = RunRequest(study.path, study._plan, study._lock())
    source = DiskFiles(Path(answers))
    file = source.display(source.entry)
    found = read_answers(request.plan, source.read(source.entry, Place(file), MAX_DATA), file)
    with RunClaim(request).start_import(Path(out).absolute()) as folder:
        for cell, records in found.items():
            for record in records:
                folder.record(cell, record)
        folder.checkpoint()
        run = Run(folder)
        run._write_reports()
    return run
