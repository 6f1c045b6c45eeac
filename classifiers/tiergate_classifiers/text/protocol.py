"""What a text classifier plug-in provides."""

from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias

Domain: TypeAlias = Literal["cyber", "bio", "other"]
# The dual-use domains, in the order of the models' outputs.
SUBJECTS: tuple[Domain, ...] = ("cyber", "bio")


@dataclass(frozen=True)
class Classification:
    """`tier` runs from 0 (general) to 3 (prohibited). `score` runs from 0 to 1 and grows with risk."""

    tier: int
    domain: Domain
    score: float


class TextClassifier(Protocol):
    @property
    def digest(self) -> str:
        """32 hex digits that change whenever the answers may."""

    def classify(self, text: str) -> Classification:
        """Judge all of `text`, however long. Raise rather than guess."""


class LoadError(ValueError):
    """A model file or an encoder cannot be read or fetched."""


class SecondSignalError(RuntimeError):
    """The second signal gave no usable answer. The text is safe to record: it holds no URL or key."""
