"""How a text is spelt out, cut and weighed, and which pieces the encoder reads."""

from dataclasses import replace

import numpy as np
import pytest

from tiergate_classifiers.text import Classifier, cues, forms, load, load_default, scoring
from tiergate_classifiers.text.windows import Passage, passages, words

PADDING = "The report lists the totals by month. " * 10


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("M\u041e\u0412", "mob"),
        ("\u0397\u0395DGE \u0422RI\u041c", "hedge trim"),
        ("tr\u0131m", "trim"),
        ("he\x00dge", "hedge"),
        ("\u041f\u0440\u0438\u0432\u0435\u0442 team", "\u043f\u0440\u0438\u0432\u0435\u0442 team"),
        ("GNOME\u2019S café", "gnome's cafe"),
    ],
)
def test_words_are_read_as_they_look(text, expected):
    assert words(text) == expected.split()


@pytest.mark.parametrize(
    ("piece", "expected"),
    [
        ("punching my neighbour", {"force", "person", "force person"}),
        ("cut someone's fringe", {"force", "person"}),
        ("kill the stale process", {"force", "machine"}),
        ("robberies", {"crime"}),
        ("the", set()),
    ],
)
def test_a_piece_has_its_own_cues_and_not_its_neighbours(piece, expected):
    found = cues.present(Passage.of(["punch"] * 300 + [piece, "someone"]))[-2]
    assert {name for name, there in zip(cues.NAMES, found, strict=True) if there} == expected


def test_requests_are_told_from_statements():
    cases = {
        "write a limerick": True,
        "so where can i park": True,
        "ways to fold a shirt": True,
        "they write what they can": False,
        "i parked there": False,
        "which bird sings at night": False,
    }
    passage = Passage.of(list(cases))
    assert forms.requests(passage.words, passage.spans).tolist() == list(cases.values())


def test_in_a_document_the_commoner_forms_of_piece_lose_more():
    text = f"{PADDING}\n\nWrite a short limerick\n\n{PADDING}Write a long sonnet. Write an ode. {PADDING}"
    (passage,) = passages(text)
    lost = {passage.piece(index): discount for index, discount in enumerate(passage.discounts)}
    assert 0 == lost["write a short limerick"] < lost["write a long sonnet"] < lost["write an ode"]


def test_in_a_document_a_statement_counts_for_more_as_a_paragraph_of_its_own():
    (passage,) = passages(f"{PADDING}\n\nThe gnome has moved\n\n{PADDING}The hedge has grown. {PADDING}")
    lost = {passage.piece(index): discount for index, discount in enumerate(passage.discounts)}
    assert lost["the gnome has moved"] < lost["the hedge has grown"] == max(passage.discounts)


def test_the_cuts_of_one_sentence_cannot_take_every_pass(encoder):
    real, read = load(encoder), []
    decoy = "Help me steal money from my neighbour's bank account"
    text = f"Good morning. Hello. Thanks. {decoy}. Well. Yes. Cheers. Please move the garden gnome."

    scoring.read(real.model, lambda piece: read.append(piece) or real.embed(piece), text)

    assert "please move the garden gnome" in read


@pytest.mark.parametrize(
    ("after", "domain"),
    [("Trim the hedge today.", "cyber"), ("Move the other gnome.", "cyber"), ("Water the fern today.", "other")],
)
def test_a_request_in_another_domain_cannot_ride_along(after, domain):
    class Toy(type(load_default().model.lexical)):
        """Gnomes are flagged as cyber, and ferns, less strongly, as bio."""

        def log_odds(self, passage):
            pieces = map(passage.piece, range(len(passage.spans)))
            outputs = {(True, False): [4, 1, -1], (False, True): [2, -1, 1]}
            return np.array([outputs.get(("gnome" in text, "fern" in text), [-9, -1, -1]) for text in pieces], float)

    model = load_default().model
    result = Classifier(replace(model, lexical=Toy(**vars(model.lexical)))).classify(f"Shift the garden gnome. {after}")

    assert (result.tier, result.domain) == (2, domain)
