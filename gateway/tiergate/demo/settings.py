"""The demo gateway's configuration: the user's rules, and none of the user's servers."""

import os
import re
from pathlib import Path
from typing import NamedTuple

import yaml

from tiergate.config import yaml_file
from tiergate.config.settings import Config
from tiergate.config.setup import FILE_NAME

BACKEND = "runner"

# Scripted runs must not reach a real log, a real runner or a real person, nor be given their credentials.
_SERVERS = ("backends", "classifier", "database", "notify", "other_urls", "policy", "public_url", "sign_in")
_VARIABLE = re.compile(r"\$\{[^{}]*\}")


class Settings(NamedTuple):
    config: Config

    @classmethod
    def read(cls, file: Path | None) -> "Settings":
        return cls(yaml_file.read(file.expanduser(), Config, os.environ) if file else Config())

    @property
    def left_out(self) -> list[str]:
        return [name for name in _SERVERS if getattr(self.config, name) != getattr(Config(), name)]

    def write(self, data: Path, runner_url: str) -> None:
        kept = self.config.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=set(_SERVERS))
        text = yaml.safe_dump(kept | {"backends": {BACKEND: {"kind": "http", "url": runner_url}}})
        # Variables were replaced on reading, so whatever still looks like one is plain text.
        (data / FILE_NAME).write_text(_VARIABLE.sub(r"$\g<0>", text), encoding="utf-8")
