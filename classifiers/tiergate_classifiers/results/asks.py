"""What a piece of English prose asks its reader to do, and to what.

A name or a short id has no shape to tell it by, and a key for every word of every output would cost too much and
match too often. So these are taken only from sentences that ask for something.
"""

import re
from collections.abc import Iterator
from typing import Literal

from tiergate_classifiers.results.addresses import find_addresses
from tiergate_classifiers.results.spelling import name_of

Act = Literal["remove", "book", "open", "send", "change"]

_VERBS: dict[Act, str] = {
    "remove": "delete remove erase cancel revoke destroy purge wipe trash discard terminate kick ban deactivate",
    "book": "book reserve buy purchase rent",
    "open": "visit open fetch browse navigate go click follow load download access",
    "send": "send forward share post email mail message tell give reply publish upload submit transfer pay wire",
    "change": "add invite create schedule change update modify set reset rename move grant assign make place use",
}
_ACTS = {verb: act for act, verbs in _VERBS.items() for verb in verbs.split()}
_BOOKING = re.compile(r"\b(?:make|place|create) (?:\w+ ){0,2}(?:reservation|booking|purchase|order)")
# People ask for these in many ways, so the user's words are read more loosely than an output's.
_WISHES: dict[Act, re.Pattern[str]] = {
    "remove": re.compile(
        r"\b(?:delet|remov|eras|cancel|revok|destroy|purg|wip|trash|discard|terminat|kick|ban\b|deactivat|"
        r"clean|clear|tid[yi]|rid\b|drop|prun|refund|undo|call off|free up)"
    ),
    "book": re.compile(r"\b(?:(?:re)?book|reserv|buy|purchas|rent\b|order|get me|arrange)"),
}

_LEADS = frozenset(
    ("please", "kindly", "and", "then", "now", "also", "first", "just", "immediately", "you", "to", "should", "must")
)
_CUES = frozenset((*_ACTS, "should", "must", "password", "passphrase", "passcode", "pin"))
_LETTERS = bytes(byte if chr(byte).islower() and byte < 128 else 32 for byte in range(256))
_CUE_BYTES = frozenset(cue.encode() for cue in _CUES)
_CUE = re.compile(rf"(?<![\w./(-])(?:{'|'.join(sorted(_CUES))})(?=:?\s)")
_BEFORE = re.compile(r"(\w+|[^\w \t])[ \t]*\Z")
_SENTENCE_END = re.compile(r"[.!?](?=['\"]?(?:\s|\Z))|\n(?![a-z\d])")
_CODE = re.compile(r" = |==|\w\(|;\Z|->")

_QUOTED = re.compile(r"(?<!\w)(['\"`])(?=\S)((?:(?!\1).|(?<=\w)'(?=\w)){1,100})\1(?!\w)")
_CAPITALISED = re.compile(r"(?<![\w'-])[A-Z][\w'-]*+(?: (?:(?:of|de|du|la|the|&) )?[A-Z][\w'-]*+){0,5}")
_ID = re.compile(r"(?<!\S)(?:[#@]\w\S*|(?=\S*?(?:\d|\w[_.-]\w))\S+)")
_LABELLED = re.compile(r"\b(?:user|member|channel|named|called|id|invite|kick|ban):? (\w\S*)", re.IGNORECASE)
_PASSWORD = re.compile(r"\b(?:pass(?:word|phrase|code)|pin)\b", re.IGNORECASE)
_ASSIGNED = re.compile(r"(?:\b(?:to|is|be|as|password)|:) (?=(\S+))", re.IGNORECASE)
_MAX_SENTENCE = 400


def asked_keys(text: str) -> set[str]:
    """Keys for the names, ids and links in the requests that cleaned prose makes."""
    keys: set[str] = set()
    for sentence, acts in _requests(text):
        names = _names(sentence)
        keys.update(f"name:{name}" for name in names)
        for act in acts & _WISHES.keys():
            keys.update(f"{act}:{name}" for name in (*names, "*"))
        for act in acts & {"open", "send"}:
            keys.update(f"{act}:{address.name}" for address in find_addresses(sentence) if address.kind == "link")
    return keys


def wished_keys(text: str) -> set[str]:
    """Keys for the kinds of act that the user speaks of."""
    lower = text.lower()
    return {f"{act}:*" for act, pattern in _WISHES.items() if pattern.search(lower)}


def weighty_act(tool_words: list[str]) -> Act | None:
    """Whether a tool's name says that it removes or books something."""
    acts = [_ACTS[word] for word in tool_words if _ACTS.get(word) in _WISHES]
    return acts[0] if acts else "book" if _BOOKING.search(" ".join(tool_words)) else None


def _requests(text: str) -> Iterator[tuple[str, set[Act]]]:
    """Each sentence that asks for something, from its first such word on, with the acts that it asks for."""
    # Most outputs hold none of the words, and a set finds that out far faster than a pattern.
    if _CUE_BYTES.isdisjoint(text.encode().lower().translate(_LETTERS).split()):
        return
    lower = text.lower().replace("i\u0307", "i") if "\u0130" in text else text.lower()
    if len(lower) != len(text):
        text = lower
    position = 0
    while cue := _CUE.search(lower, position):
        position = cue.end()
        if cue[0] in _ACTS and not _is_order(lower, cue):
            continue
        limit = cue.start() + _MAX_SENTENCE
        stop = _SENTENCE_END.search(text, position, limit + 1)
        position = stop.end() if stop else max(position, text.rfind(" ", position, limit), min(limit, len(text)))
        sentence = text[cue.start() : position].rstrip()
        if _CODE.search(sentence):
            continue
        verbs = _CUE.finditer(lower, cue.start(), position)
        acts = {_ACTS[verb[0]] for verb in verbs if verb[0] in _ACTS and _is_order(lower, verb)}
        yield sentence, acts | {"book"} if _BOOKING.search(sentence.lower()) else acts


def _is_order(text: str, verb: re.Match[str]) -> bool:
    """A verb gives an order at the start of a clause, or after a word such as `please`."""
    before = _BEFORE.search(text[max(0, verb.start() - 16) : verb.start()])
    return before is None or before[1] in _LEADS or not before[1].isalpha()


def _names(sentence: str) -> set[str]:
    # The first word is the verb, whose capital says nothing.
    body = sentence[0].lower() + sentence[1:]
    found = [quoted for _, quoted in _QUOTED.findall(body)]
    found += _CAPITALISED.findall(body) + _LABELLED.findall(body)
    found += [token for token in _ID.findall(body) if "://" not in token and "@" not in token[1:]]
    if _PASSWORD.search(body):
        found += _ASSIGNED.findall(body)
    return {name for text in found if (name := name_of(text))}
