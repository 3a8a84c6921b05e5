"""Attaching for one launch, through flags and variables. None of the host's files is written."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from deputize.errors import DeputizeError
from deputize.hosts.entry import check_name, our_entry
from deputize.hosts.formats.document import DocumentError
from deputize.hosts.formats.json_document import Dialect, JsonDocument
from deputize.hosts.formats.text import digest
from deputize.hosts.formats.toml_document import inline_value
from deputize.hosts.status import Hosts
from deputize.hosts.table import Host
from deputize.system.files import write_atomically
from deputize.system.launch import run_briefly
from deputize.system.shims import real_command

_OPENCODE_VARIABLE = "OPENCODE_CONFIG_CONTENT"
_ENABLED = {"enabled": True}
"""These hosts merge our entry with one of the same name in their file, which may be disabled."""


class Launch(NamedTuple):
    command: list[str]
    environment: Mapping[str, str]


def prepare(
    hosts: Hosts, host: Host, arguments: Sequence[str], name: str, toolsets: Sequence[str] | None
) -> Launch:
    if host.id not in _ROUTES or host.program is None:
        raise DeputizeError(
            f"{host.title} has no way to add a server for one launch.",
            f"Run `deputize attach {host.id}`. `launch` works for {', '.join(_ROUTES)}.",
        )
    program = hosts.places.find_program(host.program)
    if program is None:
        raise DeputizeError(f"`{host.program}` is not on PATH.", f"Install {host.title} first.")
    flags, variables = _ROUTES[host.id](hosts, check_name(name), our_entry(host, hosts.home, toolsets))
    environment = {**hosts.places.environment, **variables}
    command = real_command(program, environment)
    if host.id == "opencode":
        flags += _flags_for_opencode_v2(command, arguments, environment)
    return Launch([*command, *flags, *arguments], environment)


def _claude_code(hosts: Hosts, name: str, entry: dict[str, Any]) -> Launch:
    # With `=`, or the option would take the user's prompt for a second config.
    return Launch(
        [f"--mcp-config={_own_file(hosts, json.dumps({'mcpServers': {name: entry}}), '.json')}"], {}
    )


def _codex(hosts: Hosts, name: str, entry: dict[str, Any]) -> Launch:
    return Launch(["-c", f"mcp_servers.{name}={inline_value(entry | _ENABLED)}"], {})


def _opencode(hosts: Hosts, name: str, entry: dict[str, Any]) -> Launch:
    try:
        config = JsonDocument(hosts.places.environment.get(_OPENCODE_VARIABLE, ""), Dialect.LENIENT)
        return Launch([], {_OPENCODE_VARIABLE: config.put(("mcp", name), entry | _ENABLED).text})
    except DocumentError as error:
        raise DeputizeError(f"{_OPENCODE_VARIABLE}, {error}.", "Correct or unset it.") from None


def _flags_for_opencode_v2(
    command: list[str], arguments: Sequence[str], environment: Mapping[str, str]
) -> list[str]:
    """Keep V2 off its shared server, which would miss our variable, or keep it for good."""
    version = re.search(rb"(\d+)\.\d+", run_briefly([*command, "--version"], environment).stdout)
    if not version or int(version[1]) < 2 or "--standalone" in arguments:
        return []
    if any(argument.partition("=")[0] == "--server" for argument in arguments):
        raise DeputizeError(
            "With --server, OpenCode uses that server's tools.",
            "Run `deputize attach opencode` where it runs.",
        )
    return ["--standalone"]


def _pi(hosts: Hosts, name: str, entry: dict[str, Any]) -> Launch:
    extension = (
        f"export default (pi) => {{ pi.registerMcpServer({json.dumps(name)}, {json.dumps(entry)}); }};\n"
    )
    return Launch(["-e", _own_file(hosts, extension, ".js")], {})


def _own_file(hosts: Hosts, text: str, suffix: str) -> str:
    """Write a file that is named by its content, so that launches never disturb each other."""
    path = hosts.home.hosts_dir / "launch" / f"deputize-{digest(text)[:12]}{suffix}"
    if not path.exists():
        hosts.home.create()
        write_atomically(path, text.encode())
    return str(path)


_ROUTES: dict[str, Callable[[Hosts, str, dict[str, Any]], Launch]] = {
    "claude-code": _claude_code,
    "codex": _codex,
    "opencode": _opencode,
    "pi": _pi,
}
"""Each gives the flags to put first, and the variables to add."""
LAUNCHABLE_HOSTS = tuple(_ROUTES)
