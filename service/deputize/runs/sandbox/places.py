"""Where agents, logins and tools' caches are.

A place is written `$VARIABLE/rest|~/other`: the first form whose variable is set counts.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from deputize.policy.secret_files import secret_files_under
from deputize.system.places import Places

_CONFIG, _DATA = "$XDG_CONFIG_HOME/{0}|~/.config/{0}", "$XDG_DATA_HOME/{0}|~/.local/share/{0}"
_STATE, _CACHE = "$XDG_STATE_HOME/{0}|~/.local/state/{0}", "$XDG_CACHE_HOME/{0}|~/.cache/{0}"


def locate(place: str, environment: Mapping[str, str], home: Path | None = None) -> Path | None:
    """Give the path of a place. Whoever asks for many passes `home`, which is slow to work out."""
    for form in place.split("|"):
        start, _, rest = form.partition("/")
        if start == "~":
            return (home or Places(environment).home) / rest
        if not start.startswith("$"):
            return Path(form)
        if Path(value := environment.get(start[1:], "").removeprefix("unix://")).root:
            return Path(value, rest)
    return None


class AgentPlaces(NamedTuple):
    folders: tuple[str, ...]
    """It may write these, as it replaces its login by a rename. Other workers do not see them."""
    settings: str = ""
    """What it may not make in the first of them. A folder ends in a slash."""
    read_only: tuple[str, ...] = ()
    """The rest of what only it sees."""
    private: str = ""
    """Folders in the first whose scripts the user's own sessions run, so that it gets empty ones."""
    state: str = ""
    """Its part of `Home.agent_state_dir`."""
    expected: tuple[str, ...] = ()
    """Files in `read_only` that it would die trying to make."""
    login: str = ""
    """For one that may keep its login in the keyring: a pattern for the variables that make that needless."""


AGENTS = {
    "claude": AgentPlaces(
        ("$CLAUDE_CONFIG_DIR|~/.claude",),
        "settings.json CLAUDE.md agents/ commands/ hooks/ plugins/ rules/ skills/",
        ("$CLAUDE_CONFIG_DIR/.claude.json|~/.claude.json",),
        "shell-snapshots session-env",
        state="claude",
    ),
    "codex": AgentPlaces(
        ("$CODEX_HOME|~/.codex",),
        "config.toml hooks.json .env AGENTS.md AGENTS.override.md prompts/ rules/ skills/",
        private="shell_snapshots",
    ),
    "opencode": AgentPlaces(
        (_DATA.format("opencode"), _STATE.format("opencode")),
        read_only=(_CONFIG.format("opencode"),),
        expected=(_CONFIG.format("opencode/.gitignore"),),
    ),
    "pi": AgentPlaces(
        ("$PI_CODING_AGENT_DIR|~/.pi/agent",),
        "settings.json mcp.json AGENTS.md extensions/ prompts/ skills/",
        state="pi pi-cache",
    ),
    "gemini": AgentPlaces(
        ("$GEMINI_CLI_HOME/.gemini|~/.gemini",),
        "settings.json trustedFolders.json .env GEMINI.md commands/ extensions/ policies/ skills/",
        login="GEMINI_API_KEY|GOOGLE_API_KEY|GOOGLE_GENAI_USE_VERTEXAI",
    ),
    "copilot": AgentPlaces(
        ("$COPILOT_HOME|~/.copilot",),
        "settings.json copilot-instructions.md agents/ hooks/ skills/",
        login="(COPILOT_)?(GH|GITHUB)_TOKEN|COPILOT_PROVIDER_BASE_URL",
    ),
    "qwen": AgentPlaces(
        ("$QWEN_HOME|~/.qwen",),
        "settings.json .env QWEN.md agents/ commands/ extensions/ skills/",
        state="qwen",
    ),
    "cline": AgentPlaces(
        ("$CLINE_DIR|~/.cline", "$CLINE_DATA_DIR"),
        "hooks/ plugins/ rules/ skills/",
        ("$CLINE_DIR/{0}|~/.cline/{0}".format("data/settings/cline_mcp_settings.json"),),
    ),
    "kimi": AgentPlaces(("$KIMI_CODE_HOME|~/.kimi-code",), "config.toml mcp.json AGENTS.md skills/"),
    "vibe": AgentPlaces(
        ("$VIBE_HOME|~/.vibe",),
        "hooks.toml .env AGENTS.md agents/ prompts/ skills/ tools/",
        state="vibe mcp-descriptors",
        login="MISTRAL_API_KEY",
    ),
    "grok": AgentPlaces(("$GROK_HOME|~/.grok",), "config.toml AGENTS.md hooks/ plugins/ skills/"),
}


