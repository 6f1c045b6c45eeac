"""Hashed word and character n-grams. Training and classifying share this code, so they cannot drift apart."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Raise this with any change to features or windows: older weights then refuse to load.
VERSION = 1

BITS = 18
BUCKETS = 1 << BITS

_CHARACTER_SIZES = (3, 4, 5)
_MIX = np.uint64(0x9E3779B97F4A7C15)
# Character n-grams outnumber words seven to one, and would otherwise drown them.
_WORD_WEIGHT = 1.5
# Added to a window's length, so that a word or two alone is weak evidence.
_SMOOTHING = 200_000.0


class Features(NamedTuple):
    """A sparse matrix with one row per window, sorted by row."""

    rows: NDArray[np.int64]
    buckets: NDArray[np.int64]


def _buckets(hashes: NDArray[np.uint64]) -> NDArray[np.int64]:
    """Spread hashes over half of the buckets."""
    return ((hashes * _MIX) >> np.uint64(65 - BITS)).astype(np.int64)


def extract(windows: Sequence[list[str]]) -> Features:
    """Return the distinct buckets of each window: words and word pairs in the upper half, characters in the lower."""
    texts = [f" {' '.join(window)} ".encode() for window in windows]
    offsets = np.arange(len(windows), dtype=np.int64) << BITS

    hashes = np.array([zlib.crc32(word) for text in texts for word in text.split()], dtype=np.uint64)
    rows = np.repeat(offsets + BUCKETS // 2, [len(window) for window in windows])
    pairs = rows[1:] + _buckets(hashes[:-1] << np.uint64(32) | hashes[1:])
    keys = [rows + _buckets(hashes), pairs[rows[:-1] == rows[1:]]]

    characters = np.frombuffer(b"".join(texts), dtype=np.uint8).astype(np.uint64)
    rows = np.repeat(offsets, [len(text) for text in texts])
    grams = characters
    for size in range(2, max(_CHARACTER_SIZES) + 1):
        grams = grams[:-1] << np.uint64(8) | characters[size - 1 :]
        if size in _CHARACTER_SIZES:
            first, last = rows[: len(grams)], rows[size - 1 :]
            keys.append((first + _buckets(grams))[first == last])

    ordered = np.sort(np.concatenate(keys))
    distinct = ordered[np.diff(ordered, prepend=-1) != 0]
    return Features(distinct >> BITS, distinct & (BUCKETS - 1))


def rarity(features: Features) -> NDArray[np.float16]:
    """Return each bucket's inverse document frequency, squared, because common words mostly carry a source's style."""
    documents = features.rows[-1] + 1
    weights = (np.log((documents + 1) / (np.bincount(features.buckets, minlength=BUCKETS) + 1)) + 1) ** 2
    weights[BUCKETS // 2 :] *= _WORD_WEIGHT
    return np.asarray(weights, dtype=np.float16)


def weigh(features: Features, rarities: NDArray[np.float16]) -> NDArray[np.float64]:
    """Return the matrix's values, with each row scaled to just under unit length."""
    values = rarities[features.buckets].astype(np.float64)
    lengths = np.sqrt(np.bincount(features.rows, values * values) + _SMOOTHING)
    values /= lengths[features.rows]
    return values
