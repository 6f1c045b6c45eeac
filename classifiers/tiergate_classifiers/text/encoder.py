"""The ONNX sentence encoder."""

import ctypes
from collections.abc import Callable
from contextlib import suppress
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tiergate_classifiers.text import encoder_files

SIZE = 384
# The last layer holds a text's subject. The fourth of the six keeps more of how it is put: who asks for what.
LAYERS = 2
_FOURTH_LAYER = b"/encoder/layer.3/output/LayerNorm/Add_1_output_0"
# Twice the words of the longest piece. Only text that is not prose gets near it.
_MOST_TOKENS = 96


class Encoding(NamedTuple):
    # A vector of unit length for each layer, the last layer first.
    vectors: NDArray[np.float32]
    # The fourth layer's state at each token. Training keeps every piece's, hence the half precision.
    tokens: NDArray[np.float16]


Embed: TypeAlias = Callable[[str], Encoding]


def _field(number: int, content: bytes) -> bytes:
    """Encode a protobuf field of under 128 bytes."""
    return bytes([number << 3 | 2, len(content)]) + content


def _return_freed_memory() -> None:
    """Loading leaves 12 MB in glibc's free lists. Other C libraries lack the call."""
    with suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)


class Encoder:
    """Safe to share between threads."""

    def __init__(self, folder: Path) -> None:
        encoder_files.verify(folder)
        # Imported here, so that the lexical model alone does not pay their 20 MB.
        import onnxruntime
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(folder / encoder_files.TOKENIZER)).compile()
        options = onnxruntime.SessionOptions()
        # A pool of threads would spin on the cores that serve calls, and an arena never gives memory back.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        # Protobuf merges what is appended, so this adds a `graph.output.name` to the pinned file.
        # Mapped, because freeing a large copy makes the allocator hold on to later ones.
        with (folder / encoder_files.NETWORK).open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as pinned:
            network = b"".join([pinned, _field(7, _field(12, _field(1, _FOURTH_LAYER)))])
        self._session = onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
        # The session would keep these 23 MB, only to start again with another provider.
        self._session.disable_fallback()
        self._session._model_bytes = None
        del network
        _return_freed_memory()

    def embed(self, piece: str) -> Encoding:
        """One piece a pass: the network quantises over its whole input, so a batch would move each result."""
        *tokens, end = self._tokenizer.encode(piece, padding=None, truncation=None).ids
        ids = np.array([[*tokens[:_MOST_TOKENS], end]], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = np.concatenate(self._session.run(None, inputs))
        vectors = states.mean(axis=1)
        return Encoding(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), states[1].astype(np.float16))
