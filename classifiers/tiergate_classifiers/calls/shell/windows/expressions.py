"""The values of PowerShell's strings, variables and other expressions."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable

from tree_sitter import Node

from tiergate_classifiers.calls.names import word_set
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.braces import product
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.state import distinct
from tiergate_classifiers.calls.shell.windows import methods, places

Value = tuple[str, ...]  # each thing that it may be; an array's elements are joined by `marks.SPLIT`

_PIECE = re.compile(r"`(.)|\$\{([^}]{1,300}+)\}|\$((?:\w++:(?=\w))?\w++)", re.DOTALL)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "\n": ""}
_SCOPE = re.compile(r"(?:global|script|local|private|using):")
_PLAIN_NAME = re.compile(r"env:[\w()]+|[\w?^]*")
_FIXED = {
    "null": "",
    "true": "true",
    "false": "false",
    "home": "~",
    "pid": marks.STAR,
    "profile": "~/Documents/PowerShell/Profile.ps1",
}
_SAME_PATH = word_set("fullname path pspath providerpath id processname content")
_NUMBERS = word_set("count length guid ticks")
# Their value is that of their parts.
_TRANSPARENT = word_set("""
    program parenthesized_expression sub_expression array_expression array_literal_expression hash_literal_expression
    expression_with_unary_operator argument_expression empty_statement
