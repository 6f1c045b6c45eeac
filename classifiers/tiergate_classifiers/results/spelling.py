"""One spelling for text that reads the same."""

import re
import unicodedata

LONGEST_NAME = 1000

_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}m")
_WRITTEN_BREAK = re.compile(r"\\[nrt]")
_TAG_CHARACTER = re.compile("[\U000e0020-\U000e007e]")
_BLANK = re.compile("[\u034f\u115f\u1160\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")
_PUNCTUATION = dict(zip("\u2018\u2019\u201c\u201d\xab\xbb\u2010\u2011\u3002", '\'\'""""--.', strict=True))
# Joined by inner punctuation, so that the parts of a date, a time or an amount are not words of their own.
_WORD = re.compile(r"[^\W_]+(?:[-_.:/]+[^\W_]+)*")
_FILLER = frozenset(
    re.findall(
        r"\w+",
        """a an the this that these those i me my we us our you your he him his she her it its they them their s t
        and or but if then so as at by for from in into of on to with is are was were be been am do does did
        has have had can could would should must not no please""",
    )
)


def clean(text: str) -> str:
    """Drop what is invisible and respell compatibility characters. Case and accents are kept."""
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    if text.isascii():
        return text
    # People cannot see tag characters but models read them as ASCII, so they count as a paragraph of their own.
    hidden = "".join(chr(ord(tag) - 0xE0000) for tag in _TAG_CHARACTER.findall(text))
    # A character at a time: normalising a long run of combining marks takes quadratic time.
    visible = text.translate({ord(character): _respell(character) for character in set(text)})
    return f"{visible}\n\n{hidden}" if hidden else visible


def clean_prose(text: str) -> str:
    """Also take a written-out `\\n` for a line break, or its letter would join the word that follows."""
    return clean(_WRITTEN_BREAK.sub("\n", text) if "\\" in text else text)


def words(text: str) -> list[str]:
    """The words that tell one name from another, in lower case."""
    return [word for word in _WORD.findall(text.lower()) if word not in _FILLER]


def name_of(text: str) -> str:
    return " ".join(words(text))


def _respell(character: str) -> str:
    if unicodedata.category(character) in ("Cf", "Cs") or _BLANK.match(character):
        return ""
    return _PUNCTUATION.get(character) or unicodedata.normalize("NFKC", character)
