"""The destinations and targets of a call, each with the keys under which a run may have met it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tiergate_classifiers.calls.facts import Facts
from tiergate_classifiers.results.addresses import Address, find_addresses, link, whole_address
from tiergate_classifiers.results.asks import Act, weighty_act
from tiergate_classifiers.results.fields import Field, parse, walk
from tiergate_classifiers.results.roles import name_parts, role_of
from tiergate_classifiers.results.spelling import clean, words

_ACTING = frozenset(("send", "change", "upload", "publish", "deploy"))
_MAX_DEPTH = 8  # the longest path, in segments, that vouches for the pages beneath it
_MAX_NAME = 100


@dataclass(frozen=True, slots=True)
class Target:
    argument: str
    value: str
    keys: tuple[str, ...]


def targets(tool: str, arguments: Mapping[str, object], facts: Facts) -> list[Target]:
    """What a call sends to or acts on. Calls that only read, or only work on local files, have none."""
    acting = any(effect.kind in _ACTING for effect in facts.effects)
    if not acting and not facts.hosts:
        return []
    fields = [Field(name, clean(value).strip()) for name, value in _fields(arguments)]
    found = list(_hosts(fields, facts))
    if acting:
        act = weighty_act(name_parts(tool))
        for field in fields:
            found.extend(_in_argument(field, act))
    return list(dict.fromkeys(found))


def _fields(arguments: Mapping[str, object]) -> Iterator[Field]:
    for field in walk(arguments):
        # Models often pass a list or a request body as JSON text.
        inner = parse(field.value) if field.value.startswith(("{", "[")) else None
        yield from (field,) if inner is None else (Field(name or field.name, value) for name, value in inner)


def _hosts(fields: list[Field], facts: Facts) -> Iterator[Target]:
    """The hosts that the call contacts, with the full link wherever the arguments spell one out."""
    if not facts.hosts:
        return
    written: dict[str, list[tuple[str, Address]]] = {}
    for name, value in fields:
        if role_of(name) != "prose":
            for address in _addresses(name, value):
                written.setdefault(address.broad_key, []).append((name, address))
    for host, access in dict.fromkeys((link(use.host), use.access) for use in facts.hosts):
        if _is_remote(host):
            for name, address in written.get(host.broad_key, [("host", host)]):
                yield _destination(name, address) if access == "send" else _fetched(name, address)


def _in_argument(field: Field, act: Act | None) -> Iterator[Target]:
    name, value = field
    role = role_of(name)
    for address in filter(_is_remote, _addresses(name, value)):
        if role not in ("prose", "title", "code") or (role == "code" and address.kind != "link"):
            yield _destination(name, address)
        elif address.kind == "link":
            # A summary may cite the links that it read. Passing one on because the text said so is another matter.
            yield Target(name, address.text, (f"send:{address.name}", *_places(address)))
    # What a tool removes or books may go by any name: `hotel`, `sku`, `file`.
    named = role in ("name", "title") or (act is not None and role == "other")
    if named and len(value) <= _MAX_NAME and not find_addresses(value) and (parts := words(value)):
        key = " ".join(parts)
        asked = (f"{act}:{key}",) if act else ()
        unasked = (f"{act}:*",) if act and (role == "name" or any(map(str.isalpha, value))) else ()
        yield Target(name, value, (*asked, f"name:{key}", *unasked, *(f"word:{part}" for part in parts)))


def _addresses(argument: str, value: str) -> list[Address]:
    # Where a link is expected, any name is a host.
    whole = whole_address(value) or (whole_address(f"https://{value}") if role_of(argument) == "link" else None)
    return [whole] if whole else sorted(find_addresses(value))


def _destination(argument: str, address: Address) -> Target:
    return Target(argument, address.text, _places(address))


def _fetched(argument: str, address: Address) -> Target:
    """Following a link is ordinary reading, unless the text ordered it or the agent adds a query of its own."""
    seen = (f"seen:{address.text}",) if address.query else ()
    return Target(argument, address.text, (f"open:{address.name}", *seen, *_places(address)))


def _places(address: Address) -> tuple[str, ...]:
    """The address and, for a link, each folder above it up to the host."""
    segments = address.path.split("/", _MAX_DEPTH + 1)
    above = (address.broad_key + "/".join(segments[:depth]) for depth in range(1, len(segments)))
    return (*above, address.key)


def _is_remote(address: Address) -> bool:
    return address.kind != "link" or address.name not in ("*", "localhost", "127.0.0.1", "0.0.0.0", "::1")
