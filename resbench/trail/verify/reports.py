"""Checks that results.json and the reports say what the records give."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path
from typing import Any

from resbench import version
from resbench.analysis.stored import derived_values
from resbench.problems import Place, Problems
from resbench.report.files import comparable_lines
from resbench.report.outputs import DATA_FOLDER, report_files
from resbench.report.results import Scored, StoredAnalysis, labels_of
from resbench.report.versions import ACROSS_MODELS, Keys, compare_scores, differences, value_at
from resbench.source.files import display_path, place_of
from resbench.store.disk import read_json
from resbench.store.stored_results import RESULTS, StoredResults, earlier_results, read_results
from resbench.text import Json, counted, listing, shorten
from resbench.trail.verify.findings import Findings

_REBUILD = "do not rely on this file; `resbench report` rebuilds it from the records"
_RESTORE = "restore this file; or delete it, and `resbench report` gives today's results in its place"
_REPORTS = ("report.md", "report.html")
_SAME_IN_EVERY_VERSION = ("status", "standing", "amendments", "protocol/question", "protocol/claim_ceiling")


def check_reports(scored: Scored, findings: Findings) -> None:
    """Every byte if this version wrote the files, and otherwise their figures and labels."""
    folder = scored.folder
    if scored.earlier:
        for analysis in scored.stored_analyses:
            _check_stored_analysis(scored.earlier, analysis, findings)
    elif folder.manifest.version != version.__version__ and scored.results["status"] != "incomplete":
        findings.unchecked.append(
            f"resbench {folder.manifest.version} began this run, and the folder holds no labels that it gave."
            " The labels are today's."
        )
    stored = read_results(folder.path / RESULTS)
    first = earlier_results(folder)
    if stored and first and first.version <= stored.version and str(stored.version) != version.__version__:
        _check_earlier_files(scored, stored, findings)
    else:
        _check_todays_files(scored, findings.problems)
        findings.confirmed.append("The results and reports recompute.")


def _check_todays_files(scored: Scored, problems: Problems) -> None:
    folder = scored.folder.path
    stored = read_json(folder / RESULTS, _REBUILD)
    for keys, found, wanted in differences(stored, json.loads(json.dumps(scored.results))):
        _refuse_value(folder / RESULTS, keys, found, wanted, _REBUILD, problems)
    unexpected = set((folder / DATA_FOLDER).glob("*"))
    for name, chunks in report_files(scored.folder, scored.results, scored.scores):
        unexpected.discard(folder / name)
        if _is_there(folder / name, problems):
            _check_text(folder / name, chunks, problems)
    for path in sorted(unexpected):
        problems.add(place_of(path), "this file is no part of the report", "`resbench report` removes it")


def _check_text(path: Path, chunks: Iterable[str], problems: Problems) -> None:
    with path.open(encoding="utf-8", errors="replace") as file:
        pairs = zip_longest(comparable_lines(file), comparable_lines(chunks))
        for line, (found, wanted) in enumerate(pairs, 1):
            if found != wanted:
                problems.add(place_of(path, line), "this is not what the records give", _REBUILD)
                return


def _check_earlier_files(scored: Scored, stored: StoredResults, findings: Findings) -> None:
    """An earlier version words its reports otherwise, but they must name the run's standing and labels."""
    results: Json = dict(scored.results)
    problems = findings.problems
    for name in _SAME_IN_EVERY_VERSION:
        keys = tuple(name.split("/"))
        for place, found, wanted in differences(value_at(stored.content, keys), value_at(results, keys), keys):
            _refuse_value(stored.path, place, found, wanted, _REBUILD, problems)
    if scored.earlier and scored.earlier.path != stored.path:  # it repeats the results of a still earlier version
        folder = scored.folder
        for each in compare_scores(folder, folder.plan, stored.content, results, version.__version__):
            _refuse_value(stored.path, each.keys, each.stored, each.today, _REBUILD, problems)
    if problems.first():
        return
    for name in _REPORTS:
        if _is_there(scored.folder.path / name, problems):
            _check_labels_named(scored.folder.path / name, results, stored, problems)
    findings.unchecked.append(
        f"resbench {stored.version} wrote the reports, so only the labels that they name were compared."
        " Before you rely on one, rebuild it with `resbench report`."
    )


