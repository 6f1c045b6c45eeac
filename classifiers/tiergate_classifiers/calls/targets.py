"""The assets that a scanner's target stands for, worked out from its text."""

import re
from ipaddress import IPv4Address, collapse_addresses, ip_address, ip_network, summarize_address_range
from itertools import product
from math import prod

from tiergate_classifiers.calls.assets import LOOPBACK, Network
from tiergate_classifiers.calls.facts import Facts, HostUse, Restricted
from tiergate_classifiers.calls.hosts import UNKNOWN, canonical_host, host_use, is_loopback

MOST_ASSETS = 1024  # of one scan; ranges multiply, so this bounds the work

_OCTETS = re.compile(r"[\d,*-]+(?:\.[\d,*-]+){3}", re.ASCII)
_SPAN = re.compile(r"(\d+(?:\.\d+){3}|[\da-f]*:[\da-f:]+)-(\d+(?:\.\d+){3}|[\da-f]*:[\da-f:]+)", re.IGNORECASE)
_PREFIXED = re.compile(r"([^/]+)/(\d{1,3}|\d+(?:\.\d+){3}|\d*+[$*].*+)(?::[^/]*)?", re.ASCII)
_SERVICE = re.compile(r"\A(?!https?:)[\w+-]+://", re.IGNORECASE)
_ADDRESS = re.compile(
    r"[\w+-]+://\S+|\d+\.[\d,*-]+\.[\d,*-]+\.[\d*-]\S*|\[?[\da-f]*:[\da-f]*:[\da-f:]+(?:[\]/]\S*)?", re.I
)
_DOMAIN = re.compile(r"(?:localhost|(?:[\w-]+\.)+[^\W\d_]{2,})\.?(?:[:/]\S*)?")
_FILE = re.compile(
    r"[.~]{0,2}/(?!/).*|[^:]*\.(?:txt|lst|list|xml|json|jsonl|csv|log|out|html|ya?ml|toml|conf|cfg|ini|lock|g?nmap|req)"
)
_MASKED = re.compile(r"([\d.]+):(\d+(?:\.\d+){3})", re.ASCII)
_SEPARATORS = re.compile(r"[,;]")
_LONGEST_RANGE = 256
_MOST_RANGES = 64


def assets_of(target: str) -> list[str]:
    """Hosts, addresses and CIDR ranges that hold all of a target or a list of them; `*` for what is in doubt.

    In the target, `$` stands for text that is not known.
    """
    found: list[str] = []
    for word in target.split():
        in_query = False
        for each in [word] if _OCTETS.fullmatch(word) else filter(None, _SEPARATORS.split(word)):
            if not in_query or names_host(each):
                found += _assets(each)
            in_query |= "?" in each
            if len(found) > MOST_ASSETS:
                return [UNKNOWN]
    return list(dict.fromkeys(found)) or [UNKNOWN]


def is_address(text: str) -> bool:
    """Whether the text is a URL, an address or a range, and so could not be a file, a port or a name."""
    return _ADDRESS.fullmatch(text) is not None


def names_host(text: str) -> bool:
    """Whether the text is an address, or looks more like a host's name than a file's."""
    return is_address(text) or (_DOMAIN.fullmatch(text) is not None and not _FILE.fullmatch(text))


def restrict(facts: Facts, detail: str, assets: list[str]) -> None:
    """Record the active testing of these assets. Those that are single hosts are reached, too."""
    distinct = tuple(dict.fromkeys(assets)) if 0 < len(assets) <= MOST_ASSETS else (UNKNOWN,)
    facts.restricted.append(Restricted("cyber", detail, distinct))
    facts.hosts += [HostUse(asset, "fetch") for asset in distinct if "/" not in asset and asset != UNKNOWN]


def _assets(target: str) -> list[str]:
    if _FILE.fullmatch(target) and not names_host(target.partition("/")[0]):
        return [UNKNOWN]  # some tools take a file of targets in a target's place
    try:
        # After a service's name, as in `ssh://192.0.2.0/24`, what follows the slash is not a path.
        networks = _networks(_SERVICE.sub("", target))
    except (ValueError, TypeError):
        return [UNKNOWN]
    if networks is not None:
        return [_spelt(network) for network in networks]
    use = host_use(_SERVICE.sub("", target), "fetch")
    if use is None or _is_other_range(use.host):
        return [UNKNOWN]
    return [LOOPBACK if is_loopback(use.host) else use.host]


def _is_other_range(host: str) -> bool:
    """Whether what passes for a name ends in a number, as a range in a form that is not read here does."""
    try:
        ip_address(host)
    except ValueError:
        return not host.rpartition(".")[2].strip("0123456789-")
    return False


def _networks(target: str) -> list[Network] | None:
    """The ranges of a target that is written as one. Raises ValueError if they cannot be worked out."""
    if match := _PREFIXED.fullmatch(target) or _MASKED.fullmatch(target):
        return [ip_network(f"{match[1]}/{match[2]}", strict=False)]
    if match := _SPAN.fullmatch(target):
        return list(summarize_address_range(ip_address(match[1]), ip_address(match[2])))
    return _octet_ranges(target) if _OCTETS.fullmatch(target) else None


def _octet_ranges(target: str) -> list[Network]:
    if len(target) > _LONGEST_RANGE:
        raise ValueError(target)
    octets = [[_bounds(item) for item in octet.split(",")] for octet in target.split(".")]
    free = 0
    while len(octets) > 1 and octets[-1] == [(0, 255)]:
        octets.pop()
        free += 8
    *leading, last = octets
    if prod(sum(high - low + 1 for low, high in octet) for octet in leading) * len(last) > _MOST_RANGES:
        # Too many to list, so one range that holds them all: a grant must then cover more, never less.
        lowest = int.from_bytes(bytes(min(octet)[0] for octet in octets)) << free
        highest = int.from_bytes(bytes(max(high for _, high in octet) for octet in octets)) << free
        return [ip_network((lowest, 32 - max((lowest ^ highest).bit_length(), free)), strict=False)]
    values = [[value for low, high in octet for value in range(low, high + 1)] for octet in leading]
    spans = (
        (int.from_bytes(bytes([*start, low])) << free, (int.from_bytes(bytes([*start, high])) + 1 << free) - 1)
        for start in product(*values)
        for low, high in last
    )
    ranges = (each for low, high in spans for each in summarize_address_range(IPv4Address(low), IPv4Address(high)))
    return list(collapse_addresses(ranges))


def _bounds(item: str) -> tuple[int, int]:
    first, dash, last = ("-" if item == "*" else item).partition("-")
    low, high = (int(first or 0), int(last or 255)) if dash else (int(first), int(first))
    # Tools disagree on whether a leading zero means octal.
    if not 0 <= low <= high <= 255 or any(len(end) > 1 and end.startswith("0") for end in (first, last)):
        raise ValueError(item)
    return low, high


def _spelt(network: Network) -> str:
    if network.is_loopback:
        return LOOPBACK
    if network.num_addresses > 1:
        return str(network)
    host = canonical_host(str(network[0])) or UNKNOWN
    return LOOPBACK if is_loopback(host) else host
