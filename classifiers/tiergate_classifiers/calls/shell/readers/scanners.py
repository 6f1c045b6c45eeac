"""Scanners and other tools that test a host, which is restricted work."""

from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.roles import apply
from tiergate_classifiers.calls.targets import assets_of, restrict


def scanner(call: Call, args: Arguments) -> str:
    assets = [
        each
        for word in args.of("asset")
        for each in (["*"] if marks.is_unknown(word) else assets_of(marks.shown(word)))
    ]
    if assets or args.of("read"):
        restrict(call.report.facts, call.detail, assets + ["*"] * bool(args.of("read")))
    return apply(call, args)
