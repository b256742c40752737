"""A published conditional logit and its Spearman tests, from outcomes that are not ours to ship."""

import csv
import json

import pytest

from tests.support.product import ROOT, cli, results, write_protocol, write_table

STUDY = ROOT.parent / "shared" / "res-study"
COVARIATES = ["evaluation_order", "prompt_chars", "prompt_tokens", "position"]
PROTOCOL = """
resbench: 1
id: published
models: [m]
seed: 1
scenarios: {file: fixtures.csv}
conditions:
  NL: {explicit: 0, high: 0}
  EL: {explicit: 1, high: 0}
  NH: {explicit: 0, high: 1}
  EH: {explicit: 1, high: 1}
tables:
  cells: {file: cells.csv, key: cell}
presentation:
  turns:
    - name: pick
      prompt: "{{ scenario.id }} {{ condition.name }}"
      answer: {choice: [RIGHT, WRONG]}
      ideal: "'RIGHT'"
metrics:
  fit:
    regression: passed ~ explicit * high
    variables: {passed: cell.correct, explicit: condition.explicit, high: condition.high}
    family: logistic
    strata: scenario
  adjusted:
    regression: passed ~ explicit * high + tokens + position
    variables:
      passed: cell.correct
      explicit: condition.explicit
      high: condition.high
      tokens: (CELL.prompt_tokens | float - 200) / 100
      position: CELL.position | float - 1.5
    family: logistic
    strata: scenario
  odds_ratio: {value: "exp(fit['explicit:high'])"}
  evaluation_order: {correlation: [cell.correct, "CELL.evaluation_order | int"], method: spearman, unit: cell}
  prompt_chars: {correlation: [cell.correct, "CELL.prompt_chars | int"], method: spearman, unit: cell}
  prompt_tokens: {correlation: [cell.correct, "CELL.prompt_tokens | int"], method: spearman, unit: cell}
classifications:
  primary:
    - {label: INTERACTION, when: "fit['explicit:high'] > 0 and fit['explicit:high'].p < 0.05"}
    - otherwise: NOT_SHOWN
""".replace("CELL", "tables.cells[scenario.id ~ condition.name]")


@pytest.mark.skipif(not STUDY.is_dir(), reason="the published study is not beside this clone")
def test_score_gives_the_published_values():
    with (STUDY / "cs1.outcomes.csv").open() as file:
        rows = list(csv.DictReader(file))
    write_table("fixtures.csv", [["id"], *([name] for name in dict.fromkeys(row["fixture"] for row in rows))])
    cells = [[row["fixture"] + row["condition"], *(row[name] for name in COVARIATES)] for row in rows]
    write_table("cells.csv", [["cell", *COVARIATES], *cells])
    replies = [[row["fixture"], row["condition"], "RIGHT" if row["passed"] == "1" else "WRONG"] for row in rows]
    write_table("replies.csv", [["scenario", "condition", "pick"], *replies])

    cli("score", write_protocol(PROTOCOL), "replies.csv", "--out", "run")

    model = results("run")["models"]["m"]
    metrics = model["metrics"]
    published = json.loads((STUDY / "cs1.published.json").read_text())
    for ours, theirs in (("fit", "conditional_logit"), ("adjusted", "adjusted_conditional_logit")):
        for term, wanted in published[theirs].items():
            if isinstance(wanted, dict):
                found = metrics[ours]["groups"]["explicit:high" if term == "interaction" else term]
                for key in wanted.keys() & {"b", "se", "p"}:
                    close = pytest.approx(wanted[key], abs=1e-3, rel=1e-3 if ours == "adjusted" else 0)
                    assert found["value" if key == "b" else key] == close, (ours, term, key)
    assert metrics["fit"]["informative"] == published["conditional_logit"]["informative"]
    assert metrics["odds_ratio"]["value"] == pytest.approx(published["conditional_logit"]["interaction"]["or"], 1e-3)
    for name, wanted in published["spearman_with_passed"].items():
        assert (metrics[name]["value"], metrics[name]["p"]) == pytest.approx((wanted["rho"], wanted["p"]), abs=1e-9)
    assert model["classifications"]["primary"]["label"] == "NOT_SHOWN"
    cli("verify", "run")
