"""Reads one program's call, and follows the secrets that go into it and come out."""

import re
from collections.abc import Callable, Hashable

from tiergate_classifiers.calls.facts import HostUse, PathUse
from tiergate_classifiers.calls.names import word_set
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments, parse_arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.files import name_of
from tiergate_classifiers.calls.shell.table import Program
from tiergate_classifiers.calls.shell.taint import environment, filters, loaders, outward
from tiergate_classifiers.calls.shell.taint.ledger import Secret

_HINT = re.compile(r"env(?<!venv)|\.vars|token|login-password")
_PRINTERS = word_set("echo printf expr yes basename dirname seq figlet cowsay say logger notify-send")
_DEAF = word_set("test [ true false : sleep")
# These do nothing with their words and input but give them to a command, which is followed.
_RELAYS = word_set("xargs env sudo command builtin exec time timeout nohup nice bash sh zsh")
_CONTAINER_TOOLS = word_set("docker podman nerdctl docker-compose podman-compose")
_LOGINS = ("--password-stdin", "--with-token", "--token-stdin", "--stdin")
_CODE_LANGUAGES = ("python", "node", "perl", "ruby", "php")
_SUMMARIES = ("-q", "--quiet", "--services", "--volumes", "--images", "--profiles", "--networks", "--hash")
_SUBSTITUTION = re.compile(r"s([/|#])(?:\\.|(?!\1)[^\\])*+\1(?:\\.|(?!\1)[^\\])*+\1[gim]*;?")
_OWN_INPUT = ("/dev/stdin", "/dev/fd/0", "/proc/")


def follow(call: Call, read: Callable[[Call], str], relayed: list[str]) -> str:
    """Return what the program prints. `relayed` gathers what the commands that it starts have printed."""
    ledger, detail = call.report.ledger, call.detail
    hinted = ("env" in detail or "token" in detail or "vars" in detail or "login" in detail) and _HINT.search(detail)
    if not (ledger.secrets or hinted or (call.stdin and "dotenv" in call.stdin)):
        return read(call)
    loaded, traced = ledger.loaded, ledger.traced
    output = _Flow(call, read, relayed).output()
    if call.words[0] not in ("source", ".", "command", "builtin"):  # the rest cannot change the shell that runs them
        ledger.loaded, ledger.traced = loaded, traced
    return output


