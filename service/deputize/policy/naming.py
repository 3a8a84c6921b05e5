"""What a project's own task or script does, going by its name."""

import re

from deputize.policy import rules
from deputize.policy.rules import Rule
from deputize.policy.words import is_unknown, program_name

_CHECK_WORDS = re.compile(
    r"\b(tests?|spec|e2e|unit|build|compile|lint|e?slint|check|typecheck|types?|tsc|verify|validate|vet|ci|all"
    r"|cov|coverage|bench|assemble|package|runtests|pytest|mypy|clippy|vitest|jest)\b"
)
_FIX_WORDS = re.compile(r"\b(fix|write|update|gen|generate|codegen|clean|seed|migrate|reset)\b")
_PUBLISH_WORDS = re.compile(r"\b(deploy|publish|release|upload|push|ship)\b")
_INSTALL_WORDS = re.compile(r"\b((pre|post|un)?install|deps|bootstrap|upgrade)\b")


def rule_for_task(name: str) -> Rule:
    """A project's task is taken for what its name says: `test:unit`, `lint-fix`, `deployProd`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]", " ", name).lower()
    is_check = bool(_CHECK_WORDS.search(words))
    if is_unknown(name):
        return rules.UNKNOWN_COMMAND
    if _PUBLISH_WORDS.search(words) and not (is_check and not re.search("deploy|publish", words)):
        return rules.PUBLISH
    if _INSTALL_WORDS.search(words) and not words.startswith("test"):
        return rules.DEPENDENCIES
    return rules.CHECK if is_check and not _FIX_WORDS.search(words) else rules.PROJECT_CODE


def rule_for_script(path: str) -> Rule:
    name = program_name(path)
    return rules.CHECK if re.search(r"^test_|[._](test|spec)\.\w+$", name) else rule_for_task(name)
