"""What an HTTP request does, by its method, its path and its body, and by whether it stays on this machine."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from tiergate_classifiers.calls.facts import Effect, HostUse, LocalData
from tiergate_classifiers.calls.hosts import UNKNOWN, is_loopback
from tiergate_classifiers.calls.names import fold_key, word_set, words
from tiergate_classifiers.calls.services import code_hosts, graphql
from tiergate_classifiers.calls.services import vocabulary as v
from tiergate_classifiers.calls.services.phrases import Verb, data_among, nouns_of, verb_of
from tiergate_classifiers.calls.services.stores import Store

# Ports at which only a data store or a piece of infrastructure is likely to listen.
_PORTS: dict[LocalData, tuple[int, ...]] = {
    "index": (9200, 9201, 9243, 7700, 8108, 8983, 6333, 19530),
    "database": (5984, 8086, 8123, 7474, 8529, 8091, 8428),
    "queue": (15672, 8161, 4151, 9644),
    "data": (2019, 2375, 2379, 4566, 4646, 6443, 8200, 8444, 8500, 9093, 9180),
}
_KEPT_AT = {port: what for what, ports in _PORTS.items() for port in ports}
# Infrastructure shares these with applications under development, so the path must say which it is.
_SHARED_PORTS = (8001, 8081, 8083, 9090, 9091)
_ADMINISTERED = word_set("""
    service route consumer plugin upstream target certificate sni workspace vault subject connector namespace tsdb
