"""What `verify` finds."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from resbench.problems import Place, Problems

ALTERED = "the folder was altered; restore it from a backup or from git"


@dataclass(frozen=True)
class Verification:
    """The outcome for an intact run. Each list holds sentences."""

    standing: str
    confirmed: list[str]
    unchecked: list[str]  # the folder holds nothing to check these against
    unconfirmed: list[str]  # today's methods give something else, and each names the version that can confirm it
    deviations: list[str]
    hashes: dict[str, str]  # to compare with those that the authors published


@dataclass
class Findings:
    """What the checks have found so far."""

    problems: Problems = field(default_factory=Problems)
    confirmed: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    unconfirmed: list[str] = field(default_factory=list)


@contextmanager
def well_formed(place: Callable[[], Place]) -> Iterator[None]:
    """What is verified came from someone else, and may hold anything."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise place().refuse("this is not in the form that resbench writes", ALTERED) from error
