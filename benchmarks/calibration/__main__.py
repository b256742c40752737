"""Prints the calibration study as Markdown tables."""

import math

import click

from benchmarks import calibration
from benchmarks.calibration import designs, measures
from benchmarks.calibration.study import calibrate

FAMILIES = designs.FAMILIES | measures.FAMILIES


def table(family, studies, seed):
    yield "| Design | Method | Coverage | False positives | Power |"
    yield "| --- | --- | --- | --- | --- |"
    for design in family:
        found = calibrate(design, studies, seed)
        for number, claim in enumerate(design.claims):
            shares = found[claim.title]
            coverage = "" if claim.truth is None else f"{shares['covered']:.1%}"
            if shares["null"]:
                coverage += f" ({shares['null']:.1%} null)"
            rejected = f"{shares['rejected']:.1%}" if shares["rejected"] or shares["kept"] else ""
            tests = [rejected, ""] if claim.is_null else ["", rejected]
            yield "| " + " | ".join([design.title if number == 0 else "", claim.title, coverage, *tests]) + " |"


@click.command(help=calibration.__doc__)
@click.argument("families", nargs=-1, type=click.Choice(list(FAMILIES)))
@click.option("--studies", default=2000, show_default=True, help="Simulated studies for each design.")
@click.option("--seed", default=0, show_default=True)
def main(families, studies, seed):
    for family in families or FAMILIES:
        print(f"### {family}\n")
        for line in table(FAMILIES[family], studies, seed):
            print(line, flush=True)
        print()
    print(f"The standard error of a figure near 5% or 95% is {100 * math.sqrt(0.05 * 0.95 / studies):.1f} points.")


if __name__ == "__main__":
    main()
