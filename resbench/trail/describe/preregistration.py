"""A protocol as a prose preregistration."""

from __future__ import annotations

from collections.abc import Iterator

from resbench.adapters.services import IN_PROCESS
from resbench.model_spec import ModelSpec
from resbench.plan.identity import hashes_of
from resbench.plan.plan import Plan
from resbench.protocol.design import Check
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import Turn
from resbench.report import sections, wording
from resbench.report.conversations import sample_conversations
from resbench.report.document import Block, Bullets, Heading, Line, Paragraph, Table, Verbatim
from resbench.store.disk import file_hashes
from resbench.text import as_text, compact_json, counted, listing, shorten
from resbench.trail.describe.analysis import describe_analysis
from resbench.trail.describe.phrases import Phrases, code, sentence, strong
from resbench.trail.lock import Lock

_ORDERS = {
    "shuffled": "in an order shuffled with the seed",
    "listed": "by repeat, then model, then condition, then scenario",
    "latin": "scenario by scenario, with the conditions rotated by one place each time",
}
_HASHES = {
    "fingerprint": "Fingerprint (what is collected)",
    "analysis_hash": "Analysis hash (how it is scored)",
    "prose_hash": "Prose hash (question, claim ceiling and preregistration document)",
}
_APIS = {"responses": "Responses", "chat": "Chat Completions"}
_BOUNDS = {"equals": "exactly", "at_least": "at least", "at_most": "at most"}


def describe_plan(plan: Plan, lock: Lock | None) -> Iterator[Block]:
    protocol, prose, say = plan.protocol, plan.protocol.prose, Phrases(plan.protocol)
    yield Heading(f"Preregistration: {prose.title}", 1)
    yield from (Heading("Question"), Paragraph(prose.question or "None is stated."))
    yield from (Heading("Existing data"), *_existing_data(plan, lock))
    yield from (Heading("Models"), Bullets([_speaker(model, protocol) for model in plan.speakers]))
    yield from (Heading("Conditions"), *_conditions(protocol))
    yield from (Heading("Material"), *_material(protocol, say))
    yield from (Heading("Procedure"), *_procedure(protocol, say))
    yield from (Heading("Sample size and stopping rule"), Paragraph(_sample_size(plan)))
    yield from describe_analysis(protocol)
    yield from (Heading("Claim ceiling"), Paragraph(prose.claim_ceiling or "None is stated."))
    if prose.notes:
        yield from (Heading("Notes"), Paragraph(prose.notes))
    if lock:
        yield from sections.amendments(lock.amendments)
    yield from (Heading("Hashes"), Bullets(list(_hashes(plan))))
    yield from (Heading("Appendix: a conversation under each condition"), *sample_conversations(plan))
    if prose.preregistration:
        yield from (Heading("Appendix: the preregistration document"), Verbatim(prose.preregistration.strip()))


def _existing_data(plan: Plan, lock: Lock | None) -> Iterator[Block]:
    if lock is None:
        yield Paragraph("This is a draft: the protocol is not frozen yet.")
        return
    frozen = f"The protocol was frozen on {lock.record['frozen'][:10]}, by the authors' own clock."
    if earlier := lock.record["earlier_runs"]:
        yield Paragraph(f"{frozen} These runs and pilots came before it:")
        yield Bullets([wording.earlier_run_sentence(run, plan.fingerprint) for run in earlier])
    else:
        yield Paragraph(f"{frozen} No earlier run or pilot of it was found on the computer where it was frozen.")


def _speaker(model: ModelSpec, protocol: Protocol) -> Line:
    role = "is tested" if model in protocol.models else "is a judge"
    revision = f" at revision {model.revision}" if model.revision else ""
    api = "" if model.provider in IN_PROCESS else f", through the {_APIS[model.api]} API"
    settings: Line = (
        sentence("the settings ", code(compact_json(model.request))) if model.request else "default settings"
    )
    history = ""
    if model in protocol.models and sum(not turn.judge for turn in protocol.turns) > 1:
        history = " The server keeps the conversation." if model.chains else " Each call sends the whole conversation."
    source = code(f"{model.provider}/{model.model}")
    return sentence(strong(model.name), f" {role}: ", source, revision, api, ", with ", settings, ".", history)


