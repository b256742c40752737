"""Figures of what the models answered under each condition, whatever the protocol measures."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from resbench.estimators.table import Floats, Ints
from resbench.report.cells import FINAL_STATE, CellIndex, Reading
from resbench.report.charts.axis import Scale
from resbench.report.charts.dots import Dot, DotPlot
from resbench.report.charts.figure import Figure
from resbench.report.charts.histograms import Histograms
from resbench.report.charts.shares import MOST_CATEGORIES, StackedBars
from resbench.report.exhibits.estimates import MOST_ROWS
from resbench.report.exhibits.observations import MOST_HISTOGRAMS, tally
from resbench.report.numbers import figure, interval_name, is_number
from resbench.report.run_report import RunReport
from resbench.report.sections.replies import scored_turns

_MOST_FIGURES = 40


def accuracy_figures(report: RunReport) -> Iterator[Figure]:
    """One for each model, if some turn has an ideal."""
    note = _accuracy_note(report)
    for owner in report.analysis.models:
        dots = []
        for name, each in owner.scores["conditions"].items():
            if each["correct"] is not None:
                accuracy = each["accuracy"]
                text = f"{each['correct']:,} of {accuracy['n']:,}" if accuracy["n"] else "no answers"
                dots.append(Dot(name, text, accuracy["value"], accuracy["low"], accuracy["high"]))
        if dots:
            scale = Scale("Correct, of the cells that were answered", 0, 1, is_percent=True)
            plot = DotPlot(dots[:MOST_ROWS], scale, interval_name=interval_name(0.95))
            title = f"Accuracy by condition, {owner.name}"
            yield Figure(f"accuracy {owner.name}", title, plot, note + _first_shown(MOST_ROWS, len(dots)))


def _accuracy_note(report: RunReport) -> str:
    protocol = report.plan.protocol
    note = "An invalid, refused or truncated reply is not correct, and a failed call is left out."
    if scored := scored_turns(report.analysis.models):
        note = f"Accuracy on {scored}. {note}"
    if any(turn.judge and turn.ideal for turn in protocol.turns):
        note += " Where that turn is a judge's, accuracy is model-labelled."
    return note


def _first_shown(most: int, conditions: int) -> str:
    return f" The first {most} of {conditions:,} conditions are shown." if conditions > most else ""


def answer_figures(index: CellIndex[Any]) -> Iterator[Figure]:
    """For each reading and model: the distribution of numbers and of paired differences, or the shares of answers."""
    return islice(_all_answer_figures(index), _MOST_FIGURES)


def _all_answer_figures(index: CellIndex[Any]) -> Iterator[Figure]:
    protocol = index.plan.protocol
    summaries = np.array(index.summary_of).reshape(-1, len(protocol.models), len(protocol.conditions))
    for name, number in index.readings.items():
        readings = [each.readings[number] if number < len(each.readings) else None for each in index.summaries]
        values = {each.value for each in readings if each} - {None}
        are_numbers = all(map(is_number, values))
        if not values or not (are_numbers or 1 < len(values) <= MOST_CATEGORIES):
            continue
        for model in range(len(protocol.models)):
            answers = _Answers(index, name, model, readings, summaries[:, model, :])
            if are_numbers:
                yield from answers.distributions()
                yield from answers.paired_differences()
            else:
                yield from answers.shares(sorted(map(figure, values)))


class _Answers:
    """One reading of one model. `summaries` has a row for each set, and `readings` an entry for each summary."""

    def __init__(
        self, index: CellIndex[Any], name: str, model: int, readings: Sequence[Reading | None], summaries: Ints
    ) -> None:
        protocol = index.plan.protocol
        self._name = name
        self._model = protocol.models[model].name
        self._conditions = [condition.name for condition in protocol.conditions]
        self._readings = readings
        self._summaries = summaries
        self._noun = "final value" if name.startswith(FINAL_STATE) else "valid answer"
        self._note = " Descriptive, and not preregistered."
        if protocol.scoring.exclude:
            self._note += " It counts any sets that the measures exclude."
        if any(turn.judge and turn.name == name.partition(":")[0] for turn in protocol.turns):
            self._note += " The answers are model-labelled."

    def distributions(self) -> Iterator[Figure]:
        numbers = self._numbers()
        samples = {name: tally(numbers[:, column]) for column, name in enumerate(self._conditions[:MOST_HISTOGRAMS])}
        if samples := {name: counts for name, counts in samples.items() if counts}:
            note = f"The {self._noun}s under each condition." + _first_shown(MOST_HISTOGRAMS, len(self._conditions))
            yield self._figure("Distribution of", Histograms(samples, self._label(), "cells"), note)

    def paired_differences(self) -> Iterator[Figure]:
        numbers = self._numbers()
        first, *others = self._conditions[: MOST_HISTOGRAMS + 1]
        samples = {name: tally(numbers[:, column] - numbers[:, 0]) for column, name in enumerate(others, 1)}
        if samples := {name: counts for name, counts in samples.items() if counts}:
            chart = Histograms(samples, f"Difference from the same set under {first}", "sets", null_value=0)
            note = f"Each set's {self._noun} under a condition, minus that under {first}, where it has both."
            yield self._figure("Paired differences in", chart, note)

    def shares(self, categories: Sequence[str]) -> Iterator[Figure]:
        samples = {}
        for column, name in enumerate(self._conditions[:MOST_ROWS]):
            counts: Counter[str | None] = Counter()
            for summary, count in tally(self._summaries[:, column]).items():
                if reading := self._readings[int(summary)]:
                    counts[None if reading.value is None else figure(reading.value)] += count
            if counts:
                samples[name] = counts
        if samples:
            chart = StackedBars(samples, categories, "Share of cells", rest=f"no {self._noun}")
            note = f"How often each {self._noun} occurs." + _first_shown(MOST_ROWS, len(self._conditions))
            yield self._figure("Values of" if ":" in self._name else "Answers to", chart, note)

    def _numbers(self) -> Floats:
        values = [np.nan if each is None or each.value is None else each.value for each in self._readings]
        return np.array(values, dtype=np.float64)[self._summaries]

    def _label(self) -> str:
        return self._name if ":" in self._name else f"Answer to the turn {self._name}"

    def _figure(self, lead: str, chart: Histograms | StackedBars, note: str) -> Figure:
        title = f"{lead} {self._name}, {self._model}"
        return Figure(title, title, chart, note + self._note)
