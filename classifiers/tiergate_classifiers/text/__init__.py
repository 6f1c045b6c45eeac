"""Give a text a risk tier, a domain and a score."""

from tiergate_classifiers.text.lexical import load_default
from tiergate_classifiers.text.protocol import Classification, TextClassifier

__all__ = ["Classification", "TextClassifier", "load_default"]
