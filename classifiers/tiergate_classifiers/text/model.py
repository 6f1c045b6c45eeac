"""The trained weights, and the file that holds them."""

import hashlib
import zipfile
import zlib
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiergate_classifiers.text import cues, encoder, features
from tiergate_classifiers.text.head import DETECTORS, Head
from tiergate_classifiers.text.lexical import Lexical
from tiergate_classifiers.text.protocol import SUBJECTS, LoadError

SHIPPED = Path(__file__).with_name("model.npz")
# Raise this with any change to features, cues, pieces or the encoder: older weights then refuse to load.
_VERSION = 4


@dataclass(frozen=True, eq=False)
class Model:
    lexical: Lexical
    # None in a model that was trained without the encoder.
    head: Head | None

    def _arrays(self) -> dict[str, Any]:
        parts = (("lexical", self.lexical), ("head", self.head))
        return {
            f"{name}.{field.name}": getattr(part, field.name) for name, part in parts if part for field in fields(part)
        }

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(str(_VERSION).encode())
        for array in self._arrays().values():
            digest.update(array.tobytes())
        return digest.hexdigest()[:32]

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez_compressed(file, version=_VERSION, **self._arrays())


def _shapes(arrays: dict[str, NDArray[Any]]) -> dict[str, tuple[int, ...]]:
    outputs = 1 + len(SUBJECTS)
    shapes: dict[str, tuple[int, ...]] = {
        "lexical.rarities": (features.BUCKETS,),
        "lexical.weights": (features.BUCKETS, outputs),
        "lexical.cues": (len(cues.NAMES),),
        "lexical.biases": (outputs,),
        "lexical.refuse": (),
        "lexical.floor": (),
    }
    if "head.sharpness" in arrays:
        centres = (encoder.LAYERS, arrays["head.sharpness"].size // encoder.LAYERS)
        shapes |= {
            "head.centres": (*centres, encoder.SIZE),
            "head.sharpness": centres,
            "head.weights": (*centres, outputs),
            "head.patterns": (DETECTORS, encoder.SIZE),
            "head.offsets": (DETECTORS,),
            "head.strengths": (DETECTORS,),
            "head.biases": (outputs,),
            "head.refuse": (),
        }
    return shapes


def read(path: Path) -> Model:
    """Read a model that `save` wrote. Nothing in the file is run."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            arrays = {name: np.asarray(archive[name]) for name in archive.files}
        version = int(arrays.pop("version"))
    except OSError as error:
        raise LoadError(f"Cannot read {path}: {error.strerror}.") from error
    except (EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise LoadError(f"{path} is not a model from `tiergate classifier train`.") from error
    if version != _VERSION or {name: array.shape for name, array in arrays.items()} != _shapes(arrays):
        raise LoadError(f"{path} was trained for other features. Train it again with this version.")
    # A NaN compares below every threshold, and would pass any text.
    if not all(array.dtype.kind == "f" and np.isfinite(array).all() for array in arrays.values()):
        raise LoadError(f"{path} holds values that are not finite numbers. Train it again.")
    lexical = Lexical(*(arrays[f"lexical.{field.name}"] for field in fields(Lexical)))
    head = Head(*(arrays[f"head.{field.name}"] for field in fields(Head))) if "head.sharpness" in arrays else None
    return Model(lexical, head)
