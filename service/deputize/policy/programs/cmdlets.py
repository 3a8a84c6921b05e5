"""PowerShell's cmdlets, under their names and their aliases."""

import re

from deputize.policy import rules
from deputize.policy.analysis import Analysis, Call, Program
from deputize.policy.programs import files, grep, network, wrappers
from deputize.policy.rights import Shell
from deputize.policy.searches import Query, Selection
from deputize.policy.words import LIST, SOME, UNKNOWN, derived, last_part, names

_SWITCHES = (
    "recurse force raw whatif confirm append nonewline passthru file directory hidden wait simplematch list "
    "casesensitive notmatch allmatches quiet usebasicparsing noclobber verbose nonewwindow"
)
_PATH = "path literalpath filepath pspath lp"
_FILTERS = names("where-object where ? sort-object sort select-object select get-unique gu out-string")
_HARMLESS = names(
    "foreach-object foreach % measure-object measure group-object group format-table ft format-list fl "
    "format-wide out-null out-host write-host write-error write-warning write-verbose convertto-json "
    "convertfrom-json convertto-csv convertfrom-csv compare-object compare diff get-date get-command gcm "
    "get-member gm get-help get-process gps ps get-module get-alias start-sleep sleep set-strictmode "
    "split-path test-path clear-host cls get-host get-random"
)


class _Parameters:
    """Names may be cut short, in any case, and a value may follow a colon."""

    def __init__(self, call: Call, switches: str = "") -> None:
        self._named: list[tuple[str, str]] = []
        self._stdin = call.stdin
        self.positional: list[str] = []
        rest = iter(call.arguments)
        for word in rest:
            if not (found := re.fullmatch(r"--?([A-Za-z]+)(?::(.*))?", word, re.DOTALL)):
                self.positional.append(word)
                continue
            name = found[1].lower()
            is_switch = name not in ("p", "pa", "d") and any(
                switch.startswith(name) for switch in f"{_SWITCHES} {switches}".split()
            )
            self._named.append((name, found[2] or ("true" if is_switch else next(rest, ""))))

    def get(self, wanted: str) -> list[str]:
        values = (
            value for name, value in self._named if any(full.startswith(name) for full in wanted.split())
        )
        return [item for value in values for item in value.split(LIST)]

    def take(self, wanted: str) -> list[str]:
        """The named parameter, or else the next positional one."""
        named = [value for value in self.get(wanted) if value != "true"]
        return named or (self.positional.pop(0).split(LIST) if self.positional else [])

    def paths(self) -> list[str]:
        return self.take(_PATH) or (re.split(f"[\n{LIST}]", self._stdin) if self._stdin else [])

    def rest(self) -> list[str]:
        return [item for word in self.positional for item in word.split(LIST)]

    def is_on(self, switch: str) -> bool:
        return any(value != "false" for value in self.get(switch))


def _is_environment(analysis: Analysis, path: str) -> bool:
    if not (found := re.match(r"env:[\\/]*(.*)", path, re.IGNORECASE)):
        return False
    if re.fullmatch(r"\w+", found[1]):
        analysis.variable(found[1].upper())
    else:
        analysis.note(rules.ENVIRONMENT)
    return True


def _get_content(analysis: Analysis, call: Call) -> str:
    parameters = _Parameters(call)
    paths = [*parameters.paths(), *parameters.rest()]
    for path in paths:
        if not _is_environment(analysis, path):
            analysis.show(path)
    return derived(*map(analysis.contents, paths))


def _get_items(analysis: Analysis, call: Call) -> str:
    parameters = _Parameters(call, "name la al")
    paths = parameters.paths() or ["."]
    for path in paths:
        if not _is_environment(analysis, path):
            analysis.look(path)
    if call.name not in ("get-childitem", "gci", "ls", "dir"):
        return "\n".join(paths)
    patterns = (
        [value for value in parameters.get("filter include") if value != "true"] or parameters.rest() or ["*"]
    )
    left_out = [f"!{glob}" for glob in parameters.get("exclude")]
    analysis.listed_secrets = Selection(left_out).secret_files
    depth = f"{SOME}/" if parameters.is_on("recurse") else ""
    return "\n".join(
        f"{path}/{depth}{pattern}" if depth or analysis.is_directory(path) else path
        for path in paths
        for pattern in patterns
    )


def _select_string(analysis: Analysis, call: Call) -> None:
    parameters = _Parameters(call._replace(stdin=None))
    query = Query(
        parameters.take("pattern"),
        "fixed" if parameters.is_on("simplematch") else "extended",
        ignores_case=not parameters.is_on("casesensitive"),
        inverts=parameters.is_on("notmatch"),
    )
    paths = [*parameters.get(_PATH), *parameters.rest()]
    # Files piped in are searched, while text piped in is only filtered.
    listed = [
        line for line in (call.stdin or "").split("\n") if re.fullmatch(r"\S+", line) and line != UNKNOWN
    ]
    for path in paths or listed:
        analysis.read(path, is_search=True)
    for pattern in parameters.get("include"):
        grep.check_filter(analysis, pattern)
    if not parameters.is_on("quiet"):
        # In PowerShell a wildcard also takes names that start with a dot.
        dotted = [re.sub(r"(^|[\\/])\*(\.\*)?$", r"\1.*", path) for path in paths or listed]
        grep.search(analysis, [*(paths or listed), *dotted], query, None)