def guessed_places(names: set[str]) -> AgentPlaces:
    """Give the usual folders of a program, for an agent that we do not know."""
    forms = ("~/.{0}", _CONFIG, _DATA, _STATE, "~/Library/Application Support/{0}")
    return AgentPlaces(tuple(form.format(name) for name in sorted(names) for form in forms))


SETTING = re.compile(
    r"(?!.*cache).*(settings|config|mcp|models|trust|keybindings|permissions).*\.(jsonc?|toml|ya?ml)|\.env"
    r"|.*\.(md|sh|py|[cm]?[jt]s|ps1)|hooks.*|agents|bin|commands|extensions|git|local|npm|output-styles"
    r"|packages|plugins|policies|prompts|rules|scripts|skills|themes|tools|workflows",
    re.IGNORECASE,
)
"""What an agent's folder may hold that decides what the user's own sessions run."""
SHARED_BY_AGENTS = ("skills", "agents", "commands", "rules", "CLAUDE.md", "AGENTS.md")
"""Agents read these in each other's folders."""

_GIT = "git git-lfs gh go cargo pip uv npm pnpm yarn"
_SSH = f"ssh scp sftp rsync ansible ansible-playbook {_GIT}"
NODE = "npm npx pnpm pnpx yarn bun bunx corepack"
_PYTHON = "pip pip3 python python3 uv uvx poetry pdm pipenv hatch twine"
_DOCKER = "docker docker-compose podman"
_CLOUD = "terraform tofu pulumi kubectl helm"
LOGINS = {
    "~/.ssh": _SSH,
    "$SSH_AUTH_SOCK": _SSH,
    "~/.git-credentials": _GIT,
    _CONFIG.format("git/credentials"): _GIT,
    "$GH_CONFIG_DIR/hosts.yml|" + _CONFIG.format("gh/hosts.yml"): "gh git",
    _CONFIG.format("glab-cli"): "glab git",
    "$NETRC|~/.netrc": f"curl wget {_GIT} {_PYTHON}",
    "$NPM_CONFIG_USERCONFIG|$npm_config_userconfig|~/.npmrc": NODE,
    "~/.yarnrc.yml": NODE,
    "~/.pypirc": _PYTHON,
    _CONFIG.format("pypoetry/auth.toml"): _PYTHON,
    _DATA.format("uv/credentials"): _PYTHON,
    "$CARGO_HOME/credentials.toml|~/.cargo/credentials.toml": "cargo",
    "$CARGO_HOME/credentials|~/.cargo/credentials": "cargo",
    "~/.gem/credentials": "gem bundle",
    _CONFIG.format("composer/auth.json"): "composer",
    "$DOCKER_CONFIG/config.json|~/.docker/config.json": _DOCKER,
    "$DOCKER_HOST": _DOCKER,
    "/var/run/docker.sock": _DOCKER,
    "~/.docker/run/docker.sock": _DOCKER,
    "~/.docker/desktop/docker.sock": _DOCKER,
    "$XDG_RUNTIME_DIR/docker.sock": _DOCKER,
    "$KUBECONFIG|~/.kube/config": _CLOUD,
    "~/.aws": f"aws sam cdk {_CLOUD}",
    "$AWS_SHARED_CREDENTIALS_FILE": f"aws sam cdk {_CLOUD}",
    "$CLOUDSDK_CONFIG|~/.config/gcloud": f"gcloud gsutil bq {_CLOUD}",
    "$GOOGLE_APPLICATION_CREDENTIALS": f"gcloud gsutil bq {_CLOUD}",
    "~/.azure": f"az {_CLOUD}",
    "~/.terraform.d/credentials.tfrc.json": _CLOUD,
    "~/.vault-token": "vault",
    "~/.pgpass": "psql pg_dump pg_restore",
    "~/.my.cnf": "mysql mysqldump",
    "$HF_HOME/token|" + _CACHE.format("huggingface/token"): "hf huggingface-cli",
}
"""Each is hidden, and lent to the programs beside it while an approved command runs one of them."""
REGISTRY_LOGINS = re.compile(r".*(npmrc|yarnrc\.yml|credentials\.toml)")
"""Where nothing can be lent these stay readable, or no tool would find its registry."""
PROVIDERS_LOGINS = {
    "AWS_SECRET_ACCESS_KEY": re.compile(r"aws", re.IGNORECASE),
    "GOOGLE_APPLICATION_CREDENTIALS": re.compile(r"gcloud|GOOGLE"),
    "AZURE_CLIENT_SECRET": re.compile(r"azure"),
    "GH_TOKEN": re.compile(r"gh/hosts"),
}
"""An agent that would need the variable for its model also gets the logins that match."""

