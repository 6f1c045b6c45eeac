"""Searches that show what files hold, and the filters that keep them out of some."""

from itertools import pairwise

from tiergate_classifiers.calls import searches
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call

_NAMES_ONLY = ("-l", "--files-with-matches", "--files-without-match", "--name-only", "--files", "-c", "--count")
_QUIET = ("-q", "--quiet", "--silent")
_EXCLUDING = (":!", ":^", ":(exclude)")


def filters_of(call: Call, args: Arguments) -> tuple[str, ...] | None:
    """Return the `searched` of `grep` and its like, or None if the call shows no contents."""
    is_grep = call.words[0].endswith("grep")
    if args.has(*_NAMES_ONLY, *_QUIET) or (is_grep and args.has("-L")):
        return None
    if len(call.words) > 4 * searches.MOST_FILTERS:
        return ()
    folder, given = marks.shown(call.state.cwds[0]), _options(call.words)
    found = [each for word in args.of("read") for each in call.report.pruned.get(word, ())]
    if is_grep:
        # These options see a file's name alone.
        found += [f"!{value.rstrip('/')}/" for name, value in given if name == "--exclude-dir" and _is_name(value)]
        found += [f"!{value}" for name, value in given if name == "--exclude" and _is_name(value)]
        return (*found, *map(marks.shown, args.of("setting")))
    globs = [marks.shown(glob) for glob in args.of("setting")]
    globs += [f"!{value}" for name, value in given if name in ("--ignore", "--ignore-dir")]
    hidden = args.has("--hidden", "-.", "-u", "--unrestricted") or call.words[0].endswith("ack")
    if not hidden and all(glob.startswith("!") for glob in globs):
        globs.append("!.*")
    types = [value for name, value in given if name in ("-t", "--type")]
    return (*found, *searches.filters(globs, folder), *searches.of_types(types))


def _is_name(value: str) -> bool:
    return "/" not in value.rstrip("/")


def _options(words: list[str]) -> list[tuple[str, str]]:
    pairs = pairwise([*map(marks.shown, words), ""])
    return [word.partition("=")[::2] if "=" in word else (word, after) for word, after in pairs if word[:1] == "-"]


def git_grep(call: Call, args: Arguments) -> None:
    """Add the search to what the table says of `git grep`, whose operands are revisions, paths or globs."""
    if args.has(*_NAMES_ONLY, *_QUIET, "-L"):
        return
    specs = [marks.shown(word) for word in args.of("revision")]
    excluded = [f"!{spec.removeprefix(start)}" for spec in specs for start in _EXCLUDING if spec.startswith(start)]
    plain = [spec for spec in specs if not spec.startswith(_EXCLUDING)]
    if "--" in call.words:
        plain = [spec for spec in plain if spec in map(marks.shown, call.words[call.words.index("--") :])]
    else:
        plain = [spec for spec in plain if not searches.is_revision(spec)]
    call.report.spend(len(specs) * len(call.detail))
    roots = [spec for spec in plain if "*" not in spec and not spec.startswith(":")]
    globs = [spec for spec in plain if "*" in spec]
    folder = marks.shown(call.state.cwds[0])
    places = [(root, excluded) for root in roots] + [(".", globs + excluded)] * (len(roots) < len(plain) or not plain)
    for root, given in places:
        with call.report.noting(searched=searches.filters(given, folder)):
            call.use(root, "read", recursive=True)
