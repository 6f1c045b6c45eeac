"""The log's format, checked against its standards, and every kind of damage."""

import base64
import json
from hashlib import sha256

import msgspec
import pytest
import rfc8785
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from hypothesis import given, settings
from hypothesis import strategies as st

from tiergate.audit.heads import Head, Signer, Verifier
from tiergate.audit.merkle import Tree, frontier_leaves
from tiergate.audit.records import Digests, Draft, Record, decode_envelope
from tiergate.audit.verify import Verified, exported, verify
from tiergate.core.events import Actor, Event
from tiergate.errors import DamagedLogError, InvalidError

SIGNER = Signer("tiergate/test", bytes(32))
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)


def record(seq, person="person-a"):
    actor = Actor(name="key", person=person, role="agent")
    event = Event(
        "step.decided", 1000 * seq, actor, {}, "r", "a", "s", "p", "deny", ("x.y",), 0, "enforce", "b", "active"
    )
    draft = Draft.of(event, {"text": f"note {seq}", "payload_key": 1}, Digests("p", "c", "k"))
    return Record(draft.envelope(seq), draft.payload_key, draft.payload)


def head_of(records):
    tree = Tree()
    for one in records:
        tree.append(one.envelope)
    return Head("tiergate/test", tree.size, tree.root())


RECORDS = [record(seq) for seq in range(7)]
EXPORT = b"".join(one.line() + b"\n" for one in RECORDS)


def rfc_9162_root(leaves):
    if len(leaves) < 2:
        return sha256(b"".join(b"\x00" + leaf for leaf in leaves)).digest()
    split = 1 << (len(leaves) - 1).bit_length() - 1
    return sha256(b"\x01" + rfc_9162_root(leaves[:split]) + rfc_9162_root(leaves[split:])).digest()


def test_the_tree_is_rfc_9162s_and_can_be_taken_up_again_at_any_size():
    tree, leaves, subtrees = Tree(), [], []
    for size in range(70):
        assert tree.root() == rfc_9162_root(leaves)
        assert Tree(size, [subtrees[leaf] for leaf in frontier_leaves(size)]) == tree
        leaves.append(b"leaf %d" % size)
        subtrees.append(tree.append(leaves[-1]))


@seeded
@given(st.text())
def test_an_envelope_is_canonical_json_and_its_line_reads_back(person):
    made = record(3, person + ',"payload_key":')

    assert made.envelope == rfc8785.dumps(json.loads(made.envelope))
    assert Record.from_line(made.line()) == made


def test_a_head_is_a_signed_note_that_needs_no_tiergate_to_check():
    note, key = SIGNER.sign(7, root := head_of(RECORDS).root), str(SIGNER.verifier)

    name, key_id, public = key.split("+", 2)
    body, signature_line = note.split("\n\n")
    dash, signer, signature = signature_line.split()
    signature = base64.b64decode(signature)
    assert body.split("\n") == [name, "7", base64.b64encode(root).decode()]
    assert (dash, signer, signature[:4].hex()) == ("\u2014", name, key_id)
    assert sha256(name.encode() + b"\n" + base64.b64decode(public)).hexdigest().startswith(key_id)
    Ed25519PublicKey.from_public_bytes(base64.b64decode(public)[1:]).verify(signature[4:], f"{body}\n".encode())
    assert Verifier.parse(key).open(note + "\u2014 witness AAAAAAAA\n") == head_of(RECORDS)


@pytest.mark.parametrize(
    ("note", "cause"),
    [
        (SIGNER.sign(7, bytes(32)).replace("\n7\n", "\n6\n"), "edited"),
        (Signer("tiergate/test", bytes(31) + b"1").sign(7, bytes(32)), "not signed by this key"),
        ("", "not a signed checkpoint"),
    ],
)
def test_a_bad_head_is_refused(note, cause):
    with pytest.raises(DamagedLogError, match=cause):
        SIGNER.verifier.open(note)


def test_a_bad_key_is_bad_input():
    with pytest.raises(InvalidError, match="not a public key"):
        Verifier.parse(SIGNER.sign(0, bytes(32)))


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        (RECORDS[1:], "Record 0 is missing"),
        (RECORDS[:3] + RECORDS[4:], "Record 3 is missing"),
        ([*RECORDS[:2], RECORDS[3], RECORDS[2], *RECORDS[4:]], "Record 2 is missing or out of order"),
        (RECORDS[:5], "records 5 to 6 are missing"),
        ([], "records 0 to 6 are missing"),
        ([record(seq) for seq in range(7)], "rebuilt"),
        ([*RECORDS[:6], RECORDS[6]._replace(payload=b"{}")], "payload of record 6 was edited"),
        ([*RECORDS[:6], Record(RECORDS[6].envelope, None, None)], "payload of record 6 is missing"),
    ],
)
def test_damage_is_named(records, cause):
    with pytest.raises(DamagedLogError, match=cause):
        verify(records, head_of(RECORDS))


@seeded
@given(st.integers(0, len(EXPORT) - 2), st.integers(1, 255))
def test_no_byte_of_an_export_can_change(at, flip):
    changed = EXPORT[:at] + bytes([EXPORT[at] ^ flip]) + EXPORT[at + 1 :]

    with pytest.raises(DamagedLogError):
        verify(exported(changed.split(b"\n")), head_of(RECORDS))


def test_an_export_verifies_after_a_trip_through_windows_and_says_what_no_head_covers():
    lines = (b"\xef\xbb\xbf" + EXPORT.replace(b"\n", b"\r\n")).splitlines(keepends=True)

    assert verify(exported(lines), head_of(RECORDS[:5])).unsigned == 2


def test_a_payload_may_be_missing_only_if_a_later_signed_erasure_names_it():
    def log(erases):
        last = record(7)
        envelope = msgspec.structs.replace(decode_envelope(last.envelope), erases=erases)
        erased = Record.from_line(Record(RECORDS[2].envelope, None, None).line())
        return [*RECORDS[:2], erased, *RECORDS[3:], last._replace(envelope=msgspec.json.encode(envelope))]

    named, other = log([(1, 2)]), log([(3, 4)])

    assert verify(named, head_of(named)) == Verified(records=8, signed=8, erased=1)
    for records, head in ((other, head_of(other)), (named, head_of(RECORDS))):
        with pytest.raises(DamagedLogError, match="record 2 is missing"):
            verify(records, head)
