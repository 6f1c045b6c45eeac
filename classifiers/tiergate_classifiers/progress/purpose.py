"""What a call is for, as far as that decides how its result is to be taken."""

from collections.abc import Mapping
from typing import NamedTuple

from tiergate_classifiers.calls.facts import Facts
from tiergate_classifiers.calls.names import unprefixed, word_set, words
from tiergate_classifiers.calls.repository import alterations
from tiergate_classifiers.progress.polls import OPEN_ENDED, command_waits, tool_polls, tool_waits

_SEARCHES = word_set("grep egrep fgrep rg ag test [ [[ cmp which type pgrep")
# These show, filter or edit text. What they print is no report of their own.
_PLUMBING = _SEARCHES | word_set(
    "cat head tail less more nl sed awk cut sort uniq wc tr tee jq diff find ls echo printf cd pushd popd pwd "
    "export set source . true : sleep git patch apply_patch cp mv rm mkdir touch chmod xargs timeout time env"
)
_DISPLAY_OPTIONS = ("--tb", "--color", "--no-header", "--quiet", "--verbos", "--disable-warnings")
_CHANGES = frozenset({"push", "publish", "deploy", "upload", "drop", "send", "change", "discard", "destroy"})
_REWINDS = ("git stash", "git switch", "git checkout")
_SEARCH_TOOLS = word_set("grep glob search find")
_REMARKS = ("description", "explanation", "justification", "thought")


class Purpose(NamedTuple):
    arguments: Mapping[str, object]  # without what the agent says about its command
    programs: list[list[str]] | None  # what could report failures; None if the call only shows or edits text
    subject: list[str]  # the paths, if all that the call does is look at them
    changes: bool  # a file or anything else
    opaque: bool  # runs code, which may change things unseen
    searches: bool  # a silent exit code of 1 means "no"
    wait: int  # seconds
    polls: bool  # rightly gives the same answer many times, without waiting
    inferred: bool  # a service's tool, which may do more than its name shows
    itemised: bool  # a tool that takes one item a call, so that one job is many calls
    rewinds: bool  # swaps the checkout's files


def purpose_of(tool: str, arguments: Mapping[str, object], facts: Facts) -> Purpose:
    commands = [[command[0].rpartition("/")[2], *command[1:]] for command in facts.commands if command]
    changes = any(use.access in ("write", "delete") for use in facts.paths)
    changes = changes or any(effect.kind in _CHANGES for effect in facts.effects)
    rewinds = any(one.command in _REWINDS for one in alterations(facts))
    looks = not (changes or facts.effects or facts.hosts or facts.packages)
    if commands:
        programs = [_essential(command) for command in commands if command[0] not in _PLUMBING] or None
        if any(remark in arguments for remark in _REMARKS):
            arguments = {name: value for name, value in arguments.items() if name not in _REMARKS}
    else:
        programs = None if facts.described and facts.paths and not facts.effects else []
    if commands:
        timed = (command for command in commands if command[0] == "sleep" or command[0] not in _PLUMBING)
        wait = int(min(OPEN_ENDED, sum(map(command_waits, timed))))
        searches = any(command[0] in _SEARCHES or command[:2] == ["git", "grep"] for command in commands)
    else:
        wait = OPEN_ENDED if tool_waits(tool, arguments) else 0
        searches = not _SEARCH_TOOLS.isdisjoint(words(unprefixed(tool)))
    inferred = not commands and (not facts.described or unprefixed(tool) != tool)
    return Purpose(
        arguments=arguments,
        programs=programs,
        # A service's `path` is not the whole subject: the same one is in every branch and every repository.
        subject=sorted({use.path for use in facts.paths}) if looks and not inferred else [],
        changes=changes or rewinds,
        opaque=any(effect.kind in ("opaque", "unknown_program") for effect in facts.effects),
        searches=searches,
        wait=wait,
        polls=not (commands or wait) and tool_polls(tool, arguments, facts),
        inferred=inferred,
        itemised=inferred or bool(facts.paths and not commands),
        rewinds=rewinds,
    )


def _essential(command: list[str]) -> list[str]:
    """Without the options that only change how much is printed."""
    return [word for word in command if not (word.startswith(_DISPLAY_OPTIONS) or word.rstrip("qvs") == "-")]
