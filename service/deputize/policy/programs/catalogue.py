"""Programs that their name and subcommand are enough to judge. `a|b` means either word."""

from itertools import product

from deputize.policy import rules
from deputize.policy.rules import Rule

_NODE = "npm|pnpm|yarn|bun"
_PIP = "pip|pipx|conda|mamba|micromamba"
_AGENTS = (
    "claude|claude-code|codex|opencode|gemini|gemini-cli|pi|grok|aider|goose|cursor-agent|copilot|qwen|xacpx"
)

_COMMANDS: dict[Rule, tuple[str, ...]] = {
    rules.READ_ONLY: (
        f"{_NODE} ls|list|ll|why|explain|root|prefix|bin|help|query|get",
        f"{_NODE}|pip config get|list|ls",
        "npm|pnpm pkg get",
        "pip|pipx|conda|gem|composer|bundle|poetry|pdm list|show|freeze|check|inspect|info",
        "uv pip list|show|freeze|check|tree",
        "uv tree|help",
        "uv python list|find",
        "poetry env info|list",
        "go version|env|list|doc|help",
        "go mod graph|why|verify",
        "cargo tree|metadata|version|locate-project|pkgid|help",
        "rustup show|which",
        "systemctl status|is-active|list-units",
        "get-nettcpconnection",
        "dotnet list",
        "ruff rule|config|version",
        "docker|podman ps|images|version|info|logs|port|stats",
        "docker|podman container|image|network|volume|context ls|list|logs",
        "docker compose config|logs|ps|ls|images|port|version",
        "gh pr view|diff|list|status|checks",
        "gh issue|run view|list",
        "gh repo view",
    ),
    rules.CHECK: (
        "pytest|py.test|unittest|doctest|tox|nox|mypy|pyright|basedpyright|pyflakes|flake8|pylint|bandit",
        "pycodestyle|pydocstyle|compileall|py_compile|build|ruff|coverage|ty|vulture|codespell|sphinx-build",
        "jest|vitest|mocha|ava|tap|jasmine|karma|tsc|vue-tsc|tsgo|svelte-check|eslint|oxlint|stylelint|tslint",
        "markdownlint|markdownlint-cli2|knip|webpack|rollup|esbuild|tsup|shellcheck|yamllint|hadolint",
        "actionlint|rspec|rubocop|phpunit|pest|phpstan|psalm|ctest|ninja|cmake|meson|msbuild|xcodebuild|bats",
        "golangci-lint|staticcheck|gotestsum|gcc|g++|cc|c++|clang|clang++|rustc|javac|clang-tidy|cppcheck",
        "invoke-pester|invoke-scriptanalyzer",
        "playwright test",
        "cypress run",
        "biome check|lint|ci|format",
        "vite|next|nuxt|astro|ng|parcel|mkdocs|hugo|docusaurus|storybook build|lint|test|check|typecheck",
        "npm|pnpm|yarn|bun test|t|tst",
        "bun build",
        "cargo test|t|build|b|check|c|clippy|bench|doc|nextest|llvm-cov",
        "go test|build|vet",
        "deno test|check|lint|bench",
        "dotnet|swift|zig|bazel|stack|cabal|dune|sbt|lein build|test|compile|runtest",
        "dart|flutter test|analyze|build",
        "mix test|compile|credo|dialyzer",
        "rails|django-admin|django test|check",
        "uv|poetry|pdm|hatch build|test",
        "poetry check",
        "terraform validate",
        "helm lint|template",
        "buf lint|build",
    ),
    rules.FORMAT: (
        "black|isort|autopep8|yapf|autoflake|pyupgrade|rustfmt|dprint|php-cs-fixer|ktlint|swiftformat|stylua",
        "ruff|dotnet|dart|mix|buf format",
        "cargo|go|deno|terraform|zig|hatch fmt|fix",
        "pre-commit run",
    ),
    rules.GENERATE: (
        "protoc|graphql-codegen|openapi-generator|openapi-typescript|mockgen|stringer|swag|typedoc|venv",
        "virtualenv|tailwindcss|sass|babel|swc|postcss|stubgen|cython",
        "go|prisma|buf|sqlc|drizzle-kit|rails|ng generate|gen|g",
        "prisma format|validate",
        "alembic revision",
        "uv venv|init",
        "npm|pnpm|yarn pack",
        "cargo new|init|clean",
        "dotnet new|clean",
        "go mod init",
    ),
    rules.PROJECT_CODE: (
        "cargo|go|dotnet|swift|zig|dart run",
        f"{_NODE} start|stop|restart",
        "vite|next|nuxt|astro|uvicorn|flask|nodemon|java",
    ),
    rules.DEPENDENCIES: (
        f"{_NODE} install|i|in|isntall|ci|add|remove|rm|r|un|uninstall|update|up|upgrade|link|unlink|dedupe",
        f"{_NODE} prune|rebuild|init|create|import|patch|pkg|version|install-test|it|cache|store|set",
        f"{_PIP}|uv|poetry|pdm|pipenv install|uninstall|add|remove|sync|lock|update|upgrade|download|create",
        "uv pip|tool|python",
        "cargo|gem|bundle|composer|deno|dotnet|rustup install|uninstall|add|remove|update|require",
        "cargo|dotnet restore|fetch",
        "go get|install|mod|work",
        "mix deps.get|deps.update",
        "dart|flutter pub",
        "playwright|cypress|pre-commit install",
        "apt|apt-get|dnf|yum|apk|pacman|brew|choco|winget|scoop|snap|corepack|nvm|pip-compile|pip-sync|ensurepip",
        "install-module|install-package|update-module",
    ),
    rules.NETWORK: (
        f"{_NODE} view|info|show|search|outdated|audit|ping|whoami",
        "ping|dig|nslookup|host|traceroute|nc|ncat|netcat|telnet|http|https|xh|test-netconnection|http.server",
    ),
    rules.REMOTE: (
        "ssh|sftp|ftp|gh|glab|aws|gcloud|az|kubectl|helm|terraform|pulumi|docker|podman|docker-compose",
        "psql|mysql|redis-cli|mongosh|ansible|ansible-playbook",
    ),
    rules.PUBLISH: (
        f"{_NODE}|cargo|uv|poetry|pdm|hatch|flit|dotnet|deno|changeset publish|unpublish|deprecate|deploy",
        "twine|vercel|netlify|wrangler|firebase|fly|flyctl|heroku|serverless|semantic-release|gh-pages",
        "gem|docker|podman push",
        "mkdocs gh-deploy",
    ),
    rules.PROCESSES: ("pkill|killall|taskkill|stop-process|spps",),
    rules.RECURSIVE_DELETE: ("rimraf|del-cli|trash|trash-put|deltree",),
    rules.GLOBAL_CONFIGURATION: (
        f"{_NODE}|pip|poetry|conda|gh|gcloud|pdm config|c set|delete|rm|unset|edit",
        f"{_NODE} set|login|logout|adduser",
        "gh auth login|logout|setup-git|switch",
        "aws configure",
        "rustup default",
        "setx|crontab|chsh|update-alternatives|set-executionpolicy|set-itemproperty|new-itemproperty",
        "reg add|delete|import",
        "defaults write|delete",
        "systemctl enable|disable|mask",
        "launchctl load|unload|bootstrap",
    ),
    rules.MACHINE: (
        "shutdown|reboot|halt|poweroff|mkfs|mkfs.ext4|fdisk|wipefs|diskpart|format|format-volume|clear-disk",
        "stop-computer|restart-computer",
    ),
    rules.SECRET_OUTPUT: (
        "gh auth token",
        "gcloud auth print-access-token|print-identity-token",
        "security find-generic-password|find-internet-password|dump-keychain",
        "secret-tool|keyring lookup|search|get",
        "npm token",
    ),
    rules.OURSELVES: ("deputize|deputize-tray|deputize_desktop",),
    rules.SUB_AGENT: (_AGENTS,),
}

