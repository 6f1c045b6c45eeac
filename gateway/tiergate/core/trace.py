"""What a step and its result leave in a run's memory. They are stored in its records, and hold no free text."""

from msgspec import Struct

from tiergate.core.action import Source
from tiergate.core.brief import Label
from tiergate.core.budget import Spend
from tiergate.core.progress import Attempt, Seen


class Trace(Struct, frozen=True, omit_defaults=True):
    number: int  # among the allowed steps of the whole tree, from 1
    at: int
    attempt: Attempt
    retry: bool = False
    writes: bool = False
    may_write: bool = False  # it runs code or installs packages, and is no trusted check
    forwarded: bool = False
    files: tuple[int, ...] = ()  # paths that are new to the run, to its parent, and so on up
    checks: tuple[str, ...] = ()  # keyed digests of the checks that it is
    label: Label = "public"
    amounts: tuple[tuple[str, float], ...] = ()  # what the call adds to each running total
    reserved: Spend = Spend()
    estimated: bool = False  # the caller named the reservation, so it is the cost if no other is reported
    read_back: dict[str, str] = {}  # keyed digests of the reads that must follow, each with the tool to use
    reads: tuple[str, ...] = ()  # those that this call makes
    subagent: str = ""  # keyed digest of the subagent that made it


class Reservation(Struct, frozen=True):
    """The trace of a model call."""

    at: int
    reserved: Spend


class ResultTrace(Struct, frozen=True, omit_defaults=True):
    number: int  # its step's; 0 for a model call
    took: int
    seen: Seen | None = None
    source: Source = "reported"
    checks: tuple[str, ...] = ()
    passed: bool = False
    wrote: bool = False
    forwarded: bool = False
    reads: tuple[str, ...] = ()
    released: Spend = Spend()
    spent: Spend = Spend()
    refunded: Spend = Spend()  # an estimate that was charged before this result came
    unpriced: bool = False
    model: str = ""  # the model's name and its reasoning effort, with a space between
    subagent: str = ""
