"""What `power` found, as a document."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from resbench.protocol.analysis_plan import UNDETERMINED
from resbench.report.document import Block, Bullets, Heading, Paragraph, Table
from resbench.report.numbers import percent
from resbench.text import Json, counted, listing

if TYPE_CHECKING:
    from resbench.analysis.power.estimate import Power


class _Topic(NamedTuple):
    """What one table is about."""

    model: str | None  # None for the only one, or for all
    classification: str

    @property
    def title(self) -> str:
        """The heading of its first column."""
        return ", ".join(filter(None, self))

    def figures_in(self, found: Json) -> Json:
        """Its figure for each label."""
        classifications = found["labels"] if self.model is None else found["models"][self.model]
        figures: Json = classifications.get(self.classification, {})
        return figures


def power_document(power: Power) -> Iterator[Block]:
    """The chances of the labels, the sizes that were asked for, and what it all assumes."""
    yield Heading("How often each label would be given", 1)
    for topic in _topics(power):
        yield _main_table(power, topic)
    yield from map(Paragraph, power["caveats"])
    yield from _how_to_read(power)
    yield _simulation_error(power["by_icc"])
    if never := [f"{name}: {listing(labels)}" for name, labels in power["never_reached"].items() if labels]:
        yield Heading("Never reached")
        yield Bullets(never)
    if power["sweep"]:
        yield Heading("By number of scenarios")
        for topic in _topics(power):
            yield _sweep_table(power["sweep"], topic)
        yield _simulation_error([column for size in power["sweep"] for column in size["by_icc"]])
    if power["targets"]:
        yield from _targets(power)
    yield from _trivial_responders(power)
    yield Heading("Assumptions")
    yield Bullets(power["assumptions"])


def _topics(power: Power) -> Iterator[_Topic]:
    for name in power["labels"]:
        models = [model for model, classifications in power["models"].items() if name in classifications]
        for model in models if len(models) > 1 else [None]:
            yield _Topic(model, name)


def _labels(columns: Sequence[Mapping[str, float]]) -> list[str]:
    return list(dict.fromkeys(label for column in columns for label in column))


def _main_table(power: Power, topic: _Topic) -> Table:
    columns = [topic.figures_in(column) for column in power["by_icc"]]
    rows = [[label, *(_chance(column.get(label, 0)) for column in columns)] for label in _labels(columns)]
    if not power["pilot"]:
        return Table([topic.title, *(f"ICC {column['icc']:g}" for column in power["by_icc"])], rows)
    ranges = topic.figures_in(power["pilot"])
    for row in rows:
        row.append(f"{_chance(ranges[row[0]]['low'])} to {_chance(ranges[row[0]]['high'])}")
    return Table([topic.title, "Probability", "Plausible range"], rows)


def _how_to_read(power: Power) -> Iterator[Block]:
    if pilot := power["pilot"]:
        yield Paragraph(
            f"The earlier run is itself a sample, of {counted(pilot['units'], 'unit')}. The range holds the"
            f" probabilities that the middle {pilot['level']:.0%} of its resamplings give."
        )
    elif len(power["by_icc"]) > 1:
        yield Paragraph("The higher the ICC, the more the scenarios differ. Plan for the least favourable column.")


def _sweep_table(sweep: Sequence[Json], topic: _Topic) -> Table:
    iccs = [column["icc"] for column in sweep[0]["by_icc"]]
    names_icc = len(iccs) > 1
    rows = []
    for label in _labels([topic.figures_in(column) for size in sweep for column in size["by_icc"]]):
        for place, icc in enumerate(iccs):
            chances = [_chance(topic.figures_in(size["by_icc"][place]).get(label, 0)) for size in sweep]
            rows.append([label, f"{icc:g}", *chances] if names_icc else [label, *chances])
    naming = [topic.title, "ICC"] if names_icc else [topic.title]
    return Table([*naming, *(f"{size['scenarios']:,}" for size in sweep)], rows, naming_columns=len(naming))


def _targets(power: Power) -> Iterator[Block]:
    yield Heading("The smallest study")
    lines = []
    for target in power["targets"]:
        noun = "repeat" if "repeats" in target else "scenario"
        size = counted(target[f"{noun}s"], noun)
        wanted = f"{target['label']} with probability {percent(target['wanted'])}"
        if len(power["models"]) > 1 and target["model"]:
            wanted += f" for {target['model']}"
        if target["icc"] is not None:
            wanted += f", at ICC {target['icc']:g}"
        chance = _chance(target["probability"])
        answer = f"{size} ({chance})" if target["is_met"] else f"not reached by {size}, which give {chance}"
        lines.append(f"{wanted}: {answer}")
    yield Bullets(lines)
    errors = [target["simulation_error"] for target in power["targets"] if target["is_met"]]
    if errors:
        yield Paragraph(f"The simulation's standard error at these sizes is at most {100 * max(errors):.2f} points.")


def _trivial_responders(power: Power) -> Iterator[Block]:
    rows = []
    for responder, classifications in power["trivial_responders"].items():
        for name, chances in classifications.items():
            rows += [[responder, name, label, _chance(chance)] for label, chance in chances.items()]
    if rows:
        yield Heading("What a trivial responder gets")
        yield Table(["Responder", "Classification", "Label", "Probability"], rows, 3)
    if any(label == UNDETERMINED for _, _, label, _ in rows):
        yield Paragraph(
            f"{UNDETERMINED} means that the responder's answers leave a rule null, as when a logistic regression"
            " meets a condition at 100%."
        )


def _chance(chance: float) -> str:
    """What happened at all never reads as impossible, nor what ever failed as certain."""
    if 0 < chance < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= chance < 1 else percent(chance)


def _simulation_error(columns: Sequence[Json]) -> Paragraph:
    counts = [column["simulations"] for column in columns]
    error = max(column["simulation_error"] for column in columns)
    studies = counted(min(counts), "simulation") + (" or more" if min(counts) < max(counts) else "")
    each = " each" if len(columns) > 1 else ""
    return Paragraph(f"From {studies}{each}. The simulation's standard error is at most {100 * error:.2f} points.")
