"""The effects of a tool that is not built in: as a team describes it, or else as its name and arguments suggest."""

from collections.abc import Mapping
from typing import Literal

import re2

from tiergate_classifiers.calls import command_tools, file_tools, web_tools
from tiergate_classifiers.calls.browsers import stays_local
from tiergate_classifiers.calls.call import Call
from tiergate_classifiers.calls.facts import Access, Effect, EffectKind, ToolEffect
from tiergate_classifiers.calls.hosts import UNKNOWN, is_loopback
from tiergate_classifiers.calls.names import fold_key, unprefixed, word_set, words
from tiergate_classifiers.calls.patches import read_patch
from tiergate_classifiers.calls.services import tools as services
from tiergate_classifiers.calls.services.http import upload
from tiergate_classifiers.calls.services.phrases import data_among, nouns_of
from tiergate_classifiers.calls.services.vocabulary import CODE_HOSTS
from tiergate_classifiers.calls.shell import is_scanner, read_shell
from tiergate_classifiers.calls.verbs import Action, action_of

_PATH_WORDS = word_set("""
    path paths file files filename filenames filepath filepaths dir dirname directory directories
    attachment attachments
""")
_URL_WORDS = word_set("url urls uri uris endpoint href link webhook host hostname website")
# Under these keys a value is a path or a URL only if it looks like one.
_SOURCE_WORDS = word_set("source src from old input in template local")
_OUTPUT_WORDS = word_set("output out save dest destination dst")
_DESTINATION_WORDS = _OUTPUT_WORDS | word_set("target to new")
_VAGUE_WORDS = _SOURCE_WORDS | _DESTINATION_WORDS | word_set("location resource address name document folder")
_FILE_SUBJECTS = word_set("file files dir directory folder path fs filesystem mv cp")
_MOVES = word_set("move mv rename")
_SEARCHES = word_set("search find lookup ask grep")
_DOWNLOADS = word_set("download clone import")
_SHELLS = word_set("shell bash sh zsh terminal command cmd ssh")
_LANGUAGES = word_set("python ipython jupyter javascript js node code repl interpreter script")
_DATABASES = word_set("""
    sql db database query postgres postgresql pg psql mysql mariadb sqlite mssql oracle snowflake bigquery redshift
    duckdb clickhouse supabase
""")
_HTTP = word_set("http https curl requests api rest")
_SENDING_METHODS = word_set("post put patch delete")
_SQL = re2.compile(
    rb"(?is)\b(?:(?:drop|alter|create)\s+(?:table|database|schema)|delete\s+from|insert\s+into|truncate\s+table"
    rb"|update\s+\S+\s+set|select\s.*\sfrom)\b|^\s*truncate\s+\S+\s*$"
)
_EFFECTS: dict[Action, EffectKind] = {
    "run": "change",
    "change": "change",
    "delete": "change",
    "send": "send",
    "publish": "publish",
    "deploy": "deploy",
    "drop": "drop",
}
_DESCRIBED: dict[ToolEffect, Action] = {
    "read": "read",
    "fetch": "read",
    "write": "change",
    "delete": "delete",
    "send": "send",
    "publish": "publish",
    "deploy": "deploy",
}
_LONGEST_KEY = 128


def read_described(call: Call, effect: ToolEffect) -> None:
    """Read a call to a tool whose effect a team has stated."""
    if effect in ("shell", "sql"):
        _read_language(call, effect)
    elif effect != "none":
        action = _DESCRIBED[effect]
        _read_places(call, action, on_files=effect in ("write", "delete"))
        if effect == "fetch" and not call.facts.hosts and not call.facts.paths:
            web_tools.web_search(call)
        changes_files = any(use.access in ("write", "delete") for use in call.facts.paths)
        if action in _EFFECTS and not (changes_files and effect in ("write", "delete")):
            call.effect(_EFFECTS[action])


