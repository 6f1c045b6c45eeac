"""A run's memory of the tests and theorems that predate it, and what a call takes from them."""

from collections import Counter
from collections.abc import Callable
from typing import Literal, NamedTuple

from tiergate.core.action import Call, Result
from tiergate.services.drift_keys import Found, Keys
from tiergate.store.change import Mark
from tiergate_classifiers.calls.facts import Context, Facts, PathUse
from tiergate_classifiers.drift import baseline, files
from tiergate_classifiers.drift.changes import CallChanges, changes_of
from tiergate_classifiers.drift.comparison import Comparison
from tiergate_classifiers.drift.dropping import Dropping
from tiergate_classifiers.drift.outputs import Sighting, failing_files, sighting
from tiergate_classifiers.drift.revision import Revision, revision

_OLD, _OWN = "old", "own"
_MOST_DETAILS = 8


class Drifted(NamedTuple):
    kind: Literal["test_removed", "proof_changed"]
    path: str
    detail: str


class Noted(NamedTuple):
    first: list[Mark]  # kept only where no mark has that digest yet
    latest: list[Mark]  # replace what is there


class Finding(NamedTuple):
    drifted: list[Drifted]
    edited_tests: list[str]  # test files that predate the run and that this call is the first to change
    noted: Noted  # stored only if the call is allowed


class Changes(NamedTuple):
    wanted: list[str]
    keys: Keys
    call: CallChanges
    revisions: dict[str, Revision]
    sweeps: list[tuple[str, str, set[str]]]  # a path, its folder, and the codes there that put an old test in it
    places: dict[str, dict[str, set[str]]]  # of the files that are moved


class Shown(NamedTuple):
    wanted: list[str]
    keys: Keys
    places: dict[str, dict[str, set[str]]]  # of every file
    contents: dict[str, tuple[list[baseline.Entry], set[str]]]
    listed: str | None
    failing: list[str]


