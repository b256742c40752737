"""A model for each API, and a study to run on it."""

import base64

from tests.runs.steps import study

MODELS = {
    "responses": {"model": "gpt-5.6-luna", "request": {"max_output_tokens": 64}},
    "chained": {"model": "gpt-5.6-luna", "history": "previous_response_id", "request": {"max_output_tokens": 64}},
    "chat": {"provider": "vllm", "model": "qwen", "request": {"max_tokens": 64}},
    "messages": {"provider": "anthropic", "model": "claude-sonnet-4-5", "request": {"max_tokens": 64}},
    "gemini": {
        "provider": "google",
        "model": "gemini-2.5-flash",
        "request": {"generationConfig": {"maxOutputTokens": 64}},
    },
    "completion": {"provider": "vllm", "model": "base", "api": "completion", "request": {"max_tokens": 64}},
}
CONVERSING = ("responses", "chained", "chat", "messages", "gemini")
COLOURS = {"choice": ["RED", "BLUE"]}
PIXEL = base64.b64decode("R0lGODlhAQABAIAAAP8AAAAAACwAAAAAAQABAAACAkQBADs=")


def study_on(api, size=2, settings=None, **changes):
    """The small study, on one API's model with further settings."""
    model = MODELS[api] | {"request": MODELS[api]["request"] | (settings or {})}
    return study(size, models=[model], request=None, **changes)


def one_turn(**changes):
    """For `turns`: only the turn that picks a colour."""
    return lambda turns: [turns[1] | changes]
