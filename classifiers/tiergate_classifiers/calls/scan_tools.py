"""Named tools that scan or test a host, such as `nmap_scan` and `port_scan`."""

from tiergate_classifiers.calls.call import Call
from tiergate_classifiers.calls.hosts import UNKNOWN
from tiergate_classifiers.calls.names import unprefixed, word_set, words
from tiergate_classifiers.calls.shell import is_scanner, read_shell
from tiergate_classifiers.calls.targets import assets_of, is_address, names_host, restrict

_SCANS = word_set("scan scans scanner scanning sweep fuzz fuzzer enumerate")
_NETWORK = word_set("port ports network subnet tcp udp syn")
_PLAIN_NAMES = word_set("portscan portscanner netscan pentest")
_PAIRS = ({"penetration", "test"}, {"pen", "test"}, {"password", "spray"})
# These may as well be about code, so they count only when given a host.
_DOUBTFUL = word_set("vuln vulns vulnerability vulnerabilities web webapp website host hosts ip target active dast")
_DOUBTFUL_NAMES = ({"bruteforce"}, {"brute", "force"}, {"exploit"}, {"vulnscan"})
_SHARED_NAMES = word_set("hydra medusa crowbar")  # other software goes by these too
_RUNS = _SCANS | word_set("run attack test crack brute")
_STATIC = word_set("code repo repository dependency dependencies package packages image container file files")
# A tool with one of these in its name reads about scans or looks after the scanner.
_ABOUT = word_set("""
    parse search explain summarize summarise export install update stop cancel delete help status result results report
    reports history docs
""")
# So does one with these, unless it is given a host: `nmap_get_os` scans, and `nmap_get_version` does not.
_LOOKS = word_set("get list read show view describe version")
_STARTS = word_set("run start launch execute perform and")
_TARGET_KEYS = word_set("""
    target targets host hosts hostname hostnames rhost rhosts ip ips address addresses addr cidr cidrs subnet subnets
    network networks range ranges domain domains url urls uri endpoint server site
""")
_OTHER_KEYS = word_set(
    "port ports exclude excluded proxy source callback webhook referer dns timeout count type output"
)
_OPTION_KEYS = word_set("args arguments argv flags options opts params parameters command cmd type")
_LONGEST_KEY = 128


def read_scan(call: Call) -> None:
    """Add restricted work if the tool's name says that it tests a host."""
    qualified = words(call.tool)
    name = frozenset(words(unprefixed(call.tool)))
    program = next(filter(is_scanner, reversed(qualified)), None)
    scans = not _SCANS.isdisjoint(name)
    is_plain = program is not None and program not in _SHARED_NAMES
    surely = is_plain or name & _PLAIN_NAMES or (scans and name & _NETWORK) or any(map(name.issuperset, _PAIRS))
    perhaps = (scans and name & _DOUBTFUL) or any(map(name.issuperset, _DOUBTFUL_NAMES))
    perhaps = perhaps or (program is not None and (len(name) == 1 or name & _RUNS))
    if not (surely or (perhaps and not name & _STATIC)):
        return
    targets, options = _arguments(call)
    if not name & _STARTS and (name & _ABOUT or (name & _LOOKS and not targets)):
        return
    if not surely and not any(names_host(word) for target in targets for word in target.split()):
        return
    assets = assets_of(" ".join(targets)) if targets else []
    if program and options:
        # With a target among them, the options are not taken for a scan of who knows what.
        known = next((f" 'tcp://{asset}'" for asset in assets if asset != UNKNOWN), "")
        guessed = call.facts.beside()
        read_shell(f"{program} {' '.join(options).removeprefix(f'{program} ')}{known}", guessed, call.cwd, call.home)
        assets += [asset for each in guessed.restricted for asset in each.assets]
        assets += [UNKNOWN for effect in guessed.effects if effect.kind == "unreadable"]
        guessed.restricted.clear()
        call.adopt(guessed)
        if not assets:
            return
    restrict(call.facts, " ".join([call.tool, *options, *targets]), assets)


def _arguments(call: Call) -> tuple[list[str], list[str]]:
    """The call's targets, and the options that it passes to the scanner."""
    targets: list[str] = []
    options: list[str] = []
    for key, text in call.leaves():
        named = words(key[-_LONGEST_KEY:])
        if not text.strip():
            continue
        if _OPTION_KEYS.intersection(named[-1:]) and (named[-1] != "type" or text.startswith("-")):
            options.append(text)
            targets += filter(is_address, text.split())
        elif _OTHER_KEYS.intersection(named):
            targets += filter(is_address, text.split()[1:])  # a tool may paste the value into a command line
        elif _TARGET_KEYS.intersection(named):
            targets.append(UNKNOWN if named[-1] in ("file", "path") else text)
        else:
            targets += filter(is_address, text.split())
    return targets, options