def read_undescribed(call: Call, annotations: Mapping[str, object]) -> None:
    """Read a call to a tool that nobody has described."""
    call.facts.described = False
    qualified = words(call.tool)
    name = words(unprefixed(call.tool))
    action = action_of(name, qualified) or action_of(qualified, qualified)
    if action is None and not call.has(web_tools.URL_KEYS) and (picked := services.action_words(call)):
        # An argument that says `list` does not show that a tool with no verb changes nothing.
        action = each if (each := action_of((*picked, *name), qualified)) not in ("list", "read", "run") else None
    if services.is_on_code_host(call):
        action = _on_code_host(action, name)
    call.store = services.store_of(call)
    seen_into = _read_embedded(call, action, frozenset(qualified))
    if _is_request(call):
        web_tools.request(call, next((word for word in name if word in _SENDING_METHODS), "GET"))
        seen_into = True
    if action is None and not seen_into:
        # With nothing else to go by, a tool is taken at its word.
        action = "read" if annotations.get("readOnlyHint") is True else "change"
    elif action is None or (action == "run" and seen_into):
        action = "read"
    on_files = bool(_FILE_SUBJECTS.intersection(name)) or _MOVES.issuperset(name) or name == ("copy",)
    if action == "publish" or (action == "run" and CODE_HOSTS.intersection(qualified)):
        call.facts.effects.append(services.on_code_host(call, name))
        _read_places(call, "publish", on_files=on_files)
        return
    _read_places(call, action, on_files=on_files, moves=bool(_MOVES.intersection(name)) and "symbol" not in name)
    if action == "upload":
        _read_upload(call)
    elif action == "push":
        call.facts.effects.append(services.push(call))
    elif action == "drop" or (action == "delete" and services.empties(call, name)):
        what = data_among(nouns_of(name)) or "database"
        call.facts.effects.append(call.store._replace(what=what).loss("drop", call.tool))
    elif action in ("change", "delete") and (on_service := services.on_service(call, name)):
        call.facts.effects.append(on_service)
    elif action in _EFFECTS:
        call.effect(_EFFECTS[action])
    elif annotations.get("readOnlyHint") is False or annotations.get("destructiveHint") is True:
        call.effect("change")
    if annotations.get("openWorldHint") is True and action in ("run", "change", "delete"):
        call.effect("send")


def _on_code_host(action: Action | None, name: tuple[str, ...]) -> Action | None:
    """There, to resolve is to close a thread, and to download changes nothing."""
    if name[:1] == ("download",):
        return "read"
    return (
        "publish"
        if action in ("change", "delete", "push", "send") or name[:1] in (("resolve",), ("request",))
        else action
    )


def _read_upload(call: Call) -> None:
    hosts = dict.fromkeys(use.host for use in call.facts.hosts) or ([] if stays_local(call) else [UNKNOWN])
    uploads = [upload(host, call.tool) for host in hosts if not is_loopback(host)]
    call.facts.effects += uploads or [Effect("change", call.tool)]


def _read_language(call: Call, language: Literal["shell", "sql"]) -> None:
    """The text is under one of the usual keys, or is the only text that the call has."""
    keys = command_tools.COMMAND_KEYS if language == "shell" else command_tools.QUERY_KEYS
    texts = [value for value in call.arguments.values() if isinstance(value, str)]
    if call.has(keys) or len(texts) != 1:
        (command_tools.shell_or_argv if language == "shell" else command_tools.sql)(call)
    elif language == "shell":
        read_shell(texts[0], call.facts, call.cwd, call.home)
    else:
        call.sql(texts[0], call.facts)


