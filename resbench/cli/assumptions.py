"""Options of the form NAME=VALUE, which `power` and `describe` share."""

from __future__ import annotations

import math
from collections.abc import Iterable

import click


def read_pairs(values: Iterable[str], option: str, example: str) -> dict[str, str]:
    """The value of each NAME=VALUE. One argument may hold several, between commas."""
    pairs = {}
    for value in values:
        for pair in value.split(","):
            name, _, text = (part.strip() for part in pair.rpartition("="))
            if not (name and text):
                raise click.UsageError(f"write {option} as {example}")
            if name in pairs:
                raise click.UsageError(f"{option} names '{name}' twice")
            pairs[name] = text
    return pairs


def read_shares(values: Iterable[str], option: str, example: str) -> dict[str, float]:
    """The number of each NAME=NUMBER, which may be a percentage."""
    numbers = {}
    for name, text in read_pairs(values, option, example).items():
        try:
            numbers[name] = float(text[:-1]) / 100 if text.endswith("%") else float(text)
        except ValueError:
            numbers[name] = math.nan
        if not math.isfinite(numbers[name]):
            raise click.UsageError(f"write {option} as {example}")
    return numbers


def read_assumptions(values: Iterable[str]) -> dict[str, float]:
    """The values of --assume."""
    return read_shares(values, "--assume", "CONDITION=0.8")
