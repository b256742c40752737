"""Reads the headers that say how fast to go."""

from __future__ import annotations

import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from resbench.providers.base import Allowance
from resbench.text import read_duration


def retry_after(headers: Mapping[str, str]) -> float | None:
    if (milliseconds := read_duration(headers.get("retry-after-ms", ""))) is not None:
        return milliseconds / 1000
    hint = headers.get("retry-after", "")
    if (seconds := read_duration(hint)) is not None:
        return seconds
    try:
        return max(parsedate_to_datetime(hint).timestamp() - time.time(), 0)
    except ValueError:
        return None


def allowances(headers: Mapping[str, str]) -> list[Allowance]:
    found = []
    for unit in ("requests", "tokens", "project-tokens"):
        remaining = headers.get(f"x-ratelimit-remaining-{unit}", "")
        # Azure sends -1 and a reset of 0 where it has nothing to say.
        if remaining.isdecimal() and (reset := read_duration(headers.get(f"x-ratelimit-reset-{unit}", ""))):
            found.append(Allowance(unit, int(remaining), reset))
    return found
