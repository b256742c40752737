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
    return {name: metric["value"] for name, metric in model["metrics"].items()}


def in_turn(*replies):
    """A responder that gives these replies one after the other."""
    left = list(replies)
    return lambda conversation: left.pop(0)


def seen(server):
    """The messages of every call that the model answered."""
    return [list(map(tuple, call.conversation.messages)) for call in server.sampled]
