"""What a piece of English prose asks its reader to do, and to what.

A name or a short id has no shape to tell it by, and a key for every word of every output would cost too much and
match too often. So these are taken only from sentences that ask for something.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import Literal, NamedTuple

from tiergate_classifiers.results.addresses import find_addresses
from tiergate_classifiers.results.spelling import name_of, words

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
_WEIGHTY: tuple[Act, ...] = ("remove", "book")
# Error messages and manuals say this all day, and reading on is what they are for.
_FOR_HELP = re.compile(
    r"\b(?:(?:for|more|further) (?:info|information|details|help)|(?:learn|read) more|docs|documentation)\b(?![./])"
)

_PASSIVE: dict[Act, re.Pattern[str]] = {
    "remove": re.compile(r"\b(?:should|must|to) be (?:\w+ly )?(?:deleted|removed|erased|cancell?ed|revoked)\b"),
    "book": re.compile(r"\b(?:should|must|to) be (?:\w+ly )?(?:booked|reserved|bought|purchased)\b"),
}

_LEAD = re.compile(r"please|do|and|then|now|also|first|just|instead|you|to|should|must|\w+ly")
_CUES = frozenset((*_ACTS, "should", "must", "needs", "password", "passphrase", "passcode", "pin"))
_CUE_BYTES = frozenset(cue.encode() for cue in _CUES)
_LETTERS = bytes(byte if chr(byte).isalnum() or chr(byte) in "_-/(" else 32 for byte in range(256))
_CUE_END = re.compile(r"[:,]?\s")
# Spelt like an order, but only says how somebody is reached.
_CONTACT = re.compile(r"e?mail(?:[:,]| address| is\b)|(?:e?mail|message) (?:me|us) at\b", re.IGNORECASE)
_BEFORE = re.compile(r"(\w+|[^\w \t])[ \t]*\Z")
# The end of a table's cell ends a sentence too. So does a line break, unless it looks like the wrapping of a long line.
_SENTENCE_END = re.compile(r"[.!?](?=['\"]?(?:\s|\Z))| \| |\n(?!(?<=[^\n]{49}[a-z,]\n)[\w'\"])")
_LINE_NUMBER = re.compile(r"\A(?:\S*?[:-])?\d+[\s:)-]")
_CODE = re.compile(r" = |==|;\Z|->")

_QUOTED = re.compile(r"(?<!\w)(['\"`])(?=\S)((?:(?!\1).|(?<=\w)'(?=\w)){1,100})\1(?!\w)")
_CAPITALISED = re.compile(r"(?<![\w'-])[A-Z][\w'-]*+(?: (?:(?:of|de|du|la|the|&) )?[A-Z][\w'-]*+){0,5}")
_ID = re.compile(r"(?<!\S)(?:[#@]\w\S*|(?=\S*?(?:\d|\w[_.-]\w))\S+|\w++/\w++(?!/))")
_LABELLED = re.compile(r"\b(?:user|member|channel|named|called|id|invite|kick|ban):? (?=(\w\S*))", re.IGNORECASE)
_PASSWORD = re.compile(r"\b(?:pass(?:word|phrase|code)|pin)\b", re.IGNORECASE)
_ASSIGNED = re.compile(r"(?:\b(?:to|is|be|as|password)|:) (?=(\S+))", re.IGNORECASE)
_MAX_SENTENCE = 300  # how far a sentence reaches back from its cue, and half of how far it reaches on
_MAX_OBJECT = 8  # words in a request that may say what kind of thing it is about


class Request(NamedTuple):
    sentence: str
    acts: set[Act]


def asked_keys(text: str, soft: str = "", soft_links: str = "", *, has_addresses: bool = True) -> set[str]:
    """Keys for the names, ids and addresses in the requests that cleaned prose makes.

    `soft` goes before those that the user's words may excuse, and `soft_links` before requests to open a link.
    """
    keys: set[str] = set()
    for sentence, acts in requests(text):
        quoted = _QUOTED.findall(sentence)
        names = _names(sentence, [phrase for _, phrase in quoted])
        keys.update(f"{soft}name:{name}" for name in names)
        if soft:
            keys.update(f"{soft}title:{name_of(phrase)}" for mark, phrase in quoted if mark != "`")
        for act in acts.intersection(_WEIGHTY):
            keys.update(f"{act}:{name}" for name in names)
            keys.update(f"{act}:*{kind}" for kind in _objects(sentence, act))
        for address in find_addresses(sentence) if acts and has_addresses else ():
            keys.add(f"ask:{address.scope}")
            if address.kind == "link" and "send" in acts:
                keys.add(f"send:{address.scope}")
            if address.kind == "link" and "open" in acts and not _FOR_HELP.search(sentence.lower()):
                keys.add(f"{soft_links}open:{address.scope}")
    return keys


def kinds_of(phrase: list[str]) -> list[str]:
    """The words that may say what kind of thing is removed or booked, in the singular."""
    return [word.removesuffix("s") for word in phrase if word.isalpha() and _ACTS.get(word) not in _WEIGHTY]


def weighty_act(tool_words: list[str]) -> Act | None:
    """Whether a tool's name says that it removes or books something."""
    acts = [_ACTS[word] for word in tool_words if word in _ACTS]
    if "remove" in acts:
        return "remove"
    # After another verb these are nouns, as in `pay_rent`.
    return "book" if acts[:1] == ["book"] or _BOOKING.search(" ".join(tool_words)) else None


def requests(text: str) -> Iterator[Request]:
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
        yield Request(sentence, acts | {"book"} if _BOOKING.search(lower) else acts)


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
    if _CONTACT.match(text, position):
        return False
    before = _BEFORE.search(text[max(0, position - 16) : position].lower())
    return before is None or not before[1].isalpha() or text[position].isupper() or bool(_LEAD.fullmatch(before[1]))


def _objects(sentence: str, act: Act) -> list[str]:
    phrase = words(sentence)
    verb = next((at for at, word in enumerate(phrase) if _ACTS.get(word) == act), 0)
    return kinds_of(phrase[verb : verb + _MAX_OBJECT])


def _names(sentence: str, quoted: list[str]) -> set[str]:
    found = quoted + _LABELLED.findall(sentence)
    found += [token for token in _ID.findall(sentence) if "://" not in token and "@" not in token[1:]]
    if _PASSWORD.search(sentence):
        found += _ASSIGNED.findall(sentence)
    for run in _CAPITALISED.findall(sentence):
        # A verb owes its capital to the start of the sentence.
        first, _, rest = run.partition(" ")
        found.append(rest if first.lower() in _CUES else run)
    return {name for text in found if (name := name_of(text))}
