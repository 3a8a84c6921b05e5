"""Makes what we keep in the keyring useless without a key file, which the sandbox hides.

A worker whose own login is in the keyring can read all that is there.
"""

import os
from contextlib import suppress
from pathlib import Path

from deputize.system.files import write_atomically

SEALED = "sealed:"


def seal(secret: str, key_file: Path) -> str:
    from cryptography.fernet import Fernet  # Windows seals nothing, and need not wait for it.

    if not key_file.exists():
        write_atomically(draft := Path(f"{key_file}.{os.getpid()}"), Fernet.generate_key())
        with suppress(FileExistsError):  # Unlike a rename, this spares one that another process just made.
            os.link(draft, key_file)
        draft.unlink()
    return SEALED + Fernet(key_file.read_bytes()).encrypt(secret.encode()).decode()


def unseal(kept: str, key_file: Path) -> str | None:
    """Give None if its key is gone. What was kept unsealed comes back as it is."""
    if not kept.startswith(SEALED):
        return kept
    from cryptography.fernet import Fernet, InvalidToken

    with suppress(FileNotFoundError, InvalidToken):
        return Fernet(key_file.read_bytes()).decrypt(kept.removeprefix(SEALED)).decode()
    return None
