"""Where the configuration and the data are."""

import os
from collections import UserDict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from tiergate.config import yaml_file
from tiergate.config.defaults import DEFAULT_HOST, DEFAULT_PORT
from tiergate.config.settings import Config
from tiergate.errors import SetupError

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
    source: bytes = field(default=b"", repr=False)  # the file, as it was read
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)  # the value that each `${NAME}` in it took

    @property
    def rego(self) -> Path | None:
        return Path(self.config.policy.dir) if self.config.policy and self.config.policy.dir else None

    @property
    def url(self) -> str:
        """Where people reach the gateway."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return (self.config.public_url or f"http://{f'[{host}]' if ':' in host else host}:{self.port}").rstrip("/")


def data_folder(given: Path | None) -> Path:
    return (given or user_data_path("tiergate")).expanduser().absolute()


def find(data: Path) -> Path | None:
    """The configuration that applies when none is named."""
    return next(filter(os.path.lexists, (folder / name for folder in (Path(), data) for name in _FILE_NAMES)), None)


def load(file: Path | None, data: Path | None) -> Setup:
    setup = Setup(Config(), data_folder(data))
    file = file or find(setup.data)
    return setup if file is None else configured(setup, file.expanduser())


def configured(
    setup: Setup, file: Path, source: bytes | None = None, environment: Mapping[str, str] = os.environ
) -> Setup:
    """The same places and address, under what the file says now, or said in `source`."""
    source, taken = yaml_file.content(file) if source is None else source, _Taken(environment)
    config = yaml_file.parse(file, source, Config, taken)
    if (policy := config.policy) and policy.dir:
        # Links are left unresolved: each version of a ConfigMap lies in another folder.
        paths = {"dir": policy.dir} | ({"opa": policy.opa} if policy.opa and "/" in policy.opa else {})
        anchored = {name: _beside(file, path) for name, path in paths.items()}
        config = config.model_copy(update={"policy": policy.model_copy(update=anchored)})
    return replace(setup, config=config, file=file.absolute(), source=source, variables=taken.data)


class _Taken(UserDict[str, str]):
    """Holds only those variables of an environment that were asked for."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        super().__init__()
        self._environment = environment

    def get(self, name: str, default: Any = None) -> Any:
        return self.setdefault(name, self._environment[name]) if name in self._environment else default


def _beside(file: Path, path: str) -> str:
    try:
        return str(file.absolute().parent / Path(path).expanduser())
    except RuntimeError:
        raise SetupError(f"{file}: {path} names a home folder that does not exist.") from None
