"""The command that estimates how often each label would be given."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import resbench
from resbench.cli.commands import PATH, json_option, print_json, protocol_argument, show


@click.command()
@protocol_argument
@click.argument("more", nargs=-1, metavar="")
@click.option(
    "--assume",
    multiple=True,
    metavar="CONDITION=ACCURACY...",
    help="A condition's accuracy. MODEL:CONDITION names one model's, and * all the rest.",
)
@click.option(
    "--like", type=PATH, metavar="RUN", help="Resample this run, which keeps the scenarios' shared difficulty."
)
@click.option("--failure-rate", type=float, default=0.0, metavar="P", help="The chance that a turn fails for good.")
@click.option("--scenarios", metavar="N,N...", help="Also try these numbers of scenarios. The rules must use rates.")
@click.option("--simulations", type=int, metavar="N", help="Default: as many as take a few seconds, up to 20,000.")
@json_option
def power(
    protocol: Path, more: tuple[str, ...], assume: tuple[str, ...], scenarios: str | None, as_json: bool, **options: Any
) -> None:
    """Estimate how often each label would be given.

    \b
    Examples:
      resbench power protocols/starter.yaml --assume rushed=.7 '*=.95'
      resbench power protocols/starter.yaml --like runs/pilot --scenarios 20,40,80
    """
    from resbench.report.power import power_document

    try:
        pairs = [each.strip().rpartition("=") for given in (*assume, *more) for each in given.split(",")]
        accuracies = {
            name: float(value[:-1]) / 100 if value.endswith("%") else float(value) for name, _, value in pairs
        }
        sizes = [int(size) for size in scenarios.split(",")] if scenarios else []
    except ValueError:
        raise click.UsageError("write --assume as CONDITION=0.8, and --scenarios as 20,40,80") from None
    if len(accuracies) < len(pairs):
        raise click.UsageError("--assume names a condition twice")
    found = resbench.power(protocol, assume=accuracies, scenarios=sizes, **options)
    if as_json:
        print_json(found)
    else:
        show(power_document(found))
