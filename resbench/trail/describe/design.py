"""A protocol's models, conditions, material and size, in words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from resbench.adapters.services import IN_PROCESS
from resbench.model_spec import ModelSpec
from resbench.plan.plan import Plan
from resbench.plan.slots import Slot
from resbench.protocol.design import Selection
from resbench.protocol.model import Protocol
from resbench.report.definitions import claim_of
from resbench.report.document import Block, Bullets, Paragraph, RichText, Table, code, joined, sentence, strong
from resbench.report.phrases import Phrases
from resbench.text import as_text, compact_json, counted, listing, shorten

_ORDERS = {
    "shuffled": "in an order shuffled with the seed",
    "listed": "by repeat, then model, then condition, then scenario",
    "latin": "scenario by scenario, with the conditions rotated by one place each time",
}


def describe_models(protocol: Protocol) -> Iterator[Block]:
    """The models under test, then the other participants and the judges."""
    has_history = sum(not turn.judge for turn in protocol.turns) > 1
    items = [_model(model, "is tested", has_history) for model in protocol.models]
    own_models = {model.name: model for model in protocol.partners}
    for partner in protocol.presentation.partners:
        if partner.name in own_models:
            items.append(_model(own_models[partner.name], "takes part", has_history))
        else:
            items.append(sentence(strong(partner.name), " is the model under test, in a second conversation."))
    used = {turn.judge for turn in protocol.turns}
    items += [_model(judge, "is a judge", False) for judge in protocol.judges if judge.name in used]
    yield Bullets(items)


def describe_conditions(protocol: Protocol) -> Iterator[Block]:
    """A row for each condition, with its variables."""
    conditions = protocol.conditions
    is_limited = any(each.when for each in conditions)
    text = "Every scenario is presented under each condition, in a fresh conversation"
    text += ", except where the last column rules it out." if is_limited else "."
    if len(protocol.factors) > 1:
        text += f" They cross the factors {listing(protocol.factors, 100)}."
    yield Paragraph(text)
    variables = list(dict.fromkeys(key for each in conditions for key in each.variables if key != "name"))
    rows = []
    for condition in conditions:
        row = [condition.name, *(shorten(as_text(condition.variables.get(key, "")), 200) for key in variables)]
        if is_limited:
            row.append(" and ".join(when.source for when in condition.when))
        rows.append(row)
    header = ["Condition", *variables, *(["Only where"] if is_limited else [])]
    yield Table(header, rows, len(header))


def describe_material(protocol: Protocol) -> Iterator[Block]:
    """The scenarios and how they were chosen, the tables, and the design checks."""
    scenarios = protocol.scenarios
    say = Phrases(protocol)
    derived = scenarios.derived
    fields = listing((each for each in scenarios.fields() if each not in derived), 30)
    names = [_name_in_study(protocol, file) for file in dict.fromkeys(scenarios.files)]
    source: RichText = "the protocol itself"
    if names and names != [protocol.files.entry]:
        source = joined(", ", [code(name) for name in names])
    count = counted(len(scenarios.ids), "scenario")
    yield Paragraph(sentence(f"The study has {count} from ", source, f", with the fields {fields}."))
    if selection := _selection(scenarios.selection, say):
        yield Paragraph(selection)
    if scenarios.copies > 1:
        yield Paragraph(f"Each generated combination occurs {scenarios.copies:,} times, as scenarios that differ.")
    if derived:
        yield Paragraph("These fields are computed for each scenario, in this order:")
        yield Bullets([sentence(strong(key), ": ", code(formula)) for key, formula in derived.items()])
    if tables := protocol.tables.by_name:
        yield Paragraph("These tables are frozen with the protocol:")
        files = {name: _name_in_study(protocol, table.file) for name, table in tables.items()}
        yield Bullets([sentence(strong(name), ", from ", code(file)) for name, file in files.items()])
    if protocol.checks:
        yield Paragraph("These claims about the material are tested before any call:")
        yield Bullets([claim_of(check, say) for check in protocol.checks])


def describe_size(plan: Plan) -> Iterator[Block]:
    """How many conversations and calls there are."""
    protocol = plan.protocol
    sizes = {
        "model": len(protocol.models),
        "condition": len(protocol.conditions),
        "scenario": len(protocol.scenarios.ids),
        "repeat": protocol.repeats,
    }
    product = " × ".join(counted(size, noun) for noun, size in sizes.items())
    if plan.count < plan.size:
        product += ", less the combinations that a condition rules out,"
    conversations = counted(plan.count, "conversation")
    yield Paragraph(f"{product} give {conversations} and {_calls(plan)}, retries aside.")


def _calls(plan: Plan) -> str:
    """How many calls the whole study makes, retries aside."""
    protocol = plan.protocol
    rendering = plan.rendering
    slots = rendering.slots()
    if not protocol.presentation.loops:  # slots with the same steps then make the same calls, so one stands for all
        first_with: dict[int, Slot] = {}
        slots = (first_with.setdefault(id(rendering.steps(*slot)), slot) for slot in slots)
    cells_per_slot = len(protocol.models) * (1 if rendering.varies_by_repeat else protocol.repeats)
    least = 0
    most = 0
    for slot, count in Counter(slots).items():
        cell = plan.cell_at(0, *slot)
        if not plan.steps(cell):
            continue
        for calls in plan.outline(cell).values():
            least += calls.least * count * cells_per_slot
            most += calls.most * count * cells_per_slot
    if least == most:
        return counted(most, "call")
    return f"from {least:,} to {counted(most, 'call')}"


def describe_order(protocol: Protocol) -> Iterator[Block]:
    """The order in which the conversations start."""
    order = _ORDERS[protocol.order]
    if protocol.latin_fields:
        order += f" within each value of {listing(protocol.latin_fields)}"
    yield Paragraph(f"Conversations start {order}, and the seed is {protocol.seed}.")


def _model(model: ModelSpec, role: str, has_history: bool) -> RichText:
    pieces: list[RichText] = [strong(model.name), f" {role}: ", code(f"{model.provider}/{model.model}")]
    if model.revision:
        pieces.append(f" at revision {model.revision}")
    if model.provider not in IN_PROCESS:
        pieces.append(f", through the {model.adapter.title} API")
    if model.request:
        pieces += [", with the settings ", code(compact_json(model.request)), "."]
    else:
        pieces.append(", with default settings.")
    if model.variables:
        pieces += [" Its variables are ", code(compact_json(model.variables)), "."]
    if has_history:
        pieces.append(
            " The server keeps the conversation." if model.chains else " Each call sends the whole conversation."
        )
    return sentence(*pieces)


def _name_in_study(protocol: Protocol, displayed: str) -> str:
    """A file's name from the study's root, which does not depend on the working folder."""
    files = protocol.files
    return next((name for name in files.contents if files.display(name) == displayed), files.entry)


def _selection(selection: Selection, say: Phrases) -> RichText:
    if not (selection.where or selection.sample):
        return ""
    pieces: list[RichText | None] = ["They are "]
    if selection.sample:
        balanced = f", balanced over {listing(selection.balance)}," if selection.balance else ""
        pieces.append(f"a seeded sample{balanced} of ")
    pieces.append(f"the {counted(selection.rows_read, 'row')} that were read")
    return sentence(*pieces, say.clause(", among those where ", selection.where), ".")
