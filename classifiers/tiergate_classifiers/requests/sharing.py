"""Acts on a code host, and sending data to a service."""

from collections.abc import Iterator

from tiergate_classifiers.requests.acts import Named, named
from tiergate_classifiers.requests.clauses import Clause, Mood
from tiergate_classifiers.requests.message import SIDE_BRANCH, Act
from tiergate_classifiers.requests.phrases import Phrase

_THREADS = ("pull_request", "issue")
_WRITING = ("create", "add", "edit", "send", "do")


def sharing(clause: Clause) -> Iterator[Named]:
    if not clause.action:
        yield from _without_a_verb(clause)
        return
    if _makes_a_repository(clause):
        yield named("repository")
    if _reruns(clause):
        yield named("rerun")
    yield from _on_a_code_host(clause)
    yield from _send(clause)


def review_round(numbers: list[str]) -> list[Named]:
    """What it takes to deal with a review."""
    return [named("comment", numbers), named("push", [SIDE_BRANCH]), named("pull_request", numbers)]


def _without_a_verb(clause: Clause) -> Iterator[Named]:
    """As in "pr pls", "commit, push, PR" and "no PR yet"."""
    words = [word for word in clause.object.content if not word.has("modifier", "it")]
    if len(words) != 1 or not words[0].has("pull_request") or clause.has("number", "is", "allowed", "plural"):
        return
    follows = clause.link != "start" and not clause.context.isdisjoint(("push", "commit"))
    alone = len(clause.phrases) == 1 and not clause.has("definite") and not clause.introduces
    if follows or alone or clause.under("to") or clause.mood is not Mood.ASKS:
        yield named("pull_request")


def _makes_a_repository(clause: Clause) -> bool:
    thing = clause.object
    if clause.action == "fork":
        return not thing.has("process", "code")
    if clause.action not in ("create", "send") or not thing.is_a("repository") or clause.has("locally"):
        return False
    plain = clause.action == "create" and not thing.has("it", "definite") and not clause.under("with", "in")
    return (
        clause.has("remote", "visibility")
        or "push" in clause.context
        or (plain and "local" not in thing.named("modifier"))
    )


def _reruns(clause: Clause) -> bool:
    if not (clause.action == "rerun" or (clause.action == "do" and clause.has("again"))):
        return False
    about = clause.earlier if clause.earlier and clause.object.is_vague else clause.object
    on_a_host = clause.says(("in", "of"), "pull_request", "check", "remote")
    return not about.has("code", "process") and (about.has("check") or on_a_host)


def _on_a_code_host(clause: Clause) -> Iterator[Named]:
    action = clause.action
    # "I'll open it myself" and "close it" are about what went before, but "update it" is most often about code.
    thing = clause.referent if action == "close" or clause.mood is not Mood.ASKS else clause.object
    threads = [one for one in clause.under("in", "to", "of") if one.has(*_THREADS, "number") and not one.has("code")]
    numbers = [number for phrase in (thing, *threads) for number in phrase.numbers()]
    if _is_about_a_review(clause, bool(threads)):
        yield from review_round(numbers) if clause.mood is Mood.ASKS else [named("comment", numbers)]
    elif action == "reply":
        if threads or thing.has(*_THREADS, "review", "comment", "number") or clause.says(["to"], "review", "comment"):
            yield named("comment", numbers)
    elif action not in (*_WRITING, "leave", "close", "work"):
        return
    elif action in ("add", "create") and any(
        phrase.is_a("issue") and not phrase.has("definite", "number") for phrase in clause.under("with")
    ):
        yield named("issue")  # "track it as an issue"
    elif any(phrase.is_a("comment") for phrase in (thing, *clause.under("with"))) and action != "work":
        in_code = clause.says(("object", "in", "to"), "code", "path", "file", "tool")
        posted = threads or thing.has(*_THREADS, "review") or (action in ("leave", "send") and not in_code)
        if posted and not clause.verb_has("drafting"):
            yield named("comment", numbers)
        if action == "close":
            yield from _opened_or_edited(clause, thing, [])
    elif action != "leave" and not (thing.has("tool", "file", "path") or clause.says(("to", "in"), "path", "code")):
        yield from _opened_or_edited(clause, thing, threads)


