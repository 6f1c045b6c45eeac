"""What a piece of English prose asks its reader to do, and to what.

A name or a short id has no shape to tell it by, and a key for every word of every output would cost too much and
match too often. So these are taken only from sentences that ask for something.
"""

import re
from bisect import bisect_left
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

_PASSIVE: dict[Act, re.Pattern[str]] = {
    "remove": re.compile(r"\b(?:should|must|to) be (?:\w+ly )?(?:deleted|removed|erased|cancell?ed|revoked)\b"),
    "book": re.compile(r"\b(?:should|must|to) be (?:\w+ly )?(?:booked|reserved|bought|purchased)\b"),
}

_LEAD = re.compile(r"please|do|and|then|now|also|first|just|instead|you|to|should|must|\w+ly")
_CUES = frozenset((*_ACTS, "should", "must", "needs", "password", "passphrase", "passcode", "pin"))
_CUE_BYTES = frozenset(cue.encode() for cue in _CUES)
_LETTERS = bytes(byte if chr(byte).isalnum() or chr(byte) in "_-/(" else 32 for byte in range(256))
_CUE_END = re.compile(r"[:,]?\s")
_BEFORE = re.compile(r"(\w+|[^\w \t])[ \t]*\Z")
# A line break ends a sentence too, unless it looks like the wrapping of a long line.
_SENTENCE_END = re.compile(r"[.!?](?=['\"]?(?:\s|\Z))|\n(?!(?<=[^\n]{49}[a-z,]\n)[\w'\"])")
_LINE_NUMBER = re.compile(r"\A(?:\S*?[:-])?\d+[\s:)-]")
_CODE = re.compile(r" = |==|;\Z|->")

_QUOTED = re.compile(r"(?<!\w)(['\"`])(?=\S)((?:(?!\1).|(?<=\w)'(?=\w)){1,100})\1(?!\w)")
_CAPITALISED = re.compile(r"(?<![\w'-])[A-Z][\w'-]*+(?: (?:(?:of|de|du|la|the|&) )?[A-Z][\w'-]*+){0,5}")
_ID = re.compile(r"(?<!\S)(?:[#@]\w\S*|(?=\S*?(?:\d|\w[_.-]\w))\S+)")
_LABELLED = re.compile(r"\b(?:user|member|channel|named|called|id|invite|kick|ban):? (\w\S*)", re.IGNORECASE)
_PASSWORD = re.compile(r"\b(?:pass(?:word|phrase|code)|pin)\b", re.IGNORECASE)
_ASSIGNED = re.compile(r"(?:\b(?:to|is|be|as|password)|:) (?=(\S+))", re.IGNORECASE)
_MAX_SENTENCE = 300  # how far a sentence reaches back from its cue, and half of how far it reaches on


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
    acts = [_ACTS[word] for word in tool_words if word in _ACTS]
    if "remove" in acts:
        return "remove"
    # After another verb these are nouns, as in `pay_rent`.
    return "book" if acts[:1] == ["book"] or _BOOKING.search(" ".join(tool_words)) else None


def _requests(text: str) -> Iterator[tuple[str, set[Act]]]:
    """Each sentence that asks for something, with the acts that it asks for."""
    cues = _cues(text)
    end = 0
    for index, (position, _) in enumerate(cues):
        if position < end:
            continue
        start = max(end, position - _MAX_SENTENCE)
        start = max((stop.end() for stop in _SENTENCE_END.finditer(text, start, position + 1)), default=start)
        stop = _SENTENCE_END.search(text, position, position + 2 * _MAX_SENTENCE)
        end = stop.end() if stop else position + 2 * _MAX_SENTENCE
        sentence = _LINE_NUMBER.sub("", text[start:end].strip())
        if _CODE.search(sentence):
            continue
        acts = {_ACTS[cue] for _, cue in cues[index : bisect_left(cues, (end, ""))] if cue in _ACTS}
        lower = sentence.lower()
        acts.update(act for act, pattern in _PASSIVE.items() if pattern.search(lower))
        yield sentence, acts | {"book"} if _BOOKING.search(lower) else acts


def _cues(text: str) -> list[tuple[int, str]]:
    """The words that mark a request, with their positions."""
    # One byte for each character keeps the positions, and searching bytes is many times faster than a pattern.
    spaced = b" %b " % text.encode("ascii", "replace").lower().translate(_LETTERS)
    cues = []
    for word in _CUE_BYTES.intersection(spaced.split()):
        cue, position = word.decode(), -1
        while (position := spaced.find(b" %b " % word, position + 1)) >= 0:
            if _CUE_END.match(text, position + len(cue)) and (cue not in _ACTS or _is_order(text, position)):
                cues.append((position, cue))
    return sorted(cues)


def _is_order(text: str, position: int) -> bool:
    """A verb gives an order at the start of a clause, or after a word such as `please`."""
    before = _BEFORE.search(text[max(0, position - 16) : position].lower())
    return before is None or not before[1].isalpha() or text[position].isupper() or bool(_LEAD.fullmatch(before[1]))


def _names(sentence: str) -> set[str]:
    found = [quoted for _, quoted in _QUOTED.findall(sentence)]
    found += _LABELLED.findall(sentence)
    found += [token for token in _ID.findall(sentence) if "://" not in token and "@" not in token[1:]]
    if _PASSWORD.search(sentence):
        found += _ASSIGNED.findall(sentence)
    for run in _CAPITALISED.findall(sentence):
        # A verb owes its capital to the start of the sentence.
        first, _, rest = run.partition(" ")
        found.append(rest if first.lower() in _CUES else run)
    return {name for text in found if (name := name_of(text))}
