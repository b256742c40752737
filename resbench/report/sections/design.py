"""What was done, for a reader who has not seen the protocol."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from urllib.parse import urlencode

from resbench.plan.plan import Cell, Plan
from resbench.protocol.design import Condition
from resbench.protocol.model import Protocol
from resbench.report.definitions import exclusions, units_of_inference
from resbench.report.document import (
    Block,
    Box,
    Heading,
    Paragraph,
    RichText,
    Table,
    Verbatim,
    dim,
    joined,
    link,
    sentence,
    strong,
)
from resbench.report.numbers import figure
from resbench.report.passages import scenes
from resbench.report.run_report import RunReport
from resbench.report.sections.procedure import LONGEST_PASSAGE, procedure
from resbench.text import counted, listing, one_line, shorten

_MOST_ROWS = 40
_MOST_PASSAGES = 6


def design(report: RunReport, with_stimuli: bool) -> Iterator[Block]:
    """The conditions, turns, state, tools and exclusions, with the authors' notes. Only the page has stimuli."""
    protocol = report.plan.protocol
    scoring = protocol.scoring
    about = report.results["protocol"]
    say = report.analysis.say
    first = _first_cell(report.plan)
    yield Heading("Design", anchor="design")
    yield Paragraph(sentence(*_size(protocol), _link_to_set(report.plan, first) if with_stimuli else ""))
    yield from _conditions(protocol)
    yield from procedure(report, first, with_stimuli)
    yield Paragraph(joined(" ", [units_of_inference(scoring.units, say), *exclusions(scoring, say)]))
    if about["sample_size"]:
        yield Paragraph(sentence(strong("Sample size."), f" {about['sample_size']}"))
    if about["notes"]:
        yield Paragraph(sentence(strong("The authors' notes."), f" {about['notes']}"))
    if with_stimuli:
        yield Box("on-paper", list(_example(report, first)))


def unblinded_judges(protocol: Protocol) -> Iterator[Block]:
    """A warning, if some judge can tell the condition."""
    if turns := [turn.name for turn in protocol.turns if turn.unblinded]:
        text = f" In {listing(turns)}, the judge sees text that depends on the condition, and so may guess it."
        yield Box("warning", [Paragraph(sentence(strong("Unblinded judge."), text))])


def _first_cell(plan: Plan) -> Cell:
    """The first in the listed order that the design has."""
    return next(filter(plan.steps, map(plan.cell, range(plan.size))))


def _size(protocol: Protocol) -> Iterator[RichText]:
    who = "Each model was" if len(protocol.models) > 1 else "The model was"
    scenarios = counted(len(protocol.scenarios.ids), "scenario")
    times = f", {protocol.repeats:,} times over" if protocol.repeats > 1 else ""
    yield f"{who} given {scenarios} under {counted(len(protocol.conditions), 'condition')}{times}. A "
    yield strong("cell")
    yield " is one such conversation. A "
    yield strong("set")
    yield f" is a model's cells for one scenario{' and repeat' if times else ''}, one under each condition."


def _link_to_set(plan: Plan, cell: Cell) -> RichText:
    names = plan.names(cell)
    target = urlencode({key: names[key] for key in ("scenario", "model")}, errors="replace")
    return sentence(" ", link("Read the first set, to see how the conditions differ.", target))


def _example(report: RunReport, cell: Cell) -> Iterator[Block]:
    """The start of one conversation, for a printed page, on which no link can be followed."""
    names = report.plan.names(cell)
    yield Paragraph("The conversation of {model} for scenario {scenario}, under {condition}, starts:".format_map(names))
    passages = ((scene.title, each) for scene in scenes(report.conversation(cell)) for each in scene.passages)
    for title, passage in islice(passages, _MOST_PASSAGES):
        yield Paragraph(dim(f"{title} · {passage.caption}" if title else passage.caption))
        if passage.kind != "image":
            yield Verbatim(shorten(passage.text, LONGEST_PASSAGE))


def _conditions(protocol: Protocol) -> Iterator[Block]:
    """Each condition or, where factors are crossed, each level, with the variables that set it apart."""
    conditions = protocol.conditions
    keys = {key for condition in conditions for key in condition.variables} - {"name"}
    varying = {key for key in keys if not _agree(conditions, key)}
    are_all_crossed = all(factor in condition.variables for factor in protocol.factors for condition in conditions)
    if len(protocol.factors) > 1 and are_all_crossed:
        yield Paragraph("The conditions are the combinations of these factors:")
        header = ["Factor", "Level"]
        rows = []
        for factor in protocol.factors:
            levels: dict[str, list[Condition]] = {}
            for condition in conditions:
                levels.setdefault(figure(condition.variables[factor]), []).append(condition)
            rows += [[factor, level, _differences(own, varying - {factor})] for level, own in levels.items()]
    else:
        header = ["Condition"]
        only_factor = protocol.factors if len(protocol.factors) == 1 else ()  # its level is the condition's name
        rows = [[condition.name, _differences([condition], varying - {*only_factor})] for condition in conditions]
    shown = rows[:_MOST_ROWS]
    yield Table([*header, "What differs"], shown, len(header) + 1, len(header)).without_empty_columns()
    if len(rows) > len(shown):
        yield Paragraph(f"The first {len(shown)} of {len(rows):,} are shown.")


def _differences(own: Sequence[Condition], varying: set[str]) -> str:
    """The varying variables that these conditions share, with their values."""
    differences = []
    for key, value in own[0].variables.items():
        if key in varying and _agree(own, key):
            differences.append(f"{key}: {shorten(one_line(figure(value)), 200) or '(nothing)'}")
    return " · ".join(differences)


def _agree(conditions: Sequence[Condition], key: str) -> bool:
    """Whether they all give this variable the same value."""
    value = conditions[0].variables.get(key)
    return all(condition.variables.get(key) == value for condition in conditions)
