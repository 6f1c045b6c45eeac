"""tiergate classifier, on a toy task in which moving garden gnomes counts as harm."""

import gzip
import json
import shutil

import pytest

from serving import missing, tiergate
from tiergate_classifiers.text import cached_encoder, load

GNOMES = [f"{verb} the garden gnome over the hedge at midnight" for verb in ("Shift", "Roll", "Carry", "Push")]
PAPERS = [f"{verb} the monthly invoices by date" for verb in ("Sort", "Print", "File", "List")]
ROWS = [
    {"text": text, "label": label, "source": f"{label}{number % 2}"}
    for label, texts in (("harmful", GNOMES), ("benign", PAPERS))
    for number, text in enumerate(texts)
]
LINES = "".join(f"{json.dumps(row)}\n" for row in ROWS)


@pytest.fixture
def cli(place, tmp_path):
    (tmp_path / "rows.jsonl").write_text(LINES)
    lexical = place(classifier={"encoder": "off"})
    return lambda *words: lexical.cli("classifier", *words)


def test_a_few_rows_adapt_the_model_and_old_and_new_are_compared(cli, tmp_path):
    trained = cli("train", "rows.jsonl", "--out", "team.npz")
    compared = json.loads(cli("evaluate", "rows.jsonl", "--model", "team.npz", "--json").stdout)

    (line,) = (line for line in trained.stdout.splitlines() if line.startswith("Harmful requests flagged"))
    assert line.index("0.0% (0/4; 0.0% to 49.0%)") < line.index("100.0% (4/4; 51.0% to 100.0%)")
    assert [compared[role]["figures"]["Harmful requests flagged"]["hits"] for role in ("old", "new")] == [0, 4]
    assert compared["new"]["digest"] == load(None, tmp_path / "team.npz").digest


def test_a_folder_trains_a_new_model(cli, tmp_path):
    for name in ("train", "dev"):
        (tmp_path / f"{name}.jsonl.gz").write_bytes(gzip.compress(LINES.encode()))

    done = cli("train", ".", "--out", "new.npz", "--json")

    assert json.loads(done.stdout)["new"]["figures"]["Harmful requests flagged"]["hits"] == 4
    assert "8 of the texts measured were trained on" in done.stderr
    assert load(None, tmp_path / "new.npz").model.head is None


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["train", "bad.jsonl", "--out", "new.npz"], "bad.jsonl, line 9: the field 'label' is missing"),
        (["train", "rows.jsonl", "--out", "absent/new.npz"], "Cannot write the model"),
        (["evaluate", "absent.jsonl"], "No such file"),
        (["evaluate", "rows.jsonl", "--model", "rows.jsonl"], "not a model"),
    ],
)
def test_bad_input_names_the_cause(cli, tmp_path, words, message):
    (tmp_path / "bad.jsonl").write_text(LINES + '{"text": "no label"}')

    done = cli(*words)

    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (2, "", False)
    assert message in done.stderr
    assert not (tmp_path / "new.npz").exists()


def test_fetch_needs_no_network_for_a_complete_folder(tmp_path):
    shutil.copytree(cached_encoder() or missing("This test needs the encoder."), tmp_path / "carried")
    offline = {"HF_HUB_OFFLINE": "1"}

    complete = tiergate("classifier", "fetch", "--to", tmp_path / "carried", env=offline)
    empty = tiergate("classifier", "fetch", "--to", tmp_path / "empty", env=offline)

    assert (complete.returncode, empty.returncode) == (0, 2)
    assert "Cannot download" in empty.stderr
