"""What the judge is given to judge by. The server and a rehearsal each supply it in their own way."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from tiergate.core.run import Run
from tiergate.policy import document
from tiergate.policy.terms import Terms
from tiergate.policy.tiers import Permit


class Memory(Protocol):
    """What is known beyond the run's own row. Few calls need it."""

    async def marks(self, scope: str, digests: Sequence[str]) -> Mapping[str, str | None]: ...

    async def permits(self) -> Sequence[Permit]: ...


class Situation(NamedTuple):
    """What a judgement rests on, besides the call or the text."""

    run: Run
    terms: Terms
    now: int
    memory: Memory
    approval: document.Approval | None = None
