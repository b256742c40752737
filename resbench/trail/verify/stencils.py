"""A quick check of the requests of a plan whose cells differ only in their texts.

Once one request of a turn has been checked in full, the bytes around its texts are known. Any other that is those
bytes around its own texts is right too. One that is not gets the full check, so this decides no failure.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from json.encoder import encode_basestring_ascii

from resbench.plan.plan import Cell, Plan
from resbench.plan.readings import Replies

_OPEN_CELLS = 256  # about as many as a run has under way at once


@dataclass(frozen=True, slots=True)
class _Stencil:
    pattern: str  # a request, with %s for each text
    order: tuple[int, ...]  # which text goes into each gap


class Stencils:
    """The stencil of each model and turn. Use it only where `suits` says so."""

    def __init__(self, plan: Plan) -> None:
        self._script_of = lru_cache(_OPEN_CELLS)(plan.script)
        self._known: dict[tuple[int, int], _Stencil] = {}  # by model, and by how many replies came before

    @staticmethod
    def suits(plan: Plan) -> bool:
        """Whether a request holds nothing that varies but the system message, the prompts and the replies."""
        protocol = plan.protocol
        if not (plan.is_fixed and protocol.presentation.is_plain) or any(model.chains for model in protocol.models):
            return False
        if any(turn.judge or turn.reply or turn.when for turn in protocol.turns):
            return False
        steps = (step for turn in protocol.turns for step in plan.rendering.steps_of(turn))
        return not any(step.turn.answer.response_schema(step.space) for step in steps)

    def fill(self, cell: Cell, replies: Replies) -> bytes | None:
        """The request that follows these replies, if a stencil is known for it."""
        stencil = self._known.get((cell.model, len(replies)))
        texts = stencil and self._texts(cell, replies)
        if not stencil or not texts or len(texts) != len(stencil.order):
            return None
        return (stencil.pattern % tuple([texts[number] for number in stencil.order])).encode()

    def learn(self, cell: Cell, replies: Replies, request: bytes) -> None:
        """Takes a stencil from a request that is known to be right, if each text stands in it exactly once."""
        key = (cell.model, len(replies))
        texts = None if key in self._known else self._texts(cell, replies)
        sent = request.decode()
        if not texts or len(set(texts)) < len(texts) or any(sent.count(text) != 1 for text in texts):
            return
        order = sorted(range(len(texts)), key=lambda number: sent.index(texts[number]))
        pieces = []
        for number in order:
            before, _, sent = sent.partition(texts[number])
            pieces.append(before)
        pattern = "%s".join(piece.replace("%", "%%") for piece in (*pieces, sent))
        self._known[key] = _Stencil(pattern, tuple(order))

    def _texts(self, cell: Cell, replies: Replies) -> list[str] | None:
        """As JSON. None unless every reply is one whole, plain text."""
        script = self._script_of(cell)
        texts = [script.system] if script.system else []
        for reply in replies:
            if reply.parts or reply.status != "replied":
                return None
            texts += (script.prompts[reply.turn] or "", reply.text)
        texts.append(script.prompts[len(replies)] or "")
        return list(map(encode_basestring_ascii, texts))
