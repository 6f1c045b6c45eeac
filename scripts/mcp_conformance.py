"""Runs the official MCP conformance suite directly and through a gateway, and prints the checks that differ.

Usage: mcp_conformance.py COMMAND..., such as `npx @modelcontextprotocol/conformance`, which needs Node 22.
"""

import asyncio
import json
import socket
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import uvicorn
from starlette.types import Receive, Scope, Send

from tiergate.api.app import create_app
from tiergate.config.setup import load
from tiergate.services import jobs, keys
from tiergate.services.callers import operator
from tiergate.services.gateway import Gateway, open_gateway

SERVER = [sys.executable, "-W", "ignore", str(Path(__file__).with_name("mcp_conformance_server.py"))]

Results = dict[str, str]


async def suite(url: str, folder: Path) -> Results:
    arguments = ["server", "--url", url, "--suite", "all", "--output-dir", str(folder)]
    await (await asyncio.create_subprocess_exec(*sys.argv[1:], *arguments, stdout=asyncio.subprocess.DEVNULL)).wait()
    return await asyncio.to_thread(results, folder)


def results(folder: Path) -> Results:
    checks = (check for path in folder.glob("*/checks.json") for check in json.loads(path.read_text()))
    return {check["id"]: check["status"] for check in checks if check["status"] != "INFO"}


async def through(gateway: Gateway, backend: str, folder: Path) -> Results:
    wanted = keys.NewKey(name=backend, role="agent")
    key, app = (await keys.create(gateway.ledger, gateway.config, operator(), wanted)).key, create_app(gateway)

    async def with_key(scope: Scope, receive: Receive, send: Send) -> None:
        """The suite cannot be given a header."""
        await app(
            {**scope, "headers": [*scope["headers"], (b"authorization", f"Bearer {key}".encode())]}, receive, send
        )

    server = uvicorn.Server(uvicorn.Config(with_key, lifespan="off", ws="none", log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(server.serve([listener]))
        found = await suite(f"http://127.0.0.1:{listener.getsockname()[1]}/proxy/{backend}", folder)
        server.should_exit = True
        await serving
    return found


async def listening(port: int) -> None:
    for _ in range(600):
        with suppress(OSError):
            (await asyncio.open_connection("127.0.0.1", port))[1].close()
            return
        await asyncio.sleep(0.1)
    sys.exit("The server did not start.")


async def compare(folder: Path, port: int) -> bool:
    url, config = f"http://127.0.0.1:{port}/mcp", folder / "tiergate.yaml"
    backends = {"url": {"kind": "mcp", "url": url}, "command": {"kind": "mcp", "command": SERVER, "processes": 4}}
    config.write_text(json.dumps({"backends": backends}))
    await listening(port)
    direct, same = await suite(url, folder / "direct"), True
    print("direct", dict(Counter(direct.values())), *(name for name, one in direct.items() if one != "SUCCESS"))
    setup = replace(load(config, folder / "data"), port=0)
    async with open_gateway(setup, create=True) as gateway, jobs.running(gateway):
        for backend in backends:
            found = await through(gateway, backend, folder / backend)
            print(backend, dict(Counter(found.values())))
            for name in sorted(direct.keys() | found.keys()):
                if direct.get(name) != found.get(name):
                    print(f"  {name}: {direct.get(name, 'not run')} directly, {found.get(name, 'not run')} here")
                    same = same and found.get(name) != "FAILURE"
    return same and bool(direct)


async def main() -> bool:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = await asyncio.create_subprocess_exec(*SERVER, str(port))
    try:
        with tempfile.TemporaryDirectory() as folder:
            return await compare(Path(folder), port)
    finally:
        server.kill()
        await server.wait()


if __name__ == "__main__":
    sys.exit(not asyncio.run(main()) if sys.argv[1:] else __doc__)
