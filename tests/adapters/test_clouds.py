"""Claude through Bedrock, Vertex and Foundry, with the real SDK and the loopback server."""

import sys
from importlib.util import find_spec

import pytest

from tests.runs.steps import EXECUTE, assert_perfect, finish, pause, study, study_calls
from tests.support import faults
from tests.support.product import cli, need
from tests.support.server import KEY, Server


@pytest.fixture(autouse=True)
def clouds(server, monkeypatch, tmp_path):
    """Every cloud is the loopback server, and no library looks for credentials anywhere else."""
    need(find_spec("anthropic") and find_spec("botocore"), "the extra `anthropic`")
    root = server.url.removesuffix("/v1")
    environment = {
        "ANTHROPIC_BEDROCK_BASE_URL": root,
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(tmp_path / "none"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
        "ANTHROPIC_VERTEX_BASE_URL": server.url,
        "ANTHROPIC_VERTEX_PROJECT_ID": "lab",
        "CLOUD_ML_REGION": "global",
        "GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "none"),
        "ANTHROPIC_FOUNDRY_BASE_URL": f"{root}/anthropic",
        "ANTHROPIC_API_KEY": "private-to-anthropic",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    study(1)


@pytest.mark.parametrize(
    ("provider", "key_variable", "path"),
    [
        ("bedrock", "AWS_BEARER_TOKEN_BEDROCK", "/model/claude-v1:0/invoke"),
        (
            "vertex",
            "RESBENCH_VERTEX_API_KEY",
            "/v1/projects/lab/locations/global/publishers/anthropic/models/claude-v1:0:rawPredict",
        ),
        ("foundry", "ANTHROPIC_FOUNDRY_API_KEY", "/anthropic/v1/messages"),
    ],
)
def test_a_study_runs_on_each_cloud(server, monkeypatch, provider, key_variable, path):
    monkeypatch.setenv(key_variable, KEY)
    server.inject(faults.OVERLOADED, times=1)
    assert_perfect(finish("--model", f"{provider}/claude-v1:0"))
    assert {call.path for call in server.log} == {path}
    assert "private" not in str([list(call.headers.items()) for call in server.log])
    assert (
        "--batch cannot be used"
        in cli("execute", "study.yaml", "--yes", "--again", "--batch", "--model", f"{provider}/c", code=None).err
    )


def test_bedrock_calls_are_signed_with_aws_credentials(server, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "AKIDLOOPBACK")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "loopback")
    server.key = None
    assert_perfect(finish("--model", "bedrock/claude"))
    assert study_calls(server)[0].headers["Authorization"].startswith("AWS4-HMAC-SHA256 Credential=AKIDLOOPBACK/")


@pytest.mark.parametrize(("provider", "advice"), [("vertex", "gcloud auth"), ("foundry", "FOUNDRY_API_KEY")])
def test_missing_credentials_pause_with_what_to_set(server, provider, advice):
    assert advice in pause("--model", f"{provider}/claude")["fix"]
    assert not server.log


def test_a_clouds_redirect_is_not_followed(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_FOUNDRY_API_KEY", KEY)
    with Server() as elsewhere:
        server.inject(faults.redirect(elsewhere.url))
        assert pause("--model", "foundry/claude")["cause"] == "address"
        assert not elsewhere.log


def test_only_the_clouds_need_the_extra(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "anthropic", None)
    monkeypatch.delitem(sys.modules, "resbench.providers.cloud", raising=False)
    assert "resbench[anthropic]" in pause("--model", "bedrock/claude")["fix"]
    cli(*EXECUTE, "--model", "anthropic/claude")
