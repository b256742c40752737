"""Runs a protocol, or scores replies that were recorded elsewhere."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from resbench.api.gc_tuning import bulk_work
from resbench.api.run import Run
from resbench.api.study import PathLike, Study, as_study
from resbench.engine import preflight
from resbench.engine.driver import INTERRUPTED
from resbench.engine.recorder import disk_full
from resbench.engine.session import Progress
from resbench.engine.settings import Settings
from resbench.engine.sitting import Sitting, is_worth_keeping
from resbench.plan.overrides import Overrides, apply_overrides, choose_overrides
from resbench.plan.plan import Shard
from resbench.problems import Place, ResbenchError, UsageError
from resbench.protocol.tables import MAX_DATA
from resbench.providers.calls import Pause
from resbench.source.files import DiskFiles
from resbench.store.folder import refuse_foreign_files
from resbench.store.importing import read_answers
from resbench.text import read_duration
from resbench.trail.placing import Placement


class Paused(ResbenchError):
    """The run stopped with cells still to run. The same call resumes it."""

    def __init__(self, pause: Pause, run: Run | None) -> None:
        super().__init__(str(pause))
        self.cause, self.message, self.fix = pause.cause, pause.message, pause.fix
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
    limit: int | None = None,
    concurrency: int | None = None,
    max_cost: float | None = None,
    yes: bool = False,
    deadline: float | str | None = None,
    shard: str | None = None,
    batch: bool = False,
    again: bool = False,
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
    settings, own_shard = Settings(concurrency, _deadline(deadline), batch), _shard(shard)
    study = as_study(protocol)
    departures = _departures(study, models, judges, limit)
    sitting = Sitting(apply_overrides(study._plan, departures), own_shard, settings, max_cost, yes, confirm)
    placement, run = Placement(study.path, study._lock(), sitting.plan, departures, own_shard), None
    try:
        with placement.claim(None if out is None else Path(out).absolute(), again, sitting.prepare) as folder:
            run = Run(folder)
            pause = sitting.carry_out(folder, on_progress)
            if pause and placement.is_new and not is_worth_keeping(folder, pause):
                placement.discard(folder.path, folder.manifest)
                run = None
            else:
                folder.checkpoint()
                run._write_reports()
    except Pause as error:
        pause = error
    except OSError as error:
        pause = disk_full(error)
    if pause:
        raise Interrupted(run) if pause.cause == INTERRUPTED else Paused(pause, run)
    assert run
    return run


def _departures(study: Study, models: Sequence[str], judges: Sequence[str], limit: int | None) -> Overrides:
    protocol = study._plan.protocol
    departures = choose_overrides(protocol, models, judges, limit)
    # A rehearsal must work with no key at all.
    if not judges and departures.models and all(model.provider == "simulated" for model in departures.models):
        keyless = [f"{judge.name}=simulated/random" for judge in protocol.judges if preflight.lacks_key(judge.provider)]
        return choose_overrides(protocol, models, keyless, limit)
    return departures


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
    study, source, path = as_study(protocol), DiskFiles(Path(answers)), Path(out).absolute()
    placement, file = Placement(study.path, study._lock(), study._plan, Overrides()), source.display(source.entry)
    found = read_answers(study._plan, source.read(source.entry, Place(file), MAX_DATA), file)
    refuse_foreign_files(path)
    with ExitStack() as stack:
        folder = stack.enter_context(closing(placement.create(path, stack, "imported")))
        for cell, records in found.items():
            for record in records:
                folder.record(cell, record)
        folder.checkpoint()
        run = Run(folder)
        run._write_reports()
    return run
