"""Everything that `validate` checks in a protocol's own files."""

from __future__ import annotations

from resbench.analysis.dry_run import check_analysis
from resbench.plan.build import build_plan
from resbench.plan.plan import Plan
from resbench.problems import Problems
from resbench.protocol.load import load_protocol
from resbench.source.files import Files


def validated_plan(files: Files) -> Plan:
    problems = Problems()
    protocol = load_protocol(files, problems)
    plan = build_plan(protocol, problems)
    check_analysis(protocol, plan, problems)
    problems.raise_if_any()
    assert plan
    return plan
