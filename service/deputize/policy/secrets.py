"""Which files and variables hold secrets, judged by name. This is the only such list."""

import re
from fnmatch import fnmatchcase, translate
from pathlib import PurePath

_DIRECTORIES = (
    *(".ssh", ".aws", ".gnupg", ".azure", ".config/gcloud", ".password-store", ".secrets"),
    ".kimi-code/credentials",
)
_LOG_ENDINGS = (".log", ".out", ".err", ".jsonl", ".ndjson", ".har")
_LOG_WORDS, _DATA_ENDINGS = {"log", "logs"}, (".txt", ".json", ".csv")
_FILES = (
    *(".env", ".env.*", "*.env", ".envrc", ".dev.vars", ".netrc", "_netrc", ".pgpass", ".pypirc", ".npmrc"),
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "*.pem", "*.key", "*.p12", "*.pfx", "*.ppk"),
    *("*.jks", "*.keystore", "*.kdbx", "*.tfvars", "*.tfvars.json", "*.tfstate", "*.tfstate.*", ".htpasswd"),
    *("service-account*.json", "service_account*.json", "serviceaccount*.json", "*-service-account.json"),
    *("*-adminsdk-*.json", "client_secret*.json", "credentials.toml", "secrets.toml", "oauth_creds.json"),
    *(".git-credentials", "*credentials.json", "secrets.json", "secrets.yaml"),
    *("secrets.yml", ".vault-token", ".kube/config", ".docker/config.json", ".config/gh/hosts.yml"),
    *(".claude.json", ".codex/auth.json", ".grok/auth.json", "mcp-oauth-tokens.json"),
    *(".kimi-code/config.toml", ".copilot/config.json", ".cline/data/settings/providers.json"),
    *(".pi/agent/auth.json", "opencode/auth.json", "opencode/mcp-auth.json", "deputize/token"),
)
SECRET_NAMES = (
    *(name for name in _FILES if name != ".env.*"),
    *(f".env.{stage}" for stage in ("local", "*.local", "development", "production", "staging", "test")),
)
"""As globs, for an agent's own deny rules. Those could not spare `.env.example` from `.env.*`."""
_SYSTEM = ("proc/*/environ", "etc/shadow")
_TEMPLATE = re.compile(r"[._-](example|sample|template|tmpl|dist|defaults?|schema)(\.\w+)?$|\.(md|[jt]s)$")

_SECRET_DIRECTORY = re.compile("|".join(f"/{re.escape(directory)}/" for directory in _DIRECTORIES))
_DIRECTORY_NAMES = {directory.rpartition("/")[2] for directory in _DIRECTORIES}
_SECRET_FILE = re.compile("|".join(translate(f"*/{name}") for name in (*_FILES, *_SYSTEM)))
_NAMES = [name.rpartition("/")[2] for name in (*_FILES, "credentials")]
_ENDINGS = tuple(name.rpartition("*")[2] for name in _NAMES if not name.endswith("*"))
_STEM = re.compile("|".join(re.escape(name.strip("*")) for name in _NAMES if name.endswith("*")))
_SECRET_NAME = re.compile("|".join(map(translate, _NAMES)))
_EXAMPLE = re.compile(r"(^|[._-])(example|sample|template)[._-](.*\.)?(tfvars|json)$")
_COPY_MARKS = re.compile(
    r"^#|^\.(?=.+\.sw[a-p]$)|[#~]$|\.(sw[a-p]|bak|orig|old|save)$|( -)? (copy|副本)( ?\(?\d+\)?)?"
)
_COPY_ENDINGS = ("#", "~", ".bak", ".orig", ".old", ".save", *(f".sw{end}" for end in "abcdefghijklmnop"))
_SAMPLES = (".env", ".env.local", ".env.production", ".ssh", ".aws", ".netrc", "id_rsa", "id_ed25519")
_SECRET_VARIABLE = re.compile(
    r"(^|_)(API_?KEYS?|TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?)($|_(?!.*(LIMIT|COUNT|URL)$))"
    r"|_(KEY|PAT|PASS|KEY_ID)$|^PGPASSWORD$|_PWD$"
    r"|(^|_)(WEBHOOK(_URL)?|CONNECTION_?STRING|AUTH_CONFIG|CONFIG_CONTENT)$|__AUTH(TOKEN)?$",
    re.IGNORECASE,
)


def _normalised(path: str) -> str:
    # Windows ignores case, a stream name after a colon, and dots or spaces at the end of a name.
    parts = path.lower().replace("\\", "/").split("/")
    return "/" + "/".join(part.partition(":")[0].rstrip(". ") for part in parts).rstrip("/")


def is_a_log(path: str) -> bool:
    """Tell a file into which a program may have printed a secret, also once it has been rotated."""
    *folders, name = _normalised(path).rsplit("/", 3)
    name = name.rstrip("0123456789.-_")
    is_called_one = not _LOG_WORDS.isdisjoint([*folders[-2:], *re.split(r"[._-]", name)])
    return name.endswith(_LOG_ENDINGS) or (
        is_called_one and (name.endswith(_DATA_ENDINGS) or "." not in name)
    )


def is_in_secret_directory(path: str) -> bool:
    return bool(_SECRET_DIRECTORY.search(_normalised(path) + "/"))


def is_a_secret_directory(parent: str, name: str) -> bool:
    """Test a folder quickly, for one that is in no secret folder."""
    return name.lower() in _DIRECTORY_NAMES and is_in_secret_directory(f"{PurePath(parent).name}/{name}")


def _original_of(name: str) -> str:
    """Give the name of the file that this one is an editor's or a person's copy of, or else its own."""
    return _COPY_MARKS.sub("", name)


def is_secret(path: str) -> bool:
    folder, _, last = _normalised(path).rpartition("/")
    name = f"{folder}/{_original_of(last)}"
    if is_in_secret_directory(path):
        return True
    if name.endswith(("/process.env", "/import.meta.env")):
        return False
    last = name.rpartition("/")[2]
    if (last.startswith(".env.") and _TEMPLATE.search(last)) or _EXAMPLE.search(last):
        return False
    # `.env.*` is about the last part only: `.env.d/x` and a virtualenv named `.env` hold code.
    return bool(_SECRET_FILE.match(name)) and ("/.env." not in name or last.startswith(".env"))


def names_a_secret_file(path: str) -> bool:
    """For a path that is known to be a file. `credentials` is also an ordinary folder, test name or word."""
    return is_secret(path) or _normalised(path).endswith("/credentials")


def may_be_secret(name: str) -> bool:
    """Test a file's own name quickly, for one that is in no secret folder."""
    name = name.lower()
    if " " in name or name.endswith(_COPY_ENDINGS):
        name = _original_of(name)
    return bool((name.endswith(_ENDINGS) or _STEM.search(name)) and _SECRET_NAME.match(name))


def aims_at_secrets(pattern: str) -> bool:
    """Whether a glob singles secrets out, as `.e*` does and `*` or `*.py` do not."""
    return is_secret(pattern) or any(
        fnmatchcase(sample, part) and (part.startswith(".") or len(part.strip("*?.")) > 2)
        for part in pattern.lower().replace("\\", "/").split("/")
        if any(wildcard in part for wildcard in "*?[") and part.count("*") < 8
        for sample in _SAMPLES
    )


def is_secret_variable(name: str) -> bool:
    return bool(_SECRET_VARIABLE.search(name))
