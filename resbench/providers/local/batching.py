"""Generates and scores many token sequences at a time, each starting from its longest known prefix."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import DynamicCache, DynamicLayer

from resbench.providers.local.cache import Prefix, PrefixCache, State, shared_length
from resbench.providers.local.decoding import Alternatives, Continuation, PlainDecoder, logprob_of

# A CPU is at full speed with few tokens in a pass, and more only take memory. A GPU needs many.
_PASS_TOKENS = {"cpu": 384}
_MOST_TOKENS = 8192  # in one batch
_BATCH_BYTES = 1 << 29  # of attention state
_KEPT_BYTES = 1 << 31
_KEPT_TOKENS = 12_000  # enough for the conversations in flight


class _Size(NamedTuple):
    """The tokens of one row of a batch."""

    known: int
    new: int
    generated: int = 0


def choose_decoder(model: Any) -> PlainDecoder:
    """Batches only under full attention with explicit positions: windows and recurrences would count the padding."""
    plain = PlainDecoder(model)
    parameters = inspect.signature(model.forward).parameters
    if "pixel_values" in parameters or not {"position_ids", "cache", "logits_to_keep"} <= parameters.keys():
        return plain
    config = model.config.get_text_config()
    # These position encodings change with the longest sequence in the pass.
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") in ("dynamic", "longrope") or "local" in getattr(config, "attention_layers", ()):
        return plain
    probe = model(torch.zeros((1, 1), dtype=torch.long, device=model.device), use_cache=True)
    cache: Any = getattr(probe, "cache", None)
    if type(cache) is not DynamicCache or any(type(layer) is not DynamicLayer for layer in cache.layers):
        return plain
    layers: Any = cache.layers
    return BatchDecoder(model, sum(layer.keys.nbytes + layer.values.nbytes for layer in layers))


class BatchDecoder(PlainDecoder):
    """Computes each shared prefix once, and a context once for all its options."""

    def __init__(self, model: Any, bytes_per_token: int) -> None:
        super().__init__(model)
        self._most_tokens = min(_MOST_TOKENS, _BATCH_BYTES // bytes_per_token)
        self._pass_tokens = min(_PASS_TOKENS.get(model.device.type, _MOST_TOKENS), self._most_tokens)
        self._prefixes = PrefixCache(min(_KEPT_TOKENS, _KEPT_BYTES // bytes_per_token))

    def generate(self, continuations: Sequence[Continuation]) -> Iterator[dict[int, list[int]]]:
        prompts = [continuation.prompt for continuation in continuations]
        self._prefixes.expect(prompts)
        self._learn_common_prefix(prompts)
        sizes = [self._size(each.prompt, each.max_tokens) for each in continuations]
        # Each step reads all the weights, so the longer the replies, the more rows should share it.
        steps = max((size.generated for size in sizes), default=1)
        for indices in _batches(sizes, min(self._pass_tokens * steps, self._most_tokens), self._most_tokens):
            replies = self._generate_batch([continuations[index] for index in indices])
            yield dict(zip(indices, replies, strict=True))

    def score(self, requests: Sequence[Alternatives]) -> list[list[float]]:
        contexts = [request.context for request in requests]
        self._learn_common_prefix(contexts)
        scores: dict[int, list[float]] = {}
        for indices in _batches(list(map(self._size, contexts)), self._pass_tokens, self._most_tokens):
            scores.update(zip(indices, self._score_batch([requests[index] for index in indices]), strict=True))
        return [scores[index] for index in range(len(requests))]

    def _size(self, prompt: list[int], generated: int = 0) -> _Size:
        known = self._prefixes.known_length(prompt[:-1])
        return _Size(known, len(prompt) - known, generated)

    def _start(self, prompts: Sequence[list[int]]) -> _Batch:
        """The last token of a prompt is always left to compute, as its logits are not kept."""
        return _Batch(self._model, [self._prefixes.longest_prefix(prompt[:-1]) for prompt in prompts])

    def _learn_common_prefix(self, prompts: Sequence[list[int]]) -> None:
        if len(prompts) < 2:
            return
        first = min(prompts)
        common = first[: shared_length(first, max(prompts))]
        if self._prefixes.known_length(common) < len(common):
            batch = self._start([common])
            batch.advance_to([common])
            self._prefixes.add_batch([(common, batch.state(0))])

    def _generate_batch(self, continuations: Sequence[Continuation]) -> list[list[int]]:
        replies: list[list[int]] = [[] for _ in continuations]
        running = list(zip(continuations, replies, strict=True))
        batch = self._start([continuation.prompt for continuation in continuations])
        finished = []
        while running:
            sequences = [continuation.prompt + reply for continuation, reply in running]
            logits = batch.advance_to(sequences)
            unfinished = []
            for row, (continuation, reply) in enumerate(running):
                reply.append(continuation.pick(logits[row, -1]))
                if len(reply) >= continuation.max_tokens or continuation.has_ended(reply):
                    finished.append((sequences[row], batch.state(row)))
                else:
                    unfinished.append(row)
            if 0 < len(unfinished) < len(running):
                batch.keep(unfinished)
            running = [running[row] for row in unfinished]
        self._prefixes.add_batch(finished)
        return replies

    def _score_batch(self, requests: Sequence[Alternatives]) -> list[list[float]]:
        """One pass gives the first token of every option. Only longer options need another."""
        contexts = list(dict.fromkeys(tuple(request.context) for request in requests))
        batch = self._start(list(map(list, contexts)))
        logits = dict(zip(contexts, batch.advance_to(contexts), strict=True))
        states = {context: batch.state(row) for row, context in enumerate(contexts)}
        del batch
        self._prefixes.add_batch(list(states.items()))
        pairs = [(tuple(request.context), tuple(option)) for request in requests for option in request.options]
        scores = {pair: logprob_of(pair[1][:1], logits[pair[0]]) for pair in pairs}

        longer = [(context, option) for context, option in scores if len(option) > 1]
        sizes = [_Size(len(context), len(option) - 1) for context, option in longer]
        for indices in _batches(sizes, self._pass_tokens // 2, self._pass_tokens * 2):  # logits take memory too
            group = [longer[index] for index in indices]
            batch = _Batch(self._model, [Prefix(len(context), states[context]) for context, _ in group])
            sequences = [context + option[:-1] for context, option in group]
            rows = batch.advance_to(sequences, logits=max(sizes[index].new for index in indices))
            for (context, option), row in zip(group, rows, strict=True):
                scores[context, option] += logprob_of(option[1:], row)
        return [[scores[tuple(each.context), tuple(option)] for option in each.options] for each in requests]


def _batches(sizes: Sequence[_Size], most_new: int, most_held: int) -> Iterator[list[int]]:
    """Indices grouped by how many tokens are new, because padding costs as much as text."""
    batch: list[int] = []
    for index in sorted(range(len(sizes)), key=lambda index: sizes[index].new):
        grown = [sizes[each] for each in (*batch, index)]
        new = grown[-1].new
        width = max(size.known for size in grown) + new + max(size.generated for size in grown)
        is_full = len(grown) * new > most_new or len(grown) * width > most_held
        if batch and (is_full or new > 1.25 * grown[0].new + 16):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


class _Batch:
    """The attention state of several sequences, padded to one length. A mask hides the padding."""

    def __init__(self, model: Any, prefixes: Sequence[Prefix]) -> None:
        self._model = model
        self._lengths = [prefix.length for prefix in prefixes]
        widest = max(prefixes, key=lambda prefix: prefix.length)
        self._mask = (torch.arange(widest.length) < torch.tensor(self._lengths)[:, None]).to(model.device)
        self._cache: Any = DynamicCache()
        for layer, (widest_keys, widest_values) in enumerate(widest.state):
            keys = widest_keys.new_zeros(len(prefixes), *widest_keys.shape)
            values = widest_values.new_zeros(len(prefixes), *widest_values.shape)
            for row, (length, state) in enumerate(prefixes):
                if length:
                    keys[row, :, :length] = state[layer][0]
                    values[row, :, :length] = state[layer][1]
            self._cache.update(keys, values, layer)

    def advance_to(self, sequences: Sequence[Sequence[int]], logits: int = 1) -> Tensor:
        """Computes what is new in each sequence, and returns the logits of its last tokens."""
        spans = [range(known, len(sequence)) for known, sequence in zip(self._lengths, sequences, strict=True)]
        width = max(map(len, spans))
        padded = [[-1] * (width - len(span)) + list(span) for span in spans]
        tokens = [[sequence[position] for position in row] for sequence, row in zip(sequences, padded, strict=True)]
        positions = torch.tensor(padded, device=self._model.device)
        self._mask = torch.cat([self._mask, positions >= 0], dim=1)
        self._lengths = [len(sequence) for sequence in sequences]
        result: Tensor = self._model(
            input_ids=torch.tensor(tokens, device=self._model.device),
            attention_mask=self._mask,
            position_ids=positions.clamp(min=0),
            cache=self._cache,
            use_cache=True,
            logits_to_keep=logits,
        ).logits
        return result

    def state(self, row: int) -> State:
        """A copy of one row's state, without padding."""
        real = self._mask[row].nonzero()[:, 0]
        return [
            (layer.keys[row].index_select(1, real), layer.values[row].index_select(1, real))
            for layer in self._cache.layers
        ]

    def keep(self, rows: list[int]) -> None:
        """Drops every other row."""
        self._cache.batch_select_indices(torch.tensor(rows, device=self._model.device))
        self._mask = self._mask[rows]
        self._lengths = [self._lengths[row] for row in rows]
