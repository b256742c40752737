"""Thin commands over the public API."""

from __future__ import annotations

import gc
import io
import os
import sys

import click

from resbench.cli import designing, doctor, power, reading, reviewing, running
from resbench.cli.commands import INTERRUPTED, Commands
from resbench.cli.options import verbose_option
from resbench.version import __version__

_SECTIONS = {
    "Design": [designing.init, designing.validate, designing.plan, power.power, designing.schema],
    "Preregister": [
        reviewing.describe,
        reviewing.freeze,
        reviewing.amend,
        reviewing.diff,
        reviewing.verify,
        reviewing.bundle,
    ],
    "Run": [
        doctor.doctor,
        running.execute,
        running.score,
        running.merge,
        reading.report,
        reading.export,
        reading.compare,
    ],
}


@click.group(
    cls=Commands, sections=_SECTIONS, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@verbose_option
@click.version_option(__version__, message="resbench %(version)s")
def cli() -> None:
    """Preregistered behavioural experiments on language models, from one YAML protocol.

    \b
    Examples:
      resbench init my-study && cd my-study
      resbench validate
      resbench execute protocols/starter.yaml --model simulated/random

    \b
    Shell completion (or zsh_source, or fish_source):
      eval "$(_RESBENCH_COMPLETE=bash_source resbench)"
    """


def main() -> None:
    """Runs the command line as a program of its own."""
    gc.set_threshold(200_000)  # imports alone would set off hundreds of collections
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        cli(prog_name="resbench")
    except SystemExit as exit:
        if exit.code == INTERRUPTED:  # a local model's thread may still be generating
            sys.stdout.flush()
            os._exit(INTERRUPTED)
        raise
    finally:
        gc.freeze()  # saves collecting a million objects on the way out
