"""Sorts a program's words into subcommands, flags and values, and gives each value its role."""

import re
from dataclasses import dataclass, field

from tiergate_classifiers.calls.services.vocabulary import LOOKS
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.table import Program

# A value in one of these roles is the program's last: the words after it belong to what it starts.
FINAL_ROLES = frozenset(["command", "line", "script", "module", "tool", "runnable", "rest"])
_PATTERN_OPTION = re.compile(r"--?(exclude|ignore|skip|omit)(?!.*(from|file|path))")
_OFF = frozenset(["false", "none", "no", "0"])


@dataclass(slots=True)
class Arguments:
    program: Program  # the subcommand's entry, as changed by the flags
    flags: set[str] = field(default_factory=set)
    values: list[tuple[str, str]] = field(default_factory=list)  # roles and words, of options and then operands
    operands: list[str] = field(default_factory=list)
    # Subcommands and operands in order, each with the unlisted option before it, whose value it may be.
    positional: list[tuple[str, str]] = field(default_factory=list)
    rest: list[str] = field(default_factory=list)  # the words after a value in a final role
    doubtful: bool = False  # the subcommand cannot be worked out

    def of(self, *roles: str) -> list[str]:
        return [word for role, word in self.values if role in roles]

    def has(self, *flags: str) -> bool:
        return not self.flags.isdisjoint(flags)


def parse_arguments(program: Program, words: list[str]) -> Arguments:
    return _Parser(program, words).parse()


class _Parser:
    def __init__(self, program: Program, words: list[str]) -> None:
        self._entry = program
        self._searched = [program] if program.search else []  # entries whose subcommands count in any position
        self._words = words
        self._at = 1
        self._result = Arguments(program)

    def parse(self) -> Arguments:
        result, words = self._result, self._words
        options_end = after_flag = False
        while self._at < len(words):
            word = words[self._at]
            self._at += 1
            if word == "--" and not options_end:
                options_end = not self._entry.forwards
            elif word.startswith("-") and len(word) > 1 and not options_end:
                after_flag = self._option(word, after_flag)
                continue
            else:
                result.positional.append((words[self._at - 2] if after_flag else "", word))
                if options_end or not self._subcommand(word, after_flag):
                    self._operand(word)
            after_flag = False
        edits = result.program.edits
        bound = _bind(result.program, result.operands)
        result.values += [("edit" if edits and role == "read" else role, word) for role, word in bound]
        return result

    def _subcommand(self, word: str, after_flag: bool) -> bool:
        entry, result = self._entry, self._result
        if not (entry.children or entry.patterns or self._searched) or (result.operands and not self._searched):
            return False
        for parent in (entry, *reversed(self._searched)):
            if child := parent.child(word):
                if after_flag and len(result.operands) > 1 and child.effect == "none":
                    break  # in `cloud users grant --name list-a`, the verb has already gone by
                # A group such as `aws s3` leaves the verbs of its parents in force; a verb ends the search.
                self._searched = [*self._searched[-2:], child] if child.search and child.children else []
                self._entry, result.program = child, child.given(result.flags)
                result.values += [("path", operand) for operand in result.operands]
                result.operands.clear()
                return True
        if entry.verbs and word in LOOKS and not after_flag:
            self._searched = []  # in `pr list --search create`, the rest is what to look for
        if not result.operands and marks.is_pattern(word):
            result.doubtful |= any(child.effect not in ("none", "opaque") for child in entry.children.values())
        if (after_flag or word.startswith("+")) and not FINAL_ROLES.intersection(result.program.args):
            result.values.append(("path", word))  # perhaps the value of an option that the table does not list
            return True
        return False

    def _operand(self, word: str) -> None:
        result = self._result
        roles, position = result.program.args, len(result.operands)
        final = position < len(roles) and roles[position] in FINAL_ROLES
        if final and word.startswith("+"):  # a shell's way to turn an option off
            self._at += word == "+o"
            return
        result.operands.append(word)
        if final:
            self._finish()

    def _finish(self) -> None:
        self._result.rest, self._at = self._words[self._at :], len(self._words)

    def _option(self, word: str, after_flag: bool) -> bool:
        """Take an option, and say whether the next word may be a value of it that the table does not know of."""
        entry = self._entry
        name, assigns, value = word.partition("=")
        if name in entry.options:
            self._value(name, value if assigns else None)
        elif name in entry.flags or name.startswith("--") or not entry.clusters:
            if _PATTERN_OPTION.match(name) and (assigns or name in ("--exclude", "--ignore")):
                self._at += not assigns
                return False
            self._long_flag(name, value, after_flag)
            return not assigns and name not in entry.flags
        else:
            for position, letter in enumerate(word[1:], 2):
                if "-" + letter in entry.options:
                    self._value("-" + letter, word[position:] or None)
                    return False
                self._flag("-" + letter)
            return "-" + word[-1] not in entry.flags
        return False

    def _long_flag(self, name: str, value: str, after_flag: bool) -> None:
        result = self._result
        if value:
            result.values.append(("path", value))
        if value.lower() in _OFF or (name == "--help" and after_flag):
            return
        if name.startswith("--no-") and (opposite := "--" + name[5:]) in result.flags:
            result.flags.remove(opposite)
            result.program = self._entry.given(result.flags)
        if len(name) > 4 and name not in self._entry.flags:  # long options may be cut short
            name = min((flag for flag in self._entry.flags if flag.startswith(name)), default=name)
        self._flag(name)

    def _value(self, name: str, value: str | None) -> None:
        role = self._entry.options[name]
        if value is None and role != "attached" and self._at < len(self._words):
            value = self._words[self._at]
            self._at += 2 if role == "pair" else 1
        self._flag(name)
        if value is None:
            return
        self._flag(f"{name}={value.lower()}")
        self._result.values.append((role, value))
        if role in FINAL_ROLES:
            self._finish()

    def _flag(self, name: str) -> None:
        result = self._result
        if name not in result.flags:
            result.flags.add(name)
            if name in self._entry.flags:
                result.program = self._entry.given(result.flags)


def _bind(program: Program, operands: list[str]) -> list[tuple[str, str]]:
    """Give roles to operands: those before the repeating role from the left, those after it from the right."""
    roles = program.args
    repeats = next((index for index, role in enumerate(roles) if role.endswith("...")), None)
    if program.default and len(operands) <= (len(roles) - 1 if repeats is None else repeats):
        operands = [*operands, program.default]
    if repeats is None:
        return list(zip([*roles, *["path"] * len(operands)], operands, strict=False))
    head, tail = roles[:repeats], roles[repeats + 1 :]
    count = len(operands) - len(head) - len(tail)
    return list(zip([*head, *[roles[repeats][:-3]] * max(count, 1), *tail], operands, strict=False))
