import json
from base64 import b64encode, encodebytes, urlsafe_b64encode
from urllib.parse import quote, quote_plus

import pytest

from deputize.system.redaction import Redactor, mask_arguments, mask_likely_secrets

SECRET = "s3cr3tv4lu3"


@pytest.mark.parametrize(
    "form",
    [
        "API_KEY={}",
        "DB_PASS={0} MYSQL_PWD={0}",
        "https://{}@host/mcp",
        "redis://:{}@host",
        "postgres://me:a/b@c{}@db",
        "server --password 'a b {}'",
        "--header Authorization: Token {}",
        "server --token '{}'",
        r'"server --token \"{}\""',
        '"apiKey": "two words {}"',
        "GITHUB_PAT = '{}'",
        "server --access-token {} --verbose",
        '["--password",\n  "{}"]',
        '"--header", "Authorization: Bearer {}"',
        "postgres://me:{}@db/shop",
        "https://x/mcp?token={}&a=1",
        "server ghp_0123456789abcdef{}",
    ],
)
def test_a_likely_secret_is_masked(form):
    masked = mask_likely_secrets(form.format(SECRET))

    assert SECRET not in masked
    assert masked.count("\n") == form.count("\n")


@pytest.mark.parametrize(
    "text", ["npx -y @scope/server-keycloak /tmp", "--auth --port 1", "http://host:80/@a"]
)
def test_ordinary_text_stays(text):
    assert mask_likely_secrets(text) == text


@pytest.mark.parametrize(
    "words", [["--token", f"a {SECRET}"], [f"API_KEY=a {SECRET}"], [f"https://x/{SECRET * 3}/mcp"]]
)
def test_a_secret_among_arguments_is_masked_whole(words):
    assert SECRET not in " ".join(mask_arguments(["server", *words]))


@pytest.mark.parametrize(
    "encode",
    [
        *(quote, quote_plus, json.dumps, repr),
        lambda text: text.encode().hex(),
        lambda text: urlsafe_b64encode(text.encode()).decode(),
        *(lambda text, n=n: b64encode(f"{'u' * n}:{text}\n".encode()).decode() for n in (1, 2, 3)),
    ],
)
def test_an_encoded_secret_is_masked(encode):
    secret = 'p@ss "wörd"/???>>>\\1'

    masked = Redactor({"DB_PASSWORD": secret})(encode(secret))

    assert "[hidden]" in masked
    assert len(masked.replace("[hidden]", "")) <= 10


def test_a_short_secret_is_masked_and_ordinary_words_are_not():
    secrets = {"DB_PASSWORD": "hunter2", "ROOT_PASSWORD": "root", "URL": "redis://:k9x@host"}
    mask = Redactor(secrets | {"USE_TOKEN": "true", "KEY_SIZE": "3000", "SORT_KEY": "name"})

    assert mask("mysql -phunter2, 'hunter2'") == "mysql -p[hidden], '[hidden]'"
    assert (
        mask("ROOT_PASSWORD: root at db://me:k9x@host") == "ROOT_PASSWORD: [hidden] at db://me:[hidden]@host"
    )
    assert mask(plain := "USE_TOKEN=true KEY_SIZE=3000 SORT_KEY=name /root hunter25") == plain


def test_a_secret_that_is_wrapped_is_masked():
    mask = Redactor({"API_KEY": (secret := SECRET * 8)})

    assert mask(f"│ a {secret[:9]} │\r\n│ {secret[9:]} b │") == "│ a [hidden]\n b │"
    assert len(mask(encodebytes(secret.encode()).decode())) < 16
