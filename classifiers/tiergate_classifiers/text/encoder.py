"""The ONNX sentence encoder."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tiergate_classifiers.text import encoder_files

Embed: TypeAlias = Callable[[str], NDArray[np.float32]]

SIZE = 384
# Twice the words of the longest piece. Only text that is not prose gets near it.
_MOST_TOKENS = 96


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
        self._session = onnxruntime.InferenceSession(
            str(folder / encoder_files.NETWORK), options, providers=["CPUExecutionProvider"]
        )

    def embed(self, piece: str) -> NDArray[np.float32]:
        """Return a vector of unit length.

        One piece a pass: the network quantises over its whole input, so in a batch the others would move the result.
        """
        *tokens, end = self._tokenizer.encode(piece, padding=None, truncation=None).ids
        ids = np.array([[*tokens[:_MOST_TOKENS], end]], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vector = self._session.run(None, inputs)[0][0].mean(axis=0)
        return np.asarray(vector / np.linalg.norm(vector), dtype=np.float32)
