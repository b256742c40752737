import json
from pathlib import Path

import pytest
from PIL import Image

from tests.support.product import ROOT, cli, small_protocol, write_protocol, write_table


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "protocols").glob("*.yaml")))
def test_every_shipped_protocol_starts_a_study_that_stands_alone(name, monkeypatch):
    cli("init", "study", "--from", name)
    monkeypatch.chdir("study")
    assert [each["frozen"] for each in cli("validate", "--json").json["valid"]] == [False]
    first_line = Path(f"protocols/{name}.yaml").read_text(encoding="utf-8").partition("\n")[0]
    schema = Path("protocols", first_line.removeprefix("# yaml-language-server: $schema="))
    assert json.loads(schema.read_text(encoding="utf-8")) == cli("schema").json


def test_the_steps_that_it_prints_work(monkeypatch):
    steps = cli("init", "study").out.splitlines()[1:]
    monkeypatch.chdir("study")
    outputs = [cli(*step.split()[1:]).out for step in steps]
    assert "Standing: simulated" in outputs[-1]


def test_it_keeps_what_is_there():
    Path(".gitignore").write_bytes(b"runs/\r\n!.env")
    cli("init", ".")
    assert Path(".gitignore").read_bytes() == b".env\n.venv/\nruns/\r\n!.env"
    assert "eol=lf" in Path(".gitattributes").read_text()
    Path("protocols/starter.yaml").write_text("mine")
    assert "never overwritten" in cli("init", ".", code=1).err
    assert Path("protocols/starter.yaml").read_text() == "mine"


def test_an_unknown_name_gets_a_suggestion():
    assert "did you mean 'holdout'?" in cli("init", "study", "--from", "hold_out", code=2).err
    assert not Path("study").exists()


def test_a_follow_up_starts_from_ones_own_protocol_without_its_lock(monkeypatch):
    write_table("words.csv", [["id", "word"], ["s0", "RED"]])
    cli("freeze", write_protocol(small_protocol(scenarios={"file": "words.csv"})))
    steps = cli("init", "next", "--from", "study.yaml").out.splitlines()[1:]
    assert "there is no file" in cli("init", "other", "--from", "absent.yaml", code=1).err
    monkeypatch.chdir("next")
    assert "valid, 2 cells, not frozen" in cli(*steps[0].split()[1:]).out


def test_images_tables_and_factor_files_are_copied(monkeypatch):
    Path("pictures").mkdir()
    for name in ("RED", "BLUE", "unused"):
        Image.new("RGB", (4, 4)).save(f"pictures/{name}.png")
    content = small_protocol(
        tables={"norms": {"file": write_table("norms.csv", [["word"], ["RED"]])}},
        factors={"wording": {"file": write_table("wordings.csv", [["id", "tone"], ["curt", "Hey."]])}},
    )
    content["presentation"]["turns"][1]["prompt"] = [{"image": "pictures/{{ scenario.word }}.png"}, "Which?"]
    cli("init", "next", "--from", write_protocol(content))
    monkeypatch.chdir("next")
    cli("validate", "study.yaml")
    assert sorted(path.stem for path in Path("pictures").iterdir()) == ["BLUE", "RED"]
