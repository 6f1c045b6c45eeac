"""Whether a name from the user's message stands for a path, a host or a piece of data."""

import re
from fnmatch import fnmatchcase

from tiergate_classifiers.calls.names import word_set, words
from tiergate_classifiers.calls.paths import home_depth, home_of, normalise, split
from tiergate_classifiers.drift.files import in_test_folder, is_test_file
from tiergate_classifiers.requests.message import TESTS

# So many places have these in their path that the word alone names none of them.
_COMMON = word_set("""
    home users user root usr etc var opt srv local share lib bin config configs settings src app code dev work repo
    repos project projects workspace documents test tests docs data main index file files folder readme
""")
_IDENTIFIER = re.compile(r"[/_.\d]|\w-\w")


class Places:
    def __init__(self, workdir: str | None) -> None:
        self._workdir, self._home = workdir, home_of(workdir)
        self._root = _from_home(split((workdir or ".").lower()))

    def holds(self, name: str, path: str) -> bool:
        """Whether the path is the place that is named, or lies in it."""
        parts = _from_home(split(path.lower()))
        if name.startswith(("/", "~", "../")):
            wanted = _from_home(split(self.locate(name).lower()))
            # People write `/docs` for the project's own, and a home folder or the root is no place to name.
            if len(wanted) > 1 and wanted[1] and _starts(parts, wanted):
                return True
            return name.startswith("/") and name != "/" and _starts(parts, [*self._root, *wanted[1:]])
        shared = next((at for at, pair in enumerate(zip(parts, self._root, strict=False)) if pair[0] != pair[1]), None)
        inside = shared is None and len(parts) >= len(self._root)
        own = parts[len(self._root) if shared is None else shared :]
        if name == TESTS:
            relative = "/".join(path.split("/")[-len(own) :])
            return inside and (is_test_file(path) or in_test_folder(f"./{relative}"))
        wanted = [part for part in name.split("/") if part not in ("", ".")]
        if len(wanted) == 1:
            return (inside or wanted[0] not in _COMMON) and any(_is_called(part, wanted[0]) for part in own)
        return bool(wanted) and any(_starts(own[at:], wanted) for at in range(len(own)))

    def locate(self, name: str) -> str:
        return normalise(name, self._workdir, self._home)

    def are_all_of(self, names: tuple[str, ...], path: str) -> bool:
        """Whether one of the names holds the path, or several spell its name, as `old admin` does `admin-old`."""
        last = words(path.rstrip("/*").rpartition("/")[2])
        return any(self.holds(name, path) for name in names) or (len(last) > 1 and set(last) <= set(names))


def is_host(name: str, host: str) -> bool:
    """A host stands for those beneath it, and a service's name for the hosts of its own domain."""
    if "." in name:
        return f".{host}".endswith(f".{name}")
    return name in host.split(".")[-2:-1] or name == host


def is_identifier(name: str) -> bool:
    """Whether it can only be what something is called, and not a word that describes it."""
    return _IDENTIFIER.search(name) is not None


def same_word(one: str, other: str) -> bool:
    return one.removesuffix("s") == other.removesuffix("s")


def _is_called(part: str, name: str) -> bool:
    bare = part.lstrip(".")
    return fnmatchcase(part, name) or bare == name or (name[:1] != "." and same_word(bare.partition(".")[0], name))


def _starts(parts: list[str], wanted: list[str]) -> bool:
    return len(parts) >= len(wanted) and all(map(fnmatchcase, parts, wanted))


def _from_home(parts: list[str]) -> list[str]:
    depth = home_depth(["Users" if part == "users" else part for part in parts[:3]])
    return ["~", *parts[depth:]] if depth else parts
