"""What `power` found, as a document."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from resbench.protocol.analysis_plan import UNDETERMINED
from resbench.report.document import Block, Bullets, Heading, Paragraph, Table
from resbench.report.wording import percent
from resbench.text import counted, listing

if TYPE_CHECKING:
    from resbench.analysis.power.estimate import Power


def power_document(power: Power) -> Iterator[Block]:
    models = power["models"]
    yield Heading("How often each label would be given", 1)
    for name, chances in power["labels"].items():
        by_model = {key: model[name] for key, model in models.items() if name in model}
        yield _chances_table(name, by_model if len(by_model) > 1 else {"Probability": chances})
    yield _simulation_error([power])
    if never := [f"{name}: {listing(labels)}" for name, labels in power["never_reached"].items() if labels]:
        yield from (Heading("Never reached"), Bullets(never))
    if sweep := power["sweep"]:
        yield Heading("By number of scenarios")
        for name in power["labels"]:
            owners = [key for key, model in models.items() if name in model]
            if len(owners) < 2:
                yield _chances_table(name, {f"{each['scenarios']:,}": each["labels"][name] for each in sweep})
                continue
            for owner in owners:
                by_size = {f"{each['scenarios']:,}": each["models"][owner][name] for each in sweep}
                yield _chances_table(f"{owner}, {name}", by_size)
        yield _simulation_error(sweep)
    rows = [
        [responder, name, label, _chance(chance)]
        for responder, classifications in power["trivial_responders"].items()
        for name, chances in classifications.items()
        for label, chance in chances.items()
    ]
    if rows:
        yield Heading("What a trivial responder gets")
        yield Table(["Responder", "Classification", "Label", "Probability"], rows, 3)
    if any(label == UNDETERMINED for _, _, label, _ in rows):
        yield Paragraph(
            f"{UNDETERMINED} means that the responder's answers leave a rule null, as when they do not vary"
            " and so give no interval or p value."
        )
    yield from (Heading("Assumptions"), Bullets(power["assumptions"]))


def _chances_table(name: str, columns: Mapping[str, Mapping[str, float]]) -> Table:
    labels = dict.fromkeys(label for column in columns.values() for label in column)
    rows = [[label, *(_chance(column.get(label, 0)) for column in columns.values())] for label in labels]
    return Table([name, *columns], rows)


def _chance(chance: float) -> str:
    """What happened at all never reads as impossible, nor what ever failed as certain."""
    if 0 < chance < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= chance < 1 else percent(chance)


def _simulation_error(simulated: Sequence[Mapping[str, Any]]) -> Paragraph:
    fewest, error = min(each["simulations"] for each in simulated), max(each["simulation_error"] for each in simulated)
    runs = counted(fewest, "simulation") + (" or more" if len(simulated) > 1 else "")
    return Paragraph(f"From {runs}. The simulation's standard error is at most {100 * error:.2f} points.")
