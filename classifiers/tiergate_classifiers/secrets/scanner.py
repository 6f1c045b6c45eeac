"""Run every rule over a text, and settle overlaps."""

import json
import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote, quote_plus

import re2

from tiergate_classifiers.secrets import contexts, escapes, formats, names, private_keys
from tiergate_classifiers.secrets.rules import OPTIONS, Find

KNOWN_KIND = "configured"
DIGEST_LENGTH = 12

_SURE_KINDS = (private_keys.KIND, *(kind for kind, _ in formats.FORMATS), KNOWN_KIND, contexts.URL_KIND)
HIGH_CONFIDENCE = frozenset(_SURE_KINDS)
_RANK = {kind: rank for rank, kind in enumerate((*_SURE_KINDS, *sorted(names.KINDS)))}

# Only real kinds make a marker, or a secret could be dressed up as one.
MARKER = re.compile(rf"\[secret:({'|'.join(_RANK)}):[0-9a-f]{{{DIGEST_LENGTH}}}\]".encode())

# A shorter value occurs in ordinary text, where its marker would give it away.
_SHORTEST_KNOWN = 6

_RULES = (private_keys.RULE, *formats.RULES, *contexts.RULES)
# One pass says which rules match at all. For most text that is none, and the work ends there.
_SCREEN = re2.Set.SearchSet(OPTIONS)
for _rule in _RULES:
    _SCREEN.Add(_rule.pattern)
_HAS_ESCAPE = _SCREEN.Add(escapes.PATTERN)
_HAS_MARKER = _SCREEN.Add(rb"\[secret:")
_SCREEN.Compile()


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _spellings(value: str) -> set[bytes]:
    raw = encode(value)
    return {raw, quote(raw).encode(), quote_plus(raw).encode(), json.dumps(value)[1:-1].encode()}


def _merge(finds: list[Find]) -> list[Find]:
    """Join overlapping finds, so that no part of either shows, under the surer kind."""
    merged: list[Find] = []
    for find in sorted(finds):
        if merged and find.start < merged[-1].end:
            last = merged[-1]
            merged[-1] = Find(last.start, max(last.end, find.end), min(last.kind, find.kind, key=_RANK.__getitem__))
        else:
            merged.append(find)
    return merged


class Scanner:
    def __init__(self, known: Iterable[str]) -> None:
        values = [value for value in map(str.strip, known) if len(value) >= _SHORTEST_KNOWN]
        self._known = sorted({spelling for value in values for spelling in _spellings(value)}, key=len)

    def scan(self, data: bytes) -> list[Find]:
        """Return the secrets and existing markers in `data`, in order and without overlaps."""
        hits = _SCREEN.Match(data)
        if not hits:
            finds = self._find_known(data)
            return _merge(finds) if finds else finds
        finds = []
        if _HAS_MARKER in hits:
            finds = [Find(*marker.span(), marker[1].decode()) for marker in MARKER.finditer(data)]
            # No rule takes a NUL into a secret, so nothing is redacted twice.
            data = MARKER.sub(lambda marker: bytes(len(marker[0])), data)
        finds += self._find(data, hits)
        if _HAS_ESCAPE in hits:
            plain = escapes.unescape(data)
            if hidden := self._find(plain, _SCREEN.Match(plain) or ()):
                finds += escapes.locate(hidden, data)
        return _merge(finds)

    def _find(self, data: bytes, hits: Sequence[int]) -> list[Find]:
        return [find for hit in hits if hit < len(_RULES) for find in _RULES[hit].find(data)] + self._find_known(data)

    def _find_known(self, data: bytes) -> list[Find]:
        finds = []
        for value in self._known:
            if len(value) > len(data):
                break
            start = data.find(value)
            while start >= 0:
                finds.append(Find(start, start + len(value), KNOWN_KIND))
                start = data.find(value, start + len(value))
        return finds
