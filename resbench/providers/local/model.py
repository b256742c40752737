"""An open model, run in this process with transformers."""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import tokenizers
import torch
import transformers
from msgspec import structs
from torch import Tensor

from resbench.adapters import Failure, ModelResponse, Usage
from resbench.answers.reasoning import CLOSING_TAGS, OPENING_TAGS, split_reasoning
from resbench.logprobs import Candidates, Logprobs
from resbench.providers.local.batching import choose_decoder
from resbench.providers.local.decoding import Alternatives, Continuation
from resbench.providers.local.jobs import Job
from resbench.providers.local.loading import load
from resbench.providers.local.prompts import Codec, Prompt
from resbench.providers.local.tool_calls import read_tool_calls
from resbench.text import Json, sha256
from resbench.transcript import Part, Reasoning, Text

_RECORDED_CHARACTERS = 8_000  # of a prompt. Whole ones would make a long conversation's records grow as its square.
_STOP_WINDOW = 64  # the tokens at the end of a reply that are searched for a stop text


@dataclass
class _Work:
    """A job on its way through the model."""

    index: int
    job: Job
    prompt: Prompt
    text: str = ""
    output_tokens: int = 0
    is_cut: bool = False
    alternatives: Alternatives | None = None
    scores: Candidates = ()


class LocalModel:
    """Use it from one thread at a time."""

    def __init__(self, name: str, revision: str | None = None, dtype: str | None = None) -> None:
        loaded = load(name, revision, dtype)
        self.resolved = loaded.resolved
        self._codec = Codec(loaded)
        self._stops = loaded.stops
        self._window = getattr(loaded.model.config.get_text_config(), "max_position_embeddings", None) or math.inf
        self._environment = {
            "dtype": str(loaded.model.dtype).removeprefix("torch."),
            "device": loaded.model.device.type,
            "versions": {module.__name__: str(module.__version__) for module in (torch, transformers, tokenizers)},
        }
        with torch.inference_mode():
            self._decoder = choose_decoder(loaded.model)

    @torch.inference_mode()
    def answer(self, jobs: Sequence[Job]) -> Iterator[tuple[int, ModelResponse | Failure]]:
        """Each job's index and result, as soon as it is ready. Raises LocalModelError if a job cannot be put to it."""
        to_score: list[_Work] = []
        to_generate: list[_Work] = []
        for index, job in enumerate(jobs):
            work = _Work(index, job, self._codec.prompt(job))
            work.alternatives = self._alternatives(work, "")
            if failure := self._too_long(work):
                yield index, failure
            else:
                (to_score if job.request.scores_only else to_generate).append(work)
        yield from self._finish(to_score)
        for replies in self._decoder.generate(list(map(self._continuation, to_generate))):
            for position, tokens in replies.items():
                self._take_reply(to_generate[position], tokens)
            yield from self._finish([to_generate[position] for position in replies])

    def _alternatives(self, work: _Work, written: str) -> Alternatives | None:
        if not work.job.request.options:
            return None
        context, options = self._codec.options(work.prompt, written, work.job.request.options)
        return Alternatives(context, options, work.prompt.tensors)

    def _too_long(self, work: _Work) -> Failure | None:
        room = 0 if work.job.request.scores_only else work.job.max_tokens
        if work.alternatives:
            room = max(room, *map(len, work.alternatives.options))
        if len(work.prompt.tokens) + room <= self._window:
            return None
        message = (
            f"The prompt has {len(work.prompt.tokens):,} tokens and the reply may take {room:,}, but the context "
            f"window of {self.resolved} holds {self._window:,}. Shorten one of them, or use another model."
        )
        return Failure("too_long", message, code="context_length_exceeded")

    def _continuation(self, work: _Work) -> Continuation:
        stop_texts = _stop_texts(work.job)

        def has_ended(reply: list[int]) -> bool:
            if reply[-1] in self._stops:
                return True
            return any(text in self._codec.decode(reply[-_STOP_WINDOW:]) for text in stop_texts)

        return Continuation(
            work.prompt.tokens, work.job.max_tokens, _token_picker(work), has_ended, work.prompt.tensors
        )

    def _take_reply(self, work: _Work, tokens: list[int]) -> None:
        """Also finds where the options are to be scored."""
        work.output_tokens = len(tokens)
        work.is_cut = tokens[-1] not in self._stops
        written = self._codec.decode(tokens if work.is_cut else tokens[:-1])
        for stop in _stop_texts(work.job):
            written, found, _ = written.partition(stop)
            work.is_cut &= not found
        opened = _open_reasoning_tag(work.prompt.text, written)
        work.text = opened + written
        if work.alternatives is None:
            return
        point = work.job.scoring_point(work.text, work.is_cut)
        if point is None:
            work.alternatives = None
        elif point:
            later = self._alternatives(work, work.text[len(opened) : point])
            assert later
            fits = len(later.context) + max(map(len, later.options)) <= self._window
            work.alternatives = later if fits else None

    def _finish(self, batch: Sequence[_Work]) -> Iterator[tuple[int, ModelResponse]]:
        scored = [(work, work.alternatives) for work in batch if work.alternatives]
        all_scores = self._decoder.score([alternatives for _, alternatives in scored])
        for (work, alternatives), scores in zip(scored, all_scores, strict=True):
            options = work.job.request.options
            work.scores = tuple(zip(options, _as_whole_numbers(options, alternatives.options, scores), strict=True))
        for work in batch:
            yield work.index, self._response(work)

    def _response(self, work: _Work) -> ModelResponse:
        request = work.job.request
        if request.scores_only:
            work.text = (work.prompt.gap if request.prefill else "") + _likeliest(work.scores)
        return ModelResponse(
            "truncated" if work.is_cut else "replied",
            _parts(work),
            usage=Usage(len(work.prompt.tokens), work.output_tokens),
            resolved_model=self.resolved,
            logprobs=Logprobs(options=work.scores) if request.wants_logprobs else None,
            body={**_prompt_record(work.prompt.text), **self._environment},
        )


