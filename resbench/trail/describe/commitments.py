"""What the authors commit to, and how a reader can hold them to it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from resbench import version
from resbench.plan.identity import hashes_of
from resbench.plan.plan import Plan
from resbench.protocol.model import Protocol
from resbench.protocol.registration import Hypothesis
from resbench.report import wording
from resbench.report.document import Block, Bullets, Heading, Paragraph, RichText, code, sentence, strong
from resbench.report.power import power_document
from resbench.store.disk import file_hashes
from resbench.text import listing
from resbench.trail.lock import Lock
from resbench.trail.stamps import lock_message

if TYPE_CHECKING:
    from resbench.analysis.power.estimate import Power

NONE_STATED = Paragraph("None is stated.")
STOPPING_RULE = Paragraph(
    "Collection stops when every conversation has ended. No label is given before that, and a look at interim results"
    " is reported as a deviation."
)

_HASHES = {
    "fingerprint": "Fingerprint (what is collected)",
    "analysis_hash": "Analysis hash (how it is scored)",
    "prose_hash": "Prose hash (the wording of the claims)",
}


def stated(text: str) -> Block:
    """The author's own text, or that there is none."""
    return Paragraph(text) if text else NONE_STATED


def describe_hypotheses(protocol: Protocol) -> Iterator[Block]:
    """Each hypothesis, with the label that it predicts."""
    hypotheses = protocol.registration.hypotheses
    if hypotheses:
        yield Bullets([_hypothesis(number, each) for number, each in enumerate(hypotheses, 1)])
    else:
        yield Paragraph("No label is predicted. The decision rules say what each outcome will be called.")


def describe_primary(protocol: Protocol) -> Iterator[Block]:
    """Which metrics are the primary measures, where the protocol says."""
    primary = protocol.registration.primary
    if primary:
        which = "The primary measure is" if len(primary) == 1 else "The primary measures are"
        yield Paragraph(sentence(f"{which} ", strong(listing(primary, 100)), ". The others are secondary."))


def describe_existing_data(plan: Plan, lock: Lock | None) -> Iterator[Block]:
    """When the protocol was frozen, and what had been run by then."""
    if lock is None:
        yield Paragraph("This is a draft: the protocol is not frozen yet.")
        return
    frozen = f"The protocol was frozen on {lock.record['frozen'][:10]}, by the authors' own clock."
    if earlier := lock.record["earlier_runs"]:
        yield Paragraph(f"{frozen} These runs and pilots came before it:")
        yield Bullets([wording.earlier_run_sentence(run, plan.fingerprint) for run in earlier])
    else:
        yield Paragraph(f"{frozen} No earlier run or pilot of it was found on the computer where it was frozen.")


def describe_power(power: Power | None, level: int) -> Iterator[Block]:
    """How often each label would be given, with headings of this level."""
    if power is None:
        return
    for block in power_document(power):
        yield replace(block, level=level) if isinstance(block, Heading) else block


def describe_hashes(plan: Plan, lock: Lock | None) -> Iterator[Block]:
    """The hashes, any timestamps of them, and the version that the methods are those of."""
    items = [sentence(f"{_HASHES[key]}: ", code(digest)) for key, digest in hashes_of(plan).items()]
    files = plan.protocol.files
    for name, digest in file_hashes(files.contents).items():
        if name != files.entry:
            items.append(sentence("SHA-256 of ", code(name), ": ", code(digest)))
    for stamp in lock.stamps if lock else ():
        which = "these hashes" if stamp["message"] == lock_message(hashes_of(plan)) else "earlier hashes"
        items.append(sentence(f"Timestamp of {which}: {stamp['time']}, from ", code(stamp["url"])))
    yield Bullets(items)
    yield Paragraph(f"resbench {version.__version__} wrote this description, and its methods are that version's.")


def _hypothesis(number: int, hypothesis: Hypothesis) -> RichText:
    about = f"for {listing(hypothesis.models, 100)}" if hypothesis.models else "for every model"
    if hypothesis.is_across_models:
        about = "across the models"
    prediction = sentence(" It predicts the label ", strong(hypothesis.label), f" in {hypothesis.classification}")
    return sentence(strong(f"H{number}"), f": {hypothesis.text}", prediction, f", {about}.")
