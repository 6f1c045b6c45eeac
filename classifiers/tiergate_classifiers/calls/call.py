"""One call as it is being read: its arguments under every spelling, and the facts found so far."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from tiergate_classifiers.calls.facts import Access, Effect, EffectKind, Facts, HostUse, PathUse
from tiergate_classifiers.calls.hosts import host_use, tidy_url
from tiergate_classifiers.calls.names import fold_key
from tiergate_classifiers.calls.paths import file_url_path, home_of, normalise
from tiergate_classifiers.calls.services.stores import Store
from tiergate_classifiers.calls.sql import read_sql
from tiergate_classifiers.calls.sql_allowance import SqlAllowance

_LONGEST_PATH = 4096
# OpenAI's built-in calls, and Claude Code's Monitor, keep their arguments one level down.
_ENVELOPES = ("action", "operation", "ws")


class Call:
    """Keys are given as `fold_key` spells them. A null counts as a missing argument."""

    def __init__(self, tool: str, arguments: Mapping[str, object], workdir: str | None) -> None:
        self.tool = tool
        self.arguments = arguments
        self.facts = Facts()
        self.home = home_of(workdir)
        self.cwd = None if workdir is None else normalise(workdir, None, self.home)
        self.store = Store()  # what its SQL works on
        self._values: dict[str, list[object]] = {}
        self._effects: set[tuple[EffectKind, str]] = set()
        self._sql_allowance = SqlAllowance()
        self._gather(arguments)
        for envelope in self.values(_ENVELOPES):
            if isinstance(envelope, Mapping):
                self._gather(envelope)

    def has(self, keys: Sequence[str]) -> bool:
        return any(key in self._values for key in keys)

    def values(self, keys: Sequence[str]) -> list[object]:
        """Every value under these keys: a backend that ignores case may act on any of them."""
        return [value for key in keys for value in self._values.get(key, ())]

    def texts(self, keys: Sequence[str], *, required: bool = False, lists: bool = False) -> list[str]:
        """The text under these keys. Anything else makes the call unreadable, but text inside it is still judged."""
        if required and not self.has(keys):
            self.effect("unreadable", f"{self.tool} lacks the argument {keys[0]}")
        found = []
        for key in keys:
            for value in self._values.get(key, ()):
                items = value if isinstance(value, list) else [value]
                strings = [item for item in items if isinstance(item, str)]
                if len(strings) < len(items) or (items is value and not lists):
                    self.effect("unreadable", f"the argument {key} of {self.tool} is not text")
                found += strings
        return found

    def leaves(self) -> Iterator[tuple[str, str]]:
        """Every string at any depth, with the nearest key above it."""
        pending: list[tuple[str, object]] = [("", self.arguments)]
        while pending:
            key, value = pending.pop()
            if isinstance(value, str):
                yield key, value
            elif isinstance(value, Mapping):
                pending += reversed(list(value.items()))
            elif isinstance(value, list):
                pending += [(key, item) for item in reversed(value)]

    def effect(self, kind: EffectKind, detail: str | None = None) -> None:
        """Add an effect, by default of the tool as a whole."""
        entry = (kind, self.tool if detail is None else detail)
        if entry not in self._effects:
            self._effects.add(entry)
            self.facts.effects.append(Effect(*entry))

    def locate(self, path: str) -> str | None:
        """The normalised path, or None for one that no system takes."""
        located = normalise(path, self.cwd, self.home)
        if len(located) <= _LONGEST_PATH:
            return located
        self.effect("unreadable", f"a path of more than {_LONGEST_PATH} characters")
        return None

    def path(self, path: str, access: Access, *, glob: bool = False, recursive: bool = False) -> None:
        # Some tools trim a path before they use it, and some do not.
        for spelling in dict.fromkeys((path, path.strip())):
            if (located := self.locate(spelling)) is not None:
                self.facts.paths.append(PathUse(located, access, glob, recursive))

    def url(self, url: str, access: Literal["fetch", "send"]) -> HostUse | None:
        """Add the host that the URL names and return it, or add the file that it names."""
        if (path := file_url_path(tidy_url(url).removeprefix("view-source:"))) is not None:
            self.path(path, "read" if access == "fetch" else "write")
            return None
        if (host := host_use(url, access)) is not None:
            self.facts.hosts.append(host)
        return host

    def sql(self, query: str, facts: Facts) -> None:
        read_sql(query, facts, self.cwd, self.home, self._sql_allowance, self.store)

    def adopt(self, guessed: Facts) -> None:
        """Add facts from text that may not be a command or a query at all, and so need not parse as one."""
        self.facts.paths += guessed.paths
        self.facts.hosts += guessed.hosts
        self.facts.packages += guessed.packages
        self.facts.commands += guessed.commands
        self.facts.written += guessed.written
        self.facts.edits += guessed.edits
        self.facts.transfers += guessed.transfers
        self.facts.restricted += guessed.restricted
        self.facts.secrets += guessed.secrets
        self.facts.effects += [effect for effect in guessed.effects if effect.kind != "unreadable"]

    def _gather(self, arguments: Mapping[str, object]) -> None:
        for key, value in arguments.items():
            if value is not None:
                self._values.setdefault(fold_key(key), []).append(value)
