"""The pictures that go with a prompt."""

import base64
from pathlib import Path
from typing import NamedTuple

from deputize.errors import DeputizeError
from deputize.limits import MIB

_LARGEST = 5 * MIB
_TYPES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}


class Image(NamedTuple):
    media_type: str
    data: str
    """In base64."""


def read_image(path: Path) -> Image:
    if (kind := _TYPES.get(path.suffix.lower())) is None:
        raise DeputizeError(
            f"{path} is not an image that models take.", "Give a PNG, JPEG, GIF or WebP file."
        )
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST + 1)
    except OSError as error:
        raise DeputizeError(f"{path} cannot be read ({error.strerror}).", "Check its path.") from error
    if len(content) > _LARGEST:
        raise DeputizeError(f"{path} is over the limit of {_LARGEST // MIB} MiB.", "Scale it down.")
    return Image(f"image/{kind}", base64.b64encode(content).decode())
