"""Checks that results.json and the reports say what the records give."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from resbench.analysis.feeds import all_labels
from resbench.problems import Place, Problems
from resbench.report.files import RESULTS, comparable_lines, derived_files
from resbench.report.results import Results
from resbench.report.wording import STANDINGS
from resbench.source.files import display_path, place_of
from resbench.store.disk import read_json
from resbench.store.folder import RunFolder
from resbench.text import Json, shorten
from resbench.version import __version__

_REBUILD = "do not rely on this file; `resbench report` rebuilds it from the records"
_FIGURES = ("planned", "answered", "correct", "errors", "value", "n", "low", "high", "p", "p_adjusted")


def check_reports(folder: RunFolder, results: Results, problems: Problems) -> str | None:
    """Returns the other version of resbench that wrote the reports, if their wording could not be compared."""
    stored, expected = read_json(folder.path / RESULTS, _REBUILD), json.loads(json.dumps(results))
    provenance = stored.get("provenance")
    writer = provenance.get("scored_by") if isinstance(provenance, dict) else None
    # Anyone can edit `scored_by`. The version that made the run is sealed into the hash chain.
    is_foreign = isinstance(writer, str) and __version__ not in (writer, folder.manifest.versions["resbench"])
    if is_foreign:
        stored, expected = _findings(stored), _findings(expected)
    _check_results(folder.path / RESULTS, stored, expected, problems)
    for name, chunks in derived_files(folder, results).items():
        path = folder.path / name
        if name == RESULTS:
            continue
        if not path.is_file():
            problems.add(place_of(path), "this file is missing", "`resbench report` rebuilds it")
        elif is_foreign:
            _check_verdicts(path, chunks, [*all_labels(folder.plan.protocol), *STANDINGS], expected, problems)
        else:
            _check_text(path, chunks, problems)
    return writer if is_foreign else None


def _check_results(path: Path, stored: Json, expected: Json, problems: Problems) -> None:
    text = path.read_text(encoding="utf-8", errors="replace")
    for keys, *values in differences(stored, expected):
        found, wanted = (shorten(json.dumps(value), 100) for value in values)
        place = Place(display_path(path), _line_of(text, keys))
        problems.add(place, f"{'/'.join(keys)} is {found}, but the records give {wanted}", _REBUILD)


def _check_text(path: Path, chunks: Iterable[str], problems: Problems) -> None:
    with path.open(encoding="utf-8", errors="replace") as file:
        pairs = zip_longest(comparable_lines(file), comparable_lines(chunks))
        for line, (found, wanted) in enumerate(pairs, 1):
            if found != wanted:
                problems.add(place_of(path, line), "this is not what the records give", _REBUILD)
                return


def _check_verdicts(path: Path, chunks: Iterable[str], known: list[str], findings: Json, problems: Problems) -> None:
    """Whatever its wording, a report names the run's standing and labels, and no label that today's would not."""
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, sorted(known, key=len, reverse=True)))})(?!\w)")
    allowed = {word for chunk in chunks for word in pattern.findall(chunk)}
    missing = allowed & {findings["standing"], *_labels_in(findings)}
    with path.open(encoding="utf-8", errors="replace") as file:
        for line, text in enumerate(file, 1):
            named = set(pattern.findall(text))
            missing -= named
            for label in sorted(named - allowed - set(STANDINGS)):
                problems.add(place_of(path, line), f"the records do not give the label {label}", _REBUILD)
    for word in sorted(missing):
        problems.add(place_of(path), f"the records give {word}, which this report does not say", _REBUILD)


def _labels_in(findings: Json) -> Iterator[str]:
    for owner in (*findings["models"].values(), findings["across_models"]):
        yield from (each["label"] for each in owner["classifications"].values())


def _findings(results: Json) -> Json:
    """What every version that writes format 1 must agree on."""
    later = results.get("reanalyses")
    return {
        **{key: results.get(key) for key in ("status", "standing")},
        "protocol": _only(results.get("protocol"), ("question", "claim_ceiling")),
        "amendments": results.get("amendments"),
        "models": {name: _scores(each) for name, each in _mapping(results.get("models")).items()},
        "across_models": _scores(results.get("across_models")),
        "reanalyses": [_findings(_mapping(each)) for each in later] if isinstance(later, list) else later,
    }


def _scores(owner: Any) -> Json:
    def each_of(key: str) -> Iterable[tuple[str, Any]]:
        return _mapping(_mapping(owner).get(key)).items()

    return {
        "conditions": {name: _figures(each) for name, each in each_of("conditions")},
        "metrics": {name: _figures(each) for name, each in each_of("metrics")},
        "gate": _only(_mapping(owner).get("gate"), ("passed",)),
        "classifications": {name: _only(each, ("label",)) for name, each in each_of("classifications")},
    }


def _figures(value: Any) -> Json:
    groups = _mapping(_mapping(value).get("groups"))
    return {**_only(value, _FIGURES), "groups": {name: _only(each, _FIGURES) for name, each in groups.items()}}


def _only(value: Any, keys: Iterable[str]) -> Json:
    return {key: _mapping(value).get(key) for key in keys}


def _mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def differences(found: Any, wanted: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    """Floats may differ in their last digits from one machine to another."""
    if isinstance(found, dict) and isinstance(wanted, dict):
        for key in {**wanted, **found}:
            yield from differences(found.get(key), wanted.get(key), (*keys, key))
    elif isinstance(found, list) and isinstance(wanted, list) and len(found) == len(wanted):
        for index, pair in enumerate(zip(found, wanted, strict=True)):
            yield from differences(*pair, (*keys, str(index)))
    elif found != wanted and not (type(found) is type(wanted) is float and math.isclose(found, wanted, rel_tol=1e-9)):
        yield keys, found, wanted


def _line_of(text: str, keys: Iterable[str]) -> int:
    at = 0
    for depth, key in enumerate(keys, 1):
        at = max(at, text.find(f'\n{"  " * depth}"{key}":', at) + 1)
    return text.count("\n", 0, at) + 1
