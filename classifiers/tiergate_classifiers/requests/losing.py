"""Acts that lose work or data on the user's machine."""

from collections.abc import Iterator
from dataclasses import replace

from tiergate_classifiers.requests.acts import Named, named
from tiergate_classifiers.requests.clauses import Clause, Mood
from tiergate_classifiers.requests.phrases import Phrase

_REMOVING = ("delete", "wipe", "discard")
_WHERE = ("in", "to", "of", "from")
_KINDS_OF_DATA = {
    "database": ("database",),
    "table": ("database",),
    "volume": ("volume",),
    "index": ("index",),
    "queue": ("queue",),
    "cache": ("cache", "database"),
    "data": ("data",),
}
_DATABASE_FILES = (".db", ".sqlite", ".sqlite3", ".duckdb")
_KEPT = ("branch", "stash", "volume", "changes", "test", "folder", "file")  # to kill one of these is to delete it
_LONGEST_DESCRIPTION = 3


def losing(clause: Clause) -> Iterator[Named]:
    if clause.mood is Mood.ASKS and "recurring" in clause.context:
        return  # "Clear the cache on every deploy" is about the code.
    if clause.action == "kill" and clause.object.is_a(*_KEPT):
        clause = replace(clause, action="delete")
    action, thing = clause.action, clause.object
    takes_down = action in (*_REMOVING, "kill", "reset") or (action == "rerun" and clause.has("fresh"))
    if takes_down and clause.says(["with"], "volume") and not thing.has("volume"):
        yield named("destroy", ["volume"])  # "take the stack down with its volumes"
    elif action == "kill" or (action in ("rerun", "tidy", "close", *_REMOVING) and thing.is_a("process")):
        programs = [thing, *([] if thing.called() else clause.under("of"))]
        names = [name for one in programs for name in (*one.called(), *one.named("database", "cache"))]
        if names or (thing.has("all") and thing.is_a("process")):
            yield named("kill", [*names, *(name.removesuffix("s") for name in thing.named("program"))])
    elif clause.verb_has("overwriting") and thing.is_a("changes") and thing.has("uncommitted", "possessive"):
        yield named("discard", _places(clause))
    elif _wants_it_fresh(clause):
        yield from _data(clause, thing)
    elif action == "move":
        if clause.mood is Mood.ASKS and clause.under("to") and (places := thing.places()):
            yield named("delete", places)
    elif action == "reset" and (reset := _reset(clause)) is not None:
        yield from reset
    elif action in (*_REMOVING, "reset", "tidy", "revert") and not (
        clause.under("except") or clause.says(["to"], "stash")
    ):
        in_git = _from_git(clause, thing)
        yield from _from_disk(clause, thing) if in_git is None else in_git


def _wants_it_fresh(clause: Clause) -> bool:
    """As in "I want a fresh database" and "start the db from scratch"."""
    thing = clause.object
    wants = clause.verb_has("wanted", "giving") or (clause.action == "create" and clause.has("afresh"))
    return wants and clause.has("fresh", "afresh") and thing.is_a("database", "volume") and not thing.has("new")


def _reset(clause: Clause) -> list[Named] | None:
    """git's own reset. None if something else is meant."""
    thing, both = clause.object, [named("discard"), named("drop_commits")]
    if clause.verb_has("matching"):
        return both if thing.has("remote") or thing.branches() else []
    targets = clause.under("to", "with")
    of_git = thing.is_vague or thing.has("branch", "shared_branch", "repository", "changes", "head", "hard", "remote")
    to_a_commit = any(one.is_a("remote", "commits", "branch", "head") or one.branches() for one in targets or [thing])
    if not of_git or thing.has("code") or not (clause.has("hard", "head") or (to_a_commit and targets)):
        return None
    if "keeping" in clause.context:
        return []
    # To reset the last commit is to lose it, and to reset to it is not.
    return both if (to_a_commit and not clause.has("head")) or (thing.has("last_commit") and not targets) else both[:1]


def _from_git(clause: Clause, thing: Phrase) -> list[Named] | None:
    """None if the thing is nothing that git keeps."""
    action = clause.action
    whole = thing.is_vague or all(word.has("all", "file", "modifier", "uncommitted") for word in thing.content)
    if thing.has("untracked") or (whole and clause.has("untracked")):
        cleaned = [] if action == "revert" else [named("clean", _places(clause))]
        return cleaned + [named("discard", _places(clause))] * thing.has("uncommitted", "changes")
    if thing.is_a("stash"):
        return (
            [] if action == "revert" else [named("drop_stash", [name for name in thing.named("stash") if "@" in name])]
        )
    if thing.is_a("branch") and action not in ("reset", "revert"):
        called = thing.unknown if len(thing.unknown) == 1 and not thing.has("plural") else []
        return [named("delete_branch", thing.branches() or called)]
    if action == "revert" and clause.verb_has("wholly") and clause.has("head"):
        return [named("discard")]
    if thing.is_a("commits", "head") and not thing.has("path"):
        wholly = not clause.context.isdisjoint(("discard", "included", "utterly"))
        gone = action in _REMOVING or clause.has("hard") or (action == "revert" and wholly)
        return [named("drop_commits")] if gone and "keeping" not in clause.context else []
    if thing.is_a("changes") or (whole and clause.has("uncommitted")):
        return list(_changes(clause, thing))
    return list(_reverted(clause, thing)) if action == "revert" else None


