"""Doing without OpenSSL, which would be a seventh of the bridge's memory."""

import sys
from importlib.util import find_spec


def do_without_openssl() -> None:
    """Call this first, in a program that talks only to loopback. Python loads OpenSSL only if it can."""
    sys.modules.setdefault("ssl", None)  # type: ignore[arg-type]
    if find_spec("_sha2") or find_spec("_sha256"):  # Then Python has hashes of its own.
        sys.modules.setdefault("_hashlib", None)  # type: ignore[arg-type]
