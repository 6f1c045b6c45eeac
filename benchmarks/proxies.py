"""Measure a model call's CPU time, against a bare route's: `python benchmarks/proxies.py [--litellm FOLDER]`.

FOLDER is an environment of LiteLLM's own: `python -m venv FOLDER && FOLDER/bin/pip install 'litellm[proxy]'`.
The model is a stub that answers at once. No call is executed. Linux only.
"""

import argparse
import json
import random
import secrets
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from pathlib import Path
from statistics import median
from typing import NamedTuple

import servers
import workload
from aiohttp import web
from load import Connection, Load, spread
from model_routes import ROUTES
from models import framed, settings, work
from recordings import Row
from servers import Server
from workload import DECIDED, positive

CHAT = ROUTES[0]
# Without these, LiteLLM fetches each file from GitHub.
LOCAL_FILES = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")


class Request(NamedTuple):
    body: bytes
    call: bytes  # the id of the tool call that answers it


class Model:
    def __init__(self) -> None:
        self._replies: dict[str, bytes] = {}  # by the last message of the request

    def conversation(self, turns: int) -> list[Request]:
        history: list[Row] = [{"role": "user", "content": f"Fix the rounding in part {secrets.token_hex(4)}"}]
        requests = []
        for turn in map(work, range(turns)):
            stream = CHAT.reply(turn)
            self._replies[history[-1]["content"]] = framed([*stream.first, *stream.rest])
            requests.append(Request(json.dumps(CHAT.request(history) | {"stream": True}).encode(), turn.id.encode()))
            history += CHAT.history(turn)
        return requests

    async def answer(self, request: web.Request) -> web.Response:
        last = (await request.json())["messages"][-1]["content"]
        return web.Response(body=self._replies[last], content_type="text/event-stream")


class Proxy(NamedTuple):
    name: str
    server: Server
    path: str

    async def cpu(self, conversations: Sequence[Sequence[Request]]) -> float:
        """In seconds for each call, with all the conversations going at once."""

        async def talk(connection: Connection, conversation: Sequence[Request]) -> None:
            for request in conversation:
                status, heard = await connection.send(self.path, self.server.key, request.body)
                # A refusal is cheap, and would flatter the figure.
                if status != 200 or request.call not in heard:
                    raise RuntimeError(f"{self.name} did not deliver the call: {heard.decode()}")

        before = self.server.cpu_seconds()
        await spread(self.server, len(conversations), conversations, talk)
        return (self.server.cpu_seconds() - before) / sum(map(len, conversations))


def litellm_server(environment: Path, folder: Path, stub: str) -> AbstractAsyncContextManager[Server]:
    """With a master key, and no database, guardrail or callback: the least that it can do."""
    key, model = f"sk-{secrets.token_hex(16)}", CHAT.request([])["model"]
    upstream = {"model": f"openai/{model}", "api_base": f"{stub}/v1", "api_key": secrets.token_hex(8)}
    config = {
        "model_list": [{"model_name": model, "litellm_params": upstream}],
        "litellm_settings": {"telemetry": False},
        "general_settings": {"master_key": key},
    }
    folder.mkdir()
    (folder / "config.yaml").write_text(json.dumps(config))
    # None of the user's variables, which could name a provider, a database or a proxy.
    variables = {"HOME": str(folder), "LITELLM_MODE": "PRODUCTION", "HF_HUB_OFFLINE": "1"}
    variables |= {f"LITELLM_LOCAL_{name}": "True" for name in LOCAL_FILES}
    words = ["--config", "config.yaml", "--host", "127.0.0.1", "--port", "0"]
    return servers.started([environment.absolute() / "bin" / "litellm", *words], folder, variables, key)


def litellm_version(environment: Path) -> str:
    return next(environment.glob("lib/*/site-packages/litellm-*.dist-info")).stem.partition("-")[2]


async def benchmark(scratch: Path, options: argparse.Namespace) -> None:
    model = Model()
    async with AsyncExitStack() as stack:
        stub = await stack.enter_async_context(servers.stub_backend(web.post(CHAT.path, model.answer)))
        bare = Load(await stack.enter_async_context(servers.bare_server(scratch / "bare")), stub, options.connections)
        gateway = await stack.enter_async_context(servers.gateway_server(scratch / "gateway", settings(stub)))
        proxies = [Proxy("Tiergate", gateway, f"/proxy/{CHAT.kind}{CHAT.path}")]
        if options.litellm:
            other = await stack.enter_async_context(litellm_server(options.litellm, scratch / "litellm", stub.url))
            proxies.append(Proxy(f"LiteLLM {litellm_version(options.litellm)}", other, CHAT.path))
        at_rest = {proxy: proxy.server.resident_mb() for proxy in proxies}
        drawn = workload.draw(workload.built_in(), options.connections * options.turns * 10, random.Random(0))
        steps = workload.scripts(list(drawn), DECIDED)
        measured: dict[Proxy, list[tuple[float, float, float]]] = {proxy: [] for proxy in proxies}
        for _ in range(options.rounds + 1):
            conversations = [model.conversation(1 + options.turns) for _ in range(options.connections)]
            floor = (await bare.measure_bare(steps)).cpu
            for proxy in proxies:
                # Apart, because Tiergate opens a run on a conversation's first call, and classifies its goal.
                first = await proxy.cpu([requests[:1] for requests in conversations])
                later = await proxy.cpu([requests[1:] for requests in conversations])
                measured[proxy].append((later * 1000, later / floor, first / floor))
        print(f"Median of {options.rounds} rounds of {options.connections} conversations at once\n")
        print(
            "| Proxy | CPU for a call, ms | Multiple of the bare route | Range | A conversation's first call ", end=""
        )
        print("| MB at rest | MB after the load |\n|---|--:|--:|--:|--:|--:|--:|")
        for proxy, (_warm_up, *rounds) in measured.items():
            milliseconds, multiples, firsts = zip(*rounds, strict=True)
            print(
                f"| {proxy.name} | {median(milliseconds):.2f} | {median(multiples):.0f} "
                f"| {min(multiples):.0f} to {max(multiples):.0f} | {median(firsts):.0f} "
                f"| {at_rest[proxy]:.0f} | {proxy.server.resident_mb():.0f} |"
            )


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Measure a model call's CPU time.", formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--litellm", type=Path, metavar="FOLDER", help="also measure the LiteLLM in this environment")
    parser.add_argument("--turns", type=positive, default=10, help="calls in a conversation, after its first")
    parser.add_argument("--connections", type=positive, default=16, help="conversations at once")
    parser.add_argument("--rounds", type=positive, default=5, help="rounds, after one that warms up")
    options = parser.parse_args()
    if options.litellm and not (options.litellm / "bin" / "litellm").exists():
        parser.error(f"there is no bin/litellm in {options.litellm}; install 'litellm[proxy]' into that environment")
    servers.run(lambda scratch: benchmark(scratch, options))


if __name__ == "__main__":
    main()
