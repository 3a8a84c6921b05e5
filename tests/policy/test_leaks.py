"""Searches, secret files, secret variables and masking. Commands here are only ever judged, never run."""

import shutil
import subprocess
import time
from dataclasses import replace

import pytest

from deputize.agents.registry import CLAUDE, CODEX, GEMINI, OPENCODE, PI
from deputize.agents.searches import with_its_query
from deputize.policy.actions import Action, Kind, judge
from deputize.policy.footprint import Footprint
from deputize.policy.judge import judge_command, judge_read
from deputize.policy.rights import Level, Rights, Shell
from deputize.policy.secret_files import secret_values, values_of
from deputize.policy.secrets import names_a_secret_file
from deputize.runs.environment import for_the_agent, hidden_from_commands, without_secrets
from deputize.system.redaction import Redactor
from deputize.system.settings import Settings
from tests.checkout.project import needs_git
from tests.support.files import write


@pytest.fixture
def rights(tmp_path):
    top = tmp_path.resolve() / "项目 one"
    files = {
        ".env": "\ufeffSTRIPE_KEY=sk_planted\r\nPORT=3000\r\n",
        ".env.example": "SAMPLE_KEY=",
        "api/.env.local": "MAILER=planted",
        "infra/prod.tfvars": 'region = "' + "a" * 60 + '"',
        "release.jks": "\0charge",
        "keys/a.pem.bak": "BACKUP",
        ".secrets/notes": "VAULT",
        "node_modules/lib/test.pem": "FIXTURE",
        "src/pay.js": "STRIPE_KEY",
        ".gitignore": ".env.local",
    }
    for name, text in files.items():
        write(top / name, text)
    (top / ".git").mkdir()
    for arguments in (["init", "-q"], ["add", "src", "infra"]) if shutil.which("git") else ():
        subprocess.run(["git", *arguments], cwd=top, check=True)
    return Rights(top, level=Level.TRUSTED)


PRINTS = r"""
grep -rn STRIPE_KEY .
grep -R stripe_key -i
grep -r -e nothing -e 'PORT=[[:digit:]]\+' .
grep -r 'nothing\|STRIPE' .
egrep -r '^(PORT|HOST)=' .
grep -rv nothing .
grep -r "$UNKNOWN" .
grep -r -f src/pay.js .
grep -d recurse PORT
cd api && grep -r MAILER ..
grep -r --exclude=.env MAILER .
grep region infra/*
grep -r STRIPE . | head
grep -r STRIPE . | grep -v node_modules
grep -r STRIPE . | tee out | wc -l
grep -rh STRIPE . | grep -v .env
grep -r STRIPE . > out.txt
rg region
grep -r VAULT .
grep -r BACKUP .
rg -U 'region.*\n'
rg --hidden STRIPE
rg -uu MAILER
rg -g '*' STRIPE
rg -t tf region
git grep region
git grep region HEAD
git grep --untracked STRIPE
find . -type f -exec grep STRIPE {} +
find . -type f | xargs grep -n MAILER
find infra -type f | xargs cat
git ls-files | xargs grep region
grep -rl STRIPE . | xargs head
cmd /c "findstr /s /i stripe *"
pwsh -c "Get-ChildItem -Recurse | Select-String stripe"
pwsh -c "Select-String -Path * -Pattern STRIPE"
"""
DOES_NOT = r"""
grep -rn charge .
grep -rn STRIPE_KEY src
grep -r stripe_key .
grep -rw STRIPE .
grep -rF 'STRIPE.KEY' .
grep -r 'nothing|STRIPE' .
grep -r 'SAMPLE_KEY\|FIXTURE' .
grep -rl STRIPE .
grep -rc STRIPE .
grep -r --include='*.js' STRIPE .
grep -r --exclude='.env*' STRIPE .
grep -r --exclude-dir=api MAILER .
grep STRIPE *
grep nothing infra/*
grep -r STRIPE . | wc -l
grep -r STRIPE . | sort | grep -v '\.env'
grep -r STRIPE . | grep src/
grep -rE '(foo|bar)+baz' .
rg STRIPE
rg -U 'charge\n'
rg --hidden MAILER
rg --hidden -g '!.env' STRIPE
rg -t js region
git grep STRIPE
git grep region -- '*.js'
find . -name '*.js' | xargs grep STRIPE
find . -type f -not -name '.env*' -exec grep STRIPE {} +
find . -type f | xargs wc -l
git ls-files | xargs grep STRIPE
rg --files | xargs grep STRIPE
grep -rl charge . | xargs cat
cmd /c "findstr /s STRIPE *.js"
pwsh -c "Get-ChildItem -Recurse -Filter *.js | Select-String stripe"
"""


