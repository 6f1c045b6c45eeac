"""Clients of GitHub, GitLab and their like."""

from dataclasses import replace

from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.roles import apply


def api(call: Call, args: Arguments) -> str:
    """A GraphQL query is sent with POST, but only a mutation changes anything."""
    fields = args.of("setting", "data")
    spelt_out = fields and not args.of("read") and not any("=@" in each or marks.is_unknown(each) for each in fields)
    if args.operands == ["graphql"] and spelt_out and not any("mutation" in each for each in fields):
        args.program = replace(args.program, effect="none")
    return apply(call, args)