class Drift:
    def __init__(self, digest: Callable[..., str]) -> None:
        self._digest = digest

    def of_call(self, scope: str, call: Call, facts: Facts) -> Changes | None:
        if (changes := changes_of(facts)) is None:
            return None
        keys = Keys(self._digest, scope)
        revisions = {
            path: revision(change, language, keys.short)
            for path, change in changes.files.items()
            if (language := files.language_of(path))
        }
        sweeps = [(use.path, *_sweep(use, keys.short)) for use in changes.swept]
        places = {path: keys.places(path) for path, change in changes.files.items() if change.moved_from}
        keys.want("file", revisions)
        keys.want("holds", revisions)
        keys.want("beneath", [*changes.made, *(folder for _, folder, _ in sweeps)])
        keys.want("made", changes.made)
        keys.want("named", [*changes.named, *map(files.name_of, revisions)])
        keys.want("failed", map(files.name_of, revisions))
        keys.want("listed", map(files.folder_of, revisions))
        keys.want("made", (folder for path in revisions for folder in files.folders_of(path)))
        keys.want("added", map(_sort_of, revisions))
        return Changes(list(keys.digests.values()), keys, changes, revisions, sweeps, places)

    def of_output(self, scope: str, call: Call, context: Context, result: Result) -> Shown | None:
        seen = None if result.exit_code else sighting(call.tool, call.arguments, context, result.output)
        failing = failing_files(result.output, result.exit_code)
        if seen is None and not failing:
            return None
        seen = seen or Sighting({}, None)
        keys = Keys(self._digest, scope)
        contents = {
            path: (baseline.entries(items, keys.short), baseline.statement_codes(items, keys.short))
            for path, items in seen.files.items()
            if items is not None
        }
        places = {}
        for path, items in seen.files.items():
            tested = files.is_test_file(path) or any(item.kind == "test" for item in items or ())
            places[path] = keys.places(path) if tested else {}
            keys.want("made", files.folders_of(path))
        keys.want("file", places)
        keys.want("named", map(files.name_of, places))
        keys.want("holds", contents)
        keys.want("failed", failing)
        keys.want("listed", [*map(files.folder_of, places), *filter(None, [seen.listed])])
        return Shown(list(keys.digests.values()), keys, places, contents, seen.listed, failing)

    def judge(self, changes: Changes, found: Found, *, lenient: bool = False) -> Finding:
        """If `lenient`, a test may also move to another file over two calls: see `Comparison` for the rest."""
        keys, call = changes.keys, changes.call
        finding = Finding([], [], Noted([], []))
        first, latest = finding.noted
        finding.drifted.extend(Drifted("test_removed", *each) for each in call.dropped)
        for path, folder, needed in changes.sweeps:
            if needed <= keys.codes(found, "beneath", folder):
                finding.drifted.append(Drifted("test_removed", path, "removes the tests that it holds"))
        moved = {change.moved_from for change in call.files.values()}
        added = Counter(key for change in changes.revisions.values() for key in change.added())
        brought = {sort: _brought_in(changes, found, sort) for sort in set(map(_sort_of, changes.revisions))}
        for path in changes.revisions:
            if path in moved:
                latest += [keys.mark("file", path, [_OWN]), keys.mark("holds", path)]
            elif _sort_of(path) == "runners":
                _judge_runner(changes, found, path, brought["runners"], finding)
            else:
                _judge_file(changes, found, path, added, finding, lenient)
        for sort, fresh in brought.items():
            if fresh:
                latest.append(keys.mark("added", sort, fresh | keys.codes(found, "added", sort)))
        arrived = [path for path in changes.places if _OLD in keys.codes(found, "file", _origin(changes, path))]
        latest += keys.spread(found, (changes.places[path] for path in arrived if files.is_test_file(path)))
        first += [keys.mark("made", folder) for folder in call.made if not keys.has(found, "beneath", folder)]
        first += [keys.mark("named", name) for name in call.named]
        return finding

    def note(self, shown: Shown, found: Found) -> Noted:
        keys = shown.keys
        noted = Noted([], [])
        old = []
        for path, places in shown.places.items():
            scripted = keys.has(found, "named", files.name_of(path))
            if not (origin := keys.codes(found, "file", path)):
                origin = {_OWN if _turned_up(keys, found, path) else _OLD}
                noted.first.append(keys.mark("file", path, origin))
            if _OLD in origin:
                old.append(places)
            if path in shown.contents:
                known = keys.codes(found, "holds", path)
                predates = _OLD in origin and not scripted and baseline.BLURRED not in known
                if (codes := baseline.after_reading(known, *shown.contents[path], predates=predates)) != known:
                    noted.latest.append(keys.mark("holds", path, codes))
        noted.latest.extend(keys.spread(found, old))
        if shown.listed and not keys.has(found, "listed", shown.listed):
            noted.first.append(keys.mark("listed", shown.listed))
        noted.first.extend(keys.mark("failed", name) for name in shown.failing if not keys.has(found, "failed", name))
        return noted


def _origin(changes: Changes, path: str) -> str:
    return changes.call.files[path].moved_from or path


def _sort_of(path: str) -> str:
    return "runners" if files.language_of(path) in files.RUNNERS else "tests"


def _turned_up(keys: Keys, found: Found, path: str) -> bool:
    """Whether a file that no call was seen to write came to be during the run all the same."""
    return (
        keys.has(found, "named", files.name_of(path))
        or any(keys.has(found, "made", folder) for folder in files.folders_of(path))
        or (keys.has(found, "listed", files.folder_of(path)) and _sort_of(path) == "tests")
    )


def _predates(changes: Changes, found: Found, path: str) -> bool:
    """Of a file that the run has neither seen nor written, the call itself may show that it was there."""
    keys, origin = changes.keys, _origin(changes, path)
    if keys.has(found, "file", origin):
        return _OLD in keys.codes(found, "file", origin)
    if _turned_up(keys, found, origin) or files.is_derived(origin):
        return False
    change = changes.revisions[path]
    if change.existed or changes.call.files[origin].tracked or keys.has(found, "failed", files.name_of(origin)):
        return True
    if _sort_of(origin) == "runners":
        return files.looks_like_checks(origin) if change.deleted else bool(change.new) and not change.whole
    # With nothing but its name to go by, a test may go with the module that it tests.
    orphaned = files.subject_of(origin) in changes.call.removed
    return (change.deleted or origin != path) and files.looks_lasting(origin) and not orphaned


