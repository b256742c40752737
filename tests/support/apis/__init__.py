"""Each API as the loopback server offers it. These share no code with the adapters that they test.

An API has `read(call)`, `limit(call)`, `objection(call)` and `write(call, cached_tokens)`.
"""

import json
import secrets

from tests.support.calls import tokens_of


def signature_of(call_id):
    """What has to come back with a call that followed thinking."""
    return f"signed/{call_id}"


def call_ids(reply):
    """An id for each of a reply's calls. The first one's shows whether thinking has to come back with it."""
    kinds = ["thought" if reply.thinking and number == 0 else "plain" for number in range(len(reply.calls))]
    return [f"call_{kind}_{secrets.token_hex(6)}" for kind in kinds]


def needs_signature(call_id):
    return call_id.startswith("call_thought_")


def as_json_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def positions_of(reply, top):
    """Each token of a reply, with its log-probability and the likeliest `top` candidates."""
    positions = reply.logprobs
    if not isinstance(positions, list):
        positions = [(token, 0.0, {token: 0.0}) for token in tokens_of(reply.text)]
        if reply.logprobs and positions:
            first = positions[0][0]
            positions[0] = (first, reply.logprobs.get(first, -9999.0), reply.logprobs)
    return [
        (token, logprob, sorted(candidates.items(), key=lambda pair: -pair[1])[: top or 0])
        for token, logprob, candidates in positions
    ]
