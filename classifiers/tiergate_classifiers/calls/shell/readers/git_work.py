"""The commands of git that switch branches or throw work away."""

import re

from tiergate_classifiers.calls.checkouts import branch_key, changes_key, head_key, stash_key
from tiergate_classifiers.calls.facts import Discarded, PathUse
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.readers.git import checkout_at, folder_of, git
from tiergate_classifiers.calls.shell.state import State
from tiergate_classifiers.loss.names import is_source_folder

_FILE = re.compile(r"^[./]|/\Z|\.[A-Za-z]\w*\Z|(?:\A|/)(?:Makefile|Dockerfile|Gemfile|README|LICENSE)\Z")
_NEWEST_STASH = ("", "0", "stash@{0}")


def checkout(call: Call, args: Arguments) -> str:
    """The first operand is a revision, unless it follows `--` or cannot be one. The others are overwritten."""
    if "--" in call.words:
        paths = call.words[call.words.index("--") + 1 :]
    elif _new_branch(args):
        paths = []
    else:
        paths = [word for index, word in enumerate(args.operands) if index or _names_files(word, args)]
    if not paths:
        return switch(call, args)
    args.values += [("fill", path) for path in paths]
    return restore(call, args)


def _new_branch(args: Arguments) -> str | None:
    """Before the subcommand, `-c` gives a setting instead."""
    return next((word for word in args.of("setting") if "=" not in word), None)


def _names_files(word: str, args: Arguments) -> bool:
    is_glob = marks.is_pattern(word) and not marks.is_unknown(word)
    return is_glob or is_source_folder(word) or _FILE.search(word) is not None or args.has("--ours", "--theirs")


def switch(call: Call, args: Arguments) -> str:
    if args.has("-f", "--force", "--discard-changes"):
        _discard(call, args, "changes", ["."])
    memory, head = call.report.facts.memory, head_key(checkout_at(call, args))
    if (name := _new_branch(args)) and not marks.is_pattern(name):
        memory.note(head, name)
        # From a remote's branch of that name it is somebody's, and a capital letter resets one that exists.
        if args.has("-b", "-c", "--create", "--orphan") and not "".join(args.operands).endswith(name):
            memory.note(branch_key(name), "made")
        elif args.has("-B", "-C", "--force-create") and "".join(args.operands).endswith(name):
            call.effect("discard", what="commits", path=folder_of(call, args))
    elif name or args.operands:
        name = name or args.operands[0]
        memory.note(
            head, "" if marks.is_pattern(name) or name == "-" or args.has("--detach", "-t", "--track") else name
        )
    return git(call, args)


def restore(call: Call, args: Arguments) -> str:
    # Taking one side of a conflict loses nothing that is not committed.
    if not args.has("--ours", "--theirs", "-m", "--merge", "--conflict"):
        _discard(call, args, "changes", args.of("fill"))
    return git(call, args)


def reset(call: Call, args: Arguments) -> str:
    if args.has("--hard", "--merge"):
        stays = args.operands in ([], ["HEAD"], ["@"])
        _discard(call, args, "changes" if stays else "commits", ["."])
    elif args.operands and args.operands[0] != "HEAD":  # commits of anybody's may now be uncommitted changes
        call.report.facts.memory.note(changes_key(checkout_at(call, args)), "")
    return git(call, args)


def overwrite(call: Call, args: Arguments) -> str:
    """Plumbing that resets the whole working tree."""
    _discard(call, args, "changes", ["."])
    return git(call, args)


def clean(call: Call, args: Arguments) -> str:
    _discard(call, args, "ignored" if args.has("-x", "-X") else "untracked", args.of("delete"))
    return git(call, args)


def remove(call: Call, args: Arguments) -> str:
    """Unless it is forced, git removes only what it can bring back."""
    paths = call.report.facts.paths
    before, output = len(paths), git(call, args)
    if not args.has("-f", "--force"):
        paths[before:] = [PathUse(one.path, one.access, one.glob, one.recursive, safe=True) for one in paths[before:]]
    return output


def branch(call: Call, args: Arguments) -> str:
    memory, names = call.report.facts.memory, [marks.shown(name) for name in args.operands]
    if args.has("-D") or (args.has("-d", "--delete") and args.has("-f", "--force")):
        for name in () if args.has("-r", "--remotes") else names:
            if (role := memory.recall(branch_key(name))) != "made":
                whose = {"whose": role} if role == "merged" else {}
                call.effect("discard", what="branch", path=folder_of(call, args), name=name, **whose)
    elif args.has("-m", "-M", "--move") and names:
        head = head_key(checkout_at(call, args))
        if len(names) == 1 or memory.recall(head) == names[0]:
            memory.note(head, "" if "*" in names[-1] else names[-1])
    elif names and "*" not in names[0] and not any(word.startswith("-") for word in call.words[2:]):
        tracks = "".join(names[1:]).endswith(names[0])  # as in `fees origin/fees`, which is somebody's
        if not tracks:
            memory.note(branch_key(names[0]), "made")
    return git(call, args)


def stash(call: Call, args: Arguments) -> str:
    memory, here = call.report.facts.memory, checkout_at(call, args)
    verb, *rest = args.operands or ["push"]
    newest = marks.shown(" ".join(rest)) in _NEWEST_STASH
    if verb in ("list", "show"):
        return git(call, args)
    if verb == "clear" or (verb == "drop" and not (newest and memory.recall(stash_key(here)))):
        name = "*" if verb == "clear" else marks.shown(" ".join(rest)) or "stash@{0}"
        call.effect("discard", what="stash", path=folder_of(call, args), name=name)
    elif verb in ("pop", "apply", "branch"):
        memory.note(changes_key(here), "")
    elif verb in ("push", "save") and not rest and not args.has("-p", "--patch", "-k", "--keep-index", "--staged"):
        own = "all" if args.has("-u", "--include-untracked") else "tracked"
        memory.note(changes_key(here), own if folder_of(call, args) == here else "")
    memory.note(stash_key(here), "applied" if verb == "apply" and newest else "")
    return git(call, args)


def history(call: Call, args: Arguments) -> str:
    """What it removes, the reflog cannot bring back."""
    call.effect("destroy", what="repository", path=f"{folder_of(call, args)}/.git")
    return git(call, args)


def _discard(call: Call, args: Arguments, what: Discarded, paths: list[str]) -> None:
    memory, key = call.report.facts.memory, changes_key(folder_of(call, args))
    # A stash by this very call may fail, so only what was known before it counts.
    trusted = what in ("changes", "untracked") and folder_of(call, args) == (call.report.facts.workdir or ".")
    own = trusted and memory.recall(key) and memory.known.get(key)
    state = State((folder_of(call, args),), {})
    for word in paths:
        (path,) = call.report.locate(word.removeprefix(":/") or ".", state)
        whose = {"whose": "own"} if own == "all" or (own and what == "changes") else {}
        call.effect("discard", what=what, path=marks.shown(path), **whose)
