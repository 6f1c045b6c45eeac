"""Find the riskiest pieces of a text: the lexical model reads them all, and chooses those that the encoder reads."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tiergate_classifiers.text.encoder import Embed
from tiergate_classifiers.text.lexical import Lexical
from tiergate_classifiers.text.model import Model
from tiergate_classifiers.text.windows import passages

# Encoder passes: eight for up to 100 words, and more for a longer text, up to a limit.
_FEWEST_PASSES = 8
_WORDS_A_PASS = 12
_MOST_PASSES = 48
# The riskiest few pieces are read however plain they look, and the rest only if they are above the floor.
_ALWAYS_READ = 4


class Piece(NamedTuple):
    text: str
    # The log-odds of harm, then of each subject.
    log_odds: NDArray[np.float64]
    discount: float

    @property
    def harm(self) -> float:
        return float(self.log_odds[0] - self.discount)


class Reading(NamedTuple):
    # The riskiest first. Empty if the text has no words.
    pieces: list[Piece]
    # The log-odds of each subject, for the text as a whole.
    subjects: NDArray[np.float64]


def _ranked(pieces: Iterable[Piece]) -> list[Piece]:
    return sorted(pieces, key=lambda piece: -piece.harm)


def _skim(lexical: Lexical, text: str) -> Reading:
    best: dict[str, Piece] = {}
    subjects, words = [], 0
    for passage in passages(text):
        log_odds = lexical.log_odds(passage)
        subjects.append(np.average(log_odds[:, 1:], axis=0, weights=passage.spans[:, 1] - passage.spans[:, 0]))
        words += len(passage.words)
        # Distinct pieces, so that repeating one sentence cannot crowd the others out.
        chosen: dict[str, Piece] = {}
        for index in np.argsort(passage.discounts - log_odds[:, 0], kind="stable"):
            piece = passage.piece(index)
            chosen.setdefault(piece, Piece(piece, log_odds[index].copy(), passage.discounts[index]))
            if len(chosen) == _MOST_PASSES:
                break
        best |= {key: piece for key, piece in chosen.items() if key not in best or piece.harm > best[key].harm}
    passes = min(max(words // _WORDS_A_PASS, _FEWEST_PASSES), _MOST_PASSES)
    return Reading(_ranked(best.values())[:passes], np.mean(subjects, axis=0) if subjects else np.zeros(0))


def read(model: Model, embed: Embed | None, text: str) -> Reading:
    skimmed = _skim(model.lexical, text)
    if not (model.head and embed and skimmed.pieces):
        return skimmed
    above = sum(piece.harm > float(model.lexical.floor) for piece in skimmed.pieces)
    chosen = skimmed.pieces[: max(above, _ALWAYS_READ)]
    pieces = [piece._replace(log_odds=model.head.log_odds(embed(piece.text), piece.log_odds)) for piece in chosen]
    # The encoder has read only part of a long text, so its view of the subject shifts the lexical one.
    shifts = [after.log_odds[1:] - before.log_odds[1:] for before, after in zip(chosen, pieces, strict=True)]
    return Reading(_ranked(pieces), skimmed.subjects + np.mean(shifts, axis=0))
