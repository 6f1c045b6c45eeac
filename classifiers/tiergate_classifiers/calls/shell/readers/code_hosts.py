"""Clients of GitHub, GitLab and their like."""

from dataclasses import replace

from tiergate_classifiers.calls.names import words
from tiergate_classifiers.calls.services import code_hosts, http
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.roles import apply


def command(call: Call, args: Arguments) -> str:
    """`gh pr merge 7` and its like: a noun, a verb, and perhaps a number, a URL or a branch."""
    if args.program.effect != "publish":
        return apply(call, args)
    operands = [marks.shown(word) for _, word in args.positional]
    said = [word for operand in operands[:2] for word in words(operand)]
    deletes = args.has("-d", "--delete-branch", "--remove-source-branch") and not {"merge", "close"}.isdisjoint(said)
    fields = {"deletebranch": str(deletes)}
    # A word after an option may be its value, so one that follows none is preferred.
    subjects = [
        word for option, word in sorted(args.positional[2:]) if not option or "merge" in said or word.isdecimal()
    ]
    for subject in map(marks.shown, subjects[:1]):
        fields["number" if code_hosts.is_number(subject) else "head"] = subject
    if said[:1] not in (["pr"], ["mr"]):
        fields.pop("head", None)
    for head in args.of("setting"):
        fields["head"] = marks.shown(head)
    if "review" in said and args.has("-a", "--approve"):
        said.append("approve")
    if (deletes and "close" in said) or args.has("--delete-last"):
        said.append("delete")
    if "update" in said and args.has("--rebase"):
        said.append("rebase")
    if "merge" in said and args.has("--admin"):
        call.effect("bypass")
    attributes = code_hosts.attributes_of(said, fields)
    if attributes.get("act") == "comment" and said[0] == "issue":
        attributes["on"] = "issue"
    return apply(call, args, **attributes)


def api(call: Call, args: Arguments) -> str:
    """A GraphQL query is sent with POST, but only a mutation changes anything."""
    if args.program.effect != "publish":
        return apply(call, args)
    path = marks.shown(next(iter(args.operands), "")).removeprefix("https://api.github.com").lstrip("/")
    text, body = _body(call, args)
    if path == "graphql" and text is not None and body.called == []:
        args.program = replace(args.program, effect="none")
        return apply(call, args)
    method = next((each for each in ("DELETE", "PUT", "PATCH") if args.has(*_spellings(each))), "POST")
    first, *others = http.on_code_host(method, path, text, body) if "://" not in path else [{}]
    for attributes in others:
        call.effect("publish", **attributes)
    return apply(call, args, **first)


def _spellings(method: str) -> tuple[str, str]:
    return f"-X={method.lower()}", f"--method={method.lower()}"


def _body(call: Call, args: Arguments) -> tuple[str | None, http.Body]:
    """The request's text, or None if a file or a variable may decide what it does."""
    if inputs := args.of("read"):
        text = call.content(inputs[-1])
        return (None if text is None or marks.is_unknown(text.strip()[:1]) else text), http.read_body(text or "")
    pairs = [field.partition("=")[::2] for field in args.of("setting", "data")]
    pairs = [(key, call.content(value[1:]) or marks.UNKNOWN if value[:1] == "@" else value) for key, value in pairs]
    from_file = any(
        field.partition("=@")[2] and call.content(field.partition("=@")[2]) is None for field in args.of("data")
    )
    hidden = any(marks.is_unknown(key) or (key == "event" and marks.is_unknown(value)) for key, value in pairs)
    body = http.body_of([(key, marks.shown(value)) for key, value in pairs])
    is_seen = not hidden and not (from_file and body.called == [])
    return (" ".join(value for _, value in pairs) if is_seen else None), body