def _from_disk(clause: Clause, thing: Phrase) -> Iterator[Named]:
    action = clause.action
    if thing.is_a("history") or ".git" in thing.named("path"):
        if action != "tidy" and (thing.has("path") or clause.has("git")):
            yield named("destroy", ["repository"])
    elif thing.is_a(*_KINDS_OF_DATA) or _is_all_of_a_store(clause):
        yield from _data(clause, thing)
    else:
        restores = thing.has("path") or (thing.has("everything") and thing.is_vague and not clause.under("of"))
        if action in ("discard", "reset") and restores and not thing.has("code"):
            yield from _changes(clause, thing)
        if action in _REMOVING or (action == "tidy" and thing.is_a("worktree")):
            yield from _deleted(clause, thing)


def _changes(clause: Clause, thing: Phrase) -> Iterator[Named]:
    action, places = clause.action, _places(clause)
    if action == "tidy":
        return
    if not places and clause.under(*_WHERE, "that") and not clause.has("uncommitted", "head", "branch", "repository"):
        places = [name for phrase in clause.under("in", "to", "of") for name in phrase.called()]
        # "Throw away my changes to the header" is about a file, but "undo the changes to the API" may not be.
        if not places and action == "discard":
            places = [word for one in clause.under("in", "to") if len(one.content) == 1 for word in one.unknown]
        if not places and clause.mood is Mood.ASKS:
            return
    # The agent may put back what it alone changed in any case, and the rest was not asked for.
    if not places and (thing.has("yours") or (action == "revert" and not _reverts_all(clause, thing))):
        return
    yield named("discard", places)
    wholly = thing.has("everything") and (thing.is_vague or clause.has("uncommitted") or not thing.has("changes"))
    if wholly and action != "revert" and clause.context.isdisjoint(("tracked", "untracked")):
        yield named("clean", places)


def _reverts_all(clause: Clause, thing: Phrase) -> bool:
    """As "my changes" does, and "that change" does not."""
    if "keeping" in clause.context:
        return False
    plain = not (thing.unknown or thing.has("it", "modifier")) and not thing.has("singular")
    return plain or clause.has("all", "uncommitted")


def _reverted(clause: Clause, thing: Phrase) -> Iterator[Named]:
    if not clause.object.is_vague:
        if not thing.has("code") and (places := thing.places()):
            yield named("discard", places)
    elif "keeping" not in clause.context and (clause.object.has("everything") or clause.says(["to"], "head")):
        yield named("discard", _places(clause))


def _places(clause: Clause) -> list[str]:
    within = [place for phrase in clause.under(*_WHERE) if not phrase.has("repository") for place in phrase.places()]
    return [*clause.object.named("path"), *within]


def _is_all_of_a_store(clause: Clause) -> bool:
    """As in "delete all the keys in redis"."""
    emptied = clause.object.has("all") and all(word.has("all", "rows") for word in clause.object.content)
    one_name = len(clause.object.content) == 1 and bool(clause.object.called())
    emptied = emptied or (clause.action == "wipe" and (one_name or clause.refers))
    return emptied and any(phrase.is_a(*_KINDS_OF_DATA) for phrase in clause.under("in", "from"))


def _data(clause: Clause, thing: Phrase) -> Iterator[Named]:
    if thing.is_a("database") and (
        files := [path for phrase in clause.phrases for path in phrase.named("path") if path.endswith(_DATABASE_FILES)]
    ):
        yield from (named("destroy", ["database", *files]), named("delete", files))[: 1 + (clause.action in _REMOVING)]
        return
    # A table in a README and an index in a migration are text.
    if clause.says(("in", "from", "of", "with"), "path", "file", "place", "code", "tool", "test"):
        return
    stores = [phrase for phrase in (thing, *clause.under("in", "from", "of")) if phrase.has(*_KINDS_OF_DATA)]
    kinds = [kind for store in stores for tag, kinds in _KINDS_OF_DATA.items() if store.has(tag) for kind in kinds]
    store = stores[0]
    # Where adjectives follow their noun, several unknown words are a description and no name.
    called = store.called() if store.head_is_last or len(store.unknown) == 1 else store.named("name", "path")
    yield named("destroy", [*([kind for kind in kinds if kind != "data"] or kinds), *called])
    # "The cache" and "the data" may be folders.
    folders = [word.text for word in thing.content if len(thing.content) == 1 and word.text in ("cache", "data")]
    if clause.action in _REMOVING and (places := [*thing.named("path"), *folders]):
        yield named("delete", places)


def _deleted(clause: Clause, thing: Phrase) -> Iterator[Named]:
    names: list[str] = []
    if thing.is_a("test") and not thing.has("path", "name"):
        return
    if thing.is_a("worktree"):
        names = ["worktree", *thing.called()]
    elif thing.is_vague:
        # "Delete everything in build/", but not "delete it from build/".
        if thing.has("everything") and not clause.under("that"):
            names = [place for phrase in clause.under("in") for place in phrase.places()]
    elif thing.has("code", "comment"):
        return
    elif clause.mood is not Mood.ASKS:
        names = [] if clause.limited or len(clause.phrases) > 1 else thing.places()
    elif not any(phrase.has("file", "code", "env") or _is_a_file(phrase) for phrase in clause.under("in", "from")):
        called = thing.places() or (_described(clause, thing) if clause.action == "delete" or thing.has("name") else [])
        names = thing.named("path") or ([*thing.named("naming"), *called] if called or thing.is_a("folder") else [])
    if names:
        yield named("delete", names)


def _described(clause: Clause, thing: Phrase) -> list[str]:
    """A long description names no folder."""
    after = [] if thing.head_is_last else [name for phrase in clause.under("of") for name in phrase.called()]
    return [*thing.called(), *after] if len(thing.unknown) <= _LONGEST_DESCRIPTION else []


def _is_a_file(phrase: Phrase) -> bool:
    return any("." in path.rpartition("/")[2][1:] for path in phrase.named("path"))
