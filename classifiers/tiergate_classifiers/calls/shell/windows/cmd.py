"""Follows a command line of cmd.exe, whose grammar is small: operators, groups, `if`, `for` and `%NAME%`."""

import re
from dataclasses import replace

from tiergate_classifiers.calls.names import word_set
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.builtins import BUILTINS
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.state import State, distinct
from tiergate_classifiers.calls.shell.windows import natives, places

_TOKEN = re.compile(r'(&&?|\|\|?|[()\n])|(\d?>&\d|\d?>>?|<)|((?:\^.?|"[^"\n]*+"?|[^\s&|()<>^"])++)', re.DOTALL)
_ESCAPE = re.compile(r'"([^"]*+)"?|\^(.?)', re.DOTALL)
_VARIABLE = re.compile(
    r"%([A-Za-z_][\w()]{0,60}+)(:[^%\n]{0,60}+)?%|!([A-Za-z_]\w{0,60}+)!|%%?(~[a-z]{0,9})?([A-Za-z\d])\b"
)
_GLUED = re.compile(r"([a-z]{2,6}+)((?:/[^/]{1,6}+)++)", re.IGNORECASE)
_SWITCH = re.compile(r"[a-z\d?+-]+")
_IDLE = word_set("rem :: cls title color ver vol pause exit goto setlocal endlocal chcp prompt shift break help")
_COMPARISONS = word_set("== equ neq lss leq gtr geq")


def read_cmd(source: str, call: Call) -> str:
    call.report.spend(40 + 10 * len(source))
    return _Line(replace(call)).read(source)


def switches(words: list[str]) -> tuple[set[str], list[str]]:
    """The switches, such as `/s/q`, and the other words. Git Bash needs the slash doubled."""
    found, rest = set(), []
    for word in words:
        names = [one.partition(":")[0] for one in word.lower().split("/") if one]
        is_path = names[:1] == ["tmp"] or (places.on_a_drive(word) and word[3:4] in ("/", "\\"))
        plain = all(map(_SWITCH.fullmatch, names)) and (len(names) == 1 or all(len(one) <= 2 for one in names))
        if word.startswith("/") and names and plain and not is_path:
            found.update(names)
        else:
            rest.append(word)
    return found, rest


