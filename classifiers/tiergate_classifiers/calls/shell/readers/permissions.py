"""Changes of mode or owner."""

from tiergate_classifiers.calls.facts import PathUse
from tiergate_classifiers.calls.paths import is_root_or_home
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.roles import apply


def recursive_change(call: Call, args: Arguments) -> str:
    """Over the root or a home folder it cannot be undone, as the old modes and owners are lost."""
    for word in args.of("write"):
        for path in call.report.locate(word, call.state):
            use = PathUse(marks.shown(path), "write", marks.is_pattern(path), recursive=True)
            if not marks.is_unknown(path) and is_root_or_home(use, call.report.home):
                call.effect("wipe")
    return apply(call, args)
