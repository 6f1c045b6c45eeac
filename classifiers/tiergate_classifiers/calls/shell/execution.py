"""Roles of values that are run: commands, scripts, inline code, SQL and patches."""

import re
from dataclasses import replace

from tiergate_classifiers.calls.patches import added_text, hunks, read_patch
from tiergate_classifiers.calls.scripts.kinds import language_of
from tiergate_classifiers.calls.scripts.running import is_put_off, known_statements, run_script
from tiergate_classifiers.calls.scripts.variables import own_variables
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.files import URL, guessed, name_of
from tiergate_classifiers.calls.shell.inline.search import search_code
from tiergate_classifiers.calls.shell.settings import read_variable

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_CLIENT_COMMAND = re.compile(r"^[ \t]*(?:\\!|\.shell\b|\.system\b)(.*)$|^[ \t]*(?:\\|\.[a-z]).*$", re.MULTILINE)
_UNKNOWN = re.compile(f"[{marks.UNKNOWN}{marks.DOWNLOAD}{marks.FILE}]")


def command(call: Call, args: Arguments, word: str) -> str:
    words = [word, *args.rest]
    for position, each in enumerate(words):
        if match := _ASSIGNMENT.match(each):
            call.report.spend(len(call.state.variables))
            call.state = call.state.setting(match[1], [match[2]])
            read_variable(call, match[1])
        elif each not in ("-", "--"):
            return call.run(words[position:])
    return marks.UNKNOWN


def line(call: Call, args: Arguments, word: str) -> str:
    """Words that are joined and handed to a shell."""
    return call.script(" ".join([word, *args.rest]))


def shell(call: Call, args: Arguments, word: str) -> str:
    variables = {**call.state.variables, "@": (marks.SPLIT.join(args.rest),)}
    variables["0"] = tuple(args.of("rest")) or (marks.UNKNOWN,)
    return replace(call, state=call.state._replace(variables=variables)).script(word)


def code(call: Call, args: Arguments, word: str) -> None:
    call.effect("opaque")
    if marks.is_unknown(word.strip()[:1]):
        call.unknown_code(word)
    search_code(word, args.program.language, call)


def script(call: Call, args: Arguments, word: str) -> None:
    if URL.match(word):
        call.contact(word, "fetch")
        call.effect("run_download")
    else:
        run_file(call, word, args.program.language, args.rest)
        entry = call.runner.entry(name_of(word))
        if entry and (entry.children or entry.scans):  # such as `setup.py upload`
            call.run([name_of(word), *args.rest])
    for each in args.rest:
        guessed(call, args, each)


def run_file(call: Call, path: str, language: str, arguments: list[str]) -> None:
    """Run a script, whose text is at hand if the same command line wrote it."""
    call.use(path, "read")
    text = call.content(path)
    piped = path == "-" or path.startswith(("/dev/stdin", "/dev/fd/"))
    if not (piped and language == "shell") and not path.endswith("bin/activate"):
        call.effect("opaque")
    if not piped and not path.endswith("bin/activate") and (text is not None or not is_put_off(call)):
        run_script(call, path, language, arguments, has_text=text is not None)
    elif (
        piped and (file := _input_file(call)) and not is_put_off(replace(call, words=[call.words[0], file], stdin=None))
    ):
        run_script(call, file, language, arguments, has_text=False)
    if text is None:
        if marks.is_unknown(path[-1:]) and language == "shell":
            call.unknown_code(path)
        return
    if marks.is_unknown(text.strip()[:1]):
        if marks.DOWNLOAD in text or (piped and text != marks.FILE):
            call.unknown_code(text)
        else:
            call.effect("opaque")
        text = text.strip()[1:]
    language = language or language_of(text)
    inner = replace(call, stdin=None if piped else call.stdin)
    own = marks.UNKNOWN if piped else call.report.locate(path, call.state)[0]
    call.report.spend(len(call.state.variables))
    inner.state = call.state._replace(variables=own_variables(text, own, arguments, call.state.variables))
    if language == "shell":
        inner.script(text)
    else:
        search_code(text, language, inner)


def _input_file(call: Call) -> str | None:
    """The file behind `< FILE` or `cat FILE |`, which is the last that was read."""
    if call.stdin not in (marks.FILE, marks.UNKNOWN):
        return None
    return next((use.path for use in reversed(call.report.facts.paths[-4:]) if use.access == "read"), None)


def sql(call: Call, args: Arguments, word: str) -> None:
    if word == call.stdin and (file := _input_file(call)):
        word += known_statements(call, file)
    call.report.spend(4 * len(word))
    if marks.is_unknown(word.strip()[:1]):
        call.effect("run_download" if marks.DOWNLOAD in word else "opaque")
        word = word.strip()[1:]
    for match in _CLIENT_COMMAND.finditer(word):
        if match[1]:
            replace(call, stdin=None).script(match[1])
        else:
            for each in match[0].split()[1:]:
                guessed(call, args, each.strip("'\";"))
    query = _UNKNOWN.sub("x", _CLIENT_COMMAND.sub(";", word))
    if query.strip("; \t\n"):
        call.sql(query)


def sql_file(call: Call, args: Arguments, word: str) -> None:
    call.use(word, "read")
    text = call.content(word)
    if text is None and is_put_off(call):
        text = marks.UNKNOWN
    sql(call, args, text or marks.UNKNOWN + known_statements(call, word))


def patch(call: Call, args: Arguments, word: str) -> None:
    if args.of("edit"):  # the file that is named takes the place of those in the patch
        call.report.written(added_text(word))
        for old, new in hunks(word.split("\n")):
            call.report.edit(args.of("edit")[0], call.state, old, new)
        return
    if marks.is_unknown(word.strip()[:1]):
        call.effect("opaque")  # which files it changes is in the patch
        return
    for cwd in call.state.cwds:
        call.report.spend(len(word))
        read_patch(marks.shown(word), call.report.facts, marks.shown(cwd), call.report.home)


def patch_file(call: Call, args: Arguments, word: str) -> None:
    call.use(word, "read")
    patch(call, args, call.content(word) or marks.UNKNOWN)