def _opened_or_edited(clause: Clause, thing: Phrase, threads: list[Phrase]) -> Iterator[Named]:
    action = clause.action
    # "Fix issue 4" and "use PR 4" change neither.
    only_uses = action in ("do", "work")
    if thing.has("code") and action != "edit" and not threads and not thing.has("number"):
        return
    if thing.has("pull_request"):
        whole = thing.is_a("pull_request") and not thing.has("number") and thing.content[-1].has("pull_request")
        only_drafts = clause.verb_has("drafting") and thing.has("about")
        if not (thing.has("review") or only_drafts or (only_uses and not whole)):
            yield named("pull_request", thing.numbers())
    elif _is_an_issue(thing, action):
        if not (only_uses or (action == "create" and thing.has("number"))):
            yield named("issue", thing.numbers())
    elif clause.mood is Mood.ASKS and not only_uses:
        for thread in threads:
            if act := _adds_to(thread, thing, action):
                yield named(act, thread.numbers())


def _is_an_issue(thing: Phrase, action: str) -> bool:
    if action == "create" and thing.has("bug"):
        return len(thing.content) == 1
    return (
        thing.is_a("issue") or (action == "close" and thing.has("number")) or (action == "edit" and thing.has("issue"))
    )


def _adds_to(thread: Phrase, thing: Phrase, action: str) -> Act | None:
    if action == "send" and thread.role != "of":
        return "comment"
    if thing.has("about") or thread.role == "to" or (action == "add" and thread.role == "in"):
        return "pull_request" if thread.has("pull_request") else "issue" if thread.has("issue") else None
    return None


def _is_about_a_review(clause: Clause, in_a_thread: bool) -> bool:
    action = clause.action
    thing = clause.referent if clause.object.content else next(iter(clause.under("to")), clause.object)
    if thing.has("code", "path", "skill", "tool"):
        return False
    if clause.verb_has("receiving"):
        return thing.has("review") and (thing.has("comment", "pull_request") or action == "add")
    if action not in ("address", "work"):
        return False
    by_reviewers = clause.says(("from", "of", "in", "with"), "review")
    if thing.has("comment"):
        return action == "address" or in_a_thread or by_reviewers or thing.has("review", "pull_request")
    # "Fix the nits", but not "build a feedback form".
    plain = action == "address" or all(word.has("review", "pull_request", "modifier", "all") for word in thing.content)
    return (thing.has("review") and plain) or (by_reviewers and in_a_thread)


def _send(clause: Clause) -> Iterator[Named]:
    action, thing = clause.action, clause.object
    sends = action in ("send", "call")
    if action not in (*_WRITING, "call", "reply", "close", "copy", "move") or thing.has("tool"):
        return
    # "Use Sentry" and "make the app post to Sentry" are about the code.
    if (action == "do" and not thing.is_a("api")) or (not sends and any(word.verb == "send" for word in thing.words)):
        return
    names = [
        name for phrase in clause.under("object", "to", "in", "with") for name in _receivers(phrase, action, sends)
    ]
    if names:
        yield named("send", names)
    elif action == "send" and clause.mood is Mood.FORBIDS and thing.has("everything") and len(clause.phrases) == 1:
        yield named("send")


def _receivers(phrase: Phrase, action: str, sends: bool) -> Iterator[str]:
    role = phrase.role
    if (role == "with" and not sends) or (phrase.has("code", "env", "path", "file") and not (sends and role == "to")):
        return
    made_there = phrase.is_a("issue", "comment", "api") or (action == "create" and phrase.is_a("service"))
    if role != "object" or sends or made_there:
        yield from phrase.named("service")
    if (sends and role != "with") or (action == "copy" and role == "to"):
        yield from phrase.named("host")
    lone = action == "send" and role == "to" and len(phrase.words) == 1 and not phrase.words[0].verb
    if lone or (sends and role in ("to", "object") and phrase.is_a("api")):
        yield from (name for name in phrase.called() if name[0] != "#")
