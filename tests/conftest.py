import os

import pytest
from hypothesis import settings

from tests.support.server import Server

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

_CREDENTIALS = (
    "OPENAI_",
    "AZURE_OPENAI_",
    "ANTHROPIC_",
    "GEMINI_",
    "GOOGLE_",
    "AWS_",
    "CLOUD_ML_",
    "OPENROUTER_",
    "VLLM_",
    "LLAMA_",
    "LM_API",
)


@pytest.fixture(autouse=True)
def isolated(tmp_path, tmp_path_factory, monkeypatch):
    """Each test works in its own folder, with none of the developer's keys, addresses or earlier runs."""
    for name in list(os.environ):
        if name.startswith((*_CREDENTIALS, "RESBENCH_")) and not name.startswith("RESBENCH_TESTS_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server(monkeypatch):
    """The loopback server, as provider openai, for this process and those that it starts."""
    with Server() as running:
        for name, value in running.env().items():
            monkeypatch.setenv(name, value)
        yield running
