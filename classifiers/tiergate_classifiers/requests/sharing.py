"""Making a repository, rerunning checks, and sending data to a host or a service."""

from collections.abc import Iterator

from tiergate_classifiers.requests.acts import Named, named
from tiergate_classifiers.requests.clauses import Clause, Mood
from tiergate_classifiers.requests.phrases import Phrase
from tiergate_classifiers.requests.verbs import WRITING


def sharing(clause: Clause) -> Iterator[Named]:
    if _makes_a_repository(clause):
        yield named("repository")
    if _reruns(clause):
        yield named("rerun")
    thing = clause.object
    if names := [] if thing.has("tool") else [*_hosts(clause), *_services(clause)]:
        yield named("send", names)
    elif clause.action == "send" and clause.mood is Mood.FORBIDS and thing.has("everything") and not clause.phrases[1:]:
        yield named("send")


def _makes_a_repository(clause: Clause) -> bool:
    action, thing = clause.action, clause.object
    if action == "fork":
        return not thing.has("process", "code")
    if action not in (*WRITING, "push", "move") or clause.has("locally"):
        return False
    hosted = clause.has("remote", "visibility")
    if action not in ("create", "send") or not thing.is_a("repository"):
        new = any(phrase.is_new("repository") for phrase in clause.under("object", "to", "in", "with"))
        return new and (hosted or action in ("push", "send"))
    plain = action == "create" and not thing.has("it", "definite") and not clause.under("with", "in")
    forks = any(word.verb == "fork" for word in thing.words)
    return hosted or forks or "push" in clause.context or (plain and "local" not in thing.named("modifier"))


def _reruns(clause: Clause) -> bool:
    again = clause.action == "rerun" or (clause.action in ("do", "any", "create") and clause.has("again"))
    about = clause.referent
    if not again or clause.has("locally") or about.has("code", "process"):
        return False
    if clause.refers and not clause.context.isdisjoint(("pull_request", "check")):
        return True
    on_a_host = clause.says(("in", "of"), "pull_request", "check", "remote")
    return about.has("check") or on_a_host or (about.is_vague and clause.verb_has("of_checks"))


def _hosts(clause: Clause) -> list[str]:
    """Whatever the verb, a thing that is to go to a host is sent there."""
    action, thing = clause.action, clause.object
    phrases: list[Phrase] = []
    if action in ("send", "call") or (action == "rerun" and thing.is_a("api")):
        phrases = clause.under("object", "to", "in")
    elif clause.verb_has("carrying") or (action in ("do", "create") and thing.has("request")):
        phrases = clause.under("to") or clause.under("in") * (action != "do")
    elif action in ("any", "copy", "push", "ship") and (
        thing.content if action == "copy" else not (thing.is_vague or thing.has("code"))
    ):
        phrases = [one for one in clause.phrases if one.role == "to" or (one.link == "at" and action == "any")]
    return [host for phrase in phrases for host in phrase.named("host")]


def _services(clause: Clause) -> Iterator[str]:
    action, thing = clause.action, clause.object
    sends = action in ("send", "call")
    if action not in (*WRITING, "call", "reply", "close", "copy", "move"):
        return
    # "Use Sentry" and "make the app post to Sentry" are about the code.
    if (action == "do" and not thing.is_a("api")) or (not sends and any(word.verb == "send" for word in thing.words)):
        return
    for phrase in clause.under("to") if action == "any" else clause.under("object", "to", "in", "with"):
        yield from _services_in(phrase, action, sends)


def _services_in(phrase: Phrase, action: str, sends: bool) -> Iterator[str]:
    role = phrase.role
    if (role == "with" and not sends) or (phrase.has("code", "env", "path", "file") and not (sends and role == "to")):
        return
    made_there = phrase.is_a("issue", "comment", "api") or (action == "create" and phrase.is_a("service"))
    if role != "object" or sends or made_there:
        yield from phrase.named("service")
    lone = action == "send" and role == "to" and len(phrase.words) == 1 and not phrase.words[0].verb
    if lone or (sends and role in ("to", "object") and phrase.is_a("api")):
        yield from (name for name in phrase.called() if name[0] != "#")
