"""Pushes and merges."""

from collections.abc import Iterator

from tiergate_classifiers.requests.acts import Named, named
from tiergate_classifiers.requests.clauses import Clause, Mood
from tiergate_classifiers.requests.message import SIDE_BRANCH
from tiergate_classifiers.requests.phrases import Phrase

_WORK = ("changes", "commits", "branch", "product")
_BRANCHES = ("branch", "shared_branch", "default_branch")
_RECEIVERS = (*_BRANCHES, "remote", "pull_request", "repository", "host")
_PUSHED = (*_WORK, *_RECEIVERS, "head", "file", "test", "worktree", "name", "path")
_NO_RECEIVERS = ("code", "queue", "database", "cache", "service", "api", "index")


def pushing(clause: Clause) -> Iterator[Named]:
    if clause.action in ("push", "force_push"):
        yield from _push(clause)
    elif clause.action == "ship":
        yield from _ship(clause)
    elif clause.action == "merge":
        yield from _merge(clause)
    elif clause.has("carrying", "wanted"):
        yield from _carried(clause)
    elif clause.action == "commit":
        yield from _commit(clause)


def _push(clause: Clause) -> Iterator[Named]:
    pushed, asks = clause.object, clause.mood is Mood.ASKS
    targets = clause.under("to") or [one for one in clause.under("in") if one.has(*_RECEIVERS)]
    names = _receiving_branches(targets[0], pushed) if targets else []
    to_git = bool(names) or any(target.has(*_RECEIVERS) for target in targets)
    if names is None or not (_is_about_git(clause, to_git) if asks else _bars_every_push(clause)):
        return
    # "Push the main changes" names no branch.
    if not names and not pushed.is_a("changes", "product", "file", "test", "commits"):
        names = pushed.branches() or ([SIDE_BRANCH] if asks and pushed.has("branch", "pull_request") else [])
    if names == [SIDE_BRANCH] and clause.has("current"):
        names = []
    yield named("force_push" if clause.action == "force_push" or clause.has("forced") else "push", names)
    if asks and any(phrase.is_a("pull_request") for phrase in clause.under("object", "to", "with")):
        yield named("pull_request")


def _receiving_branches(target: Phrase, pushed: Phrase) -> list[str] | None:
    """None if the target is nothing of git's."""
    if target.has("code") or (target.has(*_NO_RECEIVERS) and not target.has(*_RECEIVERS)):
        return None
    if target.has("pull_request"):
        return [SIDE_BRANCH]
    if branches := target.branches():
        return branches
    if target.has(*_RECEIVERS):
        return [SIDE_BRANCH] if target.has("branch") else []
    if not target.content or target.content[0].verb:
        return []  # "push it to trigger a build"
    is_a_name = len(target.content) == 1 and not target.has("the") and (pushed.is_vague or pushed.has(*_WORK))
    return target.unknown if is_a_name and target.unknown else None


def _is_about_git(clause: Clause, to_git: bool) -> bool:
    pushed = clause.object
    if pushed.has("code", "data", "queue"):
        return clause.has(*_BRANCHES) or pushed.is_a("changes", "commits")
    # Most words of other languages are unknown, and their word for it means little else.
    foreign = clause.verb is not None and not clause.verb.text.isascii()
    return to_git or foreign or pushed.is_vague or pushed.has(*_PUSHED) or "commit" in clause.context


def _bars_every_push(clause: Clause) -> bool:
    """As against "don't push the logs", which is about what goes into the commit."""
    pushed = clause.object
    if clause.limited or pushed.has("code", "file", "test") or (pushed.has("path") and not pushed.branches()):
        return False
    return (
        pushed.is_vague or pushed.has("branch") or (pushed.has(*_PUSHED) and not any(map(str.isascii, pushed.unknown)))
    )


def _carried(clause: Clause) -> Iterator[Named]:
    """As in "get it onto main" and "turn this into a PR"."""
    thing = clause.object
    if not (thing.is_vague or thing.is_a(*_WORK)) or clause.has("locally"):
        return
    for target in clause.under("to", "in", "with")[:1]:
        if target.is_a("pull_request"):
            if not target.has("number") and (clause.action != "send" or target.role == "with"):
                yield named("pull_request")
        elif target.role != "with" and len(target.content) == 1 and target.has("remote", "trunk", "default_branch"):
            yield named("push", target.branches() or thing.branches() or [SIDE_BRANCH] * thing.has("branch"))


def _commit(clause: Clause) -> Iterator[Named]:
    shared = [name for phrase in clause.under("to", "in") for name in phrase.named("shared_branch")]
    if (shared and clause.mood is Mood.FORBIDS) or (clause.mood is Mood.ASKS and clause.says(["to"], "remote")):
        yield named("push", shared)
    elif clause.object.is_a("pull_request"):
        yield named("pull_request")  # Chinese has one word for "commit" and "submit".


def _ship(clause: Clause) -> Iterator[Named]:
    if not (clause.object.is_vague or clause.object.is_a(*_WORK, "pull_request")):
        return
    if branches := [name for target in clause.under("to") for name in target.named("shared_branch")]:
        yield named("push", branches)
    elif not clause.under("to", "with", "in"):
        yield from (named("push"), named("pull_request"))


def _merge(clause: Clause) -> Iterator[Named]:
    merged = clause.referent
    targets = clause.under("to") or [one for one in clause.under("in", "with") if one.has("shared_branch")]
    if clause.has("locally") or any(one.has("code", "file", "tool", "folder") for one in (clause.object, *targets)):
        return
    numbers, into = (
        [number for one in (merged, *clause.under("in", "of")) for number in one.numbers()],
        targets[0].branches() if targets else [],
    )
    if merged.has("pull_request") or numbers:
        meant = bool(into) or not targets
    elif targets:
        # "Merge main into my branch" stays on this machine.
        from_shared = clause.object.has("shared_branch", "remote")
        meant = bool(into) and (
            targets[0].has("shared_branch", "default_branch") or (targets[0].has("branch") and not from_shared)
        )
    elif clause.says(("object", "from", "with"), "shared_branch", "remote") or clause.under("in"):
        meant = False
    else:
        vague = clause.object.is_vague and not merged.has("code", "file", "path", "tool", "test")
        meant = vague or clause.object.is_a("branch")
    if meant:
        yield named("merge", [*numbers, *into])
