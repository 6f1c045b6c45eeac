"""Brace expansion."""

import re
from collections.abc import Callable

from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.syntax import MAX_DEPTH, TooDeepError

_BRACE = re.compile(f"([{marks.OPEN}{marks.COMMA}{marks.CLOSE}])")
_NUMBERS = re.compile(r"(-?\d{1,18})\.\.(-?\d{1,18})(\.\.-?\d+)?")
_LETTERS = re.compile(r"([A-Za-z])\.\.([A-Za-z])(\.\.-?\d+)?")
_MAX_RANGE = 12

Spend = Callable[[int], None]


def expand_braces(text: str, spend: Spend) -> list[str]:
    if marks.OPEN not in text:
        return [text.replace(marks.COMMA, ",").replace(marks.CLOSE, "}")]
    # One entry for each open brace: the words before it, and its choices so far.
    stack: list[tuple[list[str], list[list[str]]]] = []
    words = [""]
    for token in _BRACE.split(text):
        if token == marks.OPEN:
            stack.append((words, []))
            words = [""]
            if len(stack) > MAX_DEPTH:
                raise TooDeepError
        elif token == marks.COMMA and stack:
            stack[-1][1].append(words)
            words = [""]
        elif token == marks.CLOSE and stack:
            before, choices = stack.pop()
            inside = [word for choice in (*choices, words) for word in choice] if choices else _range(words)
            words = product(before, inside, spend)
        elif token:
            words = product(words, [{marks.COMMA: ",", marks.CLOSE: "}"}.get(token, token)], spend)
    for before, choices in reversed(stack):
        opened = product(before, ["{"], spend)
        for choice in choices:
            opened = product(opened, [word + "," for word in choice], spend)
        words = product(opened, words, spend)
    return words


def product(heads: list[str], tails: list[str] | tuple[str, ...], spend: Spend) -> list[str]:
    spend(len(tails) * sum(map(len, heads)) // 16 + len(heads) * (sum(map(len, tails)) + 4 * len(tails)))
    return [head + tail for head in heads for tail in tails]


def _range(words: list[str]) -> list[str]:
    if match := _NUMBERS.fullmatch(words[0]):
        low, high = sorted((int(match[1]), int(match[2])))
        padded = any(end.startswith("0") and end != "0" for end in match.group(1, 2))
        if high - low > _MAX_RANGE or padded:
            return [match[1], marks.STAR]
        return [str(number) for number in range(low, high + 1)]
    if match := _LETTERS.fullmatch(words[0]):
        low, high = sorted((ord(match[1]), ord(match[2])))
        return [chr(code) for code in range(low, high + 1)]
    return ["{" + word + "}" for word in words]
