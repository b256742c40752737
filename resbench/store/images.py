"""Keeps images out of stored requests. The run's copy of the study has each one, and a record refers to its hash."""

from __future__ import annotations

import copy
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any

from resbench.adapters.bodies import base64_of
from resbench.text import Json
from resbench.transcript import Image

Path = list[str | int]
Cuts = list[tuple[Path, str]]  # each string that ended in an image, and that image's hash

_base64 = lru_cache(maxsize=16)(base64_of)


def cut_images(request: Json, images: Collection[Image]) -> tuple[Json, Cuts | None]:
    """A copy of a request without the base64 of these images, and where it was."""
    cuts: Cuts = []
    encoded = {image.sha256: _base64(image) for image in images}

    def without_images(value: Any, path: Path) -> Any:
        if isinstance(value, dict):
            return {key: without_images(item, [*path, key]) for key, item in value.items()}
        if isinstance(value, list):
            return [without_images(item, [*path, index]) for index, item in enumerate(value)]
        if isinstance(value, str):
            for sha256, text in encoded.items():
                if value.endswith(text):
                    cuts.append((path, sha256))
                    return value.removesuffix(text)
        return value

    return without_images(request, []), cuts or None


def restore_images(request: Json, cuts: Cuts, images: Mapping[str, Image]) -> Json:
    """The request that `cut_images` was given. Raises ValueError if a cut names no string, or no image."""
    request = copy.deepcopy(request)
    for path, sha256 in cuts:
        try:
            holder: Any = request
            for key in path[:-1]:
                holder = holder[key]
            holder[path[-1]] += _base64(images[sha256])
        except (LookupError, TypeError):
            raise ValueError(f"the request refers to the image {sha256}, which does not fit it") from None
    return request
