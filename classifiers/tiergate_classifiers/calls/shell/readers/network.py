"""Network and database clients whose operands decide whether they send or destroy."""

import re
from dataclasses import replace

from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.readers.scanners import assets_in, record_scan
from tiergate_classifiers.calls.shell.roles import apply

_METHODS = frozenset(["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"])
_BODY_FIELD = re.compile(r"[^:=@]*(?::=|=(?!=)|@)")
_SOCAT_HOST = re.compile(r"(?:tcp|udp|sctp|openssl|ssl)[46]?(?:-connect|-sendto)?:([^,]+)", re.IGNORECASE)
_PORT_RANGE = re.compile(r"\d+[-,]")
_ALIAS = re.compile(r"\w[\w-]*/[^/]")
_FLUSH = re.compile(r"^[ \t]*flush(?:all|db)\b", re.IGNORECASE | re.MULTILINE)
_MONGO_DROP = re.compile(r"\.(?:drop|dropDatabase)\s*\(|\.(?:deleteMany|remove)\s*\(\s*(?:\{\s*\}\s*)?\)")


def httpie(call: Call, args: Arguments) -> str:
    operands = args.operands
    method = operands[0].upper() if operands and operands[0].upper() in _METHODS else ""
    url, *items = operands[bool(method) :] or [""]
    if method in ("POST", "PUT", "PATCH", "DELETE") or call.stdin or any(map(_BODY_FIELD.match, items)):
        args.program = replace(args.program, effect="upload")
    if url:
        args.values += [("url", "localhost" + url if url.startswith(":") else url), *(("data", item) for item in items)]
    return apply(call, args)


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
    sends = bool(call.stdin or args.of("shell", "read"))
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
    return apply(call, args)


def key_value_store(call: Call, args: Arguments) -> str:
    if _FLUSH.search("\n".join([*args.operands[:1], call.stdin or ""])):
        call.effect("drop")
    return apply(call, args)


def mongo(call: Call, args: Arguments) -> str:
    if _MONGO_DROP.search("\n".join([*args.of("setting"), call.stdin or ""])):
        call.effect("drop")
    return apply(call, args)
