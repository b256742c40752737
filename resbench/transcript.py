"""The messages of a conversation, and the parts that they are made of."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from resbench.text import Json

Role = Literal["system", "user", "assistant", "tool"]


class Opaque(Struct, frozen=True, gc=False):
    """What a service needs to have back unchanged, such as a signature. Only the adapter of `api` reads it."""

    api: str
    json: str


class Text(Struct, frozen=True, gc=False):
    """Plain text. `phase` is the service's own mark on it, such as commentary."""

    text: str
    phase: str | None = None
    opaque: Opaque | None = None


class Image(Struct, frozen=True, gc=False):
    """A picture. A run stores its bytes once, under their hash."""

    sha256: str
    media_type: str
    data: bytes


class Reasoning(Struct, frozen=True, gc=False):
    """A model's reasoning or its summary. The text is empty where the service keeps it secret."""

    text: str
    opaque: Opaque | None = None


class ToolCall(Struct, frozen=True, gc=False):
    """A model's request to run a tool. `arguments` is the JSON that it wrote, which may be malformed."""

    id: str
    name: str
    arguments: str
    opaque: Opaque | None = None


class ToolResult(Struct, frozen=True, gc=False):
    """What a tool gave back for one call."""

    call_id: str
    name: str
    text: str
    is_error: bool = False


Part = Text | Image | Reasoning | ToolCall | ToolResult


class Message(Struct, frozen=True, gc=False):
    """One message in the conversation of one participant, who is the author if the role is assistant."""

    role: Role
    parts: tuple[Part, ...]
    participant: str = ""

    @staticmethod
    def of(role: Role, text: str, participant: str = "") -> Message:
        """A message that is only text."""
        return Message(role, (Text(text),), participant)

    @property
    def text(self) -> str:
        """What the message says, without reasoning and commentary."""
        return "\n".join([part.text for part in self.parts if type(part) is Text and part.phase != "commentary"])


class ToolSpec(Struct, frozen=True, gc=False):
    """A tool as it is offered to a model. `parameters` is a JSON Schema."""

    name: str
    description: str
    parameters: Json