_REPORTS_ONLY = "--check --diff --check-only --dry-run --verify-no-changes --check-formatted -check"
_FIXES = "--fix --fix-only --unsafe-fixes --write --apply --autocorrect --auto-correct --add-noqa"
_SNAPSHOTS = "--update --updateSnapshot --update-snapshots --snapshot-update"

# A flag that changes the kind: (commands, flags, rule). The last row that matches wins.
_FLAGS: tuple[tuple[str, str, Rule], ...] = (
    ("prettier|gofmt|goimports|gofumpt|shfmt|clang-format", "", rules.CHECK),
    ("prettier|gofmt|goimports|gofumpt|shfmt|codespell", "-w --write --write-changes", rules.FORMAT),
    ("clang-format", "-i", rules.FORMAT),
    ("jest|vitest|playwright|npm|pnpm|yarn|bun", "-u", rules.FORMAT),
    ("rubocop", "-a -A", rules.FORMAT),
    ("tsc", "--init", rules.GENERATE),
    ("cmake", "--install -E -P", rules.OPAQUE_CODE),
    ("ninja|meson install", "", rules.DEPENDENCIES),
    ("mypy", "--install-types", rules.DEPENDENCIES),
    ("go test|build|vet|run", "-exec -toolexec -vettool", rules.RUNS_ANOTHER),
    ("npm|pnpm audit fix", "", rules.DEPENDENCIES),
    ("go env", "-w -u", rules.GLOBAL_CONFIGURATION),
    ("gh pr|issue|repo|run", "--web -w", rules.REMOTE),
    ("gh auth status", "--show-token -t", rules.SECRET_OUTPUT),
    ("npm|pnpm|bun install|i|add|uninstall|remove|rm|update", "-g --global", rules.GLOBAL_CONFIGURATION),
    ("composer|bundle|conda config", "-g --global --set --add", rules.GLOBAL_CONFIGURATION),
    ("yarn global add|remove", "", rules.GLOBAL_CONFIGURATION),
)


def _spellings(pattern: str) -> list[tuple[str, ...]]:
    return list(product(*(word.split("|") for word in pattern.split())))


_RULES = {
    words: rule
    for rule, patterns in _COMMANDS.items()
    for pattern in patterns
    for words in _spellings(pattern)
}
_FLAG_RULES = [(frozenset(_spellings(pattern)), flags.split(), rule) for pattern, flags, rule in _FLAGS]
PROGRAMS = frozenset(words[0] for words in _RULES) | {words[0] for row in _FLAG_RULES for words in row[0]}


def look_up(words: list[str], flags: set[str]) -> Rule | None:
    """`words` is the program and its operands. The longest entry that they start with decides."""
    starts = [tuple(words[:length]) for length in (3, 2, 1)]
    rule = next((_RULES[start] for start in starts if start in _RULES), None)
    for commands, triggers, changed in _FLAG_RULES:
        if commands.intersection(starts) and (not triggers or flags.intersection(triggers)):
            rule = changed
    return with_flags(rule, flags) if rule else None


def with_flags(rule: Rule, flags: set[str]) -> Rule:
    """A check that is told to fix things is a formatter, and a formatter that only reports is a check."""
    if rule is rules.CHECK and flags.intersection(f"{_FIXES} {_SNAPSHOTS}".split()):
        return rules.FORMAT
    if rule is rules.FORMAT and flags.intersection(_REPORTS_ONLY.split()):
        return rule if flags.intersection([*_FIXES.split(), "-w", "-i", "-u"]) else rules.CHECK
    return rule
