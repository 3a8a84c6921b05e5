"""Programs that look at, start or stop servers and containers."""

import re

from deputize.policy import listeners, rules
from deputize.policy.analysis import Analysis, Call, Program
from deputize.policy.programs import tools
from deputize.policy.secret_files import text_of, values_in
from deputize.policy.secrets import is_secret
from deputize.policy.words import Options
from deputize.system.redaction import text_in

_LOOPBACK = r"localhost|127(\.\d{1,3}){3}|\[?::1\]?"
_LOOPBACK_URL = re.compile(
    rf"(?P<scheme>https?://)?({_LOOPBACK}|0\.0\.0\.0)(:(?P<port>\d{{1,5}}))?(?P<path>[/?][^?]*)?(\?.*)?", re.I
)
_COMPOSE = "-f --file -p --project-name --profile --env-file --project-directory --ansi --format"
_ONLY_NAMES = "-q --quiet --services --volumes --images --profiles --networks --hash"


def is_own_server(analysis: Analysis, url: str) -> bool:
    """With nothing on the port, a request reaches a server that the task is still starting, or nothing."""
    if not (found := _LOOPBACK_URL.fullmatch(url)):
        return False
    if is_secret(found["path"] or ""):
        analysis.note(rules.SECRET_FILE, url)
    port = int(found["port"] or (443 if "s" in (found["scheme"] or "").lower() else 80))
    if not (pids := listeners.listening_on(port)):
        return any(
            finding.rule in (rules.PROJECT_CODE, rules.OWN_SERVER) for finding in analysis.findings
        ) or bool(analysis.footprint)
    return all(listeners.is_the_tasks(pid, analysis.boundaries.temporary) for pid in pids)


def _http_server(analysis: Analysis, call: Call) -> None:
    options = Options.parse(call.arguments, "-b --bind -d --directory -p --protocol")
    is_local = re.fullmatch(_LOOPBACK, ["", *options.values("-b --bind")][-1])
    analysis.note(rules.OWN_SERVER if is_local else rules.OPEN_SERVER)
    analysis.read([".", *options.values("-d --directory")][-1])


def _kill(analysis: Analysis, call: Call) -> None:
    words = list(call.arguments)
    targets = words[2:] if words[:1] == ["-s"] else words[1:] if "".join(words).startswith("-") else words
    is_own = all(
        re.fullmatch(r"%[\d+%-]*", word)
        or (word.isdecimal() and listeners.is_the_tasks(int(word[:12]), analysis.boundaries.temporary))
        for word in targets
    )
    if words[:1] not in (["-0"], ["-l"]):
        analysis.note(rules.OWN_SERVER if targets and is_own else rules.PROCESSES)


def _sockets(analysis: Analysis, call: Call) -> None:
    options = Options.parse(call.arguments, "-D --diag")
    if options.has("-k -K --kill"):
        analysis.note(rules.PROCESSES)
    for path in options.values("-D --diag"):
        analysis.write(path)


def _docker(analysis: Analysis, call: Call) -> None:
    is_compose = call.name == "docker-compose" or call.arguments[:1] == ["compose"]
    if not is_compose:
        return tools.tool(analysis, call)
    options = Options.parse(call.arguments[call.name != "docker-compose" :], _COMPOSE, in_order=True)
    files = options.values("-f --file")
    for path in files:
        analysis.read(path)
    tools.tool(analysis, Call("docker", ["compose", *options.operands], call.stdin))
    after = Options.parse(options.operands[1:], "-o --output")
    if options.operands[:1] == ["config"] and not after.has(f"{_ONLY_NAMES} --help"):
        for path in after.values("-o --output"):
            analysis.write(path)
        if options.has("--env-file") or _would_show_secrets(analysis, files, after):
            analysis.note(rules.SECRET_CONFIGURATION)
    return None


def _would_show_secrets(analysis: Analysis, files: list[str], options: Options) -> bool:
    """`config` prints each `env_file` whole, and the values from `.env` that the files refer to."""
    for path in filter(
        None, (path for word in files or ["*compose*.y*ml"] for path in analysis.matches(word))
    ):
        text, dotenv = text_of(path) if analysis.exists(path) else "", path.parent / ".env"
        if "env_file" in text and not options.has("--no-env-resolution"):
            return True
        values = (
            set(map(text_in, values_in(dotenv))) if text and not options.has("--no-interpolate") else set()
        )
        used = set(re.findall(r"\$\{?(\w+)", text))
        for name, value in re.findall(r"(\w+)\s*=(.*)", text_of(dotenv)) if values else ():
            if (name in used or options.has("--environment")) and any(
                each and each in value for each in values
            ):
                return True
    return False


PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(("ss", "fuser", "netstat"), _sockets),
    **dict.fromkeys(("docker", "podman", "docker-compose"), _docker),
    "http.server": _http_server,
    "kill": _kill,
}
