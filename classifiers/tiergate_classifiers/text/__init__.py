"""Give a text a risk tier, a domain and a score."""

from tiergate_classifiers.text.classifier import Classifier, load, load_default
from tiergate_classifiers.text.encoder_files import cached_encoder, fetch_encoder
from tiergate_classifiers.text.guard import GuardModel
from tiergate_classifiers.text.protocol import Classification, LoadError, SecondSignalError, TextClassifier

__all__ = [
    "Classification",
    "Classifier",
    "GuardModel",
    "LoadError",
    "SecondSignalError",
    "TextClassifier",
    "cached_encoder",
    "fetch_encoder",
    "load",
    "load_default",
]
