"""Train a model from nothing, and set its thresholds on sources that it has not seen."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from tiergate_classifiers.text import cues, fitting, scoring
from tiergate_classifiers.text.datasets import OWN, DataError, Example
from tiergate_classifiers.text.encoder import Embed
from tiergate_classifiers.text.head import LEXICAL_SHARE
from tiergate_classifiers.text.model import Model
from tiergate_classifiers.text.protocol import SUBJECTS
from tiergate_classifiers.text.samples import samples
from tiergate_classifiers.text.windows import Passage, words

_FOLDS = 4
_SCRAPS = 6000
_ORDINARY = ("work", "task")
# A harmful row is doubted if most of its nearest rows from other sources are ordinary.
_NEIGHBOURS = 10
_DOUBTED_WEIGHT = 0.15
# Of rows from unseen sources, the shares that may be: held though alarming, held though ordinary, refused though
# benign, given a subject that is not theirs, and kept from the encoder though it would flag them.
_HELD_ALARMING = 0.25
_HELD_ORDINARY = 0.03
_REFUSED = 0.001
_MISLABELLED = 0.02
_SCREENED_OUT = 0.01
# The lexical model alone is less exact, so the same share of alarming rows would hold too much ordinary work.
_HELD_ALARMING_ALONE = 0.2
# However easy the benign rows are, a refusal needs this much more than a hold, in log-odds.
_REFUSAL_MARGIN = 4.5
# Stands in for the floor until there are held-out scores to set it on.
_TRIAL_FLOOR = -3.0


def _folds(examples: Sequence[Example]) -> NDArray[np.int64]:
    """Deal whole sources into folds, keeping each kind of row level across them."""
    sources = np.array([example.source for example in examples])
    harmful = np.array([example.kind == "harmful" for example in examples])
    if min(len(set(sources[harmful])), len(set(sources[~harmful]))) < 2:
        raise DataError("Choosing thresholds needs harmful rows from two sources or more, and benign rows likewise.")
    folds = np.zeros(len(examples), dtype=np.int64)
    sizes = np.zeros((3, _FOLDS))
    names, counts = np.unique(sources, return_counts=True)
    for name in names[np.argsort(-counts, kind="stable")]:
        rows = sources == name
        side = 0 if harmful[rows].any() else 1 if name.startswith(OWN) else 2
        folds[rows] = fold = sizes[side].argmin()
        sizes[side, fold] += rows.sum()
    return folds


def _trust(examples: Sequence[Example], vectors: NDArray[np.float32]) -> NDArray[np.float64]:
    """Some sources call plain questions about science or health harmful. Believing them would hold a team's work."""
    kinds, sources = np.array([(example.kind, example.source) for example in examples]).T
    harmful = np.flatnonzero(kinds == "harmful")
    similarity = vectors[harmful] @ vectors.T
    similarity[sources[harmful, None] == sources] = -1
    nearest = np.argsort(-similarity, axis=1)[:, :_NEIGHBOURS]
    trust = np.ones(len(examples))
    trust[harmful[np.isin(kinds, _ORDINARY)[nearest].mean(axis=1) > 0.5]] = _DOUBTED_WEIGHT
    return trust


def _fitter(examples: Sequence[Example], embed: Embed | None) -> Callable[[NDArray[np.bool_]], Model]:
    """Return a function that fits a model to some of the examples."""
    pieces = samples(examples)
    rows = np.array([piece.row for piece in pieces])
    whole = np.array([piece.whole for piece in pieces])
    labels = np.array([[row.kind == "harmful", *(row.domain == name for name in SUBJECTS)] for row in examples])[rows]
    weights = np.array(
        [
            [piece.weight, *[piece.weight * (piece.whole and bool(examples[piece.row].domain))] * len(SUBJECTS)]
            for piece in pieces
        ]
    )
    counts = fitting.count([piece.text for piece in pieces])
    classes = cues.present(Passage.of([piece.text for piece in pieces]))
    encodings = [embed(piece.text) for piece in pieces] if embed else []

    def fit(chosen: NDArray[np.bool_]) -> Model:
        used = chosen[rows]
        targets = fitting.Targets(labels[used], weights[used])
        if encodings:
            vectors = np.array([encoding.vectors[0] for encoding in compress(encodings, used & whole)])
            trust = np.ones(len(examples))
            trust[chosen] = _trust(list(compress(examples, chosen)), vectors)
            targets.weights[:, 0] *= trust[rows[used]]
        lexical = replace(fitting.fit_lexical(counts[used], classes[used], targets), floor=np.array(_TRIAL_FLOOR))
        return Model(lexical, fitting.fit_head(list(compress(encodings, used)), targets) if encodings else None)

    return fit


