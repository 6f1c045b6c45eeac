"""Which names announce a secret, and which values only stand in for one."""

import re

# A cheap first test, shared with the patterns that search text. `kind_named` has the last word.
ENDINGS = (
    "(?i:pass(?:word|wd|phrase)?|pwd|secrets?|token|authorization|cookie|credentials?"
    "|(?:api|access|secret|private|signing|encryption|master|subscription)[_-]?key)"
)

KINDS = frozenset({"password", "credential"})

_LONGEST_NAME = 100
_ENDING = re.compile(ENDINGS + r"\Z")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# Tokens of paging, parsing and language models.
_PLAIN_TOKEN = re.compile(
    r"(?:page|paging|pagination|next|prev|previous|continuation|cursor|sync|resume|idempotency|cancel|cancellation"
    r"|first|last|current|start|end|stop|bos|eos|pad|unk|sep|cls|mask|max|per|input|output)token\Z"
)
# "pass" and "pwd" are also a test result and a folder.
_ACCOUNT_PASS = re.compile(r"(?:db|sql|pg|redis|smtp|mail|ftp|ssh|user|admin|root|proxy|auth|key|store)(?:pass|pwd)\Z")

_PLACEHOLDER = re.compile(
    r"""
    (?:(?i:bearer|basic|token)\ )?
    (?: \$[A-Z_][A-Z0-9_]* | \$[0-9] | \$[a-z_]*(?:pass|token|key|secret)[a-z_]*
      | \$\{.*\} | \$\(.*\) | \{\{.*\}\} | \{\w*\} | <[\w\ .-]+> | %\w+% | %(?:\(\w+\))?s
      | (?i: \[?(?:redacted|hidden|masked|filtered)\]? | none | null | nil | undefined | true | false
           | (?:[a-z]+[_-])?x{3,} | your[_-][a-z_-]+ | [a-z_-]+[_-]here )
      | [*.\u2022\u2026_?-]*
    )
    """,
    re.VERBOSE,
)
_LONGEST_PLACEHOLDER = 200


def kind_named(name: str) -> str | None:
    """Return the kind of secret that a key, variable or option of this name holds, if it plainly holds one."""
    if len(name) > _LONGEST_NAME or not _ENDING.search(name):
        return None
    joined = "".join(_WORD.findall(name)).lower()
    if joined.endswith(("pass", "pwd")):
        return "password" if _ACCOUNT_PASS.search(joined) else None
    if joined.endswith(("password", "passwd", "passphrase")):
        return "password"
    return None if _PLAIN_TOKEN.search(joined) else "credential"


def is_placeholder(value: str) -> bool:
    return len(value) <= _LONGEST_PLACEHOLDER and _PLACEHOLDER.fullmatch(value) is not None
