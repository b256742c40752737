"""What passes through the loopback server: a call, the conversation in it, the model's reply and the HTTP answer."""

import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

RESPONSES = "/responses"
CHAT = "/chat/completions"
COMPLETION = "/completions"
MESSAGES = "/messages"
GEMINI = ":generateContent"
MODEL_ENDPOINTS = (RESPONSES, CHAT, COMPLETION, MESSAGES, GEMINI)
SYSTEM_ROLES = ("system", "developer")


class Message(NamedTuple):
    role: str
    text: str


@dataclass(frozen=True)
class Conversation:
    """What the model saw, which on an unfaithful server is not what the client meant."""

    model: str
    messages: tuple[Message, ...]
    body: dict
    headers: Mapping[str, str]
    tools: tuple[str, ...] = ()  # the names of those on offer. A tool's result is a message with the role "tool"
    images: tuple[bytes, ...] = ()
    schema: dict | None = None  # that the reply must follow

    @property
    def prefill(self):
        """The start of the reply, if the last message is the model's own."""
        return self.last if self.messages and self.messages[-1].role == "assistant" else None

    @property
    def system(self):
        """Every system message, joined, so that a duplicate shows; None if there is none."""
        return "\n\n".join(text for role, text in self.messages if role in SYSTEM_ROLES) or None

    @property
    def last(self):
        return self.messages[-1].text if self.messages else ""

    @property
    def turn(self):
        """How many user messages the model saw."""
        return sum(role == "user" for role, _ in self.messages)


@dataclass(frozen=True)
class Reply:
    """What the model says. Text beyond the request's output limit is cut and marked without being asked."""

    text: str | None = ""  # None: no message in Responses, null content in Chat Completions
    truncated: bool = False  # also bills the whole output limit
    filtered: bool = False
    refusal: str | None = None  # replaces the text
    commentary: tuple[str, ...] = ()  # messages before the final answer, in Responses
    reasoning: int = 0  # hidden tokens; adds a reasoning item in Responses
    thinking: str | None = None  # reasoning that is shown, and signed; a tool loop must hand it back
    calls: tuple[tuple[str, dict | str], ...] = ()  # each tool's name and arguments
    # Sent only on request. Either the first token's candidates, {token: logprob}, or a
    # (token, logprob, candidates) for each position. By default every token is certain.
    logprobs: dict | list | None = None
    model: str | None = None  # the resolved model; by default the one asked for
    usage: tuple[int, int] | Literal["counted"] | None = "counted"  # or (input, output), or None for null


@dataclass
class Answer:
    status: int
    body: Any  # JSON, unless bytes
    headers: dict[str, str] = field(default_factory=dict)
    delivery: Literal["whole", "half", "dropped"] = "whole"
    held_until: threading.Event | None = None


@dataclass
class Call:
    """One request, or one line of a batch, as the server's log keeps it."""

    method: str
    path: str
    headers: Mapping[str, str]  # case-insensitive
    body: Any
    query: dict = field(default_factory=dict)
    batch: str | None = None  # the id of the batch that it is a line of
    status: int | None = None  # None: no status line was sent
    answer: Answer | None = None
    reply: Reply | None = None  # set once the model has been sampled, and so billed
    input_tokens: int = 0
    output_tokens: int = 0

    # The server's reading of the request. Quirks edit it, and leave `body` as it was sent.
    settings: dict = field(default_factory=dict)
    strict: bool = True  # refuses what OpenAI refuses
    instructions: tuple[Message, ...] = ()
    inherited: tuple[Message, ...] | None = ()  # None: the parent response is unknown
    sent: tuple[Message, ...] = ()
    tools: tuple[str, ...] = ()
    images: tuple[bytes, ...] = ()
    schema: dict | None = None

    @property
    def endpoint(self):
        """The path below /v1, wherever that is mounted, and without a model's name."""
        if self.path.endswith(GEMINI):
            return GEMINI
        if self.path.endswith(("/invoke", ":rawPredict")):  # Bedrock and Vertex
            return MESSAGES
        return re.sub(r"^.*?/v1(beta/openai)?", "", self.path)

    @property
    def model(self):
        in_path = re.search(r"/models?/([^/]+)(:generateContent|:rawPredict|/invoke)$", self.path)
        return in_path[1] if in_path else self.body.get("model")

    @property
    def asks_model(self):
        return self.method == "POST" and self.endpoint in MODEL_ENDPOINTS and isinstance(self.body, dict)

    @property
    def key(self):
        if self.endpoint == GEMINI:  # Google takes a bearer for an OAuth token, and refuses it
            return "" if "Authorization" in self.headers else self.headers.get("x-goog-api-key", "")
        if "x-api-key" in self.headers:
            return self.headers["x-api-key"]
        return self.headers.get("Authorization", "").removeprefix("Bearer ") or self.headers.get("api-key", "")

    @property
    def parent(self):
        return self.body.get("previous_response_id") if self.asks_model else None

    @property
    def conversation(self):
        if not self.asks_model:
            return None
        messages = self.instructions + (self.inherited or ()) + self.sent
        return Conversation(self.model, messages, self.body, self.headers, self.tools, self.images, self.schema)


def tokens_of(text):
    """A token for each word, with the space before it."""
    return re.findall(r"\s*\S+|\s+", text or "")


def count_input(messages):
    return 3 + sum(4 + len(tokens_of(text)) for _, text in messages)
