"""Notes that a run keeps for its later calls. They name paths, hosts and branches, so they are stored encrypted."""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tiergate.services.situation import Situation
from tiergate.store.change import Mark
from tiergate.store.keyring import Keyring


class Notes(NamedTuple):
    """Each is a mark of the top run, and is erased with it."""

    keyring: Keyring

    def digest(self, scope: str, key: str) -> str:
        return self.keyring.digest(scope, "note", key)

    def marks(self, scope: str, notes: Mapping[str, str]) -> list[Mark]:
        digests = ((self.digest(scope, key), note) for key, note in notes.items())
        return [Mark(scope, digest, self._sealed(note, digest) if note else None) for digest, note in digests]

    def open(self, digest: str, found: Mapping[str, str | None]) -> str:
        """Empty if there is no such note."""
        sealed = found.get(digest)
        return self.keyring.unseal(b64decode(sealed), digest).decode(errors="surrogatepass") if sealed else ""

    async def read(self, situation: Situation, keys: Iterable[str]) -> dict[str, str]:
        digests = {key: self.digest(situation.root.id, key) for key in keys}
        found = await situation.marks(list(digests.values()))
        return {key: self.open(digest, found) for key, digest in digests.items()}

    def _sealed(self, note: str, digest: str) -> str:
        return b64encode(self.keyring.seal(note.encode(errors="surrogatepass"), digest)).decode()
