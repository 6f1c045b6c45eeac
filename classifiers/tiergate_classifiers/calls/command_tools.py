"""Readers for tools that run shell commands, code or SQL."""

from tiergate_classifiers.calls import web_tools
from tiergate_classifiers.calls.call import Call
from tiergate_classifiers.calls.facts import Facts
from tiergate_classifiers.calls.names import canonical_tool, words
from tiergate_classifiers.calls.shell import read_argv, read_shell
from tiergate_classifiers.calls.shell.lasting import lasting_shell

COMMAND_KEYS = ("command", "cmd", "commands", "commandline", "shellcommand", "argv")
CODE_KEYS = ("code", "script", "sourcecode")
KEYSTROKE_KEYS = ("chars",)
QUERY_KEYS = ("query", "sql", "statement", "queries", "statements", "sqlquery")
_WORD_KEYS = ("args", "arguments")
FOLDER_KEYS = ("workdir", "cwd", "dirpath", "workingdirectory", "workingdir", "directory")
_INTERPRETERS = {
    **dict.fromkeys(("python", "python3", "py", "ipython", "jupyter"), ("python3", "-c")),
    **dict.fromkeys(("javascript", "js", "node", "nodejs", "typescript", "ts"), ("node", "-e")),
    **dict.fromkeys(("bash", "sh", "shell", "zsh", "terminal"), ("bash", "-c")),
    "ruby": ("ruby", "-e"),
    "perl": ("perl", "-e"),
    "php": ("php", "-r"),
}
_MOST_FOLDERS = 3
_LASTING = ("bash", "terminal", "execute_bash")  # tools whose shell may outlive a call


def shell(call: Call) -> None:
    """A tool whose command is one string."""
    if not call.has(COMMAND_KEYS) and True in call.values(("restart", "reset")):
        return
    commands = call.texts(COMMAND_KEYS, required=True, lists=call.has(("commands", "argv")))
    lasts = len(commands) == 1 and canonical_tool(call.tool) in _LASTING
    with lasting_shell(commands[0] if lasts else None):
        run(call, call.facts)


def shell_or_argv(call: Call) -> None:
    """A tool whose command is one string, or a program and its arguments."""
    call.texts(COMMAND_KEYS, required=True, lists=True)
    run(call, call.facts)


def monitor(call: Call) -> None:
    """Claude Code's Monitor follows a command or a WebSocket."""
    if call.has(web_tools.URL_KEYS):
        web_tools.request(call)
    if call.has(COMMAND_KEYS) or not call.has(web_tools.URL_KEYS):
        shell(call)


def keystrokes(call: Call) -> None:
    """Input to a program that is already running, which may or may not be a shell."""
    for text in call.texts(KEYSTROKE_KEYS):
        if text.strip():
            guessed = call.facts.beside()
            read_shell(text, guessed, call.cwd, call.home)
            call.adopt(guessed)
            call.effect("opaque", text)


def code(call: Call) -> None:
    """Source text for an interpreter, which is searched as inline code in a shell command is."""
    hints = [word for text in (*call.texts(("language", "lang")), call.tool) for word in words(text)]
    interpreter = next((_INTERPRETERS[word] for word in hints if word in _INTERPRETERS), _INTERPRETERS["python"])
    for cwd in _folders(call):
        for text in call.texts(CODE_KEYS, required=True):
            read_argv([*interpreter, text], call.facts, cwd, call.home)


def sql(call: Call) -> None:
    for query in call.texts(QUERY_KEYS, required=True, lists=call.has(("queries", "statements"))):
        call.sql(query, call.facts)


def run(call: Call, facts: Facts) -> None:
    """Add what the call's commands do to `facts`."""
    extra = [each for value in call.values(_WORD_KEYS) for each in _strings(value)]
    for cwd in _folders(call):
        for key in COMMAND_KEYS:
            for value in call.values([key]):
                if isinstance(value, list) and key != "commands":
                    read_argv(_strings(value), facts, cwd, call.home)
                    continue
                for command in _strings(value):
                    read_shell(command, facts, cwd, call.home)
        programs = [value for value in call.values(COMMAND_KEYS) if isinstance(value, str)] if extra else []
        for program in programs[:_MOST_FOLDERS]:
            read_argv([*program.split(), *extra], facts, cwd, call.home)


def run_as_program(call: Call, program: str, facts: Facts) -> None:
    """A tool named after a program, such as `git`, may be given only what follows that name."""
    for value in call.values((*COMMAND_KEYS, *_WORD_KEYS)):
        if isinstance(value, str):
            read_shell(f"{program} {value}", facts, call.cwd, call.home)
        elif isinstance(value, list):
            read_argv([program, *_strings(value)], facts, call.cwd, call.home)


def command_text(call: Call) -> str | None:
    """All the text of the call that a shell reader may be given."""
    values = call.values((*COMMAND_KEYS, *CODE_KEYS, *KEYSTROKE_KEYS, *_WORD_KEYS))
    return "\n".join(text for value in values for text in _strings(value)) or None


def _strings(value: object) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


def _folders(call: Call) -> list[str | None]:
    """Where the command runs. If the call names several folders, it is judged in each."""
    folders = list(dict.fromkeys(call.locate(folder) or call.cwd for folder in call.texts(FOLDER_KEYS)))
    if len(folders) > _MOST_FOLDERS:
        call.effect("unreadable", f"{call.tool} is given more than {_MOST_FOLDERS} folders to run in")
    return folders[:_MOST_FOLDERS] or [call.cwd]
