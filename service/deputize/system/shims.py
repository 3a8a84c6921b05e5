"""Looking through the `.cmd` files that npm makes on Windows, since cmd rewrites the arguments."""

import re
from collections.abc import Mapping
from pathlib import Path

from deputize.system.environment import find_program

_TARGET = re.compile(r'"%(?:~dp0|dp0%)\\?([^"]+)"\s+%\*')


def real_command(program: str, environment: Mapping[str, str]) -> list[str]:
    """What to run in place of `program`: itself, unless it is an npm shim."""
    shim = Path(program)
    text = shim.read_text(encoding="utf-8", errors="replace") if shim.suffix.lower() == ".cmd" else ""
    found = _TARGET.search(text)
    target = shim.parent.joinpath(*found[1].split("\\")) if found else None
    if target is None or not target.is_file():
        return [program]
    if target.suffix.lower() == ".exe":
        return [str(target)]
    beside = shim.with_name("node.exe")
    node = str(beside) if beside.exists() else find_program("node", environment)
    return [node, str(target)] if node and "node.exe" in text else [program]
