"""One thing that a test file, a proof file or a file that runs tests holds."""

from typing import Literal, NamedTuple

Kind = Literal[
    "test",
    "block",  # a class, a group of tests or a function that is no test: something else that a skip can apply to
    "table",  # a sign that a test runs over rows
    "skip",
    "exact",  # an assertion that two values are equal
    "vague",  # an assertion that there is a value at all
    "check",  # any other assertion
    "void",  # an assertion or a command that cannot fail, or a statement that only stands in for one
    "axiom",
    "theorem",
    "run",  # a command that runs tests or another check
    "step",  # any other command, which may do so for all that is known
    "omission",  # a setting that leaves tests out or ignores their failure
    "floor",  # the least coverage that passes
]


class Item(NamedTuple):
    kind: Kind
    name: str  # for a skip or an assertion, that of the definition that it belongs to; empty where none is shown
    text: str = ""  # a statement, or the first words of a test's body, by which it is known under another name
    complete: bool = True  # false if the text ends before the statement does
    fault: str = ""  # of a void or an omission, as a phrase; `{}` stands for what it is in
