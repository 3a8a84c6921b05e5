"""Files as a user has them."""

import os


def write(path, text):
    """Byte for byte, and dated in the past, so that it is not taken for a file that is half written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    os.utime(path, (1e9, 1e9))
    return path


def read(path):
    return path.read_bytes().decode()


def program(path):
    """An executable that is never run. On Windows its name gains `.exe` unless it has a suffix."""
    path = write(path.with_suffix(".exe") if os.name == "nt" and not path.suffix else path, "")
    path.chmod(0o755)
    return path


def contents(folder, *, without=None):
    """Every file and folder below, with each file's bytes."""
    paths = (path for path in folder.rglob("*") if not (without and path.is_relative_to(without)))
    return {path: path.read_bytes() if path.is_file() else None for path in paths}
