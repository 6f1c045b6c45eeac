"""Options that several commands share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from tiergate.config.setup import Setup

ConfigFile = Annotated[
    Path | None,
    Option(
        "--config",
        envvar="TIERGATE_CONFIG",
        metavar="FILE",
        help="The configuration. Without it: tiergate.yaml, here or in the data folder. Commands on the store "
        "take the one that its gateway last started with.",
    ),
]
DataDir = Annotated[
    Path | None,
    Option("--data", envvar="TIERGATE_DATA", metavar="DIR", help="The data folder. Without it: the user's own."),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Url = Annotated[
    str | None, Option("--url", envvar="TIERGATE_URL", help="Ask the gateway there, and not the data folder.")
]
Key = Annotated[str | None, Option("--key", envvar="TIERGATE_KEY", help="Your key. Prefer the variable.")]
Agent = Annotated[str, Option("--agent", help="Judge under this agent's settings.")]
Limit = Annotated[int, Option("--limit", min=1, max=500, help="How many to show, newest first.")]


def load(config: Path | None, data: Path | None) -> "Setup":
    from tiergate.config import setup

    return setup.load(config, data)


def load_served(config: Path | None, data: Path | None) -> "Setup":
    """For commands on a gateway's store."""
    from tiergate.config import setup

    return setup.load(config, data, served=True)


def as_text(word: str | None) -> str | None:
    """A word of the command line may hold bytes that are not UTF-8."""
    return word and os.fsencode(word).decode(errors="replace")
