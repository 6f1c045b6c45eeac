"""SQL as sqlglot reads it: the words of each statement, and the few questions that need a tree."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError
from sqlglot.parser import Parser
from sqlglot.tokenizer_core import Token, TokenType
from sqlglot.tokens import Tokenizer

from tiergate_classifiers.calls.sql_allowance import SqlAllowance

# Between them these cover the ways in which servers quote and comment.
_QUOTING_DIALECTS = ("mysql", "postgres", "sqlite", "tsql")
_QUOTING_MARKS = ("\\", "#", "$", "[", "`", '"', "--", "/*")
_PARSING_DIALECTS = (*_QUOTING_DIALECTS, "snowflake", "bigquery", "oracle")
_STEPS_PER_WORD = 16  # the parser backtracks, at a cost that is exponential in some nestings
# What it costs to set up a tokenizer, in characters, and a parser, in steps.
_TOKENIZER_COST = 40
_PARSER_COST = 10

_AFTER_A_COLUMN = (TokenType.EQ, TokenType.LT, TokenType.GT, TokenType.IN, TokenType.IS, TokenType.DOT)

STRING = "'"
QUOTED_NAME = '"'

# sqlglot's warnings quote the query, which may hold a secret.
logging.getLogger("sqlglot").addFilter(lambda _: False)


@dataclass(frozen=True, slots=True)
class Statement:
    text: str
    words: tuple[str, ...]  # in upper case, with STRING for each literal
    values: tuple[str, ...]  # each word as it was given, without its quotes


class TooCostlyError(Exception):
    """The text is refused before it is understood."""


class _CountingParser(Parser):
    """sqlglot's own limit counts nodes, and so misses backtracking that builds none."""

    allowance: SqlAllowance
    floor: int

    def _advance(self, times: int = 1) -> None:
        self.allowance.steps -= 1
        if self.allowance.steps < self.floor:
            raise TooCostlyError
        super()._advance(times)


def readings(query: str, allowance: SqlAllowance) -> Iterator[tuple[list[Statement], bool]]:
    """The statements as each kind of server would split them, and whether it reached the end of the text."""
    for dialect in _QUOTING_DIALECTS if any(mark in query for mark in _QUOTING_MARKS) else _QUOTING_DIALECTS[:1]:
        yield _split(query, dialect, allowance)
    if "/*!" in query or "/*M!" in query:
        yield _split(_open_comments(query), "mysql", allowance)


def parse(statement: Statement, allowance: SqlAllowance) -> exp.Expr | None:
    """The statement's tree in the first dialect that accepts it."""
    words = statement.words
    # At each subscript the parser goes over the whole expression again, without taking a step.
    setup = _PARSER_COST + len(statement.text) // 8 + words.count("[") * len(words) // 4
    floor = max(0, allowance.steps - len(_PARSING_DIALECTS) * setup - _STEPS_PER_WORD * len(words))
    # MySQL would take a name in double quotes for a string, and so a condition on it for a constant.
    quotes_names = QUOTED_NAME in words and '"' in statement.text
    for name in _PARSING_DIALECTS[1:] + _PARSING_DIALECTS[:1] if quotes_names else _PARSING_DIALECTS:
        if allowance.steps - setup < floor:
            break
        allowance.steps -= setup
        dialect = Dialect.get_or_raise(name)
        parser = _parser(name)(dialect=dialect)
        parser.allowance, parser.floor = allowance, floor
        try:
            return parser.parse(dialect.tokenize(statement.text), statement.text)[0]
        except (TooCostlyError, RecursionError):
            break
        except Exception:  # on odd input the parser fails with errors of every kind
            continue
    return None


def empties_table(tree: exp.Expr) -> bool:
    """Whether a DELETE anywhere in the tree has nothing to pick its rows by."""
    return any(_unbounded(delete) for delete in tree.find_all(exp.Delete))


@cache
def _tokenizer(dialect: str) -> type[Tokenizer]:
    # By default all that follows a word such as EXPLAIN becomes one string.
    return type("WordTokenizer", (Dialect.get_or_raise(dialect).tokenizer_class,), {"COMMANDS": set()})


@cache
def _parser(dialect: str) -> type[_CountingParser]:
    return type("CountingParser", (_CountingParser, Dialect.get_or_raise(dialect).parser_class), {})


