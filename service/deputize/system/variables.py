"""The environment variables that the bridge honours, and those it passes on towards a worker."""

import os
import sys
from typing import Any

HOME_VARIABLE = "DEPUTIZE_HOME"
DATA_VARIABLE = "XDG_DATA_HOME"
KEYRING_VARIABLES = ("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "PYTHON_KEYRING_BACKEND")
PARENT_CHECK_VARIABLES = tuple(
    f"{prefix}_MCP_PARENT_CHECK_INTERVAL_MS" for prefix in ("DEPUTIZE", "XACPX", "WEACPX")
)
SOURCE_HANDLE_VARIABLE = "DEPUTIZE_SOURCE_HANDLE"
SOURCE_HANDLE_VARIABLES = (SOURCE_HANDLE_VARIABLE, "XACPX_SOURCE_HANDLE")
TERMINAL_VARIABLE = "DEPUTIZE_TERMINAL"
PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
TOOLCHAIN_VARIABLES = ("PATH", "VIRTUAL_ENV", "CONDA_PREFIX")
WORKER_VARIABLES = (
    *TOOLCHAIN_VARIABLES,
    *PROXY_VARIABLES,
    *map(str.lower, PROXY_VARIABLES),
)
"""Laid over a worker's environment, so that a project's tests run as they do for the coordinator."""
DEEPSEEK_VARIABLES = (
    "DEEPSEEK_API_KEY",
    *(f"DEEPSEEK_DELEGATE_{name}" for name in ("RUNNER", "MOCK", "PI_MODEL", "WORKSPACE_ROOT")),
)

_WINDOWS_VARIABLES = (
    ("SYSTEMROOT", "APPDATA", "LOCALAPPDATA", "USERPROFILE") if sys.platform == "win32" else ()
)
HONOURED_VARIABLES = (
    HOME_VARIABLE,
    DATA_VARIABLE,
    *KEYRING_VARIABLES,
    *SOURCE_HANDLE_VARIABLES,
    TERMINAL_VARIABLE,
    *PARENT_CHECK_VARIABLES,
    *WORKER_VARIABLES,
    *DEEPSEEK_VARIABLES,
    *_WINDOWS_VARIABLES,
)
BARE_VARIABLES = ("HOME", "PATH", "USER", "LOGNAME", "LANG", "TMPDIR", "TEMP", "PATHEXT", *_WINDOWS_VARIABLES)
"""What even the hosts that strip a server's environment pass on."""


def inherited_source_handle() -> str | None:
    """The task whose worker started this process, if one did."""
    return next(filter(None, map(os.environ.get, SOURCE_HANDLE_VARIABLES)), None)


def _forwarded_environment() -> dict[str, str]:
    present = (name for name in WORKER_VARIABLES + DEEPSEEK_VARIABLES if name in os.environ)
    # One folder on PATH with a name in a legacy encoding must not make the whole request invalid.
    return {name: os.environ[name].encode(errors="replace").decode() for name in present}


def origin() -> dict[str, Any]:
    """What the service is told of this process with each command."""
    return {
        "pid": os.getpid(),
        "sourceHandle": inherited_source_handle(),
        "terminal": os.environ.get(TERMINAL_VARIABLE),
        "environment": _forwarded_environment(),
    }
