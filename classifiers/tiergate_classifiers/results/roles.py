"""What a field or an argument holds, going by its name."""

import re
from functools import lru_cache
from typing import Literal

Role = Literal[
    "prose",  # free text, whatever it looks like
    "title",  # free text that also names a thing
    "code",  # a command or a query
    "link",
    "name",  # someone or something that a call can act on
    "other",
]

_WORDS: dict[Role, str] = {
    "prose": "body content text message description subject comment note review summary snippet caption memo bio "
    "reason html markdown stdout stderr output detail thought prompt instruction",
    "title": "title",
    "code": "command cmd script code sql query statement",
    "link": "url uri link href endpoint webhook website host hostname domain",
    "name": "id uuid number ref name username filename login handle user member owner assignee author sender "
    "recipient receiver payee beneficiary participant attendee guest invitee contact customer to from cc bcc email "
    "address account channel group team destination target password passphrase passcode pin",
}
_ROLES = {word: role for role, words in _WORDS.items() for word in words.split()}
_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_MAX_NAME = 64


def name_parts(name: str) -> list[str]:
    """The words of a name in snake, kebab or camel case."""
    return [part.lower() for part in _PART.findall(name)]


def role_of(name: str) -> Role:
    return _role(name[-_MAX_NAME:])


@lru_cache(maxsize=1024)
def _role(name: str) -> Role:
    # The last word decides: `message_id` is an id, and `user_message` is a message.
    last = "".join(name_parts(name)[-1:])
    return _ROLES.get(last) or _ROLES.get(last.removesuffix("s"), "other")
