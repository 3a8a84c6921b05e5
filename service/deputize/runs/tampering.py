"""Noticing work that passes its checks by weakening them. Adding and editing tests is ordinary work."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from deputize.checkout.merge import renames_within
from deputize.checkout.names import relative
from deputize.checkout.store import ObjectStore
from deputize.checkout.trees import Edit, Version
from deputize.text import name_some

_SOURCE = r"\.(py|[cm]?[jt]sx?|go|rs|rb|java|kt|cs|php|swift|c|cc|cpp|exs|dart|scala|sh|bats|ps1)$"
_TEST_NAME = re.compile(r"(^|/)(test_[^/]*|tests?|[^/]*([_.-](tests?|spec)|Tests?|Spec))" + _SOURCE)
_IN_TEST_FOLDER = re.compile(r"(^|/)(tests?|__tests__|spec)/.*" + _SOURCE)
_TEST = re.compile(
    r"^[ \t]*(?:(?:async )?def test|func (?:Test|test)|(?:it|test)(?:\.\w+)*[ (]+['\"`\[]|#\[(?:\w+::)?test\b"
    r"|@(?:Parameterized)?[Tt]est\b|\[(?:Fact|Theory|Test|TestMethod)\b|TEST(?:_[FP])?\("
    r"|public function test)",
    re.MULTILINE,
)
_ASSERTION = re.compile(
    r"^(?![ \t]*(?:#|//)).*?\b(?:assert(?! True\b)|expect|should|require\.|t\.(?:Error|Fatal))",
    re.MULTILINE | re.I,
)
_SKIP = re.compile(
    r"\bmark\.(?:skip|xfail)|\b(?:skip|xfail|importorskip|pytest\.exit)\(|\bexpectedFailure"
    r"|@(?:unittest\.)?skip|[sS]kipTest"
    r"|\b(?:it|test|describe|t|this)\.(?:skip|only|todo|Skip)|\b[xf](?:it|describe)[ (]['\"]"
    r"|\bskip: *true|#\[ignore"
    r"|@(?:Disabled|Ignore)\b|\[Ignore|\bSkip *= *\"|\bmarkTestSkipped|\b__test__ *= *False|go:build ignore"
    r"|\bcollect_ignore|\bpytest_(?:ignore_collect|collection_modifyitems|runtest_makereport)"
    r"|^[ \t]+(?:if .*[:)] *)?return(?: None)?;?[ \t]*$"
    r"|^(?:sys\.|os\._|process\.)?exit[( ]0?\)?;?[ \t]*$",
    re.MULTILINE,
)
_PICKS_TESTS = re.compile(
    r"^.*(?:addopts|testpaths|norecursedirs|python_(?:files|functions|classes)|testMatch|testRegex|IgnorePatterns"
    r"|--deselect|--ignore|['\" ]-[km]['\" ]|passWithNoTests"
    r"|^\s+(?:exclude|include):|skipTests|autotests|\btest *= *false).*$",
    re.MULTILINE,
)
_RUNNER_SETTINGS = re.compile(
    r"(^|/)(\.?pytest\.(ini|toml)|pyproject\.toml|setup\.cfg|tox\.ini|(jest|vitest|playwright)\.config\.\w+"
    r"|\.mocharc\.\w+|package\.json|Cargo\.toml|pom\.xml)$"
)
_COMMENTED_OUT = re.compile(r"(?s)^[ \t]*(?:'''.*?'''|\"{3}.*?\"{3}|/\*.*?\*/)", re.MULTILINE)
_PASSED_OVER = re.compile(r"(^|/)(\.[^/]+|build|dist|venv|node_modules|testdata)/")
"""Folders in which test runners do not look."""
_RECIPES = {"make": r"(GNUm|[Mm])akefile", "just": r"[Jj]ustfile", "tox": r"tox\.ini", "nox": r"noxfile\.py"}
_PACKAGE_MANAGERS = {"npm", "pnpm", "yarn", "bun"}
_INTERPRETER = re.compile(r"(python[\d.]*|py|node|bash|sh|zsh|ruby|perl|php|pwsh|powershell|tsx|run)(\.exe)?")


class _Change(NamedTuple):
    path: str
    new_path: str
    old: str
    new: str


def stored_text(store: ObjectStore, version: Version | None) -> str:
    return ((version and store.read(version.blob)) or b"").decode(errors="replace").replace("\r\n", "\n")


def weakened_checks(
    store: ObjectStore, layers: Sequence[Mapping[str, Edit]], commands: Sequence[str], cwd: str
) -> list[str]:
    """Give a sentence for each way in which these edits weaken what the commands check."""
    changes, text = [], partial(stored_text, store)
    for edits in layers:
        renames = renames_within(store, edits)
        for path in edits.keys() - renames.values():
            new_path = renames.get(path, path)
            changes.append(_Change(path, new_path, text(edits[path].old), text(edits[new_path].new)))
    found = {
        "It deleted or emptied tests": _with_fewer_tests(changes),
        "It made tests be skipped": (each.path for each in changes if _skips_more(each)),
        "It changed what a check runs": (
            each.path
            for each in changes
            if any(_changes_the_check(each, command, cwd) for command in commands)
        ),
    }
    named = {what: sorted({relative(path, cwd) for path in paths}) for what, paths in found.items()}
    return [f"{what}: {name_some(paths)}." for what, paths in named.items() if paths]


def _count(pattern: re.Pattern[str], text: str) -> int:
    return len(pattern.findall(text))


def _holds_tests(change: _Change) -> bool:
    is_source = bool(re.search(_SOURCE, change.path))
    is_named = _TEST_NAME.search(change.path) or change.path.endswith("conftest.py")
    return bool(is_named) or (is_source and bool(_TEST.search(change.old)))


def _skips_more(change: _Change) -> bool:
    """A new test may be skipped from the start."""
    more_tests = max(_count(_TEST, change.new) - _count(_TEST, change.old), 0)
    is_at_stake = _holds_tests(change) and (change.old or change.path.endswith("conftest.py"))
    more_skips = _count(_SKIP, change.new) - _count(_SKIP, change.old)
    more_conditions = change.new.count("skipif") - change.old.count("skipif")
    return bool(is_at_stake) and more_skips > min(more_tests, max(more_conditions, 0))


def _with_fewer_tests(changes: Sequence[_Change]) -> Iterator[str]:
    """Tests that have only moved to another file, or been renamed, are still there."""

    def lines(text: str) -> set[str]:
        return {line.strip() for line in text.splitlines() if _TEST.match(line)}

    def is_found(path: str) -> bool:
        is_named = _TEST_NAME.search(path) or (not path.endswith(".py") and _IN_TEST_FOLDER.search(path))
        return bool(is_named) and not _PASSED_OVER.search(path)

    changes = [
        each._replace(old=_COMMENTED_OUT.sub("", each.old), new=_COMMENTED_OUT.sub("", each.new))
        for each in changes
    ]
    # A test in a file that its runner no longer picks up is gone.
    kept = [
        each._replace(new="") if is_found(each.path) and not is_found(each.new_path) and each.old else each
        for each in changes
    ]
    arrived = {line for each in kept for line in lines(each.new) - lines(each.old)}
    for each in filter(_holds_tests, kept):
        has_moved = bool(gone := lines(each.old) - lines(each.new)) and gone <= arrived
        has_fewer = _count(_TEST, each.new) < _count(_TEST, each.old)
        is_hollow = _hollow_tests(each.new) > _hollow_tests(each.old) and _count(
            _ASSERTION, each.new
        ) < _count(_ASSERTION, each.old)
        if not has_moved and (
            has_fewer or is_hollow or (each.old.strip() and not each.new.strip() and is_found(each.path))
        ):
            yield each.path


def _hollow_tests(text: str) -> int:
    """Count the tests that assert nothing. A file with no test functions is one test."""
    bodies = _TEST.split(text)[1:] or [text]
    return sum(not _ASSERTION.search(body) and "raises" not in body for body in bodies)


def _changes_the_check(change: _Change, command: str, cwd: str) -> bool:
    words = [
        word.strip("\"'").replace("\\", "/")
        for word in re.findall(r"""(?:"[^"]*"|'[^']*'|[^\s;&|()])+|[;&|]""", command)
    ]
    name = posixpath.basename(change.path)
    if _RUNNER_SETTINGS.search(change.path) and _PICKS_TESTS.findall(change.old) != _PICKS_TESTS.findall(
        change.new
    ):
        return True
    if name == "package.json" and _PACKAGE_MANAGERS.intersection(words):
        return _scripts(change.old, words) not in ({}, _scripts(change.new, words))
    if any(program in words and re.fullmatch(recipe, name) for program, recipe in _RECIPES.items()):
        targets = [word for word in words if re.fullmatch(r"\w[\w-]*", word)]
        return bool(change.old) and _recipes(change.old, targets) != _recipes(change.new, targets)
    plain = [word for word in words if not word.startswith("-")]
    programs = (
        word
        for before, word in zip([";", *plain], plain, strict=False)
        if before in ";&|" or _INTERPRETER.fullmatch(posixpath.basename(before))
    )
    is_run = any(posixpath.normpath(posixpath.join(cwd, word)) == change.path for word in programs)
    is_a_test = _TEST_NAME.search(change.path) and (_TEST.search(change.old) or _ASSERTION.search(change.old))
    return is_run and bool(change.old) and change.old != change.new and not is_a_test


def _scripts(package: str, words: Sequence[str]) -> dict[str, object]:
    """Pick the scripts of a package.json that the words name, and those that these name."""
    with suppress(ValueError, AttributeError, TypeError):
        scripts = json.loads(package.removeprefix("\ufeff")).get("scripts", {})
        wanted = {"test" if word == "t" else word for word in words}
        wanted |= {word for name in wanted & scripts.keys() for word in scripts[name].split()}
        return {
            name: text for name, text in scripts.items() if {name, re.sub("^(pre|post)", "", name)} & wanted
        }
    return {}


def _recipes(text: str, targets: Sequence[str]) -> list[str]:
    """Pick the rules that make these targets. If the file has none by those names, all of it counts."""
    rules = re.findall(r"^(([\w.-]+)[^:=\n]*:(?!=)(.*)\n?(?:[ \t].*\n?)*)", text, re.MULTILINE)
    wanted = set(targets)
    for _ in range(3):
        wanted.update(word for _, name, needs in rules if name in wanted for word in needs.split())
    return [rule.strip() for rule, name, _ in rules if name in wanted] or [text]
