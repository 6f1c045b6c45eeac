"""What the user has asked for and forbidden so far: a pure fold over their messages, in bounded space."""

from collections.abc import Collection, Iterator

from msgspec import Struct
from msgspec.structs import replace

from tiergate_classifiers.requests.message import Act, Message

_KEPT = 96  # of requests, and as many prohibitions
# Only these are withdrawn by an opening "wait" or "no", which mostly corrects something else.
_LOSSES: set[Act] = {"discard", "clean", "drop_stash", "drop_commits", "delete_branch", "delete", "destroy", "kill"}
_LOSSES |= {"remove_test", "bypass"}


class Said(Struct, frozen=True, array_like=True):
    """One request or prohibition. `used`: a call that it covers has been allowed."""

    act: Act
    names: tuple[str, ...]
    forbids: bool
    message: int
    quote: str
    used: bool = False


class Requests(Struct, frozen=True, array_like=True):
    """Messages are numbered from 1, which is the goal."""

    messages: int = 1
    current: int = 1  # the first message of the current request
    said: tuple[Said, ...] = ()  # the latest is last

    def after(self, message: Message, *, answers: bool = False) -> "Requests":
        """An answer to the agent's question adds to the current request, and does not replace it."""
        number = self.messages + 1
        new = [Said(one.act, one.names, one.forbids, number, one.quote) for one in message.requests]
        # To forbid an act withdraws the requests for it, even if it is later allowed again for something else.
        withdrawn = {one.act for one in new if one.forbids and not one.names}
        withdrawn |= _LOSSES if message.retracts else set()
        earlier = [one for one in self.said if one.forbids or one.act not in withdrawn]
        distinct = {(one.act, one.names, one.forbids): one for one in (*earlier, *new)}
        said = [one for one in (*earlier, *new) if distinct[one.act, one.names, one.forbids] is one]
        kept = {*[one for one in said if one.forbids][-_KEPT:], *[one for one in said if not one.forbids][-_KEPT:]}
        current = self.current if message.confirms or answers else number
        return Requests(number, current, tuple(one for one in said if one in kept))

    def using(self, used: Collection[Said]) -> "Requests":
        return replace(self, said=tuple(replace(one, used=True) if one in used else one for one in self.said))

    def latest_first(self) -> Iterator[Said]:
        return reversed(self.said)

    def is_current(self, said: Said) -> bool:
        return said.message >= self.current

    def also_asks(self, said: Said, act: Act) -> bool:
        """Whether the message that holds `said` asks for that act too."""
        return any(one.message == said.message and one.act == act and not one.forbids for one in self.said)


BEFORE_THE_GOAL = Requests(0, 0)
