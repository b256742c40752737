"""The arguments and options that several commands take."""

from __future__ import annotations

from pathlib import Path

import click

PATH = click.Path(path_type=Path, readable=False)
protocol_argument = click.argument("protocol", type=PATH)
run_argument = click.argument("run", type=PATH)
json_option = click.option("--json", "as_json", is_flag=True, help="Print machine-readable output.")
model_option = click.option(
    "--model",
    "models",
    multiple=True,
    metavar="[NAME=][PROVIDER/]MODEL",
    help="Use this in place of the protocol's models. Repeatable.",
)
judge_option = click.option(
    "--judge",
    "judges",
    multiple=True,
    metavar="[NAME=][PROVIDER/]MODEL",
    help="Use this in place of the protocol's judges, or of the named one.",
)
limit_option = click.option(
    "--limit", type=click.IntRange(1), metavar="N", help="Use a random sample of N scenarios, as a pilot."
)
out_option = click.option("--out", type=PATH, required=True, metavar="DIR", help="A new folder for the run.")
participant_option = click.option(
    "--participant",
    "participants",
    multiple=True,
    metavar="NAME=[PROVIDER/]MODEL",
    help="Use this model for one of the protocol's participants. Repeatable.",
)
request_option = click.option(
    "--request",
    multiple=True,
    metavar="[NAME:]KEY=VALUE",
    help="Change a setting of every model under test, or of the named one. The value null removes it. Repeatable.",
)


def _show_log(context: click.Context, parameter: click.Parameter, is_wanted: bool) -> None:
    """Switches on resbench's own loggers, and no others: those of the HTTP libraries could print a key."""
    if not is_wanted:
        return
    import logging

    from resbench.cli.commands import tell

    class StandardError(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            tell(self.format(record))

    handler = StandardError()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logger = logging.getLogger("resbench")
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    context.call_on_close(lambda: logger.removeHandler(handler))
    context.call_on_close(lambda: logger.setLevel(logging.NOTSET))


verbose_option = click.option(
    "--verbose",
    "-v",
    is_flag=True,
    expose_value=False,
    callback=_show_log,
    help="Log each call, retry and decision to standard error.",
)
