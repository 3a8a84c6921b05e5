"""Keeps what the app imports small. It must run before the app's own modules are imported."""

import builtins
import linecache

from deputize.system.openssl import do_without_openssl


def import_lightly() -> None:
    """Import Qt, and spare the imports that follow what the app has no use for."""
    do_without_openssl()
    # PySide hooks into every later import, to read and keep the module's source in search of `__feature__`.
    plain_import = builtins.__import__
    import PySide6.QtCore  # noqa: F401

    builtins.__import__ = plain_import
    linecache.clearcache()

    from deputize.records import Record

    Record.model_config["defer_build"] = True  # The app reads few of the records that it imports.
