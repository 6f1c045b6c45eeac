"""Fit the head's detectors: one hidden layer over each token, of which the strongest answer in a piece counts.

A piece's mean vector blurs the one word on which it turns, such as whether a process or a person is to be killed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from tiergate_classifiers.text.encoder import SIZE
from tiergate_classifiers.text.head import DETECTORS

_EPOCHS = 2
_BATCH = 48
_RATE = 2e-3
_WARM_UP = 0.08
_DROPPED_VALUES = 0.2
_DROPPED_TOKENS = 0.1
# Some labels are wrong, so none is believed outright.
_DOUBT = 0.01


class Detectors(NamedTuple):
    # A row for each detector.
    patterns: NDArray[np.float32]
    offsets: NDArray[np.float32]
    strengths: NDArray[np.float32]
    bias: NDArray[np.float32]


def _gradients(
    fit: Detectors, pieces: Sequence[NDArray[np.float16]], labels: NDArray[np.bool_], chance: np.random.Generator
) -> Detectors:
    """Those of the logistic loss, with dropout."""

    def kept(width: int) -> NDArray[np.float32]:
        return np.asarray((chance.random((len(pieces), width)) > _DROPPED_VALUES) / np.float32(1 - _DROPPED_VALUES))

    lengths = [len(piece) for piece in pieces]
    owners, starts = np.repeat(np.arange(len(pieces)), lengths), np.cumsum([0, *lengths[:-1]])
    tokens = np.concatenate(pieces, dtype=np.float32) * kept(SIZE)[owners]
    answers = np.maximum(tokens @ fit.patterns.T + fit.offsets, 0)
    answers[chance.random(len(tokens)) < _DROPPED_TOKENS] = 0
    strongest, heard = np.maximum.reduceat(answers, starts), kept(DETECTORS)
    wanted = np.where(labels, 1 - _DOUBT, _DOUBT).astype(np.float32)
    errors = (expit((strongest * heard) @ fit.strengths + fit.bias) - wanted) / len(pieces)
    blame = (errors[:, None] * fit.strengths * heard * (strongest > 0))[owners] * (answers == strongest[owners])
    return Detectors(blame.T @ tokens, blame.sum(axis=0), errors @ (strongest * heard), errors.sum(keepdims=True))


def fit_detectors(
    pieces: Sequence[NDArray[np.float16]], labels: NDArray[np.bool_], weights: NDArray[np.float64]
) -> Detectors:
    """By Adam, on batches that are drawn in proportion to the weights."""
    chance = np.random.default_rng(0)
    shapes = ((DETECTORS, SIZE), DETECTORS, DETECTORS, 1)
    fit = Detectors(*(chance.uniform(-0.05, 0.05, shape).astype(np.float32) for shape in shapes))
    means, squares = ([np.zeros_like(part) for part in fit] for _ in range(2))
    steps = _EPOCHS * len(pieces) // _BATCH + 1
    for step, batch in enumerate(chance.choice(len(pieces), (steps, _BATCH), p=weights / weights.sum()), 1):
        rate = _RATE * min(step / (_WARM_UP * steps), 1) * (1 - (step - 1) / steps)
        gradients = _gradients(fit, [pieces[row] for row in batch], labels[batch], chance)
        for part, gradient, mean, square in zip(fit, gradients, means, squares, strict=True):
            mean[:] = 0.9 * mean + 0.1 * gradient
            square[:] = 0.999 * square + 0.001 * gradient**2
            part[:] = part - rate * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
    return fit
