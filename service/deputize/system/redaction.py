"""Keeping secrets out of text that is stored or shown."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise

MASK = "[hidden]"
SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@|[;?& ](?:password|pwd|accountkey)=([^;&\s\"']+)", re.I)
_SHORTEST_SECRET = 8
"""Shorter values, such as `KEYTIMEOUT=1`, would mask ordinary words."""

_SECRET_WORD = r"(?:key|token|secret|passw|credential|auth|cookie|pwd\b|[_-](?:pat|pass)\b)"
_LIKELY_SECRETS = re.compile(
    rf"""
    (?P<name>
        {_SECRET_WORD}[\w-]{{0,40}}+ ["']? [ \t]* [:=] [ \t]* (?P<quote>["'])?   # KEY=v, "apiKey": "v"
      | --[\w-]{{0,40}}?{_SECRET_WORD}[\w-]{{0,40}}+                         # --token v, "--token", "v"
        (?:["'],\s*+["']|[ ](?:\\["'])?(?P<after_option>["'])?)
      | \b(?=(?:sk|pk|ghp|gho|github_pat|glpat|xox[a-z]|AKIA|AIza)[-_0-9A-Za-z]{{16}})(?=\w*[-_\d])
    )
    (?(quote) (?:(?!(?P=quote))[^\n\\]|\\.)++ | (?(after_option) [^\n"']++ |
    (?:(?:Bearer|Basic|Token)[ ])?[^\s"'&@,\[{{-][^\s"'&@]*+ ))
    """,
    re.IGNORECASE | re.VERBOSE,
)
_SECRET_OPTION = re.compile(
    rf"--?[\w-]{{0,40}}{_SECRET_WORD}[\w-]{{0,40}}|bearer|basic|\S*authorization:", re.I
)
_SECRET_ASSIGNMENT = re.compile(rf"[\w-]{{0,40}}{_SECRET_WORD}[\w-]{{0,40}}[=:]", re.IGNORECASE)
_URL_LOGIN = re.compile(r"""(?<=://)(?:[^\s"'/:]{1,500}|[^\s"'/:]{0,100}:(?!\d+/)[^\s"']{1,500})(?=@)""")
_NAMED_STRING = re.compile(
    r"""(?P<lead>(?<![\w-])(?P<name>[\w-]++)["']?\s*+[:=]\s*+)"""
    r"""(?P<value>(?P<triple>"{3}|'{3})(?s:.*?)(?P=triple)|"(?:[^"\\\n]|\\.)*+"?|'[^'\n]*+'?)"""
)
_OPAQUE = re.compile(
    r"(?<![\w+])(?=[A-Za-z_+]*\d)[\w+]{32,}|(?<=[/=])[\da-f]{8}(?:-[\da-f]{4,12}){4}", re.ASCII
)
"""A key that is passed with no name, as in a URL's path."""


def mask_likely_secrets(text: str) -> str:
    """Mask what looks like a secret in a config or a command line, and keep its lines."""
    return _LIKELY_SECRETS.sub(lambda found: found["name"] + MASK, _URL_LOGIN.sub(MASK, text))


def mask_values_of(names: Collection[str], text: str) -> str:
    """Mask the strings that stand under these names in JSON or TOML."""

    def mask(found: re.Match[str]) -> str:
        lines = "\n" * found["value"].count("\n")
        return f'{found["lead"]}"{MASK}{lines}"' if found["name"] in names else found[0]

    return _NAMED_STRING.sub(mask, text) if names else text


def mask_arguments(command: Sequence[str]) -> list[str]:
    """Mask a command word by word, so that a secret with a space in it is masked whole."""
    masked = []
    for previous, word in pairwise(["", *command]):
        if _SECRET_OPTION.fullmatch(previous) and not word.startswith("--"):
            masked.append(MASK)
        elif named := _SECRET_ASSIGNMENT.match(word):
            masked.append(named[0] + MASK)
        else:
            masked.append(_OPAQUE.sub(MASK, mask_likely_secrets(word)))
    return masked


def passwords_in(text: str) -> list[str]:
    """Find those in URLs and connection strings."""
    return [in_a_url or named for in_a_url, named in _URL_PASSWORD.findall(text)]


class Redactor:
    """Masks an environment's secret variables, the passwords in its URLs, and the values that it learns."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.secrets: list[str] = []
        self.learn(value for name, value in environment.items() if SECRET_NAME.search(name))
        self.learn(password for value in environment.values() for password in passwords_in(value))

    def learn(self, values: Iterable[str]) -> "Redactor":
        secrets = {*self.secrets, *(value for value in values if len(value) >= _SHORTEST_SECRET)}
        self.secrets = sorted(secrets, key=len, reverse=True)
        return self

    def __call__(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, MASK)
        # JSON can carry half a surrogate pair, which neither SQLite nor UTF-8 can.
        return text.encode(errors="replace").decode()