class _Flow:
    def __init__(self, call: Call, read: Callable[[Call], str], relayed: list[str]) -> None:
        self._call, self._read, self._relayed = call, read, relayed
        self._ledger = call.report.ledger
        self._name = "[" if call.words[0] == marks.BRACKET else name_of(call.words[0])
        folder = call.words[0].rpartition("/")[0]
        if folder and not folder.endswith("bin"):  # a project's `./cut` is not the system's
            self._name = call.words[0]
        if self._name == "env":
            call.words = self._without_lines(call.words)
        call.report.spend(4 * len(call.words) + len(call.stdin or "") // 8)
        self._args = parse_arguments(call.runner.entry(self._name) or Program(), call.words)
        self._done: list[Hashable] = []

    def output(self) -> str:
        call, args, ledger = self._call, self._args, self._ledger
        if ledger.traced:
            ledger.expose(" ".join(call.words))
        if self._name in _PRINTERS:
            output = self._run([])
            return output + marks.missing(marks.values_of("".join(call.words)), marks.values_of(output))
        if self._name in filters.FILTERS and (self._name != "perl" or self._only_substitutes()):
            return self._filter()
        if name := loaders.token_name(call, args):
            paths = (path for word in args.program.reads for path in call.report.locate(word, call.state))
            sources = [PathUse(marks.shown(path), "read") for path in paths]
            mark = ledger.mark(Secret(name, tuple(sources)))
            self._run(sources)
            if any(isinstance(each, PathUse) and each.access == "write" for each in self._done):
                ledger.expose(mark)
            return mark + "\n"
        return self._program()

    def _run(self, lent: list[PathUse]) -> str:
        """Read the call, leaving out the reads that a mark stands for, and note what else it does."""
        report, ledger = self._call.report, self._ledger
        outer = ledger.lent, report.watched
        ledger.lent, report.watched = frozenset(use.path for use in lent), self._done
        output = self._read(self._call)
        ledger.lent, report.watched = outer
        return output

    def _without_lines(self, words: list[str]) -> list[str]:
        """`env $(cat .env) make` is `make` with the file loaded."""
        end = next((at for at, word in enumerate(words) if at and not _is_setting(word)), len(words))
        self._ledger.load("".join(word for word in words[:end] if marks.is_lines(word)))
        return [word for word in words[:end] if not marks.is_lines(word)] + words[end:]

    def _only_substitutes(self) -> bool:
        code = self._args.of("code")
        return bool(code) and all(
            _SUBSTITUTION.fullmatch(each) and not re.search(r"[@$?]\{|ENV", each) for each in code
        )

    def _filter(self) -> str:
        call, args, ledger = self._call, self._args, self._ledger
        operands = set(args.operands[2:] if args.operands[:1] == [""] and args.of("edit") else args.operands)  # BSD sed
        files = [word for word in args.of("read", "edit", "path") if word in operands]
        found = {word: loaders.env_files(call, word) for word in files}
        lent = [use for uses in found.values() for use in uses]
        texts = [call.content(word) or ("" if uses else marks.UNKNOWN) for word, uses in found.items()]
        texts += [call.content(word) or "" for word in args.of("read") if word not in found]
        if not files or files == ["."] or any(word == "-" or word.startswith(_OWN_INPUT) for word in files):
            texts.append(call.stdin or "")
        if lent:
            texts.append(ledger.mark(Secret("", tuple(lent)), lines=True))
        given = "".join(word for word in call.words[1:] if word not in found)
        script = " ".join(args.of("setting") or args.operands[:1])
        if re.search(r"\bENVIRON\b|\$ENV\b" + r"|(?<![.\w])env\b" * self._name.endswith("q"), script):
            given += environment.dumped(call.state.variables, call.report)
        output, taken = self._run(lent), marks.secrets("".join(texts))
        if not taken and not marks.secrets(given):
            return marks.cleaned(output)
        if self._acts_beyond(lent) or (args.program.edits and len(found) > sum(map(bool, found.values()))):
            ledger.expose(taken + given)
        if args.of("edit"):
            return ""
        kept = self._passed(taken, given)
        is_pure = not marks.without_secrets("".join(texts)).strip()
        return (kept or marks.UNKNOWN) + "\n" if is_pure and taken else marks.cleaned(output) + kept

    def _acts_beyond(self, lent: list[PathUse]) -> bool:
        """Whether the filter wrote another file than one that it edits, or started a command."""
        own = {use.path for use in lent} if self._args.of("edit") else set()
        for each in self._done:
            if isinstance(each, PathUse):
                if each.access == "write" and each.path not in own and each.path != "/dev/null":
                    return True
            elif isinstance(each, tuple) and each[0] in ("opaque", "unknown_program") and self._name != "perl":
                return True
        return False

    def _passed(self, taken: str, given: str) -> str:
        ledger = self._ledger
        narrowed = all(secret.name for secret in ledger.within(taken))
        what, name = filters.passed(self._name, self._args, self._call.words, narrowed)
        if what == "nothing":
            return ""
        kept = [marks.values_of(given)]
        for mark in taken:
            if not marks.is_lines(mark):
                kept.append(mark)
            elif what != "names":
                kept.append(ledger.named(mark, ledger.within(mark)[0].name or name, lines=what == "lines"))
        return "".join(kept)

    def _program(self) -> str:
        call, args, ledger = self._call, self._args, self._ledger
        piped = "".join(call.content(word) or "" for word in call.words[1:] if word.startswith("/dev/fd/pipe"))
        if self._name in ("source", ".") and call.words[1:]:
            text = call.content(call.words[1]) or ""
            if marks.is_lines(text):
                ledger.load(text)
                return ""
        ledger.expose(piped)
        ledger.traced |= args.program.language == "shell" and args.has("-x", "-v", "-o=xtrace")
        code = self._code()
        files, command = loaders.loading(call, args, code)
        lent = [use for word in files for use in loaders.env_files(call, word)]
        if lent:
            ledger.load(ledger.mark(Secret("", tuple(lent)), lines=True))
        if self._name in _CONTAINER_TOOLS:
            ledger.loaded = ledger.contained = marks.secrets(ledger.contained + ledger.loaded)
        relayed = len(self._relayed)
        output = self._run(lent)
        if command:
            call.run(command)
        if self._name not in _DEAF and not self._relays():
            self._consume()
        inner = "".join(self._relayed[relayed:])
        shown = self._shown(code)
        return shown + "\n" if marks.is_lines(shown) else marks.cleaned(output, keep=inner) + shown

    def _code(self) -> str:
        call, args = self._call, self._args
        if args.program.language not in _CODE_LANGUAGES:
            return ""
        scripts = [call.content(word) or "" for word in args.of("script")]
        preloads = [word for word in args.of("path") if word.startswith("dotenv/")]
        code = "\n".join([*args.of("code"), *scripts] or [call.stdin or ""])
        call.report.spend(4 * len(code))
        return code and "\n".join([code, *preloads])

    def _relays(self) -> bool:
        if self._name == "xargs":
            return not self._args.has("-t", "--verbose", "-p")
        return self._name in _RELAYS and bool(self._args.of("command", "shell"))

    def _consume(self) -> None:
        """A program that is not known to only print its input may keep it, unless it takes one value to work with."""
        call, args = self._call, self._args
        takes_value = args.program.input != "text" or args.has(*_LOGINS) or self._name in outward.WEB_CLIENTS
        if not takes_value or args.of("code"):
            self._ledger.expose(call.stdin)
        self._ledger.expose("" if "/" in call.words[0] else call.words[0])
        outward.hand_on(call, args, [each for each in self._done if isinstance(each, HostUse)])

    def _shown(self, code: str) -> str:
        """Return the marks of what the program prints of its environment."""
        call, args, name = self._call, self._args, self._name
        variables, report = call.state.variables, call.report
        if call.remote:
            return ""
        if name == "printenv" and args.operands:
            values = (variables.get(each, (marks.INHERITED,)) for each in args.operands)
            return "".join(
                environment.inherited(each, report) if marks.INHERITED in value else marks.secrets("".join(value))
                for each, value in zip(args.operands, values, strict=True)
            )
        bare = name in ("printenv", "set", "export") or (name == "env" and not args.of("line") and self._sets_only())
        if bare:
            return environment.dumped(variables, report)
        renders = name == "envsubst" or _describes(name, call.words, args)
        # The command of a program that is not in the table is not followed.
        starts = not args.rest and ("printenv" in call.words[1:] or call.words[-2:] == ["--", "env"])
        if renders or starts:
            return marks.values_of(environment.dumped(variables, report))
        given = "".join(call.words[1:])
        if code and marks.secrets(given):
            code = re.sub(r"(?:sys|process)\.argv|\bARGV\b", "environ", code)
        if code and environment.prints_environment(code, prints_result=name == "node" and args.has("-p", "--print")):
            return marks.values_of(environment.dumped(variables, report) + given + code)
        return ""

    def _sets_only(self) -> bool:
        return all(map(_is_setting, [*self._args.of("command"), *self._args.rest]))


def _is_setting(word: str) -> bool:
    return word.startswith("-") or marks.is_lines(word) or (word.partition("=")[0].isidentifier() and "=" in word)


def _describes(name: str, words: list[str], args: Arguments) -> bool:
    """Whether the program prints the environment as a part of its settings."""
    if name in _CONTAINER_TOOLS and "inspect" in words[1:3]:
        return not args.has("-f", "--format") or any(
            "Env" in word or re.search(r"(?:\.|Config) ?}}", word) for word in words
        )
    if name in _CONTAINER_TOOLS:
        is_compose = any(word.endswith("compose") for word in words[:4])
        return is_compose and ("config" in words or "convert" in words) and not args.has(*_SUMMARIES)
    if name == "ps":
        return args.has("-E") or any(re.fullmatch(r"[auxw]*e[auxw]*", word) for word in words[1:2])
    return args.has("-p", "--print-data-base") if name == "make" else words[1:3] == ["run", "env"]
