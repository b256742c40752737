"""How the operator wants a run carried out. None of it is part of the study."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from resbench.problems import UsageError
from resbench.text import read_duration


def _duration_from_environment(name: str) -> float | None:
    text = os.environ.get(name, "").strip()
    if not text:
        return None
    seconds = read_duration(text)
    if not seconds:
        raise UsageError(f"{name} must be a duration, such as 90s or 5m")
    return seconds


@dataclass(frozen=True)
class RunOptions:
    """The options of one `execute`, from its arguments and the environment."""

    concurrency: int | None = None
    deadline: float | None = None  # on the monotonic clock
    batch: bool = False
    unasked_limit: float | None = None  # USD that one session may spend with nobody having agreed
    timeout: float | None = field(default_factory=lambda: _duration_from_environment("RESBENCH_TIMEOUT"))
    patience: float = field(default_factory=lambda: _duration_from_environment("RESBENCH_PATIENCE") or 180)

    def time_limit(self, output_limit: int | None) -> float:
        """The seconds that one call may take. It is generous, because a call that is cut off is billed and redrawn."""
        if self.timeout:
            return self.timeout
        if output_limit:
            return min(120 + output_limit / 5, 1800)
        return 900