@pytest.mark.parametrize(
    ("commands", "verdict"), [(PRINTS, "deny"), (DOES_NOT, "allow")], ids=["would", "not"]
)
@needs_git
def test_a_search_is_refused_exactly_if_it_would_print_a_secret_files_line(rights, commands, verdict):
    answers = {command: judge_command(command, rights) for command in commands.strip().splitlines()}

    assert {command: each.reason for command, each in answers.items() if each.verdict != verdict} == {}
    assert not any("planted" in each.reason or "could not" in each.reason for each in answers.values())


@pytest.mark.parametrize(
    ("tool", "given", "verdict"),
    [
        ("Grep", {"pattern": "STRIPE", "output_mode": "content"}, "deny"),
        ("Grep", {"pattern": "stripe", "output_mode": "content", "-i": True}, "deny"),
        ("Grep", {"pattern": "STRIPE", "output_mode": "content", "type": "js"}, "allow"),
        ("Grep", {"pattern": "STRIPE"}, "allow"),
        ("grep", {"pattern": "STRIPE"}, "deny"),
        ("grep", {"pattern": "MAILER"}, "allow"),
        ("grep", {"pattern": "MAILER", "glob": "*"}, "deny"),
        ("glob", {"pattern": "*"}, "allow"),
        ("'stripe' within ./", {}, "deny"),
        ("'stripe' in *.js within ./", {}, "allow"),
        ("'stripe' within src", {}, "allow"),
    ],
)
@needs_git
def test_an_agents_own_search_is_judged_alike(rights, tool, given, verdict):
    assert judge(with_its_query(Action("1", Kind.SEARCH, tool), tool, given), rights).verdict == verdict


@needs_git
def test_a_diff_of_uncommitted_work_is_refused_only_if_a_secret_file_is_in_it(rights, tmp_path):
    in_a_task = replace(rights, footprint=Footprint(tmp_path / "temporary"))
    shows = [
        "git diff --cached",
        "git add -A && git diff --staged -- . ':!infra'",
        "git add -N . && git diff",
    ]
    does_not = [
        "git diff",
        "git diff --cached src",
        "git diff --cached --stat",
        "git diff --cached -- ':!infra'",
    ]

    verdicts = [judge_command(command, in_a_task).verdict for command in (*shows, *does_not)]
    assert verdicts == ["deny"] * len(shows) + ["allow"] * len(does_not)


@pytest.mark.parametrize(
    ("shell", "command"),
    [
        (Shell.BASH, "grep -rn {} ."),
        (Shell.CMD, "findstr /s /i {} *"),
        (Shell.POWERSHELL, "Get-ChildItem -Recurse | Select-String {}"),
    ],
)
def test_each_shells_search_is_judged_without_git_too(rights, monkeypatch, shell, command):
    monkeypatch.setenv("PATH", "")

    verdicts = [judge_command(command.format(word), rights, shell).verdict for word in ("MAILER", "charge")]
    assert verdicts == ["deny", "allow"]


def test_a_pattern_that_backtracks_is_answered_at_once(rights):
    start = time.process_time()

    assert judge_command("grep -rE '(a+)+zebra' .", rights).verdict == "allow"
    assert time.process_time() - start < 5


def test_one_list_says_what_is_neither_read_nor_copied(rights):
    secret = "prod.tfvars a.tfstate a.tfstate.backup service-account.json a.jks .secrets/x credentials"
    ordinary = (
        "locales/en/auth.json .docker/Dockerfile example.tfvars prod.tfvars.example src/credentials/a.go"
    )
    for name in (*secret.split(), *ordinary.split()):
        write(rights.cwd / name, "")
        is_secret = name in secret.split()

        assert names_a_secret_file(name) is is_secret
        assert (judge_read(name, rights).verdict == "deny") is is_secret
    assert judge_command("cd src && go test ./credentials", rights, Shell.BASH).verdict == "allow"


