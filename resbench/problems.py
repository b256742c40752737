"""Located, fixable complaints about a user's files."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, TypeVar

from resbench.text import listing, visible

T = TypeVar("T")


class Place(NamedTuple):
    """A line of a file."""

    file: str
    line: int = 1

    def below(self, lines: int) -> Place:
        """The place some lines further down."""
        return Place(self.file, self.line + lines)

    def problem(self, message: str, fix: str, since: str | None = None) -> Problem:
        """A problem here."""
        return Problem(self.file, self.line, message, fix, since)

    def refuse(self, message: str, fix: str) -> InputError:
        """An error to raise, with one problem here."""
        return InputError([self.problem(message, fix)])


class FoldedPlace(Place):
    """Where text starts whose lines are not the file's lines."""

    def below(self, lines: int) -> Place:
        return self


@dataclass(frozen=True)
class Problem:
    """What is wrong at one line of a file, and how to mend it."""

    file: str
    line: int
    message: str
    fix: str
    since: str | None = None  # the version that began to refuse it, if an earlier one did not

    def __str__(self) -> str:
        return visible(f"{self.file}:{self.line}: {self.message}; {self.fix}")


class ResbenchError(Exception):
    """The base of every error that resbench raises on purpose."""


class UsageError(ResbenchError):
    """An option has a value that cannot be used."""


class InputError(ResbenchError):
    """A protocol, data file, lock or run is wrong. Nothing was sent."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__("\n".join(map(str, self.problems)))


class Problems:
    """Gathers problems, so that a user sees all of them at once."""

    _MOST = 100

    def __init__(self) -> None:
        self._found: dict[Problem, None] = {}
        self._muted: list[Callable[[Problem], bool]] = []

    def __len__(self) -> int:
        """A newer refusal is not counted: it leaves the protocol readable, so the later checks still run."""
        return sum(problem.since is None for problem in self._found)

    def add(self, place: Place, message: str, fix: str, since: str | None = None) -> None:
        """Adds one problem."""
        self.extend([place.problem(message, fix, since)])

    def mute(self, follows_on: Callable[[Problem], bool]) -> None:
        """Leaves out the later problems that only follow from one already found."""
        self._muted.append(follows_on)

    def extend(self, problems: Iterable[Problem]) -> None:
        """Adds problems, and raises once there are too many to read."""
        for problem in problems:
            if not any(follows_on(problem) for follows_on in self._muted):
                self._found[problem] = None
        if len(self._found) >= self._MOST and len(self) >= self._MOST:
            self.raise_if_any()

    @contextmanager
    def gathering(self) -> Iterator[None]:
        """A block whose `InputError` is added, and not raised."""
        try:
            yield
        except InputError as error:
            self.extend(error.problems)

    def attempt(self, load: Callable[[], T], stand_in: T) -> T:
        """What `load` returns or, once its problems are added, the stand-in."""
        with self.gathering():
            return load()
        return stand_in

    def __iter__(self) -> Iterator[Problem]:
        return iter(self._found)

    def first(self) -> Problem | None:
        """The one that was found first."""
        return next(iter(self._found), None)

    def raise_if_any(self) -> None:
        """Raises all of them, in the order of their files and lines."""
        if self._found:
            raise InputError(sorted(self._found, key=lambda problem: (problem.file, problem.line)))


def closest(word: str, known: Iterable[str]) -> str | None:
    """The known name that a misspelt word most likely means."""
    by_fold = {name.casefold(): name for name in islice(known, 5000)}
    matches = difflib.get_close_matches(word.casefold()[:200], by_fold, n=1, cutoff=0.7)
    return by_fold[matches[0]] if matches else None


def suggest(word: str, known: Iterable[str]) -> str:
    """The fix for an unknown name: the likely one, or the choices."""
    names = list(known)
    if match := closest(word, names):
        return f"did you mean '{match}'?"
    return f"use one of {listing(names, 25)}" if names else "there is none to use here, so remove it"
