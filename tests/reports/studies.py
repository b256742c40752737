"""Runs for the reports' tests to read."""

from pathlib import Path

from tests.support.product import cli, obedient, small_protocol, write_protocol, write_table
from tests.support.server import Reply

MARKUP = """</script></style></title><img src=x onerror="document.title='run'"><b>bold</b> & {{ 7 * 7 }} "'"""
ESCAPES = "\x1b[31m\x1b]0;title\x07\u202e"


def scored(decisions=None, out="run", size=6, code=0, **changes):
    """`decisions` maps (scenario, condition) to a reply, '' for a failed call or None for a cell still to run."""
    protocol = small_protocol(size, **changes)
    table = [["model", "scenario", "condition", "setup", "pick"]]
    for model in protocol["models"]:
        for row in protocol["scenarios"]["rows"]:
            for condition in protocol["conditions"]:
                if (reply := (decisions or {}).get((row["id"], condition), row["word"])) is not None:
                    table.append([model, row["id"], condition, "OK", reply])
    cli("score", write_protocol(protocol), write_table("answers.csv", table), "--out", out, code=code)
    return Path(out)


def hostile(server, extra=""):
    """Markup in every text that a protocol or a model can put into a report."""
    protocol = small_protocol(
        title=MARKUP,
        question=MARKUP,
        claim_ceiling=MARKUP,
        notes=MARKUP,
        models=[{"name": "<i>m</i>", "model": "gpt-5.6-luna"}],
        scenarios={"rows": [{"id": MARKUP + extra, "word": "RED"}, {"id": "=1+1", "word": "BLUE"}]},
        classifications={"skill": [{"label": "HIGH", "when": "both > 2"}, {"otherwise": "LOW", "note": MARKUP}]},
    )
    protocol["metrics"]["each"] = {"rate": "cell.correct", "by": "scenario.id", "note": MARKUP}
    server.responder = lambda said: Reply(MARKUP + ESCAPES + "\ud800") if "RED" in said.last else obedient(said)
    return cli("execute", write_protocol(protocol), "--out", "run")


def estimates(numbers=((10, 30), (20, 25), (15, 45), (40, 35), (5, 50), (25, 60)), **changes):
    """A numeric answer under each condition, and their paired difference."""
    turns = small_protocol()["presentation"]["turns"]
    turns[1] = {"name": "pick", "prompt": "Guess for {{ scenario.word }}", "answer": {"number": {"min": 0, "max": 100}}}
    decisions = {}
    for number, pair in enumerate(numbers):
        decisions[f"s{number}", "plain"] = str(pair[0])
        decisions[f"s{number}", "polite"] = str(pair[1])
    protocol = {
        "presentation": {"turns": turns},
        "thresholds": None,
        "metrics": {"completion": {"rate": "complete"}, "pull": {"mean": "polite.answer - plain.answer"}},
        "classifications": {"skill": [{"label": "HIGH", "when": "pull.low > 0"}, {"otherwise": "LOW"}]},
    }
    return scored(decisions, size=len(numbers), **(protocol | changes))