def _names(call: Call, start: str) -> bool:
    return any(word.lower().startswith(start) for word in call.arguments)


def _set_content(analysis: Analysis, call: Call) -> str | None:
    parameters = _Parameters(call)
    paths = parameters.take(_PATH) or ([] if parameters.get("variable") else [UNKNOWN])
    contents = "\n".join(parameters.take("value inputobject")) or call.stdin or UNKNOWN
    for path in paths:
        analysis.write(path, contents)
    return call.stdin


def _new_item(analysis: Analysis, call: Call) -> None:
    parameters = _Parameters(call)
    leaves = [f"/{name}" for name in parameters.get("name")] or [""]
    kind = "".join(parameters.get("itemtype type")).lower()
    for path in (folder + leaf for folder in parameters.take(_PATH) or ["."] for leaf in leaves):
        if "link" in kind or kind == "junction":
            files.link(
                analysis, parameters.get("target value") or [UNKNOWN], path, is_symbolic=kind != "hardlink"
            )
        elif kind.startswith("d") or call.name in ("mkdir", "md"):
            analysis.make_folder(path)
        else:
            analysis.write(path)


def _remove_item(analysis: Analysis, call: Call) -> None:
    parameters = _Parameters(call, "rf fr")
    paths = [
        path for path in (*parameters.paths(), *parameters.rest()) if not path.lower().startswith("env:")
    ]
    is_recursive = parameters.is_on("recurse rf") or _names(call, "-fr") or "/s" in map(str.lower, paths)
    files.remove(analysis, paths, is_recursive=is_recursive)


def _transfer(analysis: Analysis, call: Call) -> None:
    parameters = _Parameters(call)
    sources = re.split(f"[\n{LIST}]", call.stdin) if call.stdin else parameters.take(_PATH)
    target = [*parameters.take("destination destinationpath newname"), "."][0]
    if call.name == "expand-archive":
        analysis.write_under(target, derived(*map(analysis.contents, sources)))
    elif call.name in ("rename-item", "ren", "rni"):
        for source in sources:
            files.transfer(analysis, [source], source.removesuffix(last_part(source)) + target, moves=True)
    else:
        files.transfer(analysis, sources, target, moves=call.name.startswith("m"))


def _set_location(analysis: Analysis, call: Call) -> str:
    name = "popd" if call.name.startswith("pop") else "cd"
    return wrappers.change_directory(analysis, Call(name, _Parameters(call).paths()))


def _web_request(analysis: Analysis, call: Call) -> str:
    if call.name in ("curl", "wget") and not _names(call, "-outf") and not _names(call, "-inf"):
        return network.PROGRAMS[call.name](analysis, call) or ""
    parameters = _Parameters(call)
    return network.download(
        analysis,
        parameters.get("infile"),
        parameters.get("outfile destination"),
        [] if parameters.get("proxy") else parameters.take("uri"),
    )


def _invoke_expression(analysis: Analysis, call: Call) -> str:
    parameters = _Parameters(call)
    script = " ".join([*parameters.take("command"), *parameters.rest()]) or call.stdin or UNKNOWN
    return analysis.script(script, Shell.POWERSHELL)


def _start_process(analysis: Analysis, call: Call) -> None:
    parameters = _Parameters(call)
    words = [*parameters.take("filepath"), *" ".join(parameters.take("argumentlist args")).split()]
    if parameters.get("verb credential"):
        analysis.note(rules.PRIVILEGE)
    for path in parameters.get("redirectstandardoutput redirectstandarderror"):
        analysis.write(path)
    with analysis.subshell():
        for directory in parameters.get("workingdirectory"):
            analysis.change_directory(directory)
        analysis.run(words)


def _join_path(analysis: Analysis, call: Call) -> str:
    parameters = _Parameters(call)
    return "/".join([*parameters.take("path"), *parameters.take("childpath"), *parameters.rest()])


def _foreach(analysis: Analysis, call: Call) -> None:
    if any(word.lower() in ("delete", "moveto", "copyto", "kill") for word in call.arguments):
        analysis.note(rules.WRITE_UNKNOWN, call.name)


_BY_ALIASES: dict[str, Program] = {
    "get-content gc cat type import-csv get-filehash format-hex import-clixml": _get_content,
    "get-childitem gci ls dir get-item gi resolve-path rvpa get-itemproperty get-acl": _get_items,
    "select-string sls": _select_string,
    "set-content sc add-content ac out-file tee-object tee clear-content clc export-csv": _set_content,
    "new-item ni mkdir md": _new_item,
    "remove-item ri rm rmdir rd del erase": _remove_item,
    "copy-item cpi cp copy move-item mi mv move rename-item ren rni": _transfer,
    "expand-archive compress-archive": _transfer,
    "set-location sl cd chdir push-location pushd pop-location popd": _set_location,
    "invoke-webrequest iwr invoke-restmethod irm curl wget start-bitstransfer": _web_request,
    "invoke-expression iex": _invoke_expression,
    "start-process saps start": _start_process,
    "join-path": _join_path,
    "foreach-object foreach %": _foreach,
    "get-location gl": lambda analysis, call: analysis.here(),
    "write-output write": lambda analysis, call: "\n".join(call.arguments),
}
PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(_HARMLESS, lambda analysis, call: None),
    **dict.fromkeys(_FILTERS, lambda analysis, call: call.stdin),
    **{name: program for aliases, program in _BY_ALIASES.items() for name in aliases.split()},
}
