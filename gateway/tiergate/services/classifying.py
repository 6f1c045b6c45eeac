"""Builds the text classifier that the configuration describes."""

import os
from pathlib import Path
from pkgutil import resolve_name

from tiergate.config.settings import Config
from tiergate.errors import SetupError
from tiergate_classifiers.secrets import Redactor
from tiergate_classifiers.text import (
    Classification,
    Classifier,
    GuardModel,
    LoadError,
    TextClassifier,
    cached_encoder,
    load,
)

FETCH = "Run `tiergate classifier fetch`."


class _Redacted:
    """A second signal may be another machine, so it is shown no secret."""

    def __init__(self, inner: TextClassifier, redactor: Redactor) -> None:
        self.digest, self._inner, self._redactor = inner.digest, inner, redactor

    def classify(self, text: str) -> Classification:
        return self._inner.classify(self._redactor.text(text))


def open_classifier(config: Config, redactor: Redactor | None = None) -> Classifier:
    settings = config.classifier
    second = _plugin(settings.plugin) if settings.plugin else None
    if guard := settings.guard:
        second = GuardModel(guard.url, guard.model, guard.key, guard.timeout)
    redacted = _Redacted(second, redactor or Redactor(os.urandom(16), config.secrets())) if second else None
    try:
        return load(_encoder(settings.encoder), Path(settings.model).expanduser() if settings.model else None, redacted)
    except LoadError as error:
        raise SetupError(f"Cannot load the classifier: {error}") from None


def _encoder(setting: str) -> Path | None:
    if setting not in ("auto", "required"):
        return None if setting == "off" else Path(setting).expanduser()
    folder = cached_encoder()
    if folder is None and setting == "required":
        raise SetupError("The setting classifier.encoder requires the encoder, which is not in the cache.", FETCH)
    return folder


def _plugin(name: str) -> TextClassifier:
    try:
        plugin: TextClassifier = resolve_name(name)()
    except Exception as error:
        raise SetupError(f"Cannot load classifier.plugin {name}: {type(error).__name__}: {error}.") from None
    if not (isinstance(getattr(plugin, "digest", None), str) and callable(getattr(plugin, "classify", None))):
        raise SetupError(f"The classifier.plugin {name} should give an object with a digest and a classify method.")
    return plugin
