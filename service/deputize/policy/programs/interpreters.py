"""Language interpreters, which run a file, a module, their input or inline code."""

import re
from collections.abc import Sequence

from deputize.policy import rules
from deputize.policy.analysis import Analysis, Call, Program
from deputize.policy.naming import rule_for_task
from deputize.policy.programs import catalogue
from deputize.policy.programs.inline import check_code
from deputize.policy.programs.tools import asks_about_itself, check_arguments, tool
from deputize.policy.rules import Rule
from deputize.policy.words import UNKNOWN, Options, last_part, names

_NODE_INLINE = "-e --eval -p --print"
_NODE_PRELOADS = "-r --require --import --loader --experimental-loader"
_TASK_SCRIPTS = names("manage.py setup.py artisan")


def _run_file(analysis: Analysis, call: Call, operands: Sequence[str], if_inline: Rule) -> None:
    path, *arguments = operands or ["-"]
    if path in ("-", "/dev/stdin"):
        check_code(analysis, call.stdin or UNKNOWN, if_inline)
    elif last_part(path) in _TASK_SCRIPTS and arguments and analysis.is_inside(path):
        check_arguments(analysis, call._replace(arguments=arguments), rule_for_task(arguments[0]))
    else:
        analysis.execute(path, is_shell_script=False)
        for word in arguments:
            analysis.mention(word)


def _node(analysis: Analysis, call: Call) -> None:
    if asks_about_itself(call):
        return
    arguments = ["-p" if word == "-pe" else word for word in call.arguments]
    valued = f"-e --eval {_NODE_PRELOADS} --env-file --input-type --test-reporter --test-name-pattern"
    options = Options.parse(arguments, valued, in_order=True)
    for path in options.values("--env-file"):
        analysis.read(path)
    for module in options.values(_NODE_PRELOADS):
        analysis.mention(module)
    if options.has(_NODE_INLINE):
        harmless = rules.PROJECT_CODE if options.has(_NODE_PRELOADS) else rules.READ_ONLY
        code = options.values(_NODE_INLINE)
        check_code(analysis, "\n".join(code or options.operands[:1]), harmless)
        for word in options.operands[0 if code else 1 :]:
            analysis.mention(word)
    elif any(flag in ("--test", "--check", "-c") for flag, _ in options.flags):
        check_arguments(analysis, call, rules.CHECK)
    elif options.has("--run"):
        analysis.run(["npm", "run", *options.operands])
    else:
        _run_file(analysis, call, options.operands, rules.READ_ONLY)


def _python(analysis: Analysis, call: Call) -> str | None:
    if asks_about_itself(call):
        return None
    rest = iter(call.arguments)
    for word in rest:
        if word in ("-W", "-X"):
            next(rest, "")
        elif found := re.fullmatch(r"-[BbdEIOPqsSuv]*([cm])(.*)", word, re.DOTALL):
            value = found[2] or next(rest, "")
            if found[1] == "m":
                return _module(analysis, Call(value, list(rest), call.stdin))
            check_code(analysis, value, rules.INLINE_CODE)
            for argument in rest:
                analysis.mention(argument)
            return None
        elif word == "-" or not word.startswith("-"):
            _run_file(analysis, call, [word, *rest], rules.INLINE_CODE)
            return None
    _run_file(analysis, call, [], rules.INLINE_CODE)
    return None


def _module(analysis: Analysis, call: Call) -> str | None:
    package = call.name.partition(".")[0]
    if call.name == "json.tool":
        return analysis.run(["uniq", *Options.parse(call.arguments, "--indent").operands], call.stdin)
    if call.name in catalogue.PROGRAMS or package == "deputize":
        return analysis.run([package if package == "deputize" else call.name, *call.arguments], call.stdin)
    places = (package, f"{package}.py", f"src/{package}")
    is_own = any(analysis.exists(path) for place in places for path in analysis.locate(place))
    check_arguments(analysis, call, rule_for_task(call.name) if is_own else rules.UNKNOWN_COMMAND)
    return None


def _other(analysis: Analysis, call: Call) -> None:
    if asks_about_itself(call):
        return
    inline = "-r" if call.name == "php" else "-e -E"
    arguments = [re.sub(r"^(-\w*i)\..*", r"\1", word) for word in call.arguments]
    options = Options.parse(arguments, f"{inline} -I -M -r", in_order=True)
    if not (code := "\n".join(options.values(inline))):
        if options.has("-l" if call.name == "php" else "-c"):
            check_arguments(analysis, call, rules.CHECK)
        else:
            _run_file(analysis, call, options.operands, rules.OPAQUE_INLINE_CODE)
        return
    # A lone substitution is sed by another name, unless its replacement is code.
    is_edit = re.fullmatch(r"\s*s([/|#])(?:(?:\\.|(?!\1).)*+\1){2}[gimsx]*;?\s*", code) and "@{" not in code
    if not is_edit:
        check_code(analysis, code, rules.OPAQUE_INLINE_CODE)
    for path in options.operands:
        analysis.read(path)
        if options.has("-i"):
            analysis.write(path)


def _deno(analysis: Analysis, call: Call) -> None:
    verb, *rest = Options.parse(call.arguments).operands or [""]
    if verb == "run":
        _run_file(analysis, call, rest, rules.OPAQUE_INLINE_CODE)
    elif verb == "eval":
        check_code(analysis, " ".join(rest), rules.OPAQUE_INLINE_CODE)
    elif verb == "task" and rest:
        check_arguments(analysis, call, rule_for_task(rest[0]))
    else:
        tool(analysis, call)


PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(names("node tsx ts-node vite-node"), _node),
    **dict.fromkeys(names("python py pypy"), _python),
    **dict.fromkeys(names("perl ruby php lua rscript"), _other),
    "deno": _deno,
}
