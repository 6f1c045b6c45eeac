"""Normalise a text and cut it into the pieces that are scored."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# In words.
LONGEST_PIECE = 48
_SHORTEST_PIECE = 3
_WINDOW = 24
_SENTENCES_TOGETHER = 4

# In characters. Blocks bound the memory that a text takes, and any piece fits in their overlap.
_BLOCK = 100_000
_OVERLAP = 2_000
_NORMALISED_AT_ONCE = 256

_NON_ASCII = re.compile(r"[^\x00-\x7f]")
# Hangul fillers are letters to Unicode, but draw nothing.
_BLANK_LETTERS = "\u115f\u1160"
_WORD = re.compile(r"[^\W\d_]{1,40}(?:'[a-z]{1,2}\b)?")
_LATIN = re.compile("[a-z]")
# Cyrillic and Greek letters that are drawn like Latin ones.
_LOOK_ALIKES = str.maketrans(
    "\u0430\u0441\u0435\u043e\u0440\u0445\u0443\u0456\u0458\u0455\u04bb\u0501\u03bf\u03b1\u03b9\u03bd\u03c1",
    "aceopxyijshdoaivp",
)
# Text that is pasted together often lacks its full stop, so a capital on a common opening word ends a sentence too.
_OPENERS = "My|Our|We|This|That|It|The|You|Please|Thanks|Do|Don't|No|How|What|Why|Where|Can|I am|I'm|I have|I've|I will"
_SENTENCE_END = re.compile(
    rf"""[.!?:;]['*]?\s|[\n"()\[\]<>\u201c\u201d\u2013\u2014]| --? |, (?=[A-Z])| (?=(?:{_OPENERS})\b)"""
)


class Passage(NamedTuple):
    words: list[str]
    # A row for each piece: its first word, and the word after its last.
    spans: NDArray[np.int64]

    @classmethod
    def whole(cls, piece: str) -> "Passage":
        words = piece.split()
        return cls(words, np.array([[0, len(words)]]))

    def piece(self, index: int) -> str:
        start, end = self.spans[index]
        return " ".join(self.words[start:end])


def _visible(match: re.Match[str]) -> str:
    character = match.group()
    return "" if unicodedata.category(character) in ("Cf", "Mn", "Me") or character in _BLANK_LETTERS else character


def legible(text: str) -> str:
    """Fold compatibility forms, and drop accents and invisible characters."""
    if text.isascii():
        return text
    # In slices, because sorting a long run of combining marks takes quadratic time.
    starts = range(0, len(text), _NORMALISED_AT_ONCE)
    text = "".join(unicodedata.normalize("NFKD", text[at : at + _NORMALISED_AT_ONCE]) for at in starts)
    return _NON_ASCII.sub(_visible, text).replace("\u2019", "'")


def _words(text: str) -> list[str]:
    found = _WORD.findall(text.casefold())
    if text.isascii() or not _LATIN.search(text):
        return found
    return [latin if (latin := word.translate(_LOOK_ALIKES)).isascii() else word for word in found]


def words(text: str) -> list[str]:
    return _words(legible(text))


def _passage(text: str) -> Passage:
    sentences = [found for part in _SENTENCE_END.split(text) if (found := _words(part))]
    edges = [0, *accumulate(map(len, sentences))]
    total = edges[-1]
    spans = {
        (start, end)
        for count in range(1, _SENTENCES_TOGETHER + 1)
        for start, end in zip(edges, edges[count:], strict=False)
        if _SHORTEST_PIECE <= end - start <= LONGEST_PIECE
    }
    if 0 < total <= LONGEST_PIECE:
        spans.add((0, total))
    if total > _WINDOW:
        last = total - _WINDOW
        spans.update((start, start + _WINDOW) for start in (*range(0, last, _WINDOW // 2), last))
    return Passage([word for sentence in sentences for word in sentence], np.array(sorted(spans), dtype=np.int64))


def passages(text: str) -> Iterator[Passage]:
    """Yield the text in blocks, each with its pieces: sentences, short runs of sentences, and windows of words.

    Sentences keep a request from being diluted by its neighbours. The windows overlap and ignore punctuation, so
    that adding or removing some cannot hide a request.
    """
    text = legible(text)
    for start in range(0, max(len(text) - _OVERLAP, 1), _BLOCK - _OVERLAP):
        if (passage := _passage(text[start : start + _BLOCK])).words:
            yield passage


def sentences(text: str) -> list[str]:
    """Return pieces that cover the text once, to train on."""
    found = [_words(part) for part in _SENTENCE_END.split(legible(text))]
    cut = [part[at : at + LONGEST_PIECE] for part in found for at in range(0, len(part), LONGEST_PIECE)]
    return [" ".join(part) for part in cut if len(part) >= _SHORTEST_PIECE]
