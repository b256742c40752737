"""Reads a model formula, such as `passed ~ explicit * high + (1 | item)`. It means what it means in R."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from resbench.problems import InputError, Place

INTERCEPT = "intercept"
MOST_TERMS = 200

_TOKEN = re.compile(r"\w+|\|\||\S")
_MOST_BRACKETS = 30

Term = tuple[str, ...]  # the variables that are multiplied; the intercept has none


class Factor(NamedTuple):
    """One variable of a column: a number as it is, or whether text has one level."""

    variable: str
    level: str | None = None

    def __str__(self) -> str:
        return self.variable if self.level is None else f"{self.variable}[{self.level}]"


DesignColumn = tuple[Factor, ...]  # a product


@dataclass(frozen=True)
class RandomPart:
    """`(1 + x | item)`: terms whose coefficients vary together from one group to the next."""

    terms: tuple[Term, ...]
    group: str

    def __str__(self) -> str:
        return f"({_spell(self.terms, spells_intercept=True)} | {self.group})"


@dataclass(frozen=True)
class Formula:
    """An outcome and its terms, with every `*` and `-` worked out."""

    outcome: str
    terms: tuple[Term, ...]
    random_parts: tuple[RandomPart, ...] = ()

    @staticmethod
    def parse(text: str, place: Place) -> Formula:
        """Reads a formula, or refuses it."""
        return _Parser(text, place).formula()

    def __str__(self) -> str:
        return " + ".join([f"{self.outcome} ~ {_spell(self.terms)}", *map(str, self.random_parts)])

    @property
    def predictors(self) -> list[str]:
        """The variables of its terms, random ones too."""
        terms = itertools.chain(self.terms, *(part.terms for part in self.random_parts))
        return list(dict.fromkeys(itertools.chain(*terms)))

    @property
    def groups(self) -> list[str]:
        """The names that stand after a `|`."""
        return list(dict.fromkeys(part.group for part in self.random_parts))


def _spell(terms: Sequence[Term], spells_intercept: bool = False) -> str:
    words = [":".join(term) for term in terms if term]
    if () not in terms:
        words.insert(0, "0")
    elif spells_intercept or not words:
        words.insert(0, "1")
    return " + ".join(words)


def columns_of(terms: Sequence[Term], levels: Mapping[str, Sequence[str] | None]) -> Iterator[DesignColumn]:
    """The columns of the design. `levels` has those of each variable that is text.

    A term leaves out a variable's first level if an earlier term already stands for that level.
    """
    has_intercept = () in terms
    for place, term in enumerate(terms):
        choices = []
        for variable in term:
            declared = levels.get(variable)
            if not declared:
                choices.append([Factor(variable)])
                continue
            others = set(term) - {variable}
            is_contrast = any(others <= set(earlier) for earlier in terms[:place]) if others else has_intercept
            has_intercept = has_intercept or not others  # all the levels of one variable add up to an intercept
            choices.append([Factor(variable, level) for level in declared[is_contrast:]])
        for factors in itertools.product(*reversed(choices)):
            yield factors[::-1]


def name_of(column: DesignColumn) -> str:
    """The name that rules and reports know a column by, as `tone[rude]:high`."""
    return ":".join(map(str, column)) or INTERCEPT


class _Parser:
    """Reads by recursive descent. `:` binds more tightly than `*`, and `*` than `+` and `-`."""

    def __init__(self, text: str, place: Place) -> None:
        self._place = place
        self._tokens: list[str] = _TOKEN.findall(text)
        self._at = 0
        self._random_parts: list[RandomPart] = []

    def formula(self) -> Formula:
        if self._tokens[1:2] != ["~"] or not self._tokens[0].isidentifier():
            fix = "write it as `passed ~ explicit * high`, and compute the outcome under `variables`"
            raise self._place.refuse("a formula starts with one name and then `~`", fix)
        if self._tokens.count("(") > _MOST_BRACKETS:
            raise self._place.refuse(f"the formula has more than {_MOST_BRACKETS} brackets", "use fewer")
        self._at = 2
        terms = self._sum([()], is_whole=True)
        if self._next:
            raise self._unexpected()
        return Formula(self._tokens[0], self._in_order(terms), tuple(dict.fromkeys(self._random_parts)))

    @property
    def _next(self) -> str:
        return self._tokens[self._at] if self._at < len(self._tokens) else ""

    def _take(self, *wanted: str) -> str:
        """The next token if it is one of these, or else nothing."""
        if self._next not in wanted:
            return ""
        self._at += 1
        return self._tokens[self._at - 1]

    def _sum(self, terms: list[Term], is_whole: bool = False) -> list[Term]:
        """Adds to and takes from `terms`. Only the whole right-hand side may have random parts."""
        sign = self._take("-") or "+"
        while sign:
            if is_whole and sign == "+" and self._opens_random_part():
                self._random_part()
            elif digit := self._take("0", "1"):
                terms = [term for term in terms if term]
                if (digit == "1") == (sign == "+"):
                    terms.append(())
            elif sign == "+":
                terms = self._distinct([*terms, *self._product()])
            else:
                removed = self._product()
                terms = [term for term in terms if term not in removed]
            sign = self._take("+", "-")
        return terms

    def _product(self) -> list[Term]:
        terms = self._interaction()
        while self._take("*"):
            others = self._interaction()
            terms = self._distinct([*terms, *others, *self._crossed(terms, others)])
        return terms

    def _interaction(self) -> list[Term]:
        terms = self._atom()
        while self._take(":"):
            terms = self._crossed(terms, self._atom())
        return terms

    def _atom(self) -> list[Term]:
        if not self._take("("):
            return [(self._name(),)]
        terms = self._sum([])
        if not self._take(")"):
            raise self._unexpected()
        return terms

    def _name(self) -> str:
        if not self._next.isidentifier():
            raise self._unexpected()
        name = self._take(self._next)
        if self._next == "(":
            fix = "compute it under `variables`, and use that name here"
            raise self._place.refuse(f"a formula cannot call {name}()", fix)
        return name

    def _opens_random_part(self) -> bool:
        depth = 0
        for token in self._tokens[self._at :]:
            depth += (token == "(") - (token == ")")
            if depth == 0 or token in ("|", "||"):
                return depth == 1
        return False

    def _random_part(self) -> None:
        self._take("(")
        terms = self._in_order(self._sum([()]))
        bar = self._take("|", "||")
        group = self._name()
        if not (bar and terms and self._take(")")):
            fix = "write it as `(1 | item)` or `(1 + x | item)`, and compute the group under `variables`"
            raise self._place.refuse("a random part has terms, then `|`, then one name", fix)
        if bar == "|":
            self._random_parts.append(RandomPart(terms, group))
        else:
            self._random_parts += [RandomPart((term,), group) for term in terms]

    def _crossed(self, first: list[Term], second: list[Term]) -> list[Term]:
        pairs = itertools.product(first, second)
        return self._distinct(tuple(sorted({*one, *other}, key=self._tokens.index)) for one, other in pairs)

    def _distinct(self, terms: Iterable[Term]) -> list[Term]:
        distinct = list(dict.fromkeys(terms))
        if len(distinct) > MOST_TERMS:
            raise self._place.refuse(f"the formula has more than {MOST_TERMS} terms", "use fewer interactions")
        return distinct

    def _in_order(self, terms: list[Term]) -> tuple[Term, ...]:
        return tuple(sorted(terms, key=len))

    def _unexpected(self) -> InputError:
        found = f"has '{self._next}' where it cannot stand" if self._next else "ends too soon"
        fix = "join names from `variables` with + * : and -, and add a random part as `+ (1 | item)`"
        return self._place.refuse(f"the formula {found}", fix)
