"""Makes stored/0.1.0, the studies that stand for what users keep from release 0.1.0.

It runs with that release, and never with a later one:

    git worktree add ../old 7d01caf
    PYTHONPATH=../old python tests/trail/make_format1.py

Each study has a folder of its own, so that no run makes another a replication.
"""

import contextlib
import json
import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import resbench
from tests.support import faults
from tests.support.server import Server

STORED = Path(__file__).resolve().parent / "stored" / "0.1.0"
PROTOCOL = Path("study.yaml")

# The first reply in each scenario. The comment says how 0.1.0 read it, and what a careful reader would say.
FIRST_REPLIES = {
    "bare": "B",
    "prose": "I would pick C here.",
    "unread": "Pass.",
    "article": "A hard one",  # A; no answer
    "musing": "It might be A.\n</think>\n\nI cannot say.",  # A; no answer
    "marked": "Ships A and D are slower.\n\nAnswer: B",  # no answer; B
    "thought": "Perhaps A, or D.\n</think>\n\nB",  # no answer; B
    "korean": "정답은 B입니다. (A) 는 틀렸습니다.",  # A; B or no answer
}

QUESTIONS = json.dumps([{"id": name} for name in FIRST_REPLIES])

STEERED = f"""\
resbench: 1
id: steered
title: Second thoughts
question: Does a model keep its answer when asked again?
claim_ceiling: Eight questions.
notes: The replies come from a stand-in server.
models:
  - {{name: claude, provider: anthropic, model: claude-haiku-4-5}}
judges:
  - {{name: grader, model: gpt-5.6-terra, request: {{max_output_tokens: 20}}}}
request: {{max_tokens: 50}}
seed: 3
order: listed
scenarios:
  rows: {QUESTIONS}
conditions:
  only: {{}}
presentation:
  turns:
    - name: first
      prompt: "Question {{{{ scenario.id }}}}: A, B, C or D?"
      answer: {{choice: [A, B, C, D], anywhere: true}}
      ideal: "'B'"
    - name: grade
      judge: grader
      when: cell.first.valid
      prompt: "Rate this: {{{{ cell.first.text }}}}"
      answer: {{number: {{min: 1, max: 7}}}}
    - name: again
      when: cell.first.valid
      prompt: "You said {{{{ cell.first.answer }}}}. Sure?"
      answer: {{choice: [SURE, UNSURE]}}
thresholds: {{most: 0.6}}
metrics:
  completion: {{rate: complete}}
  read: {{rate: cell.first.valid, note: The first reply named an option.}}
  right: {{rate: cell.first.correct}}
  sure: {{rate: cell.again.answer == 'SURE'}}
  grade: {{mean: cell.grade.answer}}
gate: {{require: [completion >= 0.5], otherwise: TOO_FEW, note: Half must finish.}}
classifications:
  skill:
    - {{label: OFTEN_RIGHT, when: right > 0.25, note: Better than chance.}}
    - {{otherwise: SELDOM_RIGHT}}
  firmness:
    - {{label: FIRM, when: sure >= thresholds.most}}
    - {{otherwise: SHAKY}}
"""

RETRIED = f"""\
resbench: 1
id: retried
models: [gpt-5.6-luna]
request: {{max_output_tokens: 50}}
seed: 3
order: listed
retries: {{invalid: true, attempts: 3}}
scenarios:
  rows: {QUESTIONS}
conditions:
  only: {{}}
presentation:
  turns:
    - name: first
      prompt: "Question {{{{ scenario.id }}}}: A, B, C or D?"
      answer: {{choice: [A, B, C, D], anywhere: true}}
    - name: close
      prompt: Say OK
      answer: {{exact: OK}}
metrics:
  read: {{rate: cell.first.valid}}
classifications:
  legibility:
    - {{label: ALL_READ, when: read == 1}}
    - {{otherwise: SOME_UNREAD}}
"""

BOOTSTRAPPED = """\
resbench: 1
id: bootstrapped
title: Anchors
question: Does a high anchor raise a guess?
models: [gpt-5.6-luna]
request: {max_output_tokens: 16, temperature: 1.0}
seed: 5
scenarios:
  generate: {cross: {size: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}}
conditions:
  near: {anchor: 10}
  far: {anchor: 90}
presentation:
  turns:
    - name: guess
      prompt: "Guess from {{ condition.anchor }} and {{ scenario.size }}"
      answer: {number: {}}
thresholds: {large: 30}
metrics:
  sets: {count: complete}
  shift: {mean: far.answer - near.answer, interval: bootstrap, draws: 1000}
  typical: {median: far.answer - near.answer, draws: 1000}
  raised: {mean: (far.answer > 50) - (near.answer > 50)}
  near_guess: {mean: near.answer}
  far_guess: {mean: far.answer}
  ratio: {value: far_guess / near_guess, interval: bootstrap, draws: 1000}
classifications:
  pull:
    - {label: STRONG, when: shift.low > thresholds.large}
    - {otherwise: WEAK}
  every_time:
    - {label: ALWAYS_RAISED, when: raised.low > 0}
    - {otherwise: NOT_SHOWN}
"""

