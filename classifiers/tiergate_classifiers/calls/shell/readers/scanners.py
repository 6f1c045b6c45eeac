"""Scanners and other tools that test a host. A word in doubt counts as a target, so that none is hidden."""

import re
from itertools import islice

from tiergate_classifiers.calls.assets import LOOPBACK
from tiergate_classifiers.calls.hosts import UNKNOWN
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments, parse_arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.files import name_of
from tiergate_classifiers.calls.shell.roles import apply
from tiergate_classifiers.calls.shell.table import Program
from tiergate_classifiers.calls.targets import MOST_ASSETS, assets_of, is_address, names_host, restrict

_TARGET_ROLES = ("asset", "asset_file", "any_asset")
_ASKS = frozenset(["-h", "-hh", "-help", "--help", "-V", "-version", "--version", "help", "version"])
_PORTS = re.compile(r"[1-9]\d{0,4}(?:[,-]\d{1,5})*")
_UNKNOWN = str.maketrans(marks.UNKNOWN + marks.DOWNLOAD + marks.FILE, "$$$")


def scanner(call: Call, args: Arguments) -> str:
    words = [call.words[0], *(each for word in call.words[1:] for each in _respelt(word, args.program))]
    if words != call.words and (entry := call.runner.entry(name_of(words[0]))):
        args = parse_arguments(entry, words)
    program = args.program
    found = (asset for role, word in args.values for asset in _targets(call, role, word))
    assets = list(islice(found, MOST_ASSETS + 1))
    if program.input == "asset" and call.stdin:
        assets += assets_in(call.stdin)
    settings = [*(flag for flag in args.flags if "=" not in flag), *args.of("setting")]
    if any(wider in setting for setting in settings for wider in program.widens):
        assets.append(UNKNOWN)
    only_asks = len(words) == 1 or program.idle or words[1] in _ASKS or words[-1] in _ASKS
    if assets or not only_asks or (len(words) == 1 and program.input == "any_asset"):
        record_scan(call, assets)
    return apply(call, args)


def assets_in(word: str) -> list[str]:
    return assets_of(marks.shown(word.translate(_UNKNOWN)))


def record_scan(call: Call, assets: list[str]) -> None:
    call.report.spend(400 * len(assets))
    if call.remote:  # another machine's loopback is not the one that a grant names
        assets = [UNKNOWN if asset == LOOPBACK else asset for asset in assets]
    if call.report.is_new(("scan", call.detail, *assets)):
        restrict(call.report.facts, call.detail, assets)


def _targets(call: Call, role: str, word: str) -> list[str]:
    shown = marks.shown(word)
    match role:
        case "asset":
            # Ports can only be the value of an option that the table lacks.
            return [] if _PORTS.fullmatch(word) else assets_in(word)
        case "login":
            return assets_in(word.rpartition("@")[2] if "@" in word else word.partition("/")[0])
        case "asset_file":
            return assets_in(call.stdin) if word == "-" and call.stdin else [UNKNOWN]
        case "any_asset":
            return [UNKNOWN]
        case "path":
            return assets_in(word) if names_host(shown) or marks.is_unknown(word[:1]) else []
        case "text":
            return assets_in(word) if is_address(shown) else []
        case _:
            return []


def _respelt(word: str, program: Program) -> list[str]:
    """An option as the table spells it: tools take one dash or two, a prefix, or a value with no space before it."""
    name, equals, value = word.partition("=")
    options = program.options
    if not name.startswith("-") or not name.strip("-") or name in options or name in program.flags:
        return [word]
    is_long = name.startswith("--") or not program.clusters
    bare = name.lstrip("-")
    for spelling in (f"-{bare}", f"--{bare}") if is_long else ():
        if spelling in options or spelling in program.flags:
            return [spelling + equals + value]
    # Only towards options that give targets, since a wrong guess at another would swallow the next word.
    for option in (option for option, role in options.items() if role in _TARGET_ROLES):
        if is_long and len(bare) > 2 and option.lstrip("-").startswith(bare):
            return [option + equals + value]
        attached = word.removeprefix(option)
        if not program.clusters and attached != word and (option[2:].isupper() or names_host(attached)):
            return [option, attached]
    # The general parser drops the word after these, which here may be a target.
    return [] if word in ("--exclude", "--ignore") else [word]
