"""`deputize _keyring ACTION ACCOUNT`: prints the secret, or why there is none and exits 1.

`get` reads it, `ensure` makes a token if there is none, and `set` takes it from standard input. `probe` only
tries the keyring. It and `delete` print nothing if they work.
"""

import os
import sys
import threading
from typing import NoReturn

from deputize.system.token import new_token

SERVICE_NAME = "Deputize"
PATIENCE_SECONDS = 20.0
"""Long enough to type a password into an unlock prompt."""


def main() -> None:
    action, account = sys.argv[2:]
    threading.Timer(PATIENCE_SECONDS, _finish, [1, f"it did not answer in {PATIENCE_SECONDS:.0f} s"]).start()
    try:
        import keyring

        if action == "set":
            keyring.set_password(SERVICE_NAME, account, sys.stdin.read())
        token = keyring.get_password(SERVICE_NAME, account)
        if action == "probe":
            is_real = keyring.get_keyring().priority > 0
            _finish(0 if is_real else 1, "" if is_real else "it is switched off")
        if action == "delete":
            if token:
                keyring.delete_password(SERVICE_NAME, account)
            _finish(0, "")
        if not token and action == "ensure":
            keyring.set_password(SERVICE_NAME, account, new_token())
            # Read it back: a disabled keyring accepts anything and keeps nothing.
            token = keyring.get_password(SERVICE_NAME, account)
    except Exception as error:  # Backends raise their own libraries' errors too.
        _finish(1, f"{type(error).__name__}: {str(error).partition('. ')[0]}")
    _finish(0 if token else 1, token or "it holds no token")


def _finish(exit_code: int, answer: str) -> NoReturn:
    try:
        os.write(sys.stdout.fileno(), answer.encode())
    finally:
        os._exit(exit_code)
