"""Whether git would print a secret file out of its history. Git is asked which files the command takes."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from deputize.policy import rules
from deputize.policy.analysis import Analysis
from deputize.policy.repository import ask_git
from deputize.policy.searches import Selection
from deputize.policy.secret_files import top_of
from deputize.policy.secrets import names_a_secret_file
from deputize.policy.words import SOME, is_unknown
from deputize.text import name_some

_MOST_COMMITS = "--max-count=10000"
_NAMES = ("--name-only", "-z", "--no-renames", "--no-ext-diff", "--no-textconv")
_PATCH = re.compile(
    r"-[a-z]*[pu][a-z]*\d*|-c|-U\d*|--(patch.*|unified.*|cc|dd|(word|remerge)-diff.*|color-words.*)"
)
_SUMMARY = re.compile(r"-s|--(no-patch|quiet|raw|summary|compact-summary|name-(only|status)|\w*stat(=.*)?)")
_VALUED = (
    "-n",
    "-S",
    "-G",
    "--max-count",
    "--skip",
    "--since",
    "--until",
    "--author",
    "--grep",
    "--diff-filter",
)
_SHAPING = ("--format", "--date", "--output", "-o", "-L")
# Only these are passed on. Others could write a file or run a program, and none of those takes in more.
_CHOOSES = re.compile(
    r"-\d+|-[mrcgi]|-[nSG].+|--(all|not|root|cc|follow|reflog|walk-reflogs|first-parent|(no-)?merges|cached|staged"
    r"|merge-base|full-diff|no-walk|include-untracked|only-untracked|branches|tags|remotes)"
    r"|--(max-count|skip|since|after|until|before|author|grep|diff-filter|diff-merges|branches|tags|remotes)=.*"
)
# By subcommand: what to run in its place, and whether it prints content without being asked to.
_PRINTERS = {
    "show": (("show", "--format="), True),
    "diff": (("diff",), True),
    "range-diff": (("log", "--format=", _MOST_COMMITS), True),
    **dict.fromkeys(("log", "whatchanged", "rev-list"), (("log", "--format=", _MOST_COMMITS), False)),
    "reflog": (("log", "--format=", "--walk-reflogs", _MOST_COMMITS), False),
    "stash show": (("stash", "show"), False),
    "stash list": (("stash", "list", "--format="), False),
    "format-patch": (("log", "--format=", _MOST_COMMITS), True),
    "diff-tree": (("diff-tree", "-r", "--no-commit-id"), False),
    "diff-index": (("diff-index",), False),
    "diff-files": (("diff-files",), False),
}


def check_history(analysis: Analysis, verb: str, arguments: Sequence[str]) -> None:
    if verb == "diff" and "--no-index" in arguments:
        folders = [word for word in arguments if not word.startswith("-")]
        files = [path for word in folders for path in analysis.secret_files_in(word, Selection())]
    else:
        files = [
            top / name
            for folder in analysis.directories
            if folder and analysis.exists(folder) and (top := top_of(folder))
            for name in set(_printed(folder, verb, list(arguments)))
            if names_a_secret_file(name) and not analysis.boundaries.is_unhidden(top / name)
        ]
    if files:
        analysis.note(rules.SECRET_HISTORY, name_some(sorted(map(analysis.boundaries.label, files))))


def stored_secret_lines(
    analysis: Analysis, operands: Sequence[str], *, is_cached: bool
) -> Iterator[tuple[Path, list[str]]]:
    """Yield the secret files that `git grep` would search in commits or in the index, with their lines."""
    for folder in analysis.directories if operands or is_cached else ():
        if folder and analysis.exists(folder) and (top := top_of(folder)):
            blobs: dict[str, set[str]] = {}
            for name, blob in _searched(folder, operands, is_cached=is_cached):
                if names_a_secret_file(name) and not analysis.boundaries.is_unhidden(top / name):
                    blobs.setdefault(name, set()).add(blob)
            for name, versions in blobs.items():
                lines = ask_git(top, "cat-file", "--batch=", lines=[*versions], end="\n") or []
                yield top / name, [line.removesuffix("\r") for line in lines]


def _searched(folder: Path, operands: Sequence[str], *, is_cached: bool) -> Iterator[tuple[str, str]]:
    """Yield each file's name from the top, and a name for its content."""
    known = [word for word in operands if not is_unknown(word) and SOME not in word]
    words = [word for word in known if re.fullmatch(r"[^-:\n].*", word)]
    kinds = words and ask_git(folder, "cat-file", "--batch-check=%(objecttype)", lines=words, end="\n")
    revisions = [word for word, kind in zip(words, kinds or (), strict=False) if " " not in kind]
    paths = [word for word in known if word not in revisions]
    if not is_cached and any(map(is_unknown, operands)):  # It could be any commit.
        every = ("--all", "--format=", "--raw", "--no-abbrev", "-z", "--no-renames", _MOST_COMMITS)
        listed = ask_git(folder, "log", *every, "--", *paths or ["."]) or []
        for change, name in zip(listed[::2], listed[1::2], strict=False):
            yield from ((name, blob) for blob in change.split()[2:4] if blob.strip("0"))
    elif revisions or is_cached:
        paths = paths if len(known) == len(operands) else []
        flags = ("-I", "-l", "-z", "--full-name", "--no-color", "-e", "")
        for found in ask_git(folder, "grep", *flags, *revisions or ["--cached"], "--", *paths) or ():
            revision, _, name = (found if revisions else f":{found}").partition(":")
            name = name.replace(":", "/")  # Below `REVISION:FOLDER`, git puts a second colon.
            yield name, f"{revision}:{name}"