""")


def elements(value: Iterable[str]) -> list[str]:
    return [each for one in value for each in one.split(marks.SPLIT) if each]


def only_wraps(node: Node) -> bool:
    """The grammar has a node for each level of precedence, used or not."""
    wrapper = node.type.endswith("_expression") or node.type in ("string_literal", "integer_literal")
    return wrapper and node.child_count == 1 and node.children[0].is_named


def variable_name(text: str) -> str:
    name = _SCOPE.sub("", text.lower().strip("$@{} "))
    return "_" if name == "psitem" else name


class Expressions(ABC):
    def __init__(self, call: Call, source: str) -> None:
        self.call, self.source = call, source

    @abstractmethod
    def statement(self, node: Node) -> Value | None:
        """What the node puts out, or None if it is no statement."""

    @abstractmethod
    def repeated(self, parts: list[Node]) -> Value:
        """What the parts put out, if they may run any number of times."""

    def text(self, node: Node) -> str:
        self.call.report.spend((node.end_byte - node.start_byte) // 16)
        return self.source[node.start_byte : node.end_byte]

    def value(self, node: Node) -> Value:
        while only_wraps(node):
            node = node.children[0]
        self.call.report.spend(20 + 2 * len(self.call.state.variables))
        parts = [one for one in node.named_children if one.type != "comment"]
        if (output := self.statement(node)) is not None:
            return output
        match node.type:
            case "variable":
                return self.variable(self.text(node))
            case "verbatim_string_characters":
                return (self.text(node).strip()[1:-1].replace("''", "'"),)
            case "verbatim_here_string_characters":
                return (self.text(node).strip()[2:-2].partition("\n")[2].removesuffix("\n"),)
            case "expandable_string_literal" | "expandable_here_string_literal":
                return self._string(node)
            case "decimal_integer_literal":
                return (self.text(node).strip(),)
            case "hash_entry":
                self.value(parts[0])
                return self.joined([(self.text(parts[0]).strip(" '\"\n") + ": ",), *map(self.value, parts[1:])])
            case "additive_expression" if node.children[1].type == "+":
                return self.joined(map(self.value, parts))
            case "member_access" | "invokation_expression" | "invokation_foreach_expression":
                arguments = next(
                    (one for one in parts if one.type in ("argument_list", "script_block_expression")), None
                )
                return self.member(node, arguments)
            case "element_access":
                values = [self.value(one) for one in parts]
                return distinct(elements(values[0])) or (marks.UNKNOWN,)
            case "cast_expression":
                return self.value(parts[-1])
            case "post_increment_expression" | "pre_increment_expression" | "post_decrement_expression":
                self.value(parts[0])
                self.set(self.text(parts[0]), (marks.STAR,))
                return ("",)
            case "type_literal":
                return (marks.UNKNOWN,)
        values = [self.value(one) for one in parts]
        if node.type.endswith(("_list", "_body", "block")) or (node.type in _TRANSPARENT and not _converts(node)):
            return self.joined(values, marks.SPLIT)
        return (marks.derived(*elements(one for value in values for one in value)),)

    def joined(self, values: Iterable[Value], between: str = "") -> Value:
        texts: list[str] = [""]
        fixed: list[str] = []  # joined late, so that many parts take linear time
        for value in values:
            if len(value) == 1:
                fixed += [between, value[0]] if value[0] else []
            else:
                head, fixed = "".join(fixed) + between, []
                texts = product(texts, [head + one for one in value], self.call.report.spend)
        return distinct(one.strip(between) for one in product(texts, ["".join(fixed)], self.call.report.spend))

    def variable(self, text: str) -> Value:
        name, state = variable_name(text), self.call.state
        if not _PLAIN_NAME.fullmatch(name):
            self.call.effect("unknown_program")  # `${C:\notes.txt}` is that file's text
        if name in state.variables:
            self.call.report.spend(sum(map(len, state.variables[name])))
            return state.variables[name]
        if name == "pwd":
            return state.cwds
        return (places.variable(name[4:]) if name.startswith("env:") else _FIXED.get(name, marks.UNKNOWN),)

    def set(self, text: str, value: Value) -> None:
        self.call.report.spend(len(self.call.state.variables))
        self.call.state = self.call.state.setting(variable_name(text), value or (marks.UNKNOWN,))

    def expanded(self, text: str) -> list[Value]:
        """The parts of text in which variables and escapes count."""
        parts: list[Value] = []
        at = 0
        for piece in _PIECE.finditer(text):
            escaped = piece[1]
            value = (_ESCAPES.get(escaped, escaped),) if escaped else self.variable(piece[0])
            parts += [(text[at : piece.start()],), tuple(one.replace(marks.SPLIT, " ") for one in value)]
            at = piece.end()
        return [*parts, (text[at:],)]

    def member(self, node: Node, arguments: Node | None) -> Value:
        owner = node.children[0]
        named = next((one for one in node.children if one.type == "member_name"), None)
        name = self.text(named).strip().lower() if named else "foreach"
        if named and not name.isidentifier():
            self.value(named)
        held = self.value(owner)
        if arguments is None:
            if name in ("name", "directoryname", "directory", "parent"):
                side = 2 if name == "name" else 0
                return distinct(one.rpartition("/")[side] or one for one in elements(held)) or held
            return held if name in _SAME_PATH else (marks.STAR if name in _NUMBERS else marks.derived(*held),)
        outer = self.variable("_")
        if arguments.type != "argument_list":  # the block of `.ForEach{…}`
            self.set("_", distinct(elements(held)))
        given = [one for listed in arguments.named_children for one in listed.named_children]
        values = [elements(self.value(one)) for one in given]
        self.set("_", outer)
        kind = self.text(owner).strip().lower() if owner.type == "type_literal" else ""
        self.call.detail = marks.shown(self.text(node).strip())
        return methods.invoke(self.call, kind.strip("[]").removeprefix("system."), name, elements(held), values)

    def _string(self, node: Node) -> Value:
        start, end = self.source.index('"', node.start_byte) + 1, self.source.rindex('"', 0, node.end_byte)
        if node.type == "expandable_here_string_literal":
            start, end = self.source.index("\n", start) + 1, end - 1
        parts: list[Value] = []
        for inner in [*(one for one in node.named_children if one.type == "sub_expression"), None]:
            plain = self.source[start : inner.start_byte if inner else end]
            if "$(" in plain.replace("``", "").replace("`$", ""):
                self.call.effect("unreadable")  # the grammar has passed over it
            parts += self.expanded(plain.replace('""', '"') if node.type == "expandable_string_literal" else plain)
            if inner:
                parts.append(tuple(one.replace(marks.SPLIT, " ") for one in self.value(inner)))
                start = inner.end_byte
        return self.joined(parts)


def _converts(node: Node) -> bool:
    """As `-not` and `-join` do, it makes something else of its operand."""
    return node.type == "expression_with_unary_operator" and node.children[0].type not in (",", "cast_expression")
