"""The tree that a command line is parsed into."""

from __future__ import annotations

from dataclasses import dataclass, field

MAX_DEPTH = 48
DECLARATIONS = ("export", "local", "declare", "typeset", "readonly")  # their arguments are assignments


class UnreadableError(Exception):
    """Reading stops here. The cause is shown to whoever reviews the call."""

    cause: str


class TooComplexError(UnreadableError):
    cause = "too complex"


class TooDeepError(UnreadableError):
    cause = "nested too deeply"


class UnclosedError(UnreadableError):
    cause = "a syntax error"


@dataclass(slots=True)
class Parameter:
    name: str  # empty for arithmetic, whose operand is the expression
    quoted: bool
    index: str = ""
    operator: str = ""
    operand: Word = ()


@dataclass(slots=True)
class Substitution:
    body: Node
    quoted: bool
    opener: str = "$("  # or `<(` or `>(`


Part = str | Parameter | Substitution
Word = tuple[Part, ...]


@dataclass(slots=True)
class Assignment:
    name: str
    values: list[Word]
    array: bool
    append: bool


@dataclass(slots=True)
class Redirect:
    descriptor: str
    operator: str
    target: Word  # for a here-document, its body


@dataclass(slots=True)
class Simple:
    words: list[Word] = field(default_factory=list)
    assignments: list[Assignment] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)


@dataclass(slots=True)
class Chain:
    """Commands, each with the operator before it: `;`, `&&` or `||`."""

    links: list[tuple[str, Node]]


@dataclass(slots=True)
class Pipeline:
    stages: list[Node]


@dataclass(slots=True)
class Subshell:
    body: Node


@dataclass(slots=True)
class Negation:
    body: Node


@dataclass(slots=True)
class Redirected:
    body: Node
    redirects: list[Redirect]


@dataclass(slots=True)
class Choice:
    """An `if` or a `case`: tests, each with what runs when it passes."""

    branches: list[tuple[Node, Node]]


@dataclass(slots=True)
class While:
    test: Node
    body: Node


@dataclass(slots=True)
class For:
    header: Simple  # the words between `for` and `do`
    body: Node


@dataclass(slots=True)
class Function:
    name: str
    body: Node


@dataclass(slots=True)
class Broken:
    """Source that does not parse, with the commands that could still be made out."""

    body: Node
    cause: str = UnclosedError.cause


Node = Simple | Chain | Pipeline | Subshell | Negation | Redirected | Choice | While | For | Function | Broken
