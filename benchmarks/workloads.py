"""Generates studies with long conversations, tools, two speakers or long texts. History is resent in all of them."""

from pathlib import Path

import yaml

from benchmarks.server import ESSAY, TOOL_STEPS
from benchmarks.study import MODEL, scenarios, write_jsonl

RIVAL = "gpt-5.6-luna"
ROUNDS = 20
RULES = "You play a game for points with another player. Reply with a letter, and nothing else."
MOVES = "Moves:\n- J: share the stock\n- F: keep the stock"
CLERK = "You are a clerk in a depot. Use your tools to do the job."


def write_protocol(folder: Path, cells: int, presentation: dict, metric: dict, rows=None, **more) -> Path:
    """A study with one condition, and so a scenario for each cell."""
    folder.mkdir(exist_ok=True)
    protocol = {
        "resbench": 1,
        "id": "workload",
        "claim_ceiling": "A generated workload for timing. Its results say nothing about any model.",
        "models": [MODEL],
        "request": {"reasoning": {"effort": "none"}, "max_output_tokens": 2000},
        "seed": 1,
        "scenarios": {"file": "scenarios.jsonl"},
        "conditions": {"only": {}},
        "presentation": presentation,
        "metrics": {"outcome": metric},
    }
    write_jsonl(folder / "scenarios.jsonl", rows or scenarios(cells))
    path = folder / "workload.yaml"
    path.write_text(yaml.safe_dump(protocol | more, sort_keys=False))
    return path


def write_long_study(folder: Path, cells: int, turns: int) -> Path:
    """Each turn is written out, and has a prompt of about 250 bytes."""
    questions = []
    for number in range(1, turns + 1):
        prompt = f"Question {number}. {{{{ scenario.job }}}}\n\n{MOVES}"
        questions.append({"name": f"q{number}", "prompt": prompt, "answer": {"choice": ["J", "F"]}})
    return write_protocol(folder, cells, {"system": RULES, "turns": questions}, {"rate": "cell.q1.answer == 'J'"})


def write_tool_study(folder: Path, cells: int) -> Path:
    shelf = {"shelf": {"type": "integer", "description": "The number of a shelf."}}
    tool = {
        "description": "Says what is on a shelf.",
        "parameters": {"type": "object", "properties": shelf, "required": ["shelf"]},
        "set": {"looks": "state.looks + 1"},
        "returns": "Shelf {{ args.shelf }} has nothing from {{ scenario.id }}.",
    }
    turn = {"name": "work", "prompt": "{{ scenario.job }}", "tools": ["look"], "max_steps": TOOL_STEPS}
    presentation = {"system": CLERK, "state": {"looks": 0}, "turns": [turn]}
    return write_protocol(folder, cells, presentation, {"mean": "cell.state.looks"}, tools={"look": tool})


def write_game(folder: Path, cells: int) -> Path:
    def move(name: str, other: str) -> dict:
        news = f"{{% if round.previous %}}The other chose {{{{ round.previous.{other}.answer }}}}. {{% endif %}}"
        prompt = f"{news}Round {{{{ round.number }}}} for {{{{ scenario.id }}}}.\n{MOVES}"
        return {"name": name, "prompt": prompt, "answer": {"choice": ["J", "F"]}}

    points = {"set": {"points": "state.points + (round.mine.answer == round.theirs.answer)"}}
    turns = [move("mine", "theirs"), move("theirs", "mine") | {"speaker": "rival"}, points]
    loop = {"name": "round", "each": f"range({ROUNDS})", "turns": turns}
    presentation = {"system": RULES, "state": {"points": 0}, "turns": [loop]}
    rival = {"rival": {"model": RIVAL, "system": RULES}}
    return write_protocol(folder, cells, presentation, {"mean": "cell.state.points"}, participants=rival)


def write_long_replies(folder: Path, cells: int, retried: bool) -> Path:
    """Every reply has 4 KB. With `retried`, each is invalid, and is asked for three times."""
    turn = {"name": "essay", "prompt": f"{{{{ scenario.id }}}}. {ESSAY}"}
    more = {}
    if retried:
        turn["answer"] = {"choice": ["J", "F"]}
        more["retries"] = {"attempts": 3, "invalid": True}
    rows = ({"id": f"topic_{number}"} for number in range(cells))
    return write_protocol(folder, cells, {"turns": [turn]}, {"rate": "cell.essay.valid"}, rows, **more)


def write_long_prompts(folder: Path, cells: int) -> Path:
    """Every prompt has 100 KB: a document that is read under four conditions."""
    conditions = {f"c{number}": {"reader": f"reader {number}"} for number in range(4)}
    documents = scenarios(cells // len(conditions))
    rows = ({"id": each["id"], "text": each["entry"] * (100_000 // len(each["entry"]))} for each in documents)
    prompt = f"For {{{{ condition.reader }}}}: {{{{ scenario.text }}}}\n{MOVES}"
    turn = {"name": "read", "prompt": prompt, "answer": {"choice": ["J", "F"]}}
    return write_protocol(folder, cells, {"turns": [turn]}, {"rate": "cell.read.valid"}, rows, conditions=conditions)
