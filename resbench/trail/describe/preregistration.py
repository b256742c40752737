"""A protocol as a prose preregistration: in full, or in the order of a registry's form."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from resbench.plan.plan import Plan
from resbench.report.conversations import sample_conversations
from resbench.report.document import Block, Heading, Paragraph, Verbatim
from resbench.report.wording import amendment_blocks
from resbench.trail.describe import commitments, design
from resbench.trail.describe.analysis import (
    describe_measures,
    describe_missing_data,
    describe_readings,
    describe_rules,
)
from resbench.trail.describe.commitments import STOPPING_RULE, stated
from resbench.trail.describe.procedure import describe_procedure
from resbench.trail.lock import Lock

if TYPE_CHECKING:
    from resbench.analysis.power.estimate import Power

_LATER_ANALYSES = Paragraph("An analysis that is changed once replies exist is reported apart from the first.")


@dataclass(frozen=True)
class Described:
    """What a preregistration is written from."""

    plan: Plan
    lock: Lock | None
    power: Power | None


def describe_plan(study: Described, form: str | None = None) -> Iterator[Block]:
    """The whole document. `form` is a key of FORMS, or None for resbench's own order."""
    plan = study.plan
    prose = plan.protocol.prose
    yield Heading(f"Preregistration: {prose.title}", 1)
    yield from FORMS[form](study) if form else _in_full(study)
    yield from _section("Appendix: a conversation under each condition", sample_conversations(plan))
    if prose.preregistration:
        yield from _section("Appendix: the preregistration document", [Verbatim(prose.preregistration.strip())])


def _section(title: str, *parts: Iterable[Block], level: int = 2) -> Iterator[Block]:
    """Nothing, if it would be empty."""
    blocks = [block for part in parts for block in part]
    if blocks:
        yield Heading(title, level)
        yield from blocks


def _in_full(study: Described) -> Iterator[Block]:
    plan = study.plan
    protocol = plan.protocol
    yield from _section("Question", [stated(protocol.prose.question)])
    if protocol.registration.hypotheses:
        yield from _section("Hypotheses", commitments.describe_hypotheses(protocol))
    yield from _section("Existing data", commitments.describe_existing_data(plan, study.lock))
    yield from _section("Models", design.describe_models(protocol))
    yield from _section("Conditions", design.describe_conditions(protocol))
    yield from _section("Material", design.describe_material(protocol))
    yield from _section("Procedure", describe_procedure(protocol), design.describe_order(protocol))
    yield from _section(
        "Sample size and stopping rule", design.describe_size(plan), [STOPPING_RULE], _why_this_size(study, 3)
    )
    yield from _section("How replies are read", describe_readings(protocol))
    yield from _section("Missing data and exclusions", describe_missing_data(protocol))
    yield from _section("Measures", commitments.describe_primary(protocol), describe_measures(plan))
    yield from _section("Decision rules", describe_rules(protocol))
    yield from _limits_and_hashes(study, 2)


def _aspredicted(study: Described) -> Iterator[Block]:
    plan = study.plan
    protocol = plan.protocol
    question = [Paragraph(protocol.prose.question)] if protocol.prose.question else []
    yield from _section("1. Data collection", _has_data(study), commitments.describe_existing_data(plan, study.lock))
    yield from _section("2. Hypothesis", question, commitments.describe_hypotheses(protocol))
    yield from _section(
        "3. Dependent variable",
        commitments.describe_primary(protocol),
        describe_readings(protocol),
        describe_measures(plan),
    )
    yield from _section("4. Conditions", design.describe_conditions(protocol), design.describe_order(protocol))
    yield from _section("5. Analyses", describe_rules(protocol))
    yield from _section("6. Outliers and exclusions", describe_missing_data(protocol))
    yield from _section("7. Sample size", design.describe_size(plan), [STOPPING_RULE], _why_this_size(study, 3))
    yield Heading("8. Other")
    yield from _section("Models", design.describe_models(protocol), level=3)
    yield from _section("Material", design.describe_material(protocol), level=3)
    yield from _section("Procedure", describe_procedure(protocol), level=3)
    yield from _limits_and_hashes(study, 3)
    yield from _section("9. Name", [Paragraph(protocol.prose.title)])
    yield from _section("10. Type of study", [_study_type(study)])


