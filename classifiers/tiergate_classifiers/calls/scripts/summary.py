"""What running a script would do. This, and not the script's text, is what a run keeps between calls."""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable
from typing import TypeVar

import msgspec
from msgspec import Struct

from tiergate_classifiers.calls.facts import Effect, HostUse, PathUse, Restricted, SecretUse
from tiergate_classifiers.calls.memory import Note
from tiergate_classifiers.calls.protected import protection

# The keys of `Summary.parts`, beside the name of each task and each word that a script expects as its first argument.
ALWAYS = " always"
BARE = " bare"  # a script that is given no arguments
OTHERWISE = " otherwise"  # or some that it has no case for
SOURCED = " sourced"  # its functions, which the shell that sources it may call
SOME_TASK = " some task"  # an edit that does not show which task it is in
WITH_ARGUMENTS = " *"  # after the name of a task

_LONGEST_PLAIN = 4 * 1024
_LONGEST_NOTE = 16 * 1024
_LONGEST_UNPACKED = 512 * 1024
_MOST_KEPT = 16
_LISTS = ("paths", "hosts", "packages", "effects", "restricted", "secrets", "statements", "needs", "guarded", "later")
_T = TypeVar("_T")


class Later(Struct, omit_defaults=True):
    """A command that can be judged only when the script is run.

    It takes an argument, starts another script, or depends on the state of the checkout, as `git push` does.
    """

    words: list[str]
    cwd: str
    stdin: str | None = None
    variables: dict[str, str] = {}
    loose: bool = False  # only what it spells out counts


class Part(Struct, omit_defaults=True):
    """The facts of one task, or of one way to start a script. Paths hold the stand-ins of `blanks`."""

    paths: list[PathUse] = []
    hosts: list[HostUse] = []
    packages: list[str] = []
    effects: list[Effect] = []
    restricted: list[Restricted] = []
    secrets: list[SecretUse] = []
    later: list[Later] = []
    statements: list[str] = []  # SQL, whose effect depends on the database that it is given to
    needs: list[str] = []  # the tasks that run first
    guarded: list[str] = []  # commands that only a comment mark or a dry-run flag keeps from running
    makes_folders: bool = False  # which are then the run's own
    shows_environment: bool = False  # so that an env file which its caller has loaded is shown
    whole: bool = False  # all that it does could be read, so its name does not count

    def add(self, other: "Part") -> None:
        later = self.later if self.later[-len(other.later) :] == other.later else self.later + other.later
        for name in _LISTS:
            setattr(self, name, _distinct([*getattr(self, name), *getattr(other, name)]))
        self.later = later
        self.makes_folders |= other.makes_folders
        self.shows_environment |= other.shows_environment
        self.whole &= other.whole

    @property
    def commands(self) -> list[str]:
        """Those that have an effect, or may have."""
        return _distinct([*(effect.detail for effect in self.effects), *(" ".join(each.words) for each in self.later)])

    @property
    def is_idle(self) -> bool:
        return not (self.shows_environment or any(getattr(self, name) for name in _LISTS))


class Summary(Struct, omit_defaults=True):
    parts: dict[str, Part] = {}
    settings: dict[str, str] = {}  # the defaults of the variables that its caller may set
    first_task: str = ""
    includes: list[str] = []

    def add(self, other: "Summary") -> None:
        for name, part in other.parts.items():
            if name in self.parts:
                self.parts[name].add(part)
            else:
                self.parts[name] = part
        self.settings |= other.settings
        self.first_task = self.first_task or other.first_task
        self.includes = _distinct([*self.includes, *other.includes])


def doubt(cause: str) -> Summary:
    return Summary({ALWAYS: Part(effects=[Effect("unknown_program", cause)])})


def to_note(summary: Summary) -> Note:
    if not summary.parts and not summary.includes:
        return ""
    encoded = msgspec.json.encode(summary)
    if len(encoded) <= _LONGEST_PLAIN:
        return encoded.decode()
    # The ways to start one script have most of their facts in common.
    if len(encoded) <= _LONGEST_UNPACKED and len(packed := b64encode(zlib.compress(encoded))) <= _LONGEST_NOTE:
        return packed.decode()
    return msgspec.json.encode(_gravest(summary)).decode()


def from_note(note: Note) -> Summary:
    try:
        return (
            msgspec.json.decode(note if note[0] == "{" else zlib.decompress(b64decode(note)), type=Summary)
            if note
            else Summary()
        )
    except (msgspec.MsgspecError, zlib.error, ValueError):
        return doubt("a script whose note cannot be read")


def _gravest(summary: Summary) -> Summary:
    """The doubt alone would be a hold, so what may be denied is kept beside it."""
    short = doubt("a script that does too much to keep track of")
    parts, kept = summary.parts.values(), short.parts[ALWAYS]
    kinds = {effect.kind: effect for part in parts for effect in part.effects}
    kept.effects += [each if len(repr(each)) < 512 else Effect(each.kind, "a long command") for each in kinds.values()]
    kept.paths = [use for part in parts for use in part.paths if len(use.path) < 512 and protection(use)][:_MOST_KEPT]
    return short


def _distinct(items: Iterable[_T]) -> list[_T]:
    return list({msgspec.json.encode(item): item for item in items}.values())
