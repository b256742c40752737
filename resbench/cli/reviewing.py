"""The commands of the preregistration trail."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import click

import resbench
from resbench.cli.assumptions import read_assumptions
from resbench.cli.commands import print_json, say, show, tell
from resbench.cli.options import PATH, json_option, protocol_argument, run_argument

_PUBLISH = (
    "A local lock cannot prove its date, or that no other run was made."
    " Before the first call, publish the hashes: push a commit with the lock, or post them on OSF."
)
_TYPICAL_ACCURACY = 0.75
_STAMPED = (
    "The timestamp shows that these hashes existed by then. It cannot show that no other run or lock was made,"
    " so publish the hashes too."
)

_stamp_option = click.option(
    "--stamp", metavar="URL", help="Get an RFC 3161 timestamp for the hashes from this service. Only a hash is sent."
)


def _say_list(title: str, items: Sequence[str]) -> None:
    if items:
        say("\n  - ".join([title, *items]))


def _say_hashes(hashes: Mapping[str, str]) -> None:
    width = max(map(len, hashes))
    for name, digest in hashes.items():
        say(f"  {name.replace('_', ' '):{width}}  {digest}")


def _say_stamp(stamp: Mapping[str, str]) -> None:
    say(f"Stamped at {stamp['time']} by {stamp['url']}. {_STAMPED}")


@click.command()
@protocol_argument
@click.option("--form", type=click.Choice(["aspredicted", "osf"]), help="Answer this registry's questions, in order.")
@click.option(
    "--assume",
    multiple=True,
    metavar="CONDITION=ACCURACY,...",
    help="Add the power under this assumption, as `power` does.",
)
@click.option("--like", type=PATH, metavar="RUN", help="Add the power that resampling this run gives.")
def describe(protocol: Path, form: str | None, assume: tuple[str, ...], like: Path | None) -> None:
    """Print a protocol as a prose preregistration, in Markdown.

    \b
    Examples:
      resbench describe protocols/starter.yaml > preregistration.md
      resbench describe protocols/starter.yaml --form aspredicted --assume 'rushed=.7,*=.95'
    """
    from resbench.api.study import as_study

    study = as_study(protocol)
    power = None
    if assume or like:
        power = resbench.power(study, assume=read_assumptions(assume), like=like)
    elif form:
        power = _power_without_an_effect(study)
        tell("For the power to find the effect that you expect, add --assume or --like.")
    click.echo(study.describe(form=form, power=power).encode(), nl=False)


def _power_without_an_effect(study: resbench.Study) -> resbench.Power | None:
    """How often each label comes by chance. None for a study with no right answers, which needs a pilot."""
    try:
        return resbench.power(study, assume={"*": _TYPICAL_ACCURACY})
    except resbench.ResbenchError:
        return None


@click.command()
@protocol_argument
@_stamp_option
@json_option
def freeze(protocol: Path, stamp: str | None, as_json: bool) -> None:
    """Save a dated copy of a protocol as NAME.lock. Later changes need an amendment.

    \b
    Example:
      resbench freeze protocols/starter.yaml
    """
    from resbench.report.wording import amendment_sentence, earlier_run_sentence

    lock = resbench.freeze(protocol, stamp=stamp)
    record = lock.record
    if as_json:
        print_json({"lock": lock.file, **record})
        return
    say(f"Frozen in {lock.file}, on {record['frozen'][:10]}.")
    _say_hashes(lock.hashes)
    earlier = [earlier_run_sentence(run, record["fingerprint"]) for run in record["earlier_runs"]]
    _say_list("Earlier runs and pilots, which the lock lists and which keep their standing:", earlier)
    for amendment in lock.amendments:
        _say_list(amendment_sentence(amendment), amendment["changes"])
    if stamp:
        _say_stamp(lock.stamps[-1])
    else:
        say(_PUBLISH)


@click.command()
@protocol_argument
@click.option("--reason", required=True, metavar="TEXT", help="Why the protocol changed. Reports print it.")
@_stamp_option
@json_option
def amend(protocol: Path, reason: str, stamp: str | None, as_json: bool) -> None:
    """Record a change to a frozen protocol.

    \b
    Example:
      resbench amend protocols/starter.yaml --reason "The model was withdrawn"
    """
    from resbench.report.wording import amendment_sentence

    lock = resbench.amend(protocol, reason, stamp=stamp)
    if as_json:
        print_json({"lock": lock.file, **lock.record})
        return
    _say_list(amendment_sentence(lock.amendments[-1]), lock.amendments[-1]["changes"])
    say(f"It is recorded in {lock.file}. Publish the new hashes before the next call.")
    _say_hashes(lock.hashes)
    if stamp:
        _say_stamp(lock.stamps[-1])


@click.command()
@click.argument("old", type=click.Path(readable=False))
@click.argument("new", type=click.Path(readable=False), required=False)
@click.option(
    "--format",
    "form",
    type=click.Choice(["terminal", "markdown", "json"]),
    default="terminal",
    help="Markdown suits a pull request.",
)
@json_option
def diff(old: str, new: str | None, form: str, as_json: bool) -> None:
    """Show what differs in meaning between two protocols.

    Each side is a protocol, a lock, a run's folder, or REV:PATH in git. A protocol alone is compared with its lock.
    Exits 0 whether or not they differ.

    \b
    Examples:
      resbench diff protocols/starter.yaml
      resbench diff main:protocols/starter.yaml protocols/starter.yaml --format markdown
    """
    from resbench.report.markdown import as_markdown

    difference = resbench.diff(old, new)
    if as_json or form == "json":
        print_json(difference.as_json())
    elif form == "markdown":
        click.echo(as_markdown(difference.document()).encode(), nl=False)
    else:
        show(difference.document())


@click.command()
@run_argument
@click.option("--trust", type=PATH, metavar="CERT", help="Check the timestamps against this root certificate.")
@json_option
def verify(run: Path, trust: Path | None, as_json: bool) -> None:
    """Check that a run's report follows from its recorded replies, offline.

    RUN may also be an archive that `bundle` wrote, or a lock.

    \b
    Examples:
      resbench verify runs/merged
      resbench verify study.zip --trust service-root.pem
    """
    found = resbench.verify(run, trust=trust)
    if as_json:
        print_json({"verified": True, **vars(found)})
        return
    verified = "Verified in part" if found.unchecked or found.unconfirmed else "Verified"
    _say_list(f"{verified}. Standing: {found.standing}.", found.confirmed)
    _say_list("These are unconfirmed, because a method has changed since:", found.unconfirmed)
    _say_list("Not checked:", found.unchecked)
    _say_list("The run lists these deviations:", found.deviations)
    say("Compare these with the hashes that the authors published:")
    _say_hashes(found.hashes)


@click.command()
@run_argument
@click.option("--to", type=PATH, metavar="FILE", help="A .zip file. Default: ID-RUN.zip in the working folder.")
@json_option
def bundle(run: Path, to: Path | None, as_json: bool) -> None:
    """Write a finished run as one archive, for OSF or Zenodo.

    It verifies the run first. The archive holds every prompt and reply, and `verify` reads it as it is.

    \b
    Example:
      resbench bundle runs/merged --to study.zip
    """
    archive = resbench.bundle(run, to)
    if as_json:
        print_json({"file": str(archive)})
    else:
        say(f"Wrote {archive}. It holds the protocol and every prompt and reply, so read them before you publish it.")
