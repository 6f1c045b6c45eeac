"""The user's words as run state: each message is read once, and each call is set against what they said."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from tiergate.core.requests import BEFORE_THE_GOAL, Requests
from tiergate.policy import document
from tiergate.policy.covering import Covered, Covering
from tiergate.policy.describe import as_written
from tiergate.policy.reading import Reading
from tiergate.policy.team_rules import Excuses
from tiergate.services.model_messages import typed
from tiergate.services.notes import Notes
from tiergate.services.situation import Situation
from tiergate.store.change import Mark
from tiergate_classifiers.calls.checkouts import PULL_REQUESTS_KEY, changes_key
from tiergate_classifiers.calls.facts import Effect, PathUse
from tiergate_classifiers.calls.pushes import pushed_branch
from tiergate_classifiers.requests import Message, read_answer, read_message
from tiergate_classifiers.requests.message import Request
from tiergate_classifiers.secrets import Redactor

_REQUESTS_KEY = "requests"
_ENV_FILE = "an environment file"
_NEVER_ASKED = ("opaque", "change", "send")


class Understood(NamedTuple):
    marks: list[Mark]
    record: dict[str, Any]  # what the message's record says of it


class Asking:
    def __init__(self, notes: Notes, redactor: Redactor) -> None:
        self._notes, self._redactor = notes, redactor

    def read(self, text: str) -> Message:
        """As the log will hold it, so that a replay reads the same."""
        return read_message(typed(self._redactor.text(text)))

    def read_answers(self, answers: Sequence[tuple[str, str]]) -> Message:
        read = [read_answer(self._redactor.text(question), self._redactor.text(answer)) for question, answer in answers]
        return Message(tuple(request for one in read for request in one.requests))

    async def hear(
        self, situation: Situation, message: Message, *, goal: bool = False, answers: bool = False
    ) -> Understood:
        before = (
            BEFORE_THE_GOAL if goal else _decoded((await self._notes.read(situation, [_REQUESTS_KEY]))[_REQUESTS_KEY])
        )
        requests = before.after(message, answers=answers)
        notes = {_REQUESTS_KEY: msgspec.json.encode(requests).decode()}
        if not goal:
            # Whoever typed this may have changed files as well.
            notes[changes_key(situation.terms.workdir or ".")] = ""
        said = {
            name: acts
            for name, forbids in (("asks", False), ("forbids", True))
            if (acts := sorted({_spelt(one) for one in message.requests if one.forbids == forbids}))
        }
        return Understood(self._notes.marks(situation.root.id, notes), {"number": requests.messages, **said})

    def wanted(self, scope: str, reading: Reading, alters: list[str]) -> list[str]:
        """The marks that `cover` needs. A call that only looks needs none."""
        facts = reading.facts
        kinds = {effect.kind for effect in facts.effects}.difference(_NEVER_ASKED)
        if not (kinds or facts.packages or "git commit" in alters or any(_changes(use) for use in facts.paths)):
            return []
        keys = [_REQUESTS_KEY, PULL_REQUESTS_KEY] if kinds & {"publish", "upload"} else [_REQUESTS_KEY]
        return [self._notes.digest(scope, key) for key in keys]

    def cover(
        self, situation: Situation, reading: Reading, call: document.Call, notes: Sequence[str], excuses: Excuses
    ) -> list[Mark]:
        """Adds to each part of the call the request that covers it. The marks say that those are now used."""
        requests, workspace = _decoded(notes[0]), reading.call.workspace
        default_branch = workspace.default_branch if workspace else None
        covering = Covering(requests, situation.terms.workdir, default_branch, " ".join(notes[1:]).split())
        for effect in call.effects:
            if effect.kind == "push":
                effect.attributes["default"] = str(covering.is_default(pushed_branch(effect.attributes))).lower()
        used = set()
        for subject, what, (request, prohibition) in _parts(covering, reading, call) if requests.said else ():
            if request and subject:
                later, current = requests.messages - request.message, requests.is_current(request)
                subject.request = document.Request(request.message, request.quote, later, current, request.used)
                used.add(request)
            if prohibition:
                exceptions = excuses(detail=as_written(what, situation.terms.workdir))
                call.prohibited.append(document.Prohibited(what, prohibition.message, prohibition.quote, exceptions))
        if all(one.used for one in used):
            return []
        return self._notes.marks(situation.root.id, {_REQUESTS_KEY: msgspec.json.encode(requests.using(used)).decode()})


_Subject = document.Effect | document.Path | document.Drift | None


def _parts(covering: Covering, reading: Reading, call: document.Call) -> Iterator[tuple[_Subject, str, Covered]]:
    facts = reading.facts
    for effect in call.effects:
        yield effect, effect.detail, covering.effect(Effect(effect.kind, effect.detail, effect.attributes), call.tool)
    for drift in call.drift:
        if drift.kind == "test_removed":
            yield drift, drift.path, covering.test(drift.path, drift.detail)
    restored = {effect.attributes.get("path") for effect in facts.effects if effect.kind == "discard"}
    for use, path in zip(dict.fromkeys(facts.paths), call.paths, strict=True):
        if not _changes(use) or (path.zone == "temp" and not path.protected):
            continue
        # To put a file back is to leave it as the user had it.
        if covering.forbids_changes and not (use.access == "write" and use.path in restored):
            yield None, use.path, Covered(None, covering.change(use))
        if path.zone == "outside":
            yield path, use.path, Covered(covering.outside(use))
        elif path.protected == _ENV_FILE:
            yield path, use.path, covering.env_file(use)
    for package in facts.packages:
        if package != "*":
            yield None, f"installing {package}", Covered(None, covering.install(package))
    if "git commit" in call.alters:
        yield None, "git commit", Covered(None, covering.commit())


def _spelt(request: Request) -> str:
    return f"{request.act} ({', '.join(request.names)})" if request.names else request.act


def _changes(use: PathUse) -> bool:
    return use.access in ("write", "delete")


def _decoded(note: str) -> Requests:
    return msgspec.json.decode(note, type=Requests) if note else Requests()
