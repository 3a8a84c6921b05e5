"""The pictures that go with a prompt."""

import base64
import hashlib
import re
from pathlib import Path
from typing import NamedTuple

from deputize.errors import DeputizeError
from deputize.limits import MIB
from deputize.system.files import write_atomically

_LARGEST = 5 * MIB
_STARTS = {"png": rb"\x89PNG", "jpeg": rb"\xff\xd8\xff", "gif": rb"GIF8", "webp": rb"RIFF....WEBP"}


class Image(NamedTuple):
    media_type: str
    data: str
    """In base64."""


def keep_image(path: Path, folder: Path) -> Path:
    """Copy it into a folder of ours, since a screenshot may be gone by the time that its run starts."""
    content, kind = _read(path)
    if not (copy := folder / f"{hashlib.sha256(content).hexdigest()[:32]}.{kind}").exists():
        try:
            write_atomically(copy, content)
        except OSError as error:
            raise DeputizeError(f"{path} could not be kept ({error.strerror}).") from error
    return copy


def read_image(path: Path) -> Image:
    content, kind = _read(path)
    return Image(f"image/{kind}", base64.b64encode(content).decode())


def _read(path: Path) -> tuple[bytes, str]:
    try:
        if path.stat().st_size > _LARGEST:
            raise DeputizeError(f"{path} is over the limit of {_LARGEST // MIB} MiB.", "Scale it down.")
        content = path.read_bytes() if path.is_file() else b""
    except OSError as error:
        raise DeputizeError(f"{path} cannot be read ({error.strerror}).", "Check its path.") from error
    # By content: a model's provider refuses a picture whose type is misnamed, and no other file may pass.
    if kind := next((kind for kind, start in _STARTS.items() if re.match(start, content, re.DOTALL)), None):
        return content, kind
    raise DeputizeError(f"{path} is not an image that models take.", "Give a PNG, JPEG, GIF or WebP file.")
