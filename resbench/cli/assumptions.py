"""The option --assume, which `power` and `describe` share."""

from __future__ import annotations

from collections.abc import Iterable

import click


def read_assumptions(values: Iterable[str]) -> dict[str, float]:
    """The accuracy that each CONDITION=ACCURACY gives. One value may hold several, between commas."""
    accuracies = {}
    for value in values:
        for assumption in value.split(","):
            name, _, number = assumption.strip().rpartition("=")
            if name in accuracies:
                raise click.UsageError("--assume names a condition twice")
            try:
                accuracies[name] = float(number[:-1]) / 100 if number.endswith("%") else float(number)
            except ValueError:
                raise click.UsageError("write --assume as CONDITION=0.8") from None
    return accuracies
