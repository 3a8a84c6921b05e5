"""Developer tools: those in the catalogue, task runners, and the package managers that run other tools."""

import re
from collections.abc import Sequence

from deputize.policy import rules
from deputize.policy.analysis import Analysis, Call, Program
from deputize.policy.naming import rule_for_task
from deputize.policy.programs import catalogue
from deputize.policy.rights import Shell
from deputize.policy.rules import Kind, Rule
from deputize.policy.secrets import is_secret_variable
from deputize.policy.words import Options, is_unknown, last_part, names

_OUTPUTS = names(
    "--output --output-file --outputfile --output-dir --out --outdir --outfile --out-dir --out-file "
    "--junit-xml --target-dir --basetemp --report-log --html --cache-dir --coveragedirectory -coverprofile "
    "--junitxml --output-path --python_out --go_out"
)
_WRITES_TO_O = names(
    "gcc g++ cc c++ clang clang++ rustc go eslint dotnet rollup webpack tailwindcss coverage"
)
_NOT_PATHS = names("-k -m -t -run --grep -g --testnamepattern --filter --ignore --exclude --ignore-pattern")
_NOT_PATHS |= names("--body --title --message --search --jq --base -var-file -state")
_DIRECTORY = "-C --prefix --cwd --dir --directory --project"
_BEFORE_SUBCOMMAND = (
    f"{_DIRECTORY} --filter -F --workspace -R --repo --registry --loglevel --color --manifest-path --config"
)
_RUN_OPTIONS = (
    f"{_DIRECTORY} --with --with-requirements --python -p --group --extra --package --env-file --from -n "
    "--name -c --call --filter --workspace -w --only-group"
)
_LOCAL_RUNNERS = names("tsx ts-node vite-node node cross-env shx turbo nx lerna concurrently c8 nyc")
_PASSES_ARGUMENTS_ON = names("ssh sftp run exec x dlx java nodemon")
_TASK_OPTIONS = f"{_DIRECTORY} -f --file -I -o -W -p -pl -P -x --tests --filter --justfile --scope --projects"


def flags_of(arguments: Sequence[str]) -> set[str]:
    return {word.partition("=")[0] for word in arguments if word.startswith("-")}


def asks_about_itself(call: Call) -> bool:
    wanted = ("--version", "--help", "-V", "-v", "-version", "-h", "--info")
    is_verbose = (
        call.name in names("pytest py.test unittest tox nox mypy ctest ninja black")
        and "-v" in call.arguments
    )
    return len(call.arguments) == 1 and call.arguments[0] in wanted and not is_verbose


def _asks_for_help(call: Call, rule: Rule | None) -> bool:
    """It does not if the flag may be for a command that this one runs, as in `ssh host reboot --help`."""
    *words, last = call.arguments or [""]
    if not words:
        return last in ("--help", "--version") and rule is not rules.OURSELVES
    is_plain = len(words) <= 3 and all(re.fullmatch(r"[a-z][\w:-]*", word) for word in words)
    passes_it_on = _PASSES_ARGUMENTS_ON.intersection([call.name, *words[:-1]])
    is_known = call.name in catalogue.PROGRAMS or len(words) == 1
    return (
        last == "--help"
        and is_plain
        and is_known
        and not passes_it_on
        and not (rule and rule.kind is Kind.FORBIDDEN)
    )


