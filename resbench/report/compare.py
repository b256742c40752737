"""Runs side by side, with the cells whose answers differ."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Any

from resbench.analysis.cells import CellMemo
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell
from resbench.report.document import Block, Bullets, Heading, Paragraph, RichText, Table, sentence
from resbench.report.numbers import figure
from resbench.report.reported import Analysis, groups_of
from resbench.report.results import Results
from resbench.report.sections.opening import claim_ceiling
from resbench.report.sections.verdicts import cautions
from resbench.store.folder import RunFolder
from resbench.text import Json, as_text, counted, listing, shorten

_MOST_SHOWN = 50
_PLACE = ("condition", "scenario", "repeat")
_HASHES = {"fingerprint": "their models, settings or prompts differ", "analysis_hash": "they are scored differently"}


class _Column:
    """One model in one run."""

    def __init__(self, title: str, model: str, folder: RunFolder) -> None:
        self.title = title
        self.model = model
        self.plan = folder.plan
        self._memo = CellMemo(self.plan, folder.ledger.replies, self._read, with_prompts=False)

    def answers(self, cell: Cell) -> Json:
        """By turn, and by round in a loop. Where there is no valid answer, the outcome stands in brackets."""
        return self._memo.of(cell, self.plan.steps(cell))

    def _read(self, conversation: Conversation) -> Json:
        turns = [step.turn.name for step in self.plan.steps(conversation.cell) if not step.turn.loop]
        results = {turn: conversation.results[turn] for turn in turns}
        for exchange in conversation.course:
            if exchange.round is not None:
                results[f"{exchange.step.turn.name}, round {exchange.round}"] = exchange.result
        return {turn: each.answer if each.valid else f"({each.outcome})" for turn, each in results.items()}


def compare_runs(runs: Sequence[tuple[str, RunFolder, Results]]) -> Json:
    """What `compare --json` prints. Each run comes with the path to show for it."""
    columns = []
    scores = {}
    for number, (_, folder, results) in enumerate(runs, 1):
        columns += [_Column(f"{number}: {model}", model, folder) for model in results["models"]]
        for owner in Analysis(results, folder.plan.protocol).owners:
            scores[f"{number}: {owner.name}"] = owner.scores
    return {
        "runs": [_about(path, results) for path, _, results in runs],
        "columns": scores,
        "comparisons": [_differences(group) for group in _groups(columns, len(runs))],
    }


def _about(path: str, results: Results) -> Json:
    return {
        "path": path,
        "status": results["status"],
        "standing": results["standing"],
        "deviations": results["deviations"],
        "faults": results["faults"],
        "fingerprint": results["provenance"]["fingerprint"],
        "analysis_hash": results["provenance"]["analysis_hash"],
        "claim_ceiling": results["protocol"]["claim_ceiling"],
    }


def _groups(columns: list[_Column], runs: int) -> list[list[_Column]]:
    """Where runs have several models and share some, each is compared with itself. Otherwise all are compared."""
    by_model: dict[str, list[_Column]] = {}
    for column in columns:
        by_model.setdefault(column.model, []).append(column)
    shared = [group for group in by_model.values() if len(group) > 1]
    return shared if shared and len(columns) > runs else [columns]


def _differences(columns: Sequence[_Column]) -> Json:
    """Each turn whose answers differ, in the cells that all the columns have."""
    shared = 0
    differing = 0
    differences: list[Json] = []
    protocol = columns[0].plan.protocol
    conditions = sorted(condition.name for condition in protocol.conditions)
    for place in product(conditions, sorted(protocol.scenarios.ids), range(1, protocol.repeats + 1)):
        answers = [column.answers(cell) for column in columns if (cell := column.plan.find(column.model, *place))]
        if len(answers) < len(columns):
            continue
        shared += 1
        if answers.count(answers[0]) == len(answers):
            continue
        names = dict(zip(_PLACE, place, strict=True))
        found = [{**names, "turn": turn, "answers": given} for turn, given in _disagreements(answers)]
        differing += bool(found)
        differences += found
    titles = [column.title for column in columns]
    return {"columns": titles, "shared_cells": shared, "differing_cells": differing, "differences": differences}


def _disagreements(answers: Sequence[Json]) -> Iterator[tuple[str, list[Any]]]:
    for turn in dict.fromkeys(turn for each in answers for turn in each):
        given = [each.get(turn, "(omitted)") for each in answers]
        if any(answer != given[0] for answer in given):
            yield turn, given


def comparison_document(comparison: Json) -> Iterator[Block]:
    """What `compare` prints."""
    runs = comparison["runs"]
    columns = comparison["columns"]
    yield Heading("Runs", 1)
    yield Bullets([f"{number}: {_run_line(run)}" for number, run in enumerate(runs, 1)])
    for key, meaning in _HASHES.items():
        if len({run[key] for run in runs}) > 1:
            yield Paragraph(f"The runs differ in {key.replace('_', ' ')}: {meaning}. `resbench diff` shows how.")
    yield Heading("Labels")
    yield Bullets(list(_labels(columns)) or ["There is none."])
    for number, run in enumerate(runs, 1):
        for fault in run["faults"]:
            yield Paragraph(f"The protocol of run {number} has a fault that resbench now refuses: {fault}")
    for ceiling in dict.fromkeys(run["claim_ceiling"] for run in runs):
        yield from claim_ceiling(ceiling)
    figures = [dict(_figures(scores)) for scores in columns.values()]
    if names := dict.fromkeys(name for each in figures for name in each):
        yield Table(["Measure", *columns], [[name, *(each.get(name, "") for each in figures)] for name in names])
    for group in comparison["comparisons"]:
        yield from _differing_cells(group)


def _run_line(run: Json) -> str:
    facts = [run["standing"]]
    if run["status"] == "closed":
        facts.append("closed early")
    if run["deviations"]:
        facts.append(counted(len(run["deviations"]), "deviation"))
    return f"{run['path']} ({', '.join(facts)})"


def _labels(columns: Json) -> Iterator[RichText]:
    for title, scores in columns.items():
        for name, verdict in scores["classifications"].items():
            yield sentence(f"{title}, {name}: {verdict['label']}", cautions(verdict))


def _figures(scores: Json) -> Iterator[tuple[str, str]]:
    for name, each in scores.get("conditions", {}).items():
        if each["correct"] is not None:
            yield f"{name}: correct", f"{each['correct']:,} of {each['accuracy']['n']:,}"
    for name, metric in scores["metrics"].items():
        remark = " (model-labelled)" if metric.get("model_labelled") else ""
        for group, parts in islice(groups_of(metric).items(), _MOST_SHOWN):
            title = name if group is None else f"{name}[{group}]"
            yield title + remark, figure(parts["value"])


def _differing_cells(group: Json) -> Iterator[Block]:
    differences = group["differences"]
    titles = group["columns"]
    if not group["shared_cells"]:
        yield Paragraph(f"No answers can be compared between {listing(titles)}: they share no condition and scenario.")
        return
    yield Heading(f"Answers differ in {group['differing_cells']:,} of {counted(group['shared_cells'], 'shared cell')}")
    yield Paragraph(f"Between {listing(titles)}.")
    if differences:
        yield _difference_table(differences[:_MOST_SHOWN], titles)
    if len(differences) > _MOST_SHOWN:
        yield Paragraph(f"The first {_MOST_SHOWN} are shown; --json lists all.")


def _difference_table(differences: Sequence[Json], titles: Sequence[str]) -> Table:
    keys = [*_PLACE, "turn"]
    if all(each["repeat"] == 1 for each in differences):
        keys.remove("repeat")
    rows = []
    for each in differences:
        place = [str(each[key]) for key in keys]
        rows.append(place + [shorten(as_text(answer), 40) for answer in each["answers"]])
    header = [*map(str.capitalize, keys), *titles]
    return Table(header, rows, text_columns=len(header), naming_columns=len(keys))