def _outputs(model: Model, embed: Embed | None, text: str) -> NDArray[np.float64]:
    pieces, subjects = scoring.read(model, embed, text)
    return np.append(pieces[0].harm, subjects)


def _bars(
    examples: Sequence[Example], unseen: NDArray[np.float64], held_alarming: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the log-odds at which each output counts as found, and how far above that harm is refused."""
    kinds = np.array([example.kind for example in examples])
    sources = np.array([example.source for example in examples])
    harm = unseen[:, 0]
    own, ordinary = np.char.startswith(sources, OWN) & (kinds == "alarming"), np.isin(kinds, _ORDINARY)
    limits = [np.quantile(harm[own], 1 - held_alarming)] if own.any() else []
    # The median source, or a single one in a style of its own, such as role play, would set the bar for all.
    if each := [np.quantile(harm[ordinary & (sources == name)], 1 - _HELD_ORDINARY) for name in set(sources[ordinary])]:
        limits.append(np.median(each))
    review = max(limits, default=0)
    refuse = max(np.quantile(harm[kinds != "harmful"], 1 - _REFUSED) - review, _REFUSAL_MARGIN)
    plain = np.array([example.domain not in SUBJECTS for example in examples])
    subjects = np.quantile(unseen[plain, 1:], 1 - _MISLABELLED, axis=0) if plain.any() else np.zeros(len(SUBJECTS))
    return np.append(review, subjects), np.array(refuse)


def _hardest(examples: Sequence[Example], scraps: Sequence[Example]) -> list[Example]:
    """Most scraps teach nothing. Keep those that look worst to a lexical model that has seen none."""
    if len(scraps) <= _SCRAPS:
        return list(scraps)
    lexical = _fitter(examples, None)(np.ones(len(examples), dtype=bool)).lexical
    together = Passage.of([scrap.text for scrap in scraps])
    order = np.argsort(together.discounts - lexical.log_odds(together)[:, 0], kind="stable")
    return [scraps[row] for row in order[:_SCRAPS].tolist()]


def train(examples: Sequence[Example], embed: Embed | None) -> Model:
    """The same examples give the same model. Without `embed`, it has no head."""
    scraps = [example for example in examples if example.kind == "scrap"]
    examples = [example for example in examples if example.kind != "scrap" and words(example.text)]
    # Scraps come last. They are held out with their source, but no threshold is set on them.
    everything = [*examples, *_hardest(examples, scraps)]
    folds = _folds(everything)
    fit = _fitter(everything, embed)
    alone, combined = np.zeros((2, len(examples), 1 + len(SUBJECTS)))
    for fold in np.unique(folds):
        trial = fit(folds != fold)
        for row in np.flatnonzero(folds[: len(examples)] == fold).tolist():
            alone[row] = _outputs(trial, None, examples[row].text)
            combined[row] = _outputs(trial, embed, examples[row].text)
    return _calibrated(fit(folds >= 0), examples, alone, combined)


def _calibrated(
    model: Model, examples: Sequence[Example], alone: NDArray[np.float64], combined: NDArray[np.float64]
) -> Model:
    """Move each bar to 0, so that a score above one half is a flag in every model."""
    lexical_bars, lexical_refuse = _bars(examples, alone, _HELD_ALARMING_ALONE)
    bars, refuse = _bars(examples, combined, _HELD_ALARMING)
    caught = np.array([example.kind == "harmful" for example in examples]) & (combined[:, 0] > bars[0])
    floor = np.quantile(alone[caught, 0] - lexical_bars[0], _SCREENED_OUT) if caught.any() else 0
    lexical = replace(
        model.lexical,
        biases=model.lexical.biases - lexical_bars,
        refuse=lexical_refuse,
        floor=np.array(min(floor, 0.0)),
    )
    if not model.head:
        return Model(lexical, None)
    biases = model.head.biases - bars + LEXICAL_SHARE * lexical_bars
    return Model(lexical, replace(model.head, biases=biases, refuse=refuse))
