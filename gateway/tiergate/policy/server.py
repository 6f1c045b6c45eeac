"""A team's own Rego, on their OPA server. It can add violations, and take none away."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Any, Literal
from urllib.parse import urlsplit

import msgspec
from opa_client.opa_async import AsyncOpaClient

from tiergate.config.endpoints import PolicyServer
from tiergate.config.setup import Setup
from tiergate.core.validation import IDENTIFIER
from tiergate.errors import PolicyError
from tiergate.policy.document import Custom


class _Violation(msgspec.Struct):
    rule: str
    verdict: Literal["hold", "deny", "stop"]
    reason: str = "The team's policy objects"


class TeamPolicy:
    def __init__(self, settings: PolicyServer) -> None:
        url = urlsplit(settings.url)
        secure = url.scheme == "https"
        self._timeout = settings.timeout
        self._client = AsyncOpaClient(
            host=url.netloc.removesuffix(f":{url.port}"),
            port=url.port or (443 if secure else 80),
            ssl=secure,
            token=settings.token,
            timeout=settings.timeout,
            retries=0,
        )

    async def __aenter__(self) -> "TeamPolicy":
        await self._client.__aenter__()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.close_connection()

    async def violations(self, redacted_input: dict[str, Any]) -> list[Custom]:
        try:
            async with asyncio.timeout(self._timeout):
                # Without strict errors, a rule whose built-in fails is undefined, and a broken denial vanishes.
                answer = await self._client.query_rule(
                    redacted_input, "tiergate.custom", "violations", query_params={"strict-builtin-errors": "true"}
                )
        except TimeoutError:
            raise PolicyError(f"The policy server did not answer within {self._timeout:g} s.") from None
        except Exception as error:
            raise PolicyError(f"The policy server is unreachable or failed ({type(error).__name__}).") from None
        if not isinstance(answer, dict) or "result" not in answer:
            raise PolicyError("The policy server does not define data.tiergate.custom.violations.")
        try:
            found = msgspec.convert(answer["result"], list[_Violation])
        except msgspec.ValidationError as error:
            raise PolicyError(f"The policy server's answer is not a set of violations: {error}.") from None
        return [Custom(_rule_id(one.rule), one.verdict, one.reason) for one in found]


@asynccontextmanager
async def open_team_policy(setup: Setup) -> AsyncIterator[TeamPolicy | None]:
    async with TeamPolicy(setup.config.policy) if setup.config.policy else nullcontext() as team:
        yield team


def _rule_id(name: str) -> str:
    """Ids go into envelopes, which can never be erased, so they may not be free text."""
    name = name.removeprefix("custom.")
    if not IDENTIFIER.fullmatch(name):
        raise PolicyError("The policy server gave a rule id that is not up to 64 letters, digits, '.', '_' or '-'.")
    return f"custom.{name}"
