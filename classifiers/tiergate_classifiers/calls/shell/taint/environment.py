"""What the environment holds of secrets, and the commands and inline code that print it."""

import re
from collections.abc import Mapping

from tiergate_classifiers.calls.facts import PathUse
from tiergate_classifiers.calls.names import word_set
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.report import Report
from tiergate_classifiers.calls.shell.taint.ledger import Secret
from tiergate_classifiers.secrets import names_issuer

LOADED_KEY = "env files"  # the note of those that an earlier call left in the shell

# The system and the shell set these, so an env file is not where they come from.
_SYSTEM = word_set("""
    PATH HOME PWD OLDPWD SHELL USER LOGNAME HOSTNAME TERM LANG TMPDIR SHLVL OSTYPE MACHTYPE COLUMNS LINES DISPLAY
    PIPESTATUS FUNCNAME OPTARG OPTIND EPOCHSECONDS EPOCHREALTIME VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV GOPATH
    GOROOT JAVA_HOME PYTHONPATH NVM_DIR EDITOR PAGER
""")
_SYSTEM_STARTS = ("BASH", "ZSH_", "LC_", "XDG_")
_CREDENTIAL = re.compile(r"(?:TOKEN|KEY|SECRET|PASS(?:WORD|WD)?|_PAT|DSN|(?:DATABASE|DB|REDIS|MONGO(?:DB)?)_UR[LI])\Z")
_NOT_SECRET = re.compile(r"PUBLIC|PUBLISHABLE|ANON")

_ACCESS = (
    r"(?:\benviron\b|\bgetenv\b|\b(?:process|Bun|Deno|meta)\.env\b|\bENV(?:IRON)?\b|\$_(?:ENV|SERVER)\b"
    rf"|{marks.SECRET_CLASS})"
)
_KEY = r"""(?:(?:\.get|\.fetch)?[\[({][^\[\](){}\n]{0,80}[\])}]|\.[A-Z_][A-Z0-9_]*\b)"""
_ANY_ACCESS = re.compile(_ACCESS)
_WHOLE = re.compile(rf"(?!{marks.SECRET_CLASS}){_ACCESS}(?!{_KEY}|\s*(?:import|;|$))", re.MULTILINE)
_PRINT = re.compile(
    r"\b(?:p?print[fr_ln]*|puts|pp?(?=[ (])|echo|say|var_dump|console\.\w+|write\w*|dumps?|log\w*\.\w+|exit)\b"
)
# Uses that tell only whether a variable is set, how long it is, or what the names are.
_ASKS = re.compile(
    rf"(?:\b(?:bool|len|Boolean|keys|sorted|list|strlen|isset)\(|!|\b(?:if|not) |['\"\w] in )(?:os\.)?{_ACCESS}"
    rf"(?:{_KEY}|(?![.\w]))"
    rf"|{_ACCESS}{_KEY}?(?:\??\.(?:length|keys|key\?|startsWith|startswith)| is | ?[=!]=| ?\?(?![?.]))"
)
_KEPT = re.compile(rf"""(\w{{1,40}}|[{{][\w ,]{{1,200}}[}}]) ?= ?['"]?(?:os\.)?{_ACCESS}""")
_WORD = re.compile(r"\w+")
_STATEMENT_END = re.compile(r";|(?<![(,\[{+])\n")


def is_credential(name: str) -> bool:
    return _CREDENTIAL.search(name[-40:]) is not None and not _NOT_SECRET.search(name)


def inherited(name: str, report: Report) -> str:
    """Return the value of a variable that the command line has not set."""
    ledger = report.ledger
    if name in _SYSTEM or name.startswith(_SYSTEM_STARTS) or name.isdecimal() or name in ("@", "-", "_"):
        return marks.UNKNOWN
    credential = is_credential(name.upper())
    if credential:
        _recall_loaded(report)
    if ledger.loaded and (credential or not name.islower()):
        return ledger.named(ledger.loaded, "" if marks.is_unknown(name) else name)
    return ledger.mark(Secret(name, ())) if credential and names_issuer(name) else marks.UNKNOWN


def dumped(variables: Mapping[str, tuple[str, ...]], report: Report) -> str:
    """Return the marks of what a listing of the environment shows."""
    _recall_loaded(report)
    ledger = report.ledger
    text = "".join(value for values in variables.values() for value in values)
    report.spend(len(text) // 8)
    held = marks.secrets(ledger.loaded + text)
    return held and ledger.named(held, "", lines=True)


def _recall_loaded(report: Report) -> None:
    if report.lasting and not report.ledger.loaded and (note := report.facts.memory.recall(LOADED_KEY)):
        sources = tuple(PathUse(path, "read") for path in note.split("\n"))
        report.ledger.loaded = report.ledger.mark(Secret("", sources), lines=True)


def prints_environment(code: str, *, prints_result: bool = False) -> bool:
    """Whether inline code prints or writes a variable: directly, or by a name that it was just given."""
    if not _ANY_ACCESS.search(code):
        return False
    code = _ASKS.sub(" ", code)
    printing = [each for each in _STATEMENT_END.split(code) if prints_result or _PRINT.search(each)]
    kept = {name for match in _KEPT.finditer(code) for name in _WORD.findall(match[1])}
    if printing and _WHOLE.search(_KEPT.sub("", code) if kept else code):
        return True
    return any(_ANY_ACCESS.search(each) or not kept.isdisjoint(_printed_names(each)) for each in printing)


def _printed_names(statement: str) -> list[str]:
    return _WORD.findall(re.sub(r"\b(?:bool|len)\(\w+\)|!\w+|\b\w+\.length|\bif \w+|\b\w+ \?", "", statement))
