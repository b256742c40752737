"""How the operator wants a run carried out. None of it is part of the study."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from resbench.model_spec import ModelSpec
from resbench.problems import UsageError
from resbench.text import read_duration


def _duration_from_environment(name: str) -> float | None:
    if not (text := os.environ.get(name, "").strip()):
        return None
    if not (seconds := read_duration(text)):
        raise UsageError(f"{name} must be a duration, such as 90s or 5m")
    return seconds


@dataclass(frozen=True)
class Settings:
    concurrency: int | None = None
    deadline: float | None = None  # on the monotonic clock
    batch: bool = False
    unasked_limit: float | None = None  # USD that one sitting may spend with nobody having agreed
    timeout: float | None = field(default_factory=lambda: _duration_from_environment("RESBENCH_TIMEOUT"))
    patience: float = field(default_factory=lambda: _duration_from_environment("RESBENCH_PATIENCE") or 180)

    def timeout_for(self, model: ModelSpec) -> float:
        """Generous, because a call that is cut off is billed and drawn again."""
        if model.provider == "local":
            return 7200
        return self.timeout or (min(120 + model.output_limit / 5, 1800) if model.output_limit else 900)
