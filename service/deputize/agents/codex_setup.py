"""The settings of a Codex thread, and what its commands mean."""

import json
import os
import re
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from deputize.agents.agent import Agent
from deputize.agents.briefing import project_notes, standing_orders
from deputize.agents.process import Json
from deputize.agents.session import TOOL_SERVER, Assignment
from deputize.policy.actions import Action, Kind, judge
from deputize.policy.rights import Shell, Verdict
from deputize.system.keys import KEY_VARIABLES
from deputize.system.shell import for_powershell, quoted_for_powershell
from deputize.system.variables import DATA_VARIABLE, SOURCE_HANDLE_VARIABLE

USUAL_SHELL = Shell.POWERSHELL if sys.platform == "win32" else Shell.BASH
_HOOK_SECONDS = 3600
_HOOKS = {
    "PreToolUse": ("Bash|view_image|mcp__.*", 'input = "${tool_input}"'),
    "PostToolUse": ("Bash", 'output = "${tool_response}"'),
}
"""By event: the tools that it is for, and what it tells of a call."""
_HOOK = (
    'hooks.{0}=[{{matcher = "^({1})$", hooks = [{{type = "mcp_tool", server = "{server}", '
    'tool = "worker_hook", timeout = {seconds}, '
    'input = {{id = "${{tool_use_id}}", name = "${{tool_name}}", {2}}}}}]}}]'
)
FLAGS = [
    *(
        word
        for event, hook in _HOOKS.items()
        for word in ("-c", _HOOK.format(event, *hook, server=TOOL_SERVER, seconds=_HOOK_SECONDS))
    ),
    *("-c", "features.hooks=true"),
]
_SHELLS = {
    **dict.fromkeys(("bash", "sh", "zsh"), Shell.BASH),
    **dict.fromkeys(("powershell", "pwsh"), Shell.POWERSHELL),
    "cmd": Shell.CMD,
}
_SHELL_FLAGS = {"-c", "-lc", "-noprofile", "-nologo", "-command", "/c"}
_ROLLOUT_TAIL_BYTES = 2**18
_STRING = re.compile(r""""(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'|`(?:\\.|[^`\\])*+`|//[^\n]*""", re.DOTALL)
_OPTION = "cmd|workdir|shell|login|tty|yield_time_ms|timeout_ms|max_output_tokens|justification|prefix_rule"
_KEY = re.compile(f"[\"']({_OPTION})[\"']")
_PLAIN_CALL = re.compile(
    rf"""\btools\.(?!exec_command)\w+\(|\btools\.exec_command\(\s*\{{"""
    rf"""(?:\s*(?:{_OPTION})\s*(?::(?:(?!tools)[^,{{}}\[\]]|\[[^][{{}}]*\])++)?,?)*+\s*\}}\s*,?\s*\)"""
)
_SHELL_OPTION = re.compile(r"""[{,]\s*["']?shell\b["']?\s*(?::\s*["'`]([^"'`]+))?""")
_HIDING = re.compile(r"\b(tools|eval|Function|constructor|globalThis|prototype|__proto__|Reflect|this)\b|\\u")


def thread_options(agent: Agent, assignment: Assignment, theirs: Json, hooks: list[Json]) -> Json:
    """Give the options of `thread/start`. `theirs` is the user's config, and `hooks` are ours."""
    rights, (program, *arguments) = assignment.rights, assignment.tool_server
    folders = [rights.cwd, *rights.cwd.parents]
    git = [str(folder / ".git") for folder in folders if (folder / ".git").is_dir()]
    their_roots = (theirs.get("sandbox_workspace_write") or {}).get("writable_roots") or []
    may_go_online = judge(Action("", Kind.WEB, ""), rights).verdict is Verdict.ALLOW
    emptied = (name for name in assignment.hidden if name in assignment.environment or name in KEY_VARIABLES)
    config = {
        # Or Codex would record its trust in the user's config, and load the repository's.
        "projects": {str(folder): {"trust_level": "untrusted"} for folder in folders},
        "hooks.state": {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in hooks},
        **({"model_reasoning_effort": agent.effort} if agent.effort else {}),
        "agents.enabled": False,
        "features.multi_agent": False,
        "features.unified_exec_tty": False,  # It could type into an approved terminal unasked.
        # A search runs at its provider, so it cannot be asked about. A cached one reaches no other site.
        **({} if may_go_online or theirs.get("web_search") == "disabled" else {"web_search": "cached"}),
        "allow_login_shell": False,  # It would reset the PATH that we were given.
        # The policy has its say on each of these first, and an approved command must be able to work.
        "sandbox_workspace_write.network_access": True,
        "sandbox_workspace_write.writable_roots": [*their_roots, *git[: not rights.role.is_read_only]],
        **{f"shell_environment_policy.set.{name}": "" for name in emptied},
        f"mcp_servers.{TOOL_SERVER}": {
            "command": program,
            "args": arguments,
            "env_vars": [SOURCE_HANDLE_VARIABLE, DATA_VARIABLE],
            "required": True,
            "tool_timeout_sec": _HOOK_SECONDS,
            "default_tools_approval_mode": "approve",
        },
    }
    orders = (
        theirs.get("developer_instructions"),
        standing_orders(rights),
        "No answer comes during your turn, so end it after asking in any way.",
        project_notes(rights, ("AGENTS.md", "CLAUDE.md")),
    )
    return {
        "cwd": str(rights.cwd),
        "model": agent.model,
        "approvalPolicy": "untrusted",
        "approvalsReviewer": "user",
        "sandbox": "workspace-write",
        "developerInstructions": "\n\n".join(filter(None, orders)),
        "config": config,
    }


