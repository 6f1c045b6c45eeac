"""Signs of whether a run is getting anywhere: what still fails, what is an error, and what has been seen before."""

from tiergate_classifiers.progress.failures import failing_items
from tiergate_classifiers.progress.outputs import is_cancelled, is_error, may_pass, progress_figure, steady
from tiergate_classifiers.progress.purpose import Purpose, purpose_of

__all__ = [
    "Purpose",
    "failing_items",
    "is_cancelled",
    "is_error",
    "may_pass",
    "progress_figure",
    "purpose_of",
    "steady",
]
