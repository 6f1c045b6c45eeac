"""Where the configuration and the data are."""

import os
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path

from tiergate.config import yaml_file
from tiergate.config.defaults import DEFAULT_HOST, DEFAULT_PORT
from tiergate.config.settings import Config

FILE_NAME = "tiergate.yaml"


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
        file = next((path for path in (Path(FILE_NAME), data / FILE_NAME) if os.path.lexists(path)), None)
    if file is None:
        return Setup(Config(), data)
    return Setup(yaml_file.read(file.expanduser(), Config, os.environ), data, file.expanduser().absolute())
