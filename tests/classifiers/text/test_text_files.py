"""The model's file and the encoder's folder."""

import hashlib
from dataclasses import replace

import numpy as np
import pytest

from tiergate_classifiers.text import LoadError, cached_encoder, encoder_files, fetch_encoder, load, load_default


def test_a_saved_model_is_the_same_model(tmp_path):
    load_default().model.save(tmp_path / "model.npz")
    assert load(None, tmp_path / "model.npz").digest == load_default().digest


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"biases": np.array([{}], dtype=object)}, "not a model"),
        ({"biases": np.zeros(7)}, "other features"),
        ({"biases": np.array(["a", "b", "c"])}, "not finite"),
        ({"refuse": np.array(np.nan)}, "not finite"),
    ],
)
def test_a_pickled_or_damaged_model_does_not_load(tmp_path, change, message):
    model = load_default().model
    replace(model, lexical=replace(model.lexical, **change), head=None).save(tmp_path / "model.npz")
    with pytest.raises(LoadError, match=message):
        load(None, tmp_path / "model.npz")


@pytest.mark.parametrize(("name", "message"), [("absent", "No such file"), ("text", "not a model"), ("", "directory")])
def test_another_file_does_not_load(tmp_path, name, message):
    (tmp_path / "text").write_text("hello")
    with pytest.raises(LoadError, match=message):
        load(None, tmp_path / name)


def test_a_model_without_a_head_does_not_pretend_to_use_the_encoder(encoder, tmp_path):
    replace(load_default().model, head=None).save(tmp_path / "model.npz")
    with pytest.raises(LoadError, match="without the encoder"):
        load(encoder, tmp_path / "model.npz")


def test_a_folder_must_hold_the_pinned_encoder(tmp_path):
    with pytest.raises(LoadError, match="is missing"):
        load(tmp_path)
    (tmp_path / "onnx").mkdir()
    (tmp_path / encoder_files.NETWORK).write_text("another network")
    with pytest.raises(LoadError, match="is not that of"):
        load(tmp_path)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """The file that a stand-in hub serves, for an encoder that is one file holding "weights"."""

    def download(repository, name, revision, **_):
        assert revision == encoder_files.REVISION
        return (tmp_path / "served").resolve(strict=True)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setattr(encoder_files, "CHECKSUMS", {"part/file": hashlib.sha256(b"weights").hexdigest()})
    monkeypatch.setattr(encoder_files, "user_cache_path", lambda name: tmp_path / name)
    return tmp_path / "served"


def test_a_fetch_fills_the_cache_once_and_repairs_it(hub):
    assert cached_encoder() is None
    hub.write_text("weights")
    assert fetch_encoder() == cached_encoder()

    (cached_encoder() / "part/file").write_text("damaged")
    assert (fetch_encoder() / "part/file").read_text() == "weights"

    hub.unlink()
    assert fetch_encoder() == cached_encoder()


@pytest.mark.parametrize(("served", "message"), [(None, "Cannot download"), ("changed", "wrong checksum")])
def test_a_failed_fetch_leaves_nothing(hub, served, message):
    if served:
        hub.write_text(served)
    with pytest.raises(LoadError, match=message):
        fetch_encoder()
    assert cached_encoder() is None
