"""The API, as the commands for runs and approvals reach it: over HTTP, or in this process on the data folder."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Protocol, TypeVar
from urllib.parse import quote

import aiohttp
from pydantic import BaseModel

from tiergate.cli.options import load_served
from tiergate.core.approval import ApprovalState
from tiergate.core.events import RunState
from tiergate.errors import InvalidError, SetupError, UnauthenticatedError
from tiergate.services import approvals, identity, lifecycle, runs
from tiergate.services.approvals import Ballot
from tiergate.services.callers import Caller, operator
from tiergate.services.gateway import Gateway, open_gateway
from tiergate.services.lifecycle import Resume, Stop
from tiergate.store.queries import Page

T = TypeVar("T")
Answer = dict[str, Any]


class Desk(Protocol):
    async def runs(self, page: Page, state: RunState | None) -> Answer: ...
    async def run(self, run: str) -> Answer: ...
    async def records(self, run: str, page: Page) -> Answer: ...
    async def stop(self, run: str, request: Stop) -> Answer: ...
    async def resume(self, run: str, request: Resume) -> Answer: ...
    async def approvals(self, page: Page, state: ApprovalState | None) -> Answer: ...
    async def approval(self, approval: str) -> Answer: ...
    async def vote(self, approval: str, ballot: Ballot) -> Answer: ...


class _Local:
    def __init__(self, gateway: Gateway, caller: Caller) -> None:
        self._as = gateway, caller

    async def runs(self, page: Page, state: RunState | None) -> Answer:
        return (await runs.list_runs(*self._as, page, state)).model_dump(mode="json")

    async def run(self, run: str) -> Answer:
        return (await runs.get_run(*self._as, run)).model_dump(mode="json")

    async def records(self, run: str, page: Page) -> Answer:
        return (await runs.list_records(*self._as, run, page)).model_dump(mode="json")

    async def stop(self, run: str, request: Stop) -> Answer:
        return (await lifecycle.stop(*self._as, run, request)).model_dump(mode="json")

    async def resume(self, run: str, request: Resume) -> Answer:
        return (await lifecycle.resume(*self._as, run, request)).model_dump(mode="json")

    async def approvals(self, page: Page, state: ApprovalState | None) -> Answer:
        return (await approvals.list_approvals(*self._as, page, state)).model_dump(mode="json")

    async def approval(self, approval: str) -> Answer:
        return (await approvals.get_approval(*self._as, approval)).model_dump(mode="json")

    async def vote(self, approval: str, ballot: Ballot) -> Answer:
        return (await approvals.vote(*self._as, approval, ballot)).model_dump(mode="json")


class _Remote:
    def __init__(self, session: aiohttp.ClientSession, url: str) -> None:
        self._session, self._url = session, url.rstrip("/")

    async def runs(self, page: Page, state: RunState | None) -> Answer:
        return await self._ask("runs", state=state, **page._asdict())

    async def run(self, run: str) -> Answer:
        return await self._ask("runs", run)

    async def records(self, run: str, page: Page) -> Answer:
        return await self._ask("runs", run, "records", **page._asdict())

    async def stop(self, run: str, request: Stop) -> Answer:
        return await self._ask("runs", run, "stop", body=request)

    async def resume(self, run: str, request: Resume) -> Answer:
        return await self._ask("runs", run, "resume", body=request)

    async def approvals(self, page: Page, state: ApprovalState | None) -> Answer:
        return await self._ask("approvals", state=state, **page._asdict())

    async def approval(self, approval: str) -> Answer:
        return await self._ask("approvals", approval)

    async def vote(self, approval: str, ballot: Ballot) -> Answer:
        return await self._ask("approvals", approval, "votes", body=ballot)

    async def _ask(self, *path: str, body: BaseModel | None = None, **query: Any) -> Answer:
        try:
            async with self._session.request(
                "POST" if body else "GET",
                "/".join([self._url, "v1", *(quote(part, safe="", errors="replace") for part in path)]),
                params={name: value for name, value in query.items() if value is not None},
                json=body and body.model_dump(mode="json"),
                allow_redirects=False,
            ) as reply:
                answer = await reply.json(content_type=None)
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise SetupError(f"No gateway answered at {self._url} ({type(error).__name__}).") from None
        if not isinstance(answer, dict) or (reply.status != 200 and "detail" not in answer):
            raise SetupError(f"What answered at {self._url} is not a Tiergate gateway.")
        if reply.status != 200:
            raise InvalidError(str(answer["detail"]))
        return answer


def at_desk(
    url: str | None, key: str | None, config: Path | None, data: Path | None, act: Callable[[Desk], Awaitable[T]]
) -> T:
    async def run() -> T:
        async with _open(url, key and key.strip(), config, data) as desk:
            return await act(desk)

    return asyncio.run(run())


@asynccontextmanager
async def _open(url: str | None, key: str | None, config: Path | None, data: Path | None) -> AsyncIterator[Desk]:
    if url is None:
        async with open_gateway(load_served(config, data)) as gateway:
            yield _Local(gateway, await identity.authenticate(gateway.ledger, key) if key else operator())
    elif not url.startswith(("http://", "https://")):
        raise InvalidError("The gateway's address should start with http:// or https://.")
    elif key and key.isascii() and key.isprintable():
        async with aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {key}"}, timeout=aiohttp.ClientTimeout(total=30)
        ) as session:
            yield _Remote(session, url)
    else:
        raise UnauthenticatedError("Asking a gateway takes a key.", "Set TIERGATE_KEY.")
