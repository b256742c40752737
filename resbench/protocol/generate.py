"""Scenarios made by crossing values, with samples and copies of such a cross."""

from __future__ import annotations

import math
import random
from collections.abc import Iterable, Iterator
from typing import Any

from resbench.problems import suggest
from resbench.protocol.design import MAX_CELLS
from resbench.protocol.sampling import Stratum, balanced_shares, digits
from resbench.source.strict_yaml import Node
from resbench.text import Json, as_text

COPY = "copy"


def generate_rows(node: Node, id_field: str, seed: int) -> Iterator[Json]:
    """A row for each combination and copy. Its id joins its values."""
    cross: dict[str, list[Any]] = node.value_of("cross", {})
    _check(node, cross, id_field)
    sizes = [len(values) for values in cross.values()]
    total = math.prod(sizes)
    picks: Iterable[Stratum]
    if node.value_of("sample", total) < total:
        picks = _sample(node, seed)
    else:
        picks = (digits(number, sizes) for number in range(total))
    copies: list[Json] = [{COPY: copy} for copy in range(1, int(node.value_of("copies", 0)) + 1)]
    for pick in picks:
        combination = {name: values[digit] for (name, values), digit in zip(cross.items(), pick, strict=True)}
        for copy in copies or [{}]:
            row = {**combination, **copy}
            yield {id_field: "_".join(map(as_text, row.values())), **row}


def generated_count(node: Node) -> int:
    """How many rows `generate_rows` gives."""
    combinations = node.value_of("sample") or math.prod(map(len, node.value_of("cross", {}).values()))
    return int(combinations * node.value_of("copies", 1))


def _check(node: Node, cross: dict[str, list[Any]], id_field: str) -> None:
    if id_field in cross:
        raise node["cross"][id_field].place.refuse(f"'{id_field}' is reserved for the generated id", "rename the field")
    if COPY in cross and node.get("copies"):
        raise node["cross"][COPY].place.refuse(f"'{COPY}' is reserved for the number of the copy", "rename the field")
    for item in node.entries("balance").values():
        if item.value not in cross:
            raise item.place.refuse(f"the cross has no field '{item.value}'", suggest(item.value, cross))
    total = math.prod(map(len, cross.values()))
    if node.value_of("sample", total) > total:
        raise node["sample"].place.refuse(f"the cross has only {total:,} scenarios", "ask for a smaller sample")
    if (count := generated_count(node)) > MAX_CELLS:
        raise node.place.refuse(f"{count:,} scenarios are past the limit of {MAX_CELLS:,} cells", "take a `sample`")


def _sample(node: Node, seed: int) -> list[Stratum]:
    """The combinations in `sample`, in the order of the whole cross."""
    sizes = {name: len(values) for name, values in node["cross"].value.items()}
    balanced = [name for name in sizes if name in node.value_of("balance", ())]
    free = [name for name in sizes if name not in balanced]
    free_sizes = [sizes[name] for name in free]
    chance = random.Random(seed)
    shares = balanced_shares(node["sample"], [sizes[name] for name in balanced], chance)
    picks = []
    for stratum, share in sorted(shares.items()):
        for number in _distinct(chance, math.prod(free_sizes), share):
            by_name = dict(zip(balanced + free, stratum + digits(number, free_sizes), strict=True))
            picks.append(tuple(by_name[name] for name in sizes))
    return sorted(picks, key=lambda pick: pick[::-1])


def _distinct(chance: random.Random, total: int, count: int) -> list[int]:
    """Some different numbers below a total, by Floyd's sampling, which never lists the population."""
    chosen: set[int] = set()
    for top in range(total - count, total):
        pick = chance.randrange(top + 1)
        chosen.add(top if pick in chosen else pick)
    return sorted(chosen)
