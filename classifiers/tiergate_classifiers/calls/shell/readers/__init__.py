"""Code for the programs whose grammar the table cannot express. An entry's `reader` is `module.function`."""

from collections.abc import Callable
from functools import cache
from importlib import import_module

from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.roles import apply

Reader = Callable[[Call, Arguments], str]


@cache
def find_reader(name: str) -> Reader:
    """The empty name is for an entry that the table describes in full."""
    if not name:
        return apply
    module, _, function = name.partition(".")
    reader: Reader = getattr(import_module(f"{__package__}.{module}"), function)
    return reader
