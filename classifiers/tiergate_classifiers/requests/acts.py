"""An act that a clause speaks of, before its mood says whether it is asked for or forbidden."""

from collections.abc import Iterable
from typing import NamedTuple

from tiergate_classifiers.requests.message import Act


class Named(NamedTuple):
    act: Act
    names: tuple[str, ...] = ()


def named(act: Act, names: Iterable[str] = ()) -> Named:
    return Named(act, tuple(dict.fromkeys(names)))