_AGENTS_LOGIN = re.compile(
    r"\.env|.*(auth|creds|credentials|tokens).*\.json|(config|settings|models|opencode|\.claude)\.(jsonc?|toml)"
)
_BELOW_AN_AGENT = ("credentials", "data", "data/settings", "settings")
_PROFILES = (".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile", ".gitconfig")


def login_files(environment: Mapping[str, str]) -> list[Path]:
    """List the files that may hold the user's and the agents' logins."""
    home = Places(environment).home
    files = [home / name for name in _PROFILES]
    for path in filter(None, (locate(place, environment, home) for place in LOGINS)):
        files += (path, *secret_files_under(path))
    own = (place for agent in AGENTS.values() for place in (*agent.folders, *agent.read_only))
    for path in filter(os.path.exists, filter(None, (locate(place, environment, home) for place in own))):
        with suppress(OSError):  # As when `sudo` made the folder.
            files += [path, *(file for file in path.glob("*") if _AGENTS_LOGIN.fullmatch(file.name))]
            files += (file for name in _BELOW_AN_AGENT for file in (path / name).glob("*.json"))
    return [file for file in files if os.path.isfile(file)]  # noqa: PTH113


NEVER_LENT = (
    *("~/.gnupg", "~/.password-store", "~/.secrets", _DATA.format("keyrings"), _DATA.format("kwalletd")),
    *("~/.bash_history", "~/.zsh_history", "~/.cursor", _CONFIG.format("github-copilot")),
    *("~/.mozilla", *map(_CONFIG.format, ("google-chrome", "chromium", "microsoft-edge", "BraveSoftware"))),
    *("~/Library/Cookies", "~/Library/Application Support/Google/Chrome"),
    *("~/.colima", "~/.orbstack/run", "/run/podman", "/run/containerd", "/run/dbus", "/run/WSL"),
    *("/etc/shadow", "/run/secrets"),
    # This is no secret. In a user namespace root seems not to own it, and ssh then refuses to start.
    "/etc/ssh/ssh_config.d",
)

PNPM_STORE = "$PNPM_HOME/store|" + _DATA.format("pnpm/store")
CACHES = (
    ("", "$XDG_CACHE_HOME|~/.cache"),
    ("npm", "$npm_config_cache|$NPM_CONFIG_CACHE|~/.npm"),
    ("pnpm", PNPM_STORE),
    ("pnpm", _STATE.format("pnpm")),
    ("yarn", "~/.yarn/berry"),
    ("bun", "$BUN_INSTALL/install/cache|~/.bun/install/cache"),
    ("cargo", "$CARGO_HOME/registry|~/.cargo/registry"),
    ("cargo", "$CARGO_HOME/git|~/.cargo/git"),
    ("cargo", "$CARGO_TARGET_DIR"),
    ("go", "$GOPATH/pkg|~/go/pkg"),
    ("go", "$GOMODCACHE"),
    ("go", "$GOCACHE"),
    ("uv", "$UV_CACHE_DIR"),
    ("pip", "$PIP_CACHE_DIR"),
    ("mvn", "~/.m2/repository"),
    *(
        ("gradle", f"$GRADLE_USER_HOME/{name}|~/.gradle/{name}")
        for name in ("caches", "daemon", "native", "wrapper", "workers", "notifications", ".tmp")
    ),
    ("dotnet", "$NUGET_PACKAGES|~/.nuget/packages"),
    ("dotnet", _DATA.format("NuGet")),
    ("dart", "$PUB_CACHE|~/.pub-cache"),
    ("ccache", "$CCACHE_DIR"),
    *(("-", place) for place in ("~/.ccache", "~/.m2/wrapper", "~/.ivy2", "~/.pnpm-store")),
    *(("-", place) for place in ("~/Library/Caches", "~/Library/pnpm/store", "~/Library/Keychains")),
    *(("-", f"$CARGO_HOME/{name}|~/.cargo/{name}") for name in (".package-cache", ".package-cache-mutate")),
)
"""Each can be written. A missing one is made if the program beside it is installed."""

OUTPUT_BY_MANIFEST = {
    "Cargo.toml": "target",
    "pom.xml": "target",
    "build.gradle": "build .gradle",
    "build.gradle.kts": "build .gradle",
    "CMakeLists.txt": "build",
    "package.json": "dist build coverage",
    "next.config.js": ".next",
    "pyproject.toml": ".pytest_cache .mypy_cache .ruff_cache",
}
"""The folders that a read-only role's checks may need to make."""
