"""Figures of the observations that go into a metric: their distribution, their scatter, or their course over rounds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np
from jinja2 import nodes

from resbench.estimators.table import Floats, Ints
from resbench.expressions import Expression
from resbench.expressions.syntax import path_of
from resbench.expressions.values import plain
from resbench.report.charts.axis import Scale
from resbench.report.charts.curves import MOST_CURVES, Curves, Point
from resbench.report.charts.figure import Chart, Figure
from resbench.report.charts.histograms import Histograms
from resbench.report.charts.scatter import Scatter
from resbench.report.charts.shares import MOST_CATEGORIES, StackedBars
from resbench.report.document import plain_text
from resbench.report.numbers import figure
from resbench.report.reported import Owner
from resbench.report.run_report import RunReport
from resbench.report.units import MetricUnits, holds_numbers, holds_truths, units_of

MOST_HISTOGRAMS = 12  # in one figure
_MOST_MODELS = 8
_LONGEST_LABEL = 80
_PAIRS = ("both", "only the first", "only the second", "neither")
_MOST_SCATTERS = 6  # for one model


def tally(codes: Ints) -> dict[int, int]:
    """How often each code occurs."""
    distinct, counts = np.unique(codes, return_counts=True)
    return dict(zip(distinct.tolist(), counts.tolist(), strict=True))


def without_gaps(samples: Mapping[str, Floats]) -> dict[str, Floats]:
    """The samples without NaN, and without those that are then empty."""
    present = {name: values[~np.isnan(values)] for name, values in samples.items()}
    return {name: values for name, values in present.items() if len(values)}


def observation_figures(report: RunReport, name: str, owners: Sequence[Owner]) -> Iterator[Figure]:
    """For each model, whichever figures suit the metric's variables. They show only the units that count."""
    for owner in owners[:_MOST_MODELS]:
        units = units_of(report, owner, name)
        if units and units.counted.any():
            yield from _Observations(report, name, owner, units).figures()


