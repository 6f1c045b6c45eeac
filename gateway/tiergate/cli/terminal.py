"""Output. An agent's text is data: it is never markup, and nothing in it is invisible or moves the cursor."""

import json
import sys
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from tiergate.core.visible import visible

_STYLES = {
    **dict.fromkeys(("allow", "active", "passed", "approved", "used", "done", "overturned"), "green"),
    **dict.fromkeys(("hold", "held", "pending", "paused", "unknown", "open", "appealed"), "yellow"),
    **dict.fromkeys(("deny", "stop", "refused", "rejected", "terminated", "failed", "blocked", "revoked"), "red"),
    "model": "dim",
}
# Piped output is not wrapped, so that an id stays whole.
_UNBOUNDED = 100_000


def console(*, stderr: bool = False) -> Console:
    on_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=None if on_terminal else _UNBOUNDED)


def brief(text: str, length: int = 100) -> str:
    text = visible(text[: length + 1])
    return text if len(text) <= length else f"{text[: length - 1]}…"


def call_text(tool: str, arguments: dict[str, object]) -> str:
    if tool == "bash" and list(arguments) == ["command"]:
        return f"$ {arguments['command']}"
    return f"{tool} {json.dumps(arguments, ensure_ascii=False)}"


def coloured(word: str) -> Text:
    return Text(word, _STYLES.get(word, ""))


def say(*parts: str | Text) -> None:
    shown = (part if isinstance(part, Text) else Text(visible(part, lines=True)) for part in parts)
    console().print(*shown, soft_wrap=True)


def warn(text: str) -> None:
    print(visible(text, lines=True), file=sys.stderr, flush=True)


def table(headings: Sequence[str] | None, rows: Iterable[Sequence[str | Text]]) -> None:
    """The first column is never wrapped: it holds what people copy."""
    grid = Table(box=None, pad_edge=False, show_header=headings is not None, header_style="bold")
    for row in rows:
        for index in range(len(grid.columns), len(row)):
            grid.add_column(headings[index] if headings else "", no_wrap=index == 0, overflow="fold")
        grid.add_row(*(cell if isinstance(cell, Text) else Text(visible(cell, lines=True)) for cell in row))
    screen = console()
    with screen.capture() as captured:
        screen.print(grid)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def print_json(value: object) -> None:
    print(json.dumps(value))
