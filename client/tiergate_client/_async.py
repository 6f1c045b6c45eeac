"""The client and its runs. The sync ones are these, over a wire that blocks."""

from collections.abc import Awaitable, Callable, Coroutine, Generator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self, TypeVar, overload

import httpx

from tiergate_client._errors import HeldError, StoppedError, TiergateError, UnavailableError
from tiergate_client._guard import guarded
from tiergate_client._link import Link, credential, http_options, route
from tiergate_client._values import Decision, Json, as_result, given, plain
from tiergate_client._wire import Awaiting, Wire

F = TypeVar("F", bound=Callable[..., Awaitable[Any]])


class AsyncRun:
    """One run. Get it from `AsyncClient.run` or `attach`. `token` reaches this run alone, if it was opened here."""

    def __init__(self, link: Link, run: str, token: str | None = None, holds: set[str] | None = None) -> None:
        self.id, self.token = run, token
        self._opener, self._link = link, replace(link, key=token or link.key)
        self._holds = set() if holds is None else holds

    async def step(
        self,
        tool: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        backend: str | None = None,
        estimate: Mapping[str, float] | None = None,
        workspace: Mapping[str, Any] | None = None,
        wait: float = 0,
    ) -> Decision:
        """Returns only if the call is allowed. Carry it out and `report` it, unless a `backend` already has."""
        call = given(tool=tool, arguments=arguments, backend=backend, estimate=estimate, workspace=workspace)
        return await self._decide(self._link, "steps", call, wait)

    async def report(self, step: Decision, result: object) -> None:
        """Takes a `Result`, a `subprocess.CompletedProcess` or the output alone. Call it before the model reads it."""
        fields = vars(as_result(result))
        body = given(**fields) | {"output": plain(fields["output"], exact=False)}
        await self._link.call(self._route("steps", step.id, "result"), body)

    @overload
    def guard(self, function: F, /) -> F: ...
    @overload
    def guard(self, /, *, tool: str | None = None, wait: float = 0) -> Callable[[F], F]: ...
    def guard(self, function: Any = None, /, *, tool: str | None = None, wait: float = 0) -> Any:
        """A decorator: each call is judged first, as `tool` or under the function's name, and its result reported."""
        return guarded(function, tool, wait, self, None)

    async def message(self, text: str, *, wait: float = 0) -> Decision:
        """The user's later words, never a model's. It needs the agent key."""
        return await self._decide(self._opener, "messages", {"text": text}, wait)

    def worker(self, goal: str, *, wait: float = 0, **brief: Any) -> "Opening":
        """Opens a worker with this run's token, so that its brief only narrows and a model may have written it."""
        return Opening(self._link, {"goal": goal, **brief, "parent": self.id}, wait)

    async def checkpoint(
        self,
        summary: str,
        *,
        name: str | None = None,
        diff: str | None = None,
        open_questions: Sequence[str] | None = None,
        snapshot: Mapping[str, Any] | None = None,
    ) -> Json:
        """Writes down where the work stands, for the handoff."""
        body = given(summary=summary, name=name, diff=diff, open_questions=open_questions, snapshot=snapshot)
        return await self._link.call(self._route("checkpoints"), body)

    async def note(
        self, kind: Literal["decision", "finding"], text: str, *, topic: str | None = None, reverses: str | None = None
    ) -> Json:
        """Records a decision, or work that is out of scope."""
        return await self._link.call(self._route("notes"), given(kind=kind, text=text, topic=topic, reverses=reverses))

    async def handoff(self, *, size: int | None = None) -> Json:
        """All that a fresh context needs, in at most `size` bytes."""
        return await self._link.call(self._route("handoff"), **given(size=size))

    async def handoff_markdown(self, *, size: int | None = None) -> str:
        """The handoff, for a prompt."""
        return await self._link.text(self._route("handoff"), **given(size=size, format="markdown"))

    async def status(self) -> Json:
        """The run as it stands: its state, brief, budget and use."""
        return await self._link.call(self._route())

    async def complete(self, outcome: Literal["passed", "failed", "blocked"], evidence: object = None) -> Json:
        """Ends the run. An outcome that is not earned raises `RequestError`, and leaves the run open."""
        return await self._link.call(self._route("complete"), given(outcome=outcome, evidence=evidence))

    async def stop(self, reason: str) -> Json:
        """Terminates the run and its workers."""
        return await self._link.call(self._route("stop"), {"reason": reason})

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, _: object, error: BaseException | None, __: object) -> None:
        if self.token is None:
            return  # attached: its outcome is for whoever opened it to claim
        if error is None:
            if (await self.status()).get("state") == "active" and not await self._awaits_approval():
                await self.complete("passed")
        # After these, as after an interrupt or a crash, the run can be taken up again.
        elif isinstance(error, Exception) and not isinstance(error, HeldError | StoppedError | UnavailableError):
            try:
                await self.complete("failed", f"{type(error).__name__}: {error}")
            except TiergateError as refusal:
                error.add_note(f"Tiergate did not record {self.id} as failed: {refusal}")

    async def _awaits_approval(self) -> bool:
        """Completing would end the approval of a call that has yet to be made."""
        states = [(await self._link.call(route("approvals", one))).get("state") for one in tuple(self._holds)]
        return "pending" in states or "approved" in states

    async def _decide(self, link: Link, kind: str, body: Json, wait: float) -> Decision:
        try:
            decision, _ = await link.decide(self._route(kind), body, wait)
        except HeldError as held:
            self._holds.update(filter(None, [held.decision.approval]))
            raise
        self._holds.discard(decision.approval or "")
        return decision

    def _route(self, *parts: str) -> str:
        return route("runs", self.id, *parts)

    def _over(self, wire: Wire) -> "AsyncRun":
        return AsyncRun(replace(self._opener, wire=wire), self.id, self.token, self._holds)


class Opening:
    """Await it for the run, or use it in `async with`."""

    def __init__(self, link: Link, brief: Json, wait: float) -> None:
        self._link, self._brief, self._wait = link, brief, wait

    def __await__(self) -> Generator[Any, None, AsyncRun]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> AsyncRun:
        decision, answer = await self._link.decide("runs", self._brief, self._wait)
        if not isinstance(token := answer.get("token"), str):
            raise UnavailableError("Tiergate's answer has no run token.", decision)
        self._run = AsyncRun(self._link, decision.id, token)
        return self._run

    def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> Coroutine[Any, Any, None]:
        return self._run.__aexit__(kind, error, trace)


class AsyncClient:
    """`url` and `key` default to TIERGATE_URL and TIERGATE_KEY. `timeout` is in seconds, for each attempt."""

    def __init__(
        self, url: str | None = None, key: str | None = None, *, timeout: float = 60, retries: int = 4
    ) -> None:
        key = credential(key)
        self._http = httpx.AsyncClient(**http_options(url, timeout))
        self._link = Link(Awaiting(self._http), key, retries)

    def run(self, goal: str, *, wait: float = 0, **brief: Any) -> Opening:
        """Opens a run. `goal` is the user's words, and the other keywords are the keys of a brief."""
        return Opening(self._link, {"goal": goal, **brief}, wait)

    def attach(self, run_id: str) -> AsyncRun:
        """A run that is already open, which a `with` block does not end. The client's key may be that run's token."""
        return AsyncRun(self._link, run_id)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
