"""What every kind of metric provides."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import TYPE_CHECKING, ClassVar, Literal, Self

from resbench.estimators.inference import Inference
from resbench.expressions import Expression
from resbench.expressions.canonical import canonical
from resbench.methods import MethodChange
from resbench.problems import Problems
from resbench.source.nodes import expression
from resbench.source.strict_yaml import Node
from resbench.text import Json

if TYPE_CHECKING:
    from resbench.estimators.table import Floats, UnitTable

Number = int | float | Fraction
Wording = Sequence[str | Expression]  # a phrase; `describe` puts its expressions into words
# The value in each draw of a bootstrap, or NaN, from `counts[draw, unit]`: how often each unit was drawn.
Statistic = Callable[["Floats"], "Floats"]

ROW_KEYS = ("where", "by", "missing", "over", "unit")  # they choose and group rows, and an estimator never sees them
UNIT_WORDS = ("scenario", "repeat", "cell")  # the units that need no expression


@dataclass(frozen=True)
class Variable:
    """An expression that is evaluated for each row, and becomes a column of the table."""

    name: str
    expression: Expression
    type: Literal["truth", "number", "category", "list"]  # a category is text or a number; a list holds numbers
    is_optional: bool = False  # a row that lacks it stays in, with None, unless it lacks every variable


@dataclass(frozen=True)
class Domain:
    """What the protocol says of a variable's values, before any reply."""

    low: float = -math.inf
    high: float = math.inf
    is_scale: bool = False  # the limits are those of yes/no readings or rating scales, so replies do reach them
    is_difference: bool = False  # it subtracts one reading from another of the same range
    levels: tuple[str, ...] | None = None  # of text, in the order declared; empty for open text; None for numbers


@dataclass(frozen=True)
class Unit:
    """A way to put rows into clusters: `scenario`, `repeat`, `cell`, or an expression over the plan."""

    name: str  # as it is written
    expression: Expression | None = None

    @staticmethod
    def load(node: Node) -> Unit:
        """Reads one of the three words, or an expression."""
        if node.value in UNIT_WORDS:
            return Unit(node.value)
        parsed = expression(node)
        return Unit(parsed.source, parsed)

    def canonical(self) -> object:
        """The unit, as it is hashed."""
        return canonical(self.expression) if self.expression else self.name


@dataclass(frozen=True)
class Estimate:
    """What an estimator found. A part that is absent is null. The analysis adds `n` and `p_adjusted`."""

    value: Number | None = None
    parts: Mapping[str, Number | None] = field(default_factory=dict)
    reason: str | None = None  # why the value or some parts are null, as a clause: "the fit did not converge"
    terms: Mapping[str, Estimate] = field(default_factory=dict)  # rules and reports read them as groups
    method: str | None = None  # of the bounds and p, where it depends on the data

    def with_bounds(self, other: Estimate | None) -> Estimate:
        """This with the other's bounds, or with its reason for having none. None leaves this as it is."""
        if other is None:
            return self
        parts = {**self.parts, "low": other.parts.get("low"), "high": other.parts.get("high")}
        return replace(self, parts=parts, reason=other.reason, method=other.method)


@dataclass(frozen=True)
class FitOptions:
    """What a fit needs beside its table."""

    seed: int = 0
    most_draws: int = 10**9  # `power` lowers it
    wanted: frozenset[str] | None = None  # the parts that will be read; None for all. The rest may be left out

    def wants(self, *parts: str) -> bool:
        """Whether any of these parts will be read."""
        return self.wanted is None or not self.wanted.isdisjoint(parts)


