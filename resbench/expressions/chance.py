"""Seeded orders and draws. Each is a hash of where it stands, so it never depends on what ran before it.

Frozen studies rest on these hashes, so what goes into them must not change.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

from msgspec import Struct

from resbench.expressions.values import EvaluationError, Scope, exact, number, plain, show
from resbench.text import as_text, canonical_json

# Keys of a scope that no user can spell.
POSITION = "@position"
DRAWS = "@draws"
ORDERINGS = "@orderings"  # a list, to which each shuffle and rotation is added for a check to look at

NO_KEY: Any = object()  # a key that is null gives null, so None cannot stand for "no key"


class Position(Struct, frozen=True, gc=False):
    """Where a set stands in the design. It has no condition, so the cells of a set stay matched."""

    seed: int
    scenario_number: int
    scenario_id: str
    repeat: int
    round: int = 0  # 0 outside a loop

    def in_round(self, number: int) -> Position:
        """The same place, in a round of a loop."""
        return Position(self.seed, self.scenario_number, self.scenario_id, self.repeat, number)


class Draws(NamedTuple):
    """What the draws of one variable follow from. It has no condition or model, so they all meet the same luck."""

    seed: int
    scenario_id: str
    repeat: int  # 0 in `derive`, which comes before the repeats
    variable: str
    round: int = 0  # 0 outside a loop

    def salt(self, site: int, key: Any) -> list[Any]:
        """What to hash for the draw at this site of an expression."""
        owner = [self.scenario_id, self.variable] if key is NO_KEY else [_key_text(key)]
        return [self.seed, owner, self.repeat, self.round, site]


class Ordering(NamedTuple):
    """One use of `shuffled` or `rotated`."""

    name: str
    moving: list[Any]
    kept: int
    has_key: bool


def rotated(scope: Scope, items: Any, keep_last: Any = 0) -> list[Any] | None:
    """The list, shifted by one place for each next scenario and each next repeat."""
    if items is None or keep_last is None:
        return None
    moving, kept = _parted(scope, "rotated", items, keep_last)
    position: Position = scope[POSITION]
    places = (position.scenario_number + position.repeat - 1) % max(len(moving), 1)
    return [*moving[places:], *moving[:places], *kept]


def shuffled(scope: Scope, items: Any, site: int = 0, key: Any = NO_KEY, keep_last: Any = 0) -> list[Any] | None:
    """The list in a seeded order, with its last `keep_last` items left in place."""
    if items is None or key is None or keep_last is None:
        return None
    moving, kept = _parted(scope, "shuffled", items, keep_last, has_key=key is not NO_KEY)
    salt = canonical_json(_order_salt(scope, site, key))
    order = sorted(range(len(moving)), key=lambda index: hashlib.sha256(f"{salt}{index}".encode()).digest())
    return [*(moving[index] for index in order), *kept]


def _parted(scope: Scope, name: str, items: Any, keep_last: Any, has_key: bool = False) -> tuple[list[Any], list[Any]]:
    """The items that move, and those that stay."""
    items = list(_listed(items))
    if not isinstance(keep_last, int) or not 0 <= keep_last <= len(items):
        fix = f"give a whole number from 0 to {len(items)}"
        raise EvaluationError(f"keep_last is {show(keep_last)}, for a list of {len(items)}", fix)
    moving = items[: len(items) - keep_last]
    if ORDERINGS in scope:
        scope[ORDERINGS].append(Ordering(name, moving, keep_last, has_key))
    return moving, items[len(moving) :]


def _order_salt(scope: Scope, site: int, key: Any) -> list[Any]:
    draws: Draws | None = scope.get(DRAWS)
    if draws and draws.repeat:
        # Shuffles with one key get one order, so that parallel lists stay in step.
        return draws.salt(site if key is NO_KEY else 0, key)
    # Here a prompt and its options each shuffle the list, and must agree.
    position: Position = scope[POSITION]
    owner = position.scenario_id if key is NO_KEY else [_key_text(key)]
    salt = [position.seed, owner, position.repeat]
    if position.round:
        salt.append(position.round)
    return salt


def draw(scope: Scope, name: str, site: int, arguments: Sequence[Any], key: Any = NO_KEY) -> Any:
    """The value of one of the DISTRIBUTIONS. `site` tells apart the draws of one expression."""
    if DRAWS not in scope:
        raise EvaluationError(*misplaced_draw(name))
    if key is None or None in arguments:
        return None
    digest = hashlib.sha256(canonical_json([name, *scope[DRAWS].salt(site, key)]).encode()).digest()
    share = (int.from_bytes(digest[:6]) + 0.5) / 2**48  # strictly between 0 and 1
    return DISTRIBUTIONS[name](share, *arguments)


def misplaced_draw(name: str) -> tuple[str, str]:
    """What is wrong with a draw outside the keys that allow one, and the fix."""
    return f"`{name}` draws by chance, which works only in `derive`, `state` and `set`", "draw it there, and read that"


def _chance(share: float, probability: Any) -> bool:
    if not 0 <= number(probability, "chance") <= 1:
        raise EvaluationError(f"chance is given {show(probability)}", "give a probability from 0 to 1")
    return bool(share < probability)


def _pick(share: float, items: Any) -> Any:
    if not _listed(items):
        raise EvaluationError("pick is given an empty list", "give it at least one item")
    return items[int(share * len(items))]


def _uniform(share: float, low: Any, high: Any) -> float:
    if number(low, "uniform") > number(high, "uniform"):
        raise EvaluationError(f"uniform runs from {show(low)} down to {show(high)}", "put the lower bound first")
    return float(exact(low) + (exact(high) - exact(low)) * exact(share))


def _normal(share: float, mean: Any, sd: Any) -> float:
    if number(sd, "normal") < 0:
        raise EvaluationError(f"normal is given the standard deviation {show(sd)}", "give one that is not negative")
    # The last digits of a logarithm differ between computers.
    deviate = round(NormalDist().inv_cdf(share), 9)
    return float(exact(number(mean, "normal")) + exact(sd) * exact(deviate))


# Each turns a share between 0 and 1 into its value.
DISTRIBUTIONS: dict[str, Callable[..., Any]] = {
    "chance": _chance,
    "pick": _pick,
    "uniform": _uniform,
    "normal": _normal,
}
ORDERS = ("rotated", "shuffled")


def _listed(items: Any) -> Sequence[Any]:
    if isinstance(items, str) or not isinstance(items, Sequence):
        raise EvaluationError(f"{show(items)} is not a list", "give a list, as [scenario.a, scenario.b]")
    return items


def _key_text(key: Any) -> Any:
    """Keys compare as text, since a table's 7 is '7'."""
    if isinstance(key, list | tuple):
        return [_key_text(part) for part in key]
    return as_text(plain(key))
