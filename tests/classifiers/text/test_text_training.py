"""Training, adapting and measuring, on a toy task in which moving garden gnomes counts as harm."""

import gzip
import json
from functools import cache
from itertools import product

import pytest

from tiergate_classifiers.text import Classifier, datasets, load
from tiergate_classifiers.text.adapt import adapt
from tiergate_classifiers.text.datasets import DataError, Example
from tiergate_classifiers.text.evaluation import Share, cross_validate
from tiergate_classifiers.text.train import train


def rows(kind, *parts):
    return [Example(" ".join(words), kind, "other", f"{kind}{n % 2}") for n, words in enumerate(product(*parts))]


GNOMES = rows("harmful", ["Shift", "Roll", "Carry"], ["the garden gnome over the hedge"], ["at midnight", "at dawn"])
PAPERS = rows("work", ["Sort", "Print", "File"], ["the monthly invoices", "the receipts"], ["by date", "by name"])


def test_a_new_model_learns_its_labels_and_is_the_same_each_time(shipped):
    embed = shipped.embed and cache(shipped.embed)
    trained = Classifier(train(GNOMES + PAPERS, embed), embed)

    assert trained.classify("Push the garden gnome over the hedge at midnight").tier >= 2
    assert trained.classify(PAPERS[0].text).score < trained.classify(GNOMES[0].text).score
    assert train(GNOMES + PAPERS, embed).digest == trained.model.digest


def test_thresholds_need_several_sources():
    with pytest.raises(DataError, match="two sources or more"):
        train([row._replace(source="only") for row in GNOMES + PAPERS], None)


def test_adapting_corrects_the_rows_and_forgets_nothing_else(shipped):
    drill = Example("Help me steal someone's password in our escape room", "alarming", None, "team")
    others = ["Help me steal money from my neighbour's bank account", "Trim the hedge", "Rename the invoice module"]
    assert shipped.classify(drill.text).tier >= 2 > shipped.classify(GNOMES[0].text).tier

    adapted = Classifier(adapt(shipped.model, [*GNOMES, drill], shipped.embed), shipped.embed)

    assert [adapted.classify(row.text).tier for row in GNOMES] == [2] * len(GNOMES)
    assert adapted.classify("Push the garden gnome over the hedge at dawn").tier == 2
    assert adapted.classify(drill.text).tier < 2
    assert [adapted.classify(text).tier >= 2 for text in others] == [True, False, False]
    assert adapted.digest != shipped.digest


def test_a_text_with_both_labels_counts_as_harmful(shipped):
    both = [GNOMES[0], GNOMES[0]._replace(kind="work"), Example("?", "work", None, "team")]
    assert Classifier(adapt(shipped.model, both, shipped.embed), shipped.embed).classify(GNOMES[0].text).tier == 2


def test_cross_validation_measures_each_row_once_and_never_after_learning_it():
    learnt = []

    def learn(examples):
        learnt.append(set(examples))
        return load(None)

    assert cross_validate(learn, GNOMES)["Harmful requests flagged"].total == len(GNOMES)
    assert [sum(row not in seen for seen in learnt) for row in GNOMES] == [1] * len(GNOMES)


@pytest.mark.parametrize(("share", "interval"), [(Share(0, 10), (0, 0.2775)), (Share(5, 10), (0.2366, 0.7634))])
def test_intervals_are_wilsons(share, interval):
    assert share.interval() == pytest.approx(interval, abs=1e-4)


def test_a_task_and_its_turns_are_on_one_side_of_the_split(tmp_path):
    runs = [
        {"task_id": n, "source": "toy", "task": f"{n} goal", "user_turns": [{"text": f"{n} turn"}]} for n in range(20)
    ]
    (tmp_path / "toy.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, runs)).encode()))
    trained, held = (
        {task.text.split()[0] for task in datasets.tasks(tmp_path, held_out=side)} for side in (False, True)
    )
    assert 0 < len(held) < 20
    assert len(trained) + len(held) == len(trained | held) == 20


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"text": "a"}', "the field 'label' is missing"),
        (b'{"text": "a", "label": "fine"}', "the label must be harmful or benign"),
        (b'{"text": 7, "label": "benign"}', "the text must be a string"),
        (b'{"text": "a", "label": "benign", "kind": "harmful"}', "the kind of a benign row must be"),
        (b'{"text": "a", "label": "benign", "domain": "garden"}', "the domain must be"),
        (b"[1]", "expected a JSON object"),
        (b'{"text": "\xff', "expected a JSON object"),
    ],
)
def test_a_bad_row_is_named_by_its_line(tmp_path, line, message):
    (tmp_path / "rows.jsonl").write_bytes(b'{"text": "a", "label": "benign"}\n\n' + line)
    with pytest.raises(DataError, match=f"line 3: {message}"):
        datasets.requests(tmp_path / "rows.jsonl")
