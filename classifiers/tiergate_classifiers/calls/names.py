"""Tool and argument names: how they are compared, and the words that they are made of."""

from functools import lru_cache
from unicodedata import normalize

_LONGEST_CACHED = 128


def canonical_tool(name: str) -> str:
    """The form in which tool names are compared. Some backends ignore case and outer spaces."""
    return (name if name.isascii() else normalize("NFKC", name)).strip().casefold()


def tool_names(name: str) -> list[str]:
    """The canonical name, then what it may be without a server's prefix, longest first."""
    full = canonical_tool(name)
    bare = unprefixed(full)
    found = [full] if bare == full else [full, bare]
    if full.startswith("mcp_") and "__" not in full:
        # In `mcp_SERVER_TOOL` the server's name may hold underscores too. One word alone says too little.
        words = bare.split("_", 4)
        found += ["_".join(words[at:]) for at in range(1, len(words) - 1)]
    return found


def unprefixed(name: str) -> str:
    """The name without `mcp__SERVER__`, `mcp_SERVER_`, `MCP:`, `SERVER.` or `SERVER/`."""
    if "__" in name.strip("_"):
        return name.strip("_").rpartition("__")[2]
    if name[:4].lower() == "mcp_":
        return name.split("_", 2)[-1]
    return name[max(map(name.rfind, ":./")) + 1 :] or name


def words(name: str) -> tuple[str, ...]:
    """The lower-case words of a name in snake, kebab, dotted or camel case."""
    return _words(name) if len(name) <= _LONGEST_CACHED else _words.__wrapped__(name)


def fold_key(key: str) -> str:
    """The form in which argument names are compared: `filePath`, `file_path` and `FILE-PATH` are one."""
    return _fold_key(key) if len(key) <= _LONGEST_CACHED else _fold_key.__wrapped__(key)


def word_set(text: str) -> frozenset[str]:
    """A vocabulary, written as words with spaces between them."""
    return frozenset(text.split())


@lru_cache(maxsize=4096)
def _fold_key(key: str) -> str:
    return canonical_tool(key).replace("_", "").replace("-", "")


@lru_cache(maxsize=4096)
def _words(name: str) -> tuple[str, ...]:
    name = normalize("NFKC", name)
    spaced = []
    for before, char, after in zip(f" {name}", name, f"{name[1:]} ", strict=False):
        starts_word = char.isupper() and (
            before.islower() or before.isdigit() or (before.isupper() and after.islower())
        )
        spaced.append(f" {char}" if starts_word else char if char.isalnum() else " ")
    return tuple("".join(spaced).casefold().split())
