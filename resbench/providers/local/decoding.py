"""Generates and scores token sequences one at a time, which is right for every architecture."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor


@dataclass(frozen=True)
class Continuation:
    """A prompt to continue."""

    prompt: list[int]
    max_tokens: int
    pick: Callable[[Tensor], int]  # chooses the next token from its logits
    has_ended: Callable[[list[int]], bool]  # whether these new tokens are a whole reply
    tensors: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Alternatives:
    """Token sequences that might each follow one context."""

    context: list[int]
    options: list[list[int]]
    tensors: dict[str, Any] = field(default_factory=dict)


class PlainDecoder:
    """One sequence at a time, with nothing reused."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._keeps_few_logits = "logits_to_keep" in inspect.signature(model.forward).parameters

    def generate(self, continuations: Sequence[Continuation]) -> Iterator[dict[int, list[int]]]:
        """The new tokens of each by its index, a batch at a time."""
        for index, continuation in enumerate(continuations):
            yield {index: self._generate_one(continuation)}

    def score(self, requests: Sequence[Alternatives]) -> list[list[float]]:
        """The log-probability of each option, summed over its own tokens."""
        return [self._score_one(request) for request in requests]

    def _generate_one(self, continuation: Continuation) -> list[int]:
        start = len(continuation.prompt)

        def keep_only_the_pick(_: Tensor, logits: Tensor) -> Tensor:
            forced = torch.full_like(logits, -torch.inf)
            forced[0, continuation.pick(logits[0])] = 0
            return forced

        def has_ended(tokens: Tensor, *_: Any, **__: Any) -> Tensor:
            return torch.tensor([continuation.has_ended(tokens[0, start:].tolist())], device=tokens.device)

        output: Tensor = self._model.generate(
            **self._inputs(continuation.prompt, continuation.tensors),
            max_new_tokens=continuation.max_tokens,
            logits_processor=[keep_only_the_pick],
            stopping_criteria=[has_ended],
        )
        return output[0, start:].tolist()

    def _score_one(self, request: Alternatives) -> list[float]:
        logits: dict[tuple[int, ...], Tensor] = {}  # options that differ only in their last token share a pass
        scores = []
        for option in request.options:
            lead = tuple(option[:-1])
            if lead not in logits:
                few = {"logits_to_keep": len(option)} if self._keeps_few_logits else {}
                inputs = self._inputs([*request.context, *lead], request.tensors)
                logits[lead] = self._model(**inputs, use_cache=False, **few).logits[0]
            scores.append(logprob_of(option, logits[lead]))
        return scores

    def _inputs(self, tokens: list[int], tensors: dict[str, Any]) -> dict[str, Tensor]:
        inputs = {}
        for name, tensor in tensors.items():
            if name.endswith("token_type_ids"):  # it has a value for each token, and 0 is text
                tensor = torch.nn.functional.pad(tensor, (0, len(tokens) - tensor.shape[1]))
            dtype = self._model.dtype if tensor.is_floating_point() else tensor.dtype
            inputs[name] = tensor.to(self._model.device, dtype)
        inputs["input_ids"] = torch.tensor([tokens], device=self._model.device)
        inputs["attention_mask"] = torch.ones_like(inputs["input_ids"])
        return inputs


def logprob_of(tokens: Sequence[int], logits: Tensor) -> float:
    """The log-probability of some tokens. The last rows of `logits` are those that predict them."""
    rows = logits[-len(tokens) :].float()
    return float(rows[range(len(tokens)), list(tokens)].sum() - rows.logsumexp(-1).sum())
