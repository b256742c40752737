"""The option that shows resbench's own log."""

from __future__ import annotations

import click

from resbench.cli.commands import tell


def _show_log(context: click.Context, parameter: click.Parameter, is_wanted: bool) -> None:
    """Only resbench's loggers are switched on. Those of the HTTP libraries could print a key."""
    if not is_wanted:
        return
    import logging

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