def _split(query: str, dialect: str, allowance: SqlAllowance) -> tuple[list[Statement], bool]:
    allowance.characters -= _TOKENIZER_COST + len(query)
    if allowance.characters < 0:
        raise TooCostlyError
    tokenizer = _tokenizer(dialect)(dialect)
    complete = False
    with suppress(SqlglotError):
        tokenizer.tokenize(query)
        complete = True
    groups: list[list[Token]] = [[]]
    for token in _without_foreign_comments(tokenizer.tokens, query):
        if token.token_type == TokenType.SEMICOLON:
            groups.append([])
        else:
            groups[-1].append(token)
    # A server may run the statements before an unclosed quote, but not the one that holds it.
    return [_statement(group, query) for group in (groups if complete else groups[:-1]) if group], complete


def _without_foreign_comments(tokens: list[Token], query: str) -> Iterator[Token]:
    """Another dialect's comment is a syntax error in this one, which can still run what follows a semicolon."""
    skipped_line = 0
    for token in tokens:
        start = query[token.start : token.start + 3]
        if token.token_type == TokenType.SEMICOLON:
            skipped_line = 0
        elif (start[:2] == "--" and start[2:].isalpha()) or (start[:2] == "# " and token.col == 1):
            skipped_line = token.line
        if token.line != skipped_line:
            yield token


def _statement(tokens: list[Token], query: str) -> Statement:
    words: list[str] = []
    values: list[str] = []
    for token, following in zip(tokens, [*tokens[1:], tokens[0]], strict=True):
        if query[token.start] == '"' and following.token_type in _AFTER_A_COLUMN:
            pieces = [(QUOTED_NAME, token.text)]  # a string to MySQL, but written for a server to which it is a name
        elif token.token_type.name.endswith("STRING"):
            pieces = [(STRING, token.text)]
        elif token.token_type == TokenType.IDENTIFIER:
            pieces = [(QUOTED_NAME, token.text)]
        else:
            pieces = [(word.upper(), word) for word in token.text.split()]
        words += [word for word, _ in pieces]
        values += [value for _, value in pieces]
    return Statement(query[tokens[0].start : tokens[-1].end + 1], tuple(words), tuple(values))


def _open_comments(query: str) -> str:
    """MySQL runs what stands in a comment that starts with `!` and an optional version."""
    first, *rest = query.replace("/*M!", "/*!").split("/*!")
    return " ".join([first, *(piece.lstrip("0123456789").replace("*/", " ", 1) for piece in rest)])


def _unbounded(delete: exp.Delete) -> bool:
    if delete.args.get("limit") or any(join.args.get("on") for join in delete.this.args.get("joins") or ()):
        return False
    where = delete.args.get("where")
    if where is None:
        return True
    # Children come before their parents, and no recursion is needed for a long chain of conditions.
    truth: dict[int, bool | None] = {}
    varies: dict[int, bool] = {}
    for node in reversed(list(where.this.dfs())):
        varies[id(node)] = isinstance(node, exp.Column | exp.Placeholder | exp.Parameter | exp.Table) or any(
            varies[id(child)] for child in node.iter_expressions()
        )
        truth[id(node)] = _truth(node, truth, varies[id(node)])
    return truth[id(where.this)] is True


def _truth(node: exp.Expr, known: dict[int, bool | None], varies: bool) -> bool | None:
    """True or False if the condition is so for every row, else None."""
    left, right = node.this, node.expression
    if isinstance(node, exp.And | exp.Or):
        sides = {known[id(left)], known[id(right)]}
        decisive = isinstance(node, exp.Or)
        return decisive if decisive in sides else None if None in sides else not decisive
    if isinstance(node, exp.Paren):
        return known[id(left)]
    if isinstance(node, exp.Not):
        inner = known[id(left)]
        return None if inner is None else not inner
    if isinstance(node, exp.EQ | exp.GTE | exp.LTE | exp.NullSafeEQ) and isinstance(left, exp.Column) and left == right:
        return True
    if isinstance(node, exp.Like | exp.ILike) and right.is_string and set(right.name) == {"%"}:
        return not node.args.get("negate")
    return None if varies else not _plainly_false(node)


def _plainly_false(node: exp.Expr) -> bool:
    if isinstance(node, exp.EQ | exp.NEQ) and node.this.is_int and node.expression.is_int:
        return bool(node.this == node.expression) == isinstance(node, exp.NEQ)
    return isinstance(node, exp.Null) or node in (exp.false(), exp.Literal.number(0))
