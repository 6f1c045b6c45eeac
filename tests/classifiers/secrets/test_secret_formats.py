"""Secrets that are recognised on sight. Every sample is made up at run time."""

import base64
import json
import random
import re
import string
import textwrap
from urllib.parse import quote, quote_plus

import pytest

from tiergate_classifiers.secrets import Redactor
from tiergate_classifiers.secrets.formats import FORMATS

redactor = Redactor(b"test key")
chance = random.Random(0)


def made_up(length, alphabet=string.ascii_letters + string.digits):
    return "".join(chance.choices(alphabet, k=length))


def upper(length):
    return made_up(length, string.ascii_uppercase + "234567")


def hexadecimal(length):
    return made_up(length, "0123456789abcdef")


def shape(text):
    return re.sub(r"\[secret:(\w+):[0-9a-f]{12}\]", r"<\1>", redactor.text(text))


# The kind, the context that stays visible, and the secret.
SAMPLES = [
    ("tiergate_key", "", f"tgk_-{made_up(41)}_"),
    ("tiergate_run_token", "", f"tgr_k1_run-{made_up(12)}_{made_up(32)}"),
    ("github_token", "", "ghp_" + made_up(36)),
    ("github_token", "", f"github_pat_{made_up(22)}_{made_up(59)}"),
    ("gitlab_token", "", "glpat-" + made_up(20)),
    ("aws_access_key", "", "AKIA" + upper(16)),
    ("aws_secret_key", "aws_secret_access_key = ", f"{made_up(20)}/+{made_up(18)}"),
    ("google_api_key", "", "AIza" + made_up(35)),
    ("google_oauth", "", "ya29." + made_up(90)),
    ("azure_key", "AccountName=shop;AccountKey=", made_up(86) + "=="),
    ("azure_client_secret", "", f"{made_up(3)}8Q~{made_up(34)}"),
    ("slack_token", "", f"xoxb-{made_up(12, string.digits)}-{made_up(24)}"),
    ("slack_webhook", "https://hooks.slack.com/services/", f"T{upper(8)}/B{upper(8)}/{made_up(24)}"),
    ("discord_webhook", "https://discord.com/api/webhooks/1234/", made_up(68)),
    ("telegram_token", "1234567890:", "AA" + made_up(33)),
    ("stripe_key", "", "sk_live_" + made_up(24)),
    ("webhook_secret", "", f"whsec_{made_up(43)}="),
    ("anthropic_key", "", "sk-ant-api03-" + made_up(95)),
    ("openrouter_key", "", "sk-or-v1-" + hexadecimal(64)),
    ("openai_key", "", "sk-" + made_up(48)),
    ("openai_key", "", f"sk-proj-{made_up(30)}_{made_up(60)}"),
    ("groq_key", "", "gsk_" + made_up(52)),
    ("xai_key", "", "xai-" + made_up(80)),
    ("huggingface_token", "", "hf_" + made_up(34)),
    ("npm_token", "", "npm_" + made_up(36)),
    ("pypi_token", "", "pypi-AgE" + made_up(150)),
    ("rubygems_key", "", "rubygems_" + hexadecimal(48)),
    ("docker_token", "", "dckr_pat_" + made_up(27)),
    ("digitalocean_token", "", "dop_v1_" + hexadecimal(64)),
    ("databricks_token", "", "dapi" + hexadecimal(32)),
    ("vault_token", "", "hvs." + made_up(90)),
    ("sendgrid_key", "", f"SG.{made_up(22)}.{made_up(43)}"),
    ("shopify_token", "", "shpat_" + hexadecimal(32)),
    ("atlassian_token", "", "ATATT3" + made_up(180)),
    ("linear_key", "", "lin_api_" + made_up(40)),
    ("age_key", "", "AGE-SECRET-KEY-1" + upper(58)),
    ("jwt", "", f"eyJ{made_up(17)}.eyJ{made_up(40)}.{made_up(43)}"),
]
PLACES = ["{}", "é {} \ud800", r"one\n{}\ntwo", "https://example.com/?q={}&page=2", "a%20{}", "echo '{}';ls"]