@dataclass(frozen=True, kw_only=True)
class Measure(ABC):
    """A kind of metric, with its settings."""

    kind: ClassVar[str]  # the key that names it in a protocol
    keys: ClassVar[tuple[str, ...]]  # the other keys that it takes, besides `note`
    value_is: ClassVar[Literal["number", "count", "share", "p value"]] = "number"  # reports draw each differently

    inference: Inference = field(default_factory=Inference)

    @classmethod
    @abstractmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        """Reads a metric's mapping, which has passed the schema."""

    @property
    @abstractmethod
    def expressions(self) -> tuple[Expression, ...]:
        """What is measured."""

    @property
    @abstractmethod
    def parts(self) -> tuple[str, ...]:
        """What it gives besides its value. With terms, what each term gives."""

    @abstractmethod
    def describe(self, rows: str) -> Wording:
        """What it is, as "the mean, over sets, of …". `rows` is "sets", "conversations" or "rounds"."""

    def describe_inference(self, domains: Mapping[str, Domain]) -> str:
        """Sentences on how its bounds and p are found. `domains` has each variable's."""
        return ""

    def canonical(self) -> Json:
        """Its settings, as they are hashed. A key is there only where it differs from the default."""
        measured = [canonical(each) for each in self.expressions]
        return {"of": measured, **self.inference.canonical(), **self.settings}

    @property
    def changes(self) -> tuple[MethodChange, ...]:
        """The ways in which it is computed differently from earlier versions."""
        return ()

    @property
    def null_value(self) -> float | None:
        """The value that its test is against, which charts mark."""
        return None

    @property
    def settings(self) -> Json:
        """What results.json says of it beside its figures, such as a margin. They are hashed too."""
        return {}

    @property
    def has_open_side(self) -> bool:
        """Whether a one-sided interval leaves its other bound null."""
        return True


@dataclass(frozen=True, kw_only=True)
class Estimator(Measure):
    """A measure that is computed from a table of rows."""

    needs_one_row_per_unit: ClassVar[bool] = False  # `validate` refuses a design that gives several
    takes_crossed_units: ClassVar[bool] = False
    can_resample: ClassVar[bool] = False  # it has a `statistic`, so a `value` that reads it may be bootstrapped
    has_terms: ClassVar[bool] = False  # its estimate is one for each term
    pools_rows: ClassVar[bool] = False  # its value is the same whichever units the rows belong to

    @property
    @abstractmethod
    def variables(self) -> tuple[Variable, ...]:
        """The columns that `fit` needs."""

    @abstractmethod
    def fit(self, table: UnitTable, options: FitOptions) -> Estimate:
        """The estimate from one group's rows, of which there is at least one. It never raises for odd data."""

    @property
    def expressions(self) -> tuple[Expression, ...]:
        return tuple(variable.expression for variable in self.variables)

    @property
    def groupings(self) -> Mapping[str, Unit]:
        """The clusters that `fit` needs besides the units of inference, such as strata."""
        return {}

    def terms(self, domains: Mapping[str, Domain]) -> Sequence[str] | None:
        """The names of its terms, if it has any and they are known before the replies."""
        return None

    def check(self, domains: Mapping[str, Domain], problems: Problems) -> None:
        """Adds what `validate` should refuse, now that the variables' domains are known."""

    def limits(self, domains: Mapping[str, Domain]) -> Domain:
        """The values that the estimate can take."""
        if self.value_is in ("share", "p value"):
            return Domain(0, 1)
        return Domain()

    def is_descriptive(self, domains: Mapping[str, Domain]) -> bool:
        """Whether its p is of a test that nobody asked for, and whose result is known before any reply."""
        return False

    def least_units(self, parts_read: Collection[str]) -> int:
        """How many units a design must have, where rules read these parts."""
        return 1

    def statistic(self, table: UnitTable) -> Statistic:
        """The function that gives its value when the units of this table are resampled."""
        raise NotImplementedError

    def with_unseen(self, table: UnitTable, share: float) -> tuple[float, float] | None:
        """The least and the most that the value could be, if this share of all units were unlike those drawn.

        It bounds a bootstrap whose draws do not vary. None says that the value would stay.
        """
        return None

    def cost(self, table: UnitTable, options: FitOptions) -> float:
        """Roughly the microseconds that `fit` takes. Searches and simulations budget by it."""
        return 40 + len(table) / 25


@dataclass(frozen=True, kw_only=True)
class NumberEstimator(Estimator):
    """An estimator that reads one number from each row, into the column `number`."""

    number: Expression

    @classmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        return cls(number=expression(node[cls.kind]), inference=Inference.load(node))

    @property
    def variables(self) -> tuple[Variable, ...]:
        return (Variable("number", self.number, "number"),)
