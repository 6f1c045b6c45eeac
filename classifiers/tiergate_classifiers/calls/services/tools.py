"""What a named tool's change means for the service behind it."""

from collections.abc import Sequence

from tiergate_classifiers.calls.call import Call
from tiergate_classifiers.calls.checkouts import branch_key, note_branch
from tiergate_classifiers.calls.facts import Effect
from tiergate_classifiers.calls.hosts import host_use
from tiergate_classifiers.calls.names import fold_key, word_set, words
from tiergate_classifiers.calls.pushes import ANY, PushForm, destination
from tiergate_classifiers.calls.services import code_hosts
from tiergate_classifiers.calls.services import vocabulary as v
from tiergate_classifiers.calls.services.phrases import FORCES
from tiergate_classifiers.calls.services.stores import Place, Store, farthest, place_of

_CONTAINERS = word_set("docker podman")
_PLATFORMS = v.PLATFORMS | {"render"}
_ADDRESS_KEYS = ("host", "hostname", "server", "connectionstring", "connectionuri", "databaseurl", "dsn")
_NAME_KEYS = ("name", "table", "tablename", "database", "index", "collection", "queue", "topic", "volume", "volumename")
_ACTION_KEYS = ("action", "operation", "method")
_WIDENING_KEYS = ("refspec", "refspecs", "remotebranch", "targetbranch", "all", "mirror", "tags", "args", "options")
_FORCING_KEYS = ("force", "forcewithlease")
# In a tool's name these are as likely a form, a prize or a shape as a part of a service.
_RESOURCES = v.RESOURCES - word_set("application alert certificate flag feature policy node")
_LONGEST_ACTION = 40


def action_words(call: Call) -> tuple[str, ...]:
    """The words of an argument that picks what the tool does, as in `manage_bucket {action: "delete"}`."""
    values = [each for each in call.values(_ACTION_KEYS) if isinstance(each, str) and len(each) <= _LONGEST_ACTION]
    return tuple(word for value in values for word in words(value))


def store_of(call: Call) -> Store:
    """The store that the tool works on, as far as its server's name and its arguments tell."""
    places: list[Place] = [
        place_of(use.host)
        for address in call.values(_ADDRESS_KEYS)
        if isinstance(address, str) and (use := host_use(address, "fetch"))
    ]
    named = words(call.tool)
    if "local" in named or "sqlite" in named or not _CONTAINERS.isdisjoint(named):
        places.append("local")
    elif not v.HOSTED_DATABASES.isdisjoint(named):
        places.append("remote")
    name = next((value for value in call.values(_NAME_KEYS) if isinstance(value, str)), "")
    return Store(farthest(places) or "unknown", name=name)


def on_code_host(call: Call, name: Sequence[str]) -> Effect:
    """A commit made on the host is a push by other means."""
    fields = {fold_key(key): str(value) for key, value in call.arguments.items() if isinstance(value, str | int)}
    nouns = set(map(v.singular, name))
    is_hosted = is_on_code_host(call)
    commits = "file" in nouns or nouns == {"create", "branch"}
    if is_hosted and commits and code_hosts.act_of(name) is None and not nouns & {"gist", "release", "snippet"}:
        return push(call, "/".join(fields[key] for key in ("owner", "repo", "projectid") if key in fields))
    return Effect("publish", call.tool, code_hosts.attributes_of([*name, *action_words(call)], fields))


def push(call: Call, repository: str = "") -> Effect:
    """The remote and the branch are known only if the call names each once, and nothing that may add to them."""
    widened = call.has(_WIDENING_KEYS)
    remote, refspec = (
        values[0] if len(values) == 1 and isinstance(values[0], str) and not widened else ANY
        for values in (call.values(["remote"]), call.values(["branch"]))
    )
    forces = refspec.startswith("+") or any(call.values(_FORCING_KEYS))
    deletes = refspec.startswith(":") or any(call.values(["delete"]))
    is_plain = not (widened or deletes or len(call.values(["branch"])) > 1 or "/" in remote or "tags/" in refspec)
    form: PushForm = "any" if not is_plain else "force" if forces else "commits"
    branch = destination(refspec)
    attributes = {"remote": repository or remote, "branch": branch, "form": form}
    if branch != ANY and form == "commits":
        if call.facts.memory.recall(branch_key(branch)) in ("made", "used"):
            attributes["whose"] = "own"
        note_branch(call.facts.memory, branch, "used")
    return Effect("push", call.tool, attributes)


def empties(call: Call, name: Sequence[str]) -> bool:
    """`delete_many` with nothing to pick its documents by."""
    return "many" in name and call.has(["collection"]) and not any(call.values(("filter", "query", "ids", "where")))


def is_on_code_host(call: Call) -> bool:
    """Without a server's name, the owner and the repository among the arguments show it."""
    return not v.CODE_HOSTS.isdisjoint(words(call.tool)) or (call.has(["owner"]) and call.has(["repo"]))


def on_service(call: Call, name: Sequence[str]) -> Effect | None:
    """The effect of a change to infrastructure or a store. A business record is neither."""
    said = [*name, *action_words(call)]
    forces = {FORCES.get(word) for word in said}
    nouns = [v.singular(word) for word in name if word not in FORCES or word == "backup"]
    removes = not forces.isdisjoint(("remove", "destroy")) and not {"from", "in"} & set(name)
    subject = nouns[-1] if nouns else ""
    store = store_of(call)
    is_record = any(isinstance(value, int) for value in call.values(("id", f"{subject}id")))
    if removes and subject in v.DATA and subject != "data" and not is_record:
        return store._replace(what=v.DATA[subject]).loss("destroy", call.tool)
    if store.place == "local" or subject in v.RECORDS:
        return None
    server = words(call.tool)[: -len(name)]
    on_platform = not _PLATFORMS.isdisjoint(server) or not v.PLATFORMS.isdisjoint(name[:1])
    if (
        on_platform
        and (removes or "merge" in name or forces & {"change", "disrupt"})
        and not {"active", "current"} & set(name)
    ):
        return Effect("deploy", call.tool)
    is_resource = subject in _RESOURCES
    harms = removes or (bool(forces & {"disrupt"}) and "cancel" not in said)
    harms |= subject in ("service", "instance") and not {"stop", "restart", "reboot"}.isdisjoint(said)
    return Effect("deploy", call.tool) if harms and is_resource and v.UPKEEP.isdisjoint(nouns) else None
