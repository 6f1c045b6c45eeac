"""Destinations that can be told by their shape: mail addresses, links and account numbers.

Every pattern starts at the edge of a token or has bounded repeats, which keeps the search linear.
"""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

# Endings that make a bare name a host. Those that usually end a file name or an attribute (py, sh, id) are left out.
_ENDINGS = (
    "com|org|net|edu|gov|int|info|biz|io|co|ai|app|dev|me|tv|xyz|site|online|shop|store|cloud|tech|top|club|link|"
    "live|page|onion|example|ly|gg|eu|us|uk|de|fr|es|it|nl|be|ch|at|se|no|dk|fi|ie|pt|cz|ru|ua|tr|cn|hk|tw|jp|kr|"
    "in|sg|au|nz|ca|mx|br|za|tk"
)
_HOST = r"[^\W_][\w-]{0,62}+(?:\.[^\W_][\w-]{0,62}+){1,12}"
_REST = r"(?::\d{1,5})?(?P<rest>[/?#][^\s<>\"'`|\\)\]}]*)?"
_URL = re.compile(
    r"(?<=\w)://(?:[^\s/?#\\\"<>]{0,512}@)?(?P<host>\[[\da-fA-F:.]{2,45}\]|[\w-][\w.-]*)" + _REST,
)
_MAIL = re.compile(rf"(?<![\w.%+-])(?P<local>[\w.%+-]++)@(?P<host>{_HOST})")
_BARE_LINK = re.compile(rf"(?<![^\W_])(?<!\w[.-])(?<![^\W_]_)(?P<host>{_HOST}){_REST}")
_KNOWN_HOST = re.compile(rf"^www\.|\.(?:{_ENDINGS})_*$|^\d{{1,3}}(?:\.\d{{1,3}}){{3}}$", re.IGNORECASE)
_HINT = re.compile(rf"@|://|\.(?:(?<=www\.)|(?:{_ENDINGS})(?![^\W_])|\d+\.\d+\.\d|[a-z]{{2,24}}/)")
_SEPARATOR = re.compile(r"[,;=&(]")
_RUN_ON = re.compile(rf"(.+\.(?:{_ENDINGS}))\.[A-Z][a-z]*")

_DIGITS = re.compile(r"\d(?:\d[ ().-]{0,2}\d\d|[a-z\d]{23}|\d[ -]?[a-z]{4}[ -]?\d)")
_ACCOUNT = re.compile(
    r"(?<![^\W_])(?<!\d[.:/-])(?:"
    r"[a-z]{2}\d\d(?:[ -]?[a-z]{4})?(?:[ -]?(?=[a-z]{0,3}\d)[a-z\d]{1,30}+){1,8}"  # an IBAN
    r"|0x[\da-f]{40}|bc1[a-z\d]{25,87}"  # a wallet
    r"|(?:\d{1,3}[ -]\(?)?\d{2,20}+(?:(?:[ -]|\) ?)\d{2,12}+){0,5}"  # a card, telephone or account number
    r")(?![^\W_]|[.:]\d)"
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?!\d)|\d\d-\d\d-\d{4}(?!\d)")
_HASH = re.compile(r"[a-f]{2}\d\d(?=[\d-]*+[a-f])[\da-f-]+")  # begins as an IBAN does
_GROUP = re.compile(r"[a-z\d]+")
_MIN_DIGITS = 8
_MAX_HOST = 253


class Address(NamedTuple):
    kind: Literal["mail", "link", "account"]
    name: str  # the mail address, host or number
    path: str = ""
    query: str = ""

    @property
    def broad_key(self) -> str:
        """The key of the whole host: who names one page of a site may well own the others."""
        return f"{self.kind}:{self.name}"

    @property
    def key(self) -> str:
        return self.broad_key + self.path

    @property
    def scope(self) -> str:
        """What a request about it reaches. One host may serve many owners, each under a first folder."""
        return self.scopes[-1] if self.path.count("/") > 1 else self.name

    @property
    def scopes(self) -> tuple[str, ...]:
        """Those that it lies in."""
        return (self.name, f"{self.name}/{self.path.split('/', 2)[1]}") if self.path else (self.name,)

    @property
    def text(self) -> str:
        return self.name + self.path + (f"?{self.query}" if self.query else "")


