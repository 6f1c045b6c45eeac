"""Takes secrets out of a request. Only those of a known format: a model would write a wrong guess back into files."""

import re
from typing import Any

from tiergate_classifiers.secrets import Redactor

_ENCODED_KEYS = frozenset(
    {"data", "signature", "thought_signature", "encrypted_content", "url", "image_url", "file_data", "result"}
)
_ENCODED = re.compile(r"(data:[^,]{0,100},)?[\w+/=-]{256,}", re.ASCII)
# About what an image costs.
_BYTES_COUNTED = 6400


class Sieve:
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self.kinds: set[str] = set()
        self.uncounted = 0  # bytes of images and the like, which come to far fewer tokens than text would

    def __call__(self, value: Any, free_form: bool = False) -> Any:
        """In a tool's input, no key means what it does in the API."""
        if isinstance(value, str):
            value, kinds = self._redactor.certain(value)
            self.kinds |= kinds
        elif isinstance(value, list):
            return [self(one, free_form) for one in value]
        elif isinstance(value, dict):
            # The provider wrote it, and refuses it once changed.
            signed = ("thinking", "signature") if value.get("type") == "thinking" and value.get("signature") else ()
            return {
                self(key): one
                if not free_form and (key in signed or self._is_encoded(key, one))
                else self(one, free_form or (key in ("input", "arguments", "metadata") and isinstance(one, dict)))
                for key, one in value.items()
            }
        return value

    def _is_encoded(self, key: str, value: object) -> bool:
        if key in _ENCODED_KEYS and isinstance(value, str) and _ENCODED.fullmatch(value):
            self.uncounted += max(len(value) - _BYTES_COUNTED, 0)
            return True
        return False
