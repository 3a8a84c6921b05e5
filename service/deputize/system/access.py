"""Which sets of tools the `[access]` settings allow. The bridge shares it, so it imports nothing."""

from collections.abc import Collection, Mapping

ACCESS_CHECK_SECONDS = 1.0
DEFAULT_ACCESS = {"tasks": True, "terminals": True, "settings": False}
_SCOPES = {"terminal": "terminals", "settings": "settings"}
"""Every other set falls under `tasks`."""


def allowed_sets(wanted: Collection[str], access: Mapping[str, bool], *, in_our_terminal: bool) -> set[str]:
    allowed = {name for name in wanted if name == "worker" or access[_SCOPES.get(name, "tasks")]}
    return allowed if in_our_terminal else allowed - {"schedule"}
