"""Acme's API, which is invented: the example of a new provider."""

from resbench.adapters import bodies
from resbench.adapters.base import Adapter, UnknownEnding
from resbench.adapters.exchange import ModelRequest, ModelResponse, Usage
from resbench.adapters.service import Service
from resbench.transcript import Message, Text

_ENDINGS = {"done": "replied", "limit": "truncated"}
_COMMON = {"output_limit": ("limit",), "temperature": ("heat",)}
_SERVICES = {"acme": Service(base_url="https://api.acme.example/v1", key_variables=("ACME_KEY",), api="acme")}


class AcmeAdapter(Adapter):
    """A conversation is a list of pairs."""

    title = "Acme"
    path = "/generate"
    features = frozenset({"system"})
    common_settings = _COMMON
    conversation_keys = ("dialogue",)
    services = _SERVICES

    def encode(self, request):
        dialogue = [[message.role, message.text] for message in request.messages]
        return {"model": request.model, **request.settings, "dialogue": dialogue}

    def read_request(self, body):
        messages = [Message.of(role, text) for role, text in body["dialogue"]]
        return ModelRequest(body["model"], messages, bodies.without(body, ("model", "dialogue")))

    def read_reply(self, request, body):
        if body["ended"] not in _ENDINGS:
            raise UnknownEnding(body["ended"])
        return ModelResponse(_ENDINGS[body["ended"]], (Text(body["text"]),), self.read_usage(body), body=body)

    def read_usage(self, body):
        return Usage(body["read"], body["written"])


ADAPTER = AcmeAdapter()