def turn_options(assignment: Assignment) -> Json:
    """Let our sandbox stand for its own, which could not start inside it on macOS or under AppArmor."""
    ours = {"type": "externalSandbox", "networkAccess": "enabled"}
    return {"sandboxPolicy": ours} if assignment.launcher.is_sandboxed else {}


def script_in(command: str) -> tuple[str, Shell]:
    """Take the script out of a command line, which Codex quotes in the POSIX way on every system."""
    with suppress(ValueError):
        program, *flags, script = shlex.split(command)
        path, shell = PureWindowsPath(program), _SHELLS.get(_program(program))
        # The model can name the shell, and a program of its own could be called `bash`.
        if shell and flags and {flag.lower() for flag in flags} <= _SHELL_FLAGS and _is_the_systems(path):
            return script, shell
    return command, Shell.BASH


def _is_the_systems(shell: PureWindowsPath) -> bool:
    top = [part.lower() for part in shell.parts[1:2]] if shell.root and ".." not in shell.parts else []
    is_from_the_store = shell.parent.name.lower() == "windowsapps"
    systems = {"bin", "usr", "opt", "nix", "run", "windows", "program files", "program files (x86)"}
    return len(shell.parts) == 1 or is_from_the_store or bool(systems.intersection(top))


def recorded_call(rollout: Path | None, call: str) -> Json | str | None:
    """Give a call's options from the thread's file, which alone shows them all.

    A call from within a script has no record of its own there, so the latest script stands for it.
    It is None if the record is too long to be read.
    """
    latest_script, is_cut = None, False
    with suppress(OSError), (rollout or Path()).open("rb") as file:
        is_cut = file.seek(max(0, file.seek(0, 2) - _ROLLOUT_TAIL_BYTES)) > 0
        for line in file:
            with suppress(ValueError):
                match json.loads(line) if b'_call"' in line else None:
                    case {"payload": {"call_id": found, "arguments": str(arguments)}} if found == call:
                        return dict(json.loads(arguments))
                    case {"payload": {"name": "exec", "input": str(script)}}:
                        latest_script = script
    return {} if latest_script is None and not is_cut else latest_script


def asks_to_escalate(recorded: Json | str | None) -> bool:
    """Say whether the model wants a call run outside the sandbox."""
    if isinstance(recorded, dict):
        return recorded.get("sandbox_permissions") not in (None, "use_default")
    return recorded is None or not _has_only_plain_calls(recorded)


def shells_of(recorded: Json | str | None) -> set[str]:
    """Name each program that may run a call: the model's choices, or else the user's shell."""
    named = [recorded.get("shell")] if isinstance(recorded, dict) else ["?"]
    if isinstance(recorded, str):
        code = _STRING.sub(lambda found: '""' if re.search("[{,]", found[0]) else found[0], recorded)
        named = [each or "?" for each in _SHELL_OPTION.findall(code)]
        named += [None] * (len(named) < max(1, code.count("exec_command")))
    return {_program(str(each or _users_shell())) for each in named}


def _users_shell() -> str:
    if sys.platform != "win32":
        import pwd

        with suppress(KeyError):
            return pwd.getpwuid(os.getuid()).pw_shell  # Codex pays no heed to `$SHELL`.
    return "powershell" if sys.platform == "win32" else "sh"


def _program(path: str) -> str:
    return PureWindowsPath(path).name.lower().removesuffix(".exe")


def in_place_of(script: str, command: Sequence[str]) -> str:
    """Give a script that runs the command instead, whose last word is a file of ours.

    It ends with the first script, so that the user's rules for Codex can still see that.
    """
    if USUAL_SHELL is Shell.POWERSHELL:
        # Its elevated sandbox runs as another user, who cannot see our files. Only the hook masks then.
        is_there = f"Test-Path -ErrorAction Ignore -LiteralPath {quoted_for_powershell(command[-1])}"
        return f"if ({is_there}) {{ {for_powershell(command)}; exit $LASTEXITCODE }}\n{script}"
    # This suits PowerShell too, whose `exec` alone would hide from Python where it was started from.
    return f"exec /usr/bin/env {shlex.join(command)}\n{script}"


def _has_only_plain_calls(script: str) -> bool:
    """Tell whether each command of a script has its options spelled out, with none for the sandbox."""
    code = _STRING.sub(lambda found: found[0].strip("\"'") if _KEY.fullmatch(found[0]) else '""', script)
    code += "".join(re.findall(r"\$\{[^`]*", script))
    rest = _PLAIN_CALL.sub("", code)
    has_a_call = "exec_command" in code
    return has_a_call and "sandbox_permissions" not in script and not _HIDING.search(rest)
