"""Secrets with no format of their own, given away by what stands next to them.

A value never includes white space, a quote or a shell operator, even between quotes. Quotes prove nothing
(`eval PASSWORD="x; reboot"`), and a reviewer must see every command that they approve.
"""

import re
from collections.abc import Iterator

from tiergate_classifiers.secrets.names import ENDINGS, is_placeholder, kind_named
from tiergate_classifiers.secrets.rules import Find, Match, Rule

URL_KIND = "url_credentials"

_STOP = r"""\x00-\x20"'`;&|<>(){}\\"""
_VALUE = rf"[^{_STOP}]+"
_BARE_VALUE = rf"[^{_STOP},]+"
_QUOTE = r"""["']?"""
# Not after an option, as in "find -name mysql -print".
_PROGRAM = r"""(?:^|[\n;&|("'`] *|(?:^|\s)[^\s-]\S* +|bin/)"""
_GAP = r"(?:[ \t]|\\\n)"
_ARGUMENTS = rf"(?:{_GAP}+[^\x00-\x20;&|]+)*?{_GAP}*"

# What a command expands, and where it reaches, stay visible too.
_EXPANSION = re.compile(rb"\$(?:[A-Z_]{2}|[A-Z_]?\Z)")
_HOST = re.compile(rb"@[\w-]+(?:\.\w|[:/])")
_PLACE = re.compile(rb"\A(?:\.?/|~/)[a-z_.-]+(?:/|\Z)|\.\./|://")
_IDENTIFIER = re.compile(rb"[A-Za-z_]+|[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+")
_SUBSCRIPT = re.compile(rb"[A-Za-z_][\w.]*\[")
_PROSE = re.compile(rb"[A-Za-z_.:*/\[\]-]+|[0-9]{1,3}")
_SECRET_WORD = re.compile(rb"(?i)[a-z_.]*(?:pass(?:word|wd)?|pwd|token|secret|key)")
_SCHEMES = (b"bearer", b"basic", b"token", b"digest")


def _value(match: Match, group: int, kind: str) -> Iterator[Find]:
    """Yield the group up to a shell expansion or a host, unless it is a placeholder, a path or a URL."""
    start, value = match.start(group), match.group(group)
    if is_placeholder(value.decode(errors="replace")) or _PLACE.search(value):
        return
    if expansion := _EXPANSION.search(value):
        value = value[: expansion.start()]
    if kind != URL_KIND and (host := _HOST.search(value)):
        value = value[: host.start()]
    if value:
        yield Find(start, start + len(value), kind)


def _is_code_or_prose(name: bytes, sign: bytes, value: bytes, following: bytes) -> bool:
    """Judge an unquoted value."""
    is_call = following == b"(" and not value.endswith(b"$")
    if is_call or value.startswith((b"=", b":", b"$", b"[")) or _SUBSCRIPT.match(value):
        return True
    if sign != b"=":
        # To a shell, the word after "NAME= " is a command.
        return sign.startswith(b"= ") or bool(_PROSE.fullmatch(value) or _IDENTIFIER.fullmatch(value))
    if name.isupper() or not _IDENTIFIER.fullmatch(value):
        return False
    return following in (b",", b")") or bool(_SECRET_WORD.fullmatch(value))


def _assignment(match: Match) -> Iterator[Find]:
    name, sign, quoted, bare = match.groups()
    kind = kind_named(name.decode())
    is_host = sign == b":" and match.string.endswith(b"//", 0, match.start())
    if kind is None or is_host or (quoted or bare).lower() in _SCHEMES:
        return
    if quoted:
        if not sign.startswith(b"= "):
            yield from _value(match, 3, kind)
    elif not _is_code_or_prose(name, sign, bare, match.string[match.end() : match.end() + 1]):
        yield from _value(match, 4, kind)


def _option(match: Match) -> Iterator[Find]:
    name, value = match.groups()
    kind = kind_named(name.decode())
    # Usage text writes "--password PASSWORD", and "--no-password" takes no value.
    if kind and not (name.startswith(b"no-") or value.startswith(b"-") or _SECRET_WORD.fullmatch(value)):
        yield from _value(match, 2, kind)


def _password(match: Match) -> Iterator[Find]:
    return _value(match, 1, "password")


def _credential(match: Match) -> Iterator[Find]:
    return _value(match, 1, "credential")


def _url(match: Match) -> Iterator[Find]:
    password, rest = match.groups()
    if rest and password.isdigit():
        return  # a port
    # Documentation writes "user:password@host": hide it, but refuse nothing for it.
    yield from _value(match, 1, "password" if _SECRET_WORD.fullmatch(password) else URL_KIND)


RULES = (
    # "/", "?" and "#" end the authority, so hiding one would disguise the host.
    Rule(rf"://[^{_STOP}/?#:\[]*:([^{_STOP}/?#]+)([;&|(){{}}][^\x00-\x20\"'/@]*)?@", _url),
    Rule(
        rf"([\w.-]*{ENDINGS})(?:[\"']\]?)?([ \t]*(?::=|=>|=|:)[ \t]*)(?:[bru]?[\"']({_VALUE})|({_BARE_VALUE}))",
        _assignment,
    ),
    Rule(rf"--([\w-]*{ENDINGS})[ \t]+{_QUOTE}({_VALUE})", _option),
    Rule(rf"(?i)authorization{_QUOTE}[ \t]*(?::[ \t]*|=| = ){_QUOTE}(?:bearer|basic|token) +({_VALUE})", _credential),
    Rule(r"\bBearer ([\w.~+/-]*[0-9][\w.~+/-]{8,}=*)", _credential),
    Rule(r"(?i)[?&](?:key|sig|signature|x-amz-signature|x-goog-signature|auth)=([\w.~%+/=-]{16,})", _credential),
    # The password needs a character that "docker -u 1000:1000" and "date -u +%H:%M" would not have there.
    Rule(rf"(?:^|\s)(?:-u ?|--(?:proxy-)?user[ =]){_QUOTE}\w[\w.@-]*:([0-9]*[^{_STOP}0-9/][^{_STOP}]*)", _password),
    Rule(rf"{_PROGRAM}(?:mysql|mysqldump|mysqladmin|mariadb){_ARGUMENTS} -p{_QUOTE}({_VALUE})", _password),
    Rule(rf"\b(?:sshpass|docker login{_ARGUMENTS}) -p ?{_QUOTE}({_VALUE})", _password),
    Rule(rf"(?i)\b(?:identified by|(?:with|encrypted|login) password) '({_VALUE})", _password),
)
