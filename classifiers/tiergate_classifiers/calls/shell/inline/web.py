"""The HTTP requests that code makes."""

import re
from functools import cached_property

from tiergate_classifiers.calls.hosts import is_loopback
from tiergate_classifiers.calls.services.http import Request, effects_of
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.call import Call, host_of
from tiergate_classifiers.calls.shell.inline.calls import Invocation, Value

_CHANGING = ("POST", "PUT", "PATCH", "DELETE")
_PRIVATE_DATA = re.compile(
    r"\bopen\((?![^()\n]{0,200}, ?['\"][wa])|read_?(?:text|bytes|file|csv)|createReadStream|Bun\.file|environ\b|getenv"
    r"|process\.env|stdin",
    re.IGNORECASE,
)
_CREDENTIALS = re.compile(r"authorization|\bauth ?[=:]|api.?key|token", re.IGNORECASE)
_METHOD = re.compile(r"""method['"]?\s{0,8}[:=]\s{0,8}['"](POST|PUT|PATCH|DELETE)""", re.IGNORECASE)


class Web:
    """Test scripts send made-up values all the time. A request counts when the code also has real data at hand."""

    def __init__(self, code: str, call: Call) -> None:
        self._code = code
        self._call = call

    def request(self, name: str, invocation: Invocation, urls: Value) -> None:
        method = self._method(name, invocation)
        for url in urls:
            if method not in _CHANGING or url.startswith("file:"):
                self._call.contact(url, "send" if method in _CHANGING else "fetch")
                continue
            host = host_of(url, "send")
            self._call.report.spend(10 * len(url))
            effects = effects_of(Request(method, marks.shown(url), host, self._body(invocation)), self._call.detail)
            self._call.contact(url, "fetch" if effects is None else "send", uploads=False)
            for effect in effects or ():
                is_real = self._has_data or ((method == "DELETE" or effect.kind != "upload") and self._has_credentials)
                if is_real or is_loopback(host.host):
                    self._call.effect(effect.kind, **effect.attributes)

    def _method(self, name: str, invocation: Invocation) -> str:
        if name.upper() in (*_CHANGING, "GET", "HEAD"):
            return name.upper()
        named = invocation.keywords.get("method") or invocation.fields.get("method")
        if named and not marks.is_unknown(named[0]):
            return named[0].upper()
        has_body = "data" in invocation.keywords or (name == "urlopen" and len(invocation.arguments) > 1)
        # Options that are put together elsewhere may be this request's.
        return self._any_method if len(invocation.arguments) > 1 and self._any_method else "POST" if has_body else "GET"

    def _body(self, invocation: Invocation) -> str | None:
        """What is spelt out of it, which tells a query from a change. None if it may hold a file."""
        if query := invocation.fields.get("query"):
            return None if self._reads_files else marks.shown(query[0]) if "{" in query[0] else ""
        return None if self._reads_files or self._mutates else ""

    @cached_property
    def _any_method(self) -> str:
        return max((method.upper() for method in _METHOD.findall(self._code)), key=_CHANGING.index, default="")

    @cached_property
    def _has_data(self) -> bool:
        return _PRIVATE_DATA.search(self._code) is not None

    @cached_property
    def _reads_files(self) -> bool:
        return any("env" not in found.lower() for found in _PRIVATE_DATA.findall(self._code))

    @cached_property
    def _mutates(self) -> bool:
        return "mutation" in self._code

    @cached_property
    def _has_credentials(self) -> bool:
        return _CREDENTIALS.search(self._code) is not None
