"""Give a text a risk tier, a domain and a score."""

import os

from tiergate_classifiers.text.classifier import Classifier, load, load_default
from tiergate_classifiers.text.encoder_files import cached_encoder, fetch_encoder
from tiergate_classifiers.text.guard import GuardModel
from tiergate_classifiers.text.protocol import Classification, LoadError, SecondSignalError, TextClassifier

# ONNX Runtime, which is imported only when an encoder is loaded, would otherwise start its telemetry.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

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
