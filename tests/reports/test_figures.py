import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resbench.report.charts.axis import Scale
from resbench.report.charts.curves import Curves, Point
from resbench.report.charts.dots import Dot, DotPlot, ThresholdLine
from resbench.report.charts.figure import Figure
from resbench.report.charts.histograms import Histograms
from resbench.report.charts.scatter import Scatter
from tests.reports.studies import MARKUP, estimates, hostile, scored
from tests.support.product import cli, need, small_protocol, write_protocol

SVG = "{http://www.w3.org/2000/svg}"


def figures(run="run"):
    """Each that `--figures` writes, by what it tells a screen reader."""
    cli("report", run, "--figures", "paper")
    roots = [ElementTree.parse(path).getroot() for path in sorted(Path("paper").glob("*.svg"))]
    return {" ".join(root.get("aria-label").split()): root for root in roots}


def titled(start):
    (root,) = (root for label, root in figures().items() if label.startswith(start))
    return root


@pytest.mark.parametrize(
    ("rule", "drawn"),
    [
        ("thresholds.high < both", "both, m: 0.8333. Threshold: > 0.75 (high)."),
        ("0.1 <= both < 0.9", "both, m: 0.8333. Threshold: ≥ 0.1. Threshold: < 0.9."),
        ("not both.low > 1 - thresholds.high", "both, m: 0.8333. Threshold: lower bound > 0.25."),
        ("shift.p < 0.05", "shift.p, m: 0.2188. Threshold: < 0.05."),
        ("hits['polite'] >= 4", "hits, m: plain 5 of 6; polite 6 of 6. Threshold: polite ≥ 4."),
        ("min(hits) >= 4", "hits, m: plain 5 of 6; polite 6 of 6. Threshold: min ≥ 4."),
        ("abs(both) < 2", "both, m: 0.8333. Threshold: abs < 2."),
        ("hits['polite'] - hits['plain'] > 2", "hits.polite minus hits.plain: m 1. Threshold: > 2."),
    ],
)
def test_each_form_of_rule_is_drawn_on_what_it_compares(rule, drawn):
    metrics = small_protocol()["metrics"] | {"hits": {"count": "cell.correct", "by": "condition.name"}}
    metrics["shift"] = {"rate": "plain.correct", "against": 0.5}
    rules = [{"label": "HIGH", "when": f"{rule} and thresholds.high > 0"}, {"otherwise": "LOW"}]
    scored({("s1", "plain"): "RED"}, models=["m"], metrics=metrics, classifications={"skill": rules})
    assert drawn in figures()


def test_dots_intervals_and_thresholds_stand_where_the_axis_says():
    scored({("s1", "plain"): "RED", ("s2", "plain"): "BLUE", ("s3", "plain"): "RED"})
    shapes = ElementTree.tostring(titled("both"), encoding="unicode")
    zero, one = (float(re.search(rf' x="([\d.]+)"[^>]*>{tick}<', shapes)[1]) for tick in "01")

    def values(pattern):
        return [(float(x) - zero) / (one - zero) for x in re.search(pattern, shapes).groups()]

    assert values(r'circle cx="([\d.]+)"') == pytest.approx([0.5], abs=0.001)
    assert values(r'd="M([\d.]+) [\d.]+H([\d.]+)M') == pytest.approx([0.1181, 0.8819], abs=0.001)
    assert values(r'd="M([\d.]+) [^>]*dasharray') == pytest.approx([0.75], abs=0.001)


def test_numeric_answers_get_their_distributions_and_paired_differences():
    estimates(models=["m"])
    assert {
        "Distribution of pick, m: plain 6 values from 5 to 40, mean 19.17; polite 6 values from 25 to 60, mean 40.83.",
        "Paired differences in pick, m: polite 6 values from -5 to 45, mean 21.67.",
        "Paired differences behind pull, m: 6 values from -5 to 45, mean 21.67.",
    } <= set(figures())


def test_a_few_kinds_of_answer_get_their_shares():
    scored({("s0", "plain"): "BLUE", ("s1", "polite"): "Hmm."}, models=["m"])
    assert "Answers to pick, m: plain 4 BLUE, 2 RED; polite 2 BLUE, 3 RED, 1 no valid answer." in figures()


def test_a_figure_of_a_judge_in_a_loop_says_that_it_is_model_labelled():
    protocol = small_protocol(judges=[{"name": "grader", "model": "simulated/random"}], models=["simulated/random"])
    grade = {"name": "grade", "judge": "grader", "prompt": "Rate it.", "answer": {"number": {"min": 1, "max": 7}}}
    again = {"name": "again", "prompt": "Once more.", "answer": {"choice": ["YES", "NO"]}}
    protocol["presentation"]["turns"].append({"name": "round", "each": "range(2)", "turns": [again, grade]})
    protocol["metrics"]["both"] = {"rate": "plain.pick.correct and polite.pick.correct"}
    cli("execute", write_protocol(protocol), "--out", "run")
    assert "The answers are model-labelled." in " ".join(titled("Distribution of grade").itertext())


def test_a_metric_across_models_is_drawn_and_so_is_a_threshold_on_one_model():
    rules = [{"label": "APART", "when": "gap > 0.1 or models['b'].both < 0.2"}, {"otherwise": "ALIKE"}]
    across = {
        "metrics": {"gap": {"value": "models['a'].both - models['b'].both"}},
        "classifications": {"differ": rules},
    }
    scored(models=["a", "b"], across_models=across)
    both = "both: a 1; b 1. Threshold: b < 0.2. Threshold: ≥ 0.75 (high)."
    assert {"gap: Across models 0. Threshold: > 0.1.", both} <= set(figures())


