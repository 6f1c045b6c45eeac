"""tiergate serve"""

import shlex
from dataclasses import replace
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
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """Run the gateway."""
    import uvloop

    from tiergate.api import server
    from tiergate.services.classifying import FETCH
    from tiergate.services.identity import list_keys

    setup = replace(load(config, data), host=host, port=port)

    async def greet(gateway: "Gateway", url: str) -> None:
        warn(f"Tiergate is listening on {url} (profile {setup.config.profile}, mode {setup.config.mode}).")
        warn(f"Data: {setup.data}\nConfiguration: {setup.file or 'none, so the defaults apply'}")
        classifier = gateway.judge.digests.classifier.partition(":")[0]
        alone = classifier.startswith("lexical") and setup.config.classifier.encoder != "off"
        warn(f"Classifier: {classifier}" + f". Without the encoder it misses more. {FETCH}" * alone)
        for warning in gateway.coverage.warnings():
            warn(f"Warning: {warning}")
        if not await list_keys(gateway.ledger):
            command = ["tiergate", "keys", "create", "my-agent", "--role", "agent", *_same_places(config, data)]
            warn(f"There are no keys yet. Next, in another terminal:\n\n    {shlex.join(command)}\n")

    uvloop.run(server.serve(setup, greet))


def _same_places(config: Path | None, data: Path | None) -> list[str]:
    given = {"--config": config, "--data": data}
    return [word for flag, path in given.items() if path for word in (flag, str(path.absolute()))]
