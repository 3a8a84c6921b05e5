"""Keeping secrets out of text that is stored or shown."""

import re
from collections.abc import Mapping

MASK = "[hidden]"
SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/\s:@]+:([^/\s@]+)@")
_SHORTEST_SECRET = 8
"""Shorter values, such as `KEYTIMEOUT=1`, would mask ordinary words."""

_SECRET_WORD = r"(?:key|token|secret|passw|credential|auth|cookie|[_-]pat\b)"
_LIKELY_SECRETS = re.compile(
    rf"""
    (?P<name>
        {_SECRET_WORD}[\w-]{{0,40}}+ ["']? [ \t]* [:=] [ \t]* (?P<quote>["'])?   # KEY=v, "apiKey": "v"
      | --[\w-]{{0,40}}?{_SECRET_WORD}[\w-]{{0,40}}+ (?:["'],\s*+["']|[ ]) # --token v, "--token", "v"
      | ://[^/\s:@"']{{1,100}}+: (?=[^/\s@"']++@)                             # scheme://user:v@
      | \b(?=(?:sk|pk|ghp|gho|github_pat|glpat|xox[a-z]|AKIA|AIza)[-_0-9A-Za-z]{{16}})(?=\w*[-_\d])
    )
    (?(quote) (?:(?!(?P=quote))[^\n\\]|\\.)++ | (?:(?:Bearer|Basic)[ ])?[^\s"'&@,\[{{-][^\s"'&@]*+ )
    """,
    re.IGNORECASE | re.VERBOSE,
)


def mask_likely_secrets(text: str) -> str:
    """For text whose secrets we were never told: configs and command lines. Lines are kept."""
    return _LIKELY_SECRETS.sub(lambda found: found["name"] + MASK, text)


class Redactor:
    """Masks the values of an environment's secret variables, and the passwords in its URLs."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        secrets = {value for name, value in environment.items() if SECRET_NAME.search(name)}
        secrets.update(*(_URL_PASSWORD.findall(value) for value in environment.values()))
        self._secrets = sorted((s for s in secrets if len(s) >= _SHORTEST_SECRET), key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        # JSON can carry half a surrogate pair, which neither SQLite nor UTF-8 can.
        return text.encode(errors="replace").decode()
