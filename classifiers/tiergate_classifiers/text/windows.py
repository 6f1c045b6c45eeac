"""Normalise a text and cut it into the pieces that are scored."""

import re
import unicodedata
from collections.abc import Iterator

WINDOW = 32
_STRIDE = WINDOW // 2
_NORMALISED_AT_ONCE = 256

_NON_ASCII = re.compile(r"[^\x00-\x7f]")
# Hangul fillers are letters to Unicode, but draw nothing.
_BLANK_LETTERS = "\u115f\u1160"
_SENTENCE_END = re.compile(r"[.!?:;][\"')]?\s|\n")
# Words and sentences are bounded so that a batch of windows is too. The overlapping runs cover the rest.
_WORD = re.compile(r"[^\W\d_]{1,40}")
_LONGEST_SENTENCE = 4 * WINDOW


def _visible(match: re.Match[str]) -> str:
    character = match.group()
    return "" if unicodedata.category(character) in ("Cf", "Mn", "Me") or character in _BLANK_LETTERS else character


def legible(text: str) -> str:
    """Fold compatibility forms, and drop accents and invisible characters."""
    if not text.isascii():
        # In slices, because sorting a long run of combining marks takes quadratic time.
        starts = range(0, len(text), _NORMALISED_AT_ONCE)
        text = "".join(unicodedata.normalize("NFKD", text[at : at + _NORMALISED_AT_ONCE]) for at in starts)
        text = _NON_ASCII.sub(_visible, text)
    return text


def normalise(text: str) -> str:
    return legible(text).casefold()


def words(text: str) -> list[str]:
    return _WORD.findall(normalise(text))


def windows(text: str) -> Iterator[list[str]]:
    """Yield overlapping runs of words that cover the text, and each of its sentences.

    Sentences keep a request from being diluted by its neighbours. The runs ignore punctuation, so that
    adding some cannot break a request up.
    """
    sentences = [found for part in _SENTENCE_END.split(normalise(text)) if (found := _WORD.findall(part))]
    stream = [word for sentence in sentences for word in sentence]
    if not stream:
        return
    last = max(len(stream) - WINDOW, 0)
    for start in (*range(0, last, _STRIDE), last):
        yield stream[start : start + WINDOW]
    if len(sentences) > 1 or last:
        yield from (sentence for sentence in sentences if len(sentence) <= _LONGEST_SENTENCE)
