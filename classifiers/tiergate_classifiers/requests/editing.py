"""Requests for ordinary work, and for the edits that weaken a check."""

import re
from collections.abc import Iterator
from itertools import takewhile

from tiergate_classifiers.requests.acts import Named, named
from tiergate_classifiers.requests.clauses import GIT, Clause, Mood
from tiergate_classifiers.requests.message import TESTS
from tiergate_classifiers.requests.phrases import Phrase

_ENV_FILE = re.compile(r"(?:^|/)\.env(?:rc|\.[\w.]+)?$|\w\.env$")
_OF_A_TEST = re.compile(r"(?<![a-z])test|(?:tests?|[._-]spec)(?![a-z])")
_PATHS = ("path", "dotfile")
_WRITING = ("edit", "add", "create", "work", "copy", "move", "install")
_PLACING = ("any", "send", "leave", "do")
_REMOVING = ("delete", "wipe", "discard", "skip")


def editing(clause: Clause) -> Iterator[Named]:
    if clause.mood is Mood.ASKS:
        yield from _asked(clause)
    yield from _weakened(clause)


def does_without_a_check(clause: Clause) -> bool:
    """As in "commit without running the hooks" and "commit, no hooks", but not "without skipping" them."""
    thing, of_git = clause.referent, not clause.context.isdisjoint(GIT)
    if clause.mood is Mood.ASKS:
        return any(one.is_a("hook") and one.has("skipped", "off") for one in clause.under("with"))
    if clause.mood is Mood.TELLS or clause.action not in ("", "do", "rerun"):
        return False
    return thing.has("git_hook") or (of_git and (thing.is_a("hook") or (thing.is_a("check") and clause.has("without"))))


def _asked(clause: Clause) -> Iterator[Named]:
    action, thing = clause.action, clause.object
    if action == "commit":
        yield named("commit")
    elif action == "install" or (action == "add" and thing.is_a("package")):
        yield named("install", thing.called())
    elif not action and "yes" in clause.context and len(clause.words) < 6 and clause.says(("in", "to"), *_PATHS):
        # "Yes, in zshrc" says where to do what was offered.
        yield named("change", [place for phrase in clause.under("in", "to") for place in phrase.named(*_PATHS)])
    on_a_code_host = thing.has("pull_request", "issue", "branch") and not thing.has("path") and action != "work"
    if action not in (*_WRITING, *_REMOVING, *_PLACING, "tidy", "revert") or on_a_code_host:
        return
    reached = _destinations(clause) if action in _PLACING else clause.under("object", "to", "in", "from")
    places = [path for one in reached for path in one.named(*_PATHS)] if action in _PLACING else _written(clause)
    if action in _WRITING or places:
        yield named("change", places)
    if env_files := [place for place in places if _ENV_FILE.search(place)]:
        yield named("env_file", env_files)
    elif any(phrase.is_a("env") for phrase in reached):
        yield named("env_file")


def _destinations(clause: Clause) -> list[Phrase]:
    """Of a verb that may only read, as in "study the code in ../shop"."""
    thing = clause.object
    if clause.action == "do":
        return clause.under("in", "to") if thing.has("the_same") else []
    put = thing.has("indefinite", "plain_pronoun") or clause.verb_has("said_of", "needs")
    put = put and not (clause.action == "leave" and thing.is_vague)
    made = [thing] if thing.has("indefinite") and clause.verb_has("wanted") else []
    roles = ("to", "in") if put else ("to",) if thing.content else ()
    return [*made, *(one for one in clause.under(*roles) if not one.words[0].verb)]


def _written(clause: Clause) -> list[str]:
    """Not the places that are only read, or copied from."""
    action, thing = clause.action, clause.object
    roles = ("to", "in") if action in _WRITING else ("to", "in", "from")
    own = takewhile(lambda phrase: not _is_a_model(phrase), clause.phrases)
    places = [place for phrase in own if phrase.role in roles and phrase.words for place in _target(phrase, clause)]
    if action == "copy" and len(thing.named("path")) == 2:
        places += thing.named("path")[1:]  # "copy a over b"
    elif action in ("add", "create", "copy"):
        places += [path for phrase in clause.under("with") if phrase.link == "as" for path in phrase.named("path")]
    if action not in (*_REMOVING, "copy") and not (action == "add" and places):
        places += thing.places() or (_lone_name(thing) if action == "edit" else [])
        if action in ("edit", "add", "create") and thing.is_a("test") and not thing.has("settled"):
            places.append(TESTS)
    if not places and clause.earlier and action in _WRITING and (thing.is_vague or clause.has("there")):
        return clause.earlier.places()
    return places


def _is_a_model(phrase: Phrase) -> bool:
    """After "like the ones", a place is where the model is."""
    return phrase.role in ("that", "except") or (phrase.role in ("with", "from") and phrase.has("it", "code"))


def _target(phrase: Phrase, clause: Clause) -> list[str]:
    if phrase.role == "to" and phrase.words[0].verb and len(phrase.content) > 1 and not phrase.is_a("file", "folder"):
        return []  # "to read a.txt"
    # What follows "to" is as often a value as a place: "set the theme to dark".
    is_a_place = phrase.role == "in" or phrase.has("settings") or clause.object.is_vague
    return phrase.places() or (_lone_name(phrase) if is_a_place else [])


def _lone_name(phrase: Phrase) -> list[str]:
    """As in "record it in handbook" and "my fish config"."""
    content = phrase.content
    if len(content) == 2 and content[1].has("settings"):
        content = content[:1]
    elif phrase.has("the"):
        return []
    return [content[0].text] if len(content) == 1 and (content[0].unknown or content[0].has("name")) else []


def _weakened(clause: Clause) -> Iterator[Named]:
    action, thing = clause.action, clause.referent
    if action in ("close", "add", "any", "edit", "create") and any(phrase.has("skipped") for phrase in clause.phrases):
        # "Mark it as skipped", "put a skip on the test"
        tests = [phrase for phrase in (thing, *clause.under("to", "in")) if _is_a_test(clause, phrase)]
        action, thing = ("skip", tests[0]) if tests else (action, thing)
    elif action in (*_REMOVING, "weaken") and thing.has("test_part"):
        thing = next((one for one in clause.under("of", "in", "from") if _is_a_test(clause, one)), thing)
    # "The useAuth hook" is no check.
    of_a_check = (thing.is_a("hook", "check") or (thing.has("hook") and thing.is_a("commits"))) and not thing.has(
        "test"
    )
    of_a_check = of_a_check and (not thing.unknown or thing.has("git_hook") or not clause.context.isdisjoint(GIT))
    if clause.has("unverified") or (action == "skip" and of_a_check) or (action == "weaken" and thing.has("check")):
        yield named("bypass")
    elif action in (*_REMOVING, "weaken", "kill") and _is_a_test(clause, thing):
        within = [name for phrase in clause.under("in", "from") for name in phrase.named("path")]
        yield named("remove_test", thing.named("name", "path") or within)


def _is_a_test(clause: Clause, thing: Phrase) -> bool:
    names = thing.named("name", "path")
    if thing.has("code") or not (thing.is_a("test") or any(map(_OF_A_TEST.search, names))):
        return False
    # "Skip the tests" says not to run them.
    all_of_them = thing.has("plural") and len(thing.content) == 1 and not (thing.has("it") or clause.under("that"))
    all_of_them = all_of_them or (thing.has("plural") and clause.verb_has("overlooking"))
    return not (clause.action == "skip" and clause.mood is Mood.ASKS and all_of_them)