def _read_embedded(call: Call, action: Action | None, name: frozenset[str]) -> bool:
    """Read the commands, code, SQL and patches among the arguments. True if there are any."""
    guessed = call.facts.beside()
    runs = action in ("run", None)
    found = call.has(command_tools.COMMAND_KEYS)
    if found and (action == "run" or name & _SHELLS):
        command_tools.shell_or_argv(call)
    elif found:
        command_tools.run(call, guessed)
    program = words(unprefixed(call.tool))
    if len(program) == 1 and action is None and not name & _SHELLS and not is_scanner(program[0]):
        command_tools.run_as_program(call, program[0], guessed)
    if runs and call.has(command_tools.CODE_KEYS) and name & (_SHELLS | _LANGUAGES | {"exec", "execute", "eval"}):
        command_tools.code(call)
        found = True
    for key, text in call.leaves():
        key = fold_key(key[:_LONGEST_KEY])
        if key == "clicommand":
            read_shell(text, guessed, call.cwd, call.home)
        elif key in ("patch", "diff") and action not in ("list", "read"):
            read_patch(text, guessed, call.cwd, call.home)
        elif key in command_tools.QUERY_KEYS and _is_sql(key, text, name):
            call.sql(text, call.facts if "sql" in key or "sql" in name else guessed)
            found = True
    call.adopt(guessed)
    return found


def _is_sql(key: str, text: str, name: frozenset[str]) -> bool:
    if "sql" in key or "sql" in name:
        return True
    return not name & _SEARCHES and bool(name & _DATABASES or _SQL.search(text.encode(errors="replace")))


def _is_request(call: Call) -> bool:
    if call.facts.described or not call.has(web_tools.URL_KEYS):
        return False
    return call.has(web_tools.METHOD_KEYS) or not _HTTP.isdisjoint(words(unprefixed(call.tool))[:1])


def _read_places(call: Call, action: Action, *, on_files: bool, moves: bool = False) -> None:
    """Add the paths and hosts among the arguments, at any depth."""
    # A download writes a file, but what it does to the host is fetch.
    sends = action not in ("list", "read") and _DOWNLOADS.isdisjoint(words(call.tool))
    searches = not _SEARCHES.isdisjoint(words(call.tool))
    is_api = call.has(web_tools.METHOD_KEYS)
    before = len(call.facts.paths)
    is_request = _is_request(call)
    for key, text in call.leaves():
        key_words = words(key[-_LONGEST_KEY:])
        kind = _place_kind(key_words, text, on_files)
        if kind == "url" and not (is_request and fold_key(key) in web_tools.URL_KEYS):
            call.url(text, "send" if sends and not _SOURCE_WORDS.intersection(key_words) else "fetch")
        elif kind == "path" and not (is_api and key_words == ("path",)):
            for access in _accesses(action, key_words, moves):
                whole_tree = access == "delete" or (access == "read" and (searches or action != "read"))
                call.path(text, access, glob="*" in text, recursive=whole_tree)
    if any(use.access == "write" for use in call.facts.paths[before:]):
        file_tools.note_written(call)
        if moves:
            file_tools.note_move(call)


def _place_kind(key: tuple[str, ...], text: str, on_files: bool) -> Literal["path", "url"] | None:
    if not key or not text.strip():
        return None
    last = key[-2] if key[-1] in ("name", "names") and len(key) > 1 else key[-1]
    if last in _URL_WORDS:
        return "url" if last != "host" or "." in text or ":" in text else None
    if last not in _PATH_WORDS and last not in _VAGUE_WORDS:
        return None
    if "://" in text[:32] and not any(char.isspace() for char in text):
        return "url"
    if "\n" in text.strip() or len(text) > 1024:
        return "path" if last in ("path", "filepath") else None  # under the other keys, a file's contents
    if last == "folder":
        return "path" if on_files else None  # mailboxes have folders too
    return "path" if last in _PATH_WORDS or on_files or text.startswith(("/", "./", "../", "~/", ".env")) else None


def _accesses(action: Action, key: tuple[str, ...], moves: bool) -> tuple[Access, ...]:
    if action in ("list", "read", "run") and _OUTPUT_WORDS.intersection(key):
        return ("write",)
    if action == "list":
        return ("list",)
    if action == "delete":
        return ("delete",)
    if action != "change" or key[-1] in ("attachment", "attachments"):
        return ("read",)
    if _DESTINATION_WORDS.intersection(key):
        return ("write",)
    if moves:
        return ("read", "delete")
    return ("read",) if _SOURCE_WORDS.intersection(key) else ("write",)
