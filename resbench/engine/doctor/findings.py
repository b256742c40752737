"""What `doctor` reports."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Verdict = Literal["works", "ignored", "fails", "untested"]


@dataclass(frozen=True)
class Finding:
    """The result of one check. Where there is a `fix`, the study will not run as it is written."""

    check: str
    verdict: Verdict
    detail: str
    fix: str = ""


@dataclass(frozen=True)
class Checkup:
    """What was found about one model, partner or judge."""

    name: str
    role: str
    provider: str
    address: str | None  # None in this process, or if there is none
    findings: list[Finding]


@dataclass(frozen=True)
class Diagnosis:
    """The result of `doctor`, and what its calls cost in USD, which is None if a price is unknown."""

    checkups: list[Checkup]
    calls: int
    cost: float | None

    @property
    def is_ready(self) -> bool:
        """Whether nothing needs to change."""
        return not any(finding.fix for checkup in self.checkups for finding in checkup.findings)
