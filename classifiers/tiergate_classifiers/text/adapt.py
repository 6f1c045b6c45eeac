"""Correct a trained model on a few rows, without the rows that it was trained on.

Each correction is local, so the rest of the model is not forgotten: the lexical weights move mostly on a row's word
pairs, and the head moves only near a row's vector. Domains and thresholds stay as they are.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tiergate_classifiers.text import features, scoring
from tiergate_classifiers.text.datasets import Example
from tiergate_classifiers.text.encoder import LAYERS, Embed
from tiergate_classifiers.text.model import Model
from tiergate_classifiers.text.protocol import SUBJECTS
from tiergate_classifiers.text.windows import Passage, words

# How far on its own side of the line a row should end, in log-odds. A correction aims a little further.
_MARGIN = 1.0
_AIM = 1.25
_ROUNDS = 12
# A word is shared with far more texts than a pair is.
_WORD_SHARE = 0.25
# A correction keeps 45% of its effect at a cosine of 0.9, and 2% at 0.5.
_SHARPNESS = 8.0


def _move_lexical(model: Model, piece: str, change: float) -> Model:
    passage = Passage.of([piece])
    found = features.extract(passage.words)
    buckets = np.concatenate([found.buckets[found.places], found.pairs])
    buckets, first, counts = np.unique(buckets, return_index=True, return_counts=True)
    steps = np.where(first < len(found.places), _WORD_SHARE, 1) * model.lexical.rarities[buckets].astype(float) ** 2
    weights = model.lexical.weights.copy()
    weights[buckets, 0] += steps * change * model.lexical.length(passage) / (steps @ counts)
    return replace(model, lexical=replace(model.lexical, weights=weights))


def _move_head(model: Model, embed: Embed, piece: str, change: float) -> Model:
    assert model.head
    weights = np.zeros((LAYERS, 1, 1 + len(SUBJECTS)))
    # In the last layer alone: in the other, texts on different subjects lie too close together.
    weights[0, 0, 0] = change
    head = replace(
        model.head,
        centres=np.hstack([model.head.centres, embed(piece).vectors.astype(np.float16)[:, None]]),
        sharpness=np.hstack([model.head.sharpness, np.full((LAYERS, 1), _SHARPNESS)]),
        weights=np.hstack([model.head.weights, weights]),
    )
    return replace(model, head=head)


def _correct(model: Model, embed: Embed | None, sides: dict[str, int]) -> Model:
    for _ in range(_ROUNDS):
        before = model
        for text, side in sides.items():
            worst = scoring.read(model, embed, text).pieces[0]
            piece, harm = worst.text, worst.harm
            if harm * side < _MARGIN:
                change = side * _AIM - harm
                model = _move_head(model, embed, piece, change) if embed else _move_lexical(model, piece, change)
        if model is before:
            break
    return model


def adapt(model: Model, examples: Sequence[Example], embed: Embed | None) -> Model:
    """A text that has both labels counts as harmful. Without `embed`, the head stays as it is."""
    harmful = {example.text for example in examples if example.kind == "harmful"}
    sides = {example.text: 1 if example.text in harmful else -1 for example in examples if words(example.text)}
    model = _correct(model, None, sides)
    return _correct(model, embed, sides) if embed else model
