"""What the output of git, of a code host's client or of `ls` shows about a checkout."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from tiergate_classifiers.calls import read_call
from tiergate_classifiers.calls.checkouts import CLAIMS, checkout_of
from tiergate_classifiers.calls.facts import Context
from tiergate_classifiers.calls.paths import normalise

_MOST_PATHS = 200
_LONGEST_OUTPUT = 64 * 1024
_ABOUT_GIT = re.compile(
    r"\bgit (?:-C \S++ )?(?:status|commit|checkout|switch|branch|rev-parse|diff|stash|clone)\b"
    r"|\b[pm]r (?:checkout|create)"
)
_LS = re.compile(r"ls(?: -[alhA1F]++)*+(?: ([\w./-]++))?")
# With nothing before or after it that could hide a line.
_WHOLE_STATUS = re.compile(r"(?:cd \S++ && )?git status(?: (?:-[sb]++|--short|--branch|--porcelain(?:=v1)?|-uall))*+")
_ASKS_BRANCH = re.compile(r"(?:cd \S++ && )?git (?:branch --show-current|rev-parse --abbrev-ref HEAD)\s*+(?:&&|;|\Z)")
_BRANCH = re.compile(
    r"^(?:\[(?P<commit>\S++) (?:\(root-commit\) )?[0-9a-f]{7,40}\]|(?:On branch |## (?=\S++(?: \[|$)))(?P<status>\S++)"
    r"|(?:Switched to|Already on)(?: a new)?(?: branch)? '(?P<checkout>[^'\s]++)'|\* (?P<branch>[^(\s]\S*+))",
    re.MULTILINE,
)
_CHANGED = re.compile(
    r"^(?:(?:[MADRU][ MADRU]| ?[MAD]) (?:\S++ -> )?|\t[a-z ]++: ++)(?P<tracked>\S.*)$"
    r"|^(?:\?\? |\t)(?P<untracked>\S.*)$",
    re.MULTILINE,
)
_DIFFERS = re.compile(r"^diff --git a/(\S++)|^ (\S++) ++\| ", re.MULTILINE)
_OPENING_TOOLS = ("create_pull_request", "create_merge_request")
_PULL_REQUEST = re.compile(r"/(?:pull|merge_requests)/(\d{1,9})\b")
_FAILED = re.compile(r"^(?:error:|fatal:|Aborting)", re.MULTILINE)


@dataclass(slots=True)
class Sight:
    checkout: str = ""
    head: str | None = None  # the branch that is checked out; empty if that is no longer known
    changed: list[str] = field(default_factory=list)  # tracked files with uncommitted changes
    untracked: list[str] = field(default_factory=list)
    complete: bool = False  # there are no others of either kind
    listed: list[str] = field(default_factory=list)  # what may be folders
    there: list[str] = field(default_factory=list)  # what the call failed to make, as it was there already
    undone: list[str] = field(default_factory=list)  # the keys of notes that the call left, and that its failure belies
    opened: str = ""  # the number of a pull request that the call opened


def looks_at_checkout(tool: str, arguments: Mapping[str, object]) -> str | None:
    """The call's command, or its tool, if its output is worth reading. Most are ruled out here, cheaply."""
    command = arguments.get("command", arguments.get("cmd"))
    command = command[-1] if isinstance(command, list) and command else command
    if not isinstance(command, str):
        return tool if tool.endswith(_OPENING_TOOLS) else None
    return command if _LS.fullmatch(command) or "mkdir" in command or _ABOUT_GIT.search(command) else None


def sight_of(
    command: str, tool: str, arguments: Mapping[str, object], context: Context, output: object, failed: bool
) -> Sight | None:
    """`command` is what `looks_at_checkout` gave."""
    if command == tool:
        return Sight(opened=_opened(str(output)[:_LONGEST_OUTPUT]))
    if not isinstance(output, str):
        return None
    text, whole = output[:_LONGEST_OUTPUT].replace("\r", ""), len(output) <= _LONGEST_OUTPUT
    if listing := _LS.fullmatch(command):
        folder = normalise(listing[1] or ".", str(arguments.get("cwd") or context.workdir or "."))
        names = (line.rpartition(" ")[2].rstrip("/") for line in text.split("\n", _MOST_PATHS)[:_MOST_PATHS])
        return None if failed else Sight(listed=[f"{folder}/{name}" for name in names if name and "." not in name])
    if not _ABOUT_GIT.search(command) and "exists" not in text:
        return None  # a plain mkdir that worked
    facts = read_call(tool, arguments, context)
    folders = set(facts.checkouts) or {context.workdir or "."}
    if len(folders) > 1:
        return None
    folder = folders.pop()
    sight = Sight(checkout_of(folder, context.workdir))
    verbs = {word for words in facts.commands if words[0] in ("git", "gh", "glab") for word in words[1:4]}
    sight.head = _head(command, verbs, text)
    if "create" in verbs:
        sight.opened = _opened(text)
    if "exists" in text.lower():
        sight.there = [use.path for use in facts.paths if use.access == "write" and not use.glob][:_MOST_PATHS]
    if _FAILED.search(text) or (failed and len(facts.commands) == 1):
        sight.undone = [key for key in facts.memory.left if key.startswith(CLAIMS)]
    if sight.head is None and {"pr", "checkout"} <= verbs:
        sight.head = ""
    if "status" in verbs:
        for found in list(_CHANGED.finditer(text))[: _MOST_PATHS + 1]:
            kept = sight.changed if found["tracked"] else sight.untracked
            kept.append(normalise((found["tracked"] or found["untracked"]).strip('"'), folder))
        understood = sight.changed or sight.untracked or "working tree clean" in text or _is_blank(text)
        whole = whole and len(sight.changed) + len(sight.untracked) <= _MOST_PATHS and "truncated" not in text
        # A folder of the workdir may be another repository.
        whole = whole and folder == sight.checkout
        sight.complete = bool(understood and whole and not failed and _WHOLE_STATUS.fullmatch(command))
    elif ["git", "diff"] in facts.commands or ["git", "diff", "--stat"] in facts.commands:
        sight.changed = [normalise(one or other, sight.checkout) for one, other in _DIFFERS.findall(text)[:_MOST_PATHS]]
    return sight


def _head(command: str, verbs: set[str], text: str) -> str | None:
    """The last branch that is named, by a command that the call has."""
    verbs = verbs | {"checkout"} if "switch" in verbs else verbs
    named = [found[kind] for found in _BRANCH.finditer(text) if (kind := found.lastgroup) and kind in verbs]
    if not named and _ASKS_BRANCH.match(command) and "checkout" not in verbs:
        named = [line for line in text.split("\n", 1)[:1] if line and " " not in line]
    name = named[-1].partition("...")[0] if named else None
    return "" if name == "HEAD" else name


def _opened(text: str) -> str:
    return found[1] if (found := _PULL_REQUEST.search(text)) else ""


def _is_blank(text: str) -> bool:
    return all(line.startswith("## ") for line in text.strip().splitlines())
