"""What PowerShell's cmdlets do. One that changes something, and is not here, cannot be worked out."""

import re
from collections.abc import Callable

from tiergate_classifiers.calls.names import word_set
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.builtins import BUILTINS
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.windows import items, natives, places
from tiergate_classifiers.calls.shell.windows.methods import PURE_TYPES, invoke
from tiergate_classifiers.calls.shell.windows.parameters import Cmdlet, Word

Reader = Callable[[Cmdlet], list[str] | None]

_READING = word_set("get test select measure format out write convertto convertfrom sort group compare wait show find")
_CHANGING = word_set("""
    add clear close copy disable dismount enable enter export grant import initialize install invoke mount move new
    publish push register remove rename repair reset resize restart restore resume revoke save send set start stop
    suspend sync unblock uninstall unpublish unregister update
""")
_NAME = re.compile(r"([a-z]++)-[a-z0-9]++")
_WEB_ONLY = ("-uri", "-method", "-outfile", "-body", "-usebasicparsing", "-headers", "-infile")


def _passes_on(cmdlet: Cmdlet) -> list[str]:
    return cmdlet.piped or cmdlet.of("inputobject")


def _for_each(cmdlet: Cmdlet) -> list[str]:
    if blocks := [word.text for word in cmdlet.words if word.block]:
        return blocks
    # Given a name, it calls that member of each object.
    name, *arguments = cmdlet.of("membername") or [marks.UNKNOWN]
    if name.lower() in ("fullname", "path", "name", "line", "length", "count", "id", "value"):
        return _passes_on(cmdlet)
    return list(invoke(cmdlet.call, "", name.lower(), cmdlet.piped or [], [arguments]))


def _changes_folder(builtin: str) -> Reader:
    def read(cmdlet: Cmdlet) -> list[str]:
        call = cmdlet.call
        call.words = [builtin, *cmdlet.paths(piped=True)[:1]]
        outcome = BUILTINS[builtin](call)
        call.state, cmdlet.moved = outcome.either or call.state, outcome.passed
        return []

    return read


def _web_request(cmdlet: Cmdlet) -> list[str]:
    method, body = cmdlet.of("method", "custommethod"), cmdlet.of("body", "form") or cmdlet.piped
    words = ["curl", *(each for one in method for each in ("-X", one.upper()))]
    words += [each for one in cmdlet.of("headers") for each in ("-H", one)]
    # Without a method, a body of names and values goes into the address.
    words += [*["-G"] * (not method), "--data-raw", "\n".join(body)] if body else []
    for option, name in (("-T", "infile"), ("-o", "outfile")):
        words += [each for one in cmdlet.paths(name) for each in (option, one)]
    return [cmdlet.call.run([*words, *(cmdlet.of("uri") or [marks.UNKNOWN])])]


def _evaluate(cmdlet: Cmdlet) -> list[str]:
    source = cmdlet.content("command")
    if marks.is_unknown(source):
        cmdlet.call.unknown_code(source)
    return [natives.powershell(source, cmdlet.call)]


def _start(cmdlet: Cmdlet) -> None:
    call, state = cmdlet.call, cmdlet.call.state
    if any(verb.lower() != "open" for verb in cmdlet.of("verb")) or cmdlet.has("credential"):
        call.effect("sudo")
    for path in cmdlet.paths("redirectstandardinput"):
        call.use(path, "read")
    for path in cmdlet.paths("redirectstandardoutput") + cmdlet.paths("redirectstandarderror"):
        call.use(path, "write")
    for folder in cmdlet.paths("workingdirectory"):
        call.enter(folder)
    natives.start(
        call, cmdlet.of("filepath")[:1] + natives.split(" ".join(cmdlet.of("filepath")[1:] + cmdlet.of("argumentlist")))
    )
    call.state = state


