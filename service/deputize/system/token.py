"""The service's bearer token: in the OS keyring, or in an owner-only file where there is none.

The keyring is only ever used from a helper process. It is slow to import, heavy to keep loaded, and
can hang.
"""

import os
from typing import NamedTuple

from deputize.errors import DeputizeError
from deputize.system.files import write_atomically
from deputize.system.home import Home
from deputize.system.launch import own_command, run_briefly
from deputize.system.variables import KEYRING_VARIABLES


class TokenPlace(NamedTuple):
    in_keyring: bool
    environment: dict[str, str]
    """How the service reached the keyring. Codex strips these variables from the bridge."""


class KeyringError(DeputizeError):
    def __init__(self, reason: str) -> None:
        super().__init__(
            f"The service's token could not be read from the keyring ({reason}).",
            "Unlock the keyring and try again, or run `deputize restart`.",
        )
        self.reason = reason


def new_token() -> str:
    return os.urandom(32).hex()


def ensure_in_keyring(home: Home) -> tuple[str, TokenPlace]:
    """The token in the keyring, made on first use. Raises `KeyringError` where none works."""
    token = ask_keyring(home, "ensure")
    home.token_file.unlink(missing_ok=True)
    environment = {name: os.environ[name] for name in KEYRING_VARIABLES if name in os.environ}
    return token, TokenPlace(in_keyring=True, environment=environment)


def ensure_in_file(home: Home) -> tuple[str, TokenPlace]:
    place = TokenPlace(in_keyring=False, environment={})
    if not home.token_file.exists() or not read_token(home, place):
        write_atomically(home.token_file, new_token().encode())
    return read_token(home, place), place


def read_token(home: Home, place: TokenPlace) -> str:
    if not os.access(home.data_dir, os.W_OK) and not home.database.exists() and home.endpoint_file.exists():
        raise DeputizeError(
            "This runs in a worker's sandbox, and a worker cannot delegate or control tasks.",
            "Do the work yourself, or ask the coordinator.",
        )
    if place.in_keyring:
        return ask_keyring(home, "get", environment=place.environment)
    try:
        return home.token_file.read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise DeputizeError(
            f"The token file {home.token_file} cannot be read ({error.strerror}).", "Run `deputize restart`."
        ) from error


def forget_token(home: Home) -> None:
    home.token_file.unlink(missing_ok=True)
    try:
        ask_keyring(home, "delete")
    except KeyringError as error:
        if not error.reason.startswith("NoKeyringError"):
            raise


def keyring_problem(home: Home) -> str | None:
    """Why the keyring cannot be used from here, or None if it can."""
    try:
        ask_keyring(home, "probe")
    except KeyringError as error:
        return error.reason
    return None


def ask_keyring(
    home: Home, action: str, provider: str = "", secret: str = "", environment: dict[str, str] | None = None
) -> str:
    """Act on a provider's key, or else on the token."""
    command = [*own_command(), "_keyring", action, str(home.data_dir), *filter(None, [provider])]
    helper = run_briefly(command, {**os.environ, **(environment or {})}, secret.encode())
    answer = helper.stdout.decode(errors="replace")
    if helper.returncode != 0:
        raise KeyringError(answer or f"its helper ended with exit code {helper.returncode}")
    return answer
