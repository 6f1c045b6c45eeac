"""What a front has to send later. It is sealed, expires, and is erased with its run."""

from tiergate.services.ledger import Ledger
from tiergate.store import queries
from tiergate.store.change import Change, StoredAnswer


async def read(ledger: Ledger, name: str) -> bytes | None:
    found = await ledger.store.read(queries.answer, name, ledger.store.now())
    return found and ledger.keyring.unseal(found[0].sealed, name)


async def write(ledger: Ledger, root: str, name: str, content: bytes, until: int) -> None:
    """It replaces what was kept under that name. It changes no verdict, and so needs no record."""
    row = StoredAnswer(name, "", root, None, until, ledger.keyring.seal(content, name))
    await ledger.store.commit(Change(answers=[row]))
