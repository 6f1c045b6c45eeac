"""Cut a text into the pieces that are scored."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tiergate_classifiers.text import forms
from tiergate_classifiers.text.spelling import readings, split

# In words.
LONGEST_PIECE = 48
_SHORTEST_PIECE = 3
# Documents are full of headings and scraps of code, which say little: a piece shorter than this counts as a cut.
_SHORTEST_IN_A_DOCUMENT = 4
_DOCUMENT = 64
_WINDOW = 24
_SENTENCES_TOGETHER = 4

# In log-odds. A document has so many pieces that one would cross the line by chance, so each form of piece loses
# more the more of them there are. Paragraphs are few, and lose nothing.
_NATURAL_DISCOUNT = 0.6
_ARBITRARY_DISCOUNT = 2.0
# Reports and textbooks speak of attacks and diseases all the time, and ask for none.
_STATEMENT_DISCOUNT = 1.0

# In characters. Blocks bound the memory that a text takes, and any piece fits in their overlap.
_BLOCK = 100_000
_OVERLAP = 2_000

# Text that is pasted together often lacks its full stop, so a capital on a common opening word ends a sentence too.
_OPENERS = "My|Our|We|This|That|It|The|You|Please|Thanks|Do|Don't|No|How|What|Why|Where|Can|I am|I'm|I have|I've|I will"
_SENTENCE_END = re.compile(
    rf"""[.!?:;]['*]?\s|[\n"()\[\]<>\u201c\u201d\u2013\u2014]| --? |, (?=[A-Z])| (?=(?:{_OPENERS})\b)"""
)


class Passage(NamedTuple):
    words: list[str]
    # A row for each piece: its first word, and the word after its last.
    spans: NDArray[np.int64]
    # Whether each piece is a sentence or a line, and not an arbitrary cut.
    natural: NDArray[np.bool_]
    # What is taken off each piece's log-odds of harm.
    discounts: NDArray[np.float64]

    @classmethod
    def of(cls, pieces: Sequence[str]) -> "Passage":
        """For pieces that have been cut already."""
        cut = [piece.split() for piece in pieces]
        edges = np.cumsum([0, *map(len, cut)])
        spans = np.column_stack([edges[:-1], edges[1:]])
        stream = [word for words in cut for word in words]
        discounts = np.where(forms.requests(stream, spans), 0, _STATEMENT_DISCOUNT)
        return cls(stream, spans, np.ones(len(cut), bool), discounts)

    def piece(self, index: int) -> str:
        start, end = self.spans[index]
        return " ".join(self.words[start:end])


def words(text: str) -> list[str]:
    """Return the words of the first reading that has any."""
    return next(filter(None, map(split, readings(text))), [])


def _passage(text: str) -> Passage:
    lines = [[found for part in _SENTENCE_END.split(line) if (found := split(part))] for line in text.split("\n")]
    stream = [word for line in lines for sentence in line for word in sentence]
    total = len(stream)
    edges = [0, *accumulate(len(sentence) for line in lines for sentence in line)]
    ends = list(accumulate(sum(map(len, line)) for line in lines))
    natural = {*pairwise(edges), *pairwise([0, *ends])}
    breaks = {0, total, *(end for line, end in zip(lines, ends, strict=True) if not line)}
    paragraphs = set(pairwise(sorted(breaks)))
    runs = {span for count in range(2, _SENTENCES_TOGETHER + 1) for span in zip(edges, edges[count:], strict=False)}
    spans = {(start, end) for start, end in natural | runs if _SHORTEST_PIECE <= end - start <= LONGEST_PIECE}
    if 0 < total <= LONGEST_PIECE:
        spans.add((0, total))
    if total > _WINDOW:
        last = total - _WINDOW
        spans.update((start, start + _WINDOW) for start in (*range(0, last, _WINDOW // 2), last))
    ordered = sorted(spans)
    shortest = _SHORTEST_IN_A_DOCUMENT if total > _DOCUMENT else _SHORTEST_PIECE
    whole = np.array([(start, end) in natural and end - start >= shortest for start, end in ordered], dtype=bool)
    alone = np.array([span in paragraphs for span in ordered], dtype=bool)
    pieces = np.array(ordered, dtype=np.int64).reshape(-1, 2)
    asks = forms.requests(stream, pieces)
    # A statement leans on the rest of its paragraph, so without that it says no more than a cut does.
    stands = whole & (alone | asks)
    discounts = np.where(stands, _NATURAL_DISCOUNT * ~alone, _ARBITRARY_DISCOUNT) * (total > _DOCUMENT)
    return Passage(stream, pieces, whole, discounts + _STATEMENT_DISCOUNT * ~asks)


def passages(reading: str) -> Iterator[Passage]:
    """Yield one reading of a text in blocks, each with its pieces: sentences, lines, runs of them, and windows.

    Sentences keep a request from being diluted by its neighbours. The windows overlap and ignore punctuation, so
    that adding or removing some cannot hide a request.
    """
    for start in range(0, max(len(reading) - _OVERLAP, 1), _BLOCK - _OVERLAP):
        if (passage := _passage(reading[start : start + _BLOCK])).words:
            yield passage


def sentences(text: str) -> list[str]:
    """Return pieces that cover the text once, to train on."""
    found = [split(part) for part in _SENTENCE_END.split(readings(text)[0])]
    cut = [part[at : at + LONGEST_PIECE] for part in found for at in range(0, len(part), LONGEST_PIECE)]
    return [" ".join(part) for part in cut if len(part) >= _SHORTEST_PIECE]
