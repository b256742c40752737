import os
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

import resbench
from resbench.cli import cli as commands
from tests.reports.studies import scored
from tests.support import faults
from tests.support.product import COMMAND, cli, need, obedient, results, small_protocol, start, write_protocol

# Each has one place where the wrong thing goes.
USES = [
    *("validate {}", "plan {}", "describe {}", "freeze {}", "amend {} --reason why", "power {} --assume *=0.5"),
    *("execute {} --model simulated/ideal", "score {} answers.csv --out new", "score study.yaml {} --out new"),
    *("diff {} study.yaml", "diff study.yaml {}", "power study.yaml --like {}"),
    *("report {}", "verify {}", "export {} --to cells.csv", "compare run {}", "merge {} --out new"),
]
WRONG = ["absent", "folder", "binary.yaml", "empty.yaml", "run/results.json", "empty.yaml/below", "n" * 300, "hollow"]


@pytest.fixture
def clutter():
    scored()
    Path("folder").mkdir()
    Path("hollow").mkdir()
    Path("hollow/manifest.json").write_text("[]")
    Path("binary.yaml").write_bytes(bytes(range(255, -1, -1)))
    Path("empty.yaml").touch()


@pytest.mark.parametrize("use", USES)
def test_a_wrong_path_or_kind_of_file_is_named(use, clutter):
    for path in WRONG:
        outcome = cli(*use.format(path).split(), code=1)
        assert path.partition("/")[0][:50] in outcome.err
        assert not outcome.out


@pytest.mark.parametrize(
    "use",
    [
        "init {}",
        "execute study.yaml --model simulated/ideal --out {}",
        "score study.yaml answers.csv --out {}",
        "export run --to {}/cells.csv",
    ],
)
def test_a_file_in_the_way_is_named_and_kept(use, clutter):
    for path in ("empty.yaml", "empty.yaml/below"):
        assert "empty.yaml" in cli(*use.format(path).split(), code=1).err
    assert Path("empty.yaml").read_bytes() == b""


def test_wrong_usage_points_at_the_commands_own_help():
    assert "resbench export --help" in cli("export", scored(), "--to", "cells.xlsx", code=2).err
    assert "not both" in cli("report", "run", "--peek", "--close", code=2).err


def test_problems_are_json_on_request():
    assert cli("report", "absent", "--json", code=1).json["problems"][0]["file"].startswith("absent")


def test_every_command_is_listed_and_has_an_example():
    overview = cli("--help").out
    for name in commands.commands:
        assert f"\n  {name} " in overview
        assert f"resbench {name}" in cli(name, "-h").out.partition("Example")[2]
    assert cli("--version").out == f"resbench {resbench.__version__}\n"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("exe", "plain,execute"), ("execute a --sh", "plain,--shard"), ("init a --from act", "plain,actor_role")],
)
def test_shell_completion(typed, offered):
    asked = {"_RESBENCH_COMPLETE": "bash_complete", "COMP_WORDS": f"resbench {typed}"}
    asked["COMP_CWORD"] = str(len(typed.split()))
    assert CliRunner().invoke(commands, prog_name="resbench", env=asked).stdout.split() == [offered]


def test_report_on_a_live_run_shows_progress_and_disturbs_nothing(server):
    server.responder = obedient
    hold = faults.Hold()
    server.inject(hold, when=lambda said: "This is s3" in said.last, times=1)
    with start(
        "execute", write_protocol(small_protocol(order="listed")), "--out", "run", "--concurrency", 1
    ) as process:
        try:
            server.wait_until(lambda: any("This is s3" in call.conversation.last for call in server.calls))
            outcome = cli("report", "run")
            refusals = [cli("report", "run", option, code=1).err for option in ("--peek", "--close")]
        finally:
            hold.release()
        process.communicate()
    assert "Incomplete: 3 of 12 cells" in outcome.out
    assert all("another resbench process" in text for text in (outcome.err, *refusals))
    assert (process.returncode, results("run")["deviations"]) == (0, [])


def test_a_read_only_run_can_be_read_in_every_way():
    scored()
    command = COMMAND
    if os.geteuid() == 0:  # root ignores permissions, unless it gives that up
        need(shutil.which("setpriv"), "setpriv")
        command = ["setpriv", "--bounding-set=-dac_override", *COMMAND]
    Path("run").chmod(0o555)
    uses = ("report run", "report run --peek", "export run --to cells.csv --peek", "verify run")
    done = [subprocess.run([*command, *use.split()], capture_output=True, text=True, check=True) for use in uses]
    Path("run").chmod(0o755)
    assert "HIGH" in done[0].stdout
    assert "read-only" in done[0].stderr


def test_an_imported_run_claims_no_calls_or_tokens(server):
    usage = results(scored())["usage"]
    assert [usage[key] for key in ("calls", "input_tokens", "output_tokens", "cost")] == [None] * 4
    assert "Tokens in" not in Path("run/report.md").read_text(encoding="utf-8")
    server.responder = obedient
    scored({("s0", "plain"): None}, out="part", code=3)
    assert "include imported replies" in cli("execute", "study.yaml", "--out", "part").out
    assert results("part")["usage"]["input_tokens"] > 0


def test_a_rehearsal_is_not_warned_of_the_stock_reply_that_stands_in_for_free_text():
    protocol = small_protocol(8)
    del protocol["presentation"]["turns"][0]["answer"]
    shown = cli("execute", write_protocol(protocol), "--model", "simulated/first", "--out", "run").out
    assert "valid answers to 'pick' are RED" in shown
    assert "valid answers to 'setup'" not in shown


def test_a_small_pilot_is_not_said_to_have_seen_nothing(server):
    server.responder = obedient
    protocol = small_protocol(201, conditions={"plain": {"tone": "Hello."}})
    protocol["metrics"]["both"] = {"rate": "plain.correct"}
    path = write_protocol(protocol)
    cli("execute", path, "--limit", 1)
    cli("freeze", path)
    cli("execute", path, "--out", "run", "--yes")
    assert results("run")["preregistration"]["why"].endswith("which saw under 1% of its cells.")
