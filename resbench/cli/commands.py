"""What all commands share: their listing, their errors and exit codes, and their output."""

from __future__ import annotations

import errno
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from resbench.report.document import Block

# Exit codes
WRONG = 1
PAUSED = 3
INTERRUPTED = 130


class Commands(click.Group):
    """The `resbench` command. Its help lists the commands in sections, and it turns errors into messages."""

    def __init__(self, sections: Mapping[str, Sequence[click.Command]], **settings: Any) -> None:
        super().__init__(commands=[command for commands in sections.values() for command in commands], **settings)
        self.sections = sections

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Lists the commands under the title of each section."""
        for title, commands in self.sections.items():
            with formatter.section(title):
                formatter.write_dl([(f"{command.name:8}", command.get_short_help_str(80)) for command in commands])

    def invoke(self, ctx: click.Context) -> Any:
        """Runs the command. An error of the user's ends in a message and an exit code, with no traceback."""
        from dataclasses import asdict

        from resbench.problems import InputError, UsageError
        from resbench.text import visible

        wants_json = "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except InputError as error:
            tell(str(error))
            if wants_json:
                print_json({"problems": [asdict(problem) for problem in error.problems]})
            ctx.exit(WRONG)
        except UsageError as error:
            name = ctx.invoked_subcommand or ""
            own = click.Context(self.commands[name], parent=ctx, info_name=name)  # for that command's usage line
            raise click.UsageError(visible(str(error)), own) from None
        except KeyboardInterrupt:
            tell("Interrupted.")
            ctx.exit(INTERRUPTED)
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            fix = "check the path, its access and the free space"
            tell(f"{error.filename or 'resbench'}: {error.strerror or error}; {fix}")
            ctx.exit(WRONG)


def tell(text: str) -> None:
    """Prints a remark to standard error, with control characters made harmless."""
    from resbench.text import visible

    click.echo(visible(text), err=True)


def say(text: str) -> None:
    """Prints a result to standard output, with control characters made harmless."""
    from resbench.text import visible

    click.echo(visible(text))


def print_json(value: object) -> None:
    """Prints a result for a program to read."""
    click.echo(json.dumps(value, indent=2))


def show(blocks: Iterable[Block]) -> None:
    """Prints a document."""
    from resbench.report import terminal

    terminal.show(blocks)
