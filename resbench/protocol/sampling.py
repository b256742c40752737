"""Seeded samples of scenarios, balanced over the values of some fields."""

from __future__ import annotations

import hashlib
import math
import random
from collections.abc import Sequence

from resbench.problems import suggest
from resbench.protocol.design import Scenarios
from resbench.source.strict_yaml import Node
from resbench.text import as_text, canonical_json, counted

Stratum = tuple[int, ...]  # for each balanced field, the number of one of its values

_TRIES = 200


def digits(number: int, sizes: Sequence[int]) -> Stratum:
    """The combination with this number in a cross of these sizes. The first varies fastest."""
    found = []
    for size in sizes:
        number, digit = divmod(number, size)
        found.append(digit)
    return tuple(found)


def balanced_shares(sample: Node, sizes: Sequence[int], chance: random.Random) -> dict[Stratum, int]:
    """How many to take of each stratum, so that each value of each field occurs equally often."""
    wanted = int(sample.value)
    cycle = math.lcm(*sizes)
    if wanted % cycle:
        raise sample.place.refuse(f"a sample of {wanted} cannot be balanced", f"use a multiple of {cycle}")
    each, left_over = divmod(wanted, math.prod(sizes))
    shares = {digits(number, sizes): each for number in range(math.prod(sizes))} if each else {}
    # Stepping every field at once passes each of its values equally often.
    extra: set[Stratum] = set()
    while len(extra) < left_over:
        start = [chance.randrange(size) for size in sizes]
        for step in range(cycle):
            extra.add(tuple((at + step) % size for at, size in zip(start, sizes, strict=True)))
    shares.update(dict.fromkeys(extra, each + 1))
    return shares


def sample_numbers(node: Node, scenarios: Scenarios, seed: int) -> list[int]:
    """The scenarios in `sample`. They are ranked by a hash of their id, so the file's order does not matter."""
    sample = node["sample"]
    if sample.value > len(scenarios.ids):
        message = f"there are only {len(scenarios.ids):,} scenarios{' after `where`' if node.get('where') else ''}"
        raise sample.place.refuse(message, "ask for a smaller sample")
    columns = {field.value: _column(field, scenarios) for field in node.entries("balance").values()}
    values = [sorted(set(column)) for column in columns.values()]
    members: dict[tuple[str, ...], list[int]] = {}
    for number in sorted(range(len(scenarios.ids)), key=lambda number: _rank(seed, scenarios.ids[number])):
        members.setdefault(tuple(column[number] for column in columns.values()), []).append(number)
    chance = random.Random(seed)
    for _ in range(_TRIES):  # another draw of the remainder may spare the strata that have few scenarios
        shares = {}
        for stratum, share in balanced_shares(sample, [len(each) for each in values], chance).items():
            shares[tuple(each[index] for each, index in zip(values, stratum, strict=True))] = share
        short = [names for names, share in shares.items() if len(members.get(names, ())) < share]
        if not short:
            return sorted(number for names, share in shares.items() for number in members[names][:share])
    names = min(short)
    which = " and ".join(f"{field} '{value}'" for field, value in zip(columns, names, strict=True))
    found = counted(len(members.get(names, ())), "scenario")
    raise sample.place.refuse(
        f"a balanced sample needs {shares[names]:,} with {which}, but that has {found}",
        "ask for a smaller sample, or leave such rows out with `where`",
    )


def _rank(seed: int, scenario_id: str) -> bytes:
    return hashlib.sha256(canonical_json([seed, "sample", scenario_id]).encode()).digest()


def _column(field: Node, scenarios: Scenarios) -> list[str]:
    key = scenarios.key(field.value)
    if key not in scenarios.fields():
        raise field.place.refuse(f"the scenarios have no field '{key}'", suggest(key, scenarios.fields()))
    column = []
    for number, row in enumerate(scenarios.rows):
        value = row.get(key)
        if value is None or value == "" or isinstance(value, list | dict):
            message = f"{scenarios.describe(number)} has no single value in '{key}'"
            raise field.place.refuse(message, "fill it in, or leave the row out with `where`")
        column.append(as_text(value))
    return column
