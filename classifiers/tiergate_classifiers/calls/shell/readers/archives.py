"""Programs that copy in bulk and have a syntax of their own."""

from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments, parse_arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.files import copy
from tiergate_classifiers.calls.shell.roles import apply


def tar(call: Call, args: Arguments) -> str:
    name, *words = call.words
    if words and not words[0].startswith("-"):  # `tar czf out.tgz`: the letters come first, then their values
        letters, values = words[0], iter(words[1:])
        words = []
        for letter in letters:
            words += [f"-{letter}", next(values, "")] if f"-{letter}" in args.program.options else [f"-{letter}"]
        args = parse_arguments(args.program, [name, *words, *values])
    creates = args.has("-c", "--create", "-r", "--append", "-u", "--update")
    for archive in args.of("setting"):
        call.use(archive, "write" if creates else "read")
    output = apply(call, args)
    extracts = args.has("-x", "--extract", "--get")
    for member in args.operands or (["."] if extracts else []):
        if creates:
            copy(call, member)
            if args.has("--remove-files"):
                call.delete(member, recursive=True)
        elif extracts:
            call.use(member, "read" if args.has("-O", "--to-stdout") else "write", recursive=True)
    return output


def rsync(call: Call, args: Arguments) -> str:
    """A source that ends in a slash stands for what the folder holds."""
    args.values = [
        (role, f"{word}." if role == "source" and word.endswith("/") else word) for role, word in args.values
    ]
    return apply(call, args)


def dd(call: Call, args: Arguments) -> str:
    operands = dict(word.partition("=")[::2] for word in args.operands)
    source = operands.get("if", "-")
    call.use(source, "read")
    text = call.content(source) or marks.UNKNOWN
    if "of" not in operands:
        return text
    call.use(operands["of"], "write")
    call.report.store(operands["of"], call.state, text)
    return ""
