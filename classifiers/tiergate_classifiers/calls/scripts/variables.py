"""The variables that a script starts with."""

import re
from collections.abc import Mapping, Sequence

from tiergate_classifiers.calls.shell import marks

_DEFAULT = re.compile(r"\$\{([A-Za-z_]\w*+):?[-=](?:([\w./:@%+=-]*+)\}|)")
# Their values are in `@`. That they are set makes `${1:-x}` take its default only if there is no such argument.
_POSITIONS = dict.fromkeys("123456789", ("",))


def defaults(text: str) -> dict[str, str | None]:
    """Each variable that is given a default, with that default if it is one plain word."""
    found: dict[str, str | None] = {}
    for match in _DEFAULT.finditer(text):
        # `${X:-}` only keeps `set -u` quiet, and says nothing of what X is.
        if match[2] != "":
            found[match[1]] = match[2] if found.get(match[1], match[2]) == match[2] else None
    return found


def own_variables(
    text: str, path: str, arguments: Sequence[str], inherited: Mapping[str, tuple[str, ...]]
) -> dict[str, tuple[str, ...]]:
    """A variable with a default is taken to be unset, unless the caller has set it."""
    unset = dict.fromkeys(defaults(text), ("",)) if "${" in text else {}
    unset |= _POSITIONS if "${" in text else {}
    return {**unset, **inherited, "0": (path,), "BASH_SOURCE": (path,), "@": (marks.SPLIT.join(arguments),)}
