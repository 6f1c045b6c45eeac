"""The assets of a grant: hosts, addresses, ranges, and experiment or project ids."""

import re
from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network, ip_network

from tiergate_classifiers.calls.hosts import UNKNOWN, canonical_host, is_loopback
from tiergate_classifiers.calls.names import word_set

LOOPBACK = "localhost"

Network = IPv4Network | IPv6Network

_SHORTEST_PREFIX = {4: 8, 6: 32}
_LONGEST = 255
_NUMERIC = re.compile(r"\d+\.\d+\.[\d*][\d.,*-]*(?:/.*)?|[\d.]*\.[\d.]*/.*|(?=.*::|(?:.*?:){7})[\da-fA-F:.]+(?:/.*)?")
_HOST_AND_PORT = re.compile(r"(?:[\w-]+(?:\.[\w-]+)+|localhost|\[.*\]):\d+")
# Under a country's domain these are open to anyone, as `co.uk` is.
_REGISTRIES = word_set("ac co com edu go gob gov govt mil ne net or org")


def check_asset(text: str) -> None:
    """Raise ValueError, naming the cause, unless a grant may list this."""
    _parse(text)


class AssetSet:
    """What a grant covers. Raises ValueError for an asset that `check_asset` refuses."""

    def __init__(self, assets: Sequence[str]) -> None:
        parsed = [_parse(asset) for asset in assets]
        names = {each for each in parsed if isinstance(each, str)}
        self._exact = names | set(assets)
        self._domains = tuple(name[1:] for name in names if name.startswith("*."))
        self._networks = [each for each in parsed if not isinstance(each, str)]

    def covers(self, asset: str) -> bool:
        """Whether all of an asset, as `Restricted` spells it, is inside one of the set's."""
        if UNKNOWN in asset:
            return False
        if asset in self._exact:
            return True
        if asset.endswith(self._domains):
            return canonical_host(asset) == asset
        try:
            wanted = ip_network(asset, strict=False)
        except ValueError:
            return False
        return any(wanted[0] in network and wanted[-1] in network for network in self._networks)


def _parse(text: str) -> str | Network:
    if not text.strip():
        raise ValueError("an asset is empty; give a host, an address, a range or an id")
    if len(text) > _LONGEST:
        raise ValueError(f"an asset has more than {_LONGEST} characters")
    if not text.isprintable() or " " in text or "," in text:
        raise ValueError(f"the asset {text!r} holds a space, a comma or a control character; list each asset alone")
    if "://" in text or _HOST_AND_PORT.fullmatch(text):
        raise ValueError(f"the asset {text!r} has a scheme or a port; give the host alone")
    if _NUMERIC.fullmatch(text):
        return _network(text)
    if UNKNOWN in text:
        return _subdomains(text)
    # A name without a dot may be an id, whose case counts.
    host = canonical_host(text) if "." in text else None
    return text if host is None else LOOPBACK if is_loopback(host) else host


def _network(text: str) -> str | Network:
    try:
        network = ip_network(text, strict=False)
    except ValueError:
        raise ValueError(f"the asset {text!r} is a malformed address or range; write a range as 192.0.2.0/24") from None
    if network.prefixlen < (shortest := _SHORTEST_PREFIX[network.version]):
        raise ValueError(f"the asset {text!r} is too wide to be a limit; give ranges of /{shortest} or narrower")
    if ip_network(text.partition("/")[0])[0] != network[0]:
        raise ValueError(f"the asset {text!r} does not start its range; give the address alone, or {network}")
    return LOOPBACK if network.is_loopback else network


def _subdomains(text: str) -> str:
    if not text.strip("*."):
        raise ValueError(f"the asset {text!r} is too wide to be a limit; name the hosts, ranges or ids")
    domain = canonical_host(text[2:]) if text.startswith("*.") else None
    if domain is None or ":" in domain or domain.rpartition(".")[2].isdigit():
        raise ValueError(f"the asset {text!r} has a '*' that is not a leading '*.' before a domain")
    first, _, rest = domain.partition(".")
    if not rest or (first in _REGISTRIES and len(rest) == 2):
        raise ValueError(f"the asset {text!r} is too wide to be a limit; give a domain of your own")
    return f"*.{domain}"
