"""Replace secrets with markers, in text and through JSON values."""

import hmac
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import re2

from tiergate_classifiers.secrets.escapes import unescape
from tiergate_classifiers.secrets.names import is_placeholder, kind_named
from tiergate_classifiers.secrets.rules import Find
from tiergate_classifiers.secrets.scanner import DIGEST_LENGTH, HIGH_CONFIDENCE, MARKER, Scanner, encode

_LONGEST_CACHED_KEY = 64
_SHORTEST_LEARNT = 4
_LARGE = re2.Options()
_LARGE.encoding, _LARGE.max_mem, _LARGE.log_errors = re2.Options.Encoding.LATIN1, 2**26, False
_MOST_PASSES = 4
_PART = re2.compile(rb"%s|[A-Za-z0-9]{10,}" % MARKER.pattern, _LARGE)
_PUNCTUATION = bytes(byte for byte in range(256) if not bytes([byte]).isalnum())


class Redactor:
    """Finds secrets and replaces each with `[secret:KIND:DIGEST]`.

    The digest is an HMAC under `key`: equal secrets can be matched up, but not guessed from a record.
    `known` holds literal secrets that match no pattern; those under six characters are ignored.
    """

    def __init__(self, key: bytes, known: Iterable[str] = ()) -> None:
        self._key = key
        self._scan = Scanner(known).scan
        # The same few object keys come back in every record.
        self._read_short_key = lru_cache(maxsize=4096)(self._read_key)

    def text(self, s: str) -> str:
        """Return `s` with its secrets replaced. Redacted text comes back unchanged."""
        data = encode(s)
        # A match can use up the name that announces the next secret, which then shows on another pass.
        for _ in range(_MOST_PASSES):
            finds = self._scan(data)
            if not finds or (redacted := self._replace(data, finds)) == s:
                break
            s, data = redacted, encode(redacted)
        return s

    def value(self, v: Any) -> Any:
        """Return a redacted copy of a JSON value. Whatever lies under a key that names a secret is one."""
        return self._redact(v, None)

    def derived(self, v: Any, source: Any) -> Any:
        """Like `value`, for what was made from `source`: a secret is hidden even without the name that gave it away."""
        learner = _Learner(self)
        learner.value(source)
        if not (markers := learner.markers):
            return self.value(v)
        # Longest first, so that no tail of a longer secret shows. In any case, because a host is lower-cased.
        literals = b"|".join(map(re2.escape, sorted(markers, key=len, reverse=True)))
        pattern = re2.compile(rb"(?i:%s)|%s" % (literals, MARKER.pattern), _LARGE)
        # A reader may quote only what looked like an address inside a secret, and drop its separators.
        bare = [(secret.translate(None, _PUNCTUATION), marker) for secret, marker in markers.items()]
        all_bare = b" ".join(secret for secret, _ in bare)

        def hide_part(word: bytes) -> bytes:
            part = word.lower()
            return next(marker for secret, marker in bare if part in secret) if part in all_bare else word

        def hide(item: Any) -> Any:
            if isinstance(item, str):
                hidden = pattern.sub(lambda match: markers.get(match[0].lower(), match[0]), encode(item))
                return _PART.sub(lambda match: hide_part(match[0]), hidden).decode("utf-8", "surrogatepass")
            if isinstance(item, dict):
                return {key: hide(inner) for key, inner in item.items()}
            return [hide(inner) for inner in item] if isinstance(item, list | tuple) else item

        return self.value(hide(v))

    def kinds(self, v: Any) -> list[str]:
        """Return the sorted kinds of the high-confidence secrets in a JSON value, markers included."""
        # A NUL ends every secret, so the strings can be searched in one pass.
        finds = self._scan(encode("\0".join(_strings(v))))
        return sorted({find.kind for find in finds} & HIGH_CONFIDENCE)

    def certain(self, s: str) -> tuple[str, set[str]]:
        """Return `s` with only its high-confidence secrets replaced, and their kinds. Markers do not count."""
        data = encode(s)
        finds = [
            f for f in self._scan(data) if f.kind in HIGH_CONFIDENCE and not MARKER.fullmatch(data, f.start, f.end)
        ]
        return (self._replace(data, finds) if finds else s), {find.kind for find in finds}

    def _redact(self, v: Any, named: str | None) -> Any:
        if isinstance(v, str):
            return self._whole(v, named) if named else self.text(v)
        if isinstance(v, dict):
            return self._object(v, named)
        if isinstance(v, list | tuple):
            return self._array(v, named)
        if v is None or isinstance(v, bool):
            return v
        written = str(v)
        redacted = self._redact(written, named)
        return v if redacted == written else redacted

    def _object(self, entries: dict[Any, Any], named: str | None) -> dict[Any, Any]:
        # Headers and environment variables often come as {"name": ..., "value": ...}.
        label = entries.get("name") if "value" in entries else None
        redacted: dict[Any, Any] = {}
        for key, item in entries.items():
            new_key, kind = key, None
            if isinstance(key, str):
                new_key, kind = self._read_short_key(key) if len(key) <= _LONGEST_CACHED_KEY else self._read_key(key)
                if new_key != key:
                    # Two spellings of one secret share a marker, and neither entry may be lost.
                    marked, copy = new_key, len(redacted)
                    while new_key in entries or new_key in redacted:
                        copy += 1
                        new_key = f"{marked} ({copy})"
                elif key == "value" and isinstance(label, str):
                    kind = kind_named(label)
            redacted[new_key] = self._redact(item, kind or named)
        return redacted

    def _array(self, items: Iterable[Any], named: str | None) -> list[Any]:
        redacted = []
        option = None
        for item in items:
            # In an argument list, the word after "--password" is one.
            is_word = isinstance(item, str) and item[:1] != "-" and " " not in item
            redacted.append(self._redact(item, option if option and is_word else named))
            is_option = isinstance(item, str) and item[:2] == "--" and item[2:5] != "no-" and "=" not in item
            option = kind_named(item) if is_option else None
        return redacted

    def _read_key(self, key: str) -> tuple[str, str | None]:
        redacted = self.text(key)
        return redacted, kind_named(redacted)

    def _whole(self, s: str, kind: str) -> str:
        """Hide all of `s`. Recognised tokens keep their own markers, so that `kinds` still sees them."""
        data = encode(s)
        kept = [f for f in self._scan(data) if f.kind in HIGH_CONFIDENCE or MARKER.fullmatch(data, f.start, f.end)]
        if not kept and is_placeholder(s):
            return s
        starts, ends = [0, *(find.end for find in kept)], [*(find.start for find in kept), len(data)]
        gaps = [Find(start, end, kind) for start, end in zip(starts, ends, strict=True) if data[start:end].strip()]
        return self._replace(data, sorted(kept + gaps))

    def _replace(self, data: bytes, finds: list[Find]) -> str:
        parts: list[bytes] = []
        position = 0
        for start, end, kind in finds:
            parts += data[position:start], self._marker(data[start:end], kind)
            position = end
        parts.append(data[position:])
        return b"".join(parts).decode("utf-8", "surrogatepass")

    def _marker(self, secret: bytes, kind: str) -> bytes:
        if MARKER.fullmatch(secret):
            return secret
        digest = hmac.digest(self._key, unescape(secret), "sha256").hex()[:DIGEST_LENGTH]
        return f"[secret:{kind}:{digest}]".encode()


class _Learner(Redactor):
    """Keeps the secrets that it redacts."""

    def __init__(self, redactor: Redactor) -> None:
        vars(self).update(vars(redactor))
        self._read_short_key = lru_cache(maxsize=4096)(self._read_key)  # the other's would read keys unseen
        self.markers: dict[bytes, bytes] = {}

    def _marker(self, secret: bytes, kind: str) -> bytes:
        marker = super()._marker(secret, kind)
        if marker != secret and len(secret) >= _SHORTEST_LEARNT:
            self.markers[secret.lower()] = marker
        return marker


def _strings(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending += item
            pending += item.values()
        elif isinstance(item, list | tuple):
            pending += item
        else:
            yield str(item)
