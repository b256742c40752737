"""What stands beside the labels at the top of a report: the values that gave them, and the serious diagnostics."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from resbench.expressions import Path
from resbench.report.definitions import definition
from resbench.report.document import Block, Box, Bullets, Paragraph, RichText, Table, link, sentence, strong
from resbench.report.numbers import interval
from resbench.report.reported import Analysis, Owner
from resbench.report.sections.metric_tables import Row, joint_table, rows_of
from resbench.text import Json, listing

_MOST_ROWS = 12  # unless the protocol names them as primary
_MOST_MODEL_COLUMNS = 4
_MOST_DIAGNOSTICS = 5


def serious_diagnostics(analysis: Analysis) -> Iterator[Block]:
    """The diagnostics that change how a label should be read."""
    found = []
    for owner in analysis.owners:
        lead = f"{owner.name}: " if len(analysis.models) > 1 else ""
        found += [lead + each["text"] for each in owner.scores.get("diagnostics", ()) if _is_serious(each)]
    if not found:
        return
    shown = found[:_MOST_DIAGNOSTICS]
    if len(found) > len(shown):
        shown.append(f"And {len(found) - len(shown):,} more.")
    title = sentence(strong("Read with care."), " From the ", link("diagnostics", "diagnostics"))
    yield Box("warning", [Paragraph(sentence(title, ", which are not preregistered:")), Bullets(shown)])


def _is_serious(finding: Json) -> bool:
    if finding["kind"] == "flip":
        return bool(finding["replies"] == 1)
    return finding["kind"] in ("constant_answers", "position_bias")


def main_measures(analysis: Analysis, primary: Sequence[str]) -> Iterator[Block]:
    """The values and meanings of the primary metrics or, if the protocol names none, of those behind its labels."""
    rows = [row for name, owners in analysis.metrics() for row in rows_of(name, owners)]
    if primary:
        rows = [row for row in rows if row.name in primary]
    else:
        paths = {owner.model: _paths_behind_labels(analysis, owner) for owner in analysis.owners}
        rows = [row for row in rows if _is_among(row, paths[row.owner.model])]
    if not rows:
        return
    table = _table_by_model(analysis, rows)
    if table is None:
        table = joint_table(rows, [_linked(analysis, row) for row in rows], with_owners=len(analysis.models) > 1)
    if not primary and len(table.rows) > _MOST_ROWS:
        return
    yield Paragraph(strong("Primary measures" if primary else "The measures behind the labels"))
    yield table
    if failed := [owner.name for owner in analysis.models if not owner.scores["gate"]["passed"]]:
        shown = "no rule has read these values" if primary else "these are the gate's own measures"
        yield Paragraph(f"Where the gate was not passed ({listing(failed)}), {shown}.")
    one_of_each = {(row.name, row.owner.model is None): row for row in rows}
    yield Box("meanings", [Bullets([_meaning(analysis, row) for row in one_of_each.values()])])


def _paths_behind_labels(analysis: Analysis, owner: Owner) -> list[Path]:
    """What the owner's rules read or, where a model's gate kept them from being tried, what that reads."""
    expressions = list(owner.scheme.rule_expressions)
    if owner.model is not None and not owner.scores["gate"]["passed"]:
        expressions = list(analysis.protocol.scoring.requirements)
    paths = [path for expression in expressions for path in expression.reads]
    for metric in reversed(owner.scheme.value_metrics):  # one that is worked out from others brings them along
        if any(path[0] == metric.name for path in paths):
            paths += [path for expression in metric.expressions() for path in expression.reads]
    return paths


def _is_among(row: Row, paths: Sequence[Path]) -> bool:
    """Of a regression, only the terms that are named count."""
    own = [path for path in paths if path[0] == row.name]
    if row.is_term:
        return any(path[1:2] in ((), (row.group,)) for path in own)
    return bool(own)


def _table_by_model(analysis: Analysis, rows: Sequence[Row]) -> Table | None:
    """A column for each of a few models. None if some value needs more than that, such as an interval."""
    if not 1 < len(analysis.models) <= _MOST_MODEL_COLUMNS or not all(map(_is_bare, rows)):
        return None
    entries: dict[str, list[RichText]] = {}
    for row in rows:
        assert row.owner.model is not None
        entry = entries.setdefault(row.title, [_linked(analysis, row), *([""] * len(analysis.models))])
        entry[1 + row.owner.model] = row.value_text
    return Table(["Metric", *(owner.name for owner in analysis.models)], list(entries.values()))


def _is_bare(row: Row) -> bool:
    if row.owner.model is None or row.metric.get("model_labelled"):
        return False
    return not (interval(row.parts) or row.extra_parts or row.parts.get("left_out"))


def _linked(analysis: Analysis, row: Row) -> RichText:
    return link(row.title, analysis.metric_anchor(row.name, row.owner.model is None))


def _meaning(analysis: Analysis, row: Row) -> RichText:
    words = definition(row.owner.scheme.metrics[row.name], analysis.say)
    note = f" {row.metric['note']}" if "note" in row.metric else ""
    return sentence(strong(row.name), ": ", words, note)
