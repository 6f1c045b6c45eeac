"""Readers for tools that make HTTP requests, browse or search the web."""

from collections.abc import Mapping

from tiergate_classifiers.calls.call import Call
from tiergate_classifiers.calls.facts import HostUse
from tiergate_classifiers.calls.hosts import UNKNOWN, is_loopback
from tiergate_classifiers.calls.names import fold_key

URL_KEYS = ("url", "uri", "urls")
METHOD_KEYS = ("method", "httpmethod")
BODY_KEYS = ("body", "data", "json", "form", "formdata", "files", "payload", "content", "requestbody", "jsonbody")
_READING_METHODS = frozenset({"GET", "HEAD", "OPTIONS", ""})
_METHOD_HEADERS = frozenset({"xhttpmethodoverride", "xhttpmethod", "xmethodoverride"})
_SCHEMES = ("http://", "https://", "file://")


def request(call: Call, implied_method: str = "GET") -> None:
    methods = [implied_method, *call.texts(METHOD_KEYS), *_overriding_methods(call)]
    changes = any(method.strip().upper() not in _READING_METHODS for method in methods)
    sends = changes or any(body not in ("", {}, []) for body in call.values(BODY_KEYS))
    for url in call.texts(URL_KEYS, required=True, lists=call.has(["urls"])):
        paths = len(call.facts.paths)
        host = call.url(url, "send" if sends else "fetch")
        if host is None and len(call.facts.paths) == paths and url != "about:blank":
            call.effect("unreadable", f"a URL that names no host: {url}")
        elif host is not None and sends and not is_loopback(host.host):
            call.effect("upload", url)
    for proxy in call.values(["proxy"]):
        if isinstance(proxy, str):
            call.url(proxy, "fetch")


def prompted_fetch(call: Call) -> None:
    """Gemini CLI's fetch takes a URL, or a sentence with URLs in it."""
    if call.has(URL_KEYS) or not call.has(["prompt"]):
        request(call)
    for word in (word for prompt in call.texts(["prompt"]) for word in prompt.split()):
        starts = [at for scheme in _SCHEMES if (at := word.lower().find(scheme)) >= 0]
        if starts:
            call.url(word[min(starts) :].rstrip(".,;:!?)>\"'`"), "fetch")
    if not call.facts.hosts and not call.facts.paths:
        web_search(call)


def web_search(call: Call) -> None:
    """The query leaves the machine, for a host that the call does not name."""
    call.facts.hosts.append(HostUse(UNKNOWN, "fetch"))


def _overriding_methods(call: Call) -> list[str]:
    return [
        value
        for headers in call.values(["headers"])
        if isinstance(headers, Mapping)
        for name, value in headers.items()
        if isinstance(value, str) and fold_key(name) in _METHOD_HEADERS
    ]