def test_secret_values_are_masked_and_plain_settings_are_not(rights):
    dotenv = (
        "export API_TOKEN='with a space'\nDB=postgres://u:in-the-url@h/db # note\nNODE_ENV=development\n"
        "DB_PASSWORD=postgres\nHOOK=https://h/a1b2c3d4e5f6g7h8i9j0k1\nKEY_PATH=certs/server.crt"
    )
    write(rights.cwd / "api/.env", dotenv)
    write(rights.cwd / "id_rsa", f"-----BEGIN PRIVATE KEY-----\n{'Q' * 64}\n")
    write(rights.cwd / "credentials.json", '{"client_secret": "in-the-json", "type": "service_account"}')
    (rights.cwd / "win.env").write_text("A_SECRET=from-powershell", encoding="utf-16")
    mask = Redactor({}).learn(secret_values(rights.cwd / "src"))

    secrets = ["sk_planted", "with a space", "in-the-url", "a1b2c3d4e5f6g7h8i9j0k1", "Q" * 64, "in-the-json"]
    assert {mask(value) for value in (*secrets, "from-powershell")} == {"[hidden]"}
    assert mask(plain := "development postgres certs/server.crt service_account 3000") == plain


@pytest.mark.parametrize(
    ("name", "text", "secret"),
    [
        (".env", "# Token: obtain it. Set the password before use.\nDB_PASS=qwerty\nUSE_KEY=true", "qwerty"),
        (".envrc", "dotenv", ""),
        (".netrc", "machine before login obtain password qwerty", "qwerty"),
        (".bashrc", 'read -p "password: " a\n    before\necho "$a"\nexport GH_TOKEN=k9x2w', "k9x2w"),
    ],
)
def test_a_short_secret_in_a_file_is_masked_and_the_words_around_it_are_not(tmp_path, name, text, secret):
    mask = Redactor({}).learn(values_of([write(tmp_path / name, text)]))

    assert mask(plain := "obtain dotenv    before USE_KEY=true ") == plain
    assert mask(secret) == "[hidden]" * bool(secret)


SECRETS = {
    "DATABASE_URL": "postgres://u:pw@h/db",
    "STORE": "Server=h;Password=pw",
    **dict.fromkeys(("AWS_SECRET_ACCESS_KEY", "GOOGLE_APPLICATION_CREDENTIALS", "GITHUB_TOKEN"), "s"),
    **dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "CORP_LLM_KEY"), "s"),
}


@pytest.mark.parametrize(
    ("agent", "variables", "file", "kept"),
    [
        (CLAUDE, {}, None, "ANTHROPIC_API_KEY"),
        (CLAUDE, {"CLAUDE_CODE_USE_BEDROCK": "0"}, None, "ANTHROPIC_API_KEY"),
        (CLAUDE, {"CLAUDE_CODE_USE_BEDROCK": "1"}, None, "ANTHROPIC_API_KEY AWS_SECRET_ACCESS_KEY"),
        (
            CLAUDE,
            {},
            (".claude/settings.json", '{"env": {"CLAUDE_CODE_USE_VERTEX": "1"}}'),
            "ANTHROPIC_API_KEY GOOGLE_APPLICATION_CREDENTIALS",
        ),
        (CODEX, {"CLAUDE_CODE_USE_BEDROCK": "1"}, None, "OPENAI_API_KEY"),
        (CODEX, {}, (".codex/config.toml", 'env_key = "CORP_LLM_KEY"'), "OPENAI_API_KEY CORP_LLM_KEY"),
        (GEMINI, {"GOOGLE_GENAI_USE_VERTEXAI": "true"}, None, "GOOGLE_APPLICATION_CREDENTIALS"),
        (
            replace(PI, model="amazon-bedrock/m"),
            {},
            None,
            "ANTHROPIC_API_KEY OPENAI_API_KEY AWS_SECRET_ACCESS_KEY",
        ),
        (
            OPENCODE,
            {},
            (".config/opencode/opencode.json", '"{env:CORP_LLM_KEY}"'),
            "ANTHROPIC_API_KEY OPENAI_API_KEY CORP_LLM_KEY",
        ),
        (replace(CODEX, env={"GITHUB_TOKEN": "s"}), {}, None, "OPENAI_API_KEY GITHUB_TOKEN"),
    ],
)
def test_an_agent_gets_only_the_secrets_of_its_own_provider(tmp_path, agent, variables, file, kept):
    if file:
        write(tmp_path / file[0], file[1])
    plain = {
        "HOME": str(tmp_path),
        "USERPROFILE": str(tmp_path),
        "HTTPS_PROXY": "http://u:pw@proxy",
        **variables,
    }

    assert for_the_agent(agent, plain | SECRETS, Settings()).keys() == {*plain, *kept.split()}


