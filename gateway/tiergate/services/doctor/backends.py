"""Whether a backend is there. None is sent anything that it could act on, and no command is started."""

import asyncio
import os
import shutil
import ssl
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp

from tiergate.backends.webhook import new_session
from tiergate.config.backends import MODEL_KINDS, Backend
from tiergate.errors import SetupError
from tiergate.services.doctor.finding import Seen

_SECONDS = 5
# Even a server that refuses this, for want of a session or in a later revision, does so in JSON-RPC.
_PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


async def check(name: str, backend: Backend) -> Seen:
    setting = f"backends.{name}"
    if backend.command:
        return _command(setting, backend.command[0], backend)
    try:
        async with asyncio.timeout(_SECONDS):
            if backend.kind in MODEL_KINDS:
                return await _model(name, backend)
            return await (_mcp(setting, backend) if backend.kind == "mcp" else _listens(str(backend.url)))
    except ssl.SSLError as error:
        remedy = f"Mend its certificate, name your authority's in SSL_CERT_FILE, or mend {setting}.url."
        raise SetupError(f"TLS failed ({type(error).__name__}).", remedy) from None
    except (OSError, ValueError, aiohttp.ClientError) as error:
        # An error's own text can quote the URL, which may hold a credential.
        raise SetupError(f"It does not answer ({type(error).__name__}).", f"Start it, or mend {setting}.url.") from None


async def _listens(url: str) -> Seen:
    parts = urlsplit(url)
    secure = parts.scheme == "https"
    _, writer = await asyncio.open_connection(parts.hostname, parts.port or (443 if secure else 80), ssl=secure)
    writer.transport.abort()
    return "ok", "It accepts connections. It was sent nothing."


async def _model(name: str, backend: Backend) -> Seen:
    _, found = await _listens(str(backend.url))
    key = "Its key was not tried" if backend.key or backend.headers else "It has no key, and gets none from an agent"
    return "ok", f"{found} {key}. Agents reach it at /proxy/{name}."


async def _mcp(setting: str, backend: Backend) -> Seen:
    headers = {name.lower(): value for name, value in backend.headers.items()}
    headers |= {"authorization": f"Bearer {backend.key}"} if backend.key else {}
    headers["accept"] = "application/json, text/event-stream"
    async with (
        new_session() as session,
        session.post(str(backend.url), json=_PING, headers=headers, allow_redirects=False) as reply,
    ):
        if reply.status in (401, 403):
            raise SetupError(f"It refuses the gateway (status {reply.status}).", f"Mend {setting}.key or its headers.")
        if reply.status < 500 and (
            reply.content_type == "text/event-stream" or b'"jsonrpc"' in await reply.content.read(65536)
        ):
            return "ok", "It answers in JSON-RPC."
        remedy = f"Give {setting}.url the server's own endpoint, which often ends in /mcp."
        raise SetupError(f"It answers with status {reply.status}, and not as an MCP server.", remedy)


def _command(setting: str, program: str, backend: Backend) -> Seen:
    folder = Path(backend.cwd or ".")
    if not os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises on a folder that cannot be searched)
        raise SetupError(f"{folder} is not a folder.", f"Mend {setting}.cwd.")
    found = shutil.which(str(folder.absolute() / program) if "/" in program else program, path=backend.env.get("PATH"))
    if found is None:
        raise SetupError(f"There is no program {program}.", f"Install it, or give its full path in {setting}.command.")
    return "ok", f"Its program is {found}. It was not started."
