"""One model's tables: its conditions, the outcomes of its turns, and its metrics."""

from __future__ import annotations

from collections.abc import Iterator

from resbench.protocol.presentation import OUTCOMES
from resbench.report import wording
from resbench.report.document import Block, Bullets, Table
from resbench.text import Json, dollars

_MOST_GROUPS = 40
_TURN_COLUMNS = {
    **{outcome: outcome.capitalize() for outcome in OUTCOMES},
    "scripted": "Scripted",
    "in_prose": "Held more than the answer",
    "valid_at_first_attempt": "Valid at first attempt",
}
_ALWAYS_IN_FULL = ("valid", "invalid", "refused", "truncated", "error")


def condition_table(conditions: Json, full: bool) -> Table:
    is_scored = any(each.get("correct") is not None for each in conditions.values())
    has_usage = full and any(each["input_tokens"] is not None for each in conditions.values())
    header = ["Condition", "Planned", "Answered", "Errors"]
    header += ["Correct", "Accuracy", "95% interval"] if is_scored else []
    header += ["Tokens in", "Tokens out", "Cost"] if has_usage else []
    rows = []
    for name, each in conditions.items():
        row = [name, *(f"{each[key]:,}" for key in ("planned", "answered", "errors"))]
        if is_scored and each["correct"] is None:
            row += ["", "", ""]
        elif is_scored:
            accuracy = each["accuracy"]
            row += [f"{each['correct']:,}", wording.percent(accuracy["value"]), wording.accuracy_interval(accuracy)]
        if has_usage:
            row += [f"{each['input_tokens']:,}", f"{each['output_tokens']:,}", dollars(each["cost"])]
        rows.append(row)
    return Table(header, rows)


def turn_table(conditions: Json, full: bool) -> Iterator[Table]:
    """In brief, only if some reply was more or less than valid."""
    turns = [
        (name, turn, counts) for name, each in conditions.items() for turn, counts in each.get("turns", {}).items()
    ]
    shown = [
        key for key in _TURN_COLUMNS if (full and key in _ALWAYS_IN_FULL) or any(each.get(key) for _, _, each in turns)
    ]
    if turns and (full or shown != ["valid"]):
        rows = [[name, turn, *(f"{counts[key]:,}" for key in shown)] for name, turn, counts in turns]
        yield Table(["Condition", "Turn", *(_TURN_COLUMNS[key] for key in shown)], rows, 2, naming_columns=2)


def named_groups(name: str, metric: Json) -> list[tuple[str, Json]]:
    if "groups" not in metric:
        return [(name, metric)]
    return [(f"{name}[{key}]", parts) for key, parts in metric["groups"].items()]


def metric_table(metrics: Json, full: bool) -> Iterator[Block]:
    rows, notes = [], []
    for name, metric in metrics.items():
        groups = named_groups(name, metric)
        for title, parts in groups[:_MOST_GROUPS]:
            figures = wording.figure(parts["value"]), wording.sample_size(parts), wording.interval(parts)
            rows.append([title, *figures, wording.metric_remarks(metric, parts), wording.left_out(metric, parts)])
        if len(groups) > _MOST_GROUPS:
            notes.append(f"{name}: {len(groups) - _MOST_GROUPS:,} more groups are in results.json.")
        if full and "note" in metric:
            notes.append(f"{name}: {metric['note']}")
    header = ["Metric", "Value", "n", "Interval", "Also", "Left out"]
    if used := [index for index in range(len(header)) if any(row[index] for row in rows)]:
        yield Table([header[index] for index in used], [[row[index] for index in used] for row in rows])
    if notes:
        yield Bullets(notes)
