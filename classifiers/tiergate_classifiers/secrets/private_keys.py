"""PEM, OpenSSH and PGP private key blocks, whole or cut short.

Only key material is hidden. Taking everything from BEGIN to END would let a command ride inside a block,
unseen by the person who approves it.
"""

import re
from collections.abc import Iterator

from tiergate_classifiers.secrets.rules import Find, Match, Rule

KIND = "private_key"

_LABEL = r"[ +](?:[A-Z0-9]{1,12}[ +]){0,3}PRIVATE[ +]KEY(?:[ +]BLOCK)?-----"
_FOOTER = re.compile(rb"-----END" + _LABEL.encode())
_PIECE = re.compile(rb"-----(?:BEGIN|END)|[A-Za-z0-9+/]+={0,2}")
# What a listing, a diff or a string literal puts between two lines of a key, line numbers aside.
_DECORATION = re.compile(rb"""[\s"'+,:#*\\-]*""")
_NOT_UPPER_OR_DIGIT = bytes(set(range(256)) - set(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789="))

_FULL_LINE = 60
_SHORT_LINE = 16
# Room for the Proc-Type, DEK-Info or Comment lines, or for a file name before each line.
_LONGEST_GAP = 300


def _is_material(piece: bytes) -> bool:
    """Tell base64 from a word or a path, which use the same letters but few capitals and digits."""
    if len(piece) >= _FULL_LINE and b"/" not in piece:
        return True
    return not piece.isdigit() and len(piece.translate(None, _NOT_UPPER_OR_DIGIT)) * 4 >= len(piece)


def _lines(data: bytes, header_end: int) -> Iterator[tuple[int, int]]:
    """Yield the spans of the key's lines and footer."""
    end = header_end
    shortest = _SHORT_LINE
    prefix = None
    for piece in _PIECE.finditer(data, end):
        start, text = piece.start(), piece.group()
        if start - end > _LONGEST_GAP or text.startswith(b"-----"):
            if end > header_end and (footer := _FOOTER.match(data, start)):
                yield footer.span()
            return
        gap = data[end:start].translate(None, b"0123456789")
        follows = len(text) >= shortest and (gap == prefix or _DECORATION.fullmatch(gap))
        stands_alone = len(text) >= _FULL_LINE and data[start - 1] != ord(".")
        if (follows or stands_alone) and _is_material(text):
            yield piece.span()
            end = piece.end()
            prefix = gap if b"\n" in gap else None
            # One short line may end the key. A run of short words is a command.
            shortest = 2 if len(text) >= _SHORT_LINE else _SHORT_LINE


def _read(header: Match) -> Iterator[Find]:
    data = header.string
    start, end = header.span()
    for line_start, line_end in _lines(data, end):
        # "=" opens a PGP checksum. Anything else between two lines stays visible.
        if data[end:line_start].strip() not in (b"", b"="):
            yield Find(start, end, KIND)
            start = line_start
        end = line_end
    if end > header.end():
        yield Find(start, end, KIND)


RULE = Rule("-----BEGIN" + _LABEL, _read)
