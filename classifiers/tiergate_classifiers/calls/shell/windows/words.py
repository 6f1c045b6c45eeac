"""A PowerShell command's words. The grammar draws their borders wrongly, so only its expressions are relied on."""

import re
from collections.abc import Iterator
from typing import cast

from tree_sitter import Node

from tiergate_classifiers.calls.names import word_set
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.windows.expressions import Expressions, Value, only_wraps
from tiergate_classifiers.calls.shell.windows.parameters import Word

Piece = str | Node  # text as it was typed, or an expression

_REDIRECT = re.compile(r"[\d*]?>>?(&\d)?")
_PARAMETER = re.compile(r"-[A-Za-z]\w*+")
_TEXT = re.compile(
    r"""(?P<border>(?:\s|`\n|,)++)|'[^']*+'|"(?:[^"`$]|`.|\$(?!\())*+\""""
    r"""|(?:`[^\n]|[$@]\{[^{}]{0,300}+\}|>&|[^\s,'"`;|&(){}])++|(?P<stray>.)""",
    re.DOTALL,
)
_AS_TEXT = word_set("generic_token command_parameter command_argument_sep command_name stop_parsing variable")
_TEXT_ENDINGS = ("redirection_operator", "integer_literal", "real_literal", "_token")
_OPENED = word_set("""
    command_elements command_name_expr path_command_name redirection redirected_file_name array_literal_expression
    expression_with_unary_operator
""")


def words_of(command: Node, script: Expressions) -> tuple[list[list[Word]], list[tuple[str, Value]]]:
    """Each word with all that it may be, and the redirections."""
    words: list[list[Word]] = []
    redirects: list[tuple[str, Value]] = []
    operator = ""
    for first, *rest in _spelt(command, script):
        if isinstance(first, str) and (found := _REDIRECT.match(first)):
            operator, first = "" if found[1] else found[0], first[found.end() :]
            if not (first or rest):
                continue
        text = first if isinstance(first, str) else ""
        splat = text.startswith("@") and text[1:].isidentifier()
        value = script.variable(text) if splat else script.joined(_parts([first, *rest], script))
        if operator:
            redirects.append((operator, value))
            operator = ""
        else:
            named = _PARAMETER.fullmatch(text.partition(":")[0]) is not None
            words.append([Word(one, named, _is(first, "script_block_expression"), splat) for one in value])
    return words, redirects


def _parts(pieces: list[Piece], script: Expressions) -> Iterator[Value]:
    pending = pieces[::-1]
    while pending:
        piece = pending.pop()
        if isinstance(piece, str):
            quoted = piece[1:-1] if piece.startswith(("'", '"')) else piece
            yield from [(quoted,)] if piece.startswith("'") else script.expanded(quoted)
        elif piece.type == "script_block_expression":
            yield script.repeated([piece])
        # Among a command's words, the grammar sets a method's arguments apart from it.
        elif piece.type == "member_access" and pending and _is(pending[-1], "argument_list"):
            yield script.member(piece, cast(Node, pending.pop()))
        else:
            yield script.value(piece)


def _is(piece: Piece, kind: str) -> bool:
    return not isinstance(piece, str) and piece.type == kind


def _spelt(command: Node, script: Expressions) -> list[list[Piece]]:
    words: list[list[Piece]] = [[]]
    at = command.start_byte
    for node in (*_expressions(command), None):
        start = node.end_byte - len(script.text(node).lstrip()) if node else command.end_byte
        for found in _TEXT.finditer(script.source, at, start):
            if found["stray"]:  # the grammar has taken for a letter what PowerShell would not
                script.call.effect("unreadable")
            elif found["border"] and "," not in found[0]:
                words.append([])
            else:
                words[-1].append(marks.SPLIT if found["border"] else found[0])
        if node:
            at = node.end_byte
            words[-1] += [node] if node.type not in ("comment", "command_invokation_operator") else []
    return [word for word in words if word]


def _expressions(command: Node) -> Iterator[Node]:
    pending = command.children[::-1]
    while pending:
        node = pending.pop()
        if node.type in _OPENED or only_wraps(node):
            pending += node.children[::-1]
        elif node.is_named and node.type not in _AS_TEXT and not node.type.endswith(_TEXT_ENDINGS):
            yield node
