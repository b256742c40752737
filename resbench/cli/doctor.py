"""The command that checks a study's models."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import resbench
from resbench.cli.commands import PAUSED, print_json, show
from resbench.cli.options import (
    json_option,
    judge_option,
    model_option,
    participant_option,
    protocol_argument,
    request_option,
    verbose_option,
)
from resbench.text import counted, dollars

if TYPE_CHECKING:
    from resbench.report.document import Block


@click.command()
@protocol_argument
@model_option
@judge_option
@participant_option
@request_option
@verbose_option
@json_option
def doctor(protocol: Path, as_json: bool, **options: Any) -> None:
    """Check that each model can run a protocol, with a few cheap calls.

    The calls hold none of the study's material, and nothing is recorded. Exits 3 if something must change.

    \b
    Examples:
      resbench doctor protocols/starter.yaml
      resbench doctor protocols/starter.yaml --model ollama/llama3.2
    """
    diagnosis = resbench.doctor(protocol, **options)
    if as_json:
        print_json({"ready": diagnosis.is_ready, **asdict(diagnosis)})
    else:
        show(_document(diagnosis))
    if not diagnosis.is_ready:
        raise click.exceptions.Exit(PAUSED)


def _document(diagnosis: resbench.Diagnosis) -> Iterator[Block]:
    from resbench.report.document import Bullets, Heading, Paragraph

    changes = []
    for checkup in diagnosis.checkups:
        who = checkup.name if checkup.role == "subject" else f"{checkup.role} {checkup.name}"
        yield Heading(f"{who} at {checkup.address or checkup.provider}")
        yield Bullets([f"{each.check} ({each.verdict}): {each.detail}" for each in checkup.findings])
        changes += [f"{who}: {each.fix}" for each in checkup.findings if each.fix]
    if changes:
        yield Heading("What to change")
        yield Bullets(list(dict.fromkeys(changes)))
    spent = f"{counted(diagnosis.calls, 'test call')}, cost {dollars(diagnosis.cost)}."
    yield Paragraph(f"Nothing needs to change. {spent}" if diagnosis.is_ready else spent)
