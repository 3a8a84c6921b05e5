"""The directories of a planned task. Links are resolved before anything is compared."""

from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from deputize.errors import DeputizeError
from deputize.server.tools.base import Call
from deputize.system.directories import check_directory

_ROOT_VARIABLE = "DEEPSEEK_DELEGATE_WORKSPACE_ROOT"
_ROOTS_SECONDS = 10.0


async def find_directory(call: Call, given: str | None) -> tuple[Path, Path]:
    """The directory and the workspace root."""
    named_root = call.caller.environment.get(_ROOT_VARIABLE)
    root = Path(check_directory(named_root, _ROOT_VARIABLE)) if named_root else None
    if not given and call.caller.workspace:
        given = str(call.service.settings.read().workspace_directory(call.caller.workspace))
    given = given or await _only_root(call) or named_root
    if not given:
        raise DeputizeError(
            "cwd is required, as the host has no single root.", "Give the project's absolute path."
        )
    cwd = Path(check_directory(str(root / given) if root else given, "cwd"))
    if root and not cwd.is_relative_to(root):
        raise DeputizeError(f"cwd {cwd} is outside the workspace root {root}.", f"See {_ROOT_VARIABLE}.")
    return cwd, root or cwd


async def _only_root(call: Call) -> str | None:
    reply = await call.host.ask("roots", "roots/list", {}, _ROOTS_SECONDS) if call.host.can("roots") else None
    match (reply or {}).get("roots"):
        case [{"uri": str(uri)}] if (parts := urlparse(uri)).scheme == "file":
            server = f"//{parts.netloc}" if parts.netloc not in ("", "localhost") else ""
            return url2pathname(server + parts.path.replace("%3A", ":"))
    return None
