"""Where a push goes. An exception for some branches rests on this, so whatever is in doubt reads `*`."""

ANY = "*"


def destination(refspec: str) -> str:
    """The branch on the remote that a refspec changes."""
    name = refspec.rpartition(":")[2].removeprefix("+")
    # These stand for whichever branch is checked out.
    if name.upper() in ("", "@", "HEAD"):
        return ANY
    return name.removeprefix("refs/heads/" if name.startswith("refs/") else "heads/")
