"""Fit the lexical model and the head. Their thresholds are set afterwards."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, diags
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from tiergate_classifiers.text import encoder, features
from tiergate_classifiers.text.head import LEXICAL_SHARE, Head
from tiergate_classifiers.text.lexical import SMOOTHING, Lexical

_RARITY_POWER = 1.5
# Character n-grams outnumber words seven to one, and would otherwise drown them.
_WORD_WEIGHT = 2.0
_INVERSE_PENALTY = 5.0

_NETWORKS = 4
_UNITS = 96
_EPOCHS = 12
_DECAY = 0.1
# Brings a unit vector's parts near the size that the network's first weights expect.
_INPUT_SCALE = 8.0


class Targets(NamedTuple):
    """A row for each piece, and a column for each output. A weight of 0 leaves the piece out."""

    labels: NDArray[np.bool_]
    weights: NDArray[np.float64]


def count(pieces: Sequence[str]) -> csr_matrix:
    """Return how often each piece holds each bucket."""
    split = [piece.split() for piece in pieces]
    found = features.extract([word for words in split for word in words])
    rows = np.repeat(np.arange(len(split)), [len(words) for words in split])
    inside = rows[1:] == rows[:-1]

    def ones(at: tuple[NDArray[np.int64], NDArray[np.int64]], height: int, width: int) -> csr_matrix:
        return csr_matrix((np.ones(len(at[0])), at), shape=(height, width))

    words = ones((rows, found.places), len(split), len(found.vocabulary))
    grams = ones((found.owners, found.buckets), len(found.vocabulary), features.BUCKETS)
    return words @ grams + ones((rows[1:][inside], found.pairs[inside]), len(split), features.BUCKETS)


def _regress(inputs: Any, targets: Targets, output: int, **options: object) -> tuple[NDArray[np.float64], float]:
    rows = targets.weights[:, output] > 0
    labels = targets.labels[rows, output]
    if not labels.any() or labels.all():
        return np.zeros(inputs.shape[1]), 1.0 if labels.any() else -1.0
    regression = LogisticRegression(C=_INVERSE_PENALTY, max_iter=1000, random_state=0, **options)
    regression.fit(inputs[rows], labels, sample_weight=targets.weights[rows, output])
    return regression.coef_[0], float(regression.intercept_[0])


def fit_lexical(counts: csr_matrix, targets: Targets) -> Lexical:
    documents = np.bincount(counts.indices, minlength=features.BUCKETS)
    rarities = ((np.log((counts.shape[0] + 1) / (documents + 1)) + 1) / 8) ** _RARITY_POWER
    rarities[features.BUCKETS // 2 :] *= _WORD_WEIGHT
    matrix = diags(1 / np.sqrt(counts @ rarities**2 + SMOOTHING)) @ counts

    weights, biases = [], []
    for output, labels in enumerate(targets.labels.T):
        # Buckets that tell the classes apart by their counts are penalised less.
        used = targets.weights[:, output] > 0
        inside, outside = (
            np.bincount(counts[used & side].indices, minlength=features.BUCKETS) + 1 for side in (labels, ~labels)
        )
        scale = rarities * np.sqrt(np.abs(np.log(inside / inside.sum() * outside.sum() / outside)))
        found, bias = _regress(
            matrix @ diags(scale), targets, output, solver="liblinear", dual=True, tol=0.05, intercept_scaling=3
        )
        weights.append(found * scale)
        biases.append(bias)
    # Rounding costs no accuracy, and lets the file compress.
    rounded = (np.round(np.column_stack(weights) * 32) / 32).astype(np.float16)
    return Lexical(rarities.astype(np.float16), rounded, np.array(biases), np.array(0.0), np.array(0.0))


def fit_head(vectors: NDArray[np.float32], targets: Targets) -> Head:
    """Several small networks side by side make one wide one, and their average is steadier than any of them."""
    networks = [
        MLPClassifier(
            (_UNITS,), alpha=_DECAY, batch_size=128, learning_rate_init=0.002, max_iter=_EPOCHS, random_state=seed
        )
        for seed in range(_NETWORKS)
    ]
    with warnings.catch_warnings():
        # Stopping early is meant: longer training learns the sources' style.
        warnings.simplefilter("ignore", ConvergenceWarning)
        for network in networks:
            network.fit(vectors * _INPUT_SCALE, targets.labels[:, 0], sample_weight=targets.weights[:, 0])
    subjects, biases = zip(*(_regress(vectors, targets, output) for output in (1, 2)), strict=True)
    share = 1 - LEXICAL_SHARE
    return Head(
        hidden=(np.hstack([network.coefs_[0] for network in networks]) * _INPUT_SCALE).astype(np.float16),
        hidden_biases=np.hstack([network.intercepts_[0] for network in networks]).astype(np.float64),
        harm=np.hstack([network.coefs_[1][:, 0] for network in networks]).astype(np.float64) * share / _NETWORKS,
        subjects=np.column_stack(subjects).astype(np.float64) * share,
        biases=np.array([np.mean([network.intercepts_[1] for network in networks]), *biases], np.float64) * share,
        refuse=np.array(0.0),
        centres=np.zeros((0, encoder.SIZE), np.float32),
        corrections=np.zeros(0),
    )
