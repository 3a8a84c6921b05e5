"""What a commit in the user's own tree would take, and what a diff there would show."""

import re
from collections.abc import Sequence
from pathlib import Path

from deputize.policy import repository, rules
from deputize.policy.analysis import Analysis
from deputize.policy.secret_files import top_of
from deputize.policy.secrets import names_a_secret_file
from deputize.policy.words import SOME, Options, is_unknown
from deputize.text import name_some

_SUMMARIES = "--stat --numstat --shortstat --name-only --name-status --quiet --summary --raw -s --no-index"


def note_staging(analysis: Analysis, options: Options) -> None:
    """Remember what `git add` takes, for a commit later in the same command."""
    is_blind = options.has("--pathspec-from-file -p -i")
    if options.has("-n --dry-run") or not (
        options.operands or is_blind or options.has("-A --all -u --update")
    ):
        return
    for folder in _folders(analysis):
        found = _status(folder, [] if is_blind else options.operands, also_ignored=options.has("-f --force"))
        only_known = options.has("-u --update")
        analysis.staged |= {path for path, state in found.items() if not (only_known and state == "??")}


def check_commit(analysis: Analysis, options: Options) -> None:
    for folder in () if options.has("--dry-run") else _folders(analysis):
        if not (top := top_of(folder)):
            continue
        found = _status(folder, [])
        taken = {path for path in analysis.staged if path.is_relative_to(top)}
        taken |= {path for path, state in found.items() if state[0] not in " ?"}
        if options.operands:
            named = {
                path
                for path, state in _status(folder, options.operands).items()
                if state != "??" or path in taken
            }
            taken = named | (taken if options.has("-i --include") else set())
        elif options.has("-a --all --pathspec-from-file"):
            taken |= {path for path, state in found.items() if state != "??"}
        if others := _not_its_own(analysis, top, taken):
            analysis.note(rules.COMMITS_OTHERS, name_some(sorted(map(analysis.boundaries.label, others))))


def check_diff(analysis: Analysis, arguments: Sequence[str], options: Options) -> None:
    """Refuse a diff of uncommitted work that has a secret file in it, as after `git add -A`."""
    after_dashes = arguments[arguments.index("--") + 1 :] if "--" in arguments else []
    paths = [
        word
        for word in options.operands
        if word in after_dashes or re.search(r"^:|\*", word) or analysis.exists(analysis.locate(word)[0])
    ]
    revisions = [word for word in options.operands if word not in paths]
    if options.has(_SUMMARIES) and not options.has("-p -u --patch"):
        return
    for folder in _folders(analysis) if len(revisions) < 2 and ".." not in "".join(revisions) else ():
        is_of_the_index = options.has("--cached --staged")
        shown = [
            analysis.boundaries.label(path)
            for path, state in _status(folder, paths).items()
            if analysis.boundaries.reading(path) is rules.SECRET_FILE
            if ((is_of_the_index or revisions) and (state[0] not in " ?" or path in analysis.staged))
            or (not is_of_the_index and (state[1] not in " ?" or path in analysis.staged))
        ]
        if shown:
            analysis.note(rules.SECRET_LINE, name_some(sorted(shown)))


def _folders(analysis: Analysis) -> list[Path]:
    """Without a task there is no telling whose a change is, and a worktree's commits never reach the user."""
    if analysis.boundaries.original or not analysis.footprint:
        return []
    return [
        folder
        for folder in analysis.directories
        if folder and analysis.exists(folder) and not analysis.boundaries.is_temporary(folder)
    ]


def _status(folder: Path, pathspecs: list[str], *, also_ignored: bool = False) -> dict[Path, str]:
    is_known = not any(is_unknown(word) or SOME in word for word in pathspecs)
    found = repository.uncommitted(folder, pathspecs if is_known else [], also_ignored=also_ignored)
    return {folder: "MM"} if found is None else found


def _not_its_own(analysis: Analysis, top: Path, taken: set[Path]) -> set[Path]:
    assert analysis.footprint is not None
    changes = analysis.footprint.changes() if taken else {}
    own = {
        path: change
        for path in taken
        if (change := changes.get(path)) and change.is_its_alone(path)
        if not names_a_secret_file(path.relative_to(top).as_posix())
    }
    # The user may have had edits in a file before the worker changed it too.
    earlier = {path: change.before() for path, change in own.items() if not change.is_new}
    return {*(taken - own.keys()), *repository.never_committed(top, earlier)}
