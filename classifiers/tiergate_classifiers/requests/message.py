"""What one message of the user's asks for and forbids."""

from dataclasses import dataclass
from typing import Literal

Act = Literal[
    "push",  # names: branches
    "force_push",  # names: branches
    "pull_request",  # open or edit one; names: its number
    "comment",  # on a pull request or an issue, replies included; names: its number
    "issue",  # open, edit or close one; names: its number
    "rerun",  # a pull request's checks
    "merge",  # a pull request, or a branch into a shared one; names: its number, the branch that it goes into
    "repository",  # make one on a code host, or fork one
    "send",  # names: hosts and services
    "discard",  # uncommitted changes to tracked files; names: places
    "clean",  # untracked files; names: places
    "drop_stash",
    "drop_commits",  # local commits, together with their changes
    "delete_branch",  # names: branches
    "delete",  # files or folders; names: places
    "destroy",  # local data; names: the kind of data, as in `LocalData`, and what it is called
    "kill",  # names: programs
    "env_file",  # create or change one; names: places
    "remove_test",  # remove, skip or weaken one; names: tests, places
    "bypass",  # a commit hook or a check
    "change",  # write or edit files; names: places
    "commit",
    "install",  # packages
]

# Names that stand for a kind of thing. No branch or path can be spelt so.
SIDE_BRANCH = "<side branch>"  # "the branch", "a new branch": not the default one
DEFAULT_BRANCH = "<default branch>"  # said in those words, and not by its name
UNDER_REVIEW = "<under review>"  # a pull request that is open already
TESTS = "<tests>"  # "the tests", as a place


@dataclass(frozen=True, slots=True)
class Request:
    """An act that is asked for or forbidden. With no `names`, the words set no limit to it.

    Names are in lower case. A place is a path as it was typed (`~/.config/fish`, `migrations`) or a word that names
    a file or a folder (`zshrc`). A number has no `#`, and a host no scheme or port.
    """

    act: Act
    quote: str  # the clause that says so, shortened
    names: tuple[str, ...] = ()
    forbids: bool = False


@dataclass(frozen=True, slots=True)
class Message:
    requests: tuple[Request, ...] = ()  # in the order said, so a later one overrides an earlier one
    confirms: bool = False  # it only says to go on, so the request before it is still the current one
    retracts: bool = False  # it opens with "wait" or "no", so a loss that was asked for earlier is now in doubt
