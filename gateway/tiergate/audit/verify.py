"""Checks records against a signed head. It needs no store, and holds one record at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import msgspec

from tiergate.audit.heads import Head
from tiergate.audit.merkle import Tree
from tiergate.audit.records import VERSION, Envelope, Record, decode_envelope, payload_digest
from tiergate.errors import DamagedLogError


@dataclass(frozen=True)
class Verified:
    records: int
    signed: int
    erased: int

    @property
    def unsigned(self) -> int:
        return self.records - self.signed


def verify(records: Iterable[Record], head: Head) -> Verified:
    tree = Tree()
    unexplained: set[int] = set()
    erased = 0
    for record in records:
        envelope = _checked(record, tree.size)
        if record.payload is None:
            erased += 1
            unexplained.add(tree.size)
        # Anyone can append to an export, so only a signed erasure excuses a missing payload.
        if envelope.erases and tree.size < head.size:
            unexplained -= {seq for seq in unexplained for first, last in envelope.erases if first <= seq <= last}
        tree.append(record.envelope)
        if tree.size == head.size and tree.root() != head.root:
            raise DamagedLogError(
                f"The first {head.size} records are not the ones that the head signs: "
                "one was edited, or the log was rebuilt or rolled back."
            )
    if tree.size < head.size:
        raise DamagedLogError(
            f"The log holds {tree.size} records, but the head signs {head.size}: "
            f"records {tree.size} to {head.size - 1} are missing."
        )
    if unexplained:
        raise DamagedLogError(f"The payload of record {min(unexplained)} is missing, and no signed erasure names it.")
    return Verified(tree.size, head.size, erased)


def exported(lines: Iterable[bytes]) -> Iterator[Record]:
    for number, raw in enumerate(lines, 1):
        line = raw.rstrip(b"\r\n").removeprefix(b"\xef\xbb\xbf" if number == 1 else b"")
        try:
            if line:
                yield Record.from_line(line)
        except ValueError:
            raise DamagedLogError(f"Line {number} is not a record as Tiergate exports it.") from None


def _checked(record: Record, seq: int) -> Envelope:
    try:
        envelope = decode_envelope(record.envelope)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise DamagedLogError(f"The envelope of record {seq} cannot be read.") from None
    if envelope.seq != seq:
        raise DamagedLogError(f"Record {seq} is missing or out of order: record {envelope.seq} is in its place.")
    if envelope.v != VERSION:
        raise DamagedLogError(
            f"Record {seq} has format version {envelope.v}: it was edited, or needs a newer Tiergate."
        )
    if record.payload is not None and (
        record.payload_key is None or payload_digest(record.payload_key, record.payload) != envelope.payload_digest
    ):
        raise DamagedLogError(f"The payload of record {seq} was edited.")
    return envelope
