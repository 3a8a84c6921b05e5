"""What a call of an agent's own search tool looks for, so that the policy can tell what it would print."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from deputize.policy.actions import Action, Kind
from deputize.policy.programs.grep import globs_of_type
from deputize.policy.searches import Query

_LISTS_NAMES = re.compile(r"(glob|find(?!_text)|ls|list)(\b|_|files)", re.IGNORECASE)
_ONLY_NAMES_BY_DEFAULT = ("Grep",)
# Gemini and its forks tell nothing of a call but its title, in which a long folder is cut short.
_TITLE = re.compile(r"'(?P<pattern>.*)'(?: in (?P<glob>.+?))?(?: within (?P<path>.+)| across all .*)?", re.S)


def with_its_query(action: Action, tool: str, given: Mapping[str, Any]) -> Action:
    """`tool` is the tool's name, or else the call's title."""
    if action.kind is not Kind.SEARCH or _LISTS_NAMES.match(tool) or _LISTS_NAMES.match(action.id):
        return action
    if titled := _TITLE.fullmatch(tool):
        given = {"pattern": titled["pattern"], "glob": titled["glob"], "ignoreCase": True, **given}
        if not action.paths and titled["path"] and "..." not in titled["path"]:
            action = replace(action, paths=(titled["path"],))
    mode = given.get("output_mode") or ("files" if tool in _ONLY_NAMES_BY_DEFAULT else "content")
    patterns = given.get("pattern") or given.get("query") or given.get("queries")
    if mode != "content" or not patterns:
        return action
    if "maxMatches" in given:  # Vibe shows a `grep` in its shell like this, without the options.
        forms = [str(patterns), re.sub(r"\\([|(){}+?])", r"\1", str(patterns)), re.escape(str(patterns))]
        return replace(action, query=Query(forms, ignores_case=True), obeys_git=False)
    around = [n for key in ("-A", "-B", "-C", "context") if isinstance(n := given.get(key), int)]
    query = Query(
        [str(each) for each in (patterns if isinstance(patterns, list) else [patterns])],
        "fixed" if given.get("literal") or given.get("fixed_strings") else "extended",
        ignores_case=any(given.get(key) for key in ("-i", "ignoreCase", "case_insensitive")),
        context=max(around, default=Query.context),
    )
    glob = action.glob or given.get("glob") or (given.get("type") and globs_of_type(str(given["type"])))
    return replace(action, query=query, glob=str(glob) if glob else None)
