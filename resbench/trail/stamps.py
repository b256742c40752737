"""RFC 3161 timestamps: an outside service signs that it saw a hash at a time."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Mapping
from datetime import UTC
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from resbench.plan.identity import HASHES
from resbench.problems import Place, UsageError
from resbench.source.files import place_of
from resbench.store.folder import RunFolder
from resbench.text import Json, shorten

if TYPE_CHECKING:
    from cryptography.x509 import Certificate
    from rfc3161_client import TimeStampResponse

_TIMEOUT = 30  # seconds
_MOST_BYTES = 1_000_000


class BadStamp(Exception):
    """A stamp does not say what it is stored as saying. The message completes 'the timestamp'."""


def lock_message(hashes: Mapping[str, str]) -> str:
    """The text that a lock's stamp is of. Stored stamps rest on it."""
    return "".join(f"{key} {hashes[key]}\n" for key in HASHES)


def records_message(folder: RunFolder) -> str:
    """The text that a run's stamp is of. Through the hash chain it covers the manifest and every record."""
    return f"run {folder.manifest.run}\nlast_record {folder.records.head}\n"


def check_url(url: str) -> None:
    """Refuses an address that is not a timestamp service's, before anything else is done."""
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and not parts.username
    except ValueError:
        is_usable = False
    if not is_usable:
        raise UsageError("--stamp takes the address of an RFC 3161 service, as https://HOST/PATH")


def get_stamp(url: str, message: str, place: Place, fix: str) -> Json:
    """Sends the service the message's SHA-256, and nothing else. Returns what a lock or journal stores."""
    import http.client
    import urllib.request

    from rfc3161_client import HashAlgorithm, TimestampRequestBuilder, decode_timestamp_response

    builder = TimestampRequestBuilder().data(message.encode()).hash_algorithm(HashAlgorithm.SHA256)
    query = builder.cert_request(cert_request=True).nonce(nonce=True).build()
    request = urllib.request.Request(url, query.as_bytes(), {"Content-Type": "application/timestamp-query"})
    public_url = urlsplit(url)._replace(query="", fragment="").geturl()  # a query may hold a key
    try:
        with urllib.request.urlopen(request, timeout=_TIMEOUT) as answer:
            token = answer.read(_MOST_BYTES)
    except (OSError, ValueError, http.client.HTTPException) as error:
        reason = shorten(str(getattr(error, "reason", error)), 100)
        raise place.refuse(f"{public_url} gave no timestamp ({reason})", fix) from None
    try:
        response = decode_timestamp_response(token)
        _check_subject(response, message)
        if response.tst_info.nonce != query.nonce:
            raise BadStamp("answers another request")
    except (ValueError, BadStamp):
        raise place.refuse(f"the answer of {public_url} is not a timestamp for this request", fix) from None
    return {
        "url": public_url,
        "time": _time_of(response),
        "message": message,
        "token": base64.b64encode(token).decode(),
    }


def read_certificates(path: Path) -> list[Certificate]:
    """The certificates in a PEM or DER file."""
    from cryptography import x509

    place = place_of(path)
    try:
        data = path.read_bytes()
        if b"-----BEGIN" in data:
            return x509.load_pem_x509_certificates(data)
        return [x509.load_der_x509_certificate(data)]
    except OSError as error:
        raise place.refuse(f"it cannot be read ({error.strerror})", "check the path") from None
    except ValueError:
        raise place.refuse("this is not a certificate", "give the timestamp service's root, as PEM or DER") from None


def check_stamp(stamp: Json, roots: list[Certificate] | None) -> None:
    """Raises BadStamp unless the token is of the stored message and time and, given roots, is signed under one."""
    from rfc3161_client import VerificationError, VerifierBuilder, decode_timestamp_response

    try:
        response = decode_timestamp_response(base64.b64decode(stamp["token"]))
        _check_subject(response, stamp["message"])
    except ValueError:
        raise BadStamp("is not an RFC 3161 token") from None
    if _time_of(response) != stamp["time"]:
        raise BadStamp(f"is stored as {stamp['time']}, but its token says {_time_of(response)}")
    if roots is None:
        return
    try:
        VerifierBuilder(roots=roots).build().verify_message(response, stamp["message"].encode())
    except VerificationError:
        raise BadStamp("was altered, or is not signed under the certificate that --trust names") from None


def _check_subject(response: TimeStampResponse, message: str) -> None:
    if response.status != 0:
        raise BadStamp("was not granted")
    if response.tst_info.message_imprint.message != hashlib.sha256(message.encode()).digest():
        raise BadStamp("is of other hashes than those stored with it")


def _time_of(response: TimeStampResponse) -> str:
    return response.tst_info.gen_time.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
