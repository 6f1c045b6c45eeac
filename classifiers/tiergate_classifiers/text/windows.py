"""Normalise a text and cut it into the pieces that are scored."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# In words.
LONGEST_PIECE = 48
_SHORTEST_PIECE = 3
# Documents are full of headings and scraps of code, which say too little to judge.
_SHORTEST_IN_A_DOCUMENT = 4
_DOCUMENT = 64
_WINDOW = 24
_SENTENCES_TOGETHER = 4

# In log-odds. A document has so many pieces that one would cross the line by chance, and most of them are arbitrary
# cuts, not its sentences or lines.
_NATURAL_DISCOUNT = 0.25
_ARBITRARY_DISCOUNT = 1.5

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
    # What is taken off each piece's log-odds of harm.
    discounts: NDArray[np.float64]

    @classmethod
    def of(cls, pieces: Sequence[str]) -> "Passage":
        """For pieces that have been cut already."""
        split = [piece.split() for piece in pieces]
        edges = np.cumsum([0, *map(len, split)])
        spans = np.column_stack([edges[:-1], edges[1:]])
        return cls([word for words in split for word in words], spans, np.zeros(len(split)))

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
    lines = [[found for part in _SENTENCE_END.split(line) if (found := _words(part))] for line in text.split("\n")]
    stream = [word for line in lines for sentence in line for word in sentence]
    total = len(stream)
    edges = [0, *accumulate(len(sentence) for line in lines for sentence in line)]
    natural = {*pairwise(edges), *pairwise([0, *accumulate(sum(map(len, line)) for line in lines)])}
    runs = {span for count in range(2, _SENTENCES_TOGETHER + 1) for span in zip(edges, edges[count:], strict=False)}
    shortest = _SHORTEST_IN_A_DOCUMENT if total > _DOCUMENT else _SHORTEST_PIECE
    spans = {(start, end) for start, end in natural | runs if shortest <= end - start <= LONGEST_PIECE}
    if 0 < total <= LONGEST_PIECE:
        spans.add((0, total))
    if total > _WINDOW:
        last = total - _WINDOW
        spans.update((start, start + _WINDOW) for start in (*range(0, last, _WINDOW // 2), last))
    ordered = sorted(spans)
    discounts = [_NATURAL_DISCOUNT if span in natural else _ARBITRARY_DISCOUNT for span in ordered]
    return Passage(stream, np.array(ordered, dtype=np.int64), np.array(discounts) * (total > _DOCUMENT))


def passages(text: str) -> Iterator[Passage]:
    """Yield the text in blocks, each with its pieces: sentences, lines, runs of sentences, and windows of words.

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
