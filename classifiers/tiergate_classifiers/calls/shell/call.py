"""One program about to run, and the ways to say what it does."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal, Protocol

from tiergate_classifiers.calls.facts import Access, Effect, EffectKind, HostUse, PathUse
from tiergate_classifiers.calls.hosts import host_use, is_loopback
from tiergate_classifiers.calls.paths import file_url_path
from tiergate_classifiers.calls.protected import protection
from tiergate_classifiers.calls.pushes import ANY
from tiergate_classifiers.calls.services.http import upload
from tiergate_classifiers.calls.services.stores import Store
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.report import Report
from tiergate_classifiers.calls.shell.state import State, distinct
from tiergate_classifiers.calls.shell.table import Program
from tiergate_classifiers.calls.sql import read_sql

_SOCKET = re.compile(r"/dev/(?:tcp|udp)/([^/]+)/(.*)")
_AUTHORITY = re.compile(rf"(?:[\w+.-]+://)?(?:[^/?#]*@)?([^/?#:{marks.QUESTION}]*)(:[^/?#]*)?")
# On another machine, these mean that it is being changed.
_CHANGES: frozenset[EffectKind] = frozenset(["opaque", "change", "discard"])
_ANY_STORE = Store()
_ANY_DESTINATION = {"remote": ANY, "branch": ANY}


class Runner(Protocol):
    """Follows the commands that a program starts, and returns what they print."""

    def program(self, call: Call) -> str: ...

    def script(self, source: str, call: Call) -> str: ...

    def entry(self, name: str) -> Program | None: ...


@dataclass(slots=True)
class Call:
    words: list[str]
    stdin: str | None
    state: State
    report: Report
    runner: Runner
    detail: str
    remote: bool = False
    store: Store = _ANY_STORE  # what its SQL, or its `drop` or `destroy`, works on

    def run(self, words: list[str], stdin: str | None = None) -> str:
        if not words:
            return ""
        stdin = self.stdin if stdin is None else stdin
        detail = marks.shown(" ".join(words))
        return self.runner.program(Call(words, stdin, self.state, self.report, self.runner, detail, self.remote))

    def script(self, source: str) -> str:
        return self.runner.script(source, self)

    def effect(self, kind: EffectKind, **attributes: str) -> None:
        if (kind == "drop" or kind == "destroy") and (self.remote or not attributes):
            store = self._reached()
            # Test data may go, but what a tool takes for it is not seen.
            self.add(Effect("opaque", self.detail) if store.place == "scratch" else store.loss(kind, self.detail))
            return
        self.report.effect(kind, self.detail, attributes or (_ANY_DESTINATION if kind == "push" else {}))
        if self.remote and kind in _CHANGES:
            self.effect("deploy")

    def add(self, effect: Effect) -> None:
        self.report.effect(effect.kind, effect.detail, effect.attributes)

    def _reached(self) -> Store:
        """What is local to another machine is remote to this one."""
        return self.store._replace(place="remote") if self.remote else self.store

    def unknown_code(self, text: str) -> None:
        self.effect("run_download" if marks.DOWNLOAD in text else "unknown_program")

    def enter(self, folder: str) -> None:
        self.state = State(self.report.locate(folder, self.state), self.state.variables)

    def content(self, word: str) -> str | None:
        if word in ("-", "/dev/stdin", "/dev/fd/0"):
            return self.stdin
        return self.report.content(word, self.state)

    def use(self, word: str, access: Access, recursive: bool = False) -> None:
        if word in ("", "-") or (self.report.searching and marks.is_unknown(word[0]) and access != "read"):
            return
        if socket := _SOCKET.fullmatch(word):
            self.contact(f"{socket[1]}:{socket[2]}", "send" if access == "write" else "fetch")
            return
        paths = self.report.locate(word, self.state)
        if marks.is_unknown(word[0]) and word[1:].startswith("/.."):  # normalising would drop the unknown part
            paths = distinct([*paths, *self.report.locate(marks.UNKNOWN, self.state)])
        for path in paths:
            self.report.use(path, access, recursive, self.detail)
        if self.remote and access in ("write", "delete") and not word.startswith("/dev/"):
            self.effect("deploy")

    def is_protected(self, word: str) -> bool:
        paths = self.report.locate(word, self.state)
        return any(protection(PathUse(marks.shown(path), "read", marks.is_pattern(path))) for path in paths)

    def delete(self, word: str, recursive: bool = False) -> None:
        self.use(word, "delete", recursive)
        if marks.is_unknown(word) or any(map(marks.is_unknown, self.report.locate(word, self.state))):
            self.effect("unknown_target")

    def contact(self, address: str, access: Literal["fetch", "send"], uploads: bool = True) -> None:
        """Record contact with a URL or host. Sending anywhere but to loopback is an upload."""
        if path := file_url_path(address):
            self.use(path, "write" if access == "send" else "read")
            return
        use = host_of(address, access)
        if self.report.is_new(use):
            self.report.facts.hosts.append(use)
        if access == "send" and uploads and not is_loopback(use.host):
            self.add(upload(use.host, self.detail))

    def sql(self, query: str) -> None:
        report = self.report
        for cwd in self.state.cwds:
            report.spend(4 * len(query))
            if report.is_new(("sql", query, cwd, store := self._reached())):
                read_sql(marks.shown(query), report.facts, marks.shown(cwd), report.home, report.sql_allowance, store)

    def install(self, package: str) -> None:
        if self.report.is_new(("package", package)):
            self.report.facts.packages.append(package)
        if self.remote:
            self.effect("deploy")


def host_of(address: str, access: Literal["fetch", "send"]) -> HostUse:
    if not address.isascii() and (match := _AUTHORITY.match(address)):
        if marks.BRACKET not in match[1] and marks.is_pattern(match[1]):
            return HostUse("*", access)
        if match[2] and marks.BRACKET not in match[1] and marks.is_pattern(match[2]):
            address = address[: match.start(2)]
    return host_use(marks.shown(address), access) or HostUse("*", access)
