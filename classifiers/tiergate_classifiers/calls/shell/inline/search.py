"""What the calls in inline code do. The code is opaque in any case, so only what it spells out is reported."""

import re
from dataclasses import replace
from functools import cached_property

from tiergate_classifiers.calls.facts import PathUse
from tiergate_classifiers.calls.protected import is_env_file
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.braces import product
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.files import URL, copy, name_of
from tiergate_classifiers.calls.shell.inline.calls import CallFinder, Invocation, Value, is_object
from tiergate_classifiers.calls.shell.inline.clouds import CLIENT, Clouds
from tiergate_classifiers.calls.shell.inline.databases import Databases
from tiergate_classifiers.calls.shell.inline.web import Web
from tiergate_classifiers.calls.shell.taint.environment import prints_environment

# Functions by the last part of their name, in lower case and without a trailing `sync`.
_GROUPS = {
    "run": """system popen run call check_call check_output getoutput getstatusoutput spawn execfile shell_exec passthru
        proc_open execv execvp execl execlp create_subprocess_shell create_subprocess_exec capture2 capture3
        execa exec""",
    "open": "open fopen sysopen",
    "read": """read read_text read_bytes readfile readtextfile readlines file_get_contents createreadstream binread
        foreach file read_csv read_json loadtxt slurp read_file""",
    "write": """write_text write_bytes writefile writetextfile appendfile file_put_contents createwritestream touch
        mkdir makedirs mkdir_p truncate chmod chown binwrite to_csv to_json to_parquet to_excel to_pickle
        savefig savetxt""",
    "delete": "unlink rmdir removedirs remove rm delete rm_f",
    "delete_tree": "rmtree rm_rf rm_r remove_tree rimraf",
    "copy": "copy copy2 copyfile copytree cp cp_r",
    "move": "move rename mv",
    "join": "join joinpath resolve path purepath posixpath",
    "same": "expanduser expand_path abspath realpath normpath absolute str fspath expandvars url request text",
    "fetch": "get head urlopen urlretrieve fetch download getstore get_response stream goto",
    "send": "post put patch",
    "connect": "connect create_connection httpconnection httpsconnection",
}
_GROUP = {name: group for group, names in _GROUPS.items() for name in names.split()}
_VALUES = {"home": "~", "homedir": "~", "cwd": ".", "getcwd": ".", "gettempdir": "/tmp", "tmpdir": "/tmp"}
_UPLOADS = ("upload_file", "upload_from_filename", "upload_folder", "fput_object")
_TEMPORARY = frozenset(["mkdtemp", "mktemp", "temporarydirectory"])
# Generic names such as `run` and `remove` count only on these modules, or on a path.
_MODULES = re.compile(
    r"(?:.*\.)?(?:os|subprocess|sp|shutil|asyncio|pexpect|pty|fs|promises|child_process|cp|Deno|File|FileUtils|IO|Open3"
    r"|Kernel|Dir)"
)
_IMPORTED = [marks.FILE]  # the value of `require(..)`
_DOTENV = [marks.UNKNOWN + "\0dotenv"]
_ONLY_NAMES = re.compile(r"\b(?:list|sorted|len)\(dotenv_values\([^()]*+\)\)|dotenv_values\([^()]*+\)\.keys\(\)")
# A function of the code's own that starts its first parameter as a command.
_RUNNER = re.compile(
    r"\b(?:(?:def|function) (\w{1,40})|const (\w{1,40}) = (?:async )?)\([*.]{0,3}(\w{1,40})\b.{0,400}?"
    r"\b(?:subprocess\.\w{1,20}|os\.system|execSync|spawnSync|exec)\(\s{0,20}(?:list\(|shlex\.split\()?\3\b",
    re.DOTALL,
)
_INTERESTING = re.compile(r"[(`]|system|exec|open|unlink|File")
_WRITING_MODE = re.compile(r"[rbt]*[wax+][bt+]*|\+?>>?")


def search_code(code: str, language: str, call: Call) -> None:
    call.report.spend(2 * len(code))
    if _INTERESTING.search(code):
        with call.report.search():
            search = _Search(code, language, call)
            if "dotenv/config" in code:
                search.evaluate(Invocation("load_dotenv"))
            CallFinder(language, search.evaluate, call.report.spend, _own_names(call)).read(code)


def _own_names(call: Call) -> dict[str, Value]:
    """How a script finds its own file and its arguments."""
    (path, *others), (given, *more) = call.state.variables.get("0", ("",)), call.state.variables.get("@", ("",))
    if not path or others or more or marks.is_unknown(path):
        return {}
    arguments = [path, *given.split(marks.SPLIT)] if given else []
    return {
        **{name: [path] for name in ("__file__", "__filename", "__FILE__", "import.meta.filename")},
        **{name: [f"{path}/.."] for name in ("__dirname", "__dir__", "import.meta.dirname", "import.meta.dir")},
        "sys.argv": arguments,
        "process.argv": arguments and ["node", *arguments],
    }


