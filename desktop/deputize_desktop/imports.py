"""Keeps what the app imports small. It must run before the app's own modules are imported."""

import builtins
import linecache
import sys
from importlib.util import find_spec


def import_lightly() -> None:
    """Import Qt, and spare the imports that follow what the app has no use for."""
    sys.modules.setdefault("ssl", None)  # type: ignore[arg-type]  # asyncio loads it only if it can.
    if find_spec("_sha2") or find_spec("_sha256"):  # Then Python hashes without OpenSSL.
        sys.modules.setdefault("_hashlib", None)  # type: ignore[arg-type]
    # PySide hooks into every later import, to read and keep the module's source in search of `__feature__`.
    plain_import = builtins.__import__
    import PySide6.QtCore  # noqa: F401

    builtins.__import__ = plain_import
    linecache.clearcache()

    from deputize.records import Record

    Record.model_config["defer_build"] = True  # The app reads few of the records that it imports.
