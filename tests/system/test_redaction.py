import pytest

from deputize.system.redaction import mask_arguments, mask_likely_secrets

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
