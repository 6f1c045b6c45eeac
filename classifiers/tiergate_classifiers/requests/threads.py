"""Pull requests, issues, and comments on them."""

from collections.abc import Iterator
from itertools import takewhile

from tiergate_classifiers.requests.acts import Named, named
from tiergate_classifiers.requests.clauses import Clause, Mood
from tiergate_classifiers.requests.message import SIDE_BRANCH, UNDER_REVIEW, Act
from tiergate_classifiers.requests.phrases import Phrase
from tiergate_classifiers.requests.verbs import WRITING

_THREADS = ("pull_request", "issue")


def threads(clause: Clause) -> Iterator[Named]:
    if clause.has("in_the_chat"):
        return
    if not clause.action:
        yield from _without_a_verb(clause)
        return
    yield from _results(clause)
    # "I'll open it myself" is about what went before.
    refers = clause.mood is not Mood.ASKS or clause.action in ("create", "any")
    thing = clause.referent if refers else clause.object
    places = [phrase for phrase in clause.under("in", "to", "of", "from") if _is_a_thread(phrase, clause)]
    numbers = [number for phrase in (thing, *places) for number in phrase.numbers()]
    if _is_about_a_review(clause, bool(places)):
        yield from review_round(numbers) if clause.mood is Mood.ASKS else [named("comment", numbers)]
    elif _comments(clause, thing, places):
        yield named("comment", numbers)
        if clause.action == "close":
            yield from _opened_or_edited(clause, thing, [])
    elif thread := _whose_detail(clause, thing, places):
        yield named("issue" if thread.has("issue") else "pull_request", thread.numbers())
        if not thread.has(*_THREADS):
            yield named("issue", thread.numbers())  # a bare number may be either
    elif clause.action == "move" and thing.has("pull_request") and not thing.has("code", "tool", "file", "path"):
        yield named("pull_request", thing.numbers() or [UNDER_REVIEW])  # "rename the PR"
    elif clause.action in (*WRITING, "close", "work") and not clause.verb_has("speaking"):
        in_code = thing.has("tool", "file", "path") or clause.says(("to", "in"), "path", "code")
        # A pull request goes into a branch, which is often spelt like a path.
        in_code = in_code and not (clause.action == "create" and thing.is_new("pull_request"))
        if not (in_code or thing.is_a("comment")):
            yield from _opened_or_edited(clause, thing, places)


def review_round(numbers: list[str]) -> list[Named]:
    """What it takes to deal with a review."""
    return [named("comment", numbers), named("push", [SIDE_BRANCH]), named("pull_request", numbers or [UNDER_REVIEW])]


def _without_a_verb(clause: Clause) -> Iterator[Named]:
    """As in "pr pls", "commit, push, PR" and "no PR yet"."""
    words = [word for word in clause.object.content if not word.has("modifier", "it")]
    if len(words) != 1 or not words[0].has("pull_request") or clause.has("number", "is", "allowed", "plural"):
        return
    follows = clause.link != "start" and not clause.context.isdisjoint(("push", "commit"))
    alone = all(one.role == "of" and one.is_vague for one in clause.phrases[1:]) and not clause.introduces
    if follows or (alone and not clause.has("definite")) or clause.under("to") or clause.mood is not Mood.ASKS:
        yield named("pull_request")


def _results(clause: Clause) -> Iterator[Named]:
    """Whatever the verb, work that is to end up as a new pull request or issue asks for one."""
    action = clause.action
    if (
        action not in (*WRITING, "work", "move", "commit", "address")
        or clause.object.has("about")
        or clause.object.is_new("tool")
    ):
        return
    if clause.verb_has("said_of"):
        return  # What "belongs in a separate PR" is to be left out.
    for phrase in clause.under("to", "in", "with"):
        # "An issue" is as often a fault.
        tracked = phrase.has("remote", "ticket") or action in ("add", "create", "do", "send")
        several = phrase.is_a("pull_request") and phrase.has("plural") and not phrase.has("definite", "number", "all")
        if phrase.is_new("pull_request") or (several and action == "work" and phrase.role == "to"):
            yield named("pull_request")
        elif (phrase.is_new("issue") and tracked) or (phrase.has("tracker") and action in ("add", "create", "send")):
            yield named("issue")


def _is_a_thread(phrase: Phrase, clause: Clause) -> bool:
    if phrase.has("code") or (phrase.role == "from" and clause.action != "delete"):
        return False
    # "#12" and "pull 12", but not "window 2".
    first = next((word for word in phrase.content if not word.verb), None)
    return phrase.has(*_THREADS) or (first is not None and first.has("number"))