def _conditions(protocol: Protocol) -> Iterator[Block]:
    conditions = protocol.conditions
    is_limited = any(each.when for each in conditions)
    crossed = f" They cross the factors {listing(protocol.factors, 100)}." if len(protocol.factors) > 1 else ""
    unless = ", except where the last column rules it out" if is_limited else ""
    yield Paragraph(f"Every scenario is presented under each condition, in a fresh conversation{unless}.{crossed}")
    variables = list(dict.fromkeys(key for each in conditions for key in each.variables if key != "name"))
    header = ["Condition", *variables]
    rows = [
        [each.name, *(shorten(as_text(each.variables.get(key, "")), 200) for key in variables)] for each in conditions
    ]
    if is_limited:
        header.append("Only where")
        for row, each in zip(rows, conditions, strict=True):
            row.append(" and ".join(when.source for when in each.when))
    yield Table(header, rows, len(header))


def _material(protocol: Protocol, say: Phrases) -> Iterator[Block]:
    scenarios, files = protocol.scenarios, protocol.files
    name = next((name for name in files.contents if files.display(name) == scenarios.file), files.entry)
    where: Line = "The protocol itself defines" if name == files.entry else sentence(code(name), " holds")
    derived = scenarios.derived
    fields = listing((each for each in scenarios.fields() if each not in derived), 30)
    yield Paragraph(sentence(where, f" {counted(len(scenarios.ids), 'scenario')}, with the fields {fields}."))
    if derived:
        yield Paragraph("These fields are computed for each scenario, in this order:")
        yield Bullets([sentence(strong(key), ": ", code(formula)) for key, formula in derived.items()])
    if protocol.checks:
        yield Paragraph("These claims about the material are tested before any call:")
        yield Bullets([_check(check, say) for check in protocol.checks])


def _check(check: Check, say: Phrases) -> Line:
    if check.note:  # the author's own words for it
        return sentence(f"{check.note.strip()} (", code(check.wording), ")")
    unit, claim = "conversation" if check.over_cells else "scenario", say(check.expression)
    if check.kind == "count":
        bounds = " and ".join(f"{_BOUNDS[key]} {bound:,}" for key, bound in check.bounds.items())
        which = None if check.expression.source == "true" else sentence(" where ", claim)
        text = sentence(f"There are {bounds} {unit}s", which)
    elif check.kind == "every":
        text = sentence(f"In every {unit}, ", claim)
    elif check.kind == "unique":
        text = sentence("No value of ", claim, " occurs twice")
    else:
        text = sentence("No value of ", claim, " occurs in ", code(check.source))
    return sentence(
        text,
        say.clause(" for each value of ", check.by),
        say.clause(", among those where ", check.where),
        ".",
    )


def _procedure(protocol: Protocol, say: Phrases) -> Iterator[Block]:
    system = "a system message and " if protocol.system else ""
    yield Paragraph(f"A conversation has {system}these turns, whose wording the appendix shows:")
    yield Bullets([_turn(turn, say) for turn in protocol.turns])


def _turn(turn: Turn, say: Phrases) -> Line:
    who = "the model replies to a user message"
    if turn.judge:
        who = f"the judge {turn.judge} replies in a conversation of its own, and is not told the condition or the model"
    return sentence(
        strong(turn.name),
        f": {who}",
        say.clause(". This happens only where ", turn.when),
        ". The message quotes or depends on earlier replies" if "cell" in turn.prompt.names else "",
        ". Its scores are model-labelled" if turn.judge else "",
        ". Where the protocol scripts the reply, no call is made." if turn.reply else ".",
    )


def _sample_size(plan: Plan) -> str:
    protocol = plan.protocol
    sizes = {
        "model": len(protocol.models),
        "condition": len(protocol.conditions),
        "scenario": len(protocol.scenarios.ids),
        "repeat": protocol.repeats,
    }
    product = " × ".join(counted(size, noun) for noun, size in sizes.items())
    if len(plan.order) < plan.size:
        product += ", less the combinations ruled out above,"
    calls = counted(sum(not step.scripted for cell in plan.cells() for step in plan.steps(cell)), "call")
    if any(turn.reacts for turn in protocol.turns):
        calls = f"up to {calls}"
    return (
        f"{product} give {counted(len(plan.order), 'conversation')} and {calls}, retries aside."
        f" They start {_ORDERS[protocol.order]}, and the seed is {protocol.seed}. Collection stops when all"
        " have ended. No label is given before that, and a look at interim results is reported as a deviation."
    )


def _hashes(plan: Plan) -> Iterator[Line]:
    for key, digest in hashes_of(plan).items():
        yield sentence(f"{_HASHES[key]}: ", code(digest))
    files = plan.protocol.files
    for name, digest in file_hashes(files.contents).items():
        if name != files.entry:
            yield sentence("SHA-256 of ", code(name), ": ", code(digest))
