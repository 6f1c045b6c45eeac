"""Where the configuration and the data are."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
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
_ADDRESS = "served-address"


@dataclass(frozen=True)
class Setup:
    config: Config
    data: Path
    file: Path | None = None
    host: str = DEFAULT_HOST
    port: int = DEFAULT_PORT
    source: bytes = field(default=b"", repr=False)  # the file, as it was read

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


def load(file: Path | None, data: Path | None, *, served: bool = False) -> Setup:
    """With `served`, the file that the folder's gateway last started with comes before any that is only found."""
    data = data_folder(data)
    if file is None and served and os.access(data / _SERVED, os.R_OK):
        file = data / os.fsdecode((data / _SERVED).read_bytes())
        if not os.path.lexists(file):
            raise SetupError(f"The gateway last started with {file}, which is gone.", "Name the file with --config.")
    file = file or find(data)
    setup = Setup(Config(), data)
    if file is not None:
        setup = configured(setup, file.expanduser())
    return with_served_address(setup) if served else setup


def with_served_address(setup: Setup) -> Setup:
    with suppress(OSError, ValueError):
        host, port = (setup.data / _ADDRESS).read_text().split()
        setup = replace(setup, host=host, port=int(port))
    return setup


def configured(setup: Setup, file: Path, source: bytes | None = None) -> Setup:
    """The same places and address, under what the file says now, or said in `source`."""
    source = yaml_file.content(file) if source is None else source
    config = yaml_file.parse(file, source, Config, os.environ)
    if (policy := config.policy) and policy.dir:
        # Links are left unresolved: each version of a ConfigMap lies in another folder.
        paths = {"dir": policy.dir} | ({"opa": policy.opa} if policy.opa and "/" in policy.opa else {})
        anchored = {name: _beside(file, path) for name, path in paths.items()}
        config = config.model_copy(update={"policy": policy.model_copy(update=anchored)})
    return replace(setup, config=config, file=file.absolute(), source=source)


def _beside(file: Path, path: str) -> str:
    try:
        return str(file.absolute().parent / Path(path).expanduser())
    except RuntimeError:
        raise SetupError(f"{file}: {path} names a home folder that does not exist.") from None


def note_served(setup: Setup) -> None:
    """So that a command which names only the data folder acts under the gateway's rules, and on its store."""
    (setup.data / _ADDRESS).write_text(f"{setup.host} {setup.port}")
    if setup.file is None:
        (setup.data / _SERVED).unlink(missing_ok=True)
    else:
        # A file inside the folder moves with it.
        inside = setup.file.parent == setup.data
        (setup.data / _SERVED).write_bytes(os.fsencode(setup.file.name if inside else setup.file))
