"""How a run came about: its deviations, amendments, earlier runs, cost and provenance."""

from __future__ import annotations

from collections.abc import Iterator

from resbench.report import wording
from resbench.report.definitions import claim_of
from resbench.report.document import Block, Bullets, Heading, Paragraph, Table
from resbench.report.reported import Analysis
from resbench.report.results import Results
from resbench.text import Json, compact_json, counted, listing

_ROLES = {"subject": "Model", "judge": "Judge", "partner": "Participant"}


def history(results: Results) -> Iterator[Block]:
    """Whatever departs from one plain run of a frozen plan."""
    provenance = results["provenance"]
    if results["deviations"]:
        yield Heading("Deviations", anchor="deviations")
        yield Bullets(results["deviations"])
    if results["amendments"]:
        yield Heading("Amendments", anchor="amendments")
        yield from wording.amendment_blocks(results["amendments"])
    if earlier := provenance["earlier_runs"]:
        yield Heading("Earlier runs", anchor="earlier-runs")
        yield Bullets([wording.earlier_run_sentence(run, provenance["fingerprint"]) for run in earlier])
    if changed := results["changed_methods"]:
        yield Heading("Changed methods", anchor="changed-methods")
        yield Paragraph("resbench has changed these methods, which this protocol uses, since it was frozen or run:")
        yield Bullets(changed)
    if provenance["unconfirmed"]:
        yield Heading("Not confirmed about the server", anchor="unconfirmed")
        yield Bullets(provenance["unconfirmed"])


def cost(results: Results) -> Iterator[Block]:
    """The calls, tokens and cost."""
    yield Heading("Cost", anchor="cost")
    yield Paragraph(wording.cost_sentence(results["usage"]))


def design_checks(results: Results, analysis: Analysis) -> Iterator[Block]:
    """The claims about its stimuli that the protocol makes, and that `validate` has tested."""
    checks = analysis.protocol.checks
    if not checks:
        return
    yield Heading("Design checks", anchor="checks")
    when = "before any call"
    if results["usage"]["includes_imported"]:
        when = "when the replies were imported, which says nothing of the prompts that were really sent"
    yield Paragraph(f"The protocol makes these claims about its scenarios and prompts. All were found true {when}.")
    yield Bullets([claim_of(check, analysis.say) for check in checks])


def provenance(results: Results) -> Iterator[Block]:
    """The models, hashes, times and software."""
    yield Heading("Provenance", anchor="provenance")
    if not results["deviations"]:
        yield Paragraph("No deviation was recorded.")
    yield Table(["Item", ""], list(_facts(results)), text_columns=2)


def _facts(results: Results) -> Iterator[tuple[str, str]]:
    provenance = results["provenance"]
    is_imported = results["usage"]["includes_imported"]
    for speaker in provenance["speakers"]:
        title = f"{_ROLES[speaker['role']]} {speaker['name']}"
        yield title, ("as the protocol states it: " if is_imported else "") + _speaker(speaker)
    yield "Fingerprint", provenance["fingerprint"]
    yield "Analysis hash", provenance["analysis_hash"]
    yield "Seed", str(provenance["seed"])
    times = {"frozen": "Frozen", "started": "Imported" if is_imported else "Started", "last_call": "Last call"}
    for key, title in times.items():
        if provenance[key]:
            yield title, wording.moment(provenance[key])
    for stamp in results["preregistration"]["stamps"]:
        yield f"Outside timestamp of the {stamp['of']}", f"{wording.moment(stamp['time'])}, from {stamp['url']}"
    if git := provenance["git"]:
        yield "Git commit", git["commit"] + (", with uncommitted changes to the study" if git["uncommitted"] else "")
    if provenance["shards"]:
        yield "Merged from", counted(len(provenance["shards"]), "shard")
    yield "Records", f"{provenance['records']['count']:,}, last hash {provenance['records']['hash']}"
    yield "Run by", ", ".join(f"{name} {version}" for name, version in provenance["run_by"].items())
    yield "Labels by", f"resbench {provenance.get('labels_by') or provenance['scored_by']}"
    yield "Report by", f"resbench {provenance['scored_by']}"


def _speaker(speaker: Json) -> str:
    text = f"{speaker['provider']}/{speaker['model']}"
    if speaker["base_url"]:
        text += f" at {speaker['base_url']}"
    if speaker["resolved"]:
        text += f", resolved to {listing(speaker['resolved'])}"
    if hosts := speaker.get("hosts"):
        text += f", served by {listing(hosts)}"
    return f"{text}; history {speaker['history']}; settings {compact_json(speaker['request'])}"
