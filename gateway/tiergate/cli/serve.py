"""tiergate serve"""

import asyncio
import shlex
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from tiergate.cli.options import ConfigFile, DataDir, load
from tiergate.cli.terminal import warn
from tiergate.config.defaults import DEFAULT_HOST, DEFAULT_PORT

if TYPE_CHECKING:
    from tiergate.services.gateway import Gateway


def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = DEFAULT_HOST,
    port: Annotated[int, Option(min=0, max=65535, help="The port; 0 takes a free one.")] = DEFAULT_PORT,
    workers: Annotated[int, Option(min=1, max=256, help="How many processes share the port and the store.")] = 1,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """Run the gateway."""
    import uvloop

    from tiergate.api import server

    setup = replace(load(config, data), host=host, port=port)
    greet = partial(_greet, workers, _same_places(config, data))
    if workers == 1:
        return uvloop.run(server.serve(setup, greet))
    from tiergate.api.workers import supervise

    return asyncio.run(supervise(setup, workers, greet))


async def _greet(workers: int, places: list[str], gateway: "Gateway", url: str) -> None:
    from tiergate.services.classifying import FETCH
    from tiergate.services.identity import list_keys

    setup, several = gateway.setup, f", {workers} workers" * (workers > 1)
    warn(f"Tiergate is listening on {url} (profile {setup.config.profile}, mode {setup.config.mode}{several}).")
    warn(f"Data: {setup.data}\nConfiguration: {setup.file or 'none, so the defaults apply'}")
    classifier = gateway.judge.digests.classifier.partition(":")[0]
    alone = classifier.startswith("lexical") and setup.config.classifier.encoder != "off"
    warn(f"Classifier: {classifier}" + f". Without the encoder it misses more. {FETCH}" * alone)
    for warning in gateway.coverage.warnings():
        warn(f"Warning: {warning}")
    if not await list_keys(gateway.ledger):
        command = ["tiergate", "keys", "create", "my-agent", "--role", "agent", *places]
        warn(f"There are no keys yet. Next, in another terminal:\n\n    {shlex.join(command)}\n")


def _same_places(config: Path | None, data: Path | None) -> list[str]:
    given = {"--config": config, "--data": data}
    return [word for flag, path in given.items() if path for word in (flag, str(path.absolute()))]
