"""Splits source into simple commands and an outline of what joins them.

tree-sitter-bash parses only the outline, such as `if c; then c | c; fi`. Its own lexer misreads valid shell
without reporting an error, in ways that would hide a command: it joins the line after a long pipeline or before
a backslash to the previous command, skips backticks in here-documents, and takes `<<EOF;` for a delimiter.
"""

import re

from tiergate_classifiers.calls.shell.grammar import Outline
from tiergate_classifiers.calls.shell.syntax import DECLARATIONS, Assignment, Broken, Node, Redirect, Simple
from tiergate_classifiers.calls.shell.words import WordScanner

_BLANK = re.compile(r"(?:[ \t]+|\\\n)*+(?:#[^\n]*)?")
_PLAIN = re.compile(r"""([^ \t\n;&|<>()'"\\$`*?\[{,}#]++)(?:[ \t]+|\Z)""")
_OPERATOR = re.compile(r";;&|;;|;&|&&|\|\||\|&|&(?!>)|[;|()\n]")
_REDIRECT = re.compile(r"([0-9]*+|\{\w+\})(<<<|<<-|<<|<>|<&|>&|>>|>\||&>>|&>|<(?!\()|>(?!\())")
_END = r"(?=[ \t\n;&|<>()]|\Z)"
_RESERVED = re.compile(
    r"(?:if|then|elif|else|fi|while|until|for|select|do|done|case|esac|function|coproc|time(?: +-p)?|[{}!]|\[\[)" + _END
)
_ESAC = re.compile("esac" + _END)
_DO = re.compile("do" + _END)
_TEST_END = re.compile(r"\]\]" + _END)
_ASSIGNMENT = re.compile(r"([A-Za-z_][A-Za-z0-9_]*+)(\[[\w$\"'-]*\])?(\+?)=")
_PARENTHESES = re.compile(r"[ \t]*\([ \t]*\)")
_DELIMITER = re.compile(r"""(?:[^ \t\n;&|<>()'"\\]|\\.|'[^']*'|"[^"]*")++""")
_DELIMITER_QUOTING = re.compile(r"""\\(.)|\$?'([^']*)'|\$?"([^"]*)["]""")
_DECLARATIONS = [(name,) for name in DECLARATIONS]


def parse(source: str) -> Node:
    return _Scanner(source).script(nested=False)


