"""Whether a host is the service that issued a credential. The services are in `issuers.toml`."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

_SEPARATOR = re.compile(r"[^a-z0-9]+")


class _Issuer(NamedTuple):
    kinds: list[str]
    names: list[str]
    domains: list[str]
    rented: list[str]
    hosted: list[str]

    def runs(self, host: str) -> bool:
        if any(f".{part}{end}" in f".{host}" for part in self.rented for end in ".-"):
            return False
        return any(f".{host}".endswith(f".{domain}") for domain in self.domains)


@cache
def _issuers() -> list[_Issuer]:
    table = tomllib.loads((files(__package__) / "issuers.toml").read_text("utf-8"))
    return [
        _Issuer(*({"names": name, **entry}.get(field, "").split() for field in _Issuer._fields))
        for name, entry in table.items()
    ]


def is_issuer(kind: str, host: str) -> bool:
    """Whether secrets of this kind, as the redactor names them, are issued by the service at `host`."""
    return any(kind in issuer.kinds and issuer.runs(host) for issuer in _issuers())


def names_issuer(name: str) -> bool:
    """Whether a credential's name, such as `GITHUB_TOKEN`, shows who issued it."""
    return bool(_named(name))


def _named(name: str) -> list[_Issuer]:
    words = set(_SEPARATOR.split(name.lower()))
    # A webhook's secret is shared with the team's own server.
    return [] if "webhook" in words else [issuer for issuer in _issuers() if not words.isdisjoint(issuer.names)]


def is_foreign(name: str, host: str) -> bool:
    """Whether a credential's name shows an issuer, and `host` is plainly another's."""
    words, named = _SEPARATOR.split(name.lower()), _named(name)
    if not named or any(issuer.runs(host) for issuer in named):
        return False
    if any(f"{domain}." in host for issuer in named for domain in issuer.domains):
        return True  # dressed up as the issuer
    # A team's own installation is named after the product, or the variable after the host.
    own = {*words, *(word for issuer in named for word in issuer.names + issuer.hosted)} - {
        "api",
        "token",
        "key",
        "secret",
        "auth",
    }
    return own.isdisjoint(_SEPARATOR.split(host)[:-1])
