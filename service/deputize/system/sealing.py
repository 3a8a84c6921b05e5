"""Makes what we keep in the keyring useless without a key file, which the sandbox hides.

A worker whose own login is in the keyring can read all that is there.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from deputize.system.files import write_atomically

SEALED = "sealed:"
_NONCE_BYTES = 16
_MARK = bytes(8)
"""It comes out whole only with the right key."""


def seal(secret: str, key_file: Path) -> str:
    if not key_file.exists():
        write_atomically(draft := key_file.with_suffix(f".{os.getpid()}"), os.urandom(32))
        with suppress(FileExistsError):  # Unlike a rename, this spares one that another process just made.
            os.link(draft, key_file)
        draft.unlink()
    nonce = os.urandom(_NONCE_BYTES)
    return SEALED + (nonce + _mixed(_MARK + secret.encode(), key_file.read_bytes() + nonce)).hex()


def unseal(kept: str, key_file: Path) -> str | None:
    """Give None if its key is gone. What was kept unsealed comes back as it is."""
    if not kept.startswith(SEALED):
        return kept
    with suppress(FileNotFoundError, ValueError):
        data = bytes.fromhex(kept.removeprefix(SEALED))
        plain = _mixed(data[_NONCE_BYTES:], key_file.read_bytes() + data[:_NONCE_BYTES])
        return plain.removeprefix(_MARK).decode() if plain.startswith(_MARK) else None
    return None


def _mixed(data: bytes, seed: bytes) -> bytes:
    return bytes(a ^ b for a, b in zip(data, hashlib.shake_256(seed).digest(len(data)), strict=True))
