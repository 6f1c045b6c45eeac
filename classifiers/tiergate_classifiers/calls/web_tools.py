"""Readers for tools that make HTTP requests, browse or search the web."""

import json
from collections.abc import Mapping

from tiergate_classifiers.calls.call import Call
from tiergate_classifiers.calls.facts import HostUse
from tiergate_classifiers.calls.hosts import UNKNOWN, host_use
from tiergate_classifiers.calls.names import fold_key
from tiergate_classifiers.calls.services.http import Request, effects_of

URL_KEYS = ("url", "uri", "urls")
METHOD_KEYS = ("method", "httpmethod")
BODY_KEYS = ("body", "data", "json", "form", "formdata", "files", "payload", "content", "requestbody", "jsonbody")
_FILE_KEYS = ("files", "file", "filepath", "bodyfile", "attachments")
_READING_METHODS = frozenset({"GET", "HEAD", "OPTIONS", ""})
_METHOD_HEADERS = frozenset({"xhttpmethodoverride", "xhttpmethod", "xmethodoverride"})
_SCHEMES = ("http://", "https://", "file://")


def request(call: Call, implied_method: str = "GET") -> None:
    methods = [implied_method, *call.texts(METHOD_KEYS), *_overriding_methods(call)]
    changing = {method.strip().upper() for method in methods} - _READING_METHODS
    bodies = [body for body in call.values(BODY_KEYS) if body not in ("", {}, [])]
    text = None if call.has(_FILE_KEYS) or len(bodies) > 1 else "".join(map(_text, bodies))
    method = "DELETE" if "DELETE" in changing else max(changing, default="GET")
    for url in call.texts(URL_KEYS, required=True, lists=call.has(["urls"])):
        paths = len(call.facts.paths)
        sends = bool(changing or bodies)
        if sends and (use := host_use(url, "send")):
            effects = effects_of(Request(method, url, use, text), url)
            call.facts.effects += effects or ()
            sends = effects is not None
        host = call.url(url, "send" if sends else "fetch")
        if host is None and len(call.facts.paths) == paths and url != "about:blank":
            call.effect("unreadable", f"a URL that names no host: {url}")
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


def _text(body: object) -> str:
    return body if isinstance(body, str) else json.dumps(body, ensure_ascii=False, default=str)


def _overriding_methods(call: Call) -> list[str]:
    return [
        value
        for headers in call.values(["headers"])
        if isinstance(headers, Mapping)
        for name, value in headers.items()
        if isinstance(value, str) and fold_key(name) in _METHOD_HEADERS
    ]
