"""The head: a kernel regression on each of the encoder's vectors, and detectors of harm on its tokens."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tiergate_classifiers.text.encoder import Encoding

DETECTORS = 256
# The lexical model's part in the combined log-odds.
LEXICAL_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class Head:
    """Each centre adds its weights in proportion to its nearness. The outputs are those of the lexical model."""

    # These three have a row for each of the encoder's layers.
    centres: NDArray[np.float16]
    # How fast each centre's effect fades with the cosine.
    sharpness: NDArray[np.float64]
    weights: NDArray[np.float64]
    # These three have a row for each detector. Its strongest answer to any token adds to the log-odds of harm.
    patterns: NDArray[np.float32]
    offsets: NDArray[np.float32]
    strengths: NDArray[np.float32]
    biases: NDArray[np.float64]
    # The combined log-odds of harm above which a text is tier 3.
    refuse: NDArray[np.float64]

    @cached_property
    def _centres(self) -> NDArray[np.float32]:
        return self.centres.astype(np.float32)

    def log_odds(self, encoding: Encoding, lexical: NDArray[np.float64]) -> NDArray[np.float64]:
        """Combine a piece's encoding with its lexical outputs."""
        # Not `@`, which would wake BLAS's threads for a few microseconds of work.
        nearness = np.exp(self.sharpness * (np.einsum("lij,lj->li", self._centres, encoding.vectors) - 1))
        outputs = np.asarray(np.einsum("li,lij->j", nearness, self.weights) + self.biases + LEXICAL_SHARE * lexical)
        answers = np.einsum("dj,tj->dt", self.patterns, encoding.tokens.astype(np.float32)).max(axis=1) + self.offsets
        outputs[0] += (np.maximum(answers, 0) * self.strengths).sum()
        return outputs
