"""Tables of metrics. Their columns follow from the parts that results.json gives, whatever a metric's kind."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from resbench.estimators.base import Measure
from resbench.report.document import RichText, Table
from resbench.report.numbers import USUAL_LEVEL, figure, interval, interval_name, is_number
from resbench.report.reported import Owner, groups_of
from resbench.text import Json, counted, listing

MOST_GROUPS = 40
LEFT_OUT = {
    "missing": "unanswered",
    "invalid": "with no valid answer",
    "omitted": "with the turn left out",
    "where": "ruled out by where",
    "excluded": "excluded",
    "null": "null",
    "weight": "with a weight of 0",
}
_PART_TITLES = {
    "se": "Standard error",
    "p": "p value",
    "p_adjusted": "Holm-adjusted p value",
    "p_equivalent": "p value of equivalence",
    "only_first": "Only the first",
    "only_second": "Only the second",
    "df": "Degrees of freedom",
    "u": "U",
    "w": "W",
    "n_true": "n where true",
    "n_false": "n where false",
    "nonzero": "Not zero",
    "observed": "Share agreeing",
    "informative": "Informative strata",
    "effect": "Rank-biserial effect",
}
_P_VALUES = ("p", "p_adjusted")
# Numbers and flags that have a column of their own, or that describe the whole metric.
_NOT_PARTS = frozenset(
    {"value", "n", "low", "high", "scenarios", "sets", "level", "against", "equivalence", "at"}
    | {"model_labelled", "groups_assigned", "terms", "descriptive"}
)


@dataclass(frozen=True)
class Row:
    """One value of a metric: an owner's, in one group or in all."""

    owner: Owner
    name: str
    group: str | None

    @property
    def metric(self) -> Json:
        """The metric's entry in results.json."""
        metric: Json = self.owner.metrics[self.name]
        return metric

    @property
    def parts(self) -> Json:
        """The value, and the parts beside it. A descriptive metric's p value tests nothing, and is not among them."""
        parts = groups_of(self.metric)[self.group]
        if self.metric.get("descriptive"):
            return {key: value for key, value in parts.items() if key != "p"}
        return parts

    @property
    def extra_parts(self) -> list[str]:
        """The parts with no column of their own, without those that are about a whole fit and so are said once."""
        whole_fit = _extra_parts(self.metric) if self.group is not None else ()
        return [part for part in _extra_parts(self.parts) if part not in whole_fit]

    @property
    def measure(self) -> Measure:
        """What the protocol says that the metric is."""
        return self.owner.scheme.metrics[self.name].measure

    @property
    def level(self) -> float:
        """The confidence level of its interval."""
        level: float = self.metric.get("level", USUAL_LEVEL)
        return level

    @property
    def is_test(self) -> bool:
        """Whether the value is a p value."""
        return self.measure.value_is == "p value"

    @property
    def is_term(self) -> bool:
        """Whether its group is a term of a regression."""
        return bool(self.metric.get("terms"))

    @property
    def is_count(self) -> bool:
        """Whether the value is a number of units."""
        return self.measure.value_is == "count"

    @property
    def value_text(self) -> str:
        """The value, and for a count what it is out of."""
        value = self.parts["value"]
        if self.is_count and value is not None:
            return f"{figure(value)} of {self.parts['n']:,}"
        return figure(value)

    @property
    def title(self) -> str:
        """The metric and group, as a rule would name them."""
        return self.name if self.group is None else f"{self.name}[{self.group}]"


def rows_of(name: str, owners: Sequence[Owner]) -> list[Row]:
    """A metric's values, with at most MOST_GROUPS for an owner."""
    rows = []
    for owner in owners:
        groups = islice(groups_of(owner.metrics[name]), MOST_GROUPS)
        rows += [Row(owner, name, group) for group in groups]
    return rows


def all_rows(owner: Owner) -> list[Row]:
    """The values of all an owner's metrics."""
    return [row for name in owner.metrics for row in rows_of(name, [owner])]


def own_table(rows: Sequence[Row], links: Sequence[RichText] = ()) -> Table:
    """The values of one metric, with a column for each of its parts. `links` gives each row a last entry."""
    first = rows[0]
    extra_parts = dict.fromkeys(part for row in rows for part in row.extra_parts if row.parts[part] is not None)
    if first.is_test:
        extra_parts.pop("p", None)
    header = ["Model", "Term" if first.is_term else "Group", _PART_TITLES["p"] if first.is_test else "Value"]
    header += [interval_name(first.level), *map(part_title, extra_parts), "n", "Left out", ""]
    names_owners = first.group is None or first.owner is not rows[-1].owner
    entries = []
    for number, row in enumerate(rows):
        parts = row.parts
        entry: list[RichText] = [row.owner.name if names_owners else "", row.group or "", row.value_text]
        entry += [interval(parts), *(figure(parts[part]) if part in parts else "" for part in extra_parts)]
        if row.is_term:  # all terms have the same units, which `notes_on` gives once
            entry += ["", "", ""]
        else:
            entry += ["" if row.is_count else _sample_size(parts), _left_out(row.metric, parts)]
            entry.append(links[number] if links else "")
        entries.append(entry)
    return Table(header, entries, text_columns=2, naming_columns=2).without_empty_columns()


