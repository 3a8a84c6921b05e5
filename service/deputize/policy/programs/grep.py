"""grep and its kind, which are refused only if they would print a line of a secret file."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from deputize.policy import rules
from deputize.policy.analysis import Analysis, Call, Program
from deputize.policy.programs.history import stored_secret_lines
from deputize.policy.searches import Query, Selection, alternatives
from deputize.policy.secrets import aims_at_secrets
from deputize.policy.words import SECRET_LINES, SOME, UNKNOWN, Options, is_unknown, names

_GREP = (
    "-e --regexp -f --file -A -B -C -m --max-count --include --exclude --exclude-dir --context "
    "--after-context --before-context -d --directories"
)
_RIPGREP = (
    f"{_GREP} -g --glob --iglob -t --type -T --type-not --type-add -r --replace -j -M --max-depth --sort "
    "--color --pre --hostname-bin --max-columns --ignore-file --max-filesize -E --encoding"
)
_NAMES_ONLY = names("-l --files-with-matches --files-without-match --name-only")
_NO_LINES = _NAMES_ONLY | names("-c --count --count-matches -q --quiet --silent")
_GLOB_FLAGS = {
    **dict.fromkeys(names("--include -g --glob --iglob"), ""),
    **dict.fromkeys(names("--exclude --exclude-dir"), "!"),
}
# The file types of ripgrep that take a secret file whose name does not end in the type's own.
_TYPES = {"sh": "{.env,*.env,.envrc}", "tf": "*.tf*", "yaml": "*.{yaml,yml}", "all": "*"}


def check_filter(analysis: Analysis, pattern: str) -> None:
    """A glob that picks the files to search."""
    for glob in split_globs(pattern):
        if not glob.startswith("!") and any(map(aims_at_secrets, alternatives(glob))):
            analysis.note(rules.SECRET_FILE, pattern)
        elif glob.startswith(("/", "~", "..")) and ".." in glob:
            analysis.read(glob)


def split_globs(text: str) -> list[str]:
    return re.findall(r"(?:\{[^}]*\}|[^\s,])+", text[:1000])


def globs_of_type(name: str) -> str:
    return _TYPES.get(name, f"*.{name}")


def below(directories: Sequence[str], patterns: Sequence[str] = ()) -> str:
    ends = [f"/{pattern}" for pattern in patterns] or [""]
    return "\n".join(f"{directory}/{SOME}{end}" for directory in directories or ["."] for end in ends)


def search(analysis: Analysis, paths: Sequence[str], query: Query, selection: Selection | None) -> str | None:
    """Note the secret lines that it would print. With no `selection`, it does not enter folders."""
    hits = _printed(analysis, paths, query, selection)
    return analysis.print_secrets(hits) if hits else None


def _printed(
    analysis: Analysis, paths: Sequence[str], query: Query, selection: Selection | None
) -> list[tuple[Path, str]]:
    for word in paths:
        analysis.note_search(word, selection, query)
    return list(_hits(analysis, paths, query, selection))


def _hits(
    analysis: Analysis, paths: Sequence[str], query: Query, selection: Selection | None
) -> Iterator[tuple[Path, str]]:
    for word in paths:
        for path in analysis.secret_files_in(word, selection):
            yield from ((path, line) for line in query.lines_of(path))


def grep(analysis: Analysis, call: Call) -> str | None:
    options = Options.parse(call.arguments, _RIPGREP if call.name == "rg" else _GREP)
    flags = {flag for flag, _ in options.flags}
    lists_files = call.name == "rg" and "--files" in flags
    has_pattern = lists_files or options.values("-e --regexp -f --file")
    given = options.operands[0 if has_pattern else 1 :]
    selection, query = _selection(call.name, options), _query(call.name, options)
    searches_here = call.stdin is None or call.name == "git" or options.has("-r -R --recursive")
    paths = given or ["."] * searches_here
    if call.name == "git":  # Its operands are revisions and patterns as well as paths.
        globs = [re.sub(r"^:(!|\^|\(exclude\))", "!", word) for word in paths if re.search(r"^:|\*", word)]
        paths = [word for word in paths if not re.search(r"^:|\*", word)]
        selection = selection and replace(selection, globs=sorted(globs, key=lambda glob: glob[0] == "!"))
        paths += ["."] * (not any(analysis.exists(analysis.locate(word)[0]) for word in paths))
        check_filter(analysis, " ".join(globs))
    for path in paths:
        analysis.look(path) if lists_files else analysis.read(path, is_search=True)
    for path in options.values("-f --file"):
        analysis.read(path)
    filters = options.values("--include -g --glob --iglob")
    for pattern in () if lists_files else filters:
        check_filter(analysis, pattern)
    if options.values("--pre --hostname-bin --pager"):
        analysis.note(rules.RUNS_ANOTHER)
    lists_others = "--files-without-match" in flags or ("-L" in flags and call.name != "rg")
    if lists_files or lists_others or flags & _NAMES_ONLY:
        wanted = Query([""]) if lists_files or lists_others else query
        matching = {path for path, _ in _hits(analysis, paths, wanted, selection)}
        analysis.listed_secrets = lambda folder: (path for path in matching if path.is_relative_to(folder))
        found = below(given, [pattern for pattern in filters if not pattern.startswith("!")])
        return found if all(map(analysis.is_directory, given)) else "\n".join(given)
    if not paths:
        if call.stdin == SECRET_LINES and not options.has("-A -B -C --context"):
            analysis.filter_secrets(lambda line: not flags & _NO_LINES and bool(query.among([line])))
        return None if options.has("-o -c -r") else call.stdin
    hits = [] if flags & _NO_LINES else _printed(analysis, paths, query, selection)
    if call.name == "git" and not flags & _NO_LINES:
        for file, lines in stored_secret_lines(analysis, given, is_cached="--cached" in flags):
            hits += ((file, line) for line in query.among(lines))
    printed = analysis.print_secrets(hits) if hits else None
    is_plain = not options.has("-h --no-filename -A -B -C --context --json --heading") and "-I" not in flags
    return printed if is_plain else None


def _query(program: str, options: Options) -> Query:
    flags = {flag for flag, _ in options.flags}
    patterns = options.values("-e --regexp") or options.operands[:1]
    is_basic = program in ("grep", "zgrep", "git") and not options.has(
        "-E -P --extended-regexp --perl-regexp"
    )
    is_fixed = program == "fgrep" or options.has("-F --fixed-strings -Q --literal")
    is_smart = program == "ag" or options.has("-S --smart-case")
    ignores_case = options.has("-i -y --ignore-case") or (is_smart and "".join(patterns).islower())
    around = options.values("-A -B -C --context --after-context --before-context")
    around = [*around, "".join(flag[1:] for flag, _ in options.flags if flag[1:].isdecimal()) or "0"]
    is_open = options.has("-W --function-context") or not all(each.isdecimal() for each in around)
    return Query(
        [UNKNOWN] if flags & {"-f", "--file", "--passthru", "--passthrough"} else patterns,
        "fixed" if is_fixed else "basic" if is_basic else "extended",
        ignores_case,
        inverts=options.has("-v --invert-match"),
        span="line" if options.has("-x --line-regexp") else "word" if "-w" in flags else "any",
        context=sys.maxsize if is_open else max(map(int, around)),
    )


def _selection(program: str, options: Options) -> Selection | None:
    flags = [flag for flag, _ in options.flags]
    globs = [
        _GLOB_FLAGS[flag] + value
        for flag, value in options.flags
        if flag in _GLOB_FLAGS and value and not (_GLOB_FLAGS[flag] and is_unknown(value))
    ]
    if program == "git":
        takes_all = {"--no-index", "--no-exclude-standard"}.intersection(flags)
        others = "--untracked" in flags
        return Selection(git="all" if takes_all else "tracked or unignored" if others else "tracked")
    if program in ("rg", "ag"):
        unrestricted = (flags.count("-u") + flags.count("--unrestricted")) * (2 if program == "ag" else 1)
        depth = None
        with suppress(ValueError, IndexError):
            depth = int(options.values("-d --max-depth")[-1])
        return Selection(
            [
                *(
                    globs_of_type(value)
                    for flag, value in options.flags
                    if flag in ("-t", "--type") and value
                ),
                *globs,
            ],
            takes_hidden=unrestricted > 1 or options.has("-. --hidden"),
            git="all"
            if unrestricted or any(flag.startswith("--no-ignore") for flag in flags)
            else "unignored",
            globs_overrule=True,
            depth=depth,
        )
    enters = options.has("-r -R --recursive --dereference-recursive") or "recurse" in options.values(
        "-d --directories"
    )
    return Selection(globs) if enters or program == "ack" else None


PROGRAMS: dict[str, Program] = dict.fromkeys(names("grep egrep fgrep zgrep rg ag ack"), grep)
