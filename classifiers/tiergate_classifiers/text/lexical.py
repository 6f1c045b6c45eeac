"""The lexical model: linear weights over hashed n-grams, and the file that holds them."""

import hashlib
import math
import zipfile
from dataclasses import dataclass, fields
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tiergate_classifiers.text import features
from tiergate_classifiers.text.protocol import Classification, Domain, TextClassifier
from tiergate_classifiers.text.windows import windows

DEFAULT_WEIGHTS = Path(__file__).with_name("lexical.npz")

# The model's outputs are the log-odds of harm, then of each of these subjects.
SUBJECTS: tuple[Domain, ...] = ("cyber", "bio")
_OUTPUTS = 1 + len(SUBJECTS)
_WINDOWS_AT_ONCE = 128


def to_score(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


@dataclass(frozen=True, eq=False)
class LexicalModel:
    rarities: NDArray[np.float16]
    weights: NDArray[np.float16]
    biases: NDArray[np.float64]
    # The scores above which a text is tier 2 and tier 3.
    thresholds: NDArray[np.float64]

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(str(features.VERSION).encode())
        for field in fields(self):
            digest.update(getattr(self, field.name).tobytes())
        return digest.hexdigest()[:32]

    def classify(self, text: str) -> Classification:
        log_odds = self.log_odds(text)
        if not log_odds.size:
            return Classification(0, "other", 0.0)
        worst = int(log_odds[0].argmax())
        score = to_score(log_odds[0, worst])
        review, refuse = self.thresholds
        # A flag's domain is that of the words that raised it, whatever the rest of the text is about.
        subjects = log_odds[1:, worst] if score > review else log_odds[1:].mean(axis=1)
        domain = SUBJECTS[subjects.argmax()] if subjects.max() > 0 else "other"
        tier = 3 if score > refuse else 2 if score > review else 0 if domain == "other" else 1
        return Classification(tier, domain, score)

    def log_odds(self, text: str) -> NDArray[np.float64]:
        """Return a column of outputs for each window."""
        columns = [np.zeros((_OUTPUTS, 0))]
        remaining = windows(text)
        while batch := list(islice(remaining, _WINDOWS_AT_ONCE)):
            found = features.extract(batch)
            terms = self.weights.take(found.buckets, axis=1) * features.weigh(found, self.rarities)
            starts = np.searchsorted(found.rows, np.arange(len(batch)))
            columns.append(np.add.reduceat(terms, starts, axis=1))
        return np.concatenate(columns, axis=1) + self.biases[:, None]

    def save(self, path: Path) -> None:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        with path.open("wb") as file:
            np.savez_compressed(file, version=features.VERSION, **arrays)


def load(path: Path) -> LexicalModel:
    """Read a model written by `train`. Raises ValueError if the file is not one."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            version = int(arrays["version"])
            model = LexicalModel(*(arrays[field.name] for field in fields(LexicalModel)))
    except (KeyError, ValueError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} is not a lexical model: {error}") from error
    parts = (model.rarities, model.weights, model.biases, model.thresholds)
    shapes = [(features.BUCKETS,), (_OUTPUTS, features.BUCKETS), (_OUTPUTS,), (2,)]
    if version != features.VERSION or [part.shape for part in parts] != shapes:
        raise ValueError(f"{path} was trained for other features. Train it again with this version.")
    # A NaN compares below every threshold, and would pass any text.
    if not all(np.isfinite(part).all() for part in parts):
        raise ValueError(f"{path} holds numbers that are not finite. Train it again.")
    return model


@cache
def load_default() -> TextClassifier:
    """Return the shipped model."""
    return load(DEFAULT_WEIGHTS)
