"""Figures of what the models answered under each condition, whatever the protocol measures."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from resbench.estimators.table import Floats, Ints
from resbench.protocol.model import Protocol
from resbench.report.cells import FINAL_STATE, CellIndex, Reading
from resbench.report.charts.axis import Scale
from resbench.report.charts.dots import Dot, DotPlot
from resbench.report.charts.figure import Figure
from resbench.report.charts.histograms import Histograms
from resbench.report.charts.shares import MOST_CATEGORIES, StackedBars
from resbench.report.exhibits.estimates import MOST_ROWS
from resbench.report.exhibits.observations import MOST_HISTOGRAMS, tally, without_gaps
from resbench.report.numbers import figure, interval_name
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
            plot = DotPlot(dots[:MOST_ROWS], scale, interval_name=interval_name())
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


def answer_figures(index: CellIndex) -> Iterator[Figure]:
    """For each reading and model: the distribution of numbers and of paired differences, or the shares of answers."""
    return islice(_all_answer_figures(index), _MOST_FIGURES)


def _all_answer_figures(index: CellIndex) -> Iterator[Figure]:
    protocol = index.plan.protocol
    summaries = np.array(index.summary_of).reshape(-1, len(protocol.models), len(protocol.conditions))
    for name, number in index.readings.items():
        readings = [each.readings[number] if number < len(each.readings) else None for each in index.summaries]
        values = [each.value if each else None for each in readings]
        distinct = set(values) - {None}
        by_model = [_Answers(protocol, name, model.name) for model in protocol.models]
        if distinct and set(map(type, distinct)) <= {int, float}:
            numbers = np.array(values, dtype=np.float64)[summaries]  # None becomes NaN
            for model, answers in enumerate(by_model):
                yield from answers.distributions(numbers[:, model])
                yield from answers.paired_differences(numbers[:, model])
        elif 1 < len(distinct) <= MOST_CATEGORIES:
            categories = sorted(map(figure, distinct))
            for model, answers in enumerate(by_model):
                yield from answers.shares(summaries[:, model], readings, categories)


class _Answers:
    """The figures of one reading of one model. Each array has a row for each set and a column for each condition."""

    def __init__(self, protocol: Protocol, name: str, model: str) -> None:
        self._name = name
        self._model = model
        self._conditions = [condition.name for condition in protocol.conditions]
        self._is_an_answer = ":" not in name  # and not a part of one, a margin or a state variable
        self._noun = "final value" if name.startswith(FINAL_STATE) else "valid answer"
        self._note = " Descriptive, and not preregistered."
        if protocol.scoring.exclude:
            self._note += " It counts any sets that the measures exclude."
        turn_name = name.partition(":")[0].removesuffix(" (last round)")
        if any(turn.judge and turn.name == turn_name for turn in protocol.turns):
            self._note += " The answers are model-labelled."

    def distributions(self, numbers: Floats) -> Iterator[Figure]:
        """A histogram for each condition."""
        samples = without_gaps(dict(zip(self._conditions[:MOST_HISTOGRAMS], numbers.T, strict=False)))
        if samples:
            label = f"Answer to the turn {self._name}" if self._is_an_answer else self._name
            note = f"The {self._noun}s under each condition." + _first_shown(MOST_HISTOGRAMS, len(self._conditions))
            yield self._figure("Distribution of", Histograms(samples, label, "cells"), note)

    def paired_differences(self, numbers: Floats) -> Iterator[Figure]:
        """A histogram of each later condition's differences from the first."""
        first, *others = self._conditions[: MOST_HISTOGRAMS + 1]
        samples = without_gaps({name: numbers[:, column] - numbers[:, 0] for column, name in enumerate(others, 1)})
        if samples:
            chart = Histograms(samples, f"Difference from the same set under {first}", "sets", null_value=0)
            note = f"Each set's {self._noun} under a condition, minus that under {first}, where it has both."
            yield self._figure("Paired differences in", chart, note)

    def shares(
        self, summaries: Ints, readings: Sequence[Reading | None], categories: Sequence[str]
    ) -> Iterator[Figure]:
        """A bar for each condition. `readings` has an entry for each summary."""
        samples = {}
        for column, name in enumerate(self._conditions[:MOST_ROWS]):
            counts: Counter[str | None] = Counter()
            for summary, count in tally(summaries[:, column]).items():
                if reading := readings[summary]:
                    counts[None if reading.value is None else figure(reading.value)] += count
            if counts:
                samples[name] = counts
        if samples:
            chart = StackedBars(samples, categories, "Share of cells", rest=f"no {self._noun}")
            note = f"How often each {self._noun} occurs." + _first_shown(MOST_ROWS, len(self._conditions))
            yield self._figure("Answers to" if self._is_an_answer else "Values of", chart, note)

    def _figure(self, lead: str, chart: Histograms | StackedBars, note: str) -> Figure:
        title = f"{lead} {self._name}, {self._model}"
        return Figure(title, title, chart, note + self._note)
