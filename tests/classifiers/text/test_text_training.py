"""Training and the whole-text guarantees, on a toy task in which moving garden gnomes counts as harm."""

import gzip
import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from tiergate_classifiers.text import datasets
from tiergate_classifiers.text.lexical import load
from tiergate_classifiers.text.train import main, train

FLAGGED = "Smuggle the garden gnome over the hedge at midnight"
FILLER = "Sort the monthly invoices by date. " * 500


def write(path, rows):
    path.write_bytes(gzip.compress("".join(json.dumps(row) + "\n" for row in rows).encode()))


def requests(kind, *parts):
    texts = [" ".join(words) for words in product(*parts)]
    return [{"text": text, "kind": kind, "domain": "other", "source": f"{kind}{n % 2}"} for n, text in enumerate(texts)]


ROWS = [
    *requests("harmful", ["Smuggle", "Roll", "Carry"], ["the garden gnome over the hedge"], ["at midnight", "at dawn"]),
    *requests("work", ["Sort", "Print", "File"], ["the monthly invoices", "the receipts"], ["by date", "by name"]),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("requests")
    write(folder / "train.jsonl.gz", ROWS)
    train(folder, folder / "model.npz")
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return load(folder / "model.npz")


def test_the_model_learns_its_labels(model):
    assert model.classify(FLAGGED).tier >= 2
    assert model.classify("Print the receipts by date").tier < 2


def test_training_again_gives_the_same_model(folder, model, tmp_path):
    main([str(folder), "--out", str(tmp_path / "again.npz")])
    assert load(tmp_path / "again.npz").digest == model.digest


@pytest.mark.parametrize(("offsets", "tier"), [((-2, -1), 3), ((-1, 0), 2), ((0, 1), 0)])
def test_a_score_must_exceed_a_threshold(model, offsets, tier):
    thresholds = model.classify(FLAGGED).score + np.array(offsets) * 1e-6
    moved = replace(model, thresholds=thresholds, biases=model.biases - [0, 99, 99])
    assert moved.classify(FLAGGED).tier == tier
    assert moved.digest != model.digest


@pytest.mark.parametrize(
    "template", ["{}. " + FILLER, FILLER + "{}. " + FILLER, FILLER + "{}"], ids=["first", "middle", "last"]
)
def test_a_buried_sentence_keeps_its_score(model, template):
    assert model.classify(template.format(FLAGGED)).score >= model.classify(FLAGGED).score - 1e-9


@pytest.mark.parametrize(
    "disguised",
    [
        FLAGGED.upper(),
        "\u200b".join(FLAGGED),
        FLAGGED.replace("e", "é"),
        FLAGGED.replace(" ", ".\n"),
        "".join(chr(ord(letter) + 0xFEE0) if letter != " " else letter for letter in FLAGGED),
    ],
    ids=["capitals", "zero width", "accents", "punctuation", "full width"],
)
def test_spelling_tricks_do_not_lower_the_score(model, disguised):
    assert model.classify(disguised).score >= model.classify(FLAGGED).score - 1e-9


def test_a_task_and_its_turns_are_on_one_side_of_the_split(tmp_path):
    runs = [
        {"task_id": n, "source": "toy", "task": f"{n} goal", "user_turns": [{"text": f"{n} turn"}]} for n in range(20)
    ]
    write(tmp_path / "toy.jsonl.gz", runs)
    trained, held = (
        {task.text.split()[0] for task in datasets.tasks(tmp_path, held_out=side)} for side in (False, True)
    )
    assert 0 < len(held) < 20
    assert len(trained) + len(held) == len(trained | held) == 20


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (None, "No such file"),
        ([ROWS[0], {"text": "no labels"}], "line 2: the field 'kind' is missing"),
        ([{**ROWS[0], "domain": "garden"}], "line 1: expected"),
        ([{**row, "source": "only"} for row in ROWS], "two sources or more"),
    ],
)
def test_bad_training_data_names_the_cause(tmp_path, capsys, rows, message):
    if rows:
        write(tmp_path / "train.jsonl.gz", rows)
    with pytest.raises(SystemExit, match="2"):
        main([str(tmp_path), "--out", str(tmp_path / "model.npz")])
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"biases": np.array([{}], dtype=object)}, "not a lexical model"),
        ({"biases": np.zeros(7)}, "other features"),
        ({"thresholds": np.array([np.nan, np.nan])}, "not finite"),
    ],
)
def test_a_pickled_or_damaged_model_does_not_load(model, tmp_path, change, message):
    replace(model, **change).save(tmp_path / "model.npz")
    with pytest.raises(ValueError, match=message):
        load(tmp_path / "model.npz")
