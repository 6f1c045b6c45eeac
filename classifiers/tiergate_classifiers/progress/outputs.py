"""Whether an output is an error, and what is left of it without the parts that differ every time."""

import msgspec
import re2

from tiergate_classifiers.progress.plain import encoded, parsed

_OPTIONS = re2.Options()
_OPTIONS.encoding = re2.Options.Encoding.LATIN1

_UNIT = r"(?:[num]?s|µs|secs?|(?:milli)?seconds?|mins?|minutes?|hours?)"
_NOISE = re2.compile(
    "|".join(
        [
            r"(?:\d{4}[-/]\d\d[-/]\d\d[T ]|\b)\d\d?:\d\d:\d\d(?:[.,]\d+)?",
            rf"\b(?:\d+[hm] ?){{0,2}}\d{{1,12}}(?:\.\d+)? ?{_UNIT}\b",
            r"\b1[5-9]\d{8}(?:\d{3}|\.\d+)\b",  # time since 1970; a bare ten digits may be a growing size
            r"(?i:\b(?:p?pid|tid|process(?: id)?|thread)[\"' :=#(\[]{1,3})\d+",
            r"(?i:(?:time|timestamp|duration|elapsed|took|latency)(?:_?(?:ms|s|seconds))?\"? ?[:=] ?)[\d.]+",
            r"[a-z]\[\d+\]:|' \(\d+\) panicked|==\d+==",  # process ids in syslog, Rust and sanitizers
            r"\b0x[0-9a-f]{8,16}\b",
            r"/tmp/(?:tmp\.?\w{6,10}|cc\w{6}\.|go-build\d+)|/pytest-\d+",
            r"(?i:(?:request|trace|correlation|chunk)[ _-]?id[\"' :=]{1,4})[\w-]+",
        ]
    ).encode(),
    _OPTIONS,
)
# Each replacement costs microseconds. Noise beyond this many makes an output count as new.
_MOST_MASKED = 256

_COMPLAINT = re2.compile(
    rb"\s*[\w/.-]+: .*(?:No such file or directory|not found|Permission denied|(?:invalid|unrecognized) option"
    rb"|syntax error|cannot )",
    _OPTIONS,
)
_ERROR = re2.compile(
    rb"\s*(?:(?:Error|ERROR)\b|(?:error|fatal|FATAL|panic):|[\w.]*(?:Error|Exception):|Traceback \(most recent call)",
    _OPTIONS,
)
_CANCELLED = re2.compile(rb"(?i)\b(?:sibling|parallel) tool call|tool (?:call|use) (?:was )?(?:cancel|skipp)", _OPTIONS)
_PASSING = re2.compile(
    rb"(?i)\b(?:timed? ?out|rate.?limit|too many requests|try again|temporar|unavailable|bad gateway|overloaded"
    rb"|(?:unable|failed) to connect|connection (?:closed|reset|refused|lost|error)|econn|deadlock|429\b|50[234]\b)",
    _OPTIONS,
)
_HEAD = 400
_FIGURE_REACH = 4096
_PROGRESS = re2.compile(rb"(?:^|[\s\[(])\d+(?:/| of )\d+(?:$|[\s\]),])|\d+(?:\.\d+)?%", _OPTIONS)


def steady(output: object) -> str:
    """The output without times, durations, process ids, addresses and colours. Any other number stays."""
    text = output if isinstance(output, str) else msgspec.json.encode(output, order="sorted").decode()
    data: bytes = _NOISE.sub(b"~", encoded(text), _MOST_MASKED)
    return data.strip().decode(errors="replace")


def is_error(output: object, exit_code: int | None, *, shown: bool = False) -> bool:
    """Whether the call failed. Many tools have no exit code, and a pipe hides it, so the first line counts too.

    `shown` is for the content of a file, which may well begin with somebody else's error.
    """
    if exit_code:
        return True
    if shown and exit_code == 0:
        patterns = [_COMPLAINT]
    elif isinstance(value := parsed(output), dict):
        return any(value.get(key) for key in ("error", "isError", "is_error"))
    else:
        patterns = [_COMPLAINT, _ERROR]
    head = encoded(output[:_HEAD]) if isinstance(output, str) else b""
    return any(pattern.match(head) for pattern in patterns)


def is_cancelled(text: str) -> bool:
    """Whether the agent's harness dropped the call unmade, because another of its batch had failed."""
    return len(text) <= _HEAD and bool(_CANCELLED.search(encoded(text)))


def may_pass(text: str) -> bool:
    """Whether an error is of a kind that goes away by itself."""
    return bool(_PASSING.search(encoded(text[:_HEAD])))


def progress_figure(text: str) -> str:
    """The last measure in the text of how far a job has come, such as `[3/30]` or `40%`; empty if it has none."""
    found = [match.group() for match in _PROGRESS.finditer(encoded(text[-_FIGURE_REACH:]))]
    return found[-1].decode(errors="replace") if found else ""