def joint_table(rows: Sequence[Row], titles: Sequence[RichText] = (), with_owners: bool = False) -> Table:
    """The values of several metrics, with their less usual parts in one column. `titles` replace their names."""
    entries = []
    for number, row in enumerate(rows):
        parts = row.parts
        entry = [titles[number] if titles else row.title, row.owner.name if with_owners else ""]
        entry.append("" if row.is_test else figure(parts["value"]))
        entry += [figure(parts["n"]) if row.is_term else _sample_size(parts), interval(parts)]
        entry += [figure(parts[part]) if part in parts else "" for part in _P_VALUES]
        entry += [", ".join(_remarks(row)), "" if row.is_term else _left_out(row.metric, parts)]
        entries.append(entry)
    interval_title = interval_name() if all(row.level == USUAL_LEVEL for row in rows) else "Interval"
    header = ["Metric", "Model", "Value", "n", interval_title, *map(part_title, _P_VALUES), "Also", "Left out"]
    return Table(header, entries, text_columns=2, naming_columns=2).without_empty_columns()


def notes_on(name: str, owners: Sequence[Owner]) -> Iterator[str]:
    """What a metric's table cannot hold: why values are null, figures of a whole fit, and what is not shown."""
    for owner in owners:
        metric = owner.metrics[name]
        lead = f"{owner.name}, {name}" if len(owners) > 1 else name
        for reason, groups in _groups_by_reason(metric).items():
            where = f" for {listing(groups)}" if groups else ""
            yield f"{lead}: some figures are null{where}, because {reason}."
        if "groups" not in metric:
            continue
        if whole_fit := list(_about_the_fit(metric)):
            yield f"{lead}: {'; '.join(whole_fit)}."
        if metric.get("left_out"):
            yield f"{lead}: also left out, {_left_out(metric, metric)}."
        if len(metric["groups"]) > MOST_GROUPS:
            yield f"{lead}: {len(metric['groups']) - MOST_GROUPS:,} more groups are in results.json."


def _about_the_fit(metric: Json) -> Iterator[str]:
    if metric.get("terms") and metric["groups"]:
        term = next(iter(metric["groups"].values()))
        yield f"n = {_sample_size(term)}"
        if left_out := _left_out(metric, term):
            yield f"left out, {left_out}"
    for part in _extra_parts(metric):
        if metric[part] is not None:
            yield f"{part_title(part).lower()}, {figure(metric[part])}"


def _groups_by_reason(metric: Json) -> dict[str, list[str]]:
    """A reason that is given for the whole metric has no groups."""
    found: dict[str, list[str]] = {metric["reason"]: []} if "reason" in metric else {}
    for group, parts in metric.get("groups", {}).items():
        if "reason" in parts and parts["reason"] != metric.get("reason"):
            found.setdefault(parts["reason"], []).append(group)
    return found


def caveats(metric: Json) -> Iterator[str]:
    """What limits the meaning of a metric's values, as sentences."""
    if metric.get("inference_unit") == ["cell"]:
        yield "Cells are treated as independent, though several may share a scenario."
    if metric.get("terms") and (term := next((each for each in metric["groups"] if "[" in each), None)):
        yield f"A term such as {term} compares a level with its variable's first, which has no term."
    if metric.get("link") == "logit":
        yield "Its terms are in log odds."
    if metric.get("groups_assigned") is False:
        yield "Its groups follow from the replies and were not assigned, so a difference between them shows no cause."


def part_title(part: str) -> str:
    """What a table calls a part."""
    return _PART_TITLES.get(part) or part.replace("_", " ").capitalize()


def _extra_parts(parts: Json) -> list[str]:
    return [
        part
        for part, value in parts.items()
        if part not in _NOT_PARTS and (value is None or isinstance(value, bool) or is_number(value))
    ]


def _remarks(row: Row) -> Iterator[str]:
    for part in row.extra_parts:
        if part not in _P_VALUES and row.parts[part] is not None:
            yield f"{part} {figure(row.parts[part])}"
    if row.level != USUAL_LEVEL:
        yield f"level {row.level}"
    if row.metric.get("model_labelled"):
        yield "model-labelled"


def _sample_size(parts: Json) -> str:
    """With the size that the interval rests on, where that is smaller."""
    if "n" not in parts:
        return ""
    units = [counted(parts[key], key[:-1]) for key in ("scenarios", "sets") if key in parts]
    for name, count in parts.get("units", {}).items():
        units.append(counted(count, name) if name.isidentifier() else f"{counted(count, 'value')} of {name}")
    if not units:
        return f"{parts['n']:,}"
    return f"{parts['n']:,} ({' × '.join(units)})"


def _left_out(metric: Json, parts: Json) -> str:
    counts = parts.get("left_out", {})
    return ", ".join(f"{counted(count, metric['unit'])} {LEFT_OUT.get(why, why)}" for why, count in counts.items())
