"""Which host a URL names, worked out from its text. Nothing is looked up or contacted."""

from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from string import ascii_lowercase, digits, hexdigits, octdigits
from typing import Literal
from urllib.parse import unquote

import idna

from tiergate_classifiers.calls.facts import HostUse

UNKNOWN = "*"

_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443, "ftp": 21, "ftps": 990, "ssh": 22, "sftp": 22, "git": 9418}
_WEB_SCHEMES = frozenset({"http", "https", "ws", "wss", "ftp"})
_HOSTLESS_SCHEMES = frozenset({"file", "data", "about", "blob", "javascript", "mailto", "unix", "sqlite", "chrome"})
_HOST_CHARACTERS = frozenset(ascii_lowercase + digits + "-._")
_SCHEME_CHARACTERS = frozenset(ascii_lowercase + digits + "+-.:")
_BLANKS = "".join(map(chr, range(0x21)))
_LONGEST_HOST = 253
_NAT64 = IPv6Network("64:ff9b::/96")
_LOOPBACK_NAMES = frozenset({"localhost", "localhost.localdomain", "ip6-localhost", "ip6-loopback"})
# Where clouds serve instance credentials, other than in the link-local ranges.
_METADATA_HOSTS = frozenset(
    {"metadata", "metadata.google.internal", "metadata.goog", "metadata.tencentyun.com", "instance-data"}
    | {"instance-data.ec2.internal", "100.100.100.200", "168.63.129.16", "192.0.0.192"}
    | {"fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254"}
)


def host_use(url_or_host: str, access: Literal["fetch", "send"]) -> HostUse | None:
    """The contact that a URL, `host[:port]` or `user@host:path` makes, or None if the text names no host."""
    text = tidy_url(url_or_host)
    scheme, rest = _split_scheme(text)
    if scheme is None:
        return None
    for delimiter in "/?#":
        rest = rest.partition(delimiter)[0]
    host, port = _authority(rest.partition("\\")[0], scheme)
    if "\\" in rest and (other := _authority(rest, scheme)[0]) not in (None, host):
        # Browsers end the host at a backslash and most other clients do not, so either may be the one.
        host = next((each for each in (host, other) if each and is_link_local(each)), UNKNOWN)
    if host is None and not (scheme and rest):
        return None
    return HostUse(host or UNKNOWN, access, _PORTS.get(scheme) if port is None else port)


def tidy_url(url: str) -> str:
    """The URL without the characters that clients ignore."""
    return url.strip(_BLANKS).replace("\t", "").replace("\n", "").replace("\r", "")


def is_loopback(host: str) -> bool:
    """Whether a host, as `HostUse` spells it, is this machine."""
    if (address := _address(host)) is not None:
        return address.is_loopback or address.is_unspecified
    return host in _LOOPBACK_NAMES or host.endswith(".localhost")


def is_link_local(host: str) -> bool:
    """Whether a host, as `HostUse` spells it, is link-local or a cloud's metadata service."""
    if host in _METADATA_HOSTS:
        return True
    if (address := _address(host)) is not None:
        return address.is_link_local
    # Some public name servers answer with the address that a name spells out.
    after = f".{host.replace('-', '.')}".partition(".169.254.")[2].split(".")
    return len(after) > 2 and after[0].isdigit() and after[1].isdigit()


