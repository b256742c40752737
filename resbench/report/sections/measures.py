"""The metrics: what each is, its values, and the way to the units behind them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from resbench.report.definitions import definition
from resbench.report.document import (
    Block,
    Box,
    Bullets,
    Figures,
    Heading,
    Paragraph,
    RichText,
    code,
    dim,
    joined,
    link,
    sentence,
)
from resbench.report.numbers import figure
from resbench.report.reported import Analysis, Owner, groups_of
from resbench.report.sections.metric_tables import (
    MOST_GROUPS,
    Row,
    all_rows,
    caveats,
    joint_table,
    notes_on,
    own_table,
    rows_of,
)
from resbench.text import Json, listing

if TYPE_CHECKING:
    from resbench.report.exhibits import Exhibits

# What a reader who knows statistics may still not know of a method, by a word in its name.
_METHODS = {
    "Clopper": (
        "A Clopper–Pearson interval is the exact one for a share. Where n has a smaller number in brackets, it rests"
        " on those units, since the rows of one unit may all be alike."
    ),
    "Gaffke": (
        "Gaffke's bound is an interval for the mean of values that have known limits. It allows for one unseen unit"
        " at the far end of the scale, so it is wide in a small sample even if the values do not vary. A test that"
        " is named with it gives the p value, and where that shows a direction, the bound that faces 0 is moved past 0."
    ),
}


def method_notes(analysis: Analysis) -> Iterator[Block]:
    """What the less familiar of the methods in use do."""
    used = " ".join(method for name, owners in analysis.metrics() for method in _methods(owners, name))
    if notes := [note for word, note in _METHODS.items() if word in used]:
        yield Box("meanings", [Bullets(notes)])


def measures(analysis: Analysis, primary: Sequence[str], exhibits: Exhibits | None) -> Iterator[Block]:
    """A box for each metric. `exhibits` adds figures, and links to the units."""
    for name, owners in analysis.metrics():
        values = list(_values(name, owners, with_links=exhibits is not None))
        if exhibits:
            values.append(Figures(exhibits.of_metric(name, owners)))
        blocks = [*_description(analysis, name, owners, name in primary), Box("values", values)]
        yield Box("measure", blocks, analysis.metric_anchor(name, owners[0].model is None))
    if exhibits:
        yield Figures(exhibits.of_calculations)


def brief_measures(owner: Owner) -> Iterator[Block]:
    """One table of all the owner's metrics."""
    rows = all_rows(owner)
    if rows:
        yield joint_table(rows)
    notes = [note for name in owner.metrics for note in notes_on(name, [owner])]
    notes += [f"{name}: {caveat}" for name, metric in owner.metrics.items() for caveat in caveats(metric)]
    if notes:
        yield Bullets(notes)


def _description(analysis: Analysis, name: str, owners: list[Owner], is_primary: bool) -> Iterator[Block]:
    reported = owners[0].metrics[name]
    metric = owners[0].scheme.metrics[name]
    tags = [reported["kind"].replace("_", " ")]
    if is_primary:
        tags.append("primary")
    if reported.get("model_labelled"):
        tags.append("model-labelled")
    yield Heading(f"{name} ({', '.join(tags)})", 3)
    remarks = [f" {text}" for text in _remarks(analysis, owners, name)]
    yield Paragraph(sentence(dim("Definition: "), definition(metric, analysis.say), *remarks))
    if "note" in reported:
        yield Paragraph(f"Note: {reported['note']}")
    yield Paragraph(sentence(dim("In the protocol: "), code(metric.source)))


def _values(name: str, owners: list[Owner], with_links: bool) -> Iterator[Block]:
    rows = rows_of(name, owners)
    has_units = with_links and "unit" in owners[0].metrics[name] and owners[0].model is not None
    notes = list(notes_on(name, owners))
    if rows:
        yield own_table(rows, [_units_link(row) for row in rows] if has_units else ())
    else:
        yield Paragraph("It has no value, because no unit was given a group.")
    if has_units and (not rows or rows[0].is_term or len(rows) >= MOST_GROUPS):  # the table's links do not reach all
        links = [_units_link(Row(owner, name, None), f" of {owner.name}") for owner in owners]
        yield Box("on-screen", [Paragraph(joined(" · ", links))])
    if notes:
        yield Bullets(notes)


def _methods(owners: Sequence[Owner], name: str) -> list[str]:
    metrics: list[Json] = [owner.metrics[name] for owner in owners]
    entries = [entry for metric in metrics for entry in (metric, *groups_of(metric).values())]
    return list(dict.fromkeys(entry["method"] for entry in entries if "method" in entry))


def _remarks(analysis: Analysis, owners: Sequence[Owner], name: str) -> Iterator[str]:
    """The sentences that follow a metric's definition: its method, and how to read its p value."""
    reported = owners[0].metrics[name]
    metric = owners[0].scheme.metrics[name]
    if methods := _methods(owners, name):
        yield f"Method: {'; '.join(methods)}."
    for family in analysis.protocol.scoring.families:
        if any(member.metric is metric for member in family.members):
            called = f"the family {family.name}: " if family.name else ""
            yield f"Holm's adjustment is over {called}{listing(member.spelling for member in family.members)}."
    measure = metric.measure
    if measure.inference.alternative != "two-sided":
        yield f"Inference is one-sided ({measure.inference.alternative})."
    against = measure.null_value
    if against is not None and any("p" in row.parts for row in rows_of(name, owners)):
        yield f"Its p value is against {figure(against)}."
    if "equivalence" in reported:
        yield f"Its margin of equivalence is {figure(reported['equivalence'])}."
    yield from caveats(reported)


def _units_link(row: Row, whose: str = "") -> RichText:
    address = {"units": row.name, "model": row.owner.name}
    if row.group is not None:
        address["group"] = row.group
    return link(f"List the {row.metric['unit']}s{whose}", urlencode(address, errors="replace"))