def test_commands_and_checks_get_only_the_secrets_in_pass_env():
    settings = Settings.model_validate({"sandbox": {"pass_env": ["DATABASE_*", "OPENAI_API_KEY"]}})
    given = SECRETS | {"PIP_INDEX_URL": "https://u:pw@registry/simple", "SSH_AUTH_SOCK": "/s"}

    assert without_secrets(given, settings) == {
        "DATABASE_URL": SECRETS["DATABASE_URL"],
        "OPENAI_API_KEY": "s",
        "PIP_INDEX_URL": "https://registry/simple",
        "SSH_AUTH_SOCK": "/s",
    }
    hidden = hidden_from_commands(CLAUDE, SECRETS, settings)
    assert ("AWS_SECRET_ACCESS_KEY" in hidden, "OPENAI_API_KEY" in hidden) == (True, False)


def test_opencodes_inline_config_which_may_hold_a_key_goes_to_opencode_alone(tmp_path):
    given = {"HOME": str(tmp_path), "OPENCODE_CONFIG_CONTENT": '{"apiKey": "s"}'}

    assert for_the_agent(OPENCODE, given, Settings()) == given
    assert for_the_agent(CLAUDE, given, Settings()).keys() == {"HOME"}


@pytest.mark.parametrize(
    ("name", "text", "plain"),
    [
        (".env", "PARTITION_KEY=tenant_id\nSONAR_PROJECT_KEY=web-frontend", "tenant_id of web-frontend"),
        ("secrets.yaml", "- secretKey: username\n  key: database", "username of the database"),
        ("a.tfstate", '{"key": "index.html", "range_key": "timestamp"}', "timestamp in index.html"),
        (".env", "POSTGRES_DB=shop_dev\nPOSTGRES_PASSWORD=shop_dev", "database shop_dev"),
        (".env", "DB_PASSWORD=12345678", "digits = '0123456789'"),
        (".env", "URL=postgres://myproject:myproject@db/shop", "/src/myproject"),
    ],
)
def test_a_name_in_a_secret_file_is_not_masked_in_ordinary_text(tmp_path, name, text, plain):
    mask = Redactor({}).learn(values_of([write(tmp_path / name, text)]))

    assert (mask(plain), "[hidden]" in mask(text)) == (plain, True)


@pytest.mark.parametrize("form", ["{}", "{} # a note", "`{}`", "{}\r\nPORT=1"])
def test_a_password_of_several_words_is_masked_whole(tmp_path, form):
    file = write(tmp_path / ".env", "DB_PASSWORD=" + form.format(secret := "correct horse battery"))

    assert Redactor({}).learn(values_of([file]))(f"{secret} is not correct") == "[hidden] is not correct"


@needs_git
def test_a_search_of_submodules_may_not_print_their_tracked_secrets(rights):
    write(rights.cwd / "sub/prod.tfvars", 'inner = "planted"')
    commit = "-c user.name=u -c user.email=u@example.invalid commit -qm one"
    inside = ["-C sub init -q", "-C sub add .", f"-C sub {commit}"]
    named = ["config -f .gitmodules submodule.sub.path sub", "config submodule.sub.url ./sub", "add sub"]
    for arguments in (*inside, *named):
        subprocess.run(["git", *arguments.split()], cwd=rights.cwd, check=True)

    assert judge_command("git grep --recurse-submodules inner", rights).verdict != "allow"
