"""A provider with an API of its own takes one module and its entry in the schema."""

import json
import shutil
from pathlib import Path

from tests.runs.steps import EXECUTE, assert_perfect, study
from tests.support.calls import Answer
from tests.support.product import ROOT, results, start


def generate(call, proceed):
    words = " ".join(text for _, text in call.body["dialogue"]).split()
    return Answer(200, {"text": words[-1], "ended": "done", "read": 2 * len(words), "written": 1})


def test_one_module_and_a_schema_entry_add_a_provider(server, monkeypatch):
    package = Path(shutil.copytree(ROOT / "resbench", "copy/resbench"))
    shutil.copy(Path(__file__).with_name("acme.py"), package / "adapters/apis")
    schema = json.loads((package / "protocol/schema.json").read_text(encoding="utf-8"))
    schema["$defs"]["model"]["properties"]["api"]["enum"].append("acme")
    (package / "protocol/schema.json").write_text(json.dumps(schema))
    monkeypatch.setenv("PYTHONPATH", str(package.parent.absolute()))
    monkeypatch.setenv("RESBENCH_ACME_BASE_URL", server.url)
    monkeypatch.setenv("ACME_KEY", server.key)
    server.inject(generate, on="POST /generate$")
    study(1, models=[{"provider": "acme", "model": "m", "api": "acme"}], request={"limit": 8})
    for command in (("freeze", "study.yaml"), (*EXECUTE, "--request", "temperature=0"), ("verify", "run")):
        process = start(*command)
        output = process.communicate()
        assert process.returncode == 0, output
    assert_perfect(results("run"))
    assert {(call.body["limit"], call.body["heat"]) for call in server.log} == {(8, 0)}
