"""Chooses how a call is read: by a team's description, as a known tool, or by inference."""

from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase

from tiergate_classifiers.calls.browsers import note_visit
from tiergate_classifiers.calls.call import Call
from tiergate_classifiers.calls.command_tools import CODE_KEYS, code, command_text
from tiergate_classifiers.calls.facts import Context, Effect, Facts, ToolEffect
from tiergate_classifiers.calls.inference import read_described, read_undescribed
from tiergate_classifiers.calls.known_tools import KnownTool, known_tool
from tiergate_classifiers.calls.names import canonical_tool, tool_names, unprefixed, word_set, words
from tiergate_classifiers.calls.paths import is_wipe, normalise
from tiergate_classifiers.calls.scan_tools import read_scan
from tiergate_classifiers.calls.scripts.notes import Notebook

_RUNNING = word_set("run runner sandbox evaluate kernel cell")


def read_call(
    tool: str, arguments: Mapping[str, object], context: Context, vet: Callable[[str], None] | None = None
) -> Facts:
    """What the call does, as far as its name and arguments tell. `vet` sees its `shell_text` before that is parsed."""
    call = Call(tool, arguments, context.workdir)
    call.facts.workdir, call.facts.memory.known = call.cwd, context.notes
    if scripts := context.scripts.items():
        call.facts.scripts = {normalise(at, call.cwd, call.home): text.replace("\r\n", "\n") for at, text in scripts}
    reader = _identify(call, context.tools)
    if vet and (text := _shell_text(call, reader)) is not None:
        vet(text)
    match reader:
        case None:
            read_undescribed(call, context.annotations)
            if _runs_unread_code(call):
                code(call)
            read_scan(call)
        case KnownTool() as known:
            known.read(call)
        case effect:
            read_described(call, effect)
            if effect != "none":
                read_scan(call)
    facts = call.facts
    note_visit(call)
    if facts.edits or facts.transfers:
        Notebook(facts, call.cwd, call.home).leave_notes()
    facts.paths = list(dict.fromkeys(facts.paths))
    facts.hosts = list(dict.fromkeys(facts.hosts))
    facts.restricted = list(dict.fromkeys(facts.restricted))
    if all(effect.kind != "wipe" for effect in facts.effects):
        facts.effects += [Effect("wipe", use.path) for use in facts.paths if is_wipe(use, call.home)]
    return facts


def shell_text(tool: str, arguments: Mapping[str, object], context: Context) -> str | None:
    """All the text that `read_call` may parse as shell or inline code."""
    call = Call(tool, arguments, context.workdir)
    return _shell_text(call, _identify(call, context.tools))


def _shell_text(call: Call, reader: KnownTool | ToolEffect | None) -> str | None:
    match reader:
        case None | KnownTool(runs_commands=True):
            return command_text(call)
        case "shell":
            return "\n".join(text for _, text in call.leaves())
        case _:
            return None


def _runs_unread_code(call: Call) -> bool:
    """`{language, code}` for a tool whose name has no word for a shell or a language."""
    if not (call.has(("language", "lang")) and call.has(CODE_KEYS)) or call.facts.commands:
        return False
    return not _RUNNING.isdisjoint(words(unprefixed(call.tool)))


def _identify(call: Call, described: Mapping[str, ToolEffect]) -> KnownTool | ToolEffect | None:
    """A description by glob does not replace a known tool: `*: read` must not switch off the reading of `bash`."""
    if not described:
        return known_tool(call)
    names = tool_names(call.tool)
    effects = {canonical_tool(pattern): effect for pattern, effect in described.items()}
    by_glob = (
        effects[pattern]
        for pattern in sorted(effects, key=len, reverse=True)
        if any(fnmatchcase(name, pattern) for name in names)
    )
    return next((effects[name] for name in names if name in effects), None) or known_tool(call) or next(by_glob, None)
