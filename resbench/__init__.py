"""Preregistered behavioural experiments on language models, from one YAML protocol."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from resbench.version import __version__

if TYPE_CHECKING:
    from resbench.analysis.power.estimate import Power
    from resbench.api.doctor import doctor
    from resbench.api.execution import Interrupted, Paused, execute, score
    from resbench.api.new_study import init
    from resbench.api.power import power
    from resbench.api.review import amend, bundle, diff, freeze, verify
    from resbench.api.run import Run, Unwritable, compare, merge, open_run
    from resbench.api.study import Preview, Study, load
    from resbench.engine.doctor.findings import Diagnosis
    from resbench.engine.progress import Progress
    from resbench.problems import InputError, Problem, ResbenchError, UsageError
    from resbench.report.results import Results

__all__ = [
    "Diagnosis",
    "InputError",
    "Interrupted",
    "Paused",
    "Power",
    "Preview",
    "Problem",
    "Progress",
    "ResbenchError",
    "Results",
    "Run",
    "Study",
    "Unwritable",
    "UsageError",
    "__version__",
    "amend",
    "bundle",
    "compare",
    "diff",
    "doctor",
    "execute",
    "freeze",
    "init",
    "load",
    "merge",
    "open_run",
    "power",
    "score",
    "verify",
]

# Each name is imported when it is first used, which keeps `--help` and `validate` quick.
_HOMES = {
    "analysis.power.estimate": ("Power",),
    "api.doctor": ("doctor",),
    "api.execution": ("Interrupted", "Paused", "execute", "score"),
    "api.power": ("power",),
    "api.review": ("amend", "bundle", "diff", "freeze", "verify"),
    "api.run": ("Run", "Unwritable", "compare", "merge", "open_run"),
    "api.new_study": ("init",),
    "api.study": ("Preview", "Study", "load"),
    "engine.doctor.findings": ("Diagnosis",),
    "engine.progress": ("Progress",),
    "problems": ("InputError", "Problem", "ResbenchError", "UsageError"),
    "report.results": ("Results",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"resbench.{module}"), name)
    raise AttributeError(f"module 'resbench' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