def check_arguments(analysis: Analysis, call: Call, rule: Rule) -> None:
    """We do not know which arguments are paths, so each is treated as one that may be read."""
    analysis.note(rule)
    if rule.writes_unseen and not analysis.is_inside("."):
        analysis.note(rules.FOREIGN_CODE, f"code in {analysis.here()}")
    if rule.is_check and analysis.is_temporary("."):
        analysis.note(rules.PROJECT_CODE)
    rest = iter(call.arguments)
    for word in rest:
        flag, equals, value = word.partition("=")
        if flag.lower() in _OUTPUTS or (flag == "-o" and call.name in _WRITES_TO_O):
            target = value if equals else next(rest, "-")
            if rule.kind > Kind.READ and (re.search(r"[./\\]", target) or is_unknown(target)):
                analysis.write(target)
        elif flag.lower() in _NOT_PATHS:
            if not equals:
                next(rest, "")
        elif not (analysis.shell is not Shell.BASH and re.fullmatch(r"/[\w?]+(:.*)?", word)):
            analysis.mention(word)
            if rule.is_check and analysis.is_temporary(
                value or word
            ):  # It may be code that the worker wrote.
                analysis.note(rules.PROJECT_CODE)
            if rule is rules.FORMAT and not word.startswith("-"):
                _check_formatted(analysis, word)


def _check_formatted(analysis: Analysis, word: str) -> None:
    base = re.split(r"[*{]|\.\.\.", word)[0] or "."
    for path in analysis.locate(base):
        is_path = path and ("/" in word or analysis.exists(path))
        if path and is_path and not analysis.boundaries.surrounds_scope(path):
            rule = analysis.boundaries.writing(path)
            if rule.kind is Kind.FORBIDDEN:
                analysis.note(rule, word)


def tool(analysis: Analysis, call: Call) -> None:
    options = Options.parse(call.arguments, _BEFORE_SUBCOMMAND)
    words = [call.name, *(word for word in options.operands if not word.startswith("+"))]
    rule = catalogue.look_up(words, flags_of(call.arguments))
    if asks_about_itself(call) and call.name in catalogue.PROGRAMS and rule is not rules.OURSELVES:
        return
    if _asks_for_help(call, rule):
        return
    if call.name == "go" and words[1:2] == ["run"] and any("@" in word for word in words[2:3]):
        rule = rules.DEPENDENCIES
    if "get" in words[1:3] and any(is_secret_variable(word) or "_auth" in word for word in words[2:]):
        rule = rules.SECRET_OUTPUT
    check_arguments(analysis, call, rule or rules.UNKNOWN_COMMAND)


def _enter(analysis: Analysis, options: Options) -> None:
    for directory in options.values(_DIRECTORY):
        analysis.change_directory(directory)


def _task(analysis: Analysis, call: Call, name: str) -> None:
    flags = flags_of(call.arguments) | ({"--update"} if "-u" in call.arguments else set())
    rule = rule_for_task(name)
    check_arguments(analysis, call, catalogue.with_flags(rule, flags))


def _task_runner(analysis: Analysis, call: Call) -> None:
    if asks_about_itself(call):
        return
    options = Options.parse(call.arguments, _TASK_OPTIONS)
    if call.name in ("make", "gmake") and (options.has("--eval -E") or "-" in options.values("-f --file")):
        analysis.note(rules.OPAQUE_CODE)
    for path in options.values("-f --file --justfile"):
        if analysis.contents(path) is not None:
            analysis.execute(path, is_shell_script=False)
    tasks = [word for word in options.operands if "=" not in word and not word.isdigit() and word != "run"]
    if call.name in ("mvn", "mvnw", "gradle", "gradlew") and len(tasks) > 1:
        tasks = [task for task in tasks if task != "clean"]  # There it only empties the build folder.
    for task in tasks[:1] if call.name in ("just", "nx") else tasks or ["all"]:
        with analysis.nested():
            analysis.known_as([call.name, task])  # So that a user's rule for it finds it among others.
            _task(analysis, call, task)
    if not tasks:
        analysis.note(rules.PROJECT_CODE if call.name in ("just", "nx") else rules.CHECK)


