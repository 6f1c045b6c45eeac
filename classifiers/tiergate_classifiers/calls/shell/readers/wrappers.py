"""Wrappers whose command does not start at a fixed place."""

from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.roles import apply


def after_tools(call: Call, args: Arguments) -> str:
    """`mise exec`, which takes any number of tools and versions before its command."""
    words = [*args.of("command"), *args.rest]
    before = call.words[: len(call.words) - len(words)]
    if "--" in words and "--" not in before:
        # Either this ends the tools, or it is the command's own, so both readings are judged.
        call.run(words[words.index("--") + 1 :])
    start = next((at for at, word in enumerate(words) if "@" not in word), len(words))
    args.values = [value for value in args.values if value[0] != "command"]
    args.values += [("command", word) for word in words[start : start + 1]]
    args.rest = words[start + 1 :]
    return apply(call, args)
