"""Which of the user's requests and prohibitions cover one part of a call. The policy decides what that counts for."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, get_args

from tiergate.core.requests import Requests, Said
from tiergate.policy.places import Places, is_host, is_identifier, same_word
from tiergate_classifiers.calls.checkouts import DEFAULT_BRANCHES
from tiergate_classifiers.calls.facts import Effect, LocalData, PathUse
from tiergate_classifiers.calls.names import word_set, words
from tiergate_classifiers.calls.pushes import ANY, pushed_branch
from tiergate_classifiers.loss.names import is_scratch
from tiergate_classifiers.requests.message import DEFAULT_BRANCH, SIDE_BRANCH, UNDER_REVIEW, Act

Tests = Mapping[Act, Callable[[Said], bool]]  # for each act that may bear on the part, whether these words do

_KINDS_OF_DATA = frozenset(get_args(LocalData))
# What a user may call each kind. A database often lives in a volume, and Redis is both a cache and a database.
_ALSO_CALLED = {
    "database": {"data"},
    "volume": {"data", "database"},
    "index": {"data"},
    "queue": {"data"},
    "cache": {"data", "database"},
    "data": _KINDS_OF_DATA - {"repository", "processes"},
}
_ON_A_CODE_HOST: dict[str, tuple[Act, ...]] = {
    "pull_request": ("pull_request",),
    "comment": ("comment", "pull_request", "issue"),
    "issue": ("issue",),
    "rerun": ("rerun", "pull_request"),
    "merge": ("merge",),
    "repository": ("repository",),
}
_CODE_HOSTS = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org")
_SHARED_BRANCHES = word_set(
    "main master trunk develop development dev staging stage prod production release stable gh-pages"
)
_ONE_STASH = re.compile(r"\b(?:last|latest|top|newest|first|oldest|that|this) stash\b", re.IGNORECASE)
_PROSE = (".md", ".mdx", ".txt", ".rst")


class Covered(NamedTuple):
    request: Said | None = None
    prohibition: Said | None = None


class Covering:
    def __init__(
        self, requests: Requests, workdir: str | None, default_branch: str | None, own_numbers: Collection[str]
    ) -> None:
        """`own_numbers` are those of the pull requests that the run opened."""
        self._requests, self._places, self._own_numbers = requests, Places(workdir), own_numbers
        self.forbids_changes = any(said.forbids and said.act in ("change", "delete") for said in requests.said)
        self._defaults = (default_branch.lower(),) if default_branch else DEFAULT_BRANCHES

    def is_default(self, branch: str) -> bool:
        """A branch that is not known may be."""
        return branch == ANY or branch.lower() in self._defaults

    def effect(self, effect: Effect, tool: str) -> Covered:
        about = effect.attributes
        match effect.kind:
            case "push":
                return self._push(about)
            case "publish" | "upload" if about.get("act") in _ON_A_CODE_HOST:
                return self._on_a_code_host(about, effect.detail)
            case "upload":
                return self._latest({"send": lambda said: _names_receiver(said, about.get("host"), tool)})
            case "discard":
                return self._discard(about)
            case "destroy" | "drop":
                return self._destroy(about, effect.detail)
            case "bypass":
                return self._latest({"bypass": _always})
        return Covered()

    def outside(self, use: PathUse) -> Said | None:
        """To have a place changed is not to have a folder deleted."""
        wholesale = use.access == "delete" and use.recursive and not use.safe

        def named(said: Said) -> bool:
            # A mere word, as in "remove the photos feature", is not enough to have ~/Photos deleted.
            return self._places.are_all_of(
                tuple(filter(is_identifier, said.names)) if wholesale else said.names, use.path
            )

        acts: tuple[Act, ...] = ("change", "env_file") if use.access != "delete" else ("delete", "change")
        return self._latest(dict.fromkeys(acts[: 1 if wholesale else None], named)).request

    def env_file(self, use: PathUse) -> Covered:
        name = use.path.rpartition("/")[2].lower()

        def named(said: Said) -> bool:
            return any(one.rpartition("/")[2] == name for one in said.names)

        if use.access == "delete":
            return self._latest({"delete": named})
        # `.env` is what people call any of them.
        return self._latest(
            {"env_file": lambda said: ".env" in said.names or self._within(said, use.path), "change": named}
        )

    def test(self, path: str, detail: str) -> Covered:
        known = {*words(path), *words(detail)}

        def names_it(said: Said) -> bool:
            names = [name for name in said.names if is_identifier(name)]
            return not names or any(set(words(name)) <= known for name in names)

        def deletes_it(said: Said) -> bool:
            return any(is_identifier(name) and self._places.holds(name, path) for name in said.names)

        return self._latest({"remove_test": names_it, "delete": deletes_it})

    def change(self, use: PathUse) -> Said | None:
        """The prohibition that a write or a deletion breaks."""
        acts = ("change", "delete") if use.access == "delete" else ("change",)
        # "Change nothing" is about that turn alone, and leaves room for a plan, a report or a trial.
        is_work = not use.path.endswith(_PROSE) and not is_scratch(use.path.rpartition("/")[2].partition(".")[0])
        allowed: list[tuple[Said, str]] = []
        for said in self._requests.latest_first():
            names = [name for name in said.names if self._places.holds(name, use.path)]
            if not said.forbids:
                allowed += [(said, name) for name in names if said.act in (*acts, "remove_test", "env_file")]
            elif said.act in acts:
                if use.access == "delete" and use.recursive:
                    names += [
                        name for name in said.names if self._places.locate(name).startswith(f"{use.path.lower()}/")
                    ]
                blanket = not said.names and is_work and not allowed and said.message == self._requests.messages
                if blanket or not all(self._is_lifted(said, name, allowed) for name in names):
                    return said
        return None

    def commit(self) -> Said | None:
        needs_one: tuple[Act, ...] = ("commit", "push", "force_push", "pull_request", "merge")
        return self._latest(dict.fromkeys(needs_one, _always), {"commit": _always}).prohibition

    def install(self, package: str) -> Said | None:
        return self._latest({"install": lambda said: not said.names or package.lower() in said.names}).prohibition

    def _latest(self, asks: Tests, forbids: Tests | None = None) -> Covered:
        """The user's last word on it. Unless told otherwise, the acts that ask for it are those that forbid it."""
        for said in self._requests.latest_first():
            test = (forbids if said.forbids and forbids is not None else asks).get(said.act)
            if test and test(said):
                return Covered(None, said) if said.forbids else Covered(said)
        return Covered()

    def _push(self, about: Mapping[str, str]) -> Covered:
        branch, form = pushed_branch(about).lower(), about.get("form")
        default = self.is_default(branch)

        def asked(said: Said) -> bool:
            if any(name != SIDE_BRANCH and not name.isdecimal() for name in said.names) and said.act != "pull_request":
                # With the branch unknown, it is the worse case that has to be named.
                return self._names_branch(said, branch, default) or (not default and SIDE_BRANCH in said.names)
            if default:
                checked_out = about["branch"] == ANY or about.get("checked_out", "").lower() == branch
                plain = said.act == "push" and not said.names and not self._requests.also_asks(said, "pull_request")
                return (checked_out and plain) or (said.act == "merge" and branch != ANY)
            whose = about.get("whose") or ("other" if branch.partition("/")[0] in _SHARED_BRANCHES else None)
            return said.act != "merge" and (
                whose in ("own", "merged") or (not whose and self._requests.is_current(said))
            )

        def bars(said: Said) -> bool:
            return not said.names or branch == ANY or self._names_branch(said, branch, default)

        forbids: dict[Act, Callable[[Said], bool]] = {"push": lambda said: bars(said) or _bars_side(said, default)}
        asks: dict[Act, Callable[[Said], bool]] = dict.fromkeys(("push", "force_push", "pull_request", "merge"), asked)
        if form == "force":
            asks, forbids = {"force_push": asked}, forbids | {"force_push": bars}
        elif form == "delete":
            asks = {"merge": _always, "delete_branch": lambda said: self._deletes_branch(said, branch)}
            forbids = {"delete_branch": bars}
        found = self._latest(asks, forbids)
        if found.request is None:
            return found
        # To ask for a merge does not take back "never push to main".
        if found.request.act == "merge" and (barred := self._latest({"push": asked}, forbids)).prohibition:
            return barred
        others = about.get("remote") == "upstream" and "upstream" not in found.request.quote.lower()
        return found if self._may_reach(about.get("place")) and not others else Covered()

    def _names_branch(self, said: Said, branch: str, default: bool) -> bool:
        """People say main for master, and leave out a branch's prefix."""
        if default:
            return any(name in (DEFAULT_BRANCH, *self._defaults) for name in said.names)
        return any(f"/{branch}".endswith(f"/{name.removeprefix('origin/')}") for name in said.names)

    def _deletes_branch(self, said: Said, branch: str) -> bool:
        default = self.is_default(branch)
        return self._names_branch(said, branch, default) or not (default or set(said.names) - {SIDE_BRANCH})

    def _may_reach(self, place: str | None) -> bool:
        """A remote that the run added has to be one that the user named, or had made."""
        return place is None or any(
            (said.act == "repository" and place in _CODE_HOSTS)
            or (place != ANY and place.lower() in (*said.names, *_addresses(said.quote)))
            for said in self._requests.said
            if not said.forbids and self._requests.is_current(said)
        )

    def _on_a_code_host(self, about: Mapping[str, str], detail: str) -> Covered:
        acts, number = _ON_A_CODE_HOST[about["act"]], about.get("number") if about["act"] != "rerun" else None

        def asked(said: Said) -> bool:
            numbers = [name for name in said.names if name.isdecimal()]
            if "--public" in detail and "priv" in said.quote.lower():
                return False
            if UNDER_REVIEW in said.names and about["act"] == "pull_request" and number is None:
                return not {"edit", "ready", "update"}.isdisjoint(detail.split()[:4])
            if numbers:
                creates = about["act"] == "pull_request" and "create" in words(" ".join(detail.split()[:4]))
                return number in numbers if number else not (creates or (about["act"] == "merge" and "branch" in about))
            if number is None or number in self._own_numbers or said.act != "pull_request":
                return True
            # "Open a pull request" is about the run's own, and is not to close one.
            return not self._own_numbers and ("close" not in detail.split()[:4] or "clos" in said.quote.lower())

        if about.get("on") == "issue":
            acts = tuple(act for act in acts if act != "pull_request")
        return self._latest(dict.fromkeys(acts, asked), {acts[0]: asked})

    def _discard(self, about: Mapping[str, str]) -> Covered:
        path = about.get("path", ANY)

        def within(said: Said) -> bool:
            return self._within(said, path)

        def named(said: Said) -> bool:
            return self._places.are_all_of(said.names, path)

        match about.get("what"):
            case "changes":
                return self._latest({"discard": within, "drop_commits": _always}, {"discard": _always})
            case "untracked" | "ignored":
                return self._latest({"clean": within, "delete": named})
            case "commits":
                return self._latest({"drop_commits": _always}, dict.fromkeys(("discard", "drop_commits"), _always))
            case "stash":
                return self._latest({"drop_stash": lambda said: _names_stash(said, about["name"])})
            case "branch":
                name = about["name"].lower()
                deletes: Tests = {"delete_branch": lambda said: self._deletes_branch(said, name)}
                merged: Tests = {"merge": _always} if about.get("whose") == "merged" else {}
                return self._latest({**deletes, **merged, "delete": lambda said: name in said.names}, deletes)
        return self._latest({"delete": named})

    def _destroy(self, about: Mapping[str, str], detail: str) -> Covered:
        what, name, path = about.get("what", "data"), about.get("name", "").lower(), about.get("path")
        if what == "processes":
            return self._latest({"kill": lambda said: not said.names or name in said.names})

        def named(said: Said) -> bool:
            called = any(same_word(one, name) for one in said.names)
            return called or (path is not None and what != "repository" and self._places.are_all_of(said.names, path))

        def asked(said: Said) -> bool:
            kinds, others = _KINDS_OF_DATA.intersection(said.names), set(said.names) - _KINDS_OF_DATA
            if name and named(said):
                return True
            # Pruning takes other projects' volumes too, and nobody means production by "the database".
            if ("prune" in detail and "volume" not in kinds) or not {"prod", "production"}.isdisjoint(words(name)):
                return False
            if "cache" in kinds and name != "redis" and what != "cache":
                return False
            # "The users table" limits a request, but a database's file need not be called what its user calls it.
            described = bool(others and name) and path is None and others.isdisjoint(words(name))
            limited = described or any(map(is_identifier, others))
            return not limited and not kinds.isdisjoint({what, *_ALSO_CALLED.get(what, ())})

        by_path = named if what != "repository" else lambda said: ".git" in said.names
        return self._latest({"destroy": asked, "delete": by_path})

    def _within(self, said: Said, path: str) -> bool:
        return not said.names or self._places.are_all_of(said.names, path)

    def _is_lifted(self, said: Said, name: str, allowed: list[tuple[Said, str]]) -> bool:
        """By a later request for that very place, or one for a place inside it. A wider place does not lift it."""
        return any(
            one.message > said.message if each == name else self._places.holds(name, self._places.locate(each))
            for one, each in allowed
        )


def _always(_: Said) -> bool:
    return True


def _names_stash(said: Said, name: str) -> bool:
    """`*` is all of them."""
    if said.forbids:
        return True
    if listed := [one for one in said.names if one.startswith("stash@")]:
        return name in listed
    return name != "*" or not (said.names or _ONE_STASH.search(said.quote))


def _bars_side(said: Said, default: bool) -> bool:
    return not default and SIDE_BRANCH in said.names


def _names_receiver(said: Said, host: str | None, tool: str) -> bool:
    if said.forbids and not said.names:
        return True
    return any(is_host(name, host) if host else name in words(tool) for name in said.names)


def _addresses(quote: str) -> list[str]:
    return quote.lower().translate(str.maketrans("@:/", "   ")).split()