def _printed(folder: Path, verb: str, arguments: list[str]) -> Iterator[str]:
    """Yield the files whose content it would print, named from the top."""
    if verb == "stash" and arguments:
        verb = f"stash {arguments.pop(0)}"
    elif verb == "reflog" and arguments[:1] == ["show"]:
        del arguments[0]
    elif verb == "status" and {"-v", "-vv", "--verbose"}.intersection(arguments):
        verb, arguments = "diff", ["HEAD" if arguments.count("-v") > 1 or "-vv" in arguments else "--cached"]
    flags, operands, paths = _split(arguments)
    if verb in ("show", "cat-file") and not {"-t", "-s", "-e"}.intersection(flags):
        for blob in filter(re.compile("[0-9a-f]{4,64}").fullmatch, operands):
            if ask_git(folder, "cat-file", "-t", blob, end="\n") == ["blob"]:
                yield from (
                    ask_git(folder, "log", "--all", "--format=", f"--find-object={blob}", *_NAMES) or ()
                )
    if verb not in _PRINTERS or (verb == "format-patch" and "--stdout" not in flags):
        return
    instead, prints = _PRINTERS[verb]
    if not any(map(_PATCH.fullmatch, flags)) and (not prints or any(map(_SUMMARY.fullmatch, flags))):
        return
    chosen = [flag for flag in flags if _CHOOSES.fullmatch(flag) and not is_unknown(flag)]
    chosen += ["--include-untracked"] * (verb == "stash show" and "-u" in flags)
    if any(is_unknown(word) or SOME in word for word in paths):
        paths = []
    if any(is_unknown(word) or SOME in word for word in operands):  # It could be any commit.
        instead, chosen, operands = ("log", "--format=", _MOST_COMMITS), ["--all"], []
    elif verb == "show":  # `REVISION:PATH` is judged by its name, and would print itself here.
        files = [word for word in operands if re.match(r"[^:{]*:(?![/!^(])", word)]
        if files and not (operands := [word for word in operands if word not in files]):
            return
    elif verb == "format-patch" and len(operands) == 1 and ".." not in operands[0] and not chosen:
        operands = [f"{operands[0]}.."]
    listed = ask_git(folder, *instead, *_NAMES, *chosen, *operands, *["--", *paths] * bool(paths))
    yield from (name.rpartition("\n")[2] for name in listed or ())


def _split(arguments: Sequence[str]) -> tuple[list[str], list[str], list[str]]:
    """Give the options with their values attached, the operands, and the paths after `--`."""
    flags, operands, rest = [], [], iter(arguments)
    for word in rest:
        if word == "--":
            break
        if word in (*_VALUED, *_SHAPING):
            flags.append(word + "=" * word.startswith("--") + next(rest, ""))
        elif word.startswith("-"):
            flags.append(word)
        else:
            operands.append(word)
    return flags, operands, list(rest)
