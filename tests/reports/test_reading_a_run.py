"""What a report or an export must say, so that it is not misread."""

from pathlib import Path

import pytest

import resbench
from tests.reports.studies import scored
from tests.support.product import cli, obedient, results, small_protocol, write_protocol


def test_a_shard_that_holds_every_set_is_still_a_shard(server):
    server.responder = obedient
    study = write_protocol(small_protocol(1))
    shards = [resbench.execute(study, shard=f"{n}/2", out=f"shard-{n}") for n in (1, 2)]
    full = next(each for each in shards if each.results["progress"]["finished"] == 2)
    assert (full.status, full.labels) == ("incomplete", {})
    assert "HIGH" not in cli("report", full.path).out
    assert "merge the shards first" in cli("export", full.path, "--to", "cells.csv", code=1).err
    merged = resbench.merge(shards, "merged")
    assert merged.labels == {"gpt-5.6-luna": {"skill": "HIGH"}}
    assert "merge the shards first" in cli("compare", full.path, "merged", code=1).err
    peeked = full.peek()
    assert "classifications" not in peeked["models"]["gpt-5.6-luna"]
    assert "Interim results were looked at" in peeked["deviations"][0]


def test_a_reanalysis_shows_its_metrics_and_can_be_exported(server):
    server.responder = lambda said: "OK" if said.last.endswith("OK") else f"I say {obedient(said)}"
    protocol = small_protocol()
    cli("execute", write_protocol(protocol), "--out", "run")
    assert not cli("export", "run", "--to", "cells.csv").err
    protocol["presentation"]["turns"][1]["answer"]["anywhere"] = True
    printed = cli("execute", write_protocol(protocol), "--out", "run").out
    assert ["both", "1", "6"] in [line.split()[:3] for line in printed.partition("under reanalysis 1:")[2].splitlines()]
    later = Path("run/report.md").read_text(encoding="utf-8").partition("## Reanalysis 1")[2]
    assert "| gpt-5.6-luna | 1 |" in later.partition("### both")[2]
    assert "follow the first analysis" in cli("export", "run", "--to", "cells.csv").err
    assert not cli("export", "run", "--to", "later.jsonl", "--reanalysis", 1).err
    assert Path("later.jsonl").read_text().count('"pick.correct":true') == 12
    run = resbench.open_run("run")
    assert [sum(row["correct"] for row in run.rows(reanalysis=n)) for n in (None, 1)] == [0, 12]
    assert "no reanalysis 2; this run has 1" in cli("export", "run", "--to", "x.csv", "--reanalysis", 2, code=2).err


def test_accuracy_names_its_turn():
    presentation = small_protocol()["presentation"]
    presentation["turns"][0]["ideal"] = "'OK'"
    del presentation["turns"][1]["ideal"]
    run = scored(presentation=presentation, metrics=None, gate=None, classifications=None, thresholds=None)
    assert "Correct and Accuracy are about the turn setup." in cli("report", run).out
    page = (run / "report.html").read_text(encoding="utf-8")
    assert "Accuracy on the turn setup." in page


@pytest.mark.parametrize(("unit", "clusters"), [("scenario", "scenarios"), ("repeat", "sets")])
def test_n_comes_with_the_size_behind_the_interval_and_left_out_with_its_unit(unit, clusters):
    metrics = small_protocol()["metrics"] | {"right": {"rate": "cell.correct"}}
    run = scored({("s0", "plain"): ""}, metrics=metrics, unit=unit)
    found = results(run)["models"]["gpt-5.6-luna"]["metrics"]
    assert (found["right"]["n"], found["right"][clusters], clusters in found["both"]) == (11, 6, False)
    lines = {line.split()[0]: line for line in cli("report", run).out.splitlines() if line}
    assert f"11 (6 {clusters})" in lines["right"]
    assert lines["right"].endswith("1 cell unanswered")
    assert lines["both"].endswith("1 set unanswered")


def test_an_unknown_robustness_names_text_as_a_cause():
    metrics = {"completion": {"rate": "complete"}, "both": {"mean": "plain.text | length"}}
    assert "where the rules read numbers, text" in cli("report", scored({("s0", "plain"): ""}, metrics=metrics)).out


def test_null_metrics_across_models_name_the_model_that_failed_the_gate():
    across = {"metrics": {"gap": {"value": "models.a.both - models.b.both"}}}
    gate = {"require": ["completion > 0.9"], "otherwise": "TOO_FEW"}
    run = scored({("s0", "plain"): ""}, models=["a", "b"], across_models=across, gate=gate)
    assert "are null, because a, b did not pass the gate." in cli("report", run).out
