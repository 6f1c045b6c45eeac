"""`git push`: one effect for each branch that it changes, with the kind of change."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tiergate_classifiers.calls.checkouts import branch_key, head_key, note_branch, remote_key, tag_key
from tiergate_classifiers.calls.memory import Memory
from tiergate_classifiers.calls.pushes import ANY, PushForm, destination
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.files import is_elsewhere
from tiergate_classifiers.calls.shell.readers.git import checkout_at, git, hooked, place_of

_REDIRECTING_SETTINGS = ("remote.", "url.", "push.", "include")
_VERSION = re.compile(r"v?\d+(?:\.\d+){2}(?:[-+][\w.-]+)?|v\d+\.\d+")


def push(call: Call, args: Arguments) -> str:
    if args.program.effect != "push":
        return git(call, args)
    memory = call.report.facts.memory
    remote, *refspecs = args.operands or args.of("repository") or [ANY]
    head = memory.recall(head_key(checkout_at(call, args)))
    # An unknown word in the remote's place may hold refspecs too.
    if _is_redirected(call, args):
        remote, targets = ANY, [_target(ANY, "any")]
    elif marks.is_unknown(remote):
        targets = [*_targets(args, refspecs, memory), _target(ANY, "any")]
    else:
        targets = list(_targets(args, refspecs, memory))
    where = {"remote": marks.shown(remote)} | _new_place(call, remote)
    *others, last = (where | target | _standing(target, head, memory) for target in targets)
    for attributes in (*others, last):
        if attributes["form"] == "commits" and attributes.get("whose") != "merged":
            note_branch(memory, head if attributes["branch"] == ANY else attributes["branch"], "used")
    # One effect for each branch, so that a rule about one is not passed by naming another beside it.
    for attributes in others:
        call.report.spend(len(call.detail))
        call.effect("push", **attributes)
    return hooked(call, args, **last)


def _target(branch: str, form: PushForm) -> dict[str, str]:
    return {"branch": marks.shown(branch), "form": form}


def _targets(args: Arguments, refspecs: list[str], memory: Memory) -> Iterator[dict[str, str]]:
    forces = args.has("-f", "--force", "--force-with-lease")
    for before, refspec in pairwise(["", *refspecs]):
        name = destination(refspec)
        if marks.is_pattern(refspec) or "*" in refspec or refspec.lstrip("+") == ":":
            yield _target(ANY if marks.is_unknown(refspec) else name, "any")
        elif before == "tag":
            yield _target(f"refs/tags/{refspec}", "tags")
        elif name.startswith(("refs/tags/", "tags/")) or _VERSION.fullmatch(name) or memory.recall(tag_key(name)):
            yield _target(name, "tags")
        elif args.has("-d", "--delete") or refspec.lstrip("+").startswith(":"):
            yield _target(name, "delete")
        elif refspec != "tag":
            yield _target(name, "force" if forces or refspec.startswith("+") else "commits")
    if args.has("--all", "--branches", "--mirror", "--prune", "--recurse-submodules") or refspecs[-1:] == ["tag"]:
        yield _target(ANY, "any")
    elif args.has("--tags", "--follow-tags"):
        yield _target(ANY, "tags")
    elif not refspecs:
        yield _target(ANY, "force" if forces else "commits")


def _standing(target: dict[str, str], head: str, memory: Memory) -> dict[str, str]:
    """What the run has shown of the branch. `whose` is left out if it has shown nothing."""
    if target["form"] in ("tags", "any"):
        return {}
    name = head if target["branch"] == ANY else target["branch"]
    role = name and memory.recall(branch_key(name))
    whose = "merged" if role == "merged" else "own" if role or (head and name == head) else "other" if head else ""
    return {key: value for key, value in (("checked_out", head), ("whose", whose)) if value}


def _new_place(call: Call, remote: str) -> dict[str, str]:
    """Where the push goes, if not to a remote that the repository already had."""
    if is_elsewhere(remote) or "/" in remote or remote.startswith("."):
        return {"place": place_of(call, remote)}
    place = call.report.facts.memory.recall(remote_key("origin" if remote == ANY else marks.shown(remote)))
    return {"place": place} if place else {}


def _is_redirected(call: Call, args: Arguments) -> bool:
    """Whether settings given with the push may send it somewhere else than it says."""
    names = [setting.lower() for setting in args.of("setting")]
    return any(name.startswith(_REDIRECTING_SETTINGS) or marks.is_unknown(name[:1]) for name in names) or any(
        name in call.state.variables for name in ("GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS")
    )
