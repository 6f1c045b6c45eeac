"""Find secrets in text and JSON values, replace them with `[secret:KIND:DIGEST]`, and tell who issued them."""

from tiergate_classifiers.secrets.issuers import is_foreign, is_issuer, names_issuer
from tiergate_classifiers.secrets.redactor import Redactor

__all__ = ["Redactor", "is_foreign", "is_issuer", "names_issuer"]
