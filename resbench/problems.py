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
    file: str
    line: int = 1

    def below(self, lines: int) -> Place:
        return Place(self.file, self.line + lines)

    def problem(self, message: str, fix: str, since: str | None = None) -> Problem:
        return Problem(self.file, self.line, message, fix, since)

    def refuse(self, message: str, fix: str) -> InputError:
        return InputError([self.problem(message, fix)])


class FoldedPlace(Place):
    """Where text starts whose lines are not the file's lines."""

    def below(self, lines: int) -> Place:
        return self


@dataclass(frozen=True)
class Problem:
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

    def __len__(self) -> int:
        """A newer refusal is not counted: it leaves the protocol readable, so the later checks still run."""
        return sum(problem.since is None for problem in self._found)

    def add(self, place: Place, message: str, fix: str, since: str | None = None) -> None:
        self.extend([place.problem(message, fix, since)])

    def extend(self, problems: Iterable[Problem]) -> None:
        self._found.update(dict.fromkeys(problems))
        if len(self._found) >= self._MOST and len(self) >= self._MOST:
            self.raise_if_any()

    @contextmanager
    def gathering(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.extend(error.problems)

    def attempt(self, load: Callable[[], T], stand_in: T) -> T:
        with self.gathering():
            return load()
        return stand_in

    def __iter__(self) -> Iterator[Problem]:
        return iter(self._found)

    def first(self) -> Problem | None:
        return next(iter(self._found), None)

    def raise_if_any(self) -> None:
        if self._found:
            raise InputError(sorted(self._found, key=lambda problem: (problem.file, problem.line)))


def closest(word: str, known: Iterable[str]) -> str | None:
    by_fold = {name.casefold(): name for name in islice(known, 5000)}
    matches = difflib.get_close_matches(word.casefold()[:200], by_fold, n=1, cutoff=0.7)
    return by_fold[matches[0]] if matches else None


def suggest(word: str, known: Iterable[str]) -> str:
    """The fix for an unknown name: the likely one, or the choices."""
    names = list(known)
    if match := closest(word, names):
        return f"did you mean '{match}'?"
    return f"use one of {listing(names, 25)}" if names else "there is none to use here, so remove it"
