"""Requests, their retries, and what each answer means."""

import json
import logging
import os
import random
import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import quote
from uuid import uuid4

import httpx

from tiergate_client._errors import (
    DeniedError,
    HeldError,
    RequestError,
    StoppedError,
    UnavailableError,
    UnknownOutcomeError,
)
from tiergate_client._values import Decision, Json, plain, read_decision
from tiergate_client._wire import Wire

_UNSENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 2.0
_BUSY = "urn:tiergate:busy"

logger = logging.getLogger("tiergate_client")


def http_options(url: str | None, timeout: float) -> dict[str, Any]:
    base = httpx.URL(url or os.environ.get("TIERGATE_URL") or "http://127.0.0.1:8470")
    if base.scheme not in ("http", "https") or not base.host:
        raise ValueError("The gateway's URL should start with http:// or https://.")
    # A proxy from the environment would be shown the key, and could not reach this machine's gateway anyway.
    local = base.host in ("127.0.0.1", "::1", "localhost")
    return {"base_url": base.join(f"{base.path.rstrip('/')}/v1/"), "timeout": timeout, "trust_env": not local}


def credential(key: str | None) -> str:
    key = (os.environ.get("TIERGATE_KEY", "") if key is None else key).strip()
    if not (key and key.isascii() and key.isprintable()):
        raise ValueError("Give a key or set TIERGATE_KEY. To make one: tiergate keys create NAME --role agent")
    return key


def route(*parts: str) -> str:
    return "/".join(quote(part, safe="") for part in parts)


class _Answer(NamedTuple):
    status: int  # 0 if none came
    body: Json
    text: str
    lost: bool  # this attempt or an earlier one may have been acted on without our hearing of it
    retry_after: float = 0


@dataclass(frozen=True)
class Link:
    wire: Wire
    key: str = field(repr=False)
    retries: int

    async def call(self, path: str, body: Json | None = None, **query: Any) -> Json:
        """A POST if there is a body."""
        answer = await self._ask(path, body, query, uuid4().hex)
        if answer.status != 200 or not answer.body:
            raise self._failure(answer)
        return answer.body

    async def text(self, path: str, **query: Any) -> str:
        answer = await self._ask(path, None, query, "")
        if answer.status != 200:
            raise self._failure(answer)
        return answer.text

    async def decide(self, path: str, body: Json, wait: float) -> tuple[Decision, Json]:
        """Returns only a whole `allow`, with the answer that it was read from."""
        once, deadline, body = uuid4().hex, time.monotonic() + wait, plain(body)
        forwarded = "tool" in body and "backend" in body
        while True:
            answer = await self._ask(path, body, {}, once)
            decision = self._decision(answer, forwarded)
            for warning in decision.warnings:
                logger.warning("%s", warning)
            if decision.verdict == "allow":
                return decision, answer.body
            if decision.verdict != "hold":
                raise (StoppedError if decision.verdict == "stop" else DeniedError)(decision.reason, decision)
            if not (decision.approval and await self._voted(decision.approval, deadline)):
                link = f" A person can approve it at {decision.url}" if decision.url else ""
                raise HeldError(decision.reason + link, decision)

    def _decision(self, answer: _Answer, forwarded: bool) -> Decision:
        decision, outcome = read_decision(answer.status, answer.body), answer.body.get("outcome")
        if decision is None or answer.status == 503:
            error = UnavailableError(decision.reason, decision) if decision else self._failure(answer)
            # Even "nothing was run" speaks only for the attempt that it answers.
            if forwarded and (answer.lost or answer.status == 200):
                raise UnknownOutcomeError(f"The step may have reached its backend. {error}", decision)
            raise error
        if decision.verdict != "allow" or (answer.status, outcome, forwarded) == (200, None, False):
            return decision
        if not forwarded or outcome == "failed":
            raise UnavailableError(f"The step was not run. {decision.reason}", decision)
        if (answer.status, outcome) != (200, "done") or decision.result is None:
            raise UnknownOutcomeError(decision.reason, decision)
        return decision

    async def _voted(self, approval: str, deadline: float) -> bool:
        """It watches the approval, because each repeat of the call would be one more record in the log."""
        pause = _FIRST_PAUSE
        while (left := deadline - time.monotonic()) > 0:
            await self.wire.sleep(min(pause, left))
            pause = min(2 * pause, _LONGEST_PAUSE)
            try:
                state = (await self.call(route("approvals", approval))).get("state")
            except UnavailableError:
                continue  # an approval outlives a restart of the gateway
            if state != "pending":
                return state != "expired"
        return False

    async def _ask(self, path: str, body: Json | None, query: Json, once: str) -> _Answer:
        """Every attempt carries the same Idempotency-Key, so the gateway acts on one at most."""
        headers, content = {"Authorization": f"Bearer {self.key}"}, None
        if body is not None:
            headers |= {"Idempotency-Key": once, "Content-Type": "application/json"}
            content = json.dumps(plain(body))
        method = "GET" if body is None else "POST"
        request = self.wire.http.build_request(method, path, params=query, headers=headers, content=content)
        retries, pause, lost = self.retries, _FIRST_PAUSE, False
        while True:
            answer = await self._attempt(request)
            lost |= answer.lost
            # The gateway ends a forward at its backend's timeout, so waiting for one takes no retry.
            if not (answer.status == 409 and "still in flight" in answer.text):
                passing = answer.status in (0, 429) or (answer.status >= 500 and "outcome" not in answer.body)
                if not passing or retries <= 0:
                    return answer._replace(lost=lost)
                retries -= 1
            await self.wire.sleep(min(answer.retry_after, _LONGEST_PAUSE) + pause * random.uniform(0.5, 1))
            pause = min(2 * pause, _LONGEST_PAUSE)

    async def _attempt(self, request: httpx.Request) -> _Answer:
        try:
            response = await self.wire.send(request)
        except httpx.RequestError as error:
            return _Answer(0, {}, type(error).__name__, not isinstance(error, _UNSENT))
        try:
            body = response.json()
        except (ValueError, RecursionError):
            body = None
        body, status = body if isinstance(body, dict) else {}, response.status_code
        refused = 400 <= status < 500 or (status == 503 and ("verdict" in body or body.get("type") == _BUSY))
        lost, after = not refused and read_decision(status, body) is None, response.headers.get("retry-after", "")
        return _Answer(status, body, response.text, lost, float(after) if after.isdecimal() else 0)

    def _failure(self, answer: _Answer) -> RequestError | UnavailableError:
        detail = answer.body.get("detail")
        if 400 <= answer.status < 500 and answer.status != 429 and isinstance(detail, str):
            return RequestError(detail, status=answer.status)
        cause = f"status {answer.status}" if answer.status else answer.text
        advice = detail if isinstance(detail, str) else "Check the URL, and that the gateway is running."
        where = self.wire.http.base_url.netloc.decode()
        return UnavailableError(f"Tiergate at {where} gave no usable answer ({cause}). {advice}")
