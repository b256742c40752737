"""What a plan asks, in a small form by which its runs are known again under any name, path or seed."""

from __future__ import annotations

import hashlib
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from resbench.plan.conversation import Conversation
from resbench.plan.hashes import digest
from resbench.plan.plan import Cell, Plan
from resbench.transcript import Image

_MOST_PROMPTS = 1024  # past this, a sample of the scenarios stands for them all
_FEWEST_SCENARIOS = 64
_REORDERED = 2000  # characters at the end of a text, where shuffled options stand
_WORD_OR_MARK = re.compile(r"\w+|\S")  # a comma stays in place when the option before it moves


class ModelSummary(Struct, frozen=True):
    """A model under test, whatever the protocol calls it."""

    model: str  # PROVIDER/MODEL
    settings: str  # a hash


class PlanSummary(Struct):
    """The models of a plan, and a digest of the prompts of each condition × scenario."""

    models: list[ModelSummary]
    repeats: int
    step: int  # a scenario is in the sample if this power of two divides the checksum of its id
    prompts: dict[str, int]  # each digest, with that checksum

    @staticmethod
    def of(plan: Plan) -> PlanSummary:
        """The summary of a plan, for which about a thousand conversations are rendered at most."""
        protocol = plan.protocol
        step = _sampling_step(len(protocol.scenarios.ids), len(protocol.conditions))
        prompts: dict[str, int] = {}
        seen: Counter[str] = Counter()
        for scenario, name in enumerate(protocol.scenarios.ids):
            checksum = zlib.crc32(name.encode(errors="replace"))
            if checksum % step:
                continue
            for cell in plan.set_of(0, scenario, 1):
                text = _prompt_digest(plan, cell)
                seen[text] += 1  # cells that open alike, as those of a game do, are still several
                prompts[f"{text}{seen[text]}"] = checksum
        models = []
        for model in protocol.models:
            models.append(ModelSummary(f"{model.provider}/{model.model}", digest(model.request)[:16]))
        return PlanSummary(models, protocol.repeats, step, prompts)

    def prompts_seen(self, other: PlanSummary) -> float:
        """The share of these prompts that the other plan asks too, of any model."""
        own = self._sample(other.step)
        return len(own & other.prompts.keys()) / len(own) if own else 0.0

    def cells_seen(self, other: PlanSummary) -> float:
        """The share of these cells that the other plan draws too, with any settings."""
        shared = Counter(each.model for each in self.models) & Counter(each.model for each in other.models)
        repeats = min(other.repeats / self.repeats, 1)
        return self.prompts_seen(other) * repeats * shared.total() / len(self.models)

    def cells_drawn(self, others: Sequence[PlanSummary]) -> float:
        """The share of these cells that the other plans draw between them, with the same settings."""
        own = self._sample(max(other.step for other in others))
        if not own:
            return 0.0
        drawn = 0
        for model in self.models:
            alike = [other for other in others if model in other.models]
            for prompt in own:
                repeats = max((other.repeats for other in alike if prompt in other.prompts), default=0)
                drawn += min(repeats, self.repeats)
        return drawn / (len(own) * len(self.models) * self.repeats)

    def _sample(self, step: int) -> set[str]:
        return {prompt for prompt, checksum in self.prompts.items() if checksum % step == 0}


def _sampling_step(scenarios: int, conditions: int) -> int:
    most = max(_MOST_PROMPTS // conditions, _FEWEST_SCENARIOS)
    step = 1
    while scenarios > most * step:
        step *= 2
    return step


def _prompt_digest(plan: Plan, cell: Cell) -> str:
    """A hash of a cell's texts before any reply. It ignores the order of the last words, where options are shuffled."""
    texts = list(_strings(plan.script(cell)))
    if not plan.protocol.presentation.is_plain:  # then the script may lack even the first prompt
        for message in Conversation(plan, cell).history():
            texts += [message.text, *(part.sha256 for part in message.parts if isinstance(part, Image))]
    texts += sorted(str(option) for step in plan.steps(cell) for option in step.options)
    hashed = hashlib.sha256()
    for text in texts:
        words = [text[:-_REORDERED], *sorted(_WORD_OR_MARK.findall(text[-_REORDERED:])), "\n"]
        hashed.update(" ".join(words).encode(errors="replace"))
    return hashed.hexdigest()[:12]


def _strings(parts: Iterable[object]) -> Iterator[str]:
    for part in parts:
        if isinstance(part, str):
            yield part
        elif isinstance(part, tuple | list):
            yield from _strings(part)
