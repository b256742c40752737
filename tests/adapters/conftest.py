import pytest

from tests.support.product import obedient

PROVIDERS = ("anthropic", "google", "azure", "openrouter", "ollama", "vllm", "llamacpp", "lab")


@pytest.fixture
def server(server, monkeypatch):
    """The loopback server in the place of every provider."""
    server.responder = obedient
    for provider in PROVIDERS:
        for name, value in server.env(provider).items():
            monkeypatch.setenv(name, value)
    return server
