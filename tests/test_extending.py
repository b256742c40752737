"""The three modules of docs/development.md work, with their schema entries and no other change."""

import json
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support.product import COMMAND, ROOT, results, write_protocol
from tests.test_docs import BLOCK

STUDY = """
resbench: 1
id: colours
models: [acme/painter]
seed: 1
scenarios: {rows: [{id: sky}, {id: grass}, {id: mood}]}
conditions: {only: {}}
presentation:
  turns: [{name: paint, prompt: "{{ scenario.id }}", answer: {colour: true}}]
metrics:
  readable: {count: cell.valid}
  reddest: {largest: "cell.answer.count('f')"}
"""
COLOURS = {"sky": "#88CCFF", "grass": "#00aa00", "mood": "blue"}


class Acme(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        reply = {"text": COLOURS[body["dialogue"][-1][1]], "ending": "done", "tokens_in": 9, "tokens_out": 3}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def acme():
    with ThreadingHTTPServer(("127.0.0.1", 0), Acme) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def extended_package():
    shutil.copytree(ROOT / "resbench", "package/resbench")
    for _, title, body, _ in BLOCK.findall((ROOT / "docs" / "development.md").read_text(encoding="utf-8")):
        if title:
            Path("package", title).write_text(body, encoding="utf-8")
    path = Path("package/resbench/protocol/schema.json")
    schema = json.loads(path.read_text(encoding="utf-8"))
    definitions = schema["$defs"]
    definitions["model"]["properties"]["api"]["enum"].append("acme")
    definitions["answer"]["properties"]["colour"] = {"const": True}
    definitions["metric"]["properties"]["largest"] = {"$ref": "#/$defs/expression"}
    definitions["metric"]["oneOf"].append({"required": ["largest"]})
    path.write_text(json.dumps(schema), encoding="utf-8")
    return str(Path("package").resolve())


def test_a_provider_an_answer_and_an_estimator_are_one_module_each(acme):
    environment = os.environ | {"PYTHONPATH": extended_package(), "RESBENCH_ACME_BASE_URL": acme}

    def run(*arguments):
        done = subprocess.run([*COMMAND, *arguments], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return " ".join(done.stdout.split())

    write_protocol(STUDY)
    described = run("describe", "study.yaml")
    assert "a colour in hexadecimal" in described
    assert "the greatest value of" in described
    run("execute", "study.yaml", "--out", "run", "--yes")
    metrics = results("run")["models"]["painter"]["metrics"]
    assert (metrics["readable"]["value"], metrics["reddest"]["value"]) == (2, 2)
    run("verify", "run")
