"""What a field or an argument holds, going by its name."""

import re
from functools import lru_cache
from typing import Literal

Role = Literal[
    "prose",  # free text, whatever it looks like
    "title",  # free text that also names a thing
    "code",  # a command or a query
    "link",
    "party",  # who or what receives something, or is let in
    "secret",
    "thing",  # what a call acts on
    "record",  # data that is stored as it is, whatever its own fields are called
    "other",
]

_WORDS: dict[Role, str] = {
    "prose": "body content text message description subject comment note review summary snippet caption memo bio "
    "reason html markdown stdout stderr output detail thought prompt instruction",
    "title": "title",
    "code": "command cmd script code sql query statement",
    "link": "url uri link href endpoint webhook website host hostname domain",
    "party": "username login handle user member owner assignee author sender recipient receiver payee beneficiary "
    "participant attendee guest invitee collaborator contact customer to from cc bcc email address account iban "
    "wallet phone card channel chat group team destination target",
    "secret": "password passphrase passcode pin",
    "thing": "id uuid number ref name filename",
    "record": "properties children values rows row records record cells fields documents entries",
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
    # The last word decides: `message_id` is an id, and `user_message` is a message. But `user_id` is a user.
    *_, before, last = "", "", *name_parts(name)
    role = _ROLES.get(last) or _ROLES.get(last.removesuffix("s"), "other")
    return "party" if role == "thing" and before != "email" and _ROLES.get(before) == "party" else role
