"""Keeping secrets out of text that is stored or shown."""

import re
from collections.abc import Mapping

MASK = "[hidden]"
SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/\s:@]+:([^/\s@]+)@")
_SHORTEST_SECRET = 8
"""Shorter values, such as `KEYTIMEOUT=1`, would mask ordinary words."""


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
