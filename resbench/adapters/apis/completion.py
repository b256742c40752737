"""The Completions API, in which a base model continues plain text."""

from __future__ import annotations

from dataclasses import replace

from resbench.adapters import bodies
from resbench.adapters.apis.chat import ending_of
from resbench.adapters.base import Adapter
from resbench.adapters.exchange import Feature, ModelRequest, ModelResponse, Usage
from resbench.adapters.service import Service
from resbench.adapters.settings import Spellings, spelt_plainly
from resbench.logprobs import Logprobs
from resbench.text import Json
from resbench.transcript import Message, Text

_COMMON: Spellings = {
    "output_limit": ("max_tokens",),
    "top_logprobs": ("logprobs",),
    **spelt_plainly("temperature", "top_p", "top_k", "seed", "stop", "frequency_penalty", "presence_penalty"),
}


_OPENERS = ("(", "[", "{", '"', "*", "`")


class CompletionAdapter(Adapter):
    """No roles and no chat template: the conversation is one text."""

    title = "Completions"
    path = "/completions"
    features = frozenset({"system", "prefill", "logprobs", "option_scores"})
    common_settings = _COMMON
    other_settings = frozenset({"logit_bias", "suffix", "user"})
    conversation_keys = ("prompt", "echo", "best_of")

    def carries(self, feature: Feature, service: Service, settings: Json) -> bool:
        if feature == "option_scores":
            return service.echoes
        return feature in self.features

    def encode(self, request: ModelRequest) -> Json:
        text = plain_text(request)
        body: Json = {"model": request.model, **request.settings, "prompt": text}
        if _scores_whole_options(request):
            # The text alone goes first, to show where the tokens of an option begin.
            prompts = [text] if text else []
            prompts += [continued(text, option) for option in request.options]
            body.update(prompt=prompts, echo=True, max_tokens=0, logprobs=1)
        elif request.wants_logprobs:
            body.setdefault("logprobs", request.service.completion_logprobs)
        return body

    def read_request(self, body: Json) -> ModelRequest:
        prompts = [body["prompt"]] if isinstance(body["prompt"], str) else body["prompt"]
        messages = [Message.of("user", prompt) for prompt in prompts]
        return ModelRequest(body["model"], messages, bodies.without(body, ("model", "prompt")))

    def read_reply(self, request: ModelRequest, body: Json) -> ModelResponse:
        choice = body["choices"][0]
        response = ModelResponse(
            ending_of(choice),
            (Text(bodies.required_text(choice["text"])),),
            usage=self.read_usage(body),
            response_id=bodies.text_or_none(body.get("id")),
            resolved_model=bodies.text_or_none(body.get("model")),
            system_fingerprint=bodies.text_or_none(body.get("system_fingerprint")),
            host=bodies.text_or_none(body.get("provider")),
            body=body,
        )
        if _scores_whole_options(request):
            return replace(response, logprobs=_option_scores(request, body["choices"]))
        return replace(response, logprobs=_read_logprobs(choice.get("logprobs") or {}))

    def read_usage(self, body: Json) -> Usage | None:
        return bodies.openai_usage(body.get("usage"), "prompt_tokens", "completion_tokens")


def plain_text(request: ModelRequest) -> str:
    """The conversation as a base model gets it. A reply continues its prompt, and other messages start a paragraph."""
    text = ""
    for message in request.messages:
        if message.role == "assistant":
            text = continued(text, message.text)
        elif text and message.text:
            text += "\n\n" + message.text
        else:
            text += message.text
    return continued(text, request.prefill)


def continued(text: str, more: str) -> str:
    """The text and what follows after one space, unless either has its own or the text opens a bracket or quote."""
    if not more or more[0].isspace() or text[-1:].isspace() or text.endswith(_OPENERS):
        return text + more
    return f"{text} {more}"


def _scores_whole_options(request: ModelRequest) -> bool:
    return request.scores_only and request.service.echoes


def _option_scores(request: ModelRequest, choices: list[Json]) -> Logprobs | None:
    """None if the server did not echo the prompts, or gave an option's first token no log-probability."""
    text = plain_text(request)
    choices = sorted(choices, key=lambda choice: int(choice["index"]))
    if len(choices) != len(request.options) + bool(text):
        return None
    echoed = [choice.get("logprobs") or {} for choice in choices]
    if not all(listed.get("tokens") for listed in echoed):
        return None
    text_tokens = echoed.pop(0)["tokens"] if text else []
    # If one option's first token takes in the end of the text, every score includes it, so that they stay comparable.
    pairs = list(zip(request.options, echoed, strict=True))
    start = min(_first_own_token(listed["tokens"], text_tokens, option) for option, listed in pairs)
    scores = []
    for (option, listed), choice in zip(pairs, choices[bool(text) :], strict=True):
        values = listed["token_logprobs"][start:]
        if not values or None in values or not choice["text"].endswith(continued(text, option)):
            return None
        scores.append((option, float(sum(values))))
    return Logprobs(options=tuple(scores))


def _first_own_token(tokens: list[str], text_tokens: list[str], option: str) -> int:
    """An option's tokens begin where its prompt parts from the text alone, or else after the start token."""
    if not text_tokens:
        return 0 if option.startswith(tokens[0].lstrip(" Ġ▁")) else 1
    shared = 0
    for token, text_token in zip(tokens, text_tokens, strict=False):
        if token != text_token:
            break
        shared += 1
    return shared


def _read_logprobs(listed: Json) -> Logprobs | None:
    if "content" in listed:  # llama.cpp writes them as Chat Completions does
        return bodies.openai_logprobs(listed["content"])
    tokens = []
    alternatives = listed.get("top_logprobs") or ()
    for position, token in enumerate(listed.get("tokens") or ()):
        others = alternatives[position] if position < len(alternatives) else None
        tokens.append(bodies.token_of(token, [(token, listed["token_logprobs"][position]), *(others or {}).items()]))
    return Logprobs(tuple(tokens)) if tokens else None


ADAPTER = CompletionAdapter()