def _run_package(analysis: Analysis, call: Call) -> str | None:
    """`npx` downloads what is not installed, so only tools that we know are taken to be local."""
    options = Options.parse(call.arguments, _RUN_OPTIONS, in_order=True)
    if options.has("-p --package --from --with -y --yes") or call.name in ("uvx", "dlx"):
        analysis.note(rules.DEPENDENCIES)
    for script in options.values("-c --call"):
        analysis.script(script, Shell.BASH)
    if not options.operands:
        return None
    package, *arguments = options.operands
    name, *version = re.split(r"@|==", last_part(package))
    if "://" in package:
        analysis.note(rules.RUNS_DOWNLOAD)
    elif version or "/" in package or name not in catalogue.PROGRAMS | _LOCAL_RUNNERS:
        analysis.note(rules.DEPENDENCIES)
    return analysis.run([name, *arguments], call.stdin)


def _node_manager(analysis: Analysis, call: Call) -> str | None:
    valued = _BEFORE_SUBCOMMAND + (" -w" if call.name == "npm" else "")
    options = Options.parse(call.arguments, valued, in_order=True)
    verb, *rest = options.operands or [""]
    with analysis.subshell():
        _enter(analysis, options)
        inner = call._replace(arguments=[*(flag for flag, _ in options.flags), *options.operands])
        if verb in ("exec", "x", "dlx"):
            return _run_package(analysis, Call(verb, rest, call.stdin))
        if verb == "workspace" and call.name == "yarn":
            return analysis.run(["yarn", *rest[1:]], call.stdin)
        if verb in ("run", "run-script", "rum", "urn"):
            scripts = Options.parse(rest, valued).operands
            if scripts and call.name != "npm" and re.search(r"\.[cm]?[jt]sx?$", scripts[0]):
                return analysis.run(["node", *rest], call.stdin)
            if scripts:
                _task(analysis, inner, scripts[0])
        elif call.name == "bun" and (
            options.has("-e -p --eval --print") or re.search(r"\.[cm]?[jt]sx?$", verb)
        ):
            return analysis.run(["node", *call.arguments], call.stdin)
        elif not verb and not asks_about_itself(call):
            analysis.note(rules.DEPENDENCIES)
        elif call.name == "npm" or not verb or catalogue.look_up([call.name, verb, *rest], set()):
            tool(analysis, inner)
        elif verb in catalogue.PROGRAMS | _LOCAL_RUNNERS and verb not in ("build", "format"):
            return analysis.run(options.operands, call.stdin)
        else:  # All but npm run a script that is named without `run`.
            _task(analysis, inner, verb)
    return None


def _environment_manager(analysis: Analysis, call: Call) -> str | None:
    before = Options.parse(call.arguments, _BEFORE_SUBCOMMAND, in_order=True)
    verb, *rest = before.operands or [""]
    if (call.name, verb) == ("pipx", "run") or [call.name, verb, *rest[:1]] == ["uv", "tool", "run"]:
        return _run_package(analysis, Call("uvx", rest[call.name == "uv" :], call.stdin))
    if verb not in ("run", "exec"):
        if (call.name, verb) == ("composer", "test"):
            _task(analysis, call, verb)
        else:
            tool(analysis, call)
        return None
    options = Options.parse(rest, _RUN_OPTIONS, in_order=True)
    if options.has("--with --with-requirements"):
        analysis.note(rules.DEPENDENCIES)
    for path in options.values("--env-file"):
        analysis.read(path)
    words = options.operands
    if options.has("-m --module"):
        words = ["python", "-m", *words]
    elif words and (words[0].endswith(".py") or words[0] == "-"):
        words = ["python", *words]
    with analysis.subshell():
        _enter(analysis, before)
        _enter(analysis, options)
        if words and call.name in ("hatch", "pdm", "composer") and rule_for_task(words[0]) is rules.CHECK:
            _task(analysis, call, words[0])
            return None
        return analysis.run(words, call.stdin)


PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(
        names("make gmake just task rake gradle gradlew mvn mvnw turbo nx lerna poe"), _task_runner
    ),
    **dict.fromkeys(names("npm pnpm yarn bun"), _node_manager),
    **dict.fromkeys(names("npx pnpx bunx uvx"), _run_package),
    **dict.fromkeys(names("uv poetry pdm pipenv hatch pipx conda bundle composer"), _environment_manager),
}
