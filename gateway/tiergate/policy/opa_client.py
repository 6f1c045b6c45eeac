"""Asks one OPA for a team's violations. Whatever is not a clear answer is a `PolicyError`."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

import aiohttp
import msgspec

from tiergate.core.validation import IDENTIFIER
from tiergate.errors import PolicyError
from tiergate.policy.document import Custom

COPY = "rules"  # the folder from which Tiergate's own OPA loads

_FAILURE_BYTES = 2**16


class _Violation(msgspec.Struct):
    rule: str
    verdict: Literal["hold", "deny", "stop"]
    reason: str = "The team's policy objects"


class Location(msgspec.Struct):
    file: str
    row: int


class _Cause(msgspec.Struct):
    code: str
    location: Location


class _Failure(msgspec.Struct):
    errors: list[_Cause]


class OpaClient:
    def __init__(self, url: str, token: str | None, timeout: float, socket: Path | None = None) -> None:
        # Imported here: it brings in several megabytes, and most gateways have no Rego of their own.
        from opa_client.opa_async import AsyncOpaClient

        parts = urlsplit(url)
        secure = parts.scheme == "https"
        self._timeout = timeout
        self._client = AsyncOpaClient(
            host=parts.netloc.removesuffix(f":{parts.port}"),
            port=parts.port or (443 if secure else 80),
            ssl=secure,
            token=token,
            retries=0,
        )
        # The library's own session cannot reach a Unix socket, and drops the body that says which rule failed.
        self._client._session = self._session = aiohttp.ClientSession(
            headers=self._client.headers,
            connector=aiohttp.UnixConnector(str(socket)) if socket else None,
            timeout=aiohttp.ClientTimeout(),
            raise_for_status=_check_status,
        )

    async def close(self) -> None:
        await self._session.close()

    async def violations(self, redacted_input: dict[str, Any]) -> list[Custom]:
        try:
            async with asyncio.timeout(self._timeout):
                # Without strict errors, a rule whose built-in fails is undefined, and a broken denial vanishes.
                answer = await self._client.query_rule(
                    redacted_input, "tiergate.custom", "violations", query_params={"strict-builtin-errors": "true"}
                )
        except PolicyError:
            raise
        except TimeoutError:
            raise PolicyError(f"The policy server did not answer within {self._timeout:g} s.") from None
        except Exception as error:
            raise PolicyError(f"The policy server is unreachable or failed ({type(error).__name__}).") from None
        if not isinstance(answer, dict) or "result" not in answer:
            raise PolicyError("The policy server does not define data.tiergate.custom.violations.")
        try:
            found = msgspec.convert(answer["result"], list[_Violation])
        except msgspec.ValidationError as error:
            # The library quotes an unknown verdict, which a rule may have built from the call.
            cause = "a verdict is not hold, deny or stop" if "enum value" in str(error) else error
            raise PolicyError(f"The policy server's answer is not a set of violations: {cause}.") from None
        return [Custom(_rule_id(one.rule), one.verdict, one.reason) for one in found]


async def _check_status(response: aiohttp.ClientResponse) -> None:
    """OPA's message is left out: it can quote the call or the team's data, and /readyz needs no key."""
    if response.status == 200:
        return
    cause = f"status {response.status}"
    with suppress(msgspec.DecodeError, IndexError):
        first = msgspec.json.decode(await response.content.read(_FAILURE_BYTES), type=_Failure).errors[0]
        cause = f"{first.code} at {first.location.file.removeprefix(f'{COPY}/')}:{first.location.row}"
    response.release()
    raise PolicyError(f"The policy server failed ({cause}).")


def _rule_id(name: str) -> str:
    """Ids go into envelopes, which can never be erased, so they may not be free text."""
    name = name.removeprefix("custom.")
    if not IDENTIFIER.fullmatch(name):
        raise PolicyError("The policy server gave a rule id that is not up to 64 letters, digits, '.', '_' or '-'.")
    return f"custom.{name}"
