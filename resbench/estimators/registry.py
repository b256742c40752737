"""Finds the class of a kind of metric."""

from __future__ import annotations

from functools import cache
from importlib import import_module

from resbench.estimators.base import Estimator
from resbench.estimators.value import Value


@cache
def measure_type(kind: str) -> type[Estimator | Value]:
    """The class for a kind that the schema lists. It is in the module of that name."""
    for member in vars(import_module(f"resbench.estimators.{kind}")).values():
        if isinstance(member, type) and issubclass(member, Estimator | Value) and getattr(member, "kind", "") == kind:
            return member
    raise LookupError(f"resbench.estimators.{kind} has no class of the kind '{kind}'")