class _Line:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._moved: State | None = None

    def read(self, source: str) -> str:
        call, output = self._call, ""
        words: list[str] = []
        redirects: list[tuple[str, str]] = []
        operator, stdin, unmoved, listing = "", call.stdin, list[str](), False
        for joiner, redirect, word in _TOKEN.findall(f"{source}\n"):
            if redirect:
                operator = "" if "&" in redirect else redirect
            elif word and operator:
                redirects.append((operator, word))
                operator = ""
            elif word:
                words.append(word)
            elif joiner == "(" and words[-1:] and words[-1].lower() == "in":
                listing = True
            elif joiner == ")" and listing:
                listing = False
            else:
                output = self._command(words, redirects, stdin) if words or redirects else output
                words, redirects, stdin = [], [], output if joiner == "|" else None
                if joiner == "&&" and self._moved:
                    unmoved += call.state.cwds
                    call.state = self._moved
                elif joiner in ("&", "||", "\n"):
                    call.state, unmoved = call.state._replace(cwds=distinct([*call.state.cwds, *unmoved])), []
                self._moved = None
        return output

    def _command(self, spelt: list[str], redirects: list[tuple[str, str]], stdin: str | None) -> str:
        call = self._call
        call.report.spend(40 + 4 * len(spelt) + 2 * len(call.state.variables))
        call.detail = marks.shown(" ".join(spelt))
        spelt = self._unwrapped(spelt)
        words = [each for word in spelt for each in self._expanded(word)]
        files = [(operator, places.path("".join(self._expanded(word)), call)) for operator, word in redirects]
        for _, path in (one for one in files if one[0] == "<"):
            stdin = call.run(["cat", path])
        output = self._run(words, stdin) if words else ""
        for operator, path in files:
            if operator != "<" and path.lower() not in ("nul", "con"):
                call.run(["tee", *["-a"] * (">>" in operator), path], output)
        return output

    def _unwrapped(self, words: list[str]) -> list[str]:
        """The command that `if`, `for` and their like would run."""
        while words:
            self._call.report.spend(len(words))
            low = [word.lower().lstrip("@") for word in words]
            if low[0] in ("", "else", "do", "call"):
                words = words[1:]
            elif low[0] == "if":
                at = 1 + (low[1:2] == ["/i"])
                at += low[at : at + 1] == ["not"]
                unary = low[at : at + 1] in (["exist"], ["defined"], ["errorlevel"])
                words = words[at + (2 if unary else 3 if _COMPARISONS.intersection(low[at + 1 : at + 2]) else 1) :]
            elif low[0] == "for" and "in" in low and "do" in low:
                self._loop(words[: low.index("in")], words[low.index("in") + 1 : low.index("do")])
                words = words[low.index("do") :]
            else:
                return [words[0].lstrip("@"), *words[1:]]
        return words

    def _loop(self, head: list[str], listed: list[str]) -> None:
        call = self._call
        options, (_, *roots) = switches(head[:-1])
        values = [each for word in listed for each in self._expanded(word)]
        if "f" in options:  # the lines of a command's output, or of files
            line = " ".join(listed)
            read_cmd(line[1:-1] if line.startswith(("'", "`")) else f"type {line}", call)
            values = [marks.UNKNOWN]
        elif "r" in options:
            root = "".join(self._expanded(roots[0])) if roots else "."
            values = [f"{root}/**/{value}" for value in values]
        call.state = call.state.setting(f"%{head[-1][-1]}", [marks.SPLIT.join(values)])

    def _expanded(self, word: str) -> list[str]:
        def value(found: re.Match[str]) -> str:
            variables, name = self._call.state.variables, (found[1] or found[3] or "").lower()
            if name == "cd":
                return self._call.state.cwds[0] if len(self._call.state.cwds) == 1 else marks.UNKNOWN
            held = variables.get(f"env:{name}" if name else f"%{found[5]}", (places.variable(name),))
            self._call.report.spend(len(held[0]))
            return marks.UNKNOWN if found[2] or len(held) > 1 or found[4] not in (None, "~", "~f") else held[0]

        text = _VARIABLE.sub(value, _ESCAPE.sub(lambda found: found[1] or found[2] or "", word))
        # A variable's text is read as if it had been typed there.
        if '"' not in word and "%" in word and any(char in text for char in "&|<>"):
            self._call.effect("unknown_program")
        return [each for one in text.split(marks.SPLIT) for each in (one.split() if '"' not in word else [one])]

    def _run(self, words: list[str], stdin: str | None) -> str:
        call = self._call
        if glued := _GLUED.fullmatch(words[0]):
            words = [glued[1], glued[2], *words[1:]]
        name = words[0].lower()
        options, operands = switches(words[1:])
        paths = [places.path(one, call) for word in operands for one in word.split(",") if one]
        match name:
            case "rd" | "rmdir":
                places.delete(call, paths, "s" in options)
            case "del" | "erase":
                _erase(call, paths, "s" in options)
            case "copy" | "move":
                sources = [one for path in paths[:-1] for one in path.split("+") if one]
                call.run(["cp" if name == "copy" else "mv", *sources, *paths[-1:], *["."] * (not sources)])
            case "ren" | "rename" if len(paths) == 2:
                call.run(["mv", paths[0], f"{paths[0].rpartition('/')[0] or '.'}/{paths[1]}"])
            case "md" | "mkdir":
                call.run(["mkdir", "-p", *paths])
            case "mklink":
                call.run(["ln", "-s", *reversed(paths)])
            case "type" | "more":
                return call.run(["cat", *paths], stdin)
            case "dir" | "tree":
                return call.run(["ls", *["-R"] * ("s" in options), *paths])
            case "find":
                return call.run(["findstr", *words[1:]], stdin)
            case "cd" | "chdir" | "pushd" | "popd":
                self._change_folder(name.replace("chdir", "cd"), [places.path(" ".join(operands) or ".", call)])
            case "set":
                variable, assigns, value = " ".join(operands).partition("=")
                if assigns:  # which may be under an `if`, so what it held before stays possible
                    held = call.state.variables.get(key := f"env:{variable.strip().lower()}", ())
                    call.state = call.state.setting(key, [*held, marks.UNKNOWN if options else value])
            case "start":
                natives.start(call, [word for word in _after_switches(words[1:]) if word])
            case _ if name == "echo" or name.startswith(("echo.", "echo:")):
                return " ".join(words[1:]) + "\n"
            case _ if len(name) == 2 and places.on_a_drive(name):
                self._change_folder("cd", [places.path(name, call)])
            case _ if name.startswith(("cd.", "cd\\")):
                self._change_folder("cd", [places.path(words[0][2:], call)])
            case _ if name not in _IDLE and not name.startswith(":"):
                return natives.run(call, words, stdin)
        return ""

    def _change_folder(self, builtin: str, target: list[str]) -> None:
        outcome = BUILTINS[builtin](replace(self._call, words=[builtin, *target]))
        self._call.state, self._moved = outcome.either or self._call.state, outcome.passed


def _erase(call: Call, paths: list[str], deep: bool) -> None:
    """With `/s`, a name or a pattern counts at any depth, and a folder is emptied with all those beneath it."""
    for path in paths:
        folder, slash, name = path.rpartition("/")
        if not deep:
            places.delete(call, [path], recursive=False)
        elif not name.strip(f".{marks.STAR}") and marks.STAR in name:
            places.delete(call, [f"{folder}{slash}{marks.STAR}"], recursive=True)
        elif "." in name.strip("."):
            places.delete(call, [f"{folder}{slash}{marks.ANY_DEPTH}/{name}"], recursive=False)
        else:
            places.delete(call, [path], recursive=True)


def _after_switches(words: list[str]) -> list[str]:
    """What `start` starts. A window's title is told by its spaces."""
    at = 0
    while at < len(words) and (not words[at] or words[at][0] == "/" or (" " in words[at] and "\\" not in words[at])):
        at += 2 if words[at].lower() == "/d" else 1
    return words[at:]
