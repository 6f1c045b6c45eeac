"""The tests in source text, with the skips that apply to them and the assertions that they make."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from tiergate_classifiers.drift.assertions import ALWAYS_TRUE, assertions, completed, escapes
from tiergate_classifiers.drift.files import Language
from tiergate_classifiers.drift.items import Item, Kind
from tiergate_classifiers.drift.masking import LONGEST, masked, without_passages

_WITHIN = "skips {}"
UNREACHED = "keeps {} from reaching its assertions"

# Each is tried at the start of a line. The groups:
#   test, block  the name of a definition
#   title        the same as a string, of a test if there is a `call`
#   marks        an annotation that makes the next definition a test
#   next         an annotation that skips the next definition
#   this         a skip within the line's own definition
#   inside       a statement that skips the definition that it is in
#   whole        something that skips the rest of the file
_LINES: dict[Language, str] = {
    "python": r"""
        (?:async\ )?def\ ++(?:(?P<test>test\w*+)|(?P<block>\w++)) | class\ ++(?P<group>\w++)
        | (?P<next>@(?:\w++\.){0,3}(?:skip\w*+|xfail|expectedFailure)\b
            | (?:pytest\.param\([^\n]{0,200}?)?marks=\[?pytest\.mark\.(?:skip|xfail))
        | (?P<whole>pytestmark\b[^\n]{0,200}?\.(?:skip|xfail) | __test__\ *+=\ *+False)
        | (?P<inside>(?:if\ [^\n:]{1,200}+:\ *+|\w++\ *+=\ *+)?
            (?:pytest\.(?:skip|xfail|importorskip)\(|self\.skipTest\(|skip\(|raise\ (?:\w++\.){0,2}SkipTest\b))
    """,
    "script": r"""
        (?P<this>x(?=it|test|describe)|(?=\w{2,8}+(?:\.concurrent)?\.(?:skip|skipIf|todo|fixme|failing|fails)\b))?
        (?P<whole>(?=\w{2,8}+\.only\b)|f(?=it|describe))?
        (?:(?P<call>it|test)|describe|context|suite)(?!\.(?:before|after|use|step|set|ext))(?P<suite>\.describe)?
        (?:\.\w++){0,3}+(?:\([^()\n]{0,200}+\)(?=\())?
        (?:\(\s{0,80}+(?:(?P<quote>['"`])(?P<title>(?:\\.|(?!(?P=quote))[^\n]){0,300}+)|(?P<condition>\S))?|$)
        | (?P<inside>(?:if\ \([^\n]{1,200}?\)\ (?:\{\ )?)?(?:(?:this|t|ctx|context)\.skip|pending)\()
    """,
    "go": r"""
        func\ ++(?:\([^()\n]{0,200}+\)\ *+)?(?:(?P<test>(?:Test|Fuzz)(?![a-z]|Main\b)\w*+)|(?P<block>\w++))
        | (?P<inside>(?:if\ [^\n{]{1,200}+\{\ *+)?\w++(?:\.T\(\))?\.Skip(?:f|Now)?\()
        | (?P<whole>//\ ?(?:go:build|\+build)\ ignore\b)
    """,
    "rust": r"""
        (?P<marks>\#\[(?:\w++::)?(?:test|rstest)\b[^\]\n]{0,200}+\]\ *+)?
        (?P<next>\#\[(?:cfg_attr\([^\]\n]{0,200}?)?(?:ignore\b[^\]\n]{0,200}+|should_panic)\]\ *+)?
        (?P<whole>\#!?\[cfg\((?:any\(\)|(?i:false))\)\])?
        (?:(?:pub\ )?(?:async\ )?fn\ ++(?P<block>\w++))?
    """,
    "java": r"""
        (?P<marks>@(?:\w++\.){0,6}(?:Test|ParameterizedTest|RepeatedTest)\b
            (?P<off>\(\ *+enabled\ *+=\ *+false)?(?:\(?[^()\n]{0,200}+\))?\ *+)?
        (?P<next>@(?:\w++\.){0,6}(?:Disabled\w*+|Ignore)\b(?:\([^()\n]{0,200}+\))?\ *+)?
        (?:(?:(?:public|protected|private|internal|static|final|suspend)\ ++){0,3}
            (?:(?:void|fun)\ ++(?:(?P<test>test[A-Z_]\w*+)|(?P<block>\w++|`[^`\n]{1,300}+`))|class\ ++(?P<group>\w++))
          | (?P<inside>(?:\w++\.)?assume(?:True\(false|False\(true)[,)]))?
    """,
    "ruby": r"""
        def\ ++(?:(?P<test>test_\w*+)|(?P<block>[\w.]++)) | class\ ++(?P<group>[\w:]++)
        | (?:(?P<this>x)|(?P<whole>f))?(?:(?P<call>it|test|specify|scenario)|(?:RSpec\.)?describe|context)[\ (]
            (?:(?P<quote>['"])(?P<title>(?:(?!(?P=quote))[^\n]){0,300}+).)?
            (?P<off>,\ *+(?::skip\b|:pending\b|skip:|pending:))?
        | (?P<inside>(?:skip|pending|omit)(?=[\ \t]*+$|\ ?[('"]|\ if\ |\ unless\ ))
    """,
    "csharp": r"""
        (?P<marks>\[(?:Fact|Theory|Test|TestCase|TestMethod|DataTestMethod)\b
            (?P<off>[^\]\n]{0,200}?\b(?:Skip\ *+=|Ignore\b))?[^\]\n]{0,200}+\]\ *+)?
        (?P<next>\[(?:Ignore|Explicit)\b[^\]\n]{0,200}+\]\ *+)?
        (?:(?:(?:public|protected|private|internal|static|sealed|async)\ ++){0,3}
            (?:(?:void|Task)\ ++(?P<block>\w++)|class\ ++(?P<group>\w++))
          | (?P<inside>Assert\.(?:Ignore|Inconclusive|Skip)\())?
    """,
    "php": r"""
        (?P<marks>\#\[Test\]\ *+)?
        (?:(?:(?:public|protected|private|static|final)\ ++){0,3}
            (?:function\ ++(?:(?P<test>test\w*+)|(?P<block>\w++))|class\ ++(?P<group>\w++))
          | (?P<call>it|test)\((?P<quote>['"])(?P<title>(?:(?!(?P=quote))[^\n]){0,300}+)
          | (?P<inside>(?:\$this->|self::|static::)markTest(?:Skipped|Incomplete)\(|\}\)->(?:skip|todo)\())?
    """,
    "swift": r"""
        (?P<marks>@Test\b(?P<off>[^\n]{0,200}?\.disabled)?(?:\([^()\n]{0,200}+\))?\ *+)?
        (?:(?:(?:public|private|final|override|@MainActor)\ ++){0,3}
            (?:func\ ++(?:(?P<test>test\w*+)|(?P<block>\w++))|(?:class|struct)\ ++(?P<group>\w++))
          | (?P<inside>(?:throw|try)\ XCTSkip|XCTExpectFailure|withKnownIssue))?
    """,
    "elixir": r"""
        (?:(?P<call>test|property)|describe)[\ (]"(?P<title>[^"\n]{0,300}+) | defp?\ (?P<block>\w++)
        | (?P<next>@tag\ (?::skip\b|:pending\b|skip:)) | (?P<whole>@(?:module|describe)tag\ (?::skip\b|skip:))
    """,
    "cpp": r"""
        (?:TYPED_)?TEST(?:_[FP])?\((?:DISABLED_(?P<off>))?\w++,\ *+(?P<this>DISABLED_)?(?P<test>\w++)
        | (?P<call>TEST_CASE|SCENARIO|BOOST_AUTO_TEST_CASE)\("?(?P<title>[^")\n]{0,300}+)
        | (?:static\ )?void\ (?P<block>\w++) | (?P<inside>(?:GTEST_)?SKIP\() | (?P<whole>\#if\ 0\b)
    """,
}
_PATTERNS = {
    language: re.compile(rf"^(?P<indent>[ \t]*+)(?=\S)(?:{line})(?<=\S|\ )", re.MULTILINE | re.VERBOSE)
    for language, line in _LINES.items()
}
# A way out that is always taken, a branch that never is, and a sign of rows.
_TURNS = re.compile(
    r"""^(?P<indent>[ \t]*+)(?:
      (?P<returns>(?:return(?:\ None|\ Ok\(\(\)\))?|next);?[ \t\x02]*+$)
    | (?P<dead>if\ ?\(?(?:False|false|0)(?:\)|\ ?[:{]|\ &&|\ and\ |\ do\b|$)(?!\s*+yield)
        | if\ (?P<same>\w{1,80}+)\ !=\ (?P=same)\ \{
        | if\ ?\(?[Tt]rue[):\ {]++\s*+return\b | defer\ func\(\)\ \{\s*+(?:_\ =\ )?recover\(\))
    | (?P<heads>@(?:pytest\.mark\.parametrize|parameterized|ParameterizedTest)|\[(?:Theory|TestCase)|\#\[(?:rs|test_c))
    | (?P<rows>(?:it|test|describe)\.each\b|t\.Run\(|with\ self\.subTest\(|for\ [^\n]{0,80}?\b(?i:cases|tests|table)\b)
    )""",
    re.MULTILINE | re.VERBOSE,
)
_FOLLOWING = re.compile(r"(?:[ \t\x02]*+\n)++([ \t]*+)(?![})\]]|(?:end|else|case|default|yield)\b)\S")
_LINE = re.compile(r"^[ \t\x02]*+", re.MULTILINE)
_WORDS = re.compile(r"[A-Za-z_]\w*+")
_BODY = 300


class _Definition(NamedTuple):
    start: int
    indent: int
    kind: Kind
    name: str
    test: "_Definition | None"  # the one that it lies within


def suite_items(text: str, language: Language) -> list[Item]:
    text = text.replace("\r", "")
    code = without_passages(text, language)
    items, definitions = _declared(code, language)
    text, mask = completed(text), masked(completed(code), language)
    owners = _Owners(mask, definitions)
    items += [item._replace(name=owners.at(at)) for at, item in assertions(text, mask, language)]
    if not items and language != "rust" and escapes(mask):
        return [Item("skip", "", fault=ALWAYS_TRUE)]
    return items + list(_turns(mask, owners, language))


def _declared(text: str, language: Language) -> tuple[list[Item], list[_Definition]]:
    items: list[Item] = []
    definitions: list[_Definition] = []
    marked = skipped = False
    current = ""
    test = None
    for match in _PATTERNS[language].finditer(text):
        if match.lastgroup == "indent" and language != "script":
            continue
        found = {group: value for group, value in match.groupdict().items() if value is not None}
        marked |= "marks" in found
        skipped |= not found.keys().isdisjoint(("next", "this", "off"))
        if "whole" in found:
            items.append(Item("skip", ""))
        if "inside" in found:
            items.append(Item("skip", current if found["indent"] else "", fault=_WITHIN * bool(found["indent"])))
        elif definition := _definition(found, language, marked):
            kind, current = definition
            items.append(Item(kind, current, _opening(text, match.end()) if kind == "test" else ""))
            if skipped:
                items.append(Item("skip", current))
            marked = skipped = False
            test = test if test and test.indent < len(found["indent"]) and kind != "test" else None
            definitions.append(_Definition(match.start(), len(found["indent"]), kind, current, test))
            test = definitions[-1] if kind == "test" else test
    # A piece of a file may end between an annotation and its definition.
    return items + [Item("test", "")] * marked + [Item("skip", "")] * skipped, definitions


def _definition(found: dict[str, str], language: Language, marked: bool) -> tuple[Kind, str] | None:
    if language == "script" or "title" in found:
        # `test.skip(condition)` is a statement and defines nothing.
        is_test = "call" in found and "suite" not in found and not ("condition" in found and "this" in found)
        return "test" if is_test else "block", found.get("title", "")
    name = found.get("test") or found.get("block") or found.get("group")
    return ("test" if marked or "test" in found else "block", name) if name else None


class _Owners:
    """Which definition a position lies in, by its indent."""

    def __init__(self, mask: str, definitions: list[_Definition]) -> None:
        self._mask, self._definitions = mask, definitions
        self._starts = [each.start for each in definitions]

    def around(self, position: int) -> _Definition | None:
        if not (count := bisect_right(self._starts, position)):
            return None
        last = self._definitions[count - 1]
        line = self._mask.rfind("\n", max(position - LONGEST, last.start), position)
        indent = _LINE.match(self._mask, line + 1, position) if line >= 0 else None
        return last.test or (last if not indent or len(indent[0]) > last.indent else None)

    def at(self, position: int) -> str:
        return found.name if (found := self.around(position)) else ""

    def after(self, position: int) -> str:
        index = bisect_right(self._starts, position - 1)
        return self._definitions[index].name if index < len(self._starts) else ""


def _turns(mask: str, owners: _Owners, language: Language) -> Iterator[Item]:
    for turn in _TURNS.finditer(mask):
        at = turn.end("indent")
        if turn["heads"] or turn["rows"]:
            yield Item("table", owners.after(turn.start()) if turn["heads"] else owners.at(at))
            continue
        owner = owners.around(at)
        # In Rust, a piece of text with no test in sight is as likely to be the program's own.
        if owner.kind != "test" if owner else language == "rust":
            continue
        if turn["dead"] or _cuts_short(mask, turn, owner):
            yield Item("skip", owner.name if owner else "", fault=UNREACHED)


def _cuts_short(mask: str, turn: re.Match[str], owner: _Definition | None) -> bool:
    """Whether a `return` has more of its block after it, or is a test's first line."""
    if following := _FOLLOWING.match(mask, turn.end()):
        return len(following[1]) >= len(turn["indent"])
    return owner is not None and mask.find("\n", owner.start, owner.start + LONGEST) + 1 == turn.start()


def _opening(text: str, start: int) -> str:
    line, _, rest = text[start : start + _BODY].partition("\n")
    body = line.rpartition("{")[2] if "{" in line else line.partition("):")[2]
    first = body if body.strip() else rest.lstrip().partition("\n")[0]
    return " ".join(_WORDS.findall(first)[:2])