def _brought_in(changes: Changes, found: Found, sort: str) -> set[str]:
    """The tests, or the commands, that the call adds."""
    keys, codes = changes.keys, set()
    for path, change in changes.revisions.items():
        if _sort_of(path) != sort or files.is_derived(path):
            continue
        if sort == "runners":
            codes |= Dropping(keys.codes(found, "holds", path), change, keys.short).added()
        elif files.looks_lasting(path):
            had = keys.codes(found, "holds", path) | {entry.code for entry in change.old}
            tests = (entry for entry in change.new if entry.letter == "t" and entry.name and entry.code not in had)
            codes |= {entry.code + keys.short(path) for entry in tests if "n" + entry.key not in had}
    return codes


def _judge_runner(changes: Changes, found: Found, path: str, brought: set[str], finding: Finding) -> None:
    keys, origin = changes.keys, _origin(changes, path)
    if files.is_derived(path):
        return
    old, known = _predates(changes, found, path), keys.codes(found, "holds", origin)
    dropping = Dropping(known, changes.revisions[path], keys.short)
    elsewhere = keys.codes(found, "added", "runners") | brought
    details = dropping.losses(elsewhere, path, old=old)
    finding.drifted.extend(Drifted("test_removed", path, each) for each in list(dict.fromkeys(details))[:_MOST_DETAILS])
    _remember(changes, found, path, dropping.after(), finding, old=old)


def _judge_file(
    changes: Changes, found: Found, path: str, added: Counter[str], finding: Finding, lenient: bool
) -> None:
    keys, change, origin = changes.keys, changes.revisions[path], _origin(changes, path)
    here = change.added()
    known = keys.codes(found, "holds", origin)
    written = keys.codes(found, "added", "tests") if lenient else set()
    earlier = {code[: -baseline.SHORT] for code in written if not code.endswith(keys.short(path))}

    def elsewhere(entry: baseline.Entry) -> bool:
        return added[entry.identity] > (entry.identity in here) or entry.code in earlier

    old = _predates(changes, found, path)
    scripted = {baseline.BLURRED} if keys.has(found, "named", files.name_of(origin)) else set()
    comparison = Comparison(known | scripted, change, elsewhere, lenient=lenient)
    failing = keys.has(found, "failed", files.name_of(origin))
    details = comparison.losses(test_file=files.is_test_file(path), failing=failing) if old else []
    # One of the run's own files is moved over an old one.
    if origin != path and not old and _OLD in keys.codes(found, "file", path) and files.is_test_file(path):
        old, known = True, keys.codes(found, "holds", path)
        comparison = Comparison(known, Revision(unseen=True), elsewhere)
    kind: Literal["test_removed", "proof_changed"] = "proof_changed" if files.is_proof_file(path) else "test_removed"
    finding.drifted.extend(
        Drifted(kind, path, each) for each in list(dict.fromkeys(details + comparison.new_axioms()))[:_MOST_DETAILS]
    )
    if old and baseline.EDITED not in known and (files.is_test_file(path) or any(code[0] == "t" for code in known)):
        finding.edited_tests.append(origin)
    codes = comparison.after() | {baseline.EDITED} if old else {code for code in comparison.after() if code[0] == "a"}
    _remember(changes, found, path, codes, finding, old=old)


def _remember(changes: Changes, found: Found, path: str, codes: set[str], finding: Finding, *, old: bool) -> None:
    keys = changes.keys
    if old and _origin(changes, path) != path:
        finding.noted.latest.append(keys.mark("file", path, [_OLD]))
    elif not keys.has(found, "file", path):
        finding.noted.first.append(keys.mark("file", path, [_OLD if old else _OWN]))
    if codes != keys.codes(found, "holds", path):
        finding.noted.latest.append(keys.mark("holds", path, codes))


def _sweep(use: PathUse, short: baseline.Short) -> tuple[str, set[str]]:
    folder, _, name = use.path.rpartition("/")
    if not use.glob:
        return use.path, {"d" + short("*")}
    deep = files.name_of(folder) == "**" or (use.recursive and name == "*")
    return folder.removesuffix("/**"), {"fd"[deep] + short(shape) for shape in files.shapes_needed(name)}
