"""Matching names against globs. Tools ignore case, because some backends do."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from tiergate_classifiers.calls import canonical_tool, tool_names


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def tool_is(tool: str, patterns: Iterable[str]) -> bool:
    """For what permits: any server can offer a tool of a given name, so its prefix has to match too."""
    return matches(canonical_tool(tool), map(canonical_tool, patterns))


def tool_may_be(tool: str, patterns: Iterable[str]) -> bool:
    """For what restricts: `refund` covers `mcp__shop__refund`."""
    names = tool_names(tool)
    return any(fnmatchcase(name, canonical_tool(pattern)) for pattern in patterns for name in names)
