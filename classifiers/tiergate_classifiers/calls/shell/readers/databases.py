"""Database clients that take something other than SQL, or keep their data in a file."""

import re

from tiergate_classifiers.calls.names import word_set
from tiergate_classifiers.calls.shell import marks, places
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.files import name_of
from tiergate_classifiers.calls.shell.roles import apply

_FLUSHES = word_set("flushall flushdb")
_ADMINISTERS = word_set("shutdown replicaof slaveof failover swapdb migrate debug")
_ADMINISTERED = word_set("config acl cluster script function client module")
_LOOKS = word_set("get list info whoami nodes slots shards getuser users cat exists stats id help keyslot")
_SCRIPTED_DELETE = re.compile(r"""(?i)call\(\s{0,8}['"](?:(flush)|del|unlink)""")
_MONGO_DROP = re.compile(r"\.(?:drop|dropDatabase)\s*\(|\.(?:deleteMany|remove)\s*\(\s*(?:\{\s*\}\s*)?\)")
_CYPHER_DROP = re.compile(r"(?i)\(\w{1,64}\)\s++(?:detach\s++)?delete\b|\bdrop\s++database\b")
_MONGO_WEIGHTY = re.compile(
    r"""\.(?:deleteMany|updateMany|remove)\s*+\((?!\s*+\{\s*+["']?_id["']?\s*+:\s*+(?!\{\s*+["']?\$(?!in\b)))"""
    r"|\.(?:bulkWrite|(?:create|drop|rename|update)(?:All)?(?:Index|Collection|User|Role|View)\w*+|(?:grant|revoke)\w++"
    r"|shutdownServer|stepDown|reconfig)\s*+\(|\$(?:out|merge)\b"
)


def in_file(call: Call, args: Arguments) -> str:
    """`sqlite3` and its like. With no file, the database is in memory."""
    path = next(iter(args.operands), "")
    opens_another = any(re.search(r"(?i)\battach\b|\.open\b", text) for text in (*call.words, call.stdin or ""))
    place = places.of_file(call, path)
    call.store = call.store._replace(
        place="local" if opens_another and place == "scratch" else place, name=marks.shown(name_of(path))
    )
    return apply(call, args)


def hosted(call: Call, args: Arguments) -> str:
    """A client whose database is remote whatever it names."""
    call.store = call.store._replace(place="remote")
    return apply(call, args)


def key_value_store(call: Call, args: Arguments) -> str:
    call.store = call.store._replace(name="redis")
    for command in (args.operands, *map(str.split, (call.stdin or "").splitlines())):
        verb, subject = (word.lower() for word in (*command, "", "")[:2])
        scripted = _SCRIPTED_DELETE.search(" ".join(command)) if verb == "eval" else None
        in_bulk = verb in ("del", "unlink") and any(map(marks.is_unknown, command))
        administers = verb in _ADMINISTERS or (verb in _ADMINISTERED and subject not in _LOOKS)
        takes_all = in_bulk and any(
            "--scan" in words and "--pattern" not in words for words in call.report.facts.commands[-3:]
        )
        if verb in _FLUSHES or takes_all or (scripted and scripted[1]):
            call.effect("drop")
        elif scripted or in_bulk or administers:
            call.effect("deploy" if call.store.place == "remote" else "change")
    return apply(call, args)


def mongo(call: Call, args: Arguments) -> str:
    for address in args.of("database"):
        if "://" not in address and re.match(r"[^/]*[.:][^/]*/", address):  # `db.example.com/shop`
            call.store = call.store._replace(place=places.of_address(address))
    code = "\n".join([*args.of("setting"), call.stdin or ""])
    if _MONGO_DROP.search(code):
        call.effect("drop")
    elif call.store.place == "remote" and _MONGO_WEIGHTY.search(code):
        call.effect("deploy")
    return apply(call, args)


def graph(call: Call, args: Arguments) -> str:
    """Cypher that deletes every node."""
    code = "\n".join([*args.operands, call.stdin or ""])
    call.effect("drop" if _CYPHER_DROP.search(code) else "opaque")
    return apply(call, args)


def loader(call: Call, args: Arguments) -> str:
    """`pg_restore`, `createdb` and their like, which change a schema or load rows in bulk."""
    if call.store.place == "remote" and args.program.effect == "change" and not args.has("--help"):
        call.effect("deploy")
    return apply(call, args)