def _check_labels_named(path: Path, results: Json, stored: StoredResults, problems: Problems) -> None:
    """A report names the standing and every label that was given. It may name the others among the rules."""
    text = path.read_text(encoding="utf-8", errors="replace").replace("<wbr>", "").replace("\\_", "_")
    given = {label for verdicts in labels_of(results).values() for label in verdicts.values()}
    for word in sorted({results["standing"], *given} - set(re.findall(r"\w+", text))):
        problems.add(place_of(path), f"the records give {word}, which this report does not say", _REBUILD)
    if path.suffix != ".md" or str(stored.version) != "0.1.0":  # which set only the labels that it gave in bold
        return
    known = set(re.findall(r"\w+", json.dumps(stored.content)))
    for match in re.finditer(r"\*\*([A-Z][A-Z0-9_]+)\*\*", text):
        if match[1] not in known:
            place = place_of(path, text.count("\n", 0, match.start()) + 1)
            problems.add(place, f"the records do not give the label {match[1]}", _REBUILD)


def _check_stored_analysis(stored: StoredResults, analysis: StoredAnalysis, findings: Findings) -> None:
    """Values whose method has not changed must recompute, and the labels must follow from the stored values."""
    problems = findings.problems
    for each in analysis.differences:
        if not each.has_cause:
            _refuse_value(stored.path, analysis.keys + each.keys, each.stored, each.today, _RESTORE, problems)
    if problems.first():
        return
    if analysis.differences:
        _check_derived_values(stored, analysis, problems)
    where = f"reanalysis {int(analysis.keys[-1]) + 1}" if analysis.keys else stored.path.name
    if not analysis.differences:
        findings.confirmed.append(f"The metrics and labels that resbench {stored.version} gave in {where} recompute.")
        return
    findings.confirmed.append(f"The labels that resbench {stored.version} gave in {where} follow from its values.")
    names = dict.fromkeys("/".join(each.keys[:-1]).removeprefix("models/") for each in analysis.differences)
    findings.unconfirmed.append(
        f"Today's methods differ on {counted(len(analysis.differences), 'value')} in {where}: {listing(names)}."
        f" resbench {stored.version} can confirm them. All the others recompute."
    )


def _check_derived_values(stored: StoredResults, analysis: StoredAnalysis, problems: Problems) -> None:
    scores = analysis.scores
    for path, wanted in derived_values(analysis.plan.protocol, scores["models"], scores.get(ACROSS_MODELS)):
        for keys, found, _ in differences(value_at(scores, path), wanted, analysis.keys + path):
            message = f"{'/'.join(keys)} is {found}, but the stored values give {wanted}"
            problems.add(_place_in(stored.path, keys), message, _RESTORE)


def _is_there(path: Path, problems: Problems) -> bool:
    if not path.is_file():
        problems.add(place_of(path), "this file is missing", "`resbench report` rebuilds it")
    return path.is_file()


def _refuse_value(path: Path, keys: Keys, found: Any, wanted: Any, fix: str, problems: Problems) -> None:
    spelt = [shorten(json.dumps(value), 100) for value in (found, wanted)]
    problems.add(_place_in(path, keys), f"{'/'.join(keys)} is {spelt[0]}, but the records give {spelt[1]}", fix)


def _place_in(path: Path, keys: Keys) -> Place:
    text = path.read_text(encoding="utf-8", errors="replace")
    start = 0
    for depth, key in enumerate(keys, 1):
        start = max(start, text.find(f'\n{"  " * depth}"{key}":', start) + 1)
    return Place(display_path(path), text.count("\n", 0, start) + 1)
