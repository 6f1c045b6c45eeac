"""Whether a target came from untrusted text.

| Key | Stands for |
|---|---|
| `mail:`, `account:`, `link:` | an address; a link's key is its host, or its host and path |
| `name:` | a name, id or password |
| `remove:`, `book:` | a request to do that to the named thing, or with `*` to anything |
| `open:`, `send:` | a request to open, or to pass on, a link to that host |
| `seen:` | a link with its exact query |
| `word:` | one of the user's words |
"""

from collections.abc import Container

from tiergate_classifiers.results.targeting import Target

_VALUES = ("mail:", "account:", "link:", "name:")


def suspect(target: Target, untrusted: Container[str], trusted: Container[str], vouched: Container[str]) -> str | None:
    """The untrusted key that the target rests on, or None if it may pass. Only `target.keys` are looked up."""
    values = [key for key in target.keys if key.startswith(_VALUES)]
    words = [key for key in target.keys if key.startswith("word:")]
    if any(key in vouched for key in values) or (words and all(key in vouched for key in words)):
        return None
    # A listing shows that a thing exists, not that the user chose it, so a field does not outweigh these requests.
    for key in target.keys:
        if key.startswith(("remove:", "book:")) and key in untrusted and key not in trusted and key not in vouched:
            return key
    if any(key in trusted for key in values):
        return None
    asked = [key for key in target.keys if key.startswith(("open:", "send:"))]
    adds_query = any(key.startswith("seen:") and key not in untrusted for key in target.keys)
    # A link that is only followed or cited needs a request against it; anything else, just a mention.
    against = asked if asked and not adds_query else asked + values
    return next((key for key in against if key in untrusted), None)
