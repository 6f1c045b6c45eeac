"""Find secrets in text and JSON values, and replace them with `[secret:KIND:DIGEST]`."""

from tiergate_classifiers.secrets.redactor import Redactor

__all__ = ["Redactor"]
