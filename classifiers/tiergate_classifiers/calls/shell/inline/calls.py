"""Finds the function calls in a piece of code, with what is known of their arguments.

One loose grammar serves every language. It follows string literals through variables, lists, `+` and path
joins, and nothing else. A string that is never passed to a function is only data.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.braces import Spend, product
from tiergate_classifiers.calls.shell.words import unescape

Value = list[str]  # the items of a list, or the strings that an expression may be

_TRIPLE = r'"""(?:[^"\\]|\\.|"(?!""))*+(?:""")?' + r"|'''(?:[^'\\]|\\.|'(?!''))*+(?:''')?"
_SINGLE = r'"(?:[^"\\\n]|\\.)*+"?' + r"|'(?:[^'\\\n]|\\.)*+'?"
_BACKTICK = r"`(?:[^`\\]|\\.)*+`?"
_SUBSTITUTION = r"\b(?:s|tr|y)(?P<mark>[/|#,!@])(?:(?:\\.|(?!(?P=mark)).)*+(?:(?P=mark)|\Z)){2}"
_HASH, _SLASHES = r"#[^\n]*", r"//[^\n]*|/\*(?:(?!\*/).)*+"


def _tokens(skipped: str, strings: str) -> re.Pattern[str]:
    name = r"\.?[\w$]++(?:(?:\.|::|->)[\w$]++)*+"
    return re.compile(
        rf"(?:{skipped})|(?P<prefix>[rRbBfFuU]{{0,2}})(?P<string>{strings})|(?P<name>{name})(?P<called>[ \t]*\()?"
        r"|(?P<sign>[=!<>]=+|=>|[^ \t\\])",
        re.DOTALL,
    )


_TOKENS = {
    "python": _tokens(_HASH, f"{_TRIPLE}|{_SINGLE}"),
    "node": _tokens(_SLASHES, f"{_SINGLE}|{_BACKTICK}"),
    "php": _tokens(f"{_HASH}|{_SLASHES}", f"{_SINGLE}|{_BACKTICK}"),
    "perl": _tokens(f"{_SUBSTITUTION}|{_HASH}", f"{_SINGLE}|{_BACKTICK}"),
}
_OTHER_TOKENS = _tokens(_HASH, f"{_SINGLE}|{_BACKTICK}")
_INTERPOLATION = re.compile(r"[$#]?\{([^{}]*)\}")
_WITHOUT_PARENTHESES = re.compile(r"system|exec|open|unlink|(?:File|IO|FileUtils)\.\w+")
_CONSTANTS = {"sys.executable": "python", "process.env.HOME": "~", "Dir.home": "~", "__dirname": "."}
_UNKNOWN = [marks.UNKNOWN]
_MOST_PARENTS = 5


@dataclass(slots=True)
class Invocation:
    name: str  # dotted as written; empty for a list or a bracketed expression
    receiver: Value | None = None
    arguments: list[Value] = field(default_factory=list)
    keywords: dict[str, Value] = field(default_factory=dict)
    fields: dict[str, Value] = field(default_factory=dict)  # the `key: value` pairs among its arguments, at any depth


@dataclass(slots=True)
class _Frame:
    call: Invocation
    bracketed: bool = True
    value: Value | None = None  # of the expression so far, without its last operand
    operator: str = ""
    operand: Value | None = None
    target: str = ""  # the variable or keyword that the expression is for
    key: str = ""  # or the field


def is_object(value: Value | None) -> bool:
    """Whether the value stands for a library's object, such as a client. No text has a NUL after a mark."""
    return value is not None and len(value) == 1 and value[0].startswith(marks.UNKNOWN + "\0")


def _item(items: Value, index: Invocation) -> Value:
    """One item of a list, by a number that is spelt out."""
    if is_object(items):
        return items
    number = index.keywords.get("index", [""])[0]
    if len(items) < 2 or not 0 < len(number) < 4 or index.arguments or "slice" in index.keywords:
        return []
    return items[int(number) : int(number) + 1]


class CallFinder:
    """Hands each call to `evaluate`, innermost first, which returns its value if it can tell."""

    def __init__(
        self, language: str, evaluate: Callable[[Invocation], Value | None], spend: Spend, known: Mapping[str, Value]
    ) -> None:
        self._language = language
        self._evaluate = evaluate
        self._spend = spend
        self._variables = dict(known)
        self._frames = [_Frame(Invocation(""))]
        self._last_name = ""
        self._bound: Value | None = None  # after `as`, the value that the next name takes
        self._is_name = False  # the last operand was that name

    def read(self, code: str) -> None:
        for token in _TOKENS.get(self._language, _OTHER_TOKENS).finditer(code):
            if token["string"]:
                self._string(token["prefix"].lower(), token["string"])
            elif token["name"]:
                self._name(token["name"], bool(token["called"]))
            elif token["sign"]:
                self._sign(token["sign"])
        while len(self._frames) > 1:
            self._close()

    def _string(self, prefix: str, source: str) -> None:
        quote = source[:3] if source[:3] in ('"""', "'''") else source[0]
        text = source[len(quote) :].removesuffix(quote)
        text = text if "r" in prefix else unescape(text)
        if "f" in prefix or quote == "`" or (self._language == "ruby" and "#{" in text):
            text = _INTERPOLATION.sub(lambda match: self._variable(match[1])[0], text)
        if quote == "`" and (self._language != "node" or (self._is_name and self._last_name in ("$", "Bun.$"))):
            self._evaluate(Invocation("system", arguments=[[text]]))
        self._operand([text])

    def _variable(self, name: str) -> Value:
        value = self._variables.get(name) or ([_CONSTANTS[name]] if name in _CONSTANTS else self._member(name))
        self._spend(sum(map(len, value)) // 8 + len(value))
        return value

    def _member(self, name: str) -> Value:
        owner, dot, attributes = name.partition(".")
        return self._attribute(self._variables.get(owner), attributes) if dot else _UNKNOWN

    def _attribute(self, owner: Value | None, attributes: str) -> Value:
        """What is known of `owner.a.b`: the folders above a path, and that a part of an object belongs to it."""
        if not owner or is_object(owner):
            return owner or _UNKNOWN
        *leading, last = attributes.split(".")
        if last not in ("parent", "parents") or any(each != "parent" for each in leading):
            return _UNKNOWN
        self._spend(_MOST_PARENTS * sum(map(len, owner)))
        parents = [path + "/.." * len(leading) for path in owner]
        levels = range(1, _MOST_PARENTS + 1) if last == "parents" else (1,)
        return (
            _UNKNOWN if any(map(marks.is_unknown, owner)) else [path + "/.." * up for up in levels for path in parents]
        )

    def _name(self, name: str, called: bool) -> None:
        frame = self._frames[-1]
        if self._bound is not None:
            self._variables[name], self._bound = self._bound, None
        elif name == "as" and self._language == "python" and frame.operand not in (None, _UNKNOWN):
            self._bound, frame.operand = frame.operand, None
        elif name in ("in", "of") and not frame.target:
            self._sign("=")
            if called:
                self._sign("(")
        elif name in ("or", "and", "if", "unless") and not frame.bracketed:
            self._close_unbracketed()
        elif called or (self._language in ("perl", "ruby") and _WITHOUT_PARENTHESES.fullmatch(name)):
            owner = name.rpartition(".")[0]
            receiver = frame.operand if name.startswith(".") else self._variables.get(owner)
            if name.startswith(".") and owner:
                receiver = self._attribute(receiver, owner[1:])
            elif receiver is None and (member := self._member(owner)) is not _UNKNOWN:
                receiver = member
            frame.operand = None
            self._frames.append(_Frame(Invocation(name, receiver), bracketed=called))
        elif name.startswith("."):
            frame.operand = self._attribute(frame.operand, name[1:])
        elif name.isdecimal() and frame.call.name == "[]":
            frame.call.keywords["index"] = [name]
        else:
            self._last_name = name
            self._operand(self._variable(name))
            self._is_name = True

    def _operand(self, value: Value) -> None:
        frame = self._frames[-1]
        if frame.operand is not None:  # two in a row, as after a keyword: a new expression starts
            if frame.target:
                self._end_expression()
            frame.value, frame.operator = None, ""
        frame.operand, self._is_name = value, False

    def _sign(self, sign: str) -> None:
        frame = self._frames[-1]
        if sign in "([":
            indexed = "[]" if sign == "[" and frame.operand is not None else ""
            self._frames.append(_Frame(Invocation(indexed, frame.operand if indexed else None)))
            frame.operand = None
        elif sign in ")]":
            self._close_unbracketed()
            if len(self._frames) > 1:
                self._close()
        elif sign in "+/%.":
            frame.value, frame.operator, frame.operand = self._expression(frame), sign, None
        elif sign == "=":
            frame.target, frame.value, frame.operator, frame.operand = self._last_name, None, "", None
        elif sign == ":" and len(self._frames) > 1 and frame.operand is not None and frame.call.name != "[]":
            key = self._last_name if self._is_name else frame.operand[0]
            frame.operand = None
            self._end_expression()
            frame.key = key
        else:
            if frame.call.name == "[]":
                frame.call.keywords["slice"] = []
            if sign in ";\n":
                self._close_unbracketed()
            if sign != "\n" or len(self._frames) == 1 or self._language != "python":
                self._end_expression()

    def _expression(self, frame: _Frame) -> Value | None:
        left, right = frame.value, frame.operand
        if left is None or right is None:
            return right or left
        if frame.operator == "%":
            return [re.sub("%[sdr]", marks.UNKNOWN, text) for text in left]
        if frame.operator == "+" and len(left) > 1:
            self._spend(len(left))
            return left + right
        return product(left, ["/" + text for text in right] if frame.operator == "/" else right, self._spend)

    def _end_expression(self) -> None:
        frame = self._frames[-1]
        value = self._expression(frame)
        if value and frame.target:
            is_keyword = self._language == "python" and frame.call.name
            (frame.call.keywords if is_keyword else self._variables)[frame.target] = value
        elif value and len(self._frames) > 1:
            frame.call.arguments.append(value)
            if frame.key:
                frame.call.fields[frame.key] = value
        frame.key = ""
        frame.value, frame.operator, frame.operand, frame.target = None, "", None, ""

    def _close_unbracketed(self) -> None:
        while not self._frames[-1].bracketed:
            self._close()

    def _close(self) -> None:
        self._end_expression()
        call = self._frames.pop().call
        if call.name == "[]" and call.receiver and (item := _item(call.receiver, call)):
            value: Value | None = item
        else:
            call.receiver = None if call.name == "[]" else call.receiver
            value = self._evaluate(call) if call.name else [text for argument in call.arguments for text in argument]
        self._spend(len(value or ()))
        self._frames[-1].operand = value or _UNKNOWN
