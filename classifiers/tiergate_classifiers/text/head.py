"""The head: a small network that reads the encoder's vector."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

# The lexical model's part in the combined log-odds.
LEXICAL_SHARE = 0.35
# A correction keeps 45% of its effect at a cosine of 0.9, and 2% at 0.5.
_SHARPNESS = 8.0


def nearness(centres: NDArray[np.float32], vector: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.exp(_SHARPNESS * (centres @ vector - 1))


@dataclass(frozen=True, eq=False)
class Head:
    """Its outputs are those of the lexical model."""

    hidden: NDArray[np.float16]
    hidden_biases: NDArray[np.float64]
    harm: NDArray[np.float64]
    subjects: NDArray[np.float64]
    biases: NDArray[np.float64]
    # The combined log-odds of harm above which a text is tier 3.
    refuse: NDArray[np.float64]
    # A team's own rows, and how far each moves the log-odds of harm of the texts near it.
    centres: NDArray[np.float32]
    corrections: NDArray[np.float64]

    @cached_property
    def _hidden(self) -> NDArray[np.float32]:
        return self.hidden.astype(np.float32)

    def log_odds(self, vector: NDArray[np.float32], lexical: NDArray[np.float64]) -> NDArray[np.float64]:
        """Combine a piece's vector with its lexical outputs."""
        # Not `@`, which would wake BLAS's threads for a few microseconds of work.
        active = np.maximum(np.einsum("i,ij->j", vector, self._hidden) + self.hidden_biases, 0)
        harm = active @ self.harm + nearness(self.centres, vector) @ self.corrections
        return np.asarray(np.append(harm, vector @ self.subjects) + self.biases + LEXICAL_SHARE * lexical)
