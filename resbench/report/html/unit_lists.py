"""The data behind each metric's list of units. assets/units.js reads what is packed here."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from resbench.estimators.table import Column, Ints
from resbench.expressions.values import plain
from resbench.report.definitions import definition
from resbench.report.document import plain_text
from resbench.report.html.packing import Pack
from resbench.report.run_report import RunReport
from resbench.report.sections.metric_tables import LEFT_OUT
from resbench.report.units import MetricUnits, holds_numbers, units_of
from resbench.text import Json

_LONGEST_TITLE = 40


class UnitLists:
    """The metrics that run over each model's units."""

    def __init__(self, report: RunReport) -> None:
        self._report = report
        self._models = report.analysis.models
        self._names = [name for name, metric in self._models[0].metrics.items() if "unit" in metric]

    def descriptions(self) -> list[Json]:
        """What each metric is, for the head of its list."""
        say = self._report.analysis.say
        metrics = self._models[0].scheme.metrics
        return [
            {"name": name, "definition": f"{name}: {plain_text(definition(metrics[name], say))}"}
            for name in self._names
        ]

    def packs(self) -> Iterator[Pack]:
        """One for each metric and model."""
        for number, name in enumerate(self._names):
            for owner in self._models:
                if units := units_of(self._report, owner, name):
                    yield Pack.of(f"units-{number}-{owner.model}", self._contents(units))

    def _contents(self, units: MetricUnits) -> Json:
        say = self._report.analysis.say
        titles = []
        for name, expression in units.expressions.items():
            words = plain_text(say(expression))
            short = name if len(units.expressions) > 1 else "value"  # the definition above the list has it in full
            titles.append(words if len(words) <= _LONGEST_TITLE else short.capitalize())
        return {
            "row": _listed(units.row),
            "condition": _listed(units.condition),
            "round": _listed(units.round),
            "group": _listed(units.group),
            "groups": units.groups,
            "reason": _listed(units.reason),
            "reasons": [LEFT_OUT.get(reason, reason) for reason in units.reasons],
            "variables": list(map(_variable, titles, units.columns.values())),
        }


def _listed(values: Ints | None) -> list[int] | None:
    return None if values is None else values.tolist()


def _variable(title: str, column: Column) -> Json:
    if holds_numbers(column):  # which may all differ, so they are converted at once
        numbers = column.level_numbers.astype(object)
        numbers[np.isnan(column.level_numbers)] = None
        levels = numbers.tolist()
    else:
        levels = plain(list(column.levels))
    return {"title": title, "codes": column.codes.tolist(), "levels": levels}
