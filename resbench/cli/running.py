"""The commands that make a run."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import click

import resbench
from resbench.cli.commands import INTERRUPTED, PAUSED, print_json, say, tell
from resbench.cli.options import (
    PATH,
    json_option,
    judge_option,
    limit_option,
    model_option,
    out_option,
    participant_option,
    protocol_argument,
    request_option,
    verbose_option,
)
from resbench.cli.reading import present


@click.command()
@protocol_argument
@click.option(
    "--out",
    type=PATH,
    metavar="DIR",
    help="The run's folder. Default: the newest run of this study in runs/ID/, or a new one.",
)
@model_option
@judge_option
@participant_option
@request_option
@limit_option
@click.option(
    "--concurrency",
    type=click.IntRange(1),
    metavar="N",
    help="At most N calls at once. Default: it adapts to each model.",
)
@click.option(
    "--max-cost",
    type=float,
    metavar="USD",
    help="Pause before the run could cost more than this. It also holds when you resume.",
)
@click.option("--yes", "-y", is_flag=True, help="Do not ask before a costly run.")
@click.option("--deadline", metavar="DURATION", help="Pause after this long, such as 90s or 5h30m.")
@click.option("--shard", metavar="I/N", help="Run only part I of N. Join the parts with `merge`.")
@click.option("--batch", is_flag=True, help="Use the Batch API, at half price. Needs history: resend.")
@click.option("--again", is_flag=True, help="Start another run although a finished one exists.")
@click.option("--stamp", metavar="URL", help="Get an RFC 3161 timestamp for the last record from this service.")
@verbose_option
@json_option
def execute(protocol: Path, as_json: bool, **options: Any) -> None:
    """Run or resume a protocol, score it and write the reports.

    \b
    Examples:
      resbench execute protocols/starter.yaml --max-cost 1
      resbench execute protocols/starter.yaml --model simulated/random
      resbench execute protocols/starter.yaml --model ollama/llama3.2 --limit 3

    Exits 3 if it pauses and 130 if it is interrupted. The same command then resumes.
    """
    from resbench.cli.progress import progress_display

    def confirm(question: str) -> bool:
        return sys.stdin.isatty() and click.confirm(question, err=True)

    try:
        with progress_display() as update:
            run = resbench.execute(protocol, **options, on_progress=update, confirm=confirm)
    except resbench.Paused as paused:
        why = {"cause": paused.cause, "message": paused.message, "fix": paused.fix}
        _stop(paused.run, as_json, why, f"Paused: {paused}", PAUSED)
    except resbench.Interrupted as interrupted:
        _stop(interrupted.run, as_json, {"cause": "interrupted"}, "Interrupted", INTERRUPTED)
    else:
        present(run, as_json)


def _stop(run: resbench.Run | None, as_json: bool, why: dict[str, str], message: str, code: int) -> None:
    """Says how far a paused or interrupted run got and how to resume it, then exits."""
    from resbench.report.wording import cost_sentence, progress_sentence
    from resbench.source.files import display_path

    if as_json:
        state = {**run.results, "folder": str(run.path)} if run else {"status": "incomplete"}
        print_json({**state, "paused": why})
    elif run:
        say(f"{progress_sentence(run.results) or 'Every cell is recorded.'}\n{cost_sentence(run.results['usage'])}")
    if run:
        tell(f"{message}.\nThe same command resumes the run in {display_path(run.path)}.")
    else:
        tell(f"{message}.\nNothing was observed, so there is no run to resume.")
    raise click.exceptions.Exit(code)


@click.command()
@protocol_argument
@click.argument("answers", type=PATH)
@out_option
@json_option
def score(protocol: Path, answers: Path, out: Path, as_json: bool) -> None:
    """Score replies that were recorded elsewhere.

    ANSWERS is a table with the columns scenario and condition, and one for each turn. Add model and repeat if the
    protocol has several. An empty reply counts as a failed call. If rows are missing, the run is incomplete and the
    command exits 3.

    \b
    Example:
      resbench score protocols/starter.yaml answers.csv --out runs/imported
    """
    run = resbench.score(protocol, answers, out=out)
    present(run, as_json)
    if run.status == "incomplete":
        tell(
            "Rows are missing; add them and score into a new folder,"
            f" run them with `execute --out {out}`, or end the run with `report --close`."
        )
        raise click.exceptions.Exit(PAUSED)


@click.command()
@click.argument("shards", nargs=-1, required=True, type=PATH, metavar="RUN...")
@out_option
@json_option
def merge(shards: tuple[Path, ...], out: Path, as_json: bool) -> None:
    """Join the parts of a run that was split with --shard.

    \b
    Example:
      resbench merge runs/shard-1 runs/shard-2 runs/shard-3 --out runs/merged
    """
    present(resbench.merge(shards, out), as_json)