class HostSet:
    """Hosts by name, `*.domain`, address or network; `*` is every host."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._everything = UNKNOWN in patterns
        self._hosts: set[str] = set()
        self._domains: tuple[str, ...] = ()
        self._networks: list[IPv4Network | IPv6Network] = []
        for pattern in patterns:
            if pattern != UNKNOWN:
                self._add(pattern)

    def covers(self, host: str) -> bool:
        """Whether the set holds a host, as `HostUse` spells it."""
        if self._everything or host in self._hosts or host.endswith(self._domains):
            return True
        address = _address(host) if self._networks else None
        return address is not None and any(address in network for network in self._networks)

    def _add(self, pattern: str) -> None:
        if "/" in pattern:
            try:
                self._networks.append(ip_network(pattern, strict=False))
            except ValueError:
                raise ValueError(f"the host pattern {pattern!r} has a scheme or a path; give the host alone") from None
            return
        name = pattern.removeprefix("*.")
        host = canonical_host(name)
        if "*" in name:
            raise ValueError(f"the host pattern {pattern!r} has a '*' that is not a leading '*.'")
        if host is None:
            cause = "has a port; give the host alone" if ":" in name else "is not a host name or an address"
            raise ValueError(f"the host pattern {pattern!r} {cause}")
        if name == pattern:
            self._hosts.add(host)
        elif _address(host) is None:
            self._domains += (f".{host}",)
        else:
            raise ValueError(f"the host pattern {pattern!r} puts '*.' before an address; give a network as 10.0.0.0/8")


def _split_scheme(text: str) -> tuple[str | None, str]:
    """The scheme (empty if there is none, None if it takes no host) and what follows its slashes."""
    first, colon, rest = text.partition(":")
    first = first.lower()
    if colon and first in _WEB_SCHEMES:
        return first, rest.lstrip("/\\")
    if colon and first in _HOSTLESS_SCHEMES:
        return None, ""
    schemes, slashes, rest = text.partition("://")
    if slashes and _SCHEME_CHARACTERS.issuperset(schemes.lower()):
        scheme = schemes.lower().replace("+", ":").rpartition(":")[2]
        return (None, "") if scheme in _HOSTLESS_SCHEMES else (scheme, rest)
    return "", text.removeprefix("//")


def _authority(text: str, scheme: str) -> tuple[str | None, int | None]:
    text = text.rpartition("@")[2]
    if text.startswith("["):
        name, _, port = text.partition("]")
        name, port = f"{name}]", port.removeprefix(":")
    elif not scheme and text.count(":") > 1 and (host := canonical_host(text)):
        return host, None
    else:
        name, _, port = text.partition(":")
    port = port.lstrip("0")
    return UNKNOWN if "*" in name else canonical_host(name), int(port) if len(port) < 6 and _all_in(
        port, digits
    ) else None


def canonical_host(name: str) -> str | None:
    """A bare name or address as `HostUse` spells it, or None if it is neither."""
    if ":" in name:
        return _ipv6(name.removeprefix("[").removesuffix("]").partition("%")[0])
    name = unquote(name)
    if not name.isascii():
        try:
            name = idna.uts46_remap(name, std3_rules=False)
        except (idna.IDNAError, ValueError):
            return None
    name = name.lower().removesuffix(".")
    labels = name.split(".")
    if (address := _ipv4(labels)) is not None:
        return address
    if len(name) > _LONGEST_HOST or not all(labels):
        return None
    name = ".".join(label if label.isascii() else f"xn--{label.encode('punycode').decode()}" for label in labels)
    return name if _HOST_CHARACTERS.issuperset(name) else None


def _ipv6(text: str) -> str | None:
    try:
        address = IPv6Address(text)
    except ValueError:
        return None
    carries_ipv4 = address.ipv4_mapped is not None or address in _NAT64 or 0xFFFFFF < int(address) <= 0xFFFFFFFF
    return str(IPv4Address(int(address) & 0xFFFFFFFF) if carries_ipv4 else address)


def _ipv4(labels: list[str]) -> str | None:
    """One to four numbers in any base that `inet_aton` takes; the last fills the bytes that remain."""
    if len(labels) > 4:
        return None
    value = 0
    for at, label in enumerate(labels):
        number = _number(label)
        last = at == len(labels) - 1
        if number is None or number >= 256 ** (4 - at if last else 1):
            return None
        value += number if last else number << 8 * (3 - at)
    return str(IPv4Address(value))


def _number(label: str) -> int | None:
    if not label[:1].isdigit():
        return None
    if label.startswith("0x"):
        label, base, allowed = label[2:], 16, hexdigits
    else:
        base, allowed = (8, octdigits) if label.startswith("0") else (10, digits)
    label = label.lstrip("0") or "0"
    return int(label, base) if len(label) < 12 and _all_in(label, allowed) else None


def _all_in(text: str, allowed: str) -> bool:
    return bool(text) and not text.strip(allowed)


def _address(host: str) -> IPv4Address | IPv6Address | None:
    if ":" not in host and not host[-1:].isdigit():
        return None
    try:
        return ip_address(host)
    except ValueError:
        return None
