"""`deputize _keyring ACTION DATA-FOLDER [PROVIDER]`: prints the secret, or why there is none and exits 1.

`get` reads it, `ensure` makes a token if there is none, and `set` takes it from standard input. `probe` only
tries the keyring. It and `delete` print nothing if they work.
"""

import os
import sys
import threading
from pathlib import Path
from typing import NoReturn

from deputize.system.home import SEALING_KEY
from deputize.system.sealing import SEALED, seal, unseal
from deputize.system.token import new_token

SERVICE_NAME = "Deputize"
PATIENCE_SECONDS = 20.0
"""Long enough to type a password into an unlock prompt."""
_SEALS = sys.platform != "win32"
"""Windows has no sandbox to hide the key file, and little room in its keyring."""


def main() -> None:
    action, account = sys.argv[2], " ".join(sys.argv[3:])  # Each data folder has its own secrets.
    key_file = Path(sys.argv[3], SEALING_KEY)
    threading.Timer(PATIENCE_SECONDS, _finish, [1, f"it did not answer in {PATIENCE_SECONDS:.0f} s"]).start()
    try:
        import keyring

        def keep(secret: str) -> str | None:
            """Store it and read it back, as a disabled keyring accepts anything and keeps nothing."""
            keyring.set_password(SERVICE_NAME, account, seal(secret, key_file) if _SEALS else secret)
            return keyring.get_password(SERVICE_NAME, account)

        kept = keep(sys.stdin.read()) if action == "set" else keyring.get_password(SERVICE_NAME, account)
        if action == "probe":
            is_real = keyring.get_keyring().priority > 0
            _finish(0 if is_real else 1, "" if is_real else "it is switched off")
        if action == "delete":
            if kept:
                keyring.delete_password(SERVICE_NAME, account)
            _finish(0, "")
        if kept and _SEALS and not kept.startswith(SEALED):  # The first release kept it so.
            kept = keep(kept)
        if action == "ensure" and not (kept and unseal(kept, key_file)):
            kept = keep(new_token())
        token = kept and unseal(kept, key_file)
    except Exception as error:  # Backends raise their own libraries' errors too.
        _finish(1, f"{type(error).__name__}: {str(error).partition('. ')[0]}")
    _finish(0 if token else 1, token or "it holds no token")


def _finish(exit_code: int, answer: str) -> NoReturn:
    try:
        os.write(sys.stdout.fileno(), answer.encode())
    finally:
        os._exit(exit_code)
