"""Keeping secrets out of text that is stored or shown."""

import json
import re
from base64 import b64encode
from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise
from string import digits
from threading import Lock
from typing import NamedTuple
from urllib.parse import quote, quote_plus, unquote

MASK = "[hidden]"
SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)
ENDS_AS_A_SECRET = re.compile(r"(key|token|secret|passw(or)?d|passphrase|[_.-]pwd|(^|[_.-])pass)\d*$", re.I)
"""Unlike `KEY_SIZE` or `KEYCLOAK_REALM`."""
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@|[;?& ](?:password|pwd|accountkey)=([^;&\s\"']+)", re.I)
_LONG = 8
"""A shorter secret is masked only as a whole word."""
_MARGIN = " \t\r│┃║"
"""What may stand around the line break where a program wraps a long word."""
_NO_GAPS = dict.fromkeys(map(ord, f"{_MARGIN}\n"))
_MOST_SOUGHT = 300
"""Past this many forms of secrets, looking for each in turn is slower than masking."""
_PIECE = 4
_SHORTEST_INDEXED = 2 * _PIECE - 1
_PIECES = re.compile("." * _PIECE, re.DOTALL)
_SWITCH = re.compile(r"true|false|yes|no|on|off|enabled|null|none|unset|[01]?", re.IGNORECASE)
_NAMES_A_FIELD = re.compile(
    r"(?i:(sort|partition|hash|range|primary|foreign|row|index|cache|project|routing|object|state)[_.-]?key)$"
    r"|^(key|secretKey)$"
)
"""These name a column or an entry, if their value is a plain name."""
_FIELD = re.compile(r"[A-Za-z]{1,15}([_./:-][A-Za-z]{1,15}){0,5}")
_PLAIN = re.compile(r"[A-Za-z_-]{1,15}|[\d.]+")
_ORDINARY = re.compile(
    r".{1,3}|[a-z]{4,5}|[\d.]{4,5}|secret|passwd|example|sample|default|testing|develop|string|hidden"
    r"|docker|django|laravel|symfony|mariadb|mongodb|elastic|oracle|ubuntu|vagrant|grafana|airflow",
    re.IGNORECASE,
)
# A colour or an escape may end in a letter.
_WORD_START = r"(?<![A-Za-z0-9])|\x1b\[[0-9;]*m|\\[nrt]|%[0-9A-F]{2}| -p"
_WORD_END = r"(?![A-Za-z0-9_])"
_NAME_BEFORE = r"""{}\\?["']?[ \t]*(?:=>?|:)[ \t]*\\?["']?|://[^\s/:@]*:(?=[^\s/@]*@)"""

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


class Named(NamedTuple):
    """A secret that is also an ordinary word, such as `root`. It is masked after its name or in a URL."""

    name: str
    value: str


Secret = str | Named


def text_in(secret: Secret) -> str:
    return secret.value if isinstance(secret, Named) else secret


def is_part_of(secret: Secret, source: str) -> bool:
    """A short one counts only as a whole word."""
    value = text_in(secret)
    word = f"(?<![A-Za-z0-9]){re.escape(value)}{_WORD_END}"
    return value in source and (len(value) >= _LONG or bool(re.search(word, source)))


def secrets_under(name: str, value: str) -> list[Secret]:
    """Give what to mask of a value whose name hints at a secret."""
    is_plain = bool(_PLAIN.fullmatch(value))
    if len(value) >= _LONG:
        if value in digits + "0" or (_NAMES_A_FIELD.search(name) and _FIELD.fullmatch(value)):
            return [Named(name, value)]
        return [value] if not is_plain or ENDS_AS_A_SECRET.search(name) else []
    is_a_field = is_plain and name.lower().endswith("key")  # As in `SORT_KEY=name`.
    if is_a_field or _SWITCH.fullmatch(value) or not ENDS_AS_A_SECRET.search(name):
        return []
    return [Named(name, value) if _ORDINARY.fullmatch(value) else value]


def password_forms(password: str) -> list[Secret]:
    """Give what to mask of one from a URL, which a program may print decoded."""
    return [each for form in {password, unquote(password)} for each in secrets_under("password", form)]


def _escaped(value: str) -> set[str]:
    """Give it as it is, and as a URL, JSON, a string literal or HTML would show it."""
    if value.isascii() and value.isalnum():
        return {value}
    in_json, data = json.dumps(value)[1:-1], value.encode(errors="replace")
    in_urls = [quote_plus(data), *(quote(data, safe) for safe in ("", "/", "!*'()"))]
    return {
        *(value, *in_urls, in_json, json.dumps(value, ensure_ascii=False)[1:-1], in_json.replace("/", r"\/")),
        *(re.sub("%..", lambda code: code[0].lower(), each) for each in in_urls),
        re.sub("[&<>]", lambda sign: rf"\u{ord(sign[0]):04x}", in_json),
        *(repr(value)[1:-1], repr(data)[2:-1]),
        value.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace('"', "&quot;"),
    }


def _encoded(value: str) -> set[str]:
    """Give its hex, and at each of base64's three alignments the part that no neighbour affects."""
    data = value.encode(errors="replace")
    forms = {data.hex()}
    for skipped, start in enumerate((0, 2, 3)):
        form = b64encode(bytes(skipped) + data).decode()[start : (skipped + len(data)) * 4 // 3]
        forms |= {form, form.replace("+", "-").replace("/", "_")}
    return {form for form in forms if len(form) >= _SHORTEST_INDEXED}


def _without_gaps(text: str) -> str:
    for gap in f"{_MARGIN}\n":  # Outside ASCII, `translate` takes many times as long.
        text = text.replace(gap, "")
    return text


class Redactor:
    """Masks an environment's secret variables, the passwords in its URLs, and the values that it learns."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._literals: set[str] = set()
        """What is masked wherever it stands."""
        self._learning = Lock()
        self._known: set[Secret] = set()
        self._by_piece: dict[str, list[str]] = {}
        self._words: dict[str, set[str]] = {}
        """By secret, the patterns for what may come before it."""
        self._in_order: list[str] = []
        self._longest = 0
        for name, value in environment.items():
            self.learn(secrets_under(name, value) if SECRET_NAME.search(name) else ())
            self.learn(each for found in passwords_in(value) for each in password_forms(found))

    def learn(self, secrets: Iterable[Secret]) -> "Redactor":
        given = set(secrets)
        with self._learning:
            if new := given - self._known - {""}:
                self._add(new)
        return self

    def _add(self, new: set[Secret]) -> None:
        self._known |= new
        words = {word: set(leads) for word, leads in self._words.items()}  # Another thread may be masking.
        for secret in new:
            if isinstance(secret, Named):
                words.setdefault(secret.value, set()).add(_NAME_BEFORE.format(re.escape(secret.name)))
                continue
            forms = _escaped(secret)
            short = {form for form in forms if len(form) < _LONG}
            for word in short:
                words[word] = {_WORD_START}
            for literal in ((forms - short) | _encoded(secret)) - self._literals:
                self._literals.add(literal)
                self._longest = max(self._longest, len(literal))
                for at in range(len(literal) - _SHORTEST_INDEXED, len(literal) - _PIECE + 1):
                    self._by_piece.setdefault(literal[at : at + _PIECE], []).append(literal)
        self._words, self._in_order = words, []
        self._longest = max([self._longest, *map(len, words)])

    def __call__(self, text: str) -> str:
        # JSON can carry half a surrogate pair, which neither SQLite nor UTF-8 can.
        return self.after("", text).encode(errors="replace").decode()

    def after(self, shown: str, text: str, *, goes_on: bool = False) -> str:
        """Mask a text that follows `shown`, and keep its lines. If it goes on, so may its last word."""
        for literal in self._literals_in(text):
            text = text.replace(literal, MASK + "\n" * literal.count("\n"))
        for literal in self._literals_in(text.translate(_NO_GAPS)) if "\n" in text else ():
            wrapped = f"(?:[{_MARGIN}]*+\n[{_MARGIN}]*+)?".join(map(re.escape, literal))
            text = re.sub(wrapped, lambda found: MASK + "\n" * found[0].count("\n"), text)
        if not (words := {word: leads for word, leads in self._words.items() if word in text}):
            return text
        ends = {word: re.escape(word) + _WORD_END for word in sorted(words, key=len, reverse=True)}
        leads = "|".join(f"(?:{'|'.join(words[word])})(?={end})" for word, end in ends.items())
        pattern = f"({leads})(?:{'|'.join(ends.values())})"  # What must come before a word stays.
        whole = shown + text + ("x" if goes_on else " ")
        decided = range(len(shown) + 1, len(whole))
        masked = re.sub(pattern, lambda it: it[1] + MASK if it.end() in decided else it[0], whole)
        return masked[len(shown) : -1]

    def sparing(self, source: str) -> "Redactor":
        """Give one that leaves alone the secrets that stand in a text."""
        if not source:
            return self
        return Redactor({}).learn(each for each in self.known if not is_part_of(each, source))

    @property
    def known(self) -> frozenset[Secret]:
        with self._learning:
            return frozenset(self._known)

    def stands_in(self, text: str) -> bool:
        """Tell whether a secret stands in it as it is. That is much quicker than masking."""
        return any(
            text_in(each) in text
            and (isinstance(each, str) or each.name in text or f":{each.value}@" in text)
            for each in self.known
        )

    def changes(self, text: str) -> str | None:
        """Give the text masked, if that differs. Where few secrets are known, a miss is much quicker."""
        with self._learning:
            literals, words = list(self._literals), self._words
        if len(literals) <= _MOST_SOUGHT:
            whole = _without_gaps(text)
            is_likely = any(_without_gaps(literal) in whole for literal in literals) or any(
                word in text and re.search(f"(?:{'|'.join(leads)}){re.escape(word)}", text)
                for word, leads in words.items()
            )
            if not is_likely:
                return None
        return masked if (masked := self(text)) != text else None

    def _literals_in(self, text: str) -> list[str]:
        # Wherever a literal starts, one of its last four pieces falls on a multiple of four.
        pieces = self._by_piece.keys() & set(_PIECES.findall(text)) if self._by_piece else ()
        found = {literal for piece in pieces for literal in self._by_piece[piece]}
        return sorted((literal for literal in found if literal in text), key=len, reverse=True)

    def undecided_from(self, text: str) -> int:
        """Find where the ending starts that more text could make a secret."""
        texts = self._in_order = self._in_order or sorted({*self._literals, *self._words})
        for start in range(max(0, len(text) - self._longest), len(text)):
            at = bisect_left(texts, ending := text[start:])
            if at < len(texts) and texts[at].startswith(ending):
                return start
        return len(text)