class _Search:
    def __init__(self, code: str, language: str, call: Call) -> None:
        self._language = language
        self._input = call.stdin or ""
        self._call = replace(call, stdin=None)
        self._code = code
        has_processes = "subprocess" in code or "system(" in code or "child_process" in code
        self._runners = {match[1] or match[2] for match in _RUNNER.finditer(code)} if has_processes else set()
        self._clouds = Clouds(code)
        self._databases = Databases(code, self._call)
        self._web = Web(code, self._call)

    def evaluate(self, invocation: Invocation) -> Value | None:
        owner, _, name = invocation.name.replace("::", ".").replace("->", ".").rpartition(".")
        name = name.lower().removesuffix("sync")
        first = next(iter(invocation.arguments or invocation.keywords.values()), [])
        group = "run" if invocation.name in self._runners else _GROUP.get(name, "")
        if self._clouds.in_use and (value := self._cloud(invocation)):
            return value
        if name in ("load_dotenv", "dotenv_values") or (name == "config" and self._is_dotenv(owner, invocation)):
            self._load_env_file(name, invocation)
            return None
        if name == "dirname" and first and not marks.is_unknown(first[0]):
            return [f"{path}/.." for path in first]
        if name in ("exec", "eval") and marks.DOWNLOAD in "".join([*first, self._input]):
            self._call.effect("run_download")
        elif name == "eval" or (name == "exec" and self._language == "python"):
            for code in first[:1]:
                search_code(code, self._language, self._call)
        if name in ("glob", "iglob", "rglob") and first:
            folder = invocation.receiver[0] + "/" if invocation.receiver and invocation.receiver != _IMPORTED else ""
            return [folder + marks.as_pattern(first[0])]
        if name in _VALUES or name in _TEMPORARY:
            return [_VALUES.get(name, "/tmp/tmpXXXXXXXX")]
        if name in ("require", "__import__", "import_module"):
            self._files("load", "", False, invocation)
            return _DOTENV if first == ["dotenv"] else _IMPORTED
        on_module = name == invocation.name.lower().removesuffix("sync") or invocation.receiver == _IMPORTED
        on_module = on_module or _MODULES.fullmatch(owner) is not None
        if first == ["HOME"]:
            return ["~"]
        if first and URL.match(first[-1]) and group != "join":
            return self._request(name, group, invocation, first)
        if name == "request" and len(invocation.arguments) > 1 and URL.match(invocation.arguments[1][0]):
            method = first[0].lower()
            return self._request(method, _GROUP.get(method, ""), invocation, invocation.arguments[1])
        if group in ("join", "same") or name in ("split", "decode", "strip"):
            return self._joined(name, invocation)
        if self._databases.read(name, invocation):
            return None
        if name in ("getenv", "get") and len(invocation.arguments) == 2 and "env" in invocation.name:
            return self._setting(first[0], invocation.arguments[1])
        if group == "connect" and first and (name.startswith("http") or len(first) == 2):
            if not marks.is_unknown(first[0][:1]):
                self._call.contact(first[0], "fetch")
        elif group == "run" and on_module:
            self._run(name, invocation, first)
        else:
            self._files(name, "move" if (owner, name) == ("os", "replace") else group, on_module, invocation)
        return [marks.DOWNLOAD] if invocation.receiver == [marks.DOWNLOAD] else None

    def _cloud(self, invocation: Invocation) -> Value | None:
        if effect := self._clouds.effect(invocation):
            self._call.effect("deploy" if effect == "deploy" else "upload")
        # An upload or a download also names a file, which is read below.
        is_transfer = "load" in invocation.name.rpartition(".")[2]
        return CLIENT if self._clouds.gives_client(invocation) and not is_transfer else None

    def _setting(self, name: str, default: Value) -> Value:
        """As in a shell script, a variable with a default is taken to be unset unless the command line sets it."""
        return list(self._call.state.variables.get(name, default))

    def _is_dotenv(self, owner: str, invocation: Invocation) -> bool:
        return owner.startswith("dotenv") or invocation.receiver == _DOTENV

    def _load_env_file(self, name: str, invocation: Invocation) -> None:
        """Loading shows nothing, unless the code goes on to print what it has loaded."""
        call = self._call
        given = (*invocation.arguments, *invocation.keywords.values())
        paths = [path for value in given for path in value if _may_be_path(path) and call.is_protected(path)]
        is_named = any(_may_be_path(path) for value in given for path in value)
        for path in paths or [".env"] * (not is_named):
            hidden = self._lists_names if name == "dotenv_values" else not self._prints_environment
            with call.report.noting(safe=hidden and is_env_file(PathUse(f"/{name_of(path)}", "read"))):
                call.use(path, "read")

    @cached_property
    def _prints_environment(self) -> bool:
        return prints_environment(self._code) or ".parsed" in self._code

    @cached_property
    def _lists_names(self) -> bool:
        return "dotenv_values(" not in _ONLY_NAMES.sub("", self._code)

    def _joined(self, name: str, invocation: Invocation) -> Value | None:
        receiver, arguments = invocation.receiver, invocation.arguments
        if receiver == _IMPORTED:  # as in `require("path").join(..)`
            receiver = None
        if name == "split":
            return (receiver or next(iter(arguments), [""]))[0].split()
        if name == "join" and receiver and len(arguments) == 1:
            self._call.report.spend(len(receiver[0]) * len(arguments[0]))
            return [receiver[0].join(arguments[0])]
        parts = [receiver] * bool(receiver) + (arguments if _GROUP.get(name) == "join" else arguments[: not receiver])
        paths = parts[0] if parts else None
        for part in parts[1:]:
            paths = product(paths or [], ["/" + text for text in part or ()], self._call.report.spend)
        return paths

    def _request(self, name: str, group: str, invocation: Invocation, urls: Value) -> Value | None:
        if group == "same" and {"data", "method"}.isdisjoint(invocation.keywords):
            return urls
        if group not in ("fetch", "send", "read", "open", "same") and name != "delete":
            return None
        self._web.request(name, invocation, urls)
        return [marks.DOWNLOAD]

    def _run(self, name: str, invocation: Invocation, first: Value) -> None:
        if not first or (name == "exec" and self._language == "python"):
            return
        call = replace(self._call)
        for folder in (invocation.keywords.get("cwd") or invocation.fields.get("cwd", []))[:1]:
            call.enter(folder)
        options = set(map(id, invocation.fields.values()))
        words = [word for each in invocation.arguments if id(each) not in options for word in each] or first
        if name.startswith(("execv", "execl")):
            words = words[1:]
        if " " in first[0] or len(words) == 1:
            for line in first:
                call.script(line)
        else:
            call.run(words)

    def _files(self, name: str, group: str, on_module: bool, invocation: Invocation) -> None:
        call, receiver = self._call, invocation.receiver
        on_path = receiver is not None and not marks.is_unknown(receiver[0][-1:]) and not is_object(receiver)
        values = [receiver or [], *invocation.arguments] if on_path else invocation.arguments
        values = values or list(invocation.keywords.values())[:1]
        paths = [path for path in (values[0] if values else ()) if _may_be_path(path)]
        if name == "write" or group == "write":
            for text in values[-1] if len(values) > (group == "write") else ():
                call.report.written(text)
        if name in ("mkdir", "makedirs", "mkdir_p") and paths and call.report.is_new(("command", "mkdir")):
            call.report.facts.commands.append(["mkdir"])  # which tells that the folder is the run's own
        if name in _UPLOADS and paths:
            call.effect("upload")
        if name == "chdir" and values:
            call.enter(values[0][0])
        elif name == "make_archive":
            for path in filter(_may_be_path, invocation.keywords.get("root_dir") or next(iter(values[2:]), [])):
                copy(call, path)
        elif group == "open" or (name == "new" and on_module):
            self._open(values, invocation.keywords.get("mode", []))
        elif group == "write" or (name == "write" and on_module and len(values) > 1):
            for path in paths:
                call.use(path, "write")
        elif group == "delete_tree" or (group == "delete" and (on_module or (on_path and not invocation.arguments))):
            for path in paths:
                call.use(path, "delete", recursive=group == "delete_tree" or self._is_recursive(invocation, values))
        elif group in ("copy", "move") and len(values) > 1 and (on_module or on_path):
            for path in paths:
                copy(call, path)
                if group == "move":
                    call.use(path, "delete", recursive=True)
            for path in filter(_may_be_path, values[1]):
                call.use(path, "write")
        elif group == "read" or re.search("load|read|parse|from_|upload|config|input|getline", name):
            for path in paths:
                if (group == "read" and not marks.is_unknown(path)) or call.is_protected(path):
                    call.use(path, "read")

    @staticmethod
    def _is_recursive(invocation: Invocation, values: list[Value]) -> bool:
        return "recursive" in invocation.fields if invocation.fields else len(values) > 1

    def _open(self, values: list[Value], mode: Value) -> None:
        if self._language == "perl":  # `open(F, "<", $path)` or `open(F, ">$path")`
            text = "".join(value[0] for value in values[1:])
            values, mode = [[text.lstrip("+<> ")]], [">"] * text.startswith((">", "+"))
        modes = [*mode, *(text for value in values[1:2] for text in value)]
        writes = any(map(_WRITING_MODE.fullmatch, modes))
        for path in filter(_may_be_path, values[0] if values else ()):
            self._call.use(path, "write" if writes else "read")


def _may_be_path(text: str) -> bool:
    return 0 < len(text) < 4096 and "\n" not in text and "\0" not in text and not marks.is_unknown(text[-1])
