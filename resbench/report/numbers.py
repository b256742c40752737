"""How numbers are written, alike in every kind of report."""

from __future__ import annotations

from typing import TypeGuard

from resbench.text import Json, as_text, listing

USUAL_LEVEL = 0.95  # of an interval


def is_number(value: object) -> TypeGuard[float]:
    """Whether it is a number, and not true or false."""
    return isinstance(value, int | float) and not isinstance(value, bool)


def figure(value: object, digits: int = 4) -> str:
    """A value from results.json, with a float rounded to this many significant digits."""
    if value is None:
        return "null"
    if isinstance(value, dict):
        entries = [f"{key}: {figure(each, digits)}" for key, each in value.items()]
        return "{" + listing(entries, 12) + "}"
    if isinstance(value, float):
        if 10**digits <= abs(value) < 1e15:
            return f"{value:,.0f}"
        return f"{value + 0.0:.{digits}g}"  # adding zero turns -0 into 0
    if type(value) is int:
        return f"{value:,}"
    return as_text(value)


def whole_or_figure(value: float, digits: int = 4) -> str:
    """A number, with all its digits if it is whole."""
    if value % 1 == 0 and abs(value) < 1e12:
        return figure(int(value))
    return figure(value, digits)


def percent(share: float | None) -> str:
    """A share of 1 as a percentage."""
    if share is None:
        return "null"
    return f"{100 * share:.1f}%"


def percent_interval(estimate: Json) -> str:
    """The `low` and `high` of a share, or nothing if it has none."""
    if estimate["low"] is None:
        return ""
    return f"{100 * estimate['low']:.1f}–{percent(estimate['high'])}"


def interval(estimate: Json) -> str:
    """The `low` and `high` of an estimate, or nothing if its kind has none."""
    if "low" not in estimate:
        return ""
    low = estimate["low"]
    high = estimate["high"]
    if low is None and high is None:
        return "null"
    if low is None:
        return f"≤ {figure(high)}"
    if high is None:
        return f"≥ {figure(low)}"
    return f"{figure(low)} to {figure(high)}"


def interval_name(level: float = USUAL_LEVEL) -> str:
    """Such as '95% interval'."""
    return f"{100 * level:g}% interval"
