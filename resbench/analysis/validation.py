"""Everything that `validate` checks in a protocol's own files."""

from __future__ import annotations

from contextlib import suppress

from resbench.analysis.dry_run import check_analysis
from resbench.analysis.optional_turns import check_optional_turns
from resbench.plan.build import build_plan
from resbench.plan.plan import Plan
from resbench.problems import InputError, Problem, Problems
from resbench.protocol.conventions import TODAY, Conventions
from resbench.protocol.load import load_protocol
from resbench.protocol.model import Protocol
from resbench.source.files import Files
from resbench.version import SINCE_0_2


def checked_plan(files: Files, conventions: Conventions = TODAY) -> tuple[Plan, list[Problem]]:
    """The plan, and its faults that only later versions refuse. Any other problem raises InputError, with them all."""
    problems = Problems()
    plan = _check(files, conventions, problems)
    if len(problems):
        problems.raise_if_any()
    assert plan
    return plan, sorted(problems, key=lambda problem: (problem.file, problem.line))


def newer_refusals(protocol: Protocol) -> list[Problem]:
    """The faults of a stored protocol that only later versions refuse. Files are named from the study's root."""
    files = Files(protocol.files.entry, "", protocol.files.contents.get, protocol.files.contents.keys)
    problems = Problems()
    with suppress(InputError):
        _check(files, protocol.conventions, problems)
    return [problem for problem in problems if problem.since]


def _check(files: Files, conventions: Conventions, problems: Problems) -> Plan | None:
    protocol = load_protocol(files, problems, conventions=conventions)
    plan = build_plan(protocol, problems)
    check_analysis(protocol, plan, problems)
    check_optional_turns(protocol, problems)
    if plan and conventions.merges_equal_steps and plan.rendering.has_lookalike_steps:
        message = "release 0.1.0 took options such as [1, 0] for [true, false], so some cells get another's options"
        problems.add(protocol.place, message, "`resbench amend` gives each its own", since=SINCE_0_2)
    return plan
