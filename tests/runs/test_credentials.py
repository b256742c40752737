import os
from pathlib import Path

import pytest

from tests.runs.steps import EXECUTE, finish, of_cell, pause, study
from tests.support import faults
from tests.support.product import cli, obedient, start
from tests.support.server import KEY, Reply, Server

OPENAI_ONLY = {
    "OPENAI_API_KEY": "private-key",
    "OPENAI_ADMIN_KEY": "private-admin",
    "OPENAI_ORG_ID": "private-org",
    "OPENAI_PROJECT_ID": "private-project",
    "OPENAI_CUSTOM_HEADERS": "Authorization: Bearer private-override\nX-Team: private-team",
}


def everything_written():
    folders = (Path(), Path(os.environ["XDG_STATE_HOME"]))
    return "".join(path.read_text() for folder in folders for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("options", [(), ("--batch",)])
def test_a_key_that_the_server_quotes_is_in_no_file_or_message(server, options):
    study(retries={"attempts": 1})
    server.batches.finish_after_polls = 1
    server.responder = lambda seen: Reply(f"It is {KEY}", model=KEY) if of_cell("s1")(seen) else obedient(seen)
    server.inject(faults.Error(500, f"{KEY} broke it.", KEY), when=of_cell("s2"))
    outcomes = []
    for fault in (faults.BAD_KEY, faults.BAD_KEY_QUOTED):
        with server.inject(fault, after=5):
            outcomes.append(cli(*EXECUTE, *options, code=3))
    outcomes += [cli(*EXECUTE, *options), cli("verify", "run"), cli("export", "run", "--to", "cells.csv")]
    text = everything_written() + "".join(each.out + each.err for each in outcomes)
    assert "It is [key]" in text
    assert KEY[:8] not in text
    assert KEY[-8:] not in text
    assert f"*{KEY[-4:]}" not in text


def test_the_sdks_debug_log_shows_no_key(server, monkeypatch):
    study(size=1)
    monkeypatch.setenv("OPENAI_LOG", "debug")
    server.batches.finish_after_polls = 1
    process = start(*EXECUTE, "--batch")  # the SDK uploads the file
    assert KEY not in "".join(process.communicate())
    assert process.returncode == 0


@pytest.mark.parametrize("own_key", ["lab-key-0123456789", None])
def test_nothing_of_openais_reaches_another_provider(server, monkeypatch, own_key):
    study(size=1)
    server.key, server.batches.finish_after_polls = own_key, 1
    for name, value in {**OPENAI_ONLY, "RESBENCH_LAB_BASE_URL": server.url, "RESBENCH_LAB_API_KEY": own_key}.items():
        monkeypatch.setenv(name, value or "")
    finish("--model", "lab/other", "--batch")
    assert {call.endpoint for call in server.log} >= {"/chat/completions", "/files", "/batches"}
    assert "private" not in str([list(call.headers.items()) for call in server.log])


@pytest.mark.parametrize("provider", ["anthropic", "google"])
def test_each_api_gets_its_own_key_and_quotes_it_nowhere(server, monkeypatch, provider):
    study(size=2)
    for name, value in (OPENAI_ONLY | server.env(provider)).items():
        monkeypatch.setenv(name, value)
    server.responder = lambda seen: Reply(obedient(seen), thinking=f"It is {KEY}")
    with server.inject(faults.BAD_KEY_QUOTED, after=4):
        assert pause("--model", f"{provider}/other")["cause"] == "key"
    finish("--model", f"{provider}/other")
    assert "private" not in str([list(call.headers.items()) for call in server.log])
    assert "It is [key]" in everything_written()
    assert KEY[-8:] not in everything_written()


@pytest.mark.parametrize(("provider", "has_bearer"), [("anthropic", False), ("lab", True)])
def test_only_other_servers_of_the_messages_api_get_a_bearer(server, monkeypatch, provider, has_bearer):
    study(size=1, models=[{"provider": provider, "model": "m", "api": "messages"}], request={"max_tokens": 16})
    for name, value in server.env(provider).items():
        monkeypatch.setenv(name, value)
    finish()
    assert {(call.headers["x-api-key"], "Authorization" in call.headers) for call in server.log} == {(KEY, has_bearer)}


def test_openai_gets_its_organization_and_project(server, monkeypatch):
    study(size=1)
    for name, value in (OPENAI_ONLY | {"OPENAI_API_KEY": KEY}).items():
        monkeypatch.setenv(name, value)
    finish()
    headers = server.calls[-1].headers
    assert (headers["OpenAI-Organization"], headers["OpenAI-Project"]) == ("private-org", "private-project")
    assert "private" not in everything_written()


def test_a_redirect_is_not_followed(server):
    study()
    with Server() as elsewhere:
        server.inject(faults.redirect(elsewhere.url))
        assert pause()["cause"] == "address"
        assert not elsewhere.log


@pytest.mark.parametrize("shape", ["http://me:hunter2@{}/v1", "http://{}/v1?key=hunter2", "hunter2"])
def test_an_address_with_a_secret_is_refused_unquoted(server, monkeypatch, shape):
    study()
    monkeypatch.setenv("OPENAI_BASE_URL", shape.format(f"127.0.0.1:{server.port}"))
    why = pause()
    assert why["cause"] == "address"
    assert "hunter2" not in str(why)
    assert not server.log


def test_an_unknown_provider_names_its_variable():
    study()
    assert "RESBENCH_LAB_BASE_URL" in pause("--model", "lab/other")["fix"]