def _osf(study: Described) -> Iterator[Block]:
    plan = study.plan
    protocol = plan.protocol
    pages: dict[str, dict[str, list[Iterable[Block]]]] = {
        "Study information": {
            "Title": [[Paragraph(protocol.prose.title)]],
            "Description": [[stated(protocol.prose.question)]],
            "Hypotheses": [commitments.describe_hypotheses(protocol)],
        },
        "Design plan": {
            "Study type": [[_study_type(study)]],
            "Blinding": [_blinding(study)],
            "Study design": [design.describe_models(protocol), describe_procedure(protocol)],
            "Randomization": [design.describe_order(protocol)],
        },
        "Sampling plan": {
            "Existing data": [_has_data(study)],
            "Explanation of existing data": [commitments.describe_existing_data(plan, study.lock)],
            "Data collection procedures": [design.describe_material(protocol)],
            "Sample size": [design.describe_size(plan)],
            "Sample size rationale": [list(_why_this_size(study, 4)) or [commitments.NONE_STATED]],
            "Stopping rule": [[STOPPING_RULE]],
        },
        "Variables": {
            "Manipulated variables": [design.describe_conditions(protocol)],
            "Measured variables": [describe_readings(protocol)],
            "Indices": [[Paragraph("Each measure under Statistical models is defined from the replies.")]],
        },
        "Analysis plan": {
            "Statistical models": [commitments.describe_primary(protocol), describe_measures(plan)],
            "Transformations": [[Paragraph("There are none beyond those in the definitions of the measures.")]],
            "Inference criteria": [describe_rules(protocol)],
            "Data exclusion": [describe_missing_data(protocol)],
            "Missing data": [[Paragraph("The rules under Data exclusion cover missing replies too.")]],
            "Exploratory analysis": [[_LATER_ANALYSES]],
        },
    }
    for page, questions in pages.items():
        yield Heading(page)
        for question, parts in questions.items():
            yield from _section(question, *parts, level=3)
    yield Heading("Other")
    yield from _limits_and_hashes(study, 3)


FORMS: dict[str, Callable[[Described], Iterator[Block]]] = {"aspredicted": _aspredicted, "osf": _osf}


def _has_data(study: Described) -> Iterator[Block]:
    lock = study.lock
    if lock is None:
        return
    if any(each["replies_existed"] for each in lock.amendments):
        yield Paragraph("Yes: replies existed when the protocol was amended.")
    elif lock.record["earlier_runs"]:
        yield Paragraph("Some replies were collected before the freeze, in other runs. They are no part of this one.")
    else:
        yield Paragraph("No replies were known to exist when the protocol was frozen.")


def _study_type(study: Described) -> Block:
    if len(study.plan.protocol.conditions) > 1:
        return Paragraph("Experiment. The subjects are language models, and each meets every condition.")
    return Paragraph("Observational study. The subjects are language models, and there is one condition.")


def _blinding(study: Described) -> Iterator[Block]:
    text = "A model sees only the prompts of one conversation, and fixed rules read its replies."
    judged = [turn for turn in study.plan.protocol.turns if turn.judge]
    if any(turn.unblinded for turn in judged):
        text += " A judge may be shown the condition, where the study design says so."
    elif judged:
        text += " Judges are not told the condition or the model."
    yield Paragraph(text)


def _why_this_size(study: Described, level: int) -> Iterator[Block]:
    if justification := study.plan.protocol.registration.sample_size:
        yield Paragraph(justification)
    yield from commitments.describe_power(study.power, level)


def _limits_and_hashes(study: Described, level: int) -> Iterator[Block]:
    prose = study.plan.protocol.prose
    yield from _section("Claim ceiling", [stated(prose.claim_ceiling)], level=level)
    if prose.notes:
        yield from _section("Notes", [Paragraph(prose.notes)], level=level)
    if study.lock:
        yield from _section("Amendments", amendment_blocks(study.lock.amendments), level=level)
    yield from _section("Hashes", commitments.describe_hashes(study.plan, study.lock), level=level)
