"""What a text filter lets through of `NAME=value` lines. What is not recognised lets values through."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import Literal, NamedTuple

from tiergate_classifiers.calls.shell.arguments import Arguments

_LONGEST_SCRIPT = 400


class Passed(NamedTuple):
    what: Literal["nothing", "names", "lines", "values"]  # `lines` are whole, so they can be loaded or cut further
    name: str = ""  # if only one variable's line gets through


_NOTHING, _NAMES, _LINES, _VALUES = Passed("nothing"), Passed("names"), Passed("lines"), Passed("values")

_SPACE = r"(?: |\\s|\\t|\[\[:(?:space|blank):\]\]|\[ \\t\])"
_CLASS = r"\[(?:\[:(?:alnum|alpha|upper|lower|digit|space|blank):\]|[A-Z]-[A-Z]|[a-z]-[a-z]|\d-\d|\\[ws]|[\w .#])+-?\]"
_NOT_EQUALS = r"\[\^(?=[^\]]*=|\[:\w+:\][^\]]*=|[^\]]*:\][^\]]*=)(?:\[:\w+:\]|[^\]])+\]"
# A pattern that cannot match an equals sign.
_NAME_PATTERN = rf"(?:{_CLASS}|{_NOT_EQUALS}|\(\?:|\\[wsbK]|\{{[\d,]+\}}|[\w #()|*+?^-])*+"
_NAME_MATCH = re.compile(rf"(?:\^\[\^#\]|(?=\(?\^|\(?[A-Z_]{{3}})){_NAME_PATTERN}(?:=\)?|(?<=\(\?)==\))?")
_ONE_NAME = re.compile(rf"\^?(?:{_SPACE}\*)?(?:\(export{_SPACE}\+?\)\?|export )?([A-Za-z_]\w{{2,}}+)(?![|*?+{{])[^|]*")
_GROUP = re.compile(r"\([^()]*\)")
_BASIC = re.compile(r"\[\^?(?:\[:\w+:\]|[^\]])+\]|\\.|[(){}+?|]")

_SED = re.compile(
    r"[\s;]*(?P<address>/(?:\\.|[^/\\])*+/!?|[\d,$]+)? *"
    r"(?:s(?P<mark>[^\w\s\\])(?P<old>(?:\\.|(?!(?P=mark))[^\\])*+)(?P=mark)(?P<new>(?:\\.|(?!(?P=mark))[^\\])*+)"
    r"(?P=mark)(?P<flags>[gpI]*)|(?P<verb>[dpq]))[\s;]*"
)
_MASK = re.compile(rf"(?P<name>(?:\^\[\^#\])?{_NAME_PATTERN})=\)?{_SPACE}?\*?(?:\.?\.[*+]|(?P<group>\(\.[*+]\)))\$?")
_ANY_NAME = re.compile(r"\A[\^(]*\Z|\[\^|\\w|A-Z|:al|:upper")
_TRIM = re.compile(rf"""(?:{_SPACE}|#\.\*|\\r|export|\\?["']|[\^$*+#])+""")
_PADDING = re.compile(r"(?:export )?")

_AWK_RULES = re.compile(r"(?:[^{};\n]*+\{(?:[^{}]|\{[^{}]*+\})*+\}[\s;]*+)++")
_AWK_SEPARATOR = re.compile(r'\s*BEGIN ?\{ ?FS ?= ?"=";? ?\}')
_AWK_STRING = re.compile(r'"(?:\\.|[^"\\])*"')
_AWK_PATTERN = re.compile(r"(?:\A|(?<=[!~&|(},]))\s*/((?:\\.|[^/\\])*)/")
_AWK_TEST = re.compile(r"length ?\(\$\d\)|\$\d ?(?:[=!]=|!?~|\?)|if ?\(!?\$\d\)|\$1(?!\d)")
_AWK_LEAK = re.compile(r"\$|\b(?:getline|ENVIRON|[FR]S|split|match|system)\b|\bprint ?(?:\(\))?\s*(?:[;}>|\n]|else)")
_AWK_NAME = re.compile(r'\s*(?:/\^?(\w+)=?/|\$1 ?== ?"(\w+)")\s*\{[^{}]*\}\s*')


def passed(program: str, args: Arguments, words: list[str], narrowed: bool) -> Passed:
    """`narrowed` says that the input is one variable's line."""
    if sum(map(len, words[1:])) > 20 * _LONGEST_SCRIPT:
        return _VALUES
    return FILTERS[program](args, words, narrowed)


def _extended(pattern: str, is_extended: bool) -> str:
    """Rewrite a basic regular expression, where a backslash gives these signs their meaning."""

    def swap(match: re.Match[str]) -> str:
        text = match[0]
        return f"\\{text}" if len(text) == 1 else text[1] if text[0] == "\\" and text[1] in "(){}+?|" else text

    return pattern if is_extended else _BASIC.sub(swap, pattern)


def _one_name(pattern: str) -> str:
    return match[1] if (match := _ONE_NAME.fullmatch(pattern.replace("(?<=", "").lstrip("("))) else ""


def _is_name(pattern: str) -> bool:
    """Outside a group, each alternative starts anew, and so could start inside a value."""
    if not _NAME_MATCH.fullmatch(pattern):
        return False
    flat = _GROUP.sub("_", pattern) if pattern.startswith("^") else pattern
    return all(_NAME_MATCH.match(each) for each in flat.split("|"))


def _patterns(args: Arguments, words: list[str]) -> list[str]:
    given = [after for before, after in pairwise(words) if before in ("-e", "--regexp")]
    return given or args.operands[:1]


def _grep(args: Arguments, words: list[str], narrowed: bool) -> Passed:
    quiet = ("-q", "--quiet", "--silent", "-c", "--count", "-l", "--files-with-matches", "--files-without-match")
    is_grep = words[0].endswith("grep")
    if args.has(*quiet) or (is_grep and args.has("-L")):
        return _NOTHING
    if args.has("-f", "--file", "--replace", "--passthru", "--json", "-z") or (args.has("-r") and not is_grep):
        return _VALUES
    is_extended = words[0].endswith(("egrep", "rg", "ag")) or args.has("-E", "-P", "--extended-regexp", "--perl-regexp")
    patterns = [_extended(each[:_LONGEST_SCRIPT], is_extended) for each in _patterns(args, words)]
    plain = len(args.of("text")) == len(patterns) + args.has("-m", "--max-count")
    around = any(flag[1:].isdecimal() for flag in args.flags)
    exact = plain and not around and not args.has("-v", "--invert-match") and max(map(len, words)) < _LONGEST_SCRIPT
    name = _one_name(patterns[0]) if exact and len(patterns) == 1 else ""
    if not args.has("-o", "--only-matching"):
        return Passed("lines", name)
    return _NAMES if exact and patterns and all(map(_is_name, patterns)) else Passed("values", name)


def _splits_at_equals(args: Arguments, words: list[str], short: str, long: str) -> bool:
    """The table's parser takes the sign in `-d=` for the one between an option and its value."""
    return f"{short}=" in words or (args.has(f"{short}==", f"{long}==") and f"{short}==" not in words)


def _cut(args: Arguments, words: list[str], narrowed: bool) -> Passed:
    first = (
        _splits_at_equals(args, words, "-d", "--delimiter")
        and args.has("-f=1", "--fields=1")
        and len(args.of("text")) == 2
    )
    return _NAMES if first and not any(flag.startswith("--c") for flag in args.flags) else _VALUES


def _sed(args: Arguments, words: list[str], narrowed: bool) -> Passed:
    script, at, name = "\n".join(args.of("setting")), 0, ""
    quiet, is_extended = args.has("-n", "--quiet", "--silent"), args.has("-E", "-r", "--regexp-extended")
    if len(script) > _LONGEST_SCRIPT or args.has("-f", "--file", "--debug"):
        return _VALUES
    while at < len(script):
        if not (command := _SED.match(script, at)):
            return _VALUES
        first, at, address = at == 0, command.end(), command["address"] or ""
        old = _extended(command["old"] or "", is_extended)
        prints = "p" in (command["flags"] or command["verb"] or "")
        if quiet and prints and first and at == len(script) and not address.endswith("!"):
            name = _one_name(address[1:-1] or old)
        if command["verb"]:
            if prints and at < len(script):
                return _VALUES
        elif _masks(old, command["new"], every=not (narrowed or (quiet and prints and at == len(script)))):
            if not address or (quiet and at == len(script)) or address in ("/=/", "/^#/!", "/^[^#]/"):
                return _NAMES
            return _VALUES
        elif prints or not (_TRIM.fullmatch(old) and _PADDING.fullmatch(command["new"])):
            return Passed("values", name)
    return Passed("lines", name)


def _masks(old: str, new: str, *, every: bool) -> bool:
    """Whether the substitution takes away the value: of `every` variable, or else of those that it matches."""
    mask = _MASK.fullmatch(old)
    if not mask or re.search(r"&|\\0", new) or "|" in _GROUP.sub("", mask["name"] + ")"):
        return False
    if old.count("(") != old.count(")") or (mask["group"] and f"\\{old.count('(')}" in new):
        return False
    return not every or _ANY_NAME.search(mask["name"]) is not None


def _awk(args: Arguments, words: list[str], narrowed: bool) -> Passed:
    program = "\n".join(args.of("setting"))
    if len(program) > _LONGEST_SCRIPT:
        return _VALUES
    separator = _AWK_SEPARATOR.match(program)
    bare = _AWK_PATTERN.sub(" 1", _AWK_STRING.sub('""', program[separator.end() if separator else 0 :]))
    by_option = _splits_at_equals(args, words, "-F", "--field-separator") and len(args.of("text")) == 1
    if (separator or by_option) and _AWK_RULES.fullmatch(bare) and not _AWK_LEAK.search(_AWK_TEST.sub("x", bare)):
        return _NAMES
    one = _AWK_NAME.fullmatch(program)
    return Passed("values", one[1] or one[2] if one else "")


def _perl(args: Arguments, words: list[str], narrowed: bool) -> Passed:
    code = args.of("code")
    command = _SED.fullmatch(code[0]) if len(code) == 1 and len(code[0]) < _LONGEST_SCRIPT else None
    plain = command and command["old"] and not re.search(r"[$@]", command["new"].replace("$1", ""))
    return (
        _NAMES
        if command and plain and _masks(command["old"], command["new"].replace("$", "\\"), every=True)
        else _VALUES
    )


def _tr(args: Arguments, words: list[str], narrowed: bool) -> Passed:
    plain = all(re.fullmatch(r"""(?:\\[nr0]|\\000|[ "'\n])+""", each) for each in args.operands)
    return _LINES if plain and args.flags <= {"-d"} else _VALUES


def _part(args: Arguments, words: list[str], narrowed: bool) -> Passed:
    return _VALUES if args.has("-c", "--bytes") else _LINES


def _compare(args: Arguments, words: list[str], narrowed: bool) -> Passed:
    return _NOTHING if args.has("-q", "--brief") or (words[0] == "cmp" and args.flags <= {"-s"}) else _VALUES


def _always(result: Passed) -> Callable[[Arguments, list[str], bool], Passed]:
    return lambda args, words, narrowed: result


# Programs that put what they read nowhere but in their output, or in files that the table shows.
FILTERS = {
    name: read
    for names, read in {
        "grep egrep fgrep ggrep rg": _grep,
        "cut": _cut,
        "sed gsed": _sed,
        "awk gawk mawk nawk": _awk,
        "perl": _perl,
        "tr": _tr,
        "head tail": _part,
        "diff cmp": _compare,
        "cat tac sort uniq": _always(_LINES),
        "wc file md5 md5sum sha1sum sha256sum sha512sum shasum cksum": _always(_NOTHING),
        "base64 jq yq rev paste tee sd": _always(_VALUES),
    }.items()
    for name in names.split()
}
