"""What a local model is asked, and how it says that it cannot do it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from resbench.adapters import ModelRequest

DEFAULT_OUTPUT_LIMIT = 512


class LocalModelError(Exception):
    """The model cannot run this study."""

    def __init__(self, message: str, fix: str) -> None:
        super().__init__(f"{message}; {fix}")
        self.message = message
        self.fix = fix


def _at_the_start(reply: str, is_cut: bool) -> int | None:
    return 0


@dataclass(frozen=True)
class Job:
    """One request, with its settings worked out. Temperature 0 is greedy."""

    request: ModelRequest
    max_tokens: int = DEFAULT_OUTPUT_LIMIT
    temperature: float = 0.0
    seed: str = ""
    is_plain_text: bool = False  # for a base model: no chat template
    scoring_point: Callable[[str, bool], int | None] = _at_the_start  # where in a reply the options are scored
