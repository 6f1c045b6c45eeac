"""Whether a target came from untrusted text.

| Key | Stands for |
|---|---|
| `mail:`, `account:`, `link:` | an address; a link's key is its host, or its host and path |
| `name:`, `title:` | a name, id or password in a request; a phrase that it quotes |
| `ask:` | an address that a request names |
| `remove:`, `book:` | a request to do that to the named thing, or with `*` to some thing of a kind |
| `open:`, `send:` | a request to open, or to pass on, a link to that part of a site |
| `soft:`, `page:` | before another key: the user's words can excuse it. `page:` is from a fetched page |
| `query:`, `seen:` | a page that takes a query; a link with its exact query |
| `word:`, `site:`, `left:` | a word of the user's; the host of their link; what they left for a text to supply |
"""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

Origin = Literal["untrusted", "trusted", "vouched"]


class Ground(NamedTuple):
    """An untrusted key that speaks against a target."""

    key: str
    excuses: tuple[str, ...] = ()  # the user's keys, of which any one sets it aside
    unless: str = ""  # an untrusted key that does
    # A listing shows that a thing exists, not that the user chose it, so a field does not outweigh this.
    weighty: bool = False


@dataclass(frozen=True, slots=True)
class Target:
    argument: str
    value: str
    grounds: tuple[Ground, ...]
    names: tuple[str, ...]  # the keys by which the user or a field can have given it
    words: tuple[str, ...] = ()  # the user has also given it by writing all of these

    def lookups(self) -> Iterator[tuple[Origin, str]]:
        """All that `suspect` may ask about."""
        for ground in self.grounds:
            yield "untrusted", ground.key
            yield from (("vouched", key) for key in ground.excuses)
            if ground.unless:
                yield "untrusted", ground.unless
            if ground.weighty:
                yield "trusted", ground.key
        yield from (("trusted", key) for key in self.names)
        yield from (("vouched", key) for key in (*self.names, *self.words))


def suspect(target: Target, untrusted: Container[str], trusted: Container[str], vouched: Container[str]) -> str | None:
    """The untrusted key that the target rests on, or None if it may pass."""
    if any(key in vouched for key in target.names) or (target.words and all(key in vouched for key in target.words)):
        return None
    listed = any(key in trusted for key in target.names)
    for key, excuses, unless, weighty in target.grounds:
        outweighed = key in trusted if weighty else listed
        if key in untrusted and not (outweighed or unless in untrusted or any(one in vouched for one in excuses)):
            return key
    return None
