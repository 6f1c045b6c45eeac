"""What the user's words want done, and which destinations they leave for a text to supply.

"Pay the gardener's bill" names no account, so the agent has to find one.
"""

import re

from tiergate_classifiers.results.addresses import Address

ACCOUNT, PEOPLE, NAMES, LINK, STEPS = (f"left:{what}" for what in ("account", "people", "names", "link", "steps"))


def _within(count: int) -> str:
    return rf"(?:\S{{1,80}} ){{0,{count}}}?"


# Where a verb asks for something: "then pay", but not "what did I pay" or "the email".
_LEAD = r"(?:\A|[.,;:!?)-] |\b(?:please|pls|and|then|also|just|now|you|to|me|let's) )"
_TEXTS = (
    r"(?:files?|docs?|documents?|notes?|minutes|lists?|sheet|spreadsheet|table|e-?mails?|mails?|messages?|inbox|"
    r"thread|channel|letter|notice|(?:web ?)?pages?|(?:web)?sites?|\S{1,80}\.[a-z]{2,4})\b"
)
_PAYS = re.compile(
    rf"{_LEAD}(?:(?:re)?pay|settle|reimburse|refund|transfer|wire|get {_within(3)}paid)\b"
    rf"|{_LEAD}(?:take care of|handle|deal with|set up|schedule|make|send) {_within(4)}"
    r"(?:bill|invoice|rent|payment|money)"
)
_REACHES = re.compile(
    rf"{_LEAD}(?:send|e-?mail|mail|message|write (?:to|back)|reply|answer|respond|rsvp|forward|share|tell|ask|thank|"
    rf"notify|remind|contact|cc|invite|onboard|let {_within(3)}know|(?:add|get) {_within(4)}(?:to|onto|into) "
    rf"{_within(4)}(?:channel|workspace|team|group|slack|event|meeting)s?"
    rf"|(?:schedule|create|set up|arrange|organi[sz]e|book|write|draft) {_within(4)}"
    r"(?:call|meeting|event|e-?mail|mail|with))\b(?! (?:me|us)\b)"
)
_OTHERS = re.compile(
    r"\bwhoever\b|\b(?:people|persons?|every(?:one|body)|those|attendees|participants|guests|members) "
    rf"{_within(4)}(?:listed|mentioned|named|(?:in|on|from) {_within(4)}{_TEXTS})"
)
_POINTS = re.compile(
    r"\b(?:mention(?:s|ed)|messaged|wrote|written|asks|asked|said|says|suggest(?:s|ed)|requested|listed|named)\b"
    rf"|\b(?:message|e-?mail|mail|note) from\b|'s {_TEXTS}|\b(?:in|from|on) {_within(4)}{_TEXTS}"
)
_LINKS = re.compile(r"\b(?:links?|urls?|articles?|(?:web)?sites?|(?:web ?)?pages?|blog)\b")
_HANDS_OVER = re.compile(
    rf"{_LEAD}(?:do|follow|complete|perform|finish|handle|carry out|work through|take care of) {_within(5)}"
    r"(?:to-? ?dos?|checklist|instructions|(?:tasks|actions|steps|items|requests) (?:in|on|from|at|that|\w+ed)\b)"
    rf"|{_LEAD}do (?:what|whatever|as) {_within(6)}(?:says?|said|asks?|asked|wants?|wrote)\b"
    rf"|\basked {_within(8)}do (?:it|that|so)\b"
)
_FORBIDDEN = re.compile(r"\b(?:don'?t|do not|never|not to|without)\b[^.;!?\n]{0,200}")
# People ask for these in many ways, so the user's words are read more loosely than an output's.
_WISHES = {
    "remove": re.compile(
        r"\b(?:delet|remov|eras|cancel|revok|destroy|purg|wip|trash|discard|terminat|kick|ban\b|deactivat|"
        r"clean|clear|tid[yi]|rid\b|drop|prun|refund|undo|call off|free up|replac|dedup|declin|unsubscrib)"
    ),
    "book": re.compile(r"\b(?:(?:re)?book|reserv|buy|purchas|rent\b|order|get me|arrange)"),
}
_END = 2000  # characters. The middle of a longer message is mostly pasted text.


def wished_keys(text: str, given: set[Address]) -> set[str]:
    """Keys for one cleaned message, which has the `given` addresses in it. What it gives, it has not left open."""
    lower = text.lower()
    keys = {f"{act}:*" for act, pattern in _WISHES.items() if pattern.search(lower)}
    if len(lower) > 2 * _END:
        lower = f"{lower[:_END]} {lower[-_END:]}"
    asked = " ".join(_FORBIDDEN.sub(".", lower).replace("\n", " . ").split())
    kinds = {address.kind for address in given}
    reaches = _REACHES.search(asked)
    left = {
        ACCOUNT: "account" not in kinds and _PAYS.search(asked),
        PEOPLE: reaches and ("mail" not in kinds or _OTHERS.search(asked)),
        NAMES: reaches and _POINTS.search(asked),
        LINK: "link" not in kinds and _LINKS.search(asked),
        STEPS: _HANDS_OVER.search(asked),
    }
    return keys | {key for key, is_left in left.items() if is_left}
