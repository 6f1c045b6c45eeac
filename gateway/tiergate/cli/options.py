"""Options that several commands share."""

import os
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import CallbackParam, Context, Option

from tiergate.errors import SetupError

if TYPE_CHECKING:
    from tiergate.config.setup import Setup

_INHERITED = ContextVar("inherited", default=False)  # whether the configuration's name came from the environment


def _note_origin(context: Context, option: CallbackParam, file: Path | None) -> Path | None:
    origin = context.get_parameter_source(str(option.name))
    _INHERITED.set(origin is not None and origin.name == "ENVIRONMENT")
    return file


ConfigFile = Annotated[
    Path | None,
    Option(
        "--config",
        envvar="TIERGATE_CONFIG",
        metavar="FILE",
        callback=_note_origin,
        help="The configuration. Without it: tiergate.yaml, here or in the data folder. Commands on the store "
        "take the one that its gateway last put in force.",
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
Key = Annotated[str | None, Option("--api-key", envvar="TIERGATE_KEY", help="Your key. Prefer the variable.")]
Agent = Annotated[str, Option("--agent", help="Judge under this agent's settings.")]
Limit = Annotated[int, Option("--limit", min=1, max=500, help="How many to show, newest first.")]


def load(config: Path | None, data: Path | None) -> "Setup":
    from tiergate.config import setup

    return setup.load(config, data)


def load_served(config: Path | None, data: Path | None, *, recovering: bool = False) -> "Setup":
    """For commands on a gateway's store. The kill switch has to work while the file holds a refused change."""
    from tiergate.cli.terminal import warn
    from tiergate.config import setup
    from tiergate.config.settings import Config
    from tiergate.services import served
    from tiergate.store.folder import DataFolder

    if data is None and os.environ.get("TIERGATE_URL"):
        warn(f"This command reads the data folder {setup.data_folder(None)}, and not the gateway at TIERGATE_URL.")
    found = served.find(data := setup.data_folder(data))
    if found and not DataFolder(data).is_backup() and found.setup().config.database:
        if (config is None or _INHERITED.get()) and (original := found.copied_from):
            raise SetupError(
                f"{data} is a copy of {original}, and still names that folder's database.",
                "Give --config, with a file whose setting database names the one to act on.",
            )
        if recovering:
            # The dump may have been restored to another database than the one that is remembered.
            return found.reread(config, forgetting=found.database_variables())
    # In the gateway's container every command inherits its TIERGATE_CONFIG, which is then nobody's choice.
    if found and (config is None or (_INHERITED.get() and config.expanduser().absolute() == found.file)):
        if found.differs_from_file():
            warn(f"{found.file} has changed. Using what the gateway last put in force; --config takes the file.")
        if names := sorted(found.database_variables().intersection(found.differing_variables())):
            remedy = "Unset it to act on the gateway's store, or give --config to act on that one."
            raise SetupError(f"Here {', '.join(names)} names another database than the gateway's.", remedy)
        if names := found.differing_variables():
            warn(f"Using the gateway's value of {', '.join(names)}, which differs here; --config takes this one.")
        return found.setup()
    try:
        return served.reread(config, data)
    except SetupError as error:
        # A backup has its own database and takes no record, so it can be read with none of the gateway's secrets.
        if config is None and not recovering and DataFolder(data).is_backup():
            warn(f"{error}\nReading this backup under the default configuration.")
            return setup.Setup(Config(), data)
        if found is None:
            raise
        given = "unset TIERGATE_CONFIG" if _INHERITED.get() else "leave out --config"
        raise SetupError(f"{error}\nTo use the configuration that the gateway last put in force, {given}.") from None


def as_text(word: str | None) -> str | None:
    """A word of the command line may hold bytes that are not UTF-8."""
    return word and os.fsencode(word).decode(errors="replace")
