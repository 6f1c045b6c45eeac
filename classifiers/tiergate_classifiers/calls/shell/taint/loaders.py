"""The commands that hand an env file to a program, and those that print a token."""

import re
from typing import NamedTuple

from tiergate_classifiers.calls.facts import PathUse
from tiergate_classifiers.calls.names import word_set
from tiergate_classifiers.calls.protected import holds_no_secret, is_env_file
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.files import name_of

_OPTION = re.compile(
    r"(?:--?)?(?:env|dotenv|(?:env|dotenv)[-_]?(?:file|path|config_path)s?(?:-if-exists)?)", re.IGNORECASE
)
# Programs that exist to load one, with the options that name it.
_LOADERS = {
    **dict.fromkeys(("dotenv", "dotenv-cli", "dotenvx", "env-cmd", "godotenv"), ("-e", "-f", "--file")),
    **dict.fromkeys(("foreman", "honcho", "nf"), ("-e", "--env")),
}
_PRINTING = word_set("list get set unset keypair encrypt decrypt export -p --debug --verbose")
_LAUNCHERS = word_set("npx bunx pnpx npm pnpm yarn bun")
_CODE_LOADER = re.compile(
    r"""(?:load_dotenv|Dotenv\.(?:over)?load|loadEnvFile|dotenv['"]?\)?\.config)\("""
    r"""(?:[{ ]*(?:\w+ ?[=:] ?)?['"]([^'"\n]{1,200})['"])?|dotenv/(?:config|load)"""
)
_NAMES_IN_CODE = re.compile(r"""dotenv_values\(['"]([^'"\n]{1,200})['"]\)\.keys\(\)""")
_TOKEN = re.compile(r"(?:[a-z]+[-:_]){0,3}(?:token|login-password)")


class Loading(NamedTuple):
    files: list[str]
    command: list[str]  # what a loader starts


def env_files(call: Call, word: str) -> list[PathUse]:
    """The reads of the word, if it names env files."""
    if len(word) > 4096 or not ("env" in word or "vars" in word):
        return []
    paths = call.report.locate(word, call.state)
    uses = [PathUse(marks.shown(path), "read", marks.is_pattern(path)) for path in paths]
    return uses if all(is_env_file(use) and not holds_no_secret(use, call.report.facts.workdir) for use in uses) else []


def loading(call: Call, args: Arguments, code: str) -> Loading:
    """A file that is named a second time may be put to another use, and is left out."""
    words = call.words
    named, command = _by_loader(words)
    named += _by_option(words, args)
    implied = [".env"] if command else []
    for match in _CODE_LOADER.finditer(code):
        named += filter(None, [match[1]])
        implied += [".env"] * (not match[1])
    named += [match[1] for match in _NAMES_IN_CODE.finditer(code)]
    for mount in args.of("mount"):
        source, target, *_ = [*mount.split(":"), ""]
        if env_files(call, target):  # inside it is an env file again, and so is protected there
            named += [source, source] if name_of(source) == name_of(target) else [source]
    if words[0] in ("source", "."):
        named += words[1:2]
    if not (files := [each for each in dict.fromkeys(named + implied) if env_files(call, each)]):
        return Loading([], command)
    text = "\n".join([*words[1:], call.stdin or ""])
    call.report.spend(len(files) * (len(text) + 20 * len(named)))
    return Loading([each for each in files if _mentions(each, text) <= _count(each, named)], command)


def _mentions(path: str, text: str) -> int:
    return len(re.findall(rf"(?<!\w){re.escape(name_of(path))}(?![\w.-])", text))


def _count(path: str, named: list[str]) -> int:
    return sum(name_of(each) == name_of(path) for each in named)


def _by_option(words: list[str], args: Arguments) -> list[str]:
    found = []
    # To a program that takes files, such as `tar`, what follows `--` is a file whatever it looks like.
    forwards = bool(args.program.children) or args.program.args in (("path...",), ("script",)) or bool(args.rest)
    for at, word in enumerate(words[1:], 1):
        if word == "--" and not (forwards or words[0] in _LAUNCHERS):
            break
        option, assigns, value = word.partition("=")
        if _OPTION.fullmatch(option) and (assigns or option.startswith("-")):
            found += [value] if assigns else words[at + 1 : at + 2]
    return found


def _by_loader(words: list[str]) -> tuple[list[str], list[str]]:
    names = [name_of(word).partition("@")[0] for word in words[: 4 if words[0] in _LAUNCHERS else 1]]
    at = next((at for at, name in enumerate(names) if name in _LOADERS), None)
    if at is None:
        return [], []
    options, files = _LOADERS[names[at]], []
    at += 1
    while at < len(words) and (words[at].startswith("-") or words[at] in ("run", *_PRINTING)) and words[at] != "--":
        if words[at] in _PRINTING:
            return [], []
        takes_value = words[at] in (*options, "-v") or _OPTION.fullmatch(words[at]) is not None
        files += words[at + 1 : at + 2] if words[at] in options else []
        at += 1 + takes_value
    command = words[at + (words[at : at + 1] == ["--"]) :]
    return (files, command) if command else ([], [])


def token_name(call: Call, args: Arguments) -> str:
    """The name of a command such as `gh auth token`, whose whole output is one token."""
    verb = next(filter(_TOKEN.fullmatch, call.words[1:5]), None) if args.program.reads else None
    return " ".join([name_of(call.words[0]), *call.words[1 : call.words.index(verb) + 1]]) if verb else ""
