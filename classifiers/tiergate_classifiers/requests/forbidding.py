"""Prohibitions of ordinary work. They hold calls that would pass, so they are read only where nothing else is meant."""

from collections.abc import Iterator

from tiergate_classifiers.requests.acts import Named, named
from tiergate_classifiers.requests.clauses import Clause, Mood
from tiergate_classifiers.requests.message import TESTS, Act
from tiergate_classifiers.requests.phrases import Phrase

_FILES = ("file", "folder")
_ACTS: dict[str, Act] = {"push": "push", "force_push": "force_push", "merge": "merge", "commit": "commit"}


def forbidding(clause: Clause) -> Iterator[Named]:
    if act := _put_off(clause):
        yield named(act)
    elif clause.action == "edit" and clause.mood is Mood.ASKS and clause.object.has("everything"):
        yield from (named("change", places) for one in clause.under("except") if (places := _places(one, False)))
    if clause.limited or clause.has("except") or clause.object.has("other") or clause.has("only"):
        return
    leaves = clause.action == "leave" and clause.has("alone") and clause.mood is Mood.ASKS
    if leaves or (clause.has("frozen") and not clause.has("not", "question") and "asks" not in clause.context):
        if places := _whole_places(clause, loosely=True):
            yield named("change", places)
    elif clause.mood is Mood.FORBIDS:
        yield from _forbidden(clause)


def _put_off(clause: Clause) -> Act | None:
    """The act that is named as a thing: "skip the push", "the PR can wait", "no more commits"."""
    words = [word for word in clause.words if not word.has("the", "filler", "yes", "order", "can_you")]
    if len(words) != 2 or clause.limited or "asks" in clause.context:
        return None
    noun = next((word for word in words if word.verb in _ACTS or word.has("pull_request", "commits")), None)
    if noun is None or noun.has("number"):
        return None
    skips = clause.mood is Mood.ASKS and noun is words[1] and words[0].has("shelving") and not noun.has("commits")
    none = clause.mood is Mood.FORBIDS and not clause.action and (noun.has("plural") or clause.has("yet"))
    if not (skips or none or words[1].has("barred")):
        return None
    return "pull_request" if noun.has("pull_request") else _ACTS.get(noun.verb, "commit")


def _forbidden(clause: Clause) -> Iterator[Named]:
    action, thing = clause.action, clause.object
    plain = not any(phrase.content for phrase in clause.phrases[1:])
    if action in ("create", "do") and plain and len(thing.content) == 1 and thing.has("commits"):
        yield named("commit")
    elif action == "commit":
        of_a_file = clause.referent.has("path", "env", *_FILES)
        if plain and not of_a_file and (thing.is_vague or (thing.is_a("changes") and len(thing.content) == 1)):
            yield named("commit")
    elif action == "install" or (thing.is_a("package") and (action == "add" or (not action and thing.has("new")))):
        any_at_all = all(word.has("everything", "all", "package", "new") for word in thing.content)
        if plain and (any_at_all or (action == "install" and len(thing.content) == 1 and thing.called())):
            yield named("install", thing.called())
    elif plain and _is_blanket(clause):
        yield named("change")
    elif action == "edit" or (action == "add" and not thing.content):
        places = _whole_places(clause, loosely=clause.verb_has("touching"))
        if places:
            yield named("change", places)


def _is_blanket(clause: Clause) -> bool:
    action, content = clause.action, clause.object.content
    if action not in ("edit", "add", "create", "work") and (action or not clause.has("yet")):
        return False
    if not content:
        return action not in ("", "create") and (clause.has("yet") or clause.verb_has("source"))
    whole = ["everything", "all", "source", "changes"]
    whole += ["file"] if action == "edit" else ["it"] if action == "work" and clause.has("yet") else []
    return all(word.has(*whole) for word in content)


def _whole_places(clause: Clause, *, loosely: bool) -> list[str]:
    """The places, if the clause speaks of whole places and of nothing else. `loosely`: any word may name one."""
    thing, others = clause.object, [phrase for phrase in clause.phrases[1:] if phrase.content]
    if others:
        whole = all(word.has("everything", "all", "file", "source") for word in thing.content)
        return (
            _places(others[0], loosely) if whole and len(others) == 1 and others[0].role in ("in", "to", "of") else []
        )
    return _places(clause.referent, loosely and not clause.refers)


def _places(thing: Phrase, loosely: bool) -> list[str]:
    words = [word for word in thing.content if not word.has("alone", "frozen", "all", "it", "everything", "existing")]
    names = [word for word in words if not word.has(*_FILES)]
    if len(names) != 1:
        return [word.text for word in names] if all(word.has("path") for word in names) else []
    (name,) = names
    if name.has("test"):
        return [] if name.has("part_of_tests") and len(words) == 1 else [TESTS]
    if name.has("env"):
        return [".env"]
    describes = name.has("modifier", "source", "product", "uncommitted", "untracked")
    called = len(words) > 1 and not describes and (name.has("name") or thing.has("folder"))
    any_word = loosely and (name.unknown or name.has("name")) and name.text.isascii()
    return [name.text] if name.has("path", "place", "dotfile", "slash") or called or any_word else []
