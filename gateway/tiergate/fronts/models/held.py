"""A thread's held calls, kept so that the model need not make them again."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tiergate.core.approval import LIVE_STATES, Approval
from tiergate.core.run import Run
from tiergate.fronts.models.dialect import Made
from tiergate.fronts.models.thread import Thread
from tiergate.fronts.models.wire import Json
from tiergate.services import kept
from tiergate.services.ledger import Ledger
from tiergate.store import queries

_LONGEST = 30 * 86_400_000


class Held(Struct, frozen=True):
    approval: str
    message: Json
    thinking: list[Json]
    # Of the request that it answered.
    request: str
    words: list[str]
    turns: int
    after: list[str]  # while the history's latest call is one of these, the conversation has not moved on
    with_tools: bool

    @property
    def made(self) -> Made:
        return Made(self.message, self.thinking)

    def fits(self, thread: Thread) -> bool:
        """Whether the thread is the one that was told of it, or that request with at most more words after it."""
        goes_on = self.approval in thread.approvals or (
            thread.turns == self.turns and thread.words[: len(self.words)] == self.words
        )
        latest = thread.latest_call.digest if thread.latest_call else ""
        return goes_on and latest in self.after and (thread.offers_tools or not self.with_tools) and not thread.compacts


class Shelf:
    def __init__(self, ledger: Ledger, run: Run, place: Sequence[str]) -> None:
        self._ledger, self._run, self._name = ledger, run, ledger.keyring.digest(run.id, "held", place)

    async def due(self, request: str, thread: Thread) -> list[Held]:
        """The calls that answer this request in the model's place."""
        found, now, due = await self._read(), self._ledger.store.now(), []
        for held, approval in found:
            state = approval.state_at(now)
            repeated = held.request == request and state in ("pending", "rejected")
            if (repeated or state == "approved") and held.fits(thread):
                due.append(held)
        if not due and any(approval.state_at(now) in ("used", "expired") for _, approval in found):
            await self.change([], [])
        return due

    async def change(self, done: Sequence[Held], new: Sequence[Held], released: Sequence[str] = ()) -> None:
        """`released` are calls that went from this shelf. With those, the conversation has not moved on."""
        now, gone = self._ledger.store.now(), {one.approval for one in (*done, *new)}
        found = [
            (replace(held, after=[*held.after, *released]), approval)
            for held, approval in await self._read()
            if held.approval not in gone
        ] + await self._with_approvals(new)
        live = [(held, one) for held, one in found if one.state_at(now) in (*LIVE_STATES, "rejected")]
        until = min(max((one.expires_at for _, one in live), default=now), now + _LONGEST)
        await kept.write(self._ledger, self._run.root, self._name, msgspec.json.encode([one for one, _ in live]), until)

    async def _read(self) -> list[tuple[Held, Approval]]:
        stored = await kept.read(self._ledger, self._name)
        return await self._with_approvals(msgspec.json.decode(stored, type=list[Held])) if stored else []

    async def _with_approvals(self, calls: Sequence[Held]) -> list[tuple[Held, Approval]]:
        approvals = [await self._ledger.store.read(queries.approval, one.approval) for one in calls]
        return [(held, approval) for held, approval in zip(calls, approvals, strict=True) if approval]
