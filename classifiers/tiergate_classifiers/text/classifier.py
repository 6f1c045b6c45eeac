"""The classifier that the gateway runs: the shipped model or a team's own, and an optional second signal."""

import hashlib
from pathlib import Path

from tiergate_classifiers.text import encoder_files, lexical
from tiergate_classifiers.text.protocol import Classification, LoadError, TextClassifier


def combine(first: Classification, second: Classification) -> Classification:
    """The second signal never lowers a tier. Alone it can hold a text; refusing one takes both."""
    tier = max(first.tier, second.tier if first.tier >= 2 else min(second.tier, 2))
    domain = second.domain if first.domain == "other" and second.tier else first.domain
    return Classification(tier, domain, max(first.score, second.score) if tier > first.tier else first.score)


class Classifier:
    def __init__(self, model: lexical.LexicalModel, second: TextClassifier | None) -> None:
        self._model, self._second = model, second
        self.name = "lexical" + ("+second" if second else "")
        self.digest = hashlib.sha256(f"{model.digest} {second and second.digest}".encode()).hexdigest()[:32]

    def classify(self, text: str) -> Classification:
        first = self._model.classify(text)
        return combine(first, self._second.classify(text)) if self._second else first

    def screen(self, text: str, *, code: bool) -> bool:
        """Whether text from a tool call is worth classifying."""
        return self._model.classify(text).score > (0.9 if code else 0.05)


def load(encoder: Path | None, model: Path | None = None, second: TextClassifier | None = None) -> Classifier:
    if encoder:
        encoder_files.verify(encoder)
    try:
        return Classifier(lexical.load(model or lexical.DEFAULT_WEIGHTS), second)
    except (OSError, ValueError) as error:
        raise LoadError(str(error)) from error
