"""Builds the syntax tree from an outline, with tree-sitter-bash."""

from collections.abc import Iterable
from functools import lru_cache

import tree_sitter
import tree_sitter_bash

from tiergate_classifiers.calls.shell import syntax
from tiergate_classifiers.calls.shell.syntax import (
    MAX_DEPTH,
    Broken,
    Chain,
    Node,
    Pipeline,
    Redirect,
    Simple,
    TooComplexError,
    TooDeepError,
)

_BASH = tree_sitter.Language(tree_sitter_bash.language())
_OPENERS = frozenset(["if", "while", "until", "for", "case", "{", "("])
_JOINERS = frozenset([";", "&&", "||", "|"])
_NOTHING = Chain([])
# The parser's recovery from errors takes more than linear time, so what it is given at once is bounded.
_MAX_TOKENS = 20_000


class Outline:
    """The keywords and operators of a script, with `c` in place of each simple command."""

    def __init__(self) -> None:
        self._tokens: list[str] = []
        self._size = 0
        self._commands: dict[int, Simple] = {}  # by where they start in the outline
        self._redirects: dict[int, list[Redirect]] = {}  # of compound commands, by where those end
        self._negated: set[int] = set()  # where the commands that follow a `!` start
        self._complete = False  # a command has just ended
        self._open = 0
        self._flat = True  # only simple commands and the operators between them, in turn
        self._statements: list[tuple[str, Node]] = []

    def command(self, command: Simple) -> None:
        self._commands[self._size] = command
        self._flat &= not self._complete
        self._add("c", complete=True)

    def token(self, token: str) -> None:
        self._open += token in _OPENERS
        if self._open > MAX_DEPTH:
            raise TooDeepError
        self._flat &= self._complete and token in _JOINERS
        ends_statement = token == ";" and self._complete and not self._open
        self._add(token, complete=False)
        if ends_statement:
            self._end_statement()

    def close(self, token: str, redirects: list[Redirect]) -> None:
        if token != ")":
            self.end_line()
        self._open = max(self._open - 1, 0)
        self._flat = False
        self._add(token, complete=True)
        if redirects:
            self._redirects[self._size - 1] = redirects

    def negate(self) -> None:
        self._flat = False
        self._negated.add(self._size)

    def end_line(self) -> None:
        if self._complete:
            self.token(";")

    def tree(self) -> Node:
        self.end_line()
        if self._tokens:
            self._flat = False
            self._end_statement()
        return self._statements[0][1] if len(self._statements) == 1 else Chain(self._statements)

    def _add(self, token: str, complete: bool) -> None:
        self._tokens.append(token)
        self._size += len(token) + 1
        self._complete = complete

    def _end_statement(self) -> None:
        self._statements.append((";", self._flat_statement() if self._flat else self._parsed_statement()))
        self._tokens, self._commands, self._redirects, self._negated = [], {}, {}, set()
        self._size, self._flat = 0, True

    def _flat_statement(self) -> Node:
        """Most statements are `c && c | c`, which needs no parser however long it is."""
        links: list[tuple[str, list[Node]]] = []
        for operator, command in zip([";", *self._tokens[1:-1:2]], self._commands.values(), strict=True):
            if operator == "|":
                links[-1][1].append(command)
            else:
                links.append((operator, [command]))
        chain: list[tuple[str, Node]] = [
            (operator, stages[0] if len(stages) == 1 else Pipeline(stages)) for operator, stages in links
        ]
        return chain[0][1] if len(chain) == 1 else Chain(chain)

    def _parsed_statement(self) -> Node:
        if len(self._tokens) <= _MAX_TOKENS:
            outline = " ".join(self._tokens)
            root = (_parse_remembered if len(outline) < 200 else _parse)(outline).root_node
            if not root.has_error:
                try:
                    return self._block(root.children)
                except KeyError:  # the parser took a stray keyword for a command, or a bare redirect for a name
                    pass
        loose = [*self._commands.values(), *(Simple(redirects=each) for each in self._redirects.values())]
        body = Chain([(";", command) for command in loose])
        return Broken(body, TooComplexError.cause) if len(self._tokens) > _MAX_TOKENS else Broken(body)

    def _block(self, nodes: Iterable[tree_sitter.Node]) -> Chain:
        links: list[tuple[str, Node]] = []
        for node in nodes:
            if node.is_named:
                links.append((";", self._node(node)))
            elif node.type == "&":
                links[-1] = (";", syntax.Subshell(links[-1][1]))
        return Chain(links)

    def _node(self, node: tree_sitter.Node) -> Node:
        if node.type == "list":
            return self._list(node)
        negated = node.start_byte in self._negated
        self._negated.discard(node.start_byte)
        built = self._bare(node)
        if node.type not in ("pipeline", "function_definition") and node.end_byte in self._redirects:
            built = syntax.Redirected(built, self._redirects[node.end_byte])
        return syntax.Negation(built) if negated else built

    def _bare(self, node: tree_sitter.Node) -> Node:
        children = node.children
        match node.type:
            case "command" if len(children) == 1:
                return self._commands[node.start_byte]
            case "pipeline":
                return Pipeline([self._node(stage) for stage in node.named_children])
            case "subshell":
                return syntax.Subshell(self._block(children))
            case "compound_statement" | "do_group":
                return self._block(children)
            case "if_statement":
                return syntax.Choice(self._branches(children))
            case "case_statement":
                arms = [arm.children for arm in children if arm.type == "case_item"]
                # An arm may fall through, so each is one that may or may not run after the one before.
                choices = [syntax.Choice([(self._commands[arm[0].start_byte], self._block(arm[1:]))]) for arm in arms]
                return Chain([(";", self._commands[children[1].start_byte]), *((";", choice) for choice in choices)])
            case "while_statement":
                test = self._block(children[:-1])
                until = children[0].type == "until"
                return syntax.While(syntax.Negation(test) if until else test, self._bare(children[-1]))
            case "for_statement":
                return syntax.For(self._commands[children[1].start_byte], self._bare(children[-1]))
            case "function_definition" if words := self._commands[node.start_byte].words:
                return syntax.Function("".join(map(str, words[0])), self._node(children[-1]))
        raise KeyError(node.type)

    def _list(self, node: tree_sitter.Node) -> Chain:
        links: list[tuple[str, Node]] = []
        while node.type == "list":  # nested to the left, as deep as the list is long
            node, operator, right = node.children
            links.append((operator.type, self._node(right)))
        return Chain([(";", self._node(node)), *reversed(links)])

    def _branches(self, children: list[tree_sitter.Node]) -> list[tuple[Node, Node]]:
        then = next(index for index, child in enumerate(children) if child.type == "then")
        clauses = [child for child in children if child.type in ("elif_clause", "else_clause")]
        body = self._block(child for child in children[then:] if child.type not in ("elif_clause", "else_clause"))
        branches: list[tuple[Node, Node]] = [(self._block(children[:then]), body)]
        for clause in clauses:
            if clause.type == "elif_clause":
                branches += self._branches(clause.children)
            else:
                branches.append((_NOTHING, self._block(clause.children)))
        return branches


def _parse(outline: str) -> tree_sitter.Tree:
    # A parser is cheap to make, and one cannot be shared between threads.
    return tree_sitter.Parser(_BASH).parse(outline.encode())


_parse_remembered = lru_cache(maxsize=256)(_parse)
