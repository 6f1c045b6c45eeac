"""Tool calls in, facts out. Nothing here does I/O or decides what is allowed."""

from tiergate_classifiers.calls.names import canonical_tool, tool_names
from tiergate_classifiers.calls.reader import read_call, shell_text
from tiergate_classifiers.calls.texts import CallTexts, texts_of

__all__ = ["CallTexts", "canonical_tool", "read_call", "shell_text", "texts_of", "tool_names"]
