"""Providers' API keys, kept in the keyring. They are never written to a file."""

from collections.abc import Mapping

from deputize.errors import DeputizeError
from deputize.system.home import Home
from deputize.system.redaction import Redactor
from deputize.system.stored import Stored, load, save
from deputize.system.token import KeyringError, ask_keyring

PROVIDERS = {
    "anthropic": "ANTHROPIC_API_KEY",
    "deepseek": "DEEPSEEK_API_KEY",
    "gemini": "GEMINI_API_KEY",
    "xai": "XAI_API_KEY",
}
KEY_VARIABLES = (*PROVIDERS.values(), "OPENAI_API_KEY", "CODEX_API_KEY", "ANTHROPIC_AUTH_TOKEN")
_LONGEST_KEY = 1200
"""Windows keeps 2,560 bytes, at two a character."""


class _Kept(Stored):
    """So that the keyring, which may prompt, is asked only for what it holds."""

    providers: frozenset[str] = frozenset()


def providers_with_a_key(home: Home) -> frozenset[str]:
    return load(home.keys_file, _Kept).providers


def store_key(home: Home, provider: str, key: str) -> None:
    if not 0 < len(key) <= _LONGEST_KEY or not key.isascii() or not key.isprintable() or " " in key:
        raise DeputizeError("That is not an API key.", "Paste the key alone, with no spaces.")
    _ask(home, "set", provider, key)
    home.create()
    save(home.keys_file, _Kept(providers=providers_with_a_key(home) | {provider}))


def read_key(home: Home, provider: str) -> str | None:
    return _ask(home, "get", provider) if provider in providers_with_a_key(home) else None


def forget_key(home: Home, provider: str) -> None:
    if provider in (kept := providers_with_a_key(home)):
        _ask(home, "delete", provider)
        save(home.keys_file, _Kept(providers=kept - {provider}))


def _ask(home: Home, action: str, provider: str, key: str = "") -> str:
    try:
        return ask_keyring(home, action, provider, key)
    except KeyringError as error:
        raise DeputizeError(
            f"The keyring cannot be used for the {provider} key ({error.reason}).",
            f"Unlock it, or set {PROVIDERS[provider]} in your shell instead.",
        ) from error


class _KnownKeys:
    """Masks every API key that this process has met, wherever it turns up again.

    Only keys: masking every likely secret could garble a brief, as a password may be `postgres`.
    """

    def __init__(self) -> None:
        self._met: set[str] = set()
        self._mask = Redactor({})

    def learn(self, environment: Mapping[str, str]) -> None:
        if new := {environment[name] for name in KEY_VARIABLES if name in environment} - self._met:
            self._met |= new
            self._mask = Redactor({f"KEY_{number}": key for number, key in enumerate(self._met)})

    def __call__(self, text: str) -> str:
        return self._mask(text)


mask_keys = _KnownKeys()
