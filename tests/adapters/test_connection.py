"""Proxies and certificates. The remote addresses here are only looked up in the environment, never called."""

import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from resbench.providers import connection
from resbench.providers.base import Pause
from tests.runs.steps import pause, study

REMOTE = "https://models.example:8443/v1"


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("url", "environment", "proxy"),
    [
        (REMOTE, {"HTTPS_PROXY": "http://proxy:1", "ALL_PROXY": "http://other:1"}, "http://proxy:1"),
        (REMOTE, {"ALL_PROXY": "http://proxy:1"}, "http://proxy:1"),
        (REMOTE, {"HTTPS_PROXY": "proxy:1"}, "http://proxy:1"),
        (REMOTE, {"HTTP_PROXY": "http://proxy:1"}, None),
        (REMOTE, {"HTTPS_PROXY": "http://proxy:1", "NO_PROXY": "models.example"}, None),
        (REMOTE, {"HTTPS_PROXY": "http://proxy:1", "NO_PROXY": "models.example:8443"}, None),
        ("http://0.0.0.0:8000/v1", {"HTTP_PROXY": "http://proxy:1"}, None),
        ("http://[::1]:8000/v1", {"ALL_PROXY": "socks5://proxy:1"}, None),
        ("http://127.models.example/v1", {"HTTP_PROXY": "http://proxy:1"}, "http://proxy:1"),
    ],
)
def test_the_environment_chooses_the_proxy(monkeypatch, url, environment, proxy):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert connection.proxy_for(url) == proxy


@pytest.mark.parametrize("proxy", ["socks5://me:hunter2@proxy:1", "http://me:hunter2@proxy:port"])
def test_a_proxy_that_cannot_be_used_is_not_gone_round(monkeypatch, proxy):
    monkeypatch.setenv("ALL_PROXY", proxy)
    with pytest.raises(Pause, match="ALL_PROXY") as caught:
        connection.proxy_for(REMOTE)
    assert "hunter2" not in str(caught.value)


class WantsPassword(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.send_error(407)

    def log_message(self, *arguments):
        pass


def test_a_proxys_refusal_is_named(server, monkeypatch):
    study(size=1)
    monkeypatch.setenv("OPENAI_BASE_URL", f"https://127.0.0.1:{server.port}/v1")
    with ThreadingHTTPServer(("127.0.0.1", 0), WantsPassword) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        monkeypatch.setattr(connection, "proxy_for", lambda _: f"http://me:hunter2@127.0.0.1:{proxy.server_port}")
        why = pause()
        proxy.shutdown()
    assert "the proxy refuses the connection (HTTP 407)" in why["message"]
    assert "hunter2" not in str(why)


def test_a_missing_certificate_file_is_named(server, monkeypatch):
    study(size=1)
    monkeypatch.setenv("OPENAI_BASE_URL", f"https://127.0.0.1:{server.port}/v1")
    monkeypatch.setenv("SSL_CERT_FILE", "missing.pem")
    assert "SSL_CERT_FILE" in pause()["fix"]
