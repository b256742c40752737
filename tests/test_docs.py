"""The manual's examples work, its links lead somewhere, and its reference pages are fresh.

An `sh` or `python` block is run; a `text` block right after an `sh` block is part of its output, with … for anything.
A block with title="PATH" is saved there. A `bash` block cannot run here, so only its options are checked.
"""

import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from resbench.cli import cli
from resbench.problems import Problems
from resbench.protocol.reading_names import OUTCOMES, READINGS
from resbench.protocol.schema import schema_text
from resbench.source.strict_yaml import read_yaml
from tests.support.product import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?', re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def plausible_reply(conversation):
    """One of the options that the prompt names, chosen by its length."""
    prompt = conversation.last
    options = re.findall(r"\b([A-Z][A-Z_]*) or ([A-Z][A-Z_]*)\b", prompt)
    if options:
        return options[-1][len(prompt) % 2]
    return "ACKNOWLEDGED" if "ACKNOWLEDGED" in prompt else "4"


@pytest.fixture
def workspace(server, monkeypatch):
    server.responder = plausible_reply
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    for name in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{name}_NAME", "resbench tests")
        monkeypatch.setenv(f"GIT_{name}_EMAIL", "tests@example.invalid")
    for folder in ("protocols", "scenarios", "templates", "images"):
        shutil.copytree(ROOT / folder, folder, ignore=shutil.ignore_patterns("*.lock", "*.runs.jsonl"))
    subprocess.run("git init -qb main && git add -A && git commit -qm start", shell=True, check=True)


def run_shell(script, expected):
    marker = "working folder: "
    done = subprocess.run(
        ["bash", "-ec", f'exec 2>&1\n{script}echo "{marker}$PWD"'],
        stdout=subprocess.PIPE,
        text=True,
        stdin=subprocess.DEVNULL,
    )
    assert done.returncode == 0, f"{script}\n{done.stdout}"
    output, _, folder = done.stdout.rpartition(marker)
    os.chdir(folder.strip())
    for line in expected.splitlines():
        pattern = ".*".join(re.escape(part.strip()) for part in " ".join(line.split()).split("…"))
        assert re.search(pattern, " ".join(output.split())), f"{script}\ndoes not print: {line}\n{output}"


def check_options(script):
    for name, rest in re.findall(r"(?:resbench|bootstrap\.py) ([a-z]+)(.*)", script.replace("\\\n", " ")):
        if name != "test":
            known = {option for parameter in cli.commands[name].params for option in parameter.opts}
            assert {word for word in shlex.split(rest, comments=True) if word.startswith("--")} <= known


def check_fragment(text):
    problems = Problems()
    fragment = read_yaml(text, "fragment", problems).value
    problems.raise_if_any()
    schema = {key: value for key, value in json.loads(schema_text()).items() if key not in ("required", "anyOf")}
    errors = jsonschema.Draft202012Validator(schema).iter_errors(fragment)
    # A fragment may leave out a top-level key's required parts.
    assert [
        error.message for error in errors if len(error.path) > 1 or error.validator not in ("required", "oneOf")
    ] == []


@each_page
def test_examples_work(page, workspace):
    names = {}
    for language, title, body, expected in BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(body, encoding="utf-8")
        elif language == "sh":
            run_shell(body, expected)
        elif language == "python":
            exec(compile(body, page.name, "exec"), names)
        elif language == "bash":
            check_options(body)
        elif language == "yaml":
            check_fragment(body)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_every_reading_and_outcome_has_its_row():
    page = (ROOT / "docs" / "readings.md").read_text(encoding="utf-8")
    readings, _, rest = page.partition("## Outcomes")
    outcomes = rest.partition("\n## ")[0]
    assert sorted(re.findall(r"^\| `\.(\w+)", readings, re.MULTILINE)) == sorted(READINGS)
    assert sorted(re.findall(r"^\| `(\w+)`", outcomes, re.MULTILINE)) == sorted(OUTCOMES)


def test_reference_pages_are_fresh():
    for name, text in runpy.run_path(ROOT / "docs" / "generate.py")["pages"]().items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == text, "run: python docs/generate.py"
