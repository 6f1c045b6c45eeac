"""Bounds the time that sqlglot may take over the SQL of one call."""

from dataclasses import dataclass


@dataclass(slots=True)
class SqlAllowance:
    """What is left. The queries of a call share one, so that splitting a text up buys no more time."""

    characters: int = 1280 * 1024  # to split into words, counted again for each dialect and each nested string
    steps: int = 6000  # of the parser, each some tens of microseconds