class _Observations:
    """One model's units of one metric."""

    def __init__(self, report: RunReport, name: str, owner: Owner, units: MetricUnits) -> None:
        self._name = name
        self._owner = owner
        self._units = units
        self._noun = owner.metrics[name]["unit"] + "s"
        self._words = {key: plain_text(report.analysis.say(each)) for key, each in units.expressions.items()}

    def figures(self) -> Iterator[Figure]:
        """Chooses by how many of the variables are numbers, and how many are true or false."""
        units = self._units
        if self._owner.metrics[self._name].get("terms"):
            return
        numeric = [key for key, column in units.columns.items() if holds_numbers(column)]
        truths = [key for key, column in units.columns.items() if holds_truths(column)]
        if units.round is not None and len(units.columns) == len(numeric + truths) == 1:
            yield from self._over_rounds((numeric + truths)[0], units.round, is_share=bool(truths))
        elif len(numeric) == len(units.columns) == 2:
            yield from self._scatter(*numeric)
        elif len(numeric) == 1 and truths:
            yield from self._distribution(numeric[0], self._split(truths[0]))
        elif len(numeric) == 1 and not _is_an_answer(units.expressions[numeric[0]]):
            yield from self._distribution(numeric[0], units.counted_by_group(MOST_HISTOGRAMS))
        elif len(truths) == len(units.columns) == 2:
            yield from self._pairs_of_truths(*truths)
        elif len(numeric) == len(units.columns) > 2:
            yield from self._each_distribution()
        elif len(units.columns) > 1:
            yield from self._each_shares()

    def _pairs_of_truths(self, first: str, second: str) -> Iterator[Figure]:
        columns = self._units.columns
        codes = 3 - 2 * columns[first].numbers - columns[second].numbers  # places in _PAIRS
        by_group = {group: codes[rows] for group, rows in self._units.counted_by_group(MOST_HISTOGRAMS).items()}
        samples: dict[str, dict[str | None, int]] = {}
        for group, own in without_gaps(by_group).items():
            samples[group] = {_PAIRS[code]: count for code, count in tally(own.astype(np.int64)).items()}
        if samples:
            note = f"The first: {self._words[first]}. The second: {self._words[second]}."
            yield self._figure("Pairs behind", StackedBars(samples, _PAIRS, f"Share of {self._noun}", ""), note)

    def _each_distribution(self) -> Iterator[Figure]:
        samples = {}
        for key, column in islice(self._units.columns.items(), MOST_HISTOGRAMS):
            samples[self._words[key]] = column.numbers[self._units.counted]
        if samples := without_gaps(samples):
            note = f"The distribution of each variable, over the {self._noun} that count."
            yield self._figure("Values behind", Histograms(samples, "Value", self._noun), note)

    def _each_shares(self) -> Iterator[Figure]:
        samples: dict[str, Counter[str | None]] = {}
        for key, column in islice(self._units.columns.items(), MOST_HISTOGRAMS):
            counts = samples[self._words[key]] = Counter()
            for code, count in tally(column.codes[self._units.counted]).items():
                level = column.levels[code]
                counts[None if level is None else figure(plain(level))] += count
        categories = sorted({level for counts in samples.values() for level in counts if level is not None})
        if len(categories) <= MOST_CATEGORIES:
            chart = StackedBars(samples, categories, f"Share of {self._noun}", rest="none given")
            yield self._figure("Values behind", chart, f"Each variable's values, over the {self._noun} that count.")

    def _split(self, key: str) -> dict[str, Ints]:
        """Each group's rows in two parts: where this variable holds, and the rest."""
        holds = self._units.columns[key].numbers == 1
        samples = {}
        for group, rows in self._units.counted_by_group(MOST_HISTOGRAMS // 2).items():
            samples[f"{group} where {self._words[key]}".strip()] = rows[holds[rows]]
            samples[f"{group} the rest".strip()] = rows[~holds[rows]]
        return samples

    def _distribution(self, key: str, rows_by_name: Mapping[str, Ints]) -> Iterator[Figure]:
        column = self._units.columns[key]
        samples = without_gaps({name: column.numbers[rows] for name, rows in rows_by_name.items()})
        if not samples:
            return
        is_difference = column.domain.is_difference or isinstance(self._units.expressions[key].tree, nodes.Sub)
        label = self._words[key]
        if len(label) > _LONGEST_LABEL:  # the note has it in full
            label = f"{'Difference' if is_difference else 'Value'} in each of the {self._noun}"
        chart = Histograms(samples, label, self._noun, null_value=0 if is_difference else None)
        lead = "Paired differences behind" if is_difference else "Values behind"
        yield self._figure(lead, chart, f"The distribution of {self._words[key]}, over the {self._noun} that count.")

    def _scatter(self, first: str, second: str) -> Iterator[Figure]:
        columns = self._units.columns
        for group, rows in self._units.counted_by_group(_MOST_SCATTERS).items():
            pairs = np.column_stack([columns[first].numbers[rows], columns[second].numbers[rows]])
            pairs = pairs[~np.isnan(pairs).any(axis=1)]
            if len(pairs):
                chart = Scatter(pairs[:, 0], pairs[:, 1], self._words[first], self._words[second], self._noun)
                note = f"The {self._noun} that count. Where several fall together, their dot is larger."
                yield self._figure("Pairs behind", chart, note, group)

    def _over_rounds(self, key: str, rounds: Ints, is_share: bool) -> Iterator[Figure]:
        values = self._units.columns[key].numbers
        samples = self._units.counted_by_group(MOST_CURVES)
        if all(np.ptp(rounds[rows]) == 0 for rows in samples.values()):
            return  # the groups are the rounds, so the metric's own figure shows this
        curves = {}
        for group, rows in samples.items():
            curves[group or self._owner.name] = _means_by_round(rounds[rows], values[rows])
        scale = Scale(f"Mean of {self._words[key]}")
        if is_share:
            scale = Scale(f"Share where {self._words[key]}", 0, 1, is_percent=True)
        note = f"{scale.label}, in each round. Descriptive, and not preregistered."
        yield self._figure("Round by round:", Curves(curves, "Round", scale), note)

    def _figure(self, lead: str, chart: Chart, note: str, group: str = "") -> Figure:
        title = ", ".join(filter(None, [f"{lead} {self._name}", group, self._owner.name]))
        if self._owner.metrics[self._name].get("model_labelled"):
            note += " The values are model-labelled."
        return Figure(title, title, chart, note)


def _means_by_round(rounds: Ints, values: Floats) -> list[Point]:
    sizes = np.bincount(rounds)
    totals = np.bincount(rounds, values)
    return [Point(int(number), float(totals[number] / sizes[number])) for number in np.flatnonzero(sizes)]


def _is_an_answer(expression: Expression) -> bool:
    """Whether it is just a turn's answer, whose distribution the report shows anyway."""
    path = path_of(expression.tree)
    return bool(path and path[-1] == "answer")
