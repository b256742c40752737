"""The commands for writing a protocol."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import resbench
from resbench.cli.commands import print_json, say, show
from resbench.cli.options import (
    PATH,
    json_option,
    judge_option,
    limit_option,
    model_option,
    participant_option,
    protocol_argument,
    request_option,
)

if TYPE_CHECKING:
    from resbench.text import Json


def _shipped_names(context: click.Context, option: click.Parameter, start: str) -> list[str]:
    from resbench.api.new_study import shipped_protocols

    return [name for name in shipped_protocols() if name.startswith(start)]


@click.command()
@click.argument("folder", type=PATH, metavar="DIR")
@click.option(
    "--from",
    "source",
    default="starter",
    metavar="NAME|FILE",
    shell_complete=_shipped_names,
    help="A shipped protocol, such as anchoring, or the file of your own. Default: starter.",
)
def init(folder: Path, source: str) -> None:
    """Start a study from a shipped protocol, or your own.

    \b
    Examples:
      resbench init my-study
      resbench init anchors --from anchoring
      resbench init follow-up --from protocols/starter.yaml
    """
    protocol = resbench.init(folder, source)
    name = protocol.relative_to(folder).as_posix()
    validate = "validate" if Path(name).parent == Path("protocols") else f"validate {name}"
    steps = [validate, f"plan {name}", f"execute {name} --model simulated/random"]
    say("\n  resbench ".join([f"Wrote {protocol}. Next, in {folder}:", *steps]))


@click.command()
@click.argument("paths", nargs=-1, type=PATH, metavar="[PATH]...")
@json_option
def validate(paths: tuple[Path, ...], as_json: bool) -> None:
    """Check protocols, offline, and list every problem with its fix.

    With no path, it checks every protocol in protocols/.

    \b
    Example:
      resbench validate protocols/starter.yaml
    """
    problems: list[resbench.Problem] = []
    valid = []
    for path in _protocol_files(paths):
        try:
            facts = _facts(path)
        except resbench.InputError as error:
            problems += error.problems
            continue
        except Exception as error:  # a fault of ours in one protocol must not keep the others from being checked
            import logging

            logging.getLogger(__name__).debug("Checking %s failed", path, exc_info=True)
            message = f"resbench itself failed on this protocol ({type(error).__name__}: {error})"
            problems.append(resbench.Problem(str(path), 1, message, "please report it; --verbose shows where"))
            continue
        valid.append(facts)
        if not as_json:
            lock = "matches its lock" if facts["frozen"] else "not frozen"
            say(f"{path}: valid, {facts['cells']:,} cells, {lock}")
    if problems:
        raise resbench.InputError(dict.fromkeys(problems))
    if as_json:
        print_json({"problems": [], "valid": valid})


def _facts(path: Path) -> Json:
    study = resbench.load(path)
    return {
        "file": str(path),
        "cells": len(study.plan()),
        "frozen": study.is_frozen,
        "fingerprint": study.fingerprint,
        "analysis_hash": study.analysis_hash,
    }


def _protocol_files(paths: Sequence[Path]) -> Iterator[Path]:
    if not paths:
        yield from _protocols_in(Path("protocols"))
    for path in paths:
        yield from _protocols_in(path) if path.is_dir() else [path]


def _protocols_in(folder: Path) -> list[Path]:
    if found := sorted(path for path in folder.glob("*") if path.suffix.lower() in (".yaml", ".yml")):
        return found
    fix = "name a protocol's file, or start a study with `resbench init DIR`"
    raise resbench.InputError([resbench.Problem(str(folder), 1, "there is no protocol in this folder", fix)])


@click.command()
@protocol_argument
@model_option
@judge_option
@participant_option
@request_option
@limit_option
@click.option("--scenario", metavar="ID", help="Show this scenario's conversations. Default: the first.")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each cell, in execution order.")
def plan(protocol: Path, scenario: str | None, as_json: bool, **options: Any) -> None:
    """Show what the model will see, and the calls and cost to expect.

    \b
    Example:
      resbench plan protocols/starter.yaml
    """
    from resbench.cli.preview import plan_document
    from resbench.report.conversations import scenario_number

    preview = resbench.load(protocol).plan(**options)
    if not as_json:
        show(plan_document(preview, scenario))
        return
    if scenario is not None:
        scenario_number(preview._plan, scenario)  # refuses one that the protocol lacks
    for cell in preview.cells():
        if scenario in (None, cell["scenario"]):
            print(json.dumps(cell))


@click.command()
def schema() -> None:
    """Print the protocol's JSON Schema, for editors.

    \b
    Example:
      resbench schema > protocol.schema.json
    """
    from resbench.protocol.schema import schema_text

    click.echo(schema_text().encode(), nl=False)
