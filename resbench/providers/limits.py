"""Reads the headers that say how fast to go."""

from __future__ import annotations

import time
from collections.abc import Mapping
from datetime import datetime
from email.utils import parsedate_to_datetime

from resbench.providers.base import Allowance
from resbench.text import read_duration

_LONGEST_WINDOW = 60.0  # seconds; Anthropic's limits are for a minute, whatever this machine's clock says


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks its caller to wait."""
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
    """What is left of each rate limit that the headers describe."""
    found = []
    for unit in ("requests", "tokens", "project-tokens"):
        if remaining := headers.get(f"x-ratelimit-remaining-{unit}"):
            reset = read_duration(headers.get(f"x-ratelimit-reset-{unit}", ""))
        elif remaining := headers.get(f"anthropic-ratelimit-{unit}-remaining"):
            reset = _seconds_until(headers.get(f"anthropic-ratelimit-{unit}-reset", ""))
        else:
            continue
        # Azure sends -1 and a reset of 0 where it has nothing to say.
        if remaining.isdecimal() and reset:
            found.append(Allowance(unit, int(remaining), reset))
    return found


def _seconds_until(moment: str) -> float | None:
    try:
        seconds = datetime.fromisoformat(moment).timestamp() - time.time()
    except ValueError:
        return None
    return min(max(seconds, 0), _LONGEST_WINDOW)
