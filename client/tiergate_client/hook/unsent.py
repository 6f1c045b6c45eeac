"""Results that the gateway did not take. The agent has read them, so it must hear of them before it judges more."""

# pathlib is slow to import.
# ruff: noqa: PTH103, PTH105, PTH107, PTH111, PTH123, PTH208
import json
import os
import time
from collections.abc import Callable
from contextlib import suppress

from tiergate_client.hook.agents import Json
from tiergate_client.hook.errors import HookError

FOLDER = "~/.config/tiergate-hook/unsent"
_KEPT_NANOSECONDS = 7 * 86_400 * 10**9  # by then an idle run has ended


def keep(conversation: list[object], about: Json, event: str) -> bool:
    folder = os.path.expanduser(FOLDER)
    path = f"{folder}/{time.time_ns()}.{os.getpid()}"
    try:
        os.makedirs(os.path.dirname(folder), 0o700, exist_ok=True)  # noqa: PTH120
        os.makedirs(folder, 0o700, exist_ok=True)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            json.dump([about, event], file)
            file.flush()
            os.fsync(file.fileno())
        os.replace(path, f"{path}.{_digest(conversation)}")
    except OSError:
        return False
    return True


def send(conversation: list[object], report: Callable[[Json, str], str]) -> list[str]:
    """Oldest first, and gives what `report` says of each. If it raises, that result and the later ones stay."""
    folder, said = os.path.expanduser(FOLDER), []
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        return []
    for name in names:
        made, path = name.partition(".")[0], f"{folder}/{name}"
        # A hook that runs beside this one may have sent it.
        with suppress(FileNotFoundError):
            if made.isdecimal() and time.time_ns() - int(made) >= _KEPT_NANOSECONDS:
                os.remove(path)
            elif name.endswith(_digest(conversation)):
                said.append(_send(path, report))
                os.remove(path)
    return said


def _send(path: str, report: Callable[[Json, str], str]) -> str:
    try:
        with open(path, "rb") as file:
            return report(*json.load(file))
    except (HookError, ValueError) as error:
        raise HookError(
            f"An earlier result could not be sent. {error}\nIf that lasts, start a new conversation, or delete {path}"
        ) from None


def _digest(conversation: list[object]) -> str:
    from hashlib import sha256

    return sha256(json.dumps(conversation).encode()).hexdigest()[:32]
