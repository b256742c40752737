"""Runs side by side, with the cells whose answers differ."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from resbench.analysis.dataset import conversation_of
from resbench.plan.plan import Cell
from resbench.report import wording
from resbench.report.document import Block, Bullets, Heading, Paragraph, Table
from resbench.report.results import Results
from resbench.report.sections import claim_ceiling, owners
from resbench.report.tables import named_groups
from resbench.store.folder import RunFolder
from resbench.text import Json, as_text, counted, listing, shorten

_MOST_SHOWN = 50
_PLACE = ("condition", "scenario", "repeat")
_HASHES = {"fingerprint": "their models, settings or prompts differ", "analysis_hash": "they are scored differently"}


class _Column(NamedTuple):
    title: str
    model: str
    folder: RunFolder

    def answers(self, cell: Cell) -> Json:
        """By turn. Where there is no valid answer, the outcome stands in brackets."""
        results = conversation_of(self.folder.plan, cell, self.folder.ledger.replies, ended=True).results
        return {turn: each.answer if each.valid else f"({each.outcome})" for turn, each in results.items()}


def compare_runs(runs: Sequence[tuple[str, RunFolder, Results]]) -> Json:
    columns, scores = [], {}
    for number, (_, folder, results) in enumerate(runs, 1):
        columns += [_Column(f"{number}: {model}", model, folder) for model in results["models"]]
        scores.update({f"{number}: {owner}": each for owner, each in owners(results).items()})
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
        **{key: results["provenance"][key] for key in _HASHES},
        "claim_ceiling": results["protocol"]["claim_ceiling"],
    }


def _groups(columns: Sequence[_Column], runs: int) -> list[Sequence[_Column]]:
    """Where runs have several models and share some, each is compared with itself. Otherwise all are compared."""
    by_model: dict[str, list[_Column]] = {}
    for column in columns:
        by_model.setdefault(column.model, []).append(column)
    shared: list[Sequence[_Column]] = [group for group in by_model.values() if len(group) > 1]
    return shared if shared and len(columns) > runs else [columns]


def _differences(columns: Sequence[_Column]) -> Json:
    plan, shared, differing = columns[0].folder.plan, 0, 0
    differences: list[Json] = []
    for own in plan.cells():
        names = plan.names(own)
        if names["model"] != columns[0].model:
            continue
        place = {key: names[key] for key in _PLACE}
        cells = [(column, column.folder.plan.find(column.model, *place.values())) for column in columns]
        answers = [column.answers(cell) for column, cell in cells if cell]
        if len(answers) == len(columns):
            found = [{**place, "turn": turn, "answers": given} for turn, given in _disagreements(answers)]
            shared, differing = shared + 1, differing + bool(found)
            differences += found
    differences.sort(key=lambda each: [each[key] for key in _PLACE])
    titles = [column.title for column in columns]
    return {"columns": titles, "shared_cells": shared, "differing_cells": differing, "differences": differences}


def _disagreements(answers: Sequence[Json]) -> Iterator[tuple[str, list[Any]]]:
    for turn in dict.fromkeys(turn for each in answers for turn in each):
        given = [each.get(turn, "(omitted)") for each in answers]
        if any(answer != given[0] for answer in given):
            yield turn, given


def comparison_document(comparison: Json) -> Iterator[Block]:
    runs, columns = comparison["runs"], comparison["columns"]
    yield Heading("Runs", 1)
    yield Bullets([f"{number}: {_run_line(run)}" for number, run in enumerate(runs, 1)])
    for key, meaning in _HASHES.items():
        if len({run[key] for run in runs}) > 1:
            yield Paragraph(f"The runs differ in {key.replace('_', ' ')}: {meaning}. `resbench diff` shows how.")
    yield Heading("Labels")
    yield Bullets([each for title, scores in columns.items() for each in _labels(title, scores)] or ["There is none."])
    for ceiling in dict.fromkeys(run["claim_ceiling"] for run in runs if run["claim_ceiling"]):
        yield claim_ceiling(ceiling)
    figures = [dict(_figures(scores)) for scores in columns.values()]
    if names := dict.fromkeys(name for each in figures for name in each):
        yield Table(["Measure", *columns], [[name, *(each.get(name, "") for each in figures)] for name in names])
    for each in comparison["comparisons"]:
        yield from _differing_cells(each)


def _run_line(run: Json) -> str:
    facts = [run["standing"], *(["closed early"] if run["status"] == "closed" else [])]
    facts += [counted(len(run["deviations"]), "deviation")] if run["deviations"] else []
    return f"{run['path']} ({', '.join(facts)})"


def _labels(title: str, scores: Json) -> Iterator[str]:
    for name, verdict in scores["classifications"].items():
        yield f"{title}, {name}: {verdict['label']}"


def _figures(scores: Json) -> Iterator[tuple[str, str]]:
    for name, each in scores.get("conditions", {}).items():
        if each["correct"] is not None:
            yield f"{name}: correct", f"{each['correct']:,} of {each['accuracy']['n']:,}"
    for name, metric in scores["metrics"].items():
        remark = " (model-labelled)" if metric.get("model_labelled") else ""
        for title, parts in named_groups(name, metric)[:_MOST_SHOWN]:
            yield title + remark, wording.figure(parts["value"])


def _differing_cells(group: Json) -> Iterator[Block]:
    differences, titles = group["differences"], group["columns"]
    if not group["shared_cells"]:
        yield Paragraph(f"No answers can be compared between {listing(titles)}: they share no condition and scenario.")
        return
    yield Heading(f"Answers differ in {group['differing_cells']:,} of {counted(group['shared_cells'], 'shared cell')}")
    yield Paragraph(f"Between {listing(titles)}.")
    shown = differences[:_MOST_SHOWN]
    keys = ["condition", "scenario", *(["repeat"] if any(each["repeat"] > 1 for each in shown) else []), "turn"]
    if shown:
        header = [*(key.capitalize() for key in keys), *titles]
        rows = [
            [*(str(each[key]) for key in keys), *(shorten(as_text(answer), 40) for answer in each["answers"])]
            for each in shown
        ]
        yield Table(header, rows, text_columns=len(header), naming_columns=len(keys))
    if len(differences) > _MOST_SHOWN:
        yield Paragraph(f"The first {_MOST_SHOWN} are shown; --json lists all.")
