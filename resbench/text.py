"""Small helpers for text that people will read, and for the hashes of text."""

from __future__ import annotations

import hashlib
import json
import re
import time
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

Json = dict[str, Any]

# Controls, line separators, direction overrides and lone surrogates: what could steer a terminal or fail to encode.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

_SECONDS_IN = {"ms": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0, "d": 86_400.0}
_AMOUNT = r"(\d+(?:\.\d+)?)"

canonical_json = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode
compact_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def visible(text: str) -> str:
    """The text with each unprintable character written as its escape."""
    return _UNPRINTABLE.sub(lambda match: match.group().encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    """The text with each run of white space as one space."""
    return " ".join(text.split())


def shorten(text: str, width: int = 60) -> str:
    """The text, cut to this width."""
    return text if len(text) <= width else text[: width - 1] + "…"


def as_text(value: object) -> str:
    """A scalar as a protocol would spell it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first items between commas, and how many more there are."""
    names = [shorten(as_text(item)) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """A number with its noun, as '1 call' or '2,000 calls'."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def dollars(amount: float | None) -> str:
    """An amount of money, with enough digits to show a small one."""
    if amount is None:
        return "unknown"
    return f"${amount:,.2f}" if amount >= 1 or amount == 0 else f"${amount:.{4 if amount >= 0.001 else 6}f}"


def unix_lines(text: str) -> str:
    """The text with every line ending as a line feed."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def field_key(name: str) -> str:
    """The spelling under which a table's column is known, whatever its letter case or spacing."""
    return "_".join(unicodedata.normalize("NFC", name.casefold()).split())


def sha256(data: bytes) -> str:
    """The hash of some bytes, in hexadecimal."""
    return hashlib.sha256(data).hexdigest()


def utc_now() -> str:
    """The time, as records store it."""
    seconds, milliseconds = divmod(time.time_ns() // 1_000_000, 1000)
    return f"{_utc_second(seconds)}.{milliseconds:03}Z"


@lru_cache(maxsize=1)
def _utc_second(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))


def rough_tokens(text: str) -> int:
    """A guess at the tokens in a text."""
    return len(text.encode(errors="replace")) // 4 + 1


def read_duration(text: str) -> float | None:
    """Seconds in `90`, `1.5s` or `6m0s`."""
    if re.fullmatch(_AMOUNT, text):
        return float(text)
    if not re.fullmatch(rf"({_AMOUNT}(ms|[smhd]))+", text):
        return None
    return sum(float(amount) * _SECONDS_IN[unit] for amount, unit in re.findall(rf"{_AMOUNT}(ms|[smhd])", text))
