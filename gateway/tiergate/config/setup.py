"""Where the configuration and the data are."""

import os
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path

from tiergate.config import yaml_file
from tiergate.config.defaults import DEFAULT_HOST, DEFAULT_PORT
from tiergate.config.settings import Config
from tiergate.errors import SetupError

FILE_NAME = "tiergate.yaml"
# Passing over the other usual spelling would start the gateway with none of the team's rules.
_FILE_NAMES = (FILE_NAME, "tiergate.yml")
_SERVED = "served-config"


@dataclass(frozen=True)
class Setup:
    config: Config
    data: Path
    file: Path | None = None
    host: str = DEFAULT_HOST
    port: int = DEFAULT_PORT


def load(file: Path | None, data: Path | None, *, served: bool = False) -> Setup:
    """With `served`, the file that the folder's gateway last started with comes before any that is only found."""
    data = (data or user_data_path("tiergate")).expanduser().absolute()
    if file is None and served and os.access(data / _SERVED, os.R_OK):
        file = data / os.fsdecode((data / _SERVED).read_bytes())
        if not os.path.lexists(file):
            raise SetupError(f"The gateway last started with {file}, which is gone.", "Name the file with --config.")
    if file is None:
        places = (folder / name for folder in (Path(), data) for name in _FILE_NAMES)
        file = next(filter(os.path.lexists, places), None)
    if file is None:
        return Setup(Config(), data)
    return Setup(yaml_file.read(file.expanduser(), Config, os.environ), data, file.expanduser().absolute())


def note_served(setup: Setup) -> None:
    """So that a command which names only the data folder acts under the gateway's rules, and on its store."""
    if setup.file is None:
        (setup.data / _SERVED).unlink(missing_ok=True)
    else:
        # A file inside the folder moves with it.
        inside = setup.file.parent == setup.data
        (setup.data / _SERVED).write_bytes(os.fsencode(setup.file.name if inside else setup.file))
