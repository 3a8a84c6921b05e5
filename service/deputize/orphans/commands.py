"""What a command really runs, behind its shells, package runners and interpreters."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from itertools import dropwhile
from typing import NamedTuple

from deputize.system.processes import SHELLS

_SHELL_SWITCH = re.compile(r"-[a-z]*c|/c|-command", re.IGNORECASE)
_PASS_THROUGH = {"env", "exec", "call", "nice", "nohup", "disclaimer"}
"""The last is what Claude Desktop starts its servers through on macOS."""
_INTERPRETER = re.compile(r"node(js)?|bun|deno|tsx|py|python[\d.]*w?|ruby|php|java|dotnet")
_RUNNERS = (
    *(("npx",), ("npx-cli.js",), ("npm", "exec"), ("npm-cli.js", "exec"), ("bunx",), ("bun", "x")),
    *(("pnpm", "dlx"), ("pnpm.cjs", "dlx"), ("yarn", "dlx"), ("pipx", "run")),
    *(
        ("uvx",),
        ("uv", "tool", "uvx"),
        ("uv", "tool", "run"),
        ("uv", "run"),
        ("docker", "run"),
        ("podman", "run"),
    ),
)
_RUNNER_OPTIONS_WITH_A_VALUE = re.compile(
    r"-p|--(package|registry|from|with(-\w+)?|python|directory|project|spec|extra|group|env-file"
    r"|(extra-|default-)?index(-url)?)"
)
_CONTAINER_OPTIONS_WITH_A_VALUE = re.compile(
    r"(?!(-[itdPq]+|--(rm|init|interactive|tty|detach|privileged|read-only|quiet))$)[^=]+"
)
_INTERPRETER_OPTIONS_WITH_A_VALUE = re.compile(r"-[rXW]|-cp|--(require|import|loader)")
_INLINE_CODE = {"-c", "-e", "-p", "--eval"}
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\S)+""")
_ASSIGNMENT = re.compile(r"\w+=")
_SAYS_MCP = re.compile(r"(?<![a-z])mcp(?![a-z])|(?<![a-z])mcpserver|@modelcontextprotocol/")
_SAYS_NOTHING = re.compile(
    r"(index|main|__main__|server|cli|app|stdio)(\.\w+)?|dist|build|src|bin|lib|out|\.+"
)
_DEEPEST = 8


class Via(Enum):
    DIRECT = auto()
    INTERPRETER = auto()
    RUNNER = auto()


class Invocation(NamedTuple):
    target: str
    """The program, script, module, package or image: in lower case, with forward slashes."""
    arguments: tuple[str, ...]
    via: Via
    is_wrapper: bool
    """Whether the process itself only waits for a child that does the work."""

    @property
    def name(self) -> str:
        """The package where the path shows one, else the last part of it that says anything."""
        if "/node_modules/" in self.target:
            parts = [
                p
                for p in self.target.rpartition("/node_modules/")[2].split("/")
                if p not in (".bin", "..", "")
            ]
            return "/".join(parts[: 2 if parts and parts[0].startswith("@") else 1])
        if self.via is Via.RUNNER and not re.match(r"[/.~]|\w:/", self.target):
            return self.target
        parts = self.target.split("/")
        return next(
            (part for part in reversed(parts) if part and not _SAYS_NOTHING.fullmatch(part)), parts[-1]
        )

    @property
    def is_bare_interpreter(self) -> bool:
        program = base_name(self.target)
        return not self.arguments and (program in SHELLS or bool(_INTERPRETER.fullmatch(program)))

    @property
    def is_named_like_a_server(self) -> bool:
        """Whether its name or subcommand says MCP. `vim mcp.json` and `grep mcp` do not count."""
        is_a_package = self.via is Via.RUNNER or "/node_modules/" in self.target
        return bool(
            (_SAYS_MCP.search(self.name) and not self.name.startswith("test_"))
            or self.arguments[:2] in (("mcp", "serve"), ("mcp", "start"))
            or (is_a_package and self.arguments[:1] in (("mcp",), ("mcp-server",), ("--mcp",)))
        )


@lru_cache(maxsize=8192)
def normal_path(word: str) -> str:
    return re.sub(r"\.(exe|cmd|bat)$", "", word.replace("\\", "/").lower())


def base_name(word: str) -> str:
    return normal_path(word).rpartition("/")[2].removeprefix("-")  # A login shell is `-bash`.


@lru_cache(maxsize=8192)
def unwrap(command: tuple[str, ...]) -> Invocation:
    words, via, wrappers = list(command), Via.DIRECT, []
    if words and words[0].startswith("npm exec "):  # npx replaces its arguments with this one title.
        words = words[0].split()
    for _ in range(_DEEPEST):
        if not words:
            break
        program = base_name(words[0])
        if (rest := _behind_a_runner(words)) is not None:
            via = Via.RUNNER
        elif program in SHELLS or program in _PASS_THROUGH or _ASSIGNMENT.match(words[0]):
            rest = _behind_a_shell(words) if program in SHELLS else _past_options(words[1:])
        elif _INTERPRETER.fullmatch(program) and (script := _behind_an_interpreter(words)):
            words, via = script, Via.INTERPRETER if via is Via.DIRECT else via
            continue
        else:
            break
        if not rest:
            break
        words = rest
        wrappers.append(program)
    target = normal_path(words[0]) if words else ""
    return Invocation(target, tuple(words[1:]), via, is_wrapper=bool(wrappers))


def _behind_a_runner(words: list[str]) -> list[str] | None:
    program = base_name(words[0])
    if program == "uv":  # It takes options before its subcommand too.
        words = [program, *_past_options(words[1:], _RUNNER_OPTIONS_WITH_A_VALUE)]
    runner = next((each for each in _RUNNERS if each == (program, *words[1 : len(each)])), None)
    options = (
        _CONTAINER_OPTIONS_WITH_A_VALUE if program in ("docker", "podman") else _RUNNER_OPTIONS_WITH_A_VALUE
    )
    return _past_options(words[len(runner) :], options) if runner else None


def _behind_a_shell(words: list[str]) -> list[str]:
    """Give the command that a shell runs, or nothing if a person types in it."""
    rest = list(dropwhile(lambda word: not _SHELL_SWITCH.fullmatch(word), words[1:]))[1:]
    if not rest:
        return [] if base_name(words[0]) == "cmd" else _past_options(words[1:])
    if len(rest) == 1 or base_name(words[0]) not in ("cmd", "powershell", "pwsh"):
        line = rest[0].replace('^"', '"')
        if "/s" in words and line.startswith('"'):  # With /s, cmd drops the outer quotes.
            line = line[1:].removesuffix('"')
        rest = [re.sub("[\"']", "", word) for word in _WORD.findall(line)]
    last_separator = max(
        (at for at, word in enumerate(rest) if word == "&&" or word.endswith(";")), default=-1
    )
    return rest[last_separator + 1 :]


def _behind_an_interpreter(words: list[str]) -> list[str]:
    script = _past_options(words[1:], _INTERPRETER_OPTIONS_WITH_A_VALUE)
    if _INLINE_CODE.intersection(words[1 : len(words) - len(script)]):
        return []
    return _past_options(script[1:]) if script[:1] == ["run"] else script


def _past_options(words: Sequence[str], with_a_value: re.Pattern[str] | None = None) -> list[str]:
    at = 0
    while at < len(words) and words[at].startswith("-"):
        at += 2 if with_a_value and with_a_value.fullmatch(words[at]) else 1
    return list(words[at:])
