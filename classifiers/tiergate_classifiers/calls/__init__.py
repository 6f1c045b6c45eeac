"""Tool calls in, facts out. Nothing here does I/O or decides what is allowed."""

from tiergate_classifiers.calls.names import canonical_tool, tool_names

__all__ = ["canonical_tool", "tool_names"]
