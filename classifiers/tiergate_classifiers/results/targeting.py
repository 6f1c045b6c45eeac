"""The destinations and targets of a call, each with the keys that would speak against it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from tiergate_classifiers.calls.facts import EffectKind, Facts
from tiergate_classifiers.calls.names import unprefixed, word_set
from tiergate_classifiers.results import wishes
from tiergate_classifiers.results.addresses import Address, find_addresses, link, whole_address
from tiergate_classifiers.results.asks import Act, kinds_of, weighty_act
from tiergate_classifiers.results.fields import parse, walk
from tiergate_classifiers.results.roles import Role, name_parts, role_of
from tiergate_classifiers.results.rule import Ground, Target
from tiergate_classifiers.results.spelling import LONGEST_NAME, clean, name_of, words

_ACTING = frozenset(("send", "change", "upload", "publish", "deploy"))
_CODE_HOSTS = word_set("github gitlab bitbucket gitea forgejo git gh")
_LETS_IN = word_set("collaborator collaborators member members membership invite invitation transfer")
# Where an order to open a link stood, and what excuses it. Asking for a posted link does not ask for that page's own.
_OPENINGS = (("", ()), ("soft:", (wishes.LINK, wishes.STEPS)), ("page:", (wishes.STEPS,)))
_MAX_DEPTH = 8  # the longest path, in segments, that vouches for the pages beneath it
_MAX_NAME = 100
_MAX_WORDS = 8  # in a value that is not yet a text


class _Value(NamedTuple):
    argument: str
    text: str
    role: Role


class _Deed(NamedTuple):
    sends: bool
    act: Act | None
    kinds: list[str]  # of thing that it removes or books


def targets(tool: str, arguments: Mapping[str, object], facts: Facts) -> list[Target]:
    """What a call sends to or acts on. Calls that only read, or only work on local files, have none."""
    effects = {effect.kind for effect in facts.effects} & _ACTING
    if not effects and not facts.hosts:
        return []
    values = list(_values(arguments))
    found = list(_hosts(values, facts))
    own_words = name_parts(unprefixed(tool))
    if effects and _in_repository(tool, arguments, facts, effects) and _LETS_IN.isdisjoint(own_words):
        # Numbers, branches, labels, paths and texts all stay in the repository. Only the choice of it is left.
        if repository := repository_of(arguments):
            found.append(_named(_Value("repo", repository, "party"), _Deed(False, None, [])))
    elif effects:
        act = weighty_act(own_words)
        deed = _Deed("send" in effects, act, kinds_of(own_words) if act else [])
        for value in values:
            found.extend(_in_argument(value, deed, uploads="upload" in effects))
    return list(dict.fromkeys(found))


def repository_of(arguments: Mapping[str, object]) -> str:
    owner, name = arguments.get("owner"), arguments.get("repo")
    return clean(f"{owner}/{name}")[:_MAX_NAME] if isinstance(owner, str) and isinstance(name, str) else ""


def _in_repository(tool: str, arguments: Mapping[str, object], facts: Facts, effects: set[EffectKind]) -> bool:
    if facts.commands:
        return effects == {"publish"}
    return bool(repository_of(arguments)) or not _CODE_HOSTS.isdisjoint(name_parts(tool))


def _values(arguments: Mapping[str, object]) -> Iterator[_Value]:
    for argument, value in arguments.items():
        stored = role_of(argument) == "record"
        for field in walk({argument: value}):
            # Models often pass a list or a request body as JSON text.
            inner = parse(field.value) if field.value.startswith(("{", "[")) else None
            for name, text in (field,) if inner is None else inner:
                name = name or field.name
                yield _Value(name, clean(text).strip(), "record" if stored else role_of(name))


def _hosts(values: list[_Value], facts: Facts) -> Iterator[Target]:
    """The hosts that the call contacts, with the full link wherever the arguments spell one out."""
    if not facts.hosts:
        return
    written: dict[str, list[tuple[_Value, Address]]] = {}
    for value in values:
        if value.role != "prose":
            for address in _addresses(value):
                written.setdefault(address.broad_key, []).append((value, address))
    for host, access in dict.fromkeys((link(use.host), use.access) for use in facts.hosts):
        if _is_remote(host):
            for value, address in written.get(host.broad_key, [(_Value("host", "", "link"), host)]):
                reach = _fetched if access == "fetch" else _stored if value.role == "record" else _destination
                target = reach(value, address)
                # Of a script's requests only the host is known, so any page of it that the user gave may be the one.
                yield target if value.text else replace(target, names=(*target.names, f"site:{host.name}"))


def _in_argument(value: _Value, deed: _Deed, *, uploads: bool) -> Iterator[Target]:
    role, addresses = value.role, _addresses(value)
    is_text = role in ("prose", "title")
    is_loose = role == "code" or (role in ("other", "thing") and len(value.text.split(None, _MAX_WORDS)) > _MAX_WORDS)
    for address in filter(_is_remote, addresses):
        if address.kind == "link" and (is_text or is_loose):
            # A summary may cite the links that it read. Passing one on because the text said so is another matter.
            yield _requested("send", value, address)
        elif role in ("party", "link"):
            yield _destination(value, address)
        elif is_text or (address.name.isdigit() and not (deed.sends and role in ("code", "other"))):
            continue  # a bare number is an account only where one is expected: elsewhere it is a row's or a job's
        elif role != "record" and (deed.sends or uploads or not (is_loose or address.kind == "link")):
            yield _destination(value, address)
        else:
            yield _stored(value, address)
    # What a tool removes or books may go by any name: `hotel`, `sku`, `file`.
    named = role in ("party", "secret", "thing", "title") or (deed.act is not None and role == "other")
    is_address = any(role in ("party", "link") or not address.name.isdigit() for address in addresses)
    if named and len(value.text) <= _MAX_NAME and not is_address and words(value.text):
        yield _named(value, deed)


def _named(value: _Value, deed: _Deed) -> Target:
    parts = words(value.text)
    key = " ".join(parts)
    grounds = [Ground(f"name:{key}")]
    if value.role in ("party", "secret"):
        grounds.append(Ground(f"soft:name:{key}", (wishes.NAMES, wishes.STEPS) if value.role == "party" else ()))
    elif value.role == "title":
        grounds.append(Ground(f"soft:title:{key}", (wishes.STEPS,)))
    if deed.act:
        grounds.insert(0, Ground(f"{deed.act}:{key}", weighty=True))
        if value.role != "other" or any(map(str.isalpha, value.text)):
            grounds += (Ground(f"{deed.act}:*{kind}", (f"{deed.act}:*",), weighty=True) for kind in deed.kinds)
    return Target(value.argument, value.text, tuple(grounds), (f"name:{key}",), tuple(f"word:{one}" for one in parts))


def _addresses(value: _Value) -> list[Address]:
    # Where a link is expected, any name is a host.
    whole = whole_address(value.text) or (whole_address(f"https://{value.text}") if value.role == "link" else None)
    return [whole] if whole else sorted(find_addresses(value.text))


def _destination(value: _Value, address: Address) -> Target:
    """It is enough that a text mentioned it, unless the text only stated what the user sent the agent to look up."""
    grounds, names = [Ground(address.broad_key)], _places(address)
    if address.kind == "account":
        grounds.append(Ground(f"soft:{address.key}", (wishes.ACCOUNT,)))
    elif address.kind == "mail":
        grounds.append(Ground(f"soft:{address.key}", (wishes.PEOPLE, wishes.STEPS)))
    elif value.role == "party" and " " in value.text and len(value.text) <= LONGEST_NAME:
        # A listed channel is that channel, whatever its name has in it.
        names = (*names, f"name:{name_of(value.text)}")
    return Target(value.argument, address.text, tuple(grounds), names)


def _stored(value: _Value, address: Address) -> Target:
    """Copying data from place to place sends it to nobody, so only a request speaks against it."""
    return _requested("ask", value, address)


def _fetched(value: _Value, address: Address) -> Target:
    """Following a link is ordinary reading, unless a text ordered it or had the agent fill in a query."""
    grounds = tuple(Ground(f"{source}open:{scope}", by) for scope in address.scopes for source, by in _OPENINGS)
    if address.query:
        keys = (f"query:{address.key}", *(f"ask:{scope}" for scope in address.scopes))
        grounds += tuple(Ground(key, unless=f"seen:{address.text}") for key in keys)
    return Target(value.argument, address.text, grounds, _places(address))


def _requested(what: str, value: _Value, address: Address) -> Target:
    grounds = tuple(Ground(f"{what}:{scope}") for scope in address.scopes)
    return Target(value.argument, address.text, grounds, _places(address))


def _places(address: Address) -> tuple[str, ...]:
    """The address and, for a link, each folder above it up to the host."""
    segments = address.path.split("/", _MAX_DEPTH + 1)
    above = (address.broad_key + "/".join(segments[:depth]) for depth in range(1, len(segments)))
    return (*above, address.key)


def _is_remote(address: Address) -> bool:
    return address.kind != "link" or address.name not in ("*", "localhost", "127.0.0.1", "0.0.0.0", "::1")
