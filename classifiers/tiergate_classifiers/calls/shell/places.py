"""Where a program's service is, by the hosts and stages that its options and variables name."""

import re
from collections.abc import Iterator

from tiergate_classifiers.calls.facts import PathUse
from tiergate_classifiers.calls.names import word_set, words
from tiergate_classifiers.calls.paths import zone
from tiergate_classifiers.calls.services.stores import Place, farthest, place_of
from tiergate_classifiers.calls.services.vocabulary import STAGES
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call, host_of

_HOST_OPTION = re.compile(
    r"--?(?:[a-z]+[-_])?(?:hosts?|hostname|servers?|endpoints?|addr|address|brokers?|zookeeper|dsn|connection)"
    r"|--(?:api|base|server|endpoint|admin|db|database|service)[-_]ur[il]|--broker-list"
)
# A store's client has no other use for these.
_STORE_OPTIONS = word_set("-h -H -s -n -r -b --node --url -url --uri --repo --repository -database --database")
_HOST_VARIABLE = re.compile(
    r"PGHOST(?:ADDR)?|PGSERVICE|(?:\w+_)?(?:DATABASE|DB|POSTGRES|PG|MYSQL|MONGO|MONGODB|REDIS|NATS|KAFKA|ETCDCTL|INFLUX"
    r"|RESTIC|BORG|GOOSE|FLYWAY|BROKER|DIRECT)_(?:URL|URI|HOST|DSN|ENDPOINTS|BROKERS|REPO|REPOSITORY|DBSTRING)"
)
_STAGE_OPTIONS = word_set("-e --env --environment --stage --profile --context --settings --config --target")
_STAGE_VARIABLE = re.compile(r"(?:\w+_)?(?:ENV|ENVIRONMENT|STAGE|SETTINGS_MODULE)")
_SAVED_CONNECTIONS = ("--login-path", "--defaults-file", "--defaults-extra-file", "--context", "--profile")
_REMOTE_FLAGS = ("--remote", "--linked", "--prod", "--production")
_CONNECTION = re.compile(r"(?i)(?:\A|[ ;])(?:host|hostaddr|server|data source|(service))=([^ ;]*)")
_FILE_URL = re.compile(r"(?:jdbc:)?(?:file|sqlite3?|h2|unix):")
_LONGEST_NAME = 64


def named_host(call: Call, args: Arguments) -> Place | None:
    """Where the server is that the call names, if it names one."""
    is_store = bool(args.program.holds)
    places = [of_address(address) for address in args.of("url")]
    for name, value in _options(call):
        if _HOST_OPTION.fullmatch(name):
            places.append(of_address(value))
        elif name in _STORE_OPTIONS and ("://" in value or (is_store and _is_address(name, value))):
            places += [of_address(value)] * (is_store or name not in ("--url", "--repo", "--repository"))
    if is_store:
        places += ["unknown"] * args.has(*_SAVED_CONNECTIONS)
        places += [place for _, word in args.positional if (place := _connection(word))]
        places += [_connection(word) or "unknown" for word in args.of("database") if _may_be_url(word)]
    if is_store or args.program.verbs == "project":
        places += [of_address(value) for name, value in _variables(call) if _HOST_VARIABLE.fullmatch(name)]
    return farthest(places)


def named_stage(call: Call, args: Arguments) -> Place | None:
    """Remote for a stage such as production, and scratch for the tests' own."""
    values = [value for name, value in _options(call) if name in _STAGE_OPTIONS and " " not in value]
    values += [value for name, value in _variables(call) if _STAGE_VARIABLE.fullmatch(name)]
    stages = {word for value in values for word in words(value[-_LONGEST_NAME:])}
    if args.has(*_REMOTE_FLAGS) or stages & STAGES:
        return "remote"
    return "scratch" if values and all(value in ("test", "testing") for value in values) else None


def of_file(call: Call, word: str) -> Place:
    """Where a database is that is kept in a file."""
    if word in ("", ":memory:"):
        return "scratch"
    if "://" in word or word.startswith("md:"):
        return of_address(word)
    paths = [PathUse(marks.shown(path), "write") for path in call.report.locate(word, call.state)]
    in_temp = not marks.is_unknown(word) and all(zone(use, call.report.workdir) == "temp" for use in paths)
    return "scratch" if in_temp else "local"


def _options(call: Call) -> Iterator[tuple[str, str]]:
    for word, following in zip(call.words[1:], [*call.words[2:], ""], strict=False):
        if word.startswith("-"):
            name, assigns, value = word.partition("=")
            if len(name) <= _LONGEST_NAME and (assigns or following[:1] not in ("", "-")):
                yield name, value if assigns else following


def _variables(call: Call) -> Iterator[tuple[str, str]]:
    """Those that the command line sets, and those that `rake` and its like take as operands."""
    call.report.spend(len(call.state.variables))
    for name, values in call.state.variables.items():
        yield from ((name, value) for value in values if len(name) <= _LONGEST_NAME)
    for word in call.words[1:]:
        name, assigns, value = word.partition("=")
        if assigns and name.isupper() and len(name) <= _LONGEST_NAME:
            yield name, value


def _is_address(option: str, value: str) -> bool:
    if marks.is_unknown(value[:1]):
        return option not in ("-n", "-s", "-b", "-r")
    return (
        option in ("-h", "-H")
        or "@" in value
        or (":" in value and " " not in value)
        or (option == "-s" and "." in value)
    )


def _may_be_url(word: str) -> bool:
    return marks.is_unknown(word[:1]) or _connection(word) is not None


def _connection(word: str) -> Place | None:
    """Where a connection string leads."""
    if "://" in word[:32] and " " not in word:
        return of_address(word)
    if " " in word and "=" not in word.partition(" ")[0]:
        return None  # a query, and not settings
    return farthest("unknown" if found[1] else of_address(found[2]) for found in _CONNECTION.finditer(word))


def of_address(address: str) -> Place:
    if found := re.search(r"[?&]host=([^&]*)", address):
        address = found[1]
    if not address or address.startswith(("/", ".", "~", ":")) or ":///" in address or _FILE_URL.match(address):
        return "local"
    if "://" not in address and (connection := _CONNECTION.search(address)):
        address = connection[2]
    rest = address.split("://", 1)[-1]
    hosts = rest.partition("/")[0].rpartition("@")[2].split(",", 8)
    return farthest(place_of(host_of(host, "fetch").host) for host in hosts) or "unknown"
