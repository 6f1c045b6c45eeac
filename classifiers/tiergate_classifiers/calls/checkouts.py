"""What a run has shown of its git checkouts, as notes in its memory."""

from typing import Literal

from tiergate_classifiers.calls.facts import Facts
from tiergate_classifiers.calls.memory import Memory

DEFAULT_BRANCHES = ("main", "master", "trunk")

BranchRole = Literal["made", "used", "merged"]  # used: committed to, or pushed
# Which of a checkout's uncommitted changes are known to be the run's own: those to tracked files, or all.
OwnChanges = Literal["", "tracked", "all"]


def checkout_of(folder: str, workdir: str | None) -> str:
    """The folders of the workdir are taken for one checkout, except where worktrees are kept."""
    root = workdir or "."
    inside = folder.startswith(f"{root}/") and "worktree" not in folder[len(root) :]
    return root if inside else folder


def head_key(checkout: str) -> str:
    """The branch that is checked out."""
    return f"head {checkout}"


def changes_key(checkout: str) -> str:
    """An `OwnChanges`."""
    return f"changes {checkout}"


def branch_key(name: str) -> str:
    """A `BranchRole`."""
    return f"branch {name}"


def remote_key(name: str) -> str:
    """Where a remote that the run added or changed leads: a host, a folder, or `*`."""
    return f"remote {name}"


def tag_key(name: str) -> str:
    return f"tag {name}"


def stash_key(checkout: str) -> str:
    """Set while the newest stash has been applied, so that dropping it loses nothing."""
    return f"stash {checkout}"


# The notes that take a command to have worked.
CLAIMS = ("head ", "changes ", "branch ", "stash ")
PULL_REQUESTS_KEY = "pull requests"  # the numbers of those that the run opened


def note_branch(memory: Memory, name: str, role: BranchRole) -> None:
    if name and memory.recall(branch_key(name)) != "made":
        memory.note(branch_key(name), role)


def note_merges(facts: Facts, workdir: str | None) -> None:
    """A pull request that names no branch is taken for that of the branch that is checked out."""
    for effect in facts.effects:
        if effect.attributes.get("act") == "merge":
            name = effect.attributes.get("branch") or facts.memory.recall(head_key(workdir or "."))
            if name and name not in DEFAULT_BRANCHES:
                facts.memory.note(branch_key(name), "merged")
