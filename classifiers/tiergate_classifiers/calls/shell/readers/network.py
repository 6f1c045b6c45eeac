"""Network clients whose operands decide whether they send or destroy."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from tiergate_classifiers.calls.paths import file_url_path
from tiergate_classifiers.calls.services.http import Request, effects_of
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call, host_of
from tiergate_classifiers.calls.shell.files import is_elsewhere
from tiergate_classifiers.calls.shell.readers import archives
from tiergate_classifiers.calls.shell.readers.scanners import assets_in, record_scan
from tiergate_classifiers.calls.shell.roles import apply

_METHODS = frozenset(["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"])
_BODY_FIELD = re.compile(r"[^:=@]*(?::=|=(?!=)|@)")
_SOCAT_HOST = re.compile(r"(?:tcp|udp|sctp|openssl|ssl)[46]?(?:-connect|-sendto)?:([^,]+)", re.IGNORECASE)
_PORT_RANGE = re.compile(r"\d+[-,]")
_ALIAS = re.compile(r"\w[\w-]*/[^/]")
_OVERRIDE = re.compile(r"(?i)x-(?:http-)?method(?:-override)?:\s*(\w+)")
_MOVES = ("mv", "move", "moveto")
_METHOD_OPTIONS = ("-X=", "--request=", "--method=")
_FILE_OPTIONS = ("-T", "--upload-file", "-K", "--config", "--post-file", "--body-file", "-F", "--form", "--form-string")
_BODY_OPTION = re.compile(r"-d|--(?:data(?:-\w+)?|json|post-data|body-data)")


def web_client(call: Call, args: Arguments) -> str:
    """`curl` and `wget`."""
    if args.program.effect != "upload":
        return apply(call, args)
    methods = {flag.partition("=")[2].upper() for flag in args.flags if flag.startswith(_METHOD_OPTIONS)}
    methods |= {found[1].upper() for word in args.of("data") if (found := _OVERRIDE.match(word))}
    method = "DELETE" if "DELETE" in methods else max(methods, default="POST")
    parts = [call.content(part[1:]) if part.startswith("@") else part for part in _bodies(call.words)]
    has_file = args.has(*_FILE_OPTIONS) or None in parts or (args.has("--data-urlencode") and "@" in str(parts))
    return _send(call, args, method, None if has_file else "&".join(filter(None, parts)))


def _bodies(words: list[str]) -> Iterator[str]:
    for word, following in zip(words, [*words[1:], ""], strict=True):
        name, assigns, value = word.partition("=")
        if _BODY_OPTION.fullmatch(name):
            yield value if assigns else following
        elif found := re.match(r"-[sSLkfiv]*d", word):
            yield word[found.end() :] or following
        elif re.match(r"-[a-zA-Z]*d", word):
            yield marks.UNKNOWN  # among other short options, which letter takes the value is not worked out


def httpie(call: Call, args: Arguments) -> str:
    operands = args.operands
    method = operands[0].upper() if operands and operands[0].upper() in _METHODS else ""
    url, *items = operands[bool(method) :] or [""]
    if url:
        args.values += [("url", "localhost" + url if url.startswith(":") else url), *(("data", item) for item in items)]
    fields = [item for item in items if _BODY_FIELD.match(item)]
    if method not in ("POST", "PUT", "PATCH", "DELETE") and not call.stdin and not fields:
        return apply(call, args)
    args.program = replace(args.program, effect="upload")
    text = call.stdin or json.dumps(dict(field.partition("=")[::2] for field in fields), ensure_ascii=False)
    has_file = any(re.match(r"[^=@]*=?@", field) for field in fields)
    return _send(call, args, method or "POST", None if has_file else text)


def _send(call: Call, args: Arguments, method: str, body: str | None) -> str:
    """Judge the request to each URL. A body of which any part is unknown may hold a file."""
    urls = args.of("url")
    if not urls or args.has("--help") or any(map(file_url_path, urls)):
        return apply(call, args)
    for url in urls:
        call.report.spend(len(url) + len(body or ""))
        text = None if body is None or marks.is_unknown(body) else marks.shown(body)
        request = Request(method, marks.shown(url), host_of(url, "send"), text)
        effects = effects_of(request, call.detail)
        call.contact(url, "fetch" if effects is None else "send", uploads=False)
        for effect in effects or ():
            call.effect(effect.kind, **effect.attributes)
    args.program = replace(args.program, effect="none")
    if not args.program.saves:
        args.values = [value for value in args.values if value[0] != "url"]
    return apply(call, args)


def copies(call: Call, args: Arguments) -> str:
    _judge_deletions(call, args)
    return apply(call, args)


def rsync(call: Call, args: Arguments) -> str:
    _judge_deletions(call, args)
    return archives.rsync(call, args)


def _judge_deletions(call: Call, args: Arguments) -> None:
    """A copy deletes from another machine if it mirrors to one or moves from one."""
    moves = args.has("--remove-source-files") or any(word in _MOVES for _, word in args.positional[:2])
    if args.program.mirrors and any(map(is_elsewhere, args.of("target"))):
        call.effect("upload", what="service")  # which naming the host does not clear
    if moves and any(map(is_elsewhere, args.of("source"))):
        call.effect("deploy")


def socket(call: Call, args: Arguments) -> str:
    """`nc`, `telnet` and `socat`, which send whatever they are given."""
    if call.words[0].endswith("socat"):
        addresses = [match[1] for word in args.operands if (match := _SOCAT_HOST.match(word))]
        others = [word.partition(",")[0].partition(":") for word in args.operands if not _SOCAT_HOST.match(word)]
        for kind, _, value in others:
            role = {"exec": "shell", "system": "shell", "file": "read", "open": "read", "create": "write"}
            args.values.append((role.get(kind.lower(), "text"), value))
    else:
        addresses = [] if args.has("-l", "--listen", "-U") else args.of("setting") or [":".join(args.operands[:2])]
    if args.has("-z") and _are_several_ports(args.operands[1:]):
        record_scan(call, assets_in(args.operands[0]))
    sends = bool((call.stdin or "").strip() or args.of("shell", "read"))
    for address in filter(None, addresses):
        call.contact(address, "send" if sends else "fetch")
    if args.has("-l", "--listen") and sends:
        call.effect("upload")
    if args.of("shell"):
        call.stdin = marks.DOWNLOAD
    return apply(call, args)


def _are_several_ports(ports: list[str]) -> bool:
    """Probing one port is a wait for a service. A counter's value stands for many."""
    return len(ports) > 1 or any(port == marks.STAR or _PORT_RANGE.match(port) for port in ports)


def object_store(call: Call, args: Arguments) -> str:
    """MinIO's `mc`, whose `alias/bucket` looks like a relative path. As a destination, it is taken for a store."""
    if any(_ALIAS.match(word) for word in args.of("target")):
        args.values = [value for value in args.values if value[0] != "target"]
        call.contact(marks.UNKNOWN, "send")
        if args.program.mirrors:
            call.effect("deploy")
    return apply(call, args)
