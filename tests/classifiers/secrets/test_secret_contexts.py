"""Secrets that only their surroundings give away."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tiergate_classifiers.secrets import Redactor

redactor = Redactor(b"test key")
WORD = "made" + "up4" * 5


def shape(text):
    return re.sub(r"\[secret:\w+:[0-9a-f]{12}\]", "{}", redactor.text(text))


@pytest.mark.parametrize(
    "template",
    [
        "DB_PASSWORD={} ./migrate",
        "export API_KEY='{}'; make deploy",
        "PASSWORD={};make&&ls",
        "PASSWORD={}$(id)",
        "PASSWORD={}$HOME/x",
        'config["clientSecret"] = "{}"',
        '{{"access_token": "{}", "expires": 60}}',
        r"{{\"password\":\"{}\"}}",
        "database:\n  password: {}\n  port: 5432",
        "password = {}",
        "user=ann,token={}",
        "curl -H 'Authorization: Bearer {}' https://example.com",
        "curl -H 'X-Api-Key: {}' https://example.com",
        "curl -u ann:{} https://example.com",
        "curl https://example.com/?api_key={}&page=2",
        "curl https://example.com/?sig={}&page=2",
        "curl token={}@example.com/upload",
        "login --password {} --verbose",
        "login --password={}|tee log",
        "docker exec db mysql -u root -p{} shop",
        "sshpass -p {} ssh -p 22 example.com",
        "CREATE USER ann IDENTIFIED BY '{}';",
    ],
)
def test_a_weak_find_is_redacted_but_not_reported(template):
    text = template.format(WORD)
    assert shape(text) == template.format("{}")
    assert redactor.kinds(text) == redactor.kinds(redactor.text(text)) == []


@pytest.mark.parametrize("password", [WORD, "p@ss:4", "p%40ss%2F4", "12345678"])
@pytest.mark.parametrize("template", ["postgresql://ann:{}@db.example.com:5432/shop", "redis://:{}@cache"])
def test_credentials_in_a_url_are_high_confidence(template, password):
    assert shape(template.format(password)) == template
    assert redactor.kinds(template.format(password)) == ["url_credentials"]


def test_the_usual_example_url_is_not_reported():
    assert redactor.kinds("Set it to postgresql://user:password@localhost/shop") == []


@pytest.mark.parametrize(
    "text",
    [
        "TOKEN=$GITHUB_TOKEN",
        'PASSWORD="${DB_PASSWORD}"',
        "TOKEN=$(cat token.txt)",
        "PASSWORD= make deploy2",
        "API_KEY=<your key>",
        "API_KEY=your-api-key",
        "password: REDACTED",
        "--password xxxx",
        "--password PASSWORD",
        "psql --no-password shop",
        "Authorization: Bearer $TOKEN",
        "https://ann:${PASSWORD}@example.com",
        "https://example.com:8443/@ann",
        "https://example.com:80#@example.org",
        "http://token:8080/status",
        'password = request.form["password"]',
        "token = lexer.next_token()",
        "connect(user=user, password=password)",
        "def login(password: str) -> None:",
        "if token == other1:",
        "Reset your password: https://example.com/reset1",
        "PRIVATE_KEY=/etc/ssl/server.key",
        "rm -r token=a/../../build",
        "max_tokens=1024&page_token=CiAKGjBp",
        "PWD=src2 PASS: 12 tests",
        "docker run -u 1000:1000 app",
        "date -u +%H:%M",
        "find / -name mysql -print",
    ],
)
def test_placeholders_code_and_places_are_left_alone(text):
    assert redactor.text(text) == text


FRAGMENTS = [
    *" \n\"'`;&|<>()=:@/$,\\",
    *("PASSWORD=", "token: ", "--password ", "-u ann:", "https://ann:", "Authorization: Bearer ", "mysql -p"),
    *(WORD, "ghp_" + WORD * 2, "sk-" + WORD * 2, "make", "example.com", "%3B", "%22", "\\n", "é"),
]
commands = st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join)


@settings(derandomize=True, max_examples=1000, deadline=None)
@given(commands)
def test_redaction_keeps_every_separator_quote_and_operator(command):
    syntax = re.compile(r"""[\s"'`;&|<>()]""")
    assert syntax.findall(redactor.text(command)) == syntax.findall(command)


@settings(derandomize=True, max_examples=1000, deadline=None)
@given(commands)
def test_redacting_again_changes_nothing(command):
    once = redactor.text(command)
    assert redactor.text(once) == once
    assert redactor.kinds(once) == redactor.kinds(command)
