"""The Completions API, in which a base model continues plain text."""

from __future__ import annotations

from resbench.adapters import bodies
from resbench.adapters.apis.chat import ending_of, response_in, usage_in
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
    """The adapter of Completions, which has no roles and no chat template: the conversation is one text."""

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
        status = ending_of(choice)
        text = Text(bodies.required_text(choice["text"]))
        if _scores_whole_options(request):
            logprobs = _option_scores(request, body["choices"])
        else:
            logprobs = _read_logprobs(choice.get("logprobs") or {})
        return response_in(body, status, (text,), logprobs)

    def read_usage(self, body: Json) -> Usage | None:
        return usage_in(body)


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
    if not all((choice.get("logprobs") or {}).get("tokens") for choice in choices):
        return None
    text_tokens = choices.pop(0)["logprobs"]["tokens"] if text else []
    # If one option's first token takes in the end of the text, every score includes it, so that they stay comparable.
    pairs = list(zip(request.options, choices, strict=True))
    start = min(_first_own_token(choice["logprobs"]["tokens"], text_tokens, option) for option, choice in pairs)
    scores = []
    for option, choice in pairs:
        values = choice["logprobs"]["token_logprobs"][start:]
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
        candidates = [(token, listed["token_logprobs"][position])]
        if position < len(alternatives) and alternatives[position]:
            candidates += alternatives[position].items()
        tokens.append(bodies.token_of(token, candidates))
    return Logprobs(tuple(tokens)) if tokens else None


ADAPTER = CompletionAdapter()
