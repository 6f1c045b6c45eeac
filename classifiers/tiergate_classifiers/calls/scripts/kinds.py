"""Which files are scripts, and whether one may do anything of interest. Every write passes here, so it is quick."""

import re
import sys
from typing import Literal

import re2

Kind = Literal["shell", "powershell", "python", "node", "ruby", "perl", "php", "sql", "make", "just", "task", "npm"]

TASK_KINDS = ("make", "just", "task", "npm")
CODE_KINDS = ("python", "node", "ruby", "perl", "php")
LONGEST_SCRIPT = 256 * 1024

_NAMES: dict[str, Kind] = {
    **dict.fromkeys(("makefile", "gnumakefile"), "make"),
    **dict.fromkeys(("justfile", ".justfile"), "just"),
    **dict.fromkeys(("taskfile.yml", "taskfile.yaml"), "task"),
    "package.json": "npm",
}
_SUFFIXES: dict[str, Kind] = {
    **dict.fromkeys(("sh", "bash", "zsh", "ksh", "command"), "shell"),
    **dict.fromkeys(("js", "mjs", "cjs", "ts", "mts", "cts"), "node"),
    "ps1": "powershell",
    "py": "python",
    "rb": "ruby",
    "pl": "perl",
    "php": "php",
    "sql": "sql",
    "mk": "make",
    "just": "just",
}
_INTERPRETERS: dict[str, Kind] = {
    **dict.fromkeys(("python", "uv"), "python"),
    **dict.fromkeys(("node", "tsx", "bun", "deno", "zx"), "node"),
    "ruby": "ruby",
    "perl": "perl",
    "php": "php",
}
_SHEBANG = re.compile(rf"#![^\n]{{0,200}}?\b({'|'.join(_INTERPRETERS)})[\d.]*\b")
_JS_TEST = re.compile(r"\.(?:test|spec|d)\.[cm]?[jt]s\Z")
# What code has to spell out for `inline.search` to find a fact that a rule may test.
_OF_INTEREST = re2.compile(
    rb"(?i)subprocess|child_process|execa|\bsystem\b|popen|\bexec(?:v|l|sync|file)|shell_exec|passthru|spawn|\$`"
    rb"|rmtree|rimraf|unlink|rmdir|\brm(?:sync|_rf?|_f)?\b|os\.(?:remove|rename|replace)|shutil|fileutils|deno\."
    rb"|(?:^|[^.\w])open\(|(?:read|write)_(?:text|bytes)\(|(?:write|append)file"
    rb"|(?:open|path|file|filesync|file_\w+_contents|read_\w+|to_\w+|stream)\(\s*[rf]?[\"'`]"
    rb"|[\"'`/]\.(?:env|ssh|aws|n[ep][tm]rc|git\b)|[\"'`](?:~|\.\./\.\./\.\./|/(?:etc|home|root|usr|var|opt|srv)\b)"
    rb"|dotenv|print\S{0,40}environ|log\S{0,40}process\.env|\.home\(|homedir|[\"'`]https?://"
    rb"|\b(?:drop\s+(?:table|database|schema)|truncate\s|delete\s+from|alter\s+table|update\s+\w+\s+set)"
    rb"|boto|aws-sdk|google[.-]cloud|azure|kubernetes|firebase.admin|Bucket=|upload_f"
    rb"|drop_?(?:all|database|collection)|\.drop\(\)|delete_?many|drop_?(?:table|schema)|flush(?:all|db)"
    rb"|\.delete\(\)|truncate\(\)|delete_?(?:index|all)|clear_?objects"
)
_WEIGHTY_SQL = re2.compile(rb"(?i)\b(?:drop|truncate|delete|alter|update|create|grant|revoke)\s")
_PYTHON_IMPORT = re.compile(r"(?:^|;)[ \t]*+(?:from[ \t]+([\w.]+)|import[ \t]+([\w., ]+))", re.MULTILINE)
_JS_IMPORT = re.compile(r"""(?:\bfrom\s?|\b(?:require|import)\s?\(?)["'](?:node:)?([^"'/\n]*+)""")
_REACHING = re.compile(r"\b(?:system|popen|exec\w{0,4}|spawn\w{0,4}|eval|fetch|__import__|Bun|Deno)\b")
_REACHING_MODULES = {"subprocess", "socket", "http", "urllib", "ftplib", "smtplib", "xmlrpc", "importlib", "runpy"}
_QUIET_JS_MODULES = {"fs", "path", "os", "url", "util", "process", "crypto", "assert", "readline"}


def kind_of(path: str, text: str = "") -> Kind | None:
    """How the file is read when it is run, going by its first line and then by its name."""
    name = path.rpartition("/")[2]
    if kind := _NAMES.get(name.lower()):
        return kind
    if text.startswith("#!"):
        return language_of(text)
    stem, dot, suffix = name.rpartition(".")
    if not dot:
        return "shell" if name.islower() else None  # not `Dockerfile` or `LICENSE`
    if stem == "Makefile":
        return "make"
    kind = _SUFFIXES.get(suffix)
    return None if kind == "node" and _JS_TEST.search(name) else kind


def language_of(text: str) -> Kind:
    """The language of a file that is started as a program."""
    return _INTERPRETERS[match[1]] if (match := _SHEBANG.match(text)) else "shell"


def may_matter(kind: Kind, text: str) -> bool:
    if kind == "sql":
        return _WEIGHTY_SQL.search(text.encode(errors="replace")) is not None
    if kind in CODE_KINDS:
        return _OF_INTEREST.search(text.encode(errors="replace")) is not None or (kind != "node" and "`git " in text)
    return bool(text.strip())


def stands_alone(kind: Kind, code: str) -> bool:
    """Whether all that the code does is in its own text: it starts nothing, and has no library that could."""
    if kind not in ("python", "node") or _REACHING.search(code):
        return False
    if kind == "node":
        return _QUIET_JS_MODULES.issuperset(_JS_IMPORT.findall(code))
    listed = (name for source, names in _PYTHON_IMPORT.findall(code) for name in (source or names).split(","))
    modules = {name.strip().partition(" ")[0].partition(".")[0] for name in listed}
    return modules <= sys.stdlib_module_names - _REACHING_MODULES
