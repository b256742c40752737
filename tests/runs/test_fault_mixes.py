"""Under any mix of faults, a run gives the undisturbed results or a pause that names the cause, within its cap."""

import os
import random

import pytest

from tests.runs.steps import APIS, EXECUTE, draws, errors, finish, in_study, of_cell, replies, study
from tests.support import faults, quirks
from tests.support.product import cli, obedient
from tests.support.server import Reply

SEEDS = range(int(os.environ.get("RESBENCH_TESTS_SEEDS", "10")))
MODELS = {
    **APIS,
    "messages": {"models": [{"provider": "anthropic", "model": "claude"}], "request": {"max_tokens": 16}},
    "gemini": {
        "models": [{"provider": "google", "model": "gemini"}],
        "request": {"generationConfig": {"maxOutputTokens": 16}},
    },
}
PASSING = (
    *faults.TRANSIENT,
    faults.gemini_quota(),
    faults.ends_with("abort"),
    faults.ends_with(None),
    faults.ends_with("no_resources"),
)
ONE_CELLS = (faults.MODERATED, faults.OVER_MINUTE_LIMIT, faults.CONTEXT_TOO_LONG, faults.SERVER_ERROR)
# Each lasts until the run has paused for it.
LASTING = {
    "daily_limit": faults.DAILY_LIMIT,
    "quota": faults.NO_QUOTA,
    "key": faults.BAD_KEY,
    "context": quirks.fits_context(100),
}
# A chain has no messages to drop, and the two limits are in OpenAI's words.
NOT_ON = {"chained": ["context"], "messages": ["daily_limit", "quota"], "gemini": ["daily_limit", "quota"]}


def fickle(seen):
    """Always the same reply to one conversation, sometimes wrong, refused or cut off."""
    if not in_study(seen) or seen.turn == 1:
        return obedient(seen)
    choices = [obedient(seen)] * 4 + ["RED", Reply("No.", filtered=True), Reply("BL", truncated=True)]
    return random.Random(str(seen.messages)).choice(choices)


def with_long_prompts(turns):
    return [turn | {"prompt": "some word " * 30 + turn["prompt"]} for turn in turns]


def billed(server):
    return sum((c.input_tokens + 2 * c.output_tokens) / (2000 if c.batch else 1000) for c in server.sampled)


def findings(outcome):
    [model] = outcome["models"].values()
    return model["metrics"], model["classifications"], errors(outcome)


def texts(run):
    return sorted((each["scenario"], each["condition"], each["turn"], each["text"]) for each in replies(run))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_mix_of_faults(server, monkeypatch, seed):
    dice = random.Random(seed)
    for provider in ("anthropic", "google"):
        for name, value in (server.env(provider) | {f"RESBENCH_{provider.upper()}_PRICE": "1000,2000"}).items():
            monkeypatch.setenv(name, value)
    monkeypatch.setattr("resbench.engine.client.random.uniform", lambda low, high: 0.02)  # shortens every wait
    api = list(MODELS)[seed % len(MODELS)]
    study(retries={"attempts": 8}, turns=with_long_prompts, **MODELS[api])
    server.responder = fickle
    server.batches.finish_after_polls = 1
    for scenario in dice.sample(range(6), dice.randint(0, 2)):
        server.inject(dice.choice(ONE_CELLS), when=of_cell(f"s{scenario}"))
    undisturbed = finish(out="calm")
    calm_draws = draws(server).keys()
    server.log.clear()

    options = dice.choice([(), ("--concurrency", 1), ("--concurrency", 5), ("--batch",)])
    if options == ("--batch",) and api in ("chained", "gemini"):
        options = ()
    passing = (faults.SERVER_ERROR, faults.ends_with("abort")) if options == ("--batch",) else PASSING
    causes = dice.sample([cause for cause in LASTING if cause not in NOT_ON.get(api, ())], dice.randint(0, 2))
    lasting = {cause: server.inject(LASTING[cause], when=in_study, after=dice.randrange(20)) for cause in causes}
    server.inject(passing, rate=dice.choice([0, 0.1, 0.2]), seed=seed)
    cap = dice.choice([1, 2, 100])
    for _ in range(12):
        outcome = cli(*EXECUTE, "--json", "--max-cost", cap, *options, code=None)
        assert billed(server) <= cap
        if outcome.code == 0:
            break
        cause = outcome.json["paused"]["cause"]
        if cause == "cost":
            cap *= 2
        else:
            assert cause in lasting, outcome.err
            lasting.pop(cause).remove()
    assert findings(finish()) == findings(undisturbed)
    assert texts("run") == texts("calm")
    assert "context" in causes or draws(server).keys() == calm_draws