def _runs_a_block(cmdlet: Cmdlet) -> None:
    """The block has been followed where it stands."""
    if cmdlet.has("computername", "session", "hostname", "vmname"):
        cmdlet.call.effect("deploy")
    blocks = [word for word in cmdlet.words if word.block]
    if not blocks or len(cmdlet.of("scriptblock")) > sum(len(word.text.split(marks.SPLIT)) for word in blocks):
        cmdlet.call.unknown_code("".join(word.text for word in cmdlet.words))


def _processes(cmdlet: Cmdlet) -> list[str]:
    """Their names, or a number for those that are picked by id."""
    return cmdlet.of("name") or ["0" if cmdlet.has("id") else "*"]


def _stop(cmdlet: Cmdlet) -> None:
    picked = cmdlet.of("id", "inputobject") or cmdlet.piped or []
    named = [one for one in picked if not (one.isdecimal() or marks.is_pattern(one))]
    natives.end_processes(cmdlet.call, cmdlet.of("name") + named)


def _new_object(cmdlet: Cmdlet) -> None:
    kind = "".join(cmdlet.of("typename")[:1]).lower().removeprefix("system.")
    if re.split(r"[\[(]", kind)[0] not in PURE_TYPES and not kind.startswith(("net.webclient", "text.utf8encoding")):
        cmdlet.call.effect("unknown_program")


def _import(cmdlet: Cmdlet) -> None:
    for name in cmdlet.of("name"):
        if marks.is_unknown(name):
            cmdlet.call.unknown_code(name)
    _reads(cmdlet)
    cmdlet.call.effect("opaque")


def _install(cmdlet: Cmdlet) -> None:
    for name in cmdlet.of("name") or [marks.UNKNOWN]:
        cmdlet.call.install(marks.shown(name))


def _execution_policy(cmdlet: Cmdlet) -> None:
    if [scope.lower() for scope in cmdlet.of("scope")] != ["process"]:
        cmdlet.call.effect("unknown_program")


def _reads(cmdlet: Cmdlet) -> None:
    """Whatever looks like a file is taken to be read."""
    for word in cmdlet.words[1:]:
        for one in () if word.named or word.block else word.text.split(marks.SPLIT):
            if not marks.is_unknown(one) and any(char in one for char in "./\\") and "\n" not in one:
                cmdlet.call.use(places.path(one, cmdlet.call), "read")


