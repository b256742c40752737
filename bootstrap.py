"""Runs resbench or its tests from a fresh clone, after installing what they need into .venv.

python3 bootstrap.py test [PYTEST OPTIONS]
python3 bootstrap.py COMMAND [OPTIONS]        any resbench command
"""

import compileall
import hashlib
import os
import re
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TESTED_TORCH = "torch==2.13.0"
SIGNS_OF_EXTRAS = {
    "local": r"\blocal/|provider: *local\b",
    "anthropic": r"\b(bedrock|vertex|foundry)/|provider: *(bedrock|vertex|foundry)\b",
    "parquet": r"\.parquet\b",
}


def install(extras: list[str]) -> None:
    recipe = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamps = [VENV / f"installed-{name}" for name in ("base", *extras)]
    if all(stamp.exists() and stamp.read_text() == recipe for stamp in stamps):
        return
    print(f"Installing into {VENV}. This takes a few minutes, once.", file=sys.stderr)
    if not stamps[0].exists():
        venv.create(VENV, with_pip=True)
    wanted = ["--editable", f".[{','.join(extras)}]" if extras else ".", *([TESTED_TORCH] if "local" in extras else [])]
    if subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", *wanted], cwd=ROOT, stdout=sys.stderr):
        sys.exit("The installation failed; pip's message is above.")
    compileall.compile_dir(ROOT / "resbench", quiet=1)  # pip leaves an editable package uncompiled
    for stamp in stamps:
        stamp.write_text(recipe)


def extras_for(arguments: list[str]) -> list[str]:
    """The extras that the command's options or protocols call for."""
    protocols = [Path(argument) for argument in arguments if argument.endswith((".yaml", ".yml"))]
    texts = [path.read_text(encoding="utf-8", errors="replace") for path in protocols if path.is_file()]
    mentioned = "\n".join([*arguments, *texts])
    return [extra for extra, sign in SIGNS_OF_EXTRAS.items() if re.search(sign, mentioned)]


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("resbench needs Python 3.11 or later.")
    if arguments[:1] == ["test"]:
        install(["anthropic", "dev", "local"])
        os.chdir(ROOT)
        command = [str(PYTHON), "-m", "pytest", "--numprocesses", "3", *arguments[1:]]
    else:
        install(extras_for(arguments))
        command = [str(PYTHON), "-m", "resbench", *arguments]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)  # so that Ctrl-C and the exit code are the command's own


if __name__ == "__main__":
    main(sys.argv[1:])
