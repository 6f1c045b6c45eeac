"""Where the configuration and the data are."""

import os
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path

from tiergate.config import yaml_file
from tiergate.config.defaults import DEFAULT_HOST, DEFAULT_PORT
from tiergate.config.settings import Config

FILE_NAME = "tiergate.yaml"
# Passing over the other usual spelling would start the gateway with none of the team's rules.
_FILE_NAMES = (FILE_NAME, "tiergate.yml")


@dataclass(frozen=True)
class Setup:
    config: Config
    data: Path
    file: Path | None = None
    host: str = DEFAULT_HOST
    port: int = DEFAULT_PORT


def load(file: Path | None, data: Path | None) -> Setup:
    data = (data or user_data_path("tiergate")).expanduser().absolute()
    if file is None:
        places = (folder / name for folder in (Path(), data) for name in _FILE_NAMES)
        file = next(filter(os.path.lexists, places), None)
    if file is None:
        return Setup(Config(), data)
    return Setup(yaml_file.read(file.expanduser(), Config, os.environ), data, file.expanduser().absolute())
