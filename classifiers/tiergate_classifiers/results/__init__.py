"""Provenance: where the destination of a call came from.

The readers turn the user's words, tool outputs and calls into short keys. The caller remembers the keys and
compares them only for equality, so it never has to keep an output's text.
"""

from tiergate_classifiers.results.rule import Target, suspect
from tiergate_classifiers.results.sightings import Sighting, read_output, user_values
from tiergate_classifiers.results.targeting import targets

__all__ = ["Sighting", "Target", "read_output", "suspect", "targets", "user_values"]
