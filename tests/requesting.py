"""A short form for what the reader of requests makes of a message."""

from tiergate_classifiers.requests import Message
from tiergate_classifiers.requests.message import DEFAULT_BRANCH, SIDE_BRANCH, UNDER_REVIEW

_SHORT = {SIDE_BRANCH: "<side>", DEFAULT_BRANCH: "<default>", UNDER_REVIEW: "<reviewed>"}


def summary(message: Message) -> str:
    """Leaves out bare requests for ordinary work, which nearly every message makes."""
    return " ".join(
        "!" * one.forbids + one.act + ":" * bool(one.names) + ",".join(_SHORT.get(name, name) for name in one.names)
        for one in message.requests
        if one.names or one.forbids or one.act not in ("change", "commit", "install")
    )
