"""The command that estimates how often each label would be given."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import resbench
from resbench.cli.assumptions import read_assumptions, read_pairs, read_shares
from resbench.cli.commands import print_json, show
from resbench.cli.options import PATH, json_option, protocol_argument


@click.command()
@protocol_argument
@click.argument("more", nargs=-1, metavar="")
@click.option(
    "--assume",
    multiple=True,
    metavar="CONDITION=ACCURACY...",
    help="The accuracy in a condition, as in rushed=.7. * stands for all other conditions. Other forms:"
    " MODEL:CONDITION for one model; CONDITION.TURN.OPTION or CONDITION.TOOL for the chance of an answer or a tool"
    " call; with --like, CONDITION.TURN for a mean.",
)
@click.option("--like", type=PATH, metavar="RUN", help="Simulate replies like those of this pilot run.")
@click.option(
    "--map",
    "mapping",
    multiple=True,
    metavar="NEW=OLD",
    help="With --like: use the pilot's condition OLD for the condition NEW. Repeatable.",
)
@click.option(
    "--icc",
    type=float,
    metavar="R",
    help="The correlation of two replies to one scenario. Default: 0, 0.3 and 0.6 side by side.",
)
@click.option(
    "--failure-rate", type=float, default=0.0, metavar="P", help="The chance that a call fails on every attempt."
)
@click.option("--scenarios", metavar="N,N...", help="Also try these numbers of scenarios. The rules must use rates.")
@click.option(
    "--target",
    multiple=True,
    metavar="LABEL=P",
    help="Find the smallest study that gives this label with this probability.",
)
@click.option("--simulations", type=int, metavar="N", help="Default: as many as take a few seconds, up to 20,000.")
@json_option
def power(
    protocol: Path,
    more: tuple[str, ...],
    assume: tuple[str, ...],
    mapping: tuple[str, ...],
    scenarios: str | None,
    target: tuple[str, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """Estimate how often each label would be given.

    \b
    Examples:
      resbench power protocols/starter.yaml --assume rushed=.7 '*=.95'
      resbench power protocols/starter.yaml --like runs/pilot --scenarios 20,40,80
      resbench power protocols/starter.yaml --like runs/pilot --assume rushed=.7
    """
    from resbench.report.power import power_document

    if more and not assume:
        raise click.UsageError(f"'{more[0]}' follows no --assume; give --map or --target once for each value")
    try:
        sizes = [int(size) for size in scenarios.split(",")] if scenarios else []
    except ValueError:
        raise click.UsageError("write --scenarios as 20,40,80") from None
    found = resbench.power(
        protocol,
        assume=read_assumptions([*assume, *more]),
        map=read_pairs(mapping, "--map", "NEW=OLD"),
        scenarios=sizes,
        target=read_shares(target, "--target", "LABEL=0.8"),
        **options,
    )
    if as_json:
        print_json(found)
    else:
        show(power_document(found))