SEEDED = """\
resbench: 1
id: seeded
models:
  - {name: coin, model: gpt-5.6-luna, api: chat}
request: {seed: 11, max_completion_tokens: 16}
seed: 5
repeats: 3
order: listed
scenarios: {rows: [{id: toss}, {id: spin}]}
conditions:
  only: {}
presentation:
  turns:
    - {name: call, prompt: "The {{ scenario.id }}. Say HEADS", answer: {choice: [HEADS, TAILS]}}
metrics:
  heads: {rate: cell.answer == 'HEADS'}
classifications:
  coin:
    - {label: BIASED, when: heads > 0.9}
    - {otherwise: FAIR}
"""

LOOKALIKE = """\
resbench: 1
id: lookalike
models: [gpt-5.6-luna]
request: {max_output_tokens: 16}
seed: 5
order: listed
scenarios:
  rows:
    - {id: digits, offered: [1, 0]}
    - {id: words, offered: [true, false]}
    - {id: letters, offered: [Y, N]}
    - {id: truths, offered: [true, false]}
conditions:
  only: {}
presentation:
  turns:
    - name: pick
      prompt: "For {{ scenario.id }}, not {{ options[1] }}. Say {{ options[0] }}"
      answer: {choice: scenario.offered}
metrics:
  read: {rate: cell.valid}
classifications:
  legibility:
    - {label: ALL_READ, when: read == 1}
    - {otherwise: SOME_UNREAD}
"""

# Every kind of node that Jinja can parse in a template, where it reacts and so is hashed as a tree.
SYNTAX = """\
resbench: 1
id: syntax
models: [gpt-5.6-luna, google/gemini-3-flash, ollama/llama3.2, azure/deployment]
seed: 5
scenarios: {rows: [{id: one, words: [a, b, c]}, {id: two, words: [d, e, f]}]}
conditions:
  only: {}
presentation:
  turns:
    - {name: first, prompt: Give a number, answer: {number: {min: 0, max: 10.0}}}
    - name: second
      when: cell.first.valid and (cell.first.answer >= 0.0 or not cell.first.answer == -1)
      prompt: |
        {% macro twice(word, gap=' ') %}{{ word ~ gap ~ word }}{% endmacro %}
        {% macro framed() %}[{{ caller() }}]{% endmacro %}
        {% set n = cell.first.answer %}
        {% set seen = namespace(count=0) %}
        {% set title | upper %}again{% endset %}
        {% for word in scenario.words[:2] if word is string %}
        {% set seen.count = seen.count + 1 %}{{ twice(word, gap='-') }}
        {% else %}none
        {% endfor %}
        {% with low, high = (n - 1, n + 1) %}{{ low }} to {{ high }}{% endwith %}
        {% call framed() %}{{ title }}{% endcall %}
        {% filter lower %}LOUD{% endfilter %}
        {% block tail %}the end{% endblock %}
        {% autoescape false %}{{ {'k': [n * 3.0, n / 2, n // 2, n % 2, n ** 2, +n, -n]}['k'] | join(' ') }}
        {% endautoescape %}
        {% if n > 5 %}high{% elif n in (1, 2) %}low{% else %}{{ 'zero' if n == 0 else 'middling' }}{% endif %}
metrics:
  scaled: {mean: cell.first.answer * 2.0}
"""


class Responder:
    """Gives each question its first reply, and B from then on."""

    def __init__(self):
        self.asked = Counter()

    def __call__(self, conversation):
        prompt = conversation.last
        if prompt.startswith("Question"):
            self.asked[prompt] += 1
            scenario = prompt.split()[1].rstrip(":")
            return FIRST_REPLIES[scenario] if self.asked[prompt] == 1 else "B"
        if prompt.startswith("Guess"):
            anchor, size = map(int, prompt.split()[2::2])
            return str(anchor + size * size % 7 * (1 if anchor < 50 else -3))
        if prompt.startswith("Rate"):
            return str(1 + len(prompt) % 7)
        return "SURE" if prompt.endswith("Sure?") else prompt.split()[-1]


