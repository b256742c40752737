"""The analysis as results.json holds it."""

from __future__ import annotations

from typing import Any, NotRequired, TypedDict


class GroupResult(TypedDict, total=False):
    """The figures of a metric, or of one of its groups. An estimator's further parts stand beside these."""

    value: float | None
    n: int
    low: float | None
    high: float | None
    p: float | None
    p_adjusted: float | None
    family: str  # of tests, where it has a name
    scenarios: int  # where the rows are more than the units
    sets: int
    units: dict[str, int]  # the size of each sample, where the unit is neither of those two
    left_out: dict[str, int]
    method: str
    reason: str  # why figures are null


class MetricResult(GroupResult, total=False):
    """A metric: its own figures, or its groups'."""

    kind: str
    unit: str  # what one row is
    inference_unit: list[str]
    groups: dict[str, GroupResult]
    groups_assigned: bool  # false where `by` reads replies
    terms: bool  # the groups are a model's terms
    level: float
    note: str
    model_labelled: bool
    descriptive: bool  # nothing asks for its p, which reports leave out


class Accuracy(TypedDict):
    """The share of a condition's answered cells that are correct."""

    value: float | None
    n: int
    low: float | None
    high: float | None


class ConditionResult(TypedDict):
    """What every run reports for a condition, without being asked."""

    planned: int
    answered: int
    correct: int | None
    errors: int
    accuracy: Accuracy
    scored_turns: list[str]
    turns: dict[str, dict[str, int]]


class ClassificationResult(TypedDict):
    """A label, with what it rests on."""

    label: str
    rule: str
    values: dict[str, Any]
    cells: dict[str, int]
    note: NotRequired[str]
    robust_to_missing: NotRequired[bool | None]
    robust_to_unreadable: NotRequired[bool | None]
