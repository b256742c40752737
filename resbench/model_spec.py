"""A model as a protocol names it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from resbench.adapters.services import IN_PROCESS, Api
from resbench.text import Json

OUTPUT_LIMITS = ("max_output_tokens", "max_completion_tokens", "max_tokens")


@dataclass(frozen=True)
class ModelSpec:
    name: str
    provider: str
    model: str
    api: Api
    history: Literal["resend", "previous_response_id"]
    request: Json
    revision: str | None = None

    @property
    def chains(self) -> bool:
        return self.history == "previous_response_id" and self.provider not in IN_PROCESS

    @cached_property
    def output_limit(self) -> int | None:
        return next((self.request[key] for key in OUTPUT_LIMITS if type(self.request.get(key)) is int), None)
