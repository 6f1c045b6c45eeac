"""A token may go to the service that issued it, and nowhere else."""

import pytest

from tiergate_classifiers.secrets import is_foreign, is_issuer


@pytest.mark.parametrize(
    ("kind", "host", "expected"),
    [
        ("github_token", "api.github.com", True),
        ("github_token", "github.com", True),
        ("github_token", "notgithub.com", False),
        ("github_token", "github.com.example.com", False),
        ("github_token", "github.example.com", False),
        ("github_token", "*", False),
        ("stripe_key", "api.github.com", False),
        ("aws_access_key", "sts.amazonaws.com", True),
        ("aws_access_key", "anyones.s3.amazonaws.com", False),
        ("aws_access_key", "a1.execute-api.eu-west-1.amazonaws.com", False),
        ("private_key", "github.com", False),
    ],
)
def test_a_literal_token_has_one_issuer(kind, host, expected):
    assert is_issuer(kind, host) is expected


@pytest.mark.parametrize(
    ("name", "host", "expected"),
    [
        ("GITHUB_TOKEN", "api.github.com", False),
        ("GH_TOKEN", "github.example.com", False),
        ("GITHUB_TOKEN", "example.com", True),
        ("GITHUB_TOKEN", "api.example.com", True),
        ("GITHUB_TOKEN", "api.github.com.example.com", True),
        ("STRIPE_SECRET_KEY", "api.github.com", True),
        ("EXAMPLE_GITLAB_TOKEN", "code.example.com", False),
        ("API_KEY", "example.com", False),
        ("HIGH_TOKEN", "example.com", False),
    ],
)
def test_a_name_may_show_the_issuer(name, host, expected):
    assert is_foreign(name, host) is expected