def _stop_texts(job: Job) -> list[str]:
    stop = job.request.settings.get("stop") or []
    return list(filter(None, [stop] if isinstance(stop, str) else stop))


def _token_picker(work: _Work) -> Callable[[Tensor], int]:
    temperature = work.job.temperature
    if temperature == 0:
        return lambda logits: int(logits.argmax())
    settings = work.job.request.settings
    top_p = 1.0 if settings.get("top_p") is None else settings["top_p"]
    # With the prompt in it, so that cells which share a stated seed do not share their luck.
    seed = work.job.seed if settings.get("seed") is None else f"{settings['seed']}/{work.prompt.text}"
    # Each job draws from its own generator on the CPU, so batch mates and the device do not shift its draws.
    generator = torch.Generator().manual_seed(zlib.crc32(seed.encode()))

    def sample(logits: Tensor) -> int:
        logits = logits.cpu().double()
        chances = ((logits - logits.max()) / temperature).softmax(-1)
        if top_p < 1:
            ranked, order = chances.sort(descending=True)
            chances[order[1:][ranked.cumsum(-1)[:-1] >= top_p]] = 0
        return int(torch.multinomial(chances, 1, generator=generator))

    return sample


def _open_reasoning_tag(prompt: str, reply: str) -> str:
    """The tag with which the prompt opened reasoning, if the reply never closes it and so is nothing else."""
    for opening, closing in zip(OPENING_TAGS, CLOSING_TAGS, strict=True):
        if prompt.rstrip().endswith(opening) and closing not in reply:
            return opening
    return ""


def _as_whole_numbers(options: Sequence[str], tokens: Sequence[list[int]], scores: Sequence[float]) -> list[float]:
    """Where 10 is written as 1 and 0, the probability of 1 must leave out that of 10."""
    numbers = sorted((index for index, option in enumerate(options) if option.isdigit()), key=lambda i: -len(tokens[i]))
    whole = list(scores)
    for place, index in enumerate(numbers):
        longer = [other for other in numbers[:place] if tokens[other][: len(tokens[index])] == tokens[index]]
        goes_on = sum(math.exp(whole[other] - scores[index]) for other in longer)
        whole[index] += math.log(max(1 - goes_on, 1e-9))
    return whole


def _likeliest(scores: Candidates) -> str:
    """What later turns see as the reply. A tie gives none."""
    top = max(score for _, score in scores)
    best = [option for option, score in scores if score == top]
    return best[0] if len(best) == 1 else ""


def _parts(work: _Work) -> tuple[Part, ...]:
    request = work.job.request
    reasoning, said = split_reasoning(work.text)
    text, calls = read_tool_calls(said, request.tools) if request.tools else (said, [])
    if not calls:
        return (Text(work.text),)
    parts: list[Part] = [Reasoning(reasoning)] if reasoning else []
    if text:
        parts.append(Text(text))
    for number, call in enumerate(calls):
        call_id = f"c{len(request.messages):05}{number:03}"  # Mistral wants nine characters
        parts.append(structs.replace(call, id=call_id))
    return tuple(parts)


def _prompt_record(text: str) -> Json:
    if len(text) <= _RECORDED_CHARACTERS:
        return {"prompt": text}
    half = _RECORDED_CHARACTERS // 2
    return {"prompt_start": text[:half], "prompt_end": text[-half:], "prompt_sha256": sha256(text.encode())}
