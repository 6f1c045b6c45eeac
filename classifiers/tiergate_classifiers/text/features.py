"""Hashed words, word pairs and character n-grams. Training and classifying share this code."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

BITS = 18
BUCKETS = 1 << BITS

_CHARACTER_SIZES = (3, 4, 5)
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Features(NamedTuple):
    """What a run of words holds. Each distinct word is hashed once, however often it occurs."""

    # The distinct words, and each word's place among them.
    vocabulary: list[str]
    places: NDArray[np.int64]
    # The buckets of the distinct words and of their n-grams, and the place of the word that each belongs to.
    buckets: NDArray[np.int64]
    owners: NDArray[np.int64]
    # The bucket of each word with the next.
    pairs: NDArray[np.int64]


def _spread(hashes: NDArray[np.uint64]) -> NDArray[np.int64]:
    """Spread hashes over half of the buckets."""
    return ((hashes * _MIX) >> np.uint64(65 - BITS)).astype(np.int64)


def extract(words: Sequence[str]) -> Features:
    """Words and pairs go to the upper half of the buckets, and n-grams to the lower. Whole words come first."""
    known: dict[str, int] = {}
    places = np.array([known.setdefault(word, len(known)) for word in words], dtype=np.int64)
    texts = [f" {word} ".encode() for word in known]
    hashes = np.array([zlib.crc32(text) for text in texts], dtype=np.uint64)
    buckets, owners = [BUCKETS // 2 + _spread(hashes)], [np.arange(len(texts))]

    grams = characters = np.frombuffer(b"".join(texts), dtype=np.uint8).astype(np.uint64)
    owner = np.repeat(owners[0], [len(text) for text in texts])
    for size in range(2, max(_CHARACTER_SIZES) + 1):
        grams = grams[:-1] << np.uint64(8) | characters[size - 1 :]
        if size in _CHARACTER_SIZES:
            inside = owner[: len(grams)] == owner[size - 1 :]
            buckets.append(_spread(grams[inside]))
            owners.append(owner[size - 1 :][inside])

    pairs = BUCKETS // 2 + _spread(hashes[places[:-1]] << np.uint64(32) | hashes[places[1:]])
    return Features(list(known), places, np.concatenate(buckets), np.concatenate(owners), pairs)