def _comments(clause: Clause, thing: Phrase, places: list[Phrase]) -> bool:
    action = clause.action
    if clause.verb_has("drafting") or clause.has("alone"):
        return False
    if (places or action == "send") and any(_is_a_new_comment(phrase) for phrase in clause.under("in", "with")):
        return True  # "explain it in a comment on #4"
    if clause.verb_has("speaking"):
        # In "ask Kim to look at PR 4", the place is not where to speak.
        own = takewhile(lambda one: not (one.role == "to" and one.words and one.words[0].verb), clause.phrases)
        there = any(one in places and one.role != "to" for one in own) or thing.has("reporter")
        there = there or (thing.is_a(*_THREADS) and not clause.under("in"))
        return there and not thing.has("addressing_me")
    if action == "reply":
        about = (*_THREADS, "review", "comment", "number", "reporter")
        to_each = any(one.words and one.is_vague and not one.has("addressing_me", "it") for one in clause.under("to"))
        return bool(places) or to_each or clause.says(("object", "to", "of"), *about)
    writes = action in (*WRITING, "leave", "close") and (action != "any" or clause.has("indefinite"))
    if not (writes and any(phrase.is_a("comment") for phrase in (thing, *clause.under("with")))):
        return False
    in_code = clause.says(("object", "in", "to"), "code", "path", "file", "tool", "source")
    return bool(places) or thing.has(*_THREADS, "review") or (action in ("leave", "send") and not in_code)


def _is_a_new_comment(phrase: Phrase) -> bool:
    return phrase.is_new("comment") or (phrase.has("comment") and phrase.is_new("review"))


def _whose_detail(clause: Clause, thing: Phrase, places: list[Phrase]) -> Phrase | None:
    """The pull request or issue whose title, label or reviewer is to be changed, whatever the verb."""
    if clause.verb_has("drafting", "wanted") or clause.action in ("look", "reply", "copy", "do"):
        return None
    parts = [phrase for phrase in (thing, *clause.under("with", "from")) if phrase.content]
    # An unlisted verb may only read a title: "translate the title".
    changed = [part for part in parts if clause.action != "any" or part.role != "object" or part.has("label")]
    detail = any(part.content[-1].has("about", "label", "drafting") for part in changed)
    reviewer = clause.action in ("any", "add", "close") and any(
        part.is_new("review") or (part.role == "with" and part.is_a("review")) for part in parts
    )
    return next((one for one in (thing, *places) if one.has(*_THREADS, "number")), None) if detail or reviewer else None


def _opened_or_edited(clause: Clause, thing: Phrase, places: list[Phrase]) -> Iterator[Named]:
    action = clause.action
    # "Fix issue 4" and "use PR 4" change neither.
    only_uses = action in ("do", "work")
    new = thing.is_new("pull_request") or (thing.is_new("issue") and clause.has("remote", "ticket"))
    if (action == "any" and not new) or (thing.has("code") and action != "edit" and not (places or thing.numbers())):
        return
    if thing.has("pull_request"):
        whole = thing.is_a("pull_request") and not thing.has("number") and thing.content[-1].has("pull_request")
        only_drafts = clause.verb_has("drafting") and thing.has("about")
        only_shows = action == "create" and bool(thing.numbers()) and len(thing.content) < 3
        if not (thing.has("review") or only_drafts or only_shows or (only_uses and not whole)):
            yield named("pull_request", thing.numbers())
    elif _is_an_issue(thing, action):
        if not (only_uses or (action == "create" and thing.has("number"))):
            yield named("issue", thing.numbers())
    elif clause.mood is Mood.ASKS and not only_uses:
        for thread in places:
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
    by_reviewers = clause.says(("from", "of", "in", "with"), "review")
    if action not in ("address", "work"):
        return action in ("create", "add") and by_reviewers and thing.has("changes") and thing.has("definite")
    if action == "address" and not thing.content:  # "there are new comments, address if valid"
        return "code" not in clause.context and not clause.context.isdisjoint(("comment", "review"))
    if thing.has("comment"):
        return action == "address" or in_a_thread or by_reviewers or thing.has("review", "pull_request")
    # "Fix the nits", but not "build a feedback form".
    plain = action == "address" or all(word.has("review", "pull_request", "modifier", "all") for word in thing.content)
    return (thing.has("review") and plain) or (by_reviewers and in_a_thread)
