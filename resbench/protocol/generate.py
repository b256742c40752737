"""Scenarios made by crossing values, and balanced samples of such a cross."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from typing import Any

from resbench.problems import suggest
from resbench.protocol.design import MAX_CELLS
from resbench.source.strict_yaml import Node
from resbench.text import Json, as_text


def generate_rows(node: Node, id_field: str, seed: int) -> list[Json]:
    cross: dict[str, list[Any]] = node["cross"].value
    sizes = [len(values) for values in cross.values()]
    total = math.prod(sizes)
    wanted: int = int(node.value_of("sample", total))
    if id_field in cross:
        raise node["cross"][id_field].place.refuse(f"'{id_field}' is reserved for the generated id", "rename the field")
    for item in node.entries("balance").values():
        if item.value not in cross:
            raise item.place.refuse(f"the cross has no field '{item.value}'", suggest(item.value, cross))
    if wanted > total:
        raise node["sample"].place.refuse(f"the cross has only {total:,} scenarios", "ask for a smaller sample")
    if wanted > MAX_CELLS:
        raise node.place.refuse(f"{wanted:,} scenarios are past the limit of {MAX_CELLS:,} cells", "take a `sample`")
    picks = (_digits(number, sizes) for number in range(total)) if wanted == total else _sample(node, wanted, seed)
    rows = []
    for pick in picks:
        row = {name: values[digit] for (name, values), digit in zip(cross.items(), pick, strict=True)}
        rows.append({id_field: "_".join(map(as_text, row.values())), **row})
    return rows


def generated_count(node: Node) -> int:
    return int(node.value_of("sample") or math.prod(len(values) for values in node["cross"].value.values()))


def _digits(number: int, sizes: Sequence[int]) -> tuple[int, ...]:
    digits = []
    for size in sizes:
        number, digit = divmod(number, size)
        digits.append(digit)
    return tuple(digits)


def _distinct(chance: random.Random, total: int, count: int) -> list[int]:
    """Floyd's sampling, which never lists the population."""
    chosen: set[int] = set()
    for top in range(total - count, total):
        pick = chance.randrange(top + 1)
        chosen.add(top if pick in chosen else pick)
    return sorted(chosen)


def _sample(node: Node, wanted: int, seed: int) -> list[tuple[int, ...]]:
    cross = {name: len(values) for name, values in node["cross"].value.items()}
    balanced = [name for name in cross if name in node.value_of("balance", ())]
    free = [name for name in cross if name not in balanced]
    sizes, free_sizes = [cross[name] for name in balanced], [cross[name] for name in free]
    cycle = math.lcm(*sizes)
    if wanted % cycle:
        raise node["sample"].place.refuse(f"a sample of {wanted} cannot be balanced", f"use a multiple of {cycle}")
    chance = random.Random(seed)
    each, left_over = divmod(wanted, math.prod(sizes))
    shares = {_digits(number, sizes): each for number in range(math.prod(sizes))} if each else {}
    # Stepping every balanced field at once passes each of its values equally often.
    extra: set[tuple[int, ...]] = set()
    while len(extra) < left_over:
        start = [chance.randrange(size) for size in sizes]
        extra.update(tuple((at + step) % size for at, size in zip(start, sizes, strict=True)) for step in range(cycle))
    shares.update(dict.fromkeys(extra, each + 1))
    picks = []
    for stratum, share in sorted(shares.items()):
        for number in _distinct(chance, math.prod(free_sizes), share):
            digits = dict(zip(balanced + free, stratum + _digits(number, free_sizes), strict=True))
            picks.append(tuple(digits[name] for name in cross))
    return sorted(picks, key=lambda pick: pick[::-1])