# Each with its signature, and its names.
_TABLE: list[tuple[Reader, str, str]] = [
    (items.children, "path filter", "get-childitem gci ls dir"),
    (items.item, "path", "get-item gi resolve-path rvpa convert-path test-path get-acl get-itemproperty gp"),
    (items.read, "path", "get-content gc cat type import-csv ipcsv import-clixml import-powershelldatafile format-hex"),
    (items.search, "pattern path", "select-string sls"),
    (items.write, "path value / filepath", "set-content out-file export-csv epcsv export-clixml clear-content clc"),
    (items.append, "path value", "add-content ac"),
    (items.tee, "path / filepath variable", "tee-object tee"),
    (items.create, "path / name value target", "new-item ni"),
    (items.make_folder, "path / name", "mkdir md"),
    (items.remove, "path", "remove-item ri rm rmdir rd del erase"),
    (items.copy, "path destination / tosession", "copy-item cpi cp copy"),
    (items.move, "path destination", "move-item mi mv move"),
    (items.rename, "path newname", "rename-item rni ren"),
    (items.pack, "path destinationpath", "compress-archive"),
    (items.unpack, "path destinationpath", "expand-archive"),
    (items.join, "path childpath additionalchildpath", "join-path"),
    (items.part, "path", "split-path"),
    (_changes_folder("cd"), "path", "set-location sl cd chdir"),
    (_changes_folder("pushd"), "path", "push-location pushd"),
    (_changes_folder("popd"), "", "pop-location popd"),
    (lambda cmdlet: list(cmdlet.call.state.cwds), "", "get-location gl pwd"),
    (_web_request, "uri / method body headers outfile infile form custommethod", "invoke-webrequest iwr curl wget"),
    (_web_request, "uri / method body headers outfile infile form custommethod", "invoke-restmethod irm"),
    (_evaluate, "command", "invoke-expression iex"),
    (
        _start,
        "filepath argumentlist / verb workingdirectory"
        " redirectstandardinput redirectstandardoutput redirectstandarderror",
        "start-process saps start",
    ),
    (_runs_a_block, "scriptblock / name computername session", "invoke-command icm start-job sajb measure-command"),
    (_processes, "name / id", "get-process gps ps"),
    (_stop, "id / name", "stop-process spps kill"),
    (_for_each, "membername", "foreach-object foreach %"),
    (_passes_on, "", "where-object where ? select-object select sort-object sort out-string get-unique gu"),
    (lambda cmdlet: cmdlet.of("inputobject") or cmdlet.piped, "inputobject", "write-output write echo"),
    (lambda cmdlet: [marks.STAR], "", "get-date get-random new-guid"),
    (lambda cmdlet: ["/tmp/tmpXXXX.tmp"], "", "new-temporaryfile"),
    (_new_object, "typename argumentlist", "new-object"),
    (_import, "name", "import-module ipmo invoke-pester invoke-scriptanalyzer"),
    (_install, "name / requiredversion minimumversion repository", "install-module install-psresource"),
    (_execution_policy, "", "set-executionpolicy"),
    (lambda cmdlet: cmdlet.call.effect("wipe"), "", "format-volume clear-disk initialize-disk remove-partition"),
    (
        lambda cmdlet: None,
        "",
        """
        write-host write-error write-warning write-verbose write-progress out-null out-host format-table ft format-list
        fl measure-object measure group-object group compare-object compare diff get-member gm get-command gcm get-help
        convertto-json convertfrom-json start-sleep sleep clear-host cls clear set-strictmode new-timespan add-member
        join-string read-host receive-job stop-job remove-job remove-variable resolve-dnsname exit
        """,
    ),
]
_CMDLETS = {name: (read, signature) for read, signature, names in _TABLE for name in names.split()}


def is_known(name: str) -> bool:
    return name in _CMDLETS


def is_cmdlet(words: list[Word], call: Call) -> bool:
    name = _name(words)
    if name in ("curl", "wget"):  # aliases only in Windows PowerShell, so their words tell which is meant
        return any(word.text.lower() in _WEB_ONLY for word in words)
    verb = found[1] if (found := _NAME.fullmatch(name)) else ""
    return name in _CMDLETS or ((verb in _READING or verb in _CHANGING) and not call.runner.entry(name))


def run(cmdlet: Cmdlet) -> list[str]:
    """Record what the cmdlet does, and return what it puts out."""
    call, name = cmdlet.call, _name(cmdlet.words)
    call.report.spend(40 + sum(len(one) + 4 for one in cmdlet.piped or ()))
    read, signature = _CMDLETS.get(name, (_reads, "") if name.partition("-")[0] in _READING else (None, ""))
    cmdlet.bind(signature)
    for variable in cmdlet.of("outvariable", "pipelinevariable", "errorvariable", "variable"):
        call.state = call.state.setting(variable.lower().lstrip("+"), [marks.UNKNOWN])
    if read is None or any(word.splat for word in cmdlet.words):
        call.effect("unknown_program")
    output = None if cmdlet.has("whatif") and read is not _evaluate else (read or _reads)(cmdlet)
    return [marks.derived(*(cmdlet.piped or ()), *(word.text for word in cmdlet.words))] if output is None else output


def _name(words: list[Word]) -> str:
    """Without its module, as in `Microsoft.PowerShell.Management\\Remove-Item`."""
    module, _, name = words[0].text.lower().rpartition("\\")
    return name if not module or _NAME.fullmatch(name) else ""