def test_every_format_has_a_sample():
    assert {kind for kind, _ in FORMATS} == {kind for kind, _, _ in SAMPLES}


@pytest.mark.parametrize(("kind", "context", "secret"), SAMPLES, ids=[kind for kind, _, _ in SAMPLES])
def test_a_token_is_found_wherever_it_stands(kind, context, secret):
    for place in PLACES:
        text = place.format(context + secret)
        assert shape(text) == place.format(f"{context}<{kind}>")
        assert redactor.kinds(text) == redactor.kinds(redactor.text(text)) == [kind]
    assert redactor.kinds("".join(f"%{byte:02X}" for byte in (context + secret).encode())) == [kind]


@pytest.mark.parametrize(
    "text",
    ["ghp_" + "x" * 36, "AKIA" + "X" * 16, "ghp_short", "task-" + hexadecimal(32), "commit " + hexadecimal(40)],
)
def test_a_look_alike_is_left_alone(text):
    assert redactor.text(text) == text


def test_padding_does_not_make_a_token_a_placeholder():
    assert redactor.kinds("ghp_" + made_up(36) + "x" * 200) == ["github_token"]


def test_a_token_cannot_pose_as_a_marker():
    assert redactor.kinds(f"[secret:ghp_{hexadecimal(36)}:{hexadecimal(12)}]") == ["github_token"]


def test_the_host_after_a_token_stays_visible():
    url = "https://x-access-token:{}@example.com/shop.git"
    assert shape(url.format("ghs_" + made_up(36))) == url.format("<github_token>")


LINES = textwrap.wrap(base64.b64encode(chance.randbytes(400)).decode(), 64)


def block(lines, label="RSA PRIVATE KEY"):
    return "\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----"])


@pytest.mark.parametrize("label", ["PRIVATE KEY", "EC PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"])
@pytest.mark.parametrize(
    "write",
    [
        str,
        quote,
        quote_plus,
        lambda key: json.dumps(key)[1:-1],
        lambda key: key.replace("\n", " "),
        lambda key: key[:150],
    ],
    ids=["plain", "percent", "form", "json", "one line", "cut short"],
)
def test_a_private_key_becomes_one_marker(label, write):
    assert shape(f"before {write(block(LINES, label))}") == "before <private_key>"


@pytest.mark.parametrize(
    "text",
    [
        block(["Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC," + upper(32), "", *LINES]),
        "\n".join(f"{number:6}\t{line}" for number, line in enumerate(block(LINES).splitlines())),
        textwrap.indent(block(LINES), "+"),
        textwrap.indent(block(LINES), "-"),
        textwrap.indent(block(LINES), "deploy/server.pem:"),
        " +\n".join(json.dumps(line) for line in block(LINES).splitlines(keepends=True)),
    ],
    ids=["encrypted", "numbered", "added", "removed", "searched", "source code"],
)
def test_a_decorated_key_shows_none_of_its_lines(text):
    assert not [line for line in LINES if line in redactor.text(text)]
    assert redactor.kinds(text) == ["private_key"]


@pytest.mark.parametrize(
    "command", ["; make deploy", " && git push", "\nreboot\n", "\n/usr/local/sbin/release\n", "$(id)"]
)
@pytest.mark.parametrize("footer", ["", "\n-----END RSA PRIVATE KEY-----"])
def test_a_command_inside_or_after_a_key_stays_visible(command, footer):
    opening = block(LINES[:3]).rpartition("\n")[0]
    assert shape(opening + command + footer).startswith("<private_key>" + command)


@pytest.mark.parametrize(
    "text", ["grep -r -- '-----BEGIN PRIVATE KEY-----' .", block(["..."]), block(LINES, "PUBLIC KEY")]
)
def test_a_block_without_a_private_key_is_left_alone(text):
    assert redactor.text(text) == text
