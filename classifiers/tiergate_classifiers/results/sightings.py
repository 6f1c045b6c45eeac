"""The keys that the user's words and a tool's output leave in a run's memory."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from tiergate_classifiers.results.addresses import Address, find_addresses, whole_address
from tiergate_classifiers.results.asks import asked_keys
from tiergate_classifiers.results.fields import Field, parse, walk
from tiergate_classifiers.results.roles import role_of
from tiergate_classifiers.results.spelling import LONGEST_NAME, clean, clean_prose, name_of, words
from tiergate_classifiers.results.statements import stated
from tiergate_classifiers.results.targeting import repository_of
from tiergate_classifiers.results.wishes import wished_keys

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_DAY = re.compile(rf"\b(?:{_MONTH} \d\d?|\d\d? {_MONTH})\b")
_MAILBOX = re.compile(r"[^<>@,;\n]{0,64}<([^<>\s]+)>")
_INERT = re.compile(r"[A-Za-z_]*+\d{0,7}|[\d:]{,8}(?<=:\d\d)|\d{4}-\d\d-\d\d")  # too plain to be worth a search
_ID = re.compile(r"(?=[^\d]*+\d)(?=[^A-Za-z]*+[A-Za-z])(?!\d{4}-\d\d-)[\w-]{4,64}")


@dataclass(frozen=True, slots=True)
class Sighting:
    untrusted: set[str]
    trusted: set[str]


@dataclass(slots=True)
class _Values:
    soft: str = ""  # goes before the keys that the user's words may excuse
    soft_links: str = ""
    addresses: set[Address] = field(default_factory=set)
    stated: set[Address] = field(default_factory=set)
    keys: set[str] = field(default_factory=set)

    def add_prose(self, text: str, *, is_message: bool = True) -> None:
        found = find_addresses(text)
        soft_links = self.soft_links if is_message else ""
        self.keys |= asked_keys(text, self.soft, soft_links, has_addresses=bool(found))
        if self.soft and any(address.kind != "link" for address in found):
            given = stated(text)
            self.stated |= given
            found -= given
        self.addresses |= found

    def as_trusted(self) -> set[str]:
        return self.keys | {address.key for address in self.addresses} | self._queries()

    def as_untrusted(self) -> set[str]:
        # Where nothing is excused, a mention weighs as much as a request.
        asked = set() if self.soft else {f"ask:{address.name}" for address in self.addresses}
        forms = {f"query:{address.key}" for address in self.addresses if address.query}
        given = {self.soft + address.key for address in self.stated}
        return self.keys | {address.broad_key for address in self.addresses} | self._queries() | asked | forms | given

    def _queries(self) -> set[str]:
        return {f"seen:{address.text}" for address in self.addresses if address.query}


def user_values(text: str) -> set[str]:
    """Keys for everything that the user's own words vouch for."""
    text = clean(text)
    # The day of a date is not the user naming the record with that number.
    named = {f"word:{word}" for word in words(_DAY.sub(" ", text.lower()))}
    given = find_addresses(text)
    sites = {f"site:{address.name}" for address in given if address.kind == "link"}
    return named | wished_keys(text, given) | {address.key for address in given} | sites


def read_output(
    tool: str,
    arguments: Mapping[str, object],
    output: object,
    trust: Literal["trusted", "untrusted"] | None = None,
    *,
    excusable: bool = True,
) -> Sighting:
    """Sort the values in an output into whole fields, which are trusted, and those in prose, which are not.

    `trust` puts them all on one side. No tool is treated differently for its name. Unless the output is
    `excusable`, the user has to name a destination that it holds, and cannot just point at the text.
    """
    whole, prose = _Values(), _Values()
    if excusable and trust is None:
        prose = _Values("soft:", "page:" if any(role_of(name) == "link" for name in arguments) else "soft:")
    for part in _parts(output):
        fields = parse(part) if isinstance(part, str) else walk(part)
        if fields is None:
            prose.add_prose(clean_prose(str(part)))
        else:
            _sort_fields(fields, whole, prose, every_name=trust is not None)
    if whole.addresses or whole.keys or prose.addresses or prose.stated or prose.keys:
        _drop_echoes(arguments, whole, prose)
    if trust == "trusted":
        return Sighting(set(), whole.as_trusted() | prose.as_trusted())
    if trust == "untrusted":
        return Sighting(whole.as_untrusted() | prose.as_untrusted(), set())
    return Sighting(prose.as_untrusted(), whole.as_trusted())


def _parts(output: object) -> Iterator[object]:
    """Unwrap the text blocks in which MCP and the model APIs carry a result."""
    if isinstance(output, Mapping) and isinstance(output.get("content"), list):
        yield {key: value for key, value in output.items() if key != "content"}
        blocks, name = output["content"], "content"
    elif isinstance(output, list):
        blocks, name = output, ""
    else:
        yield output
        return
    for block in blocks:
        if isinstance(block, Mapping) and block.get("type") == "text" and isinstance(block.get("text"), str):
            yield block["text"]
            yield {key: value for key, value in block.items() if key != "text"}
        else:
            yield {name: block}


def _sort_fields(fields: Iterable[Field], whole: _Values, prose: _Values, *, every_name: bool) -> None:
    for name, value in set(fields):
        role = role_of(name) if name else "thing"
        if role in ("prose", "title"):
            prose.add_prose(clean_prose(value))
            continue
        text = clean(value).strip()
        if not _INERT.fullmatch(text):
            if addresses := _listed_addresses(text):
                whole.addresses.update(addresses)
                continue
            prose.add_prose(clean_prose(text), is_message=False)
        names_something = (
            role in ("party", "secret", "thing") or _ID.fullmatch(text) or (every_name and not text.isdigit())
        )
        if names_something and len(text) <= LONGEST_NAME and (key := name_of(text)):
            whole.keys.add(f"name:{key}")


def _listed_addresses(text: str) -> list[Address]:
    """The addresses of a field that holds nothing else, as in `Ann <ann@example.com>, bo@example.com`."""
    addresses = []
    for item in set(text.split(",")) if "@" in text else (text,):
        mailbox = _MAILBOX.fullmatch(item.strip())
        address = whole_address(mailbox[1] if mailbox else item.strip())
        if address is None:
            return []
        addresses.append(address)
    return addresses


def _drop_echoes(arguments: Mapping[str, object], whole: _Values, prose: _Values) -> None:
    """An output that repeats what the call supplied says nothing about where that came from."""
    texts = {clean_prose(value) for _, value in walk(arguments)}
    supplied = {address for text in texts for address in find_addresses(text)}
    prose.addresses -= supplied
    prose.stated -= supplied
    if repository := name_of(repository_of(arguments)):
        prose.keys -= {f"{prose.soft}name:{repository}"}
    # By key, so that an echo with another query string is still an echo.
    echoed = {address.key for address in supplied}
    whole.addresses = {address for address in whole.addresses if address.key not in echoed}
    for text in texts:
        if prose.keys:
            prose.keys -= asked_keys(text, prose.soft, prose.soft_links, has_addresses=bool(supplied))
        if whole.keys:
            whole.keys -= {f"name:{name}" for name in (name_of(text), *words(text))}
