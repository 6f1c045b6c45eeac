"""Fit the lexical model and the head. Their thresholds are set afterwards."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, diags
from sklearn.linear_model import LogisticRegression

from tiergate_classifiers.text import features
from tiergate_classifiers.text.detectors import fit_detectors
from tiergate_classifiers.text.encoder import Encoding
from tiergate_classifiers.text.head import LEXICAL_SHARE, Head
from tiergate_classifiers.text.lexical import SMOOTHING, Lexical

_RARITY_POWER = 2
# Character n-grams outnumber words seven to one, and would otherwise drown them.
_WORD_WEIGHT = 2.0
_LEXICAL_INVERSE_PENALTY = 3.0
# The classes of words are fitted alone, and averaged in: beside the words themselves they would learn nothing.
_CUE_SHARE = 0.4
_CUE_INVERSE_PENALTY = 0.2

_CENTRES = 750
_CLUSTERING_ROUNDS = 2
# The sharpness and the inverse penalty for each of the encoder's layers.
_LAYERS = ((1.5, 3.0), (3.0, 3.0))
# The detectors' part in the combined log-odds of harm.
_DETECTOR_SHARE = 0.4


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
    regression = LogisticRegression(max_iter=1000, random_state=0, **options)
    regression.fit(inputs[rows], labels, sample_weight=targets.weights[rows, output])
    return regression.coef_[0], float(regression.intercept_[0])


def fit_lexical(counts: csr_matrix, cues: NDArray[np.bool_], targets: Targets) -> Lexical:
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
            matrix @ diags(scale),
            targets,
            output,
            C=_LEXICAL_INVERSE_PENALTY,
            solver="liblinear",
            dual=True,
            tol=0.05,
            intercept_scaling=3,
        )
        weights.append(found * scale)
        biases.append(bias)
    cue_weights, cue_bias = _regress(cues.astype(np.float64), targets, 0, C=_CUE_INVERSE_PENALTY)
    weights[0] *= 1 - _CUE_SHARE
    biases[0] += _CUE_SHARE * (cue_bias - biases[0])
    # Rounding costs no accuracy, and lets the file compress.
    rounded = (np.round(np.column_stack(weights) * 32) / 32).astype(np.float16)
    return Lexical(
        rarities.astype(np.float16), rounded, _CUE_SHARE * cue_weights, np.array(biases), np.array(0.0), np.array(0.0)
    )


def _centres(vectors: NDArray[np.float32], weights: NDArray[np.float64]) -> NDArray[np.float32]:
    """Cluster the vectors, most finely where the weight is."""
    size, pull = min(_CENTRES, len(vectors)), weights**2
    centres = vectors[np.random.default_rng(0).choice(len(vectors), size, replace=False, p=pull / pull.sum())]
    for _ in range(_CLUSTERING_ROUNDS):
        nearest = (vectors @ centres.T).argmax(axis=1)
        centres += csr_matrix((pull, (nearest, np.arange(len(vectors)))), shape=(size, len(vectors))) @ vectors
        centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    # As with the lexical weights, rounding lets the file compress.
    return np.asarray(np.round(centres * 256) / 256)


def _fit_layer(
    vectors: NDArray[np.float32], targets: Targets, sharpness: float, inverse_penalty: float
) -> tuple[NDArray[np.float32], NDArray[np.float64], NDArray[np.float64]]:
    """Logistic regression on Nystrom's approximation of a Gaussian kernel. Returns centres, weights and biases."""
    centres = _centres(vectors, targets.weights[:, 0])
    values, axes = np.linalg.eigh(np.exp(sharpness * (centres @ centres.T - 1)))
    whitening = axes / np.sqrt(np.maximum(values, 1e-3))
    inputs = np.exp(sharpness * (vectors @ centres.T - 1)) @ whitening
    fits = [_regress(inputs, targets, output, C=inverse_penalty) for output in range(targets.labels.shape[1])]
    weights, biases = zip(*fits, strict=True)
    return centres, whitening @ np.column_stack(weights), np.array(biases)


def fit_head(encodings: Sequence[Encoding], targets: Targets) -> Head:
    """Each part is fitted alone, and they are averaged: in one fit, any would explain the others away."""
    vectors = np.array([encoding.vectors for encoding in encodings])
    fits = [_fit_layer(vectors[:, layer], targets, *options) for layer, options in enumerate(_LAYERS)]
    centres, weights, biases = (np.array(part) for part in zip(*fits, strict=True))
    detectors = fit_detectors([encoding.tokens for encoding in encodings], targets.labels[:, 0], targets.weights[:, 0])
    detected = _DETECTOR_SHARE * (np.arange(targets.labels.shape[1]) == 0)
    share = (1 - LEXICAL_SHARE - detected) / len(fits)
    return Head(
        centres=centres.astype(np.float16),
        sharpness=np.array([np.full(centres.shape[1], sharpness) for sharpness, _ in _LAYERS]),
        weights=weights.astype(np.float64) * share,
        patterns=np.asarray(np.round(detectors.patterns * 1024) / 1024),
        offsets=detectors.offsets,
        strengths=detectors.strengths * _DETECTOR_SHARE,
        biases=biases.sum(axis=0) * share + detectors.bias * detected,
        refuse=np.array(0.0),
    )
