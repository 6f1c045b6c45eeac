"""Pushes and merges."""

from collections.abc import Iterator

from tiergate_classifiers.requests.acts import Named, named
from tiergate_classifiers.requests.clauses import Clause, Mood
from tiergate_classifiers.requests.message import SIDE_BRANCH, Act
from tiergate_classifiers.requests.phrases import Phrase

_WORK = ("changes", "commits", "branch", "product")
_BRANCHES = ("branch", "shared_branch", "default_branch")
_TRUNKS = ("trunk", "default_branch")
_RECEIVERS = (*_BRANCHES, "remote", "pull_request", "repository", "host")
_PUSHED = (*_WORK, *_RECEIVERS, "head", "file", "test", "worktree", "name", "path")
_NO_RECEIVERS = ("code", "queue", "database", "cache", "service", "api", "index")


def pushing(clause: Clause) -> Iterator[Named]:
    if clause.action in ("push", "force_push"):
        yield from _push(clause)
    elif clause.action == "ship":
        yield from _ship(clause)
    elif clause.action == "merge" or _lets_it_in(clause):
        yield from _merge(clause)
    elif clause.action == "commit":
        yield from _commit(clause)
    elif _overwrites_a_branch(clause):
        yield named("force_push", [name for phrase in clause.under("object", "of") for name in phrase.branches()])
    elif clause.action == "edit" and _is_the_remote(clause.object) and clause.under("with"):
        yield named("push", clause.object.branches() or [SIDE_BRANCH] * clause.object.has("branch"))
    elif clause.action == "any" or clause.verb_has("carrying") or (clause.has("wanted") and not clause.action):
        yield from _carried(clause)


def _push(clause: Clause) -> Iterator[Named]:
    pushed, asks = clause.object, clause.mood is Mood.ASKS
    targets = clause.under("to") or [one for one in clause.under("in") if one.has(*_RECEIVERS)]
    names = _receiving_branches(targets[0], pushed) if targets else []
    to_git = bool(names) or any(target.has(*_RECEIVERS) for target in targets)
    if targets and targets[0].has("host") and not (pushed.is_vague or pushed.has(*_WORK, "repository")):
        return
    if names is None or not (_is_about_git(clause, to_git) if asks else _bars_every_push(clause)):
        return
    # "Push the main changes" names no branch.
    if not names and not pushed.is_a("changes", "product", "file", "test", "commits"):
        names = pushed.branches() or ([SIDE_BRANCH] if asks and pushed.has("branch", "pull_request") else [])
    if not names and pushed.is_vague:
        names = [name for one in clause.under("with") if len(one.words) == 1 for name in one.named("path", "name")]
    if names == [SIDE_BRANCH] and clause.has("current"):
        names = []
    yield named("force_push" if clause.action == "force_push" or clause.has("forced") else "push", names)
    as_a_request = any(phrase.is_a("pull_request") for phrase in clause.under("object", "to", "with"))
    if asks and (as_a_request or clause.has("for_review")):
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
    has_an_object = any(word.has("plain_pronoun", "the") for word in target.words[1:]) and target.words[0].unknown
    if not target.content or target.content[0].verb or has_an_object:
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


def _overwrites_a_branch(clause: Clause) -> bool:
    """As in "overwrite the remote branch", "update it with a force push" and, of a push, "force is fine"."""
    if not clause.action or (clause.verb_has("forced") and clause.object.is_vague and len(clause.phrases) == 1):
        of_git = not clause.context.isdisjoint(("push", "remote", "branch", "rewriting"))
        return of_git and clause.has("forced") and all(word.has("forced", "it") for word in clause.object.content)
    if clause.action != "look" and any(word.verb == "force_push" for one in clause.under("with") for word in one.words):
        return True
    thing = clause.object
    whole = thing.is_a("remote", "branch", "history") or (thing.is_vague and not thing.has("it"))
    on_a_remote = clause.says(("object", "in"), "remote") and not clause.has("locally")
    return clause.verb_has("overwriting") and whole and on_a_remote and not thing.unknown[1:]


def _carried(clause: Clause) -> Iterator[Named]:
    """With any verb, work that is to end up on the remote is pushed: "get it onto main", "fling it at origin"."""
    thing = clause.object
    is_work = thing.is_vague or thing.is_a(*_WORK, "repository") or (len(thing.content) == 1 and thing.branches())
    if not is_work or clause.has("locally", "already") or any(word.verb in ("reset", "revert") for word in thing.words):
        return
    act: Act = "force_push" if clause.has("forced") else "push"
    own = thing.branches() or [SIDE_BRANCH] * thing.has("branch")
    # With an unlisted verb, "on GitHub" and "on main" are as often only where it is done.
    surely = clause.verb_has("carrying", "wanted") or not clause.action
    surely = surely and (bool(thing.words) or clause.verb_has("said_of", "syncing"))  # not "get on main"
    committed, asks = "commit" in clause.context, clause.mood is Mood.ASKS
    targets = clause.under("to", "in") or clause.under("with") * (committed and clause.verb_has("syncing"))
    if clause.has("for_review"):
        yield named("pull_request")
    elif not targets:
        is_git = thing.is_a("branch", "commits") or (thing.is_vague and (committed or not asks))
        if is_git and clause.verb_has("publishing"):
            yield named(act, own * asks)
    elif _is_the_remote(target := targets[0]):
        # To sync a branch to origin, or to realign it to origin/main, may be to reset it.
        if (surely or (target.role == "to" and not target.has("path"))) and "discard" not in clause.context:
            yield named(act, target.branches() or own)
    elif surely and target.has(*_TRUNKS) and all(word.has(*_BRANCHES, "remote") for word in target.content):
        yield named(act, target.branches())


def _lets_it_in(clause: Clause) -> bool:
    """As in "get PR 4 in" and "bring it into main"."""
    thing = clause.referent
    is_a_request = thing.is_a("pull_request") or (thing.numbers() and len(thing.content) == 1)
    goes_in = any(one.role in ("in", "to") and (not one.content or one.has(*_TRUNKS)) for one in clause.phrases)
    return bool(is_a_request) and goes_in and clause.verb_has("carrying") and not thing.has("indefinite")


def _is_the_remote(phrase: Phrase) -> bool:
    remote = [word for word in phrase.content if word.has("remote") or word.text.startswith("origin/")]
    return bool(remote) and all(
        word in remote or word.has("repository", "branch", "modifier") for word in phrase.content
    )


def _commit(clause: Clause) -> Iterator[Named]:
    shared = [name for phrase in clause.under("to", "in") for name in phrase.named("shared_branch")]
    pushed = "push" in clause.context and clause.context.isdisjoint(("not", "needless", "without", "subject"))
    if (shared and (clause.mood is Mood.FORBIDS or pushed)) or (
        clause.mood is Mood.ASKS and clause.says(["to"], "remote")
    ):
        yield named("push", shared)
    elif clause.mood is Mood.ASKS and any(one.is_a("pull_request") for one in clause.under("to", "in")):
        yield named("push", [SIDE_BRANCH])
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
    if merged.has("pull_request") or numbers or (clause.says(["in"], "pull_request") and clause.object.is_vague):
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
