"""The images that a study's prompts show."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator, Mapping
from functools import partial

from resbench.expressions import POSITION, Template
from resbench.plan.steps import Step, answer_space, items_of, text_of, value_of, with_options
from resbench.problems import Place
from resbench.protocol.presentation import Loop
from resbench.source.files import MB, Files
from resbench.text import Json, sha256
from resbench.transcript import Image

MAX_BYTES = 5 * MB  # of one image; the least that the large services all take
MAX_SIDE = 8_000  # pixels
MAX_TOTAL_BYTES = 1_000 * MB

_MEDIA_TYPES = {"PNG": "image/png", "JPEG": "image/jpeg", "WEBP": "image/webp", "GIF": "image/gif"}


class Images(Mapping[str, Image]):
    """Reads each image once, and finds it by its path or by its hash."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._by_path: dict[str, Image] = {}
        self._by_hash: dict[str, Image] = {}
        self._total_bytes = 0

    def __getitem__(self, digest: str) -> Image:
        return self._by_hash[digest]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_hash)

    def __len__(self) -> int:
        return len(self._by_hash)

    def at(self, path: str) -> Image:
        """An image that has been loaded, by the path that a prompt gives."""
        return self._by_path[path]

    def load(self, path: str, place: Place) -> Image:
        """Reads and checks the image at a path from the protocol's file."""
        if path in self._by_path:
            return self._by_path[path]
        name = self._files.locate(path, self._files.entry, place)
        data = self._files.read(name, place, MAX_BYTES)
        self._total_bytes += len(data)
        if self._total_bytes > MAX_TOTAL_BYTES:
            message = f"the study's images are past the limit of {MAX_TOTAL_BYTES // MB:,} MB"
            raise place.refuse(message, "use fewer or smaller images")
        digest = sha256(data)
        if digest not in self._by_hash:
            self._by_hash[digest] = Image(digest, _media_type(data, self._files.display(name), place), data)
        self._by_path[path] = self._by_hash[digest]
        return self._by_path[path]


def image_paths(step: Step, scope: Json, loops: Mapping[str, Loop]) -> Iterator[tuple[Template, str]]:
    """Every image that a turn may show in one cell, in any round. Raises `TurnError`."""
    turn = step.turn
    for template in turn.images:
        for seen in _round_scopes(loops[turn.loop], scope) if turn.loop else [scope]:
            if "options" in template.names:
                seen = with_options(seen, turn, answer_space(turn, partial(value_of, scope=seen)))
            if path := text_of(template, seen):
                yield template, path


def _round_scopes(loop: Loop, scope: Json) -> Iterator[Json]:
    if loop.has_live_items:  # the path then reads nothing of the round
        yield scope
        return
    for number, item in enumerate(items_of(loop, scope) or (), 1):
        position = scope[POSITION].in_round(number)
        yield {**scope, loop.name: {"item": item, "number": number}, POSITION: position}


def _media_type(data: bytes, file: str, place: Place) -> str:
    import PIL.Image

    too_large = place.refuse(f"{file} is past the limit of {MAX_SIDE:,} pixels a side", "scale it down")
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            PIL.Image.open(io.BytesIO(data), formats=[*_MEDIA_TYPES]) as image,
        ):
            if max(image.size) > MAX_SIDE:
                raise too_large
            image.verify()
            return _MEDIA_TYPES.get(image.format or "", "image/jpeg")  # a camera's JPEG may open as MPO
    except PIL.Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError, ValueError):
        raise place.refuse(f"{file} is not a whole PNG, JPEG, WebP or GIF image", "save it as one") from None
