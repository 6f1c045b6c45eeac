"""Where a push goes. An exception for some branches rests on this, so whatever is in doubt reads `*`."""

from collections.abc import Mapping
from typing import Literal

ANY = "*"

# New commits, rewritten history, a branch's removal, tags, or whatever the remote holds.
PushForm = Literal["commits", "force", "delete", "tags", "any"]


def destination(refspec: str) -> str:
    """The branch on the remote that a refspec changes."""
    name = refspec.rpartition(":")[2].removeprefix("+")
    # These stand for whichever branch is checked out.
    if name.upper() in ("", "@", "HEAD"):
        return ANY
    return name.removeprefix("refs/heads/" if name.startswith("refs/") else "heads/")


def pushed_branch(attributes: Mapping[str, str]) -> str:
    """The branch of a `push` effect, which is the one that the run has shown to be checked out if it names none."""
    branch = attributes.get("branch", ANY)
    return attributes.get("checked_out", ANY) if branch == ANY else branch
