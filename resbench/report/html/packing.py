"""Data for the page's script, compressed into one line: inside the page, or as a file beside it."""

from __future__ import annotations

import base64
import hashlib
import re
import zlib
from dataclasses import dataclass

from resbench.store.encoding import encode_line

_FORMS = (
    re.compile(r'(<script type="text/plain" id="[\w-]+">)([A-Za-z0-9+/=]+)</script>'),
    re.compile(r'(resbenchData\("[\w-]+", ")([A-Za-z0-9+/=]+)"\);'),
)
_STEP = 2**22


@dataclass(frozen=True)
class Pack:
    """A named value. Base64 has no character that could end its element or string, whatever the text inside."""

    name: str
    data: str
    unpacked_size: int

    @staticmethod
    def of(name: str, value: object) -> Pack:
        """Packs anything that JSON can hold."""
        return Pack.of_json(name, encode_line(value))

    @staticmethod
    def of_json(name: str, raw: bytes) -> Pack:
        """Packs a value that is JSON already."""
        return Pack(name, base64.b64encode(zlib.compress(raw, 1)).decode(), len(raw))

    def as_element(self) -> str:
        """The line that holds it inside a page."""
        return f'<script type="text/plain" id="data-{self.name}">{self.data}</script>\n'

    def as_script(self) -> str:
        """The text of a file that hands it to a page."""
        return f'resbenchData("{self.name}", "{self.data}");\n'


def comparable(line: str) -> str:
    """A line of a report, the same on every machine.

    Builds of zlib compress differently, so a packed line stands for the hash of what it holds.
    """
    match = _FORMS[0].fullmatch(line) or _FORMS[1].fullmatch(line)
    if not match:
        return line
    inflater = zlib.decompressobj()
    digest = hashlib.sha256()
    try:
        data = base64.b64decode(match[2], validate=True)
        while piece := inflater.decompress(data, _STEP):
            digest.update(piece)
            data = inflater.unconsumed_tail
    except (ValueError, zlib.error):
        return line
    if not inflater.eof or inflater.unused_data:
        return line
    return f"{match[1]}\n{digest.hexdigest()}"  # no line of a file holds a line break, so none can pass for this