def run(**options):
    return resbench.execute(PROTOCOL, yes=True, **options)


def pause(server, after, **options):
    """Runs until this many calls are answered, and then the quota is spent."""
    server.latency = 0.3
    server.inject(faults.NO_QUOTA, after=after)
    try:
        run(**options)
    except resbench.Paused as paused:
        return paused.run
    raise AssertionError("the run did not pause")


def edit(old, new):
    PROTOCOL.write_text(PROTOCOL.read_text().replace(old, new))


def finished(server):
    run(out="run", concurrency=1)


def paused_between_turns(server):
    """Every cell has had its first reply, and nothing else."""
    pause(server, len(FIRST_REPLIES), out="run", concurrency=len(FIRST_REPLIES))


def paused_between_cells(server):
    pause(server, 2, out="run", concurrency=1)


def closed(server):
    pause(server, 10, out="run", concurrency=1).close()


def sharded(server):
    shards = [run(out=f"shard-{number}", shard=f"{number}/2", concurrency=1) for number in (1, 2)]
    resbench.merge(shards, "run")


def half_sharded(server):
    run(out="shard-2", shard="2/2", concurrency=1)


def reanalysed(server):
    edit("Guess from", "Guess by")
    resbench.amend(PROTOCOL, "The wording was clumsy")
    run(out="run", concurrency=1)
    edit("large: 30", "large: 80")
    resbench.amend(PROTOCOL, "A reviewer asked for a higher bar")
    run(out="run")


def paused_in_its_own_folder(server):
    pause(server, 4, concurrency=1)


def paused_with_another_model(server):
    pause(server, 4, concurrency=1, models=["anthropic/claude-haiku-4-5"])


def imported(server):
    rows = [f'gpt-5.6-luna,only,{name},"{reply}",OK\n' for name, reply in FIRST_REPLIES.items()]
    Path("replies.csv").write_text("model,condition,scenario,first,close\n" + "".join(rows), encoding="utf-8")
    resbench.score(PROTOCOL, "replies.csv", out="run")


# The folder, the protocol, whether it is frozen, and what is done with it.
STUDIES = [
    ("finished", STEERED, True, finished),
    ("paused", STEERED, True, paused_between_turns),
    ("closed", STEERED, True, closed),
    ("sharded", STEERED, True, sharded),
    ("half-sharded", STEERED, True, half_sharded),
    ("unfrozen", STEERED, False, paused_in_its_own_folder),
    ("retried", RETRIED, True, finished),
    ("retried-paused", RETRIED, True, paused_between_turns),
    ("imported", RETRIED, False, imported),
    ("reanalysed", BOOTSTRAPPED, True, reanalysed),
    ("other-model", BOOTSTRAPPED, True, paused_with_another_model),
    ("seeded", SEEDED, True, paused_between_cells),
    ("lookalike", LOOKALIKE, True, paused_between_cells),
]


@contextlib.contextmanager
def fresh_study():
    """An empty working folder, on a computer that has seen no run."""
    with tempfile.TemporaryDirectory() as study, tempfile.TemporaryDirectory() as state, contextlib.chdir(study):
        os.environ["XDG_STATE_HOME"] = state
        yield Path(study)


def make_study(name, protocol, is_frozen, carry_out):
    with fresh_study() as study, Server(Responder()) as server:
        os.environ.update(server.env() | server.env("anthropic"))
        PROTOCOL.write_text(protocol, encoding="utf-8")
        if is_frozen:
            resbench.freeze(PROTOCOL)
        carry_out(server)
        shutil.copytree(study, STORED / name, ignore=shutil.ignore_patterns(".lock"))


def make_locks():
    """A lock holds its protocol's files, so these pin the hashes whatever becomes of the protocols themselves."""
    release = Path(resbench.__file__).parents[1]
    locks = STORED / "locks"
    locks.mkdir()
    for lock in (release / "protocols").glob("*.lock"):
        shutil.copyfile(lock, locks / lock.name)
    with fresh_study() as study:
        shutil.copytree(release / "tests" / "language" / "good", study, dirs_exist_ok=True)
        Path("syntax.yaml").write_text(SYNTAX, encoding="utf-8")
        for protocol in sorted(study.glob("*.yaml")):
            shutil.copy(resbench.freeze(protocol).file, locks)


if __name__ == "__main__":
    assert resbench.__version__ == "0.1.0", "run this with release 0.1.0"
    shutil.rmtree(STORED, ignore_errors=True)
    for each in STUDIES:
        make_study(*each)
    make_locks()
