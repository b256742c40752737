"""Figures of metrics' values and intervals, against the thresholds that the rules and the gate compare them with."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from resbench.expressions import Expression
from resbench.expressions.syntax import Path, spell
from resbench.expressions.values import is_numeral
from resbench.protocol.analysis_plan import RowMetric
from resbench.report.charts.axis import Scale
from resbench.report.charts.curves import MOST_CURVES, Curves, Point
from resbench.report.charts.dots import Dot, DotPlot, ThresholdLine
from resbench.report.charts.figure import Chart, Figure
from resbench.report.definitions import definition
from resbench.report.document import plain_text
from resbench.report.exhibits.thresholds import Threshold, thresholds_in
from resbench.report.numbers import figure, interval_name, is_number
from resbench.report.reported import Owner, groups_of
from resbench.report.run_report import RunReport
from resbench.report.sections.metric_tables import Row, part_title
from resbench.report.units import limits_of
from resbench.text import as_text, listing

MOST_ROWS = 40  # in one figure; results.json has the rest
_LEAST_POINTS = 5  # numeric groups that make a curve
_WIDEST_WHOLE_RANGE = 10  # showing all of a wider one would squeeze the values together
_BOUNDS = {"low": "lower bound ", "high": "upper bound "}


class _Quantity(NamedTuple):
    """What one figure is about."""

    metric: str
    is_across_models: bool
    part: str = "value"


class _Calculation(NamedTuple):
    """A side of a rule that is worked out from several metrics, with the thresholds that it is compared with."""

    expression: Expression
    owners: list[Owner]
    lines: set[ThresholdLine]


class EstimateFigures:
    """Draws each metric that is more than one bare number, or that a rule compares with a threshold."""

    def __init__(self, report: RunReport) -> None:
        self._report = report
        self._analysis = report.analysis
        self._lines: defaultdict[_Quantity, set[ThresholdLine]] = defaultdict(set)
        self._calculations: dict[str, _Calculation] = {}
        scoring = report.plan.protocol.scoring
        for owners in filter(None, (self._analysis.models, self._analysis.across)):
            for threshold in thresholds_in(owners[0].scheme.rule_expressions, scoring.thresholds):
                self._add_threshold(threshold, owners, "")
        for threshold in thresholds_in(scoring.requirements, scoring.thresholds):
            self._add_threshold(threshold, self._analysis.models, "gate: ")

    def of_metric(self, name: str, owners: list[Owner]) -> Iterator[Figure]:
        """A figure of its value, and one for each other part but n that has a threshold."""
        whole = _Quantity(name, owners[0].model is None)
        metric = owners[0].metrics[name]
        rows = [Row(owner, name, group) for owner in owners for group in groups_of(owner.metrics[name])]
        if metric.get("terms"):  # an intercept is on another scale than the effects, and would squeeze them
            rows = [row for row in rows if row.group != "intercept"] or rows
        if not any(is_number(row.parts["value"]) for row in rows):
            return
        has_more_than_a_number = "groups" in metric or "low" in metric or ("p" in rows[0].parts and not rows[0].is_test)
        if whole in self._lines or has_more_than_a_number:
            yield self._value_figure(whole, rows)
        for quantity, lines in self._lines.items():
            if quantity._replace(part="value") == whole and quantity.part not in ("value", "n"):
                yield self._part_figure(quantity, rows, sorted(lines))

    def of_calculations(self) -> Iterator[Figure]:
        """A figure for each side of a rule that is not simply a metric."""
        for calculation, owners, lines in self._calculations.values():
            dots = []
            for owner in owners[:MOST_ROWS]:
                value = self._analysis.evaluate(calculation, owner)
                dots.append(Dot(owner.name, figure(value), value if is_number(value) else None))
            names = listing(spell(path) for path in calculation.reads)
            title = self._analysis.say.words(calculation) or f"a calculation on {names}"
            plot = DotPlot(dots, Scale(title), sorted(lines))
            yield Figure(title, title, plot, "A decision rule works this out, and compares it with the dashed line.")

    def _add_threshold(self, threshold: Threshold, owners: list[Owner], prefix: str) -> None:
        """Files a threshold under the figure that will show it."""
        subject, value, caption = threshold
        if isinstance(subject, Expression):
            calculation = self._calculations.setdefault(repr(subject.tree), _Calculation(subject, owners, set()))
            calculation.lines.add(ThresholdLine(value, prefix + caption))
        elif located := self._locate(subject, owners):
            quantity, which = located
            self._lines[quantity].add(ThresholdLine(value, caption and prefix + which + caption))

    def _locate(self, path: Path, owners: list[Owner]) -> tuple[_Quantity, str] | None:
        """The figure that a path belongs on, and words for the model, group or bound that it reads."""
        which = ""
        if path[0] == "models" and len(path) > 2:
            owners = self._analysis.models
            which = f"{path[1]} "
            path = path[2:]
        name, *rest = path
        if name not in owners[0].metrics:
            return None
        if "groups" in owners[0].metrics[name] and rest:
            which += f"{as_text(rest.pop(0))} "
        part = rest[0] if rest else "value"
        if part in _BOUNDS:
            which += _BOUNDS[part]
            part = "value"
        if part == "p" and Row(owners[0], name, None).is_test:
            part = "value"
        return _Quantity(name, owners[0].model is None, part), which

    def _value_figure(self, quantity: _Quantity, rows: Sequence[Row]) -> Figure:
        scale = self._scale(quantity, rows)
        lines = sorted(self._lines.get(quantity, ()))
        chart: Chart | None = None if lines else _curves(rows, scale, self._grouping(rows[0]))
        if not chart:
            dots = [self._dot(row) for row in rows[:MOST_ROWS]]
            level = interval_name(rows[0].level)
            chart = DotPlot(dots, scale, lines, _reference(rows[0].measure.null_value, scale), level)
        return self._figure(quantity.metric, rows, chart, is_cut=isinstance(chart, DotPlot))

    def _part_figure(self, quantity: _Quantity, rows: Sequence[Row], lines: Sequence[ThresholdLine]) -> Figure:
        dots = []
        for row in rows[:MOST_ROWS]:
            value = row.parts.get(quantity.part)
            dots.append(Dot(self._row_name(row), figure(value), value if is_number(value) else None))
        scale = Scale(part_title(quantity.part))
        if quantity.part.partition("_")[0] == "p":
            scale = Scale(part_title(quantity.part), 0, 1)
        return self._figure(f"{quantity.metric}.{quantity.part}", rows, DotPlot(dots, scale, lines), is_cut=True)

    def _figure(self, name: str, rows: Sequence[Row], chart: Chart, is_cut: bool) -> Figure:
        first = rows[0]
        title = name
        if len(self._analysis.models) == 1:
            title += f", {self._analysis.models[0].name}"
        if first.metric.get("model_labelled"):
            title += " (model-labelled)"
        note = f"{first.name}: {plain_text(definition(first.owner.scheme.metrics[first.name], self._analysis.say))}"
        if is_cut and len(rows) > MOST_ROWS:
            note += f" The first {MOST_ROWS} of {len(rows):,} values are shown."
        return Figure(name, title, chart, note)

    def _scale(self, quantity: _Quantity, rows: Sequence[Row]) -> Scale:
        metric = rows[0].metric
        if rows[0].is_test:
            return Scale("p value", 0, 1)
        if rows[0].is_count:
            return Scale(f"Number of {metric['unit']}s", 0, max(row.parts["n"] for row in rows) or 1, is_whole=True)
        if metric.get("terms"):
            return Scale("Coefficient, in log odds" if metric.get("link") == "logit" else "Coefficient")
        label = metric["kind"].replace("_", " ").capitalize()
        if rows[0].measure.value_is == "share":
            label = f"Share of {metric['unit']}s"
        elif "unit" in metric:
            label += f" over {metric['unit']}s"
        limits = limits_of(self._report, rows[0].owner, quantity.metric)
        if limits.high - limits.low <= _WIDEST_WHOLE_RANGE:
            return Scale(label, limits.low, limits.high)
        return Scale(label)

    def _dot(self, row: Row) -> Dot:
        parts = row.parts
        return Dot(self._row_name(row), row.value_text, parts["value"], parts.get("low"), parts.get("high"))

    def _row_name(self, row: Row) -> str:
        names = [] if row.group is None else [row.group]
        if len(self._analysis.models) > 1 and (row.owner.model is not None or not names):
            names.insert(0, row.owner.name)
        return ", ".join(names)

    def _grouping(self, row: Row) -> str:
        metric = row.owner.scheme.metrics[row.name]
        groupings = metric.by if isinstance(metric, RowMetric) else ()
        return ", ".join(plain_text(self._analysis.say(each)) for each in groupings)


def _reference(null_value: float | None, scale: Scale) -> float | None:
    """A null value is marked only if the metric could lie on either side of it."""
    if null_value is None or (scale.lowest is not None and null_value <= scale.lowest):
        return None
    return null_value


def _curves(rows: Sequence[Row], scale: Scale, x_label: str) -> Curves | None:
    """A curve for each owner, if the groups are numbers, such as rounds."""
    if not all(is_numeral(row.group) for row in rows) or len({row.group for row in rows}) < _LEAST_POINTS:
        return None
    curves: dict[str, list[Point]] = {}
    for row in sorted(rows, key=lambda row: float(row.group or 0)):
        parts = row.parts
        if is_number(parts["value"]):
            point = Point(float(row.group or 0), parts["value"], parts.get("low"), parts.get("high"))
            curves.setdefault(row.owner.name, []).append(point)
    if len(curves) > MOST_CURVES:
        return None
    return Curves(curves, x_label, scale, interval_name(rows[0].level))
