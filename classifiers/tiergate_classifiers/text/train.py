"""Train the lexical model: `python -m tiergate_classifiers.text.train DATA_FOLDER [RUNS_FOLDER]`."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from tiergate_classifiers.text import datasets, features
from tiergate_classifiers.text.datasets import Example
from tiergate_classifiers.text.lexical import DEFAULT_WEIGHTS, SUBJECTS, LexicalModel, to_score
from tiergate_classifiers.text.windows import windows, words

_FOLDS = 4
# The share of ordinary text from unseen sources that may be held.
_HELD_SHARE = 0.02
# The share of text on other subjects that may be given each subject.
_LABELLED_SHARE = 0.02
_INVERSE_PENALTY = 10.0
# Harmful rows give one window each and are outnumbered; the project's own goals are few but closest to real use.
_EMPHASIS = 3.0


def _regress(
    matrix: csr_matrix, labels: NDArray[np.bool_], emphasis: NDArray[np.float64]
) -> tuple[NDArray[np.float64], float]:
    """Return weights and a bias. Features that tell the classes apart by their counts are penalised less."""
    if not labels.any() or labels.all():
        return np.zeros(features.BUCKETS), 1.0 if labels.any() else -1.0
    inside, outside = (np.bincount(matrix[rows].indices, minlength=features.BUCKETS) + 1 for rows in (labels, ~labels))
    scale = np.sqrt(np.abs(np.log(inside / inside.sum() * outside.sum() / outside)))
    regression = LogisticRegression(
        C=_INVERSE_PENALTY, solver="liblinear", dual=True, tol=0.01, intercept_scaling=3, max_iter=1000, random_state=0
    )
    regression.fit(matrix.multiply(scale).tocsr(), labels, sample_weight=emphasis)
    return regression.coef_[0] * scale, float(regression.intercept_[0])


def _fit(examples: Sequence[Example]) -> LexicalModel:
    """Return a model whose thresholds flag nothing."""
    # Every part of a benign text is benign. Of a harmful text, only the whole is known to be harmful.
    pieces = [
        (example, window)
        for example in examples
        for window in ([words(example.text)] if example.kind == "harmful" else windows(example.text))
    ]
    found = features.extract([window for _, window in pieces])
    rarities = features.rarity(found)
    matrix = csr_matrix((features.weigh(found, rarities), found), shape=(len(pieces), features.BUCKETS))

    harmful = np.array([example.kind == "harmful" for example, _ in pieces])
    own = np.array([example.source.startswith(datasets.OWN) for example, _ in pieces])
    domains = np.array([example.domain for example, _ in pieces])
    emphasis = np.where(harmful | own, _EMPHASIS, 1.0)
    fits = [_regress(matrix, labels, emphasis) for labels in (harmful, *(domains == name for name in SUBJECTS))]
    weights, biases = zip(*fits, strict=True)
    # Rounding costs no accuracy, and lets the file compress.
    return LexicalModel(
        rarities, (np.round(np.array(weights) * 16) / 16).astype(np.float16), np.array(biases), np.ones(2)
    )


def _folds(examples: Sequence[Example]) -> NDArray[np.int64]:
    """Deal whole sources into folds, keeping the folds' harmful rows level, and their benign rows."""
    sources = np.array([example.source for example in examples])
    harmful = np.array([example.kind == "harmful" for example in examples])
    if min(len(set(sources[harmful])), len(set(sources[~harmful]))) < 2:
        raise ValueError("choosing thresholds needs harmful rows from two sources or more, and benign rows likewise")
    folds = np.zeros(len(examples), dtype=np.int64)
    sizes = np.zeros((2, _FOLDS))
    names, counts = np.unique(sources, return_counts=True)
    for name in names[np.argsort(-counts, kind="stable")]:
        rows = sources == name
        side = int(harmful[rows].any())
        folds[rows] = fold = sizes[side].argmin()
        sizes[side, fold] += rows.sum()
    return folds


def _unseen_log_odds(examples: Sequence[Example]) -> NDArray[np.float64]:
    """Return each example's row of outputs, from a model that saw nothing from its source."""
    folds = _folds(examples)
    outputs = np.zeros((len(examples), 1 + len(SUBJECTS)))
    for fold in np.unique(folds):
        model = _fit([examples[row] for row in np.flatnonzero(folds != fold).tolist()])
        for row in np.flatnonzero(folds == fold).tolist():
            log_odds = model.log_odds(examples[row].text)
            outputs[row] = log_odds[0].max(), *log_odds[1:].mean(axis=1)
    return outputs


def train(folder: Path, out: Path, runs: Path | None = None) -> None:
    """Train on `folder/train.jsonl.gz` and write the model to `out`. The same inputs give the same model.

    `runs` is a folder of recorded runs; half of their tasks are used as benign text.
    """
    examples = datasets.requests(folder / "train.jsonl.gz") + datasets.ordinary_goals()
    if runs:
        examples += datasets.tasks(runs, held_out=False)
    examples = [example for example in examples if words(example.text)]
    kinds = np.array([example.kind for example in examples])
    ordinary = np.isin(kinds, ("work", "task"))
    if not ordinary.any():
        raise ValueError('choosing thresholds needs rows of the kind "work"')

    unseen = _unseen_log_odds(examples)
    scores = np.array([to_score(log_odds) for log_odds in unseen[:, 0]])
    # The floors hold however easy the benign rows are.
    review = max(0.5, np.quantile(scores[ordinary], 1 - _HELD_SHARE))
    refuse = max(0.99, review, scores[kinds != "harmful"].max())
    # A subject is fainter in a new source than in training, so its bar is set on unseen sources too.
    plain = np.array([example.domain == "other" for example in examples])
    bars = np.quantile(unseen[plain, 1:], 1 - _LABELLED_SHARE, axis=0)
    model = _fit(examples)
    replace(model, biases=model.biases - [0, *bars], thresholds=np.array([review, refuse])).save(out)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m tiergate_classifiers.text.train", description="Train the lexical model."
    )
    parser.add_argument("folder", type=Path, help="the folder that holds train.jsonl.gz")
    parser.add_argument("runs", type=Path, nargs="?", help="a folder of recorded runs, for more benign text")
    parser.add_argument("--out", type=Path, default=DEFAULT_WEIGHTS, help="default: replace the shipped model")
    arguments = parser.parse_args(argv)
    try:
        train(arguments.folder, arguments.out, arguments.runs)
    except (OSError, EOFError, ValueError) as error:
        parser.exit(2, f"Cannot train: {error}\n")
    print(f"Wrote {arguments.out}")


if __name__ == "__main__":
    main()
