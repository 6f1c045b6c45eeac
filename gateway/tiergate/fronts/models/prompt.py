"""A request's body. Each turn repeats the whole history, so a message is parsed and searched only the first time."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, Generic, Literal, TypeVar

import msgspec
from msgspec import Raw
from msgspec.json import encode

from tiergate.core import strict_json
from tiergate.errors import InvalidError, TiergateError
from tiergate.fronts.models.dialect import Dialect
from tiergate.fronts.models.pieces import Piece, Pieces
from tiergate.fronts.models.secrets import Sieve
from tiergate.fronts.models.wire import Json
from tiergate.services.gateway import Gateway
from tiergate.services.model_calls import BYTES_A_TOKEN
from tiergate.services.threads import sized

V = TypeVar("V")

_KEPT = 16384
_split_fields = msgspec.json.Decoder(dict[str, Raw]).decode
_split_list = msgspec.json.Decoder(list[Raw]).decode


class Recent(Generic[V]):
    """Forgets what has gone unused longest, in two generations."""

    def __init__(self) -> None:
        self._new: dict[Hashable, V] = {}
        self._old: dict[Hashable, V] = {}

    def get(self, key: Hashable) -> V | None:
        if (found := self._new.get(key)) is None and (found := self._old.get(key)) is not None:
            self.put(key, found)
        return found

    def put(self, key: Hashable, value: V) -> None:
        if len(self._new) >= _KEPT:
            self._old, self._new = self._new, {}
        self._new[key] = value


@dataclass
class Prompt:
    fields: Json  # all but the history, redacted
    head: Piece  # about those
    items: list[Raw]
    pieces: list[Piece]
    digest: str
    history: str | None  # the field that `items` are sent in; None if `fields` has them, as plain text

    @property
    def tokens(self) -> int:
        return (self.head.size + sum(piece.size for piece in self.pieces)) // BYTES_A_TOKEN + 1

    def all_of(self, name: Literal["secrets", "provider_tools"]) -> tuple[str, ...]:
        found = (getattr(piece, name) for piece in (self.head, *self.pieces))
        return tuple(sorted({one for some in found if some for one in some}))


class Reader:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._known: Recent[Piece] = Recent()

    async def read(self, body: bytes, dialect: type[Dialect]) -> Prompt:
        gateway, name = self._gateway, dialect.history
        # Splitting is some hundred times quicker than the classifiers, for which `sized` is set.
        rest, fields, items, hashes = await sized(len(body) // 256, lambda: self._split(body, name))
        keys = [(dialect, one) for one in hashes]
        known = [self._known.get(key) for key in keys]
        if new := [at for at, piece in enumerate(known) if piece is None]:

            def work() -> list[Piece]:
                read = Pieces(gateway.ledger, dialect)
                return [
                    read.message(self.parse(items[at - 1]), len(items[at - 1])) if at else read.head(fields)
                    for at in new
                ]

            size = sum(len(items[at - 1]) if at else len(rest) for at in new)
            for at, piece in zip(new, await gateway.judge.reading(size // 10, work), strict=True):
                known[at] = piece
                self._known.put(keys[at], piece)
        head, *pieces = filter(None, known)
        if head.secrets:
            fields = await gateway.judge.reading(len(rest) // 10, lambda: Sieve(gateway.ledger.redactor)(fields))
        digest = gateway.ledger.keyring.digest("request", head.exact, sha256(b"".join(hashes[1:])).digest())
        return Prompt(fields, head, items, pieces, digest, None if isinstance(fields.get(name), str) else name or None)

    def parse(self, item: Raw) -> Any:
        return strict_json.parse(bytes(item), self._gateway.config.limits.depth, 2)

    def outgoing(self, prompt: Prompt) -> list[Raw]:
        """The history as it leaves."""
        items: list[Raw] = []
        for at, (item, piece) in enumerate(zip(prompt.items, prompt.pieces, strict=True)):
            if piece.secrets or piece.role == "notice":
                value = Sieve(self._gateway.ledger.redactor)(self.parse(item))
                if piece.role == "notice":
                    # The provider knows no such id, and refuses reasoning that is not followed by what it led to.
                    del value["id"]
                    while at and prompt.pieces[at := at - 1].role == "reasoning":
                        items.pop()
                item = Raw(encode(value))
            items.append(item)
        return items

    def _split(self, body: bytes, name: str) -> tuple[bytes, Json, list[Raw], list[bytes]]:
        depth, rest, items = self._gateway.config.limits.depth, body, None
        with suppress(msgspec.DecodeError, RecursionError, KeyError, UnicodeError):
            history = bytes(_split_fields(body)[name])
            if body.startswith(history, at := body.find(history[:64])):
                items, rest = _split_list(history), body[:at] + b"[]" + body[at + len(history) :]
        fields = None
        with suppress(*([TiergateError] if items is not None else [])):
            fields = strict_json.parse(rest, depth)
        if items is not None and not (isinstance(fields, dict) and fields.get(name) == []):
            # What was cut out was not the history after all, or the error has to name its true place.
            rest, items, fields = body, None, strict_json.parse(body, depth)
        if not isinstance(fields, dict):
            raise InvalidError("The body should be a JSON object.")
        if items is None:
            items = self._listed(fields, name)
        if name and not isinstance(fields.get(name), str):
            fields.pop(name, None)
        return rest, fields, items, [sha256(one).digest() for one in (rest, *items)]

    def _listed(self, fields: Json, name: str) -> list[Raw]:
        given = fields.get(name) if name else None
        if name == "input" and isinstance(given, str):
            given = [{"role": "user", "content": given}]
        if not isinstance(given, list) and (given is not None or name == "messages"):
            raise InvalidError(f"{name} should be a list.")
        return [Raw(encode(one)) for one in given or ()]
