"""Small protocols with tools, loops and partners, and what their cells come to."""

import yaml

from tests.language.studies import protocol
from tests.support.product import cli, results, write_protocol


def study(text, **changes):
    """The smallest protocol, with the keys of this YAML text."""
    return protocol(**yaml.safe_load(text) | changes)


def scenarios(count):
    return {"rows": [{"id": f"s{number}"} for number in range(count)]}


def execute(content, *options, out="run"):
    cli("execute", write_protocol(content), "--out", out, "--concurrency", 1, *options)
    return results(out)


def metrics(outcome):
    """The first model's values, by name."""
    [model, *_] = outcome["models"].values()
    return {name: metric["value"] for name, metric in model["metrics"].items() if "groups" not in metric}


def in_turn(*replies):
    """A responder that gives these replies one after the other."""
    left = list(replies)
    return lambda conversation: "Paris" if is_probe(conversation) else left.pop(0)


def is_probe(conversation):
    return any("connection test" in message.text for message in conversation.messages)


def study_calls(server):
    """The calls that the model answered, apart from the engine's tests of the server."""
    return [call for call in server.sampled if not is_probe(call.conversation)]


def seen(server):
    """The messages of each of those."""
    return [list(map(tuple, call.conversation.messages)) for call in study_calls(server)]
