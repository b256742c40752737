"""How the replies went under each condition: accuracy, outcomes, failures and exclusions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from resbench.protocol.reading_names import OUTCOMES
from resbench.report.document import Block, Bullets, Heading, Paragraph, Table
from resbench.report.numbers import percent, percent_interval
from resbench.report.reported import Analysis, Owner
from resbench.text import Json, counted, dollars, listing

_TURN_COLUMNS = {
    **{outcome: outcome.replace("_", " ").capitalize() for outcome in OUTCOMES},
    "scripted": "Scripted",
    "in_prose": "Held more than the answer",
    "valid_at_first_attempt": "Valid at first attempt",
}
_TROUBLES = ("invalid", "refused", "truncated", "failed")


def reply_tables(owner: Owner, with_usage: bool) -> Iterator[Block]:
    """One model's conditions, the outcomes of its turns, and why cells failed or sets were excluded."""
    scores = owner.scores
    yield condition_table(scores["conditions"], with_usage)
    if about := scored_turns([owner]):
        yield Paragraph(f"Correct and Accuracy are about {about}.")
    if outcomes := outcome_table(scores["conditions"]):
        yield outcomes
    elif "metrics" in scores:
        yield Paragraph("Every reply was valid.")
    if participants := scores.get("participants"):
        yield from _participants(participants)
    if failures := scores.get("failures"):
        yield Paragraph("Why cells failed:")
        yield Bullets([f"{counted(count, 'cell')}: {reason}" for reason, count in failures.items()])
    if excluded := scores.get("excluded"):
        yield Paragraph("Sets excluded from every metric:")
        yield Bullets([_exclusion(reason, counts) for reason, counts in excluded.items()])


def condition_table(conditions: Json, with_usage: bool) -> Table:
    """Each condition's cells, and its accuracy where a turn has an ideal."""
    rows = []
    for name, each in conditions.items():
        row = [name, f"{each['planned']:,}", f"{each['answered']:,}", f"{each['errors']:,}"]
        if each.get("correct") is None:
            row += ["", "", ""]
        else:
            row += [f"{each['correct']:,}", percent(each["accuracy"]["value"]), percent_interval(each["accuracy"])]
        if with_usage and each["input_tokens"] is not None:
            row += [f"{each['input_tokens']:,}", f"{each['output_tokens']:,}", dollars(each["cost"])]
        else:
            row += ["", "", ""]
        rows.append(row)
    header = ["Condition", "Planned", "Answered", "Errors", "Correct", "Accuracy", "95% interval"]
    return Table([*header, "Tokens in", "Tokens out", "Cost"], rows).without_empty_columns()


def outcome_table(conditions: Json) -> Table | None:
    """How each turn's replies came out. None if all were plainly valid."""
    turns = []
    for condition, each in conditions.items():
        turns += [(condition, turn, counts) for turn, counts in each.get("turns", {}).items()]
    shown = [key for key in _TURN_COLUMNS if any(counts.get(key) for _, _, counts in turns)]
    if shown in ([], ["valid"]):
        return None
    rows = [[condition, turn, *(f"{counts.get(key, 0):,}" for key in shown)] for condition, turn, counts in turns]
    return Table(["Condition", "Turn", *(_TURN_COLUMNS[key] for key in shown)], rows, text_columns=2, naming_columns=2)


def _participants(participants: Json) -> Iterator[Block]:
    if not any(each.get(key) for each in participants.values() for key in _TROUBLES):
        yield Paragraph(f"Every reply of the other speakers ({listing(participants)}) could be used.")
        return
    yield Paragraph("Cells in which a judge's or another participant's own reply could not be used:")
    rows = []
    for name, each in participants.items():
        counts = [f"{each.get(key, 0):,}" for key in _TROUBLES]
        rows.append([name, each["role"], *counts])
    yield Table(["Participant", "Role", *map(str.capitalize, _TROUBLES)], rows, text_columns=2)


def _exclusion(reason: str, counts: Json) -> str:
    text = f"{reason}: {counts['sets']:,}"
    if counts["undecided"]:
        text += f"; {counts['undecided']:,} could not be decided, and stay in"
    return text


def scored_turns(models: Sequence[Owner]) -> str:
    """Completes 'accuracy is about'. Empty where there is only one turn, or none is scored."""
    conditions = [each for owner in models for each in owner.scores["conditions"].values()]
    names = dict.fromkeys(name for each in conditions for name in each.get("scored_turns", ()))
    if not names or len({name for each in conditions for name in each["turns"]}) == 1:
        return ""
    if len(names) == 1:
        return f"the turn {listing(names)}"
    return f"each cell's last turn that has an ideal ({listing(names)})"


def diagnostics(analysis: Analysis) -> Iterator[Block]:
    """What resbench noticed without being asked."""
    owners = [owner for owner in analysis.owners if owner.scores.get("diagnostics")]
    if owners:
        yield Heading("Diagnostics (not preregistered)", anchor="diagnostics")
    for owner in owners:
        if len(analysis.models) > 1:
            yield Paragraph(f"{owner.name}:")
        yield Bullets([finding["text"] for finding in owner.scores["diagnostics"]])
