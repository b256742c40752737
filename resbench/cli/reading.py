"""The commands that read a run."""

from __future__ import annotations

from pathlib import Path

import click

import resbench
from resbench.cli.commands import print_json, say, show, tell
from resbench.cli.options import PATH, json_option, run_argument
from resbench.text import counted


def present(run: resbench.Run, as_json: bool, results: resbench.Results | None = None) -> None:
    """Prints a run's results, or the interim `results` of a peek."""
    from resbench.report.document import Paragraph
    from resbench.report.run_report import RunReport
    from resbench.report.summary import brief_report
    from resbench.source.files import display_path

    results = results or run.results
    if as_json:
        print_json({**results, "folder": str(run.path)})
        return
    closing = f"The run is in {display_path(run.path)}."
    if results["status"] != "incomplete":
        closing += " Open report.html there for the full report."
    show([*brief_report(RunReport(run._folder, results)), Paragraph(closing)])


@click.command()
@run_argument
@click.option("--peek", is_flag=True, help="Show an unfinished run's metrics. Recorded as a deviation.")
@click.option("--close", is_flag=True, help="End a run that cannot be finished, and label it. Recorded as a deviation.")
@click.option("--figures", type=PATH, metavar="DIR", help="Also write each figure as SVG and each table as LaTeX here.")
@click.option("--scenario", metavar="ID", help="Only print this scenario's conversations, and write nothing.")
@json_option
def report(run: Path, peek: bool, close: bool, figures: Path | None, scenario: str | None, as_json: bool) -> None:
    """Rebuild a run's results and reports from its records, offline.

    On a run that is under way or read-only, it only prints them.

    \b
    Examples:
      resbench report runs/starter/20270102T120000Z
      resbench report runs/main --figures paper/figures
    """
    if peek and close:
        raise click.UsageError("give --peek or --close, not both")
    if peek and figures:
        raise click.UsageError("give --peek or --figures, not both: only a run that has ended has figures")
    if scenario is not None and (peek or close or figures or as_json):
        raise click.UsageError("give --scenario with no other option")
    opened = resbench.open_run(run)
    if scenario is not None:
        _show_scenario(opened, scenario)
        return
    results = None
    if close:
        opened.close()
    elif peek:
        results = opened.peek()
    else:
        try:
            opened.report()
        except resbench.Unwritable as error:
            tell(f"The report files were not rewritten: {error.problems[0].message}.")
    written = opened.figures(figures) if figures else []
    present(opened, as_json, results)
    if written:
        drawn = sum(path.suffix == ".svg" for path in written)
        tell(f"Wrote {counted(drawn, 'figure')} and {counted(len(written) - drawn, 'table')} to {figures}.")


def _show_scenario(run: resbench.Run, scenario: str) -> None:
    from resbench.report.conversations import recorded_conversations, scenario_number
    from resbench.report.run_report import RunReport

    run._require_ended("finish it first")
    report = RunReport(run._folder, run.results)
    show(recorded_conversations(report, scenario_number(report.plan, scenario)))


@click.command()
@run_argument
@click.option("--to", type=PATH, required=True, metavar="FILE", help="A .csv or .jsonl file.")
@click.option("--rounds", is_flag=True, help="Write a row for each round of a loop, with its replies and state.")
@click.option("--peek", is_flag=True, help="Export an unfinished run. Recorded as a deviation.")
@click.option(
    "--reanalysis",
    type=click.IntRange(1),
    metavar="N",
    help="Score the rows by this reanalysis, not the first analysis.",
)
@json_option
def export(run: Path, to: Path, rounds: bool, peek: bool, reanalysis: int | None, as_json: bool) -> None:
    """Write a table with a row for each conversation, or for each round.

    \b
    Example:
      resbench export runs/merged --to cells.csv
    """
    opened = resbench.open_run(run)
    rows = opened.export(to, peek=peek, reanalysis=reanalysis, rounds=rounds)
    if reanalysis is None and (later := opened.reanalysis_count):
        has = counted(later, "reanalysis", "reanalyses")
        tell(f"These rows follow the first analysis. The run has {has}: add --reanalysis {later} for the latest.")
    if opened.is_read_differently_today:
        tell("These rows follow today's parsers. The run's labels were given by an earlier version: see its report.")
    if as_json:
        print_json({"file": str(to), "rows": rows})
    else:
        say(f"Wrote {counted(rows, 'row')} to {to}.")


@click.command()
@click.argument("runs", nargs=-1, required=True, type=PATH, metavar="RUN RUN...")
@json_option
def compare(runs: tuple[Path, ...], as_json: bool) -> None:
    """Show runs side by side, with the answers that differ.

    \b
    Example:
      resbench compare runs/first runs/replication
    """
    from resbench.report.compare import comparison_document

    comparison = resbench.compare(runs)
    if as_json:
        print_json(comparison)
    else:
        show(comparison_document(comparison))
