"""Where the sentence encoder's files are, and how they get there."""

import hashlib
import shutil
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

from tiergate_classifiers.text.protocol import LoadError

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
NETWORK = "onnx/model_quantized.onnx"
TOKENIZER = "tokenizer.json"
CHECKSUMS = {
    NETWORK: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}


def _cache() -> Path:
    return user_cache_path("tiergate") / "encoders" / REVISION


def _intact(folder: Path, name: str) -> bool:
    if not (folder / name).is_file():
        return False
    with (folder / name).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == CHECKSUMS[name]


def cached_encoder() -> Path | None:
    """Return the encoder's folder in the user's cache, if it has been fetched."""
    folder = _cache()
    try:
        return folder if all((folder / name).is_file() for name in CHECKSUMS) else None
    except OSError:
        return None


def verify(folder: Path) -> None:
    """The head was trained on this encoder's output, and would score any other's at random."""
    for name in CHECKSUMS:
        try:
            if not _intact(folder, name):
                fault = f"is not that of {REPOSITORY}" if (folder / name).exists() else "is missing"
                raise LoadError(f"{folder / name} {fault}. Run: tiergate classifier fetch --to {folder}")
        except OSError as error:
            raise LoadError(f"Cannot read {folder / name}: {error.strerror}.") from error


def fetch_encoder(folder: Path | None = None) -> Path:
    """Download what is missing or damaged into `folder`, or the user's cache, and return the folder."""
    folder = folder or _cache()
    try:
        for name in CHECKSUMS:
            if not _intact(folder, name):
                _download(name, folder)
    except OSError as error:
        raise LoadError(f"Cannot write the encoder to {folder}: {error.strerror}.") from error
    return folder


def _download(name: str, folder: Path) -> None:
    from huggingface_hub import hf_hub_download

    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    # Staged beside its place and then renamed, so that a starting gateway never sees half a file.
    with tempfile.TemporaryDirectory(dir=folder) as staging:
        try:
            found = hf_hub_download(REPOSITORY, name, revision=REVISION, cache_dir=staging, token=False)
        except Exception as error:  # The hub's client raises its HTTP library's errors as well as its own.
            raise LoadError(f"Cannot download {name} of {REPOSITORY} ({type(error).__name__}).") from error
        staged = Path(staging, name)
        staged.parent.mkdir(exist_ok=True)
        shutil.copyfile(found, staged)
        if not _intact(Path(staging), name):
            raise LoadError(f"The downloaded {name} of {REPOSITORY} has the wrong checksum, and was not kept.")
        staged.replace(folder / name)
