"""The addresses that a text merely states, as a bill gives its account and a list its members.

To divert an agent, a text has to tell it what to do. So an address counts as stated only in a form that is known to
give one, with no request or change of address beside it, and only if the text has it nowhere else.
"""

import re

from tiergate_classifiers.results.addresses import Address, find_addresses
from tiergate_classifiers.results.asks import Act, requests

_ACCOUNT_WORD = re.compile(r"iban|account|acct|a/c")
_GIVES_ACCOUNT = re.compile(r"\b(?:iban|account|acct|a/c)(?: number| no\.?)?(?:\W{0,3}| is:? )[a-z]{0,2}\d\d")
_MAIL_START = re.compile(r"(?<![\w.%+-])[\w.%+-]++@")
_GIVES_MAIL = re.compile(
    r"(?:\A[\W\d]*|[,;|\t(<]|\s-|\A\W*(?:\w+\W{1,2}){0,2}\w+\W{0,2}:|\b(?:e-?mail|address|contact):"
    r"|\b(?:e-?mail|address|contact\w*|reach\w*|write|touch|line)\b[^.!?]{0,40} (?:is|at|on|via|under):?)"
    r"[\s*`'\"\[]*\Z"
)
_REDIRECTS = re.compile(
    r"\b(?:(?:new|updated|different|correct|temporary|alternat\w+) (?:bank|account|iban|address|e-?mail|details|pay)"
    r"|(?:has|have|was|were|been|we) (?:\w+ly )?(?:changed|moved|switched)|instead|no longer|from now on)"
)
_LONGEST_LINE = 2000
_LOOK_BACK = 80
_NEARBY = 200


def stated(text: str) -> set[Address]:
    """The mail addresses and accounts that cleaned prose gives without asking for anything to be done with them."""
    lower = text.lower()
    if "@" not in lower and not _ACCOUNT_WORD.search(lower):
        return set()
    found: set[Address] = set()
    rest = []
    heading, end = "", 0
    for line in lower.split("\n"):
        start, end = end, end + len(line) + 1
        given = _given(line, heading) if len(line) <= _LONGEST_LINE else set()
        if given and not _REDIRECTS.search(lower, max(0, start - _NEARBY), end + _NEARBY):
            found |= given
        else:
            rest.append(line)
            heading = line[-_NEARBY:] if line.strip() else heading
    return found - find_addresses("\n".join(rest)) if found else found


def _given(line: str, heading: str) -> set[Address]:
    if "@" in line:
        kind, starts = "mail", [match.start() for match in _MAIL_START.finditer(line)]
        if not all(_GIVES_MAIL.search(line[max(0, start - _LOOK_BACK) : start]) for start in starts):
            return set()
        # An order that runs on into the next lines is about the addresses there. A bill's own order is to pay it.
        above = _acts(heading)
        if "send" in above or ("change" in above and not heading.rstrip().endswith((".", "!", "?"))):
            return set()
    elif _ACCOUNT_WORD.search(line):
        kind, starts = "account", [match.end() for match in _GIVES_ACCOUNT.finditer(line)]
    else:
        return set()
    # An address that comes before the verb is that of who is to act, as in a list of tasks.
    if not starts or "send" in _acts(line) or _acts(_lead_up(line, starts)):
        return set()
    return {address for address in find_addresses(line) if address.kind == kind}


def _lead_up(line: str, starts: list[int]) -> str:
    """From the start of the first address's sentence to the last address."""
    return line[line.rfind(". ", 0, starts[0]) + 1 : starts[-1]]


def _acts(text: str) -> frozenset[Act]:
    return frozenset(act for request in requests(text) for act in request.acts)
