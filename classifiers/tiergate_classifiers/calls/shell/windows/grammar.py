"""Parses PowerShell with tree-sitter. The tree gives the structure, and words are read from the source itself."""

import re

import tree_sitter
import tree_sitter_powershell

from tiergate_classifiers.calls.shell.syntax import TooComplexError

_POWERSHELL = tree_sitter.Language(tree_sitter_powershell.language())
# PowerShell takes these for quotes, dashes, spaces and the end of a line.
_PLAIN = str.maketrans("\u2018\u2019\u201a\u201b\u201c\u201d\u201e\u2013\u2014\u2015\u00a0\f\v\r", "''''\"\"\"---   \n")
_REST = r"[^\s;|&(){}'\"`#]*+"
# The grammar stumbles on many a word that a native program takes, so it is given letters in their place.
# None of these can be an expression, or holds a character that opens or ends anything.
_AWKWARD = re.compile(
    rf"""
    (?<![^\s;|&({{])
    (?: --(?=[A-Za-z\s]){_REST}                           # --format=%h
      | -[A-Za-z]++[\d=./\\]{_REST}                       # -n5
      | -(?=[ \t]*+[\n;|)}}])                             # standard input
      | \.\.?/{_REST}                                     # ./gradlew
      | @[\w-]++[/.]{_REST}                               # @types/node
      | \$(?:\w++(?::\w++)?|\{{[\w:]++\}})(?:\\|/(?=[A-Za-z.*])|:(?=[/\\])){_REST}   # $root\src
      | [\w./]{{1,80}}+@\{{\w*+\}}{_REST}                 # stash@{{0}}
      | [A-Za-z.][\w./\\:-]*+\$(?=\w){_REST}              # src\$name
    )
    """,
    re.VERBOSE,
)
_BARE_LIST = re.compile(r"(?<!\S)(?:[A-Za-z*.][\w*./\\-]*+,(?![ \t]*+\n))++")
_SIZE = re.compile(r"(?<=\d)[KMGTP]B\b")
_NOT_ASCII = re.compile(r"[^\x01-\x7f]")
# Recovery from errors takes more than linear time.
_MOST_TOKENS = 20_000
_TOKEN = re.compile(r"[;|&(){}\[\]'\"$]")


def parse(source: str) -> tuple[str, tree_sitter.Node]:
    """The source in plain characters, and a tree whose offsets count those characters."""
    source = source.replace("\r\n", "\n").translate(_PLAIN) + "\n"
    if len(_TOKEN.findall(source)) > _MOST_TOKENS:
        raise TooComplexError
    masked = _AWKWARD.sub(_letters, _NOT_ASCII.sub("x", source))
    masked = _BARE_LIST.sub(lambda words: words[0].replace(",", " "), masked)
    masked = _SIZE.sub(lambda unit: unit[0].lower(), masked)
    # A script of nothing but comments does not parse without a statement.
    return source + ";", tree_sitter.Parser(_POWERSHELL).parse(f"{masked};".encode()).root_node


def _letters(word: re.Match[str]) -> str:
    """A quote or a bracket that follows is set apart, or the grammar would take it for one more letter."""
    glued = word.string[word.end()] in "'\"(" and len(word[0]) > 1
    return "x" * (len(word[0]) - glued) + " " * glued