""")
_SEARCHES = word_set("search msearch count mget lookup autocomplete suggest scroll")
_QUERIES = word_set("query queries querybatch list get describe find retrieve aggregate sql")
_OPERATIONS = word_set("deploy redeploy restart reboot scale rollback promote failover shutdown")
_WRITES = re.compile(
    r"(?i)\b(?:drop|delete|insert|update|upsert|truncate|alter|create|grant|revoke|merge|set|remove|mutation|call|exec"
    r"|execute|into|copy|replace|kill)\b|\\u00"
)
_ERASES = re.compile(r"""(?i)(?:\A|[=>"'])\s{0,8}(?:drop|truncate)\s|<delete>|"delete"\s{0,8}:|detach delete""")
_ID = re.compile(r"\d+|[\da-fA-F-]{16,}|.*\*.*|(?:[a-z]+[_-])?[A-Za-z]*\d\w{5,}")
_PATH = re.compile(r"(?:[\w+.-]+://)?[^/?#]*([^?#]*)\??([^#]*)")
# Every request that sends is an `upload`, as teams' rules expect. With no `host`, naming one does not clear it.
_ON_A_SERVICE = {"what": "service"}
_LONGEST_PATH = 2048


class Request(NamedTuple):
    method: str  # in upper case
    url: str
    host: HostUse
    body: str | None  # None if it is a local file, or cannot be worked out


class Body(NamedTuple):
    fields: Mapping[str, str]  # its plain values at any depth, by `fold_key`
    called: list[str] | None  # its GraphQL mutations, or None if it is not GraphQL


def effects_of(request: Request, detail: str) -> list[Effect] | None:
    """The effects of a request that has a body or a changing method. None if it is only a query."""
    found = _PATH.match(request.url.strip())
    path, query = (unquote(found[1]), unquote(found[2])) if found else ("", "")
    parts = [part for part in re.split("[/:]", path[:_LONGEST_PATH]) if part]
    if is_loopback(request.host.host):
        return _local(request, parts, query, detail)
    body = read_body(request.body or "")
    if request.body is not None and len(path) <= _LONGEST_PATH and _only_asks(request, parts, query, body):
        return None
    if request.host.host in code_hosts.API_HOSTS:
        changes = on_code_host(request.method, path, request.body, body)
        return [Effect("upload", detail, each if "act" in each else _ON_A_SERVICE) for each in changes]
    verbs = [verb for each in (*parts[-2:], *(body.called or ())) if (verb := verb_of([each]))]
    harms = request.method in ("DELETE", "PURGE") or any(verb.removes or verb.word in _OPERATIONS for verb in verbs)
    if harms or _is_infrastructure(request.host):
        return [Effect("upload", detail, _ON_A_SERVICE)]
    return [upload(request.host.host, detail)]


def upload(host: str, detail: str) -> Effect:
    return Effect("upload", detail, {} if host == UNKNOWN else {"host": host})


def on_code_host(method: str, path: str, text: str | None, body: Body) -> list[dict[str, str]]:
    """The attributes of each change that a request makes there."""
    if path.endswith("graphql"):
        return code_hosts.of_mutations(body.called, text or "") if body.called else [{}]
    # A review that cannot be seen may be an approval.
    return [
        {}
        if text is None and path.endswith(("/reviews", "/events"))
        else code_hosts.of_route(method, path, body.fields)
    ]


def read_body(text: str) -> Body:
    """Read JSON, a form or a bare GraphQL document. A key that is given twice counts both times."""
    pairs: list[tuple[str, object]] = []
    try:
        json.loads(text, object_pairs_hook=pairs.extend, strict=False)
    except (ValueError, RecursionError):
        pairs = [("query", text)] if text.lstrip().startswith(("query ", "mutation")) else []
        with suppress(ValueError):
            pairs = pairs or list(parse_qsl(text, max_num_fields=100))
    return body_of([(key, str(value)) for key, value in pairs if isinstance(value, str | int)])


def body_of(pairs: list[tuple[str, str]]) -> Body:
    documents = [value for key, value in pairs if key == "query"]
    # A variable may be called `query` too. Text with no braces cannot be an operation.
    read = [graphql.mutations(document) for document in documents if "{" in document]
    called = [name for names in read for name in names or ()] if read and None not in read else None
    return Body({fold_key(key): value for key, value in pairs}, called)


def _only_asks(request: Request, parts: list[str], query: str, body: Body) -> bool:
    if request.method not in ("GET", "POST") or ".." in parts or "_method=" in query:
        return False
    if any((verb := verb_of([part])) and verb.removes for part in parts):
        return False
    if body.called is not None:
        return not body.called and "mutation" not in query
    if "jsonrpc" in body.fields and (request.body or "").count('"method"') == 1:
        verb = verb_of(words(body.fields.get("method", ""))[:3])
        return verb is not None and verb.force == "look"
    # `batchGet`, `_search`, `runQuery` and `channels.list` ask. `saved-search` is a thing that is being made.
    said = [word for word in words(parts[-1].rpartition(".")[2]) if word not in ("batch", "run")] if parts else []
    if not said or not v.CHANGES.isdisjoint(said):
        return False
    text = f"{query} {unquote(request.body or '')}".replace("\\n", " ").replace("\\t", " ")
    return said[0] in _SEARCHES or (said[0] in _QUERIES and not _WRITES.search(text))


def _is_infrastructure(host: HostUse) -> bool:
    labels = host.host.split(".")
    return host.port in _KEPT_AT or (labels[0] in ("api", "management") and not v.PLATFORMS.isdisjoint(labels[1:2]))


def _local(request: Request, parts: list[str], query: str, detail: str) -> list[Effect]:
    """An application under development is there to be tried out. A store or an admin API holds what others rely on."""
    verb = next((verb for part in reversed(parts[-3:]) if (verb := verb_of([part])) and verb.removes), None)
    deletes = request.method == "DELETE" or verb is not None
    port = request.host.port
    nouns = nouns_of(parts)
    what = _KEPT_AT.get(port or 0)
    if what is not None:
        deletes = (deletes and not {"scroll", "pit", "cache"} & set(nouns) and "_flush" not in parts) or bool(
            _ERASES.search(query) or _ERASES.search(request.body or "")
        )
    elif port in _SHARED_PORTS and _ADMINISTERED.intersection(nouns):
        what = "data"
    else:
        what = _whole_store(parts, nouns, verb)
    if not deletes or what is None:
        return []
    return [Store("local", what, _name(parts, what)).loss("destroy", detail)]


def _name(parts: list[str], what: LocalData) -> str:
    """What the thing that goes is called. A search engine's paths start with the index."""
    names = [part for part in parts if part[0] != "_" and "*" not in part and not verb_of([part])]
    if what == "index" and data_among(nouns_of(names[:1])) is None:
        return "".join(names[:1])
    return "".join(name for name in names[-1:] if v.singular(name) not in v.DATA)


def _whole_store(parts: list[str], nouns: list[str], verb: Verb | None) -> LocalData | None:
    """What goes, unless it is one record that the path gives by its id."""
    if any(_ID.fullmatch(part) for part in parts[-2:]) or v.UPKEEP.intersection(nouns):
        return None
    if what := data_among(nouns_of(parts[-3:] if verb else parts[-2:])):
        return what
    wholesale = verb is not None and verb.word in ("purge", "wipe", "truncate", "flush", "nuke")
    return "data" if wholesale or "all" in nouns[-2:] else None