class _Scanner(WordScanner):
    def __init__(self, source: str, depth: int = 0) -> None:
        super().__init__(source, depth)
        self._documents: list[tuple[Redirect, str]] = []  # here-documents whose bodies start on the next line

    def script(self, nested: bool) -> Node:
        self.descend()
        outline = Outline()
        subshells = 0
        while self._skip_blanks():
            if match := _RESERVED.match(self.source, self.at):
                self.at = match.end()
                self._reserved(match[0], outline)
            elif number := self.arithmetic():
                outline.command(Simple([("let",), (number,)], redirects=self._redirects()))
            elif match := _OPERATOR.match(self.source, self.at):
                self.at = match.end()
                if match[0] == ")" and nested and not subshells:
                    break
                subshells += (match[0] == "(") - (match[0] == ")")
                self._operator(match[0], outline)
            else:
                self._command(outline)
        else:
            self.broken |= nested
        self.depth -= 1
        tree = outline.tree()
        return Broken(tree) if self.broken and not nested else tree

    def _skip_blanks(self) -> bool:
        """Move to the next token, and say whether there is one."""
        if match := _BLANK.match(self.source, self.at):
            self.at = match.end()
        return self.at < len(self.source)

    def _skip_lines(self) -> bool:
        while self._skip_blanks() and self.source[self.at] == "\n":
            self.at += 1
            self._read_documents()
        return self.at < len(self.source)

    def _operator(self, operator: str, outline: Outline) -> None:
        if operator == "\n":
            self._read_documents()
            outline.end_line()
        elif operator == ")":
            outline.close(operator, self._redirects())
        elif operator in (";;", ";&", ";;&"):
            outline.token(";;")
            self._patterns(outline)
        else:
            outline.token("|" if operator == "|&" else operator)

    def _reserved(self, word: str, outline: Outline) -> None:
        if word in ("fi", "done", "esac", "}"):
            outline.close(word, self._redirects())
        elif word in ("for", "select"):
            outline.token("for")
            outline.command(self._loop_header())
            outline.token(";")
        elif word == "case":
            self._skip_blanks()
            outline.token("case")
            outline.command(Simple([(":",), self.word()]))
            self._skip_lines()
            self.broken |= self.word() != ("in",)
            outline.token("in")
            self._patterns(outline)
        elif word == "function":
            self._skip_blanks()
            outline.command(Simple([self.word()]))
            outline.token("()")
            self._take(_PARENTHESES)
        elif word == "[[":
            outline.command(self._test())
        elif word == "!":
            outline.negate()
        elif word.startswith("time"):
            # Before a compound command it is a mere keyword; elsewhere it may be the program, with options.
            if self._skip_blanks() and self.source[self.at] == "-":
                outline.command(self._simple(Simple([("time",)])))
        elif word != "coproc":
            if word in ("then", "do", "elif", "else"):  # no `;` is needed after `]]`, `)` or `fi`
                outline.end_line()
            outline.token(word)

    def _take(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self.source, self.at)
        if not match:
            return ""
        self.at = match.end()
        return match[0]

    def _command(self, outline: Outline) -> None:
        command = self._simple(Simple())
        outline.command(command)
        if len(command.words) == 1 and self._take(_PARENTHESES):
            outline.token("()")

    def _simple(self, command: Simple) -> Simple:
        words, source = command.words, self.source
        while True:
            assigning = not words or words[0] in _DECLARATIONS
            if not assigning and (match := _PLAIN.match(source, self.at)):
                words.append((match[1],))
                self.at = match.end()
            elif not self._skip_blanks():
                return command
            elif match := _REDIRECT.match(source, self.at):
                command.redirects.append(self._redirect(match))
            elif assigning and (match := _ASSIGNMENT.match(source, self.at)):
                command.assignments.append(self._assignment(match))
            elif word := self.word():
                words.append(word)
            else:
                return command

    def _assignment(self, match: re.Match[str]) -> Assignment:
        self.at = match.end()
        append = bool(match[2] or match[3])
        if not self.source.startswith("(", self.at):
            return Assignment(match[1], [self.word()], bool(match[2]), append)
        self.at += 1
        values = []
        while self._skip_lines() and (word := self.word()):
            values.append(word)
        self._expect(")")
        return Assignment(match[1], values, True, append)

    def _expect(self, char: str) -> None:
        if self.source.startswith(char, self.at):
            self.at += 1
        else:
            self.broken = True

    def _loop_header(self) -> Simple:
        self._skip_blanks()
        if number := self.arithmetic():
            counter = re.match(r"\s*(\w*)", next((part for part in number.operand if isinstance(part, str)), ""))
            header = Simple([(counter[1] if counter else "",), ("in",), (number,)])
        else:
            header = Simple([self.word()])
            if self._skip_lines() and not _DO.match(self.source, self.at):
                self._simple(header)
        if self._skip_blanks() and self.source[self.at] == ";":
            self.at += 1
        return header

    def _patterns(self, outline: Outline) -> None:
        """Read the `a|b)` that starts an arm of a `case`."""
        if not self._skip_lines() or _ESAC.match(self.source, self.at):
            return
        self.at += self.source[self.at] == "("
        patterns = Simple([(":",)])
        while self._skip_blanks() and (word := self.word()):
            patterns.words.append(word)
            if self._skip_blanks() and self.source[self.at] == "|":
                self.at += 1
        self._expect(")")
        outline.command(patterns)
        outline.token(")")

    def _test(self) -> Simple:
        """Read the inside of `[[ ]]`, where `<`, `>` and `&&` only compare."""
        test = Simple([("test",)])
        while self._skip_lines():
            if self._take(_TEST_END):
                test.redirects = self._redirects()
                return test
            if word := self.word():
                test.words.append(word)
            else:
                self.at += 1
        self.broken = True
        return test

    def _redirects(self) -> list[Redirect]:
        redirects = []
        while self._skip_blanks() and (match := _REDIRECT.match(self.source, self.at)):
            redirects.append(self._redirect(match))
        return redirects

    def _redirect(self, match: re.Match[str]) -> Redirect:
        self.at = match.end()
        self._skip_blanks()
        redirect = Redirect(match[1], match[2], ())
        if redirect.operator in ("<<", "<<-"):
            delimiter = self._take(_DELIMITER)
            self._documents.append((redirect, delimiter))
            self.broken |= not delimiter
        else:
            redirect.target = self.word()
            self.broken |= not redirect.target
        return redirect

    def _read_documents(self) -> None:
        documents, self._documents = self._documents, []
        for redirect, spelling in documents:
            delimiter = _DELIMITER_QUOTING.sub(lambda match: "".join(match.groups("")), spelling)
            expands = delimiter == spelling
            body = "".join(self._lines_until(delimiter, redirect.operator == "<<-", expands))
            redirect.target = self.document(body) if expands else (body,)

    def _lines_until(self, delimiter: str, strip_tabs: bool, joins: bool) -> list[str]:
        lines: list[str] = []
        pieces: list[str] = []
        while self.at < len(self.source):
            end = self.source.find("\n", self.at)
            end = len(self.source) if end < 0 else end
            piece = self.source[self.at : end]
            if self.depth > 1 and piece.startswith(delimiter + ")"):  # bash lets `EOF)` close a substitution
                self.at += len(delimiter)
                break
            self.at = end + 1
            if joins and (len(piece) - len(piece.rstrip("\\"))) % 2:
                pieces.append(piece[:-1])
                continue
            line = "".join([*pieces, piece])
            line, pieces = line.lstrip("\t") if strip_tabs else line, []
            if line == delimiter:
                break
            lines.append(line + "\n")
        return lines + pieces