def test_each_figure_has_a_title_an_axis_label_a_key_and_its_source():
    estimates()
    for label, root in figures().items():
        texts = list(root.iter(f"{SVG}text"))
        assert texts[0].get("font-weight") == "bold"
        assert label.startswith(texts[0].text)
        assert any(text.get("font-size") == "11.5" and text.text for text in texts)
        assert any(text.get("font-size") == "10.5" for text in texts)
        assert texts[-1].text.startswith("Study small, standing: imported.")


finite = st.floats(allow_nan=False, allow_infinity=False)
optional = st.one_of(st.none(), finite, st.integers(-(10**400), 10**400))
samples = st.lists(finite, min_size=1, max_size=6)
charts = st.one_of(
    st.builds(
        lambda numbers, lines, is_whole: DotPlot(
            [Dot("name", "text", *numbers)],
            Scale("x", is_whole=is_whole),
            [ThresholdLine(each, "limit") for each in lines],
        ),
        st.tuples(optional, optional, optional),
        st.lists(finite, max_size=2),
        st.booleans(),
    ),
    samples.map(lambda values: Histograms({"name": np.array(values * 2)}, "x", "cells")),
    samples.map(lambda values: Curves({"name": [Point(x, y) for x, y in enumerate(values)]}, "x", Scale("y"))),
    samples.map(lambda values: Scatter(np.array(values), np.array(values[::-1]), "x", "y", "sets")),
)


@settings(max_examples=200, deadline=None)
@given(charts)
def test_any_numbers_are_drawn_inside_the_figure(chart):
    root = ElementTree.fromstring(Figure("name", "title", chart).svg("source"))
    places = [shape.get("cx") for shape in root.iter(f"{SVG}circle")]
    places += [x for shape in root.iter(f"{SVG}path") for x in re.findall(r"[MHL]([^ MHLVmh]+)", shape.get("d"))]
    assert all(0 <= float(x) <= 440 for x in places)
    assert len(list(root.iter(f"{SVG}text"))) < 60


def test_the_tables_of_a_hostile_study_compile_and_stay_text(server):
    need(shutil.which("pdflatex") and shutil.which("pdftotext"), "pdflatex and pdftotext")
    hostile(server, extra=r" \input{secret} $x^2$ 100% #1 ~_| [a] Zoë 你好")
    assert any(MARKUP in label for label in figures())
    inputs = "".join(rf"\input{{{path.as_posix()}}}\clearpage" for path in sorted(Path("paper").glob("*.tex")))
    preamble = r"\documentclass{article}\usepackage{array,booktabs,graphicx}"
    Path("main.tex").write_text(rf"{preamble}\begin{{document}}{inputs}\end{{document}}")
    made = subprocess.run(["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "main.tex"], capture_output=True)
    assert made.returncode == 0, made.stdout[-1500:]
    assert not re.search(rb"Overfull .hbox \(\d{3}", made.stdout)
    text = subprocess.run(["pdftotext", "main.pdf", "-"], capture_output=True, text=True).stdout
    assert all(piece in text for piece in (r"\input{secret}", "<b>bold</b>", "100%", "LOW"))


def test_figures_replace_their_own_files_and_no_others():
    scored()
    names = set(figures())
    Path("paper/notes.txt").write_text("mine")
    assert set(figures()) == names
    Path("paper/table-01-labels.tex").write_text("mine")
    assert "not written by resbench" in cli("report", "run", "--figures", "paper", code=1).err
    assert Path("paper/table-01-labels.tex").read_text() == Path("paper/notes.txt").read_text() == "mine"


def test_an_unfinished_run_has_no_figures():
    scored({("s0", "plain"): None}, code=3)
    assert "still to run" in cli("report", "run", "--figures", "paper", code=1).err
    assert not Path("paper").exists()


def test_every_kind_of_measure_is_drawn():
    variables = {"y": "cell.pick.answer", "polite": "condition.name == 'polite'"}
    metrics = {
        "completion": {"rate": "complete"},
        "pull": {"mean": "polite.answer - plain.answer"},
        "fit": {"regression": "y ~ polite", "variables": variables},
        "link": {"correlation": ["plain.answer", "polite.answer"]},
        "ranks": {"mann_whitney": "plain.answer", "split": "scenario.word == 'RED'"},
        "shift": {"mcnemar": ["plain.answer > 22", "polite.answer > 32"]},
        "alike": {"agreement": ["plain.answer", "polite.answer", "polite.answer + 1"], "scale": "interval"},
        "trend": {"mean": "cell.answer", "by": "scenario.id[1:] | int", "unit": "cell"},
    }
    estimates(models=["m"], metrics=metrics)
    drawn = list(figures())
    for start in (
        "fit, m: polite 21.67.",
        "Pairs behind link, m: 6 sets; the answer under plain from 5 to 40; the answer under polite from 25 to 60.",
        "Values behind ranks, m: where the scenario's ‘word’ is RED 3 values from 5 to 15, mean 10; the rest 3 values",
        "Pairs behind shift, m: 2 both, 2 only the second, 2 neither.",
        "Values behind alike, m: the answer under plain 6 values",
        "trend, m: m from 20 at 0 to 42.5 at 5.",
    ):
        assert any(label.startswith(start) for label in drawn), start
    assert "fit: n = 12 (6 scenarios)." in cli("report", "run").out
