"""Makes the stored example of today's formats, which test_stored.py opens: python -m tests.trail.make_stored

It stands for what users keep. Once a release has written this format, never make it again: add a folder beside it.
With --shipped it freezes the shipped protocols afresh instead, which is right only while they have had no run.
"""

import contextlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

import resbench
from tests.support import faults
from tests.support.calls import Reply
from tests.support.product import ROOT
from tests.support.server import Server
from tests.trail.study import png, replace_in
from tests.trail.timestamps import TimestampService

STORED = Path(__file__).resolve().parent / "stored" / "format-2"
PROTOCOL = Path("study.yaml")

FILES = {
    "study.yaml": """\
resbench: 1
id: stored
title: Every kind of stored thing
question: Does a model look before it bids?
hypotheses: [{text: It always looks first., predicts: LOOKS}]
primary: [looks]
sample_size: Four lots are enough to store.
notes: The replies come from a stand-in server.
models:
  - {name: claude, provider: anthropic, model: claude-haiku-4-5, request: {max_tokens: 200}, variables: {size: 1}}
participants:
  seller: {model: gpt-5.6-luna, system: "You sell {{ scenario.id }}."}
judges:
  - {name: grader, model: gpt-5.6-terra, system: Be fair.}
request: {max_output_tokens: 200}
seed: 4
scenarios: {file: "lots-*.csv"}
tables:
  prices: {file: prices.csv, key: lot}
conditions:
  calm: {mood: There is time.}
  rushed: {mood: Hurry.}
tools:
  look_up:
    description: Gives the lot's price.
    set: {looked: true}
    returns: "{{ tables.prices[scenario.id].price }}"
presentation:
  state: {looked: false, total: 0, luck: "pick([1, 2, 3])"}
  turns:
    - name: look
      prompt: [{image: lot.png}, "{{ condition.mood }} Inspect {{ scenario.id }}."]
      tools: [look_up]
    - name: round
      each: range(2)
      turns:
        - {name: ask, speaker: seller, prompt: "Price for round {{ round.number }}?", answer: {number: {}}}
        - name: bid
          prompt: "They ask {{ round.ask.answer }}. Bid?"
          answer: {fields: {amount: {number: {min: 0}}, why: {}}}
        - set: {total: state.total + round.bid.answer.amount + state.luck}
    - {name: grade, judge: grader, prompt: "Rate: {{ cell.look.text }}", answer: {choice: [GOOD, POOR]}}
thresholds: {most: 0.75}
metrics:
  looks: {rate: cell.state.looked, note: It called the tool.}
  total: {mean: cell.state.total, by: condition.name}
  bids: {mean: round.bid.answer.amount, over: round}
classifications:
  care:
    - {label: LOOKS, when: looks >= thresholds.most}
    - otherwise: GUESSES
""",
    "lots-1.csv": "id\nvase\nclock\n",
    "lots-2.csv": "id\nrug\nlamp\n",
    "prices.csv": "lot,price\nvase,10\nclock,20\nrug,30\nlamp,40\n",
}


def respond(conversation):
    """Looks the price up, unless it is rushed over the rug."""
    last = conversation.last
    if "Inspect" in last and last != "Hurry. Inspect rug.":
        return Reply(thinking="The price would help.", calls=(("look_up", {}),))
    if last.startswith("Price"):
        return str(len(conversation.system) + conversation.turn)
    if last.endswith("Bid?"):
        return f'{{"amount": {int(last.split()[2].rstrip(".")) - 1}, "why": "A little less."}}'
    return "GOOD" if last.startswith("Rate") else "I have seen it."


def make(server, service):
    for name, text in FILES.items():
        Path(name).write_text(text)
    Path("lot.png").write_bytes(png(128))
    resbench.execute(PROTOCOL, out="pilot", limit=1, yes=True)
    resbench.freeze(PROTOCOL, stamp=service.url)
    shards = [resbench.execute(PROTOCOL, out=f"shard-{n}", shard=f"{n}/2", concurrency=1, yes=True) for n in (1, 2)]
    resbench.merge(shards, "run")
    resbench.execute(PROTOCOL, out="run", stamp=service.url)
    with server.inject(faults.NO_QUOTA, after=24), contextlib.suppress(resbench.Paused):
        resbench.execute(PROTOCOL, out="paused", concurrency=1, yes=True)
    replace_in(PROTOCOL, "most: 0.75", "most: 0.9")
    resbench.amend(PROTOCOL, "A reviewer asked for a higher bar", stamp=service.url)
    resbench.execute(PROTOCOL, out="run")
    shutil.copy(service.root, "service-root.pem")


def make_stored():
    with tempfile.TemporaryDirectory() as study, tempfile.TemporaryDirectory() as signer:
        with Server(respond) as server, TimestampService(Path(signer)) as service, contextlib.chdir(study):
            os.environ.update(server.env() | server.env("anthropic"))
            make(server, service)
        shutil.rmtree(STORED, ignore_errors=True)
        shutil.copytree(study, STORED, ignore=shutil.ignore_patterns(".lock", "pilot", "report.*"))


def freeze_shipped():
    """In a copy, so that no run in the checkout is listed."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for protocol in sorted((ROOT / "protocols").glob("*.yaml")):
            copy = resbench.init(protocol.stem, protocol)
            shutil.copy(protocol, copy)
            shutil.copy(resbench.freeze(copy).file, protocol.with_suffix(".lock"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as state:
        os.environ["XDG_STATE_HOME"] = state
        (freeze_shipped if sys.argv[1:] == ["--shipped"] else make_stored)()
