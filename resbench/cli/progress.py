"""Progress on standard error: a bar on a terminal, plain lines elsewhere."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from resbench import Progress
from resbench.cli.commands import tell
from resbench.text import dollars, visible

_SECONDS_BETWEEN_LINES = 10


def _spend(progress: Progress) -> str:
    return f"{progress.input_tokens + progress.output_tokens:,} tokens, cost {dollars(progress.cost)}"


def _lines() -> Callable[[Progress], None]:
    shown_at = -float("inf")
    shown = -1

    def update(progress: Progress) -> None:
        nonlocal shown_at, shown
        is_due = progress.finished == progress.cells or time.monotonic() - shown_at > _SECONDS_BETWEEN_LINES
        if progress.notice:
            tell(progress.notice)
        elif is_due and progress.finished != shown:
            shown_at = time.monotonic()
            shown = progress.finished
            tell(f"{progress.finished:,}/{progress.cells:,} cells, {_spend(progress)}")

    return update


@contextmanager
def progress_display() -> Iterator[Callable[[Progress], None]]:
    """Gives the function that shows each `Progress`."""
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield _lines()
        return
    from rich import progress as bars
    from rich.console import Console

    from resbench.report.terminal import wants_colour

    console = Console(
        stderr=True, color_system="auto" if wants_colour() else None, markup=False, emoji=False, highlight=False
    )
    columns = (
        bars.BarColumn(bar_width=None),
        bars.MofNCompleteColumn(),
        bars.TextColumn("cells, {task.description}", markup=False),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
    )
    bar = bars.Progress(*columns, console=console, redirect_stdout=False)

    def update(progress: Progress) -> None:
        if not bar.task_ids:  # not before now: the run may first have a question to ask
            bar.start()
            bar.add_task("", total=progress.cells, completed=progress.finished)
        bar.update(bar.task_ids[0], completed=progress.finished, description=_spend(progress))
        if progress.notice:
            bar.console.print(visible(progress.notice))

    try:
        yield update
    finally:
        if bar.task_ids:
            bar.stop()
