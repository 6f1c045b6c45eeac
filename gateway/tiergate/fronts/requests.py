"""Who sent a request, and its body."""

from starlette.requests import Request

from tiergate.errors import TooLargeError, UnauthenticatedError


def bearer(request: Request) -> str:
    scheme, _, credential = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not credential.strip():
        raise UnauthenticatedError("The request has no key.", "Send the header Authorization: Bearer KEY.")
    return credential.strip()


async def read_body(request: Request, limit: int, setting: str = "body") -> bytes:
    declared = request.headers.get("content-length", "")
    too_large = declared.isdecimal() and int(declared) > limit
    body = bytearray()
    if not too_large:
        async for chunk in request.stream():
            body += chunk
            if too_large := len(body) > limit:
                break
    if too_large:
        raise TooLargeError(f"The body is over {limit} bytes.", f"The setting is limits.{setting}.")
    return bytes(body)