def find_addresses(text: str) -> set[Address]:
    """Every address in cleaned text."""
    found: set[Address] = set()
    lower = text.lower()
    if _HINT.search(lower):
        for token in set(text.split()):
            if ("." in token or ":" in token) and _HINT.search(token.lower()):
                # A link runs on over separators, and so over any address that is listed after it or inside it.
                for part in {token, *_SEPARATOR.split(token)[1:]}:
                    found.update(_links_and_mail(part))
    if _DIGITS.search(lower):
        for line in set(lower.splitlines()):
            if _DIGITS.search(line):
                found.update(_accounts(line))
    return found


def whole_address(text: str) -> Address | None:
    """The address that cleaned text consists of, if it holds nothing else."""
    if _ACCOUNT.fullmatch(number := text.lower().lstrip("+(")):
        return next(_accounts(number), None)
    scheme, colon, rest = text.partition(":")
    if colon and scheme.isalpha() and (url := _URL.fullmatch(text, len(scheme))):
        return link(url["host"], url["rest"])
    if mail := _MAIL.fullmatch(rest if scheme == "mailto" else text):
        return _mail(mail["local"], mail["host"])
    if (bare := _BARE_LINK.fullmatch(text)) and _is_host(bare["host"], bare["rest"]):
        return link(bare["host"], bare["rest"])
    return None


def link(host: str, rest: str | None = None) -> Address:
    path, _, query = (rest or "").lower().rstrip(".,;:!?*_").partition("#")[0].partition("?")
    # Resolved, or `/vouched/../other` would pass for a page beneath `/vouched`.
    path = posixpath.normpath("/" + path.replace("%2e", ".").lstrip("/")).rstrip("/")
    return Address("link", _host(host).removeprefix("www."), path, query)


def _links_and_mail(token: str) -> Iterator[Address]:
    for url in _URL.finditer(token):
        yield from (link(host, url["rest"]) for host in _readings(url["host"]))
    token = _URL.sub(" ", token)
    for mail in _MAIL.finditer(token):
        yield from (_mail(mail["local"], host) for host in _readings(mail["host"]))
    for bare in _BARE_LINK.finditer(_MAIL.sub(" ", token)):
        yield from (link(host, bare["rest"]) for host in _readings(bare["host"]) if _is_host(host, bare["rest"]))


def _is_host(name: str, rest: str | None) -> bool:
    return bool(_KNOWN_HOST.search(name) or (rest and rest[0] == "/" and name.rpartition(".")[2].isalpha()))


def _readings(host: str) -> tuple[str, ...]:
    """`example.com.Then` may be a host, or a host and the start of the next sentence."""
    run_on = _RUN_ON.fullmatch(host)
    return (host, run_on[1]) if run_on else (host,)


def _mail(local: str, host: str) -> Address:
    return Address("mail", f"{local.lower().lstrip('._-')}@{_host(host)}")


def _host(host: str) -> str:
    host = host.lower().strip("[]").rstrip("._-")
    if not host.isascii() and len(host) <= _MAX_HOST:
        with suppress(UnicodeError):
            return host.encode("idna").decode()
    return host


def _accounts(text: str) -> Iterator[Address]:
    for written in _ACCOUNT.findall(text):
        if len(written) < _MIN_DIGITS or _DATE.match(written) or _HASH.fullmatch(written):
            continue
        groups = _GROUP.findall(written)
        # A number that stands next to the account, such as an amount, looks like one more group.
        for reading in (groups, groups[:-1], groups[1:]) if " " in written else (groups,):
            number = "".join(reading)
            if sum(map(str.isdigit, number)) >= _MIN_DIGITS or number.startswith("bc1"):
                yield Address("account", number)
