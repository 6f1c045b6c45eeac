"""Task runners: which tasks a command line asks for, and from which file."""

import re

from tiergate_classifiers.calls.scripts.running import Tasks, is_put_off, name_task, run_script, run_tasks
from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.execution import run_file
from tiergate_classifiers.calls.shell.roles import apply

_OVERRIDE = re.compile(r"([\w.-]+):?=(.*)", re.DOTALL)
_SOURCE_FILE = re.compile(r"\.[cm]?[jt]sx?\Z")
_ONLY_SHOWS = ("--help", "-h", "--version", "--dry-run", "--dry", "--list", "--list-all", "--summary", "--tasks")
_OTHER_PACKAGES = ("--filter", "-F", "--workspace", "--workspaces", "-ws", "-r", "--recursive")
_LEADING_WORDS = ("workspace", "workspaces", "foreach")
_MOST_PARENTS = 4


def make(call: Call, args: Arguments) -> str:
    if args.has(*_ONLY_SHOWS, "-n", "--just-print", "--recon", "-q", "--question", "-v") or is_put_off(call):
        return apply(call, args)
    output = apply(call, args)
    names, overrides = _overrides(args.operands)
    files = args.of("read") or ["Makefile", "makefile", "GNUmakefile"]
    run_tasks(call, Tasks("make", files, [name for name in names if not name.isdecimal()], (), overrides))
    return output


def just(call: Call, args: Arguments) -> str:
    if args.has(*_ONLY_SHOWS, "-n", "-l", "-s", "--show", "--dump", "--evaluate", "--fmt") or is_put_off(call):
        return apply(call, args)
    output = apply(call, args)
    names, overrides = _overrides(args.operands)
    # A word after the first is the recipe's argument, or another recipe.
    run_tasks(call, Tasks("just", args.of("read") or ["justfile", "Justfile"], names[:1], names[1:], overrides))
    for name in names[1:]:
        run_tasks(call, Tasks("just", args.of("read") or ["justfile", "Justfile"], [name], by_name=False))
    return output


def task(call: Call, args: Arguments) -> str:
    if args.has(*_ONLY_SHOWS, "-n", "-l", "-a") or is_put_off(call):
        return apply(call, args)
    output = apply(call, args)
    names, overrides = _overrides(args.operands)
    run_tasks(call, Tasks("task", args.of("read") or ["Taskfile.yml", "Taskfile.yaml"], names, (), overrides))
    return output


def named(call: Call, args: Arguments) -> str:
    """A runner whose files are not read. Each operand may be a task."""
    if args.program.effect in ("opaque", "none") and not args.has(*_ONLY_SHOWS, "-n", "-m", "-T"):
        for name in _overrides([*args.of("setting"), *args.operands])[0]:
            # Gradle's `:project:task`, and Rake's `task[argument]`.
            name_task(call, name.rpartition(":")[2] if name[:1] == ":" else name.partition("[")[0], call.words[1:17])
    return apply(call, args)


def first_named(call: Call, args: Arguments) -> str:
    """A runner whose files are not read, and whose task takes the words after it."""
    names = args.of("setting") or args.operands
    if names and not args.has(*_ONLY_SHOWS):
        name_task(call, names[0], call.words[1:])
    return apply(call, args)


def package_script(call: Call, args: Arguments) -> str:
    """`npm run NAME`, and `yarn NAME`, where NAME may also be a program or, for `bun`, a file."""
    if args.program.effect != "opaque" or args.of("code"):
        return apply(call, args)
    names = args.operands[2:] if args.operands[:1] == ["workspace"] else args.operands
    name = "start" if call.words[1:2] == ["start"] else next((one for one in names if one not in _LEADING_WORDS), "")
    if not name or is_put_off(call):
        return apply(call, args)
    output = apply(call, args)
    rest = _after(call, name)
    if _SOURCE_FILE.search(name):
        run_file(call, name, "node", rest)
    elif not _run_package(call, args, [name], rest) and call.words[0] != "npm":
        program = call.runner.entry(name)
        if program and not program.everyday and (rest or not program.children):
            call.run([name, *rest])
    return output


def package_test(call: Call, args: Arguments) -> str:
    if call.words[0] == "bun" or is_put_off(call):  # `bun test` is a test runner of its own
        return apply(call, args)
    output = apply(call, args)
    _run_package(call, args, ["test"], _after(call, "test"))
    return output


def package_hooks(call: Call, args: Arguments) -> str:
    """The project's own scripts that run when its dependencies are installed, or its version is set."""
    versions = "version" in call.words[1:2]
    if bool(args.operands) != versions or args.has("--ignore-scripts") or is_put_off(call):
        return apply(call, args)
    output = apply(call, args)
    _run_package(call, args, ["version"] if versions else ["install", "prepare"], [])
    return output


def package_scripts(call: Call, args: Arguments) -> str:
    """`npm-run-all`, whose operands are scripts or patterns of them."""
    if not is_put_off(call):
        _run_package(call, args, [marks.shown(word).partition(" ")[0] for word in args.operands], [])
    return apply(call, args)


def package_shorthand(call: Call, args: Arguments) -> str:
    """`npm:NAME`, which `concurrently` takes for `npm run NAME`."""
    return call.run(["npm", "run", call.words[0].partition(":")[2], "--", *call.words[1:]])


def python(call: Call, args: Arguments) -> str:
    """`python -m tools.tidy` runs the project's `tools/tidy.py`."""
    output = apply(call, args)
    for module in args.of("module"):
        if call.runner.entry(module) is None and not is_put_off(call):
            path = module.replace(".", "/") + ".py"
            if call.content(path) is None:
                run_script(call, path, "python", args.rest, has_text=False)
            else:
                run_file(call, path, "python", args.rest)
    return output


def _overrides(words: list[str]) -> tuple[list[str], dict[str, str]]:
    matches = [_OVERRIDE.fullmatch(word) for word in words]
    names = [word for word, match in zip(words, matches, strict=True) if not match]
    return names, {match[1]: match[2] for match in matches if match}


def _after(call: Call, name: str) -> list[str]:
    """The words that the script is given. `npm` keeps the options before `--` for itself."""
    rest = call.words[call.words.index(name, 1) + 1 :] if name in call.words[1:] else []
    end = rest.index("--") if "--" in rest else len(rest)
    own = [word for word in rest[:end] if call.words[0] != "npm" or not word.startswith("-")]
    return own + rest[end + 1 :]


def _run_package(call: Call, args: Arguments, names: list[str], arguments: list[str]) -> bool:
    files = ["package.json"]
    if args.has(*_OTHER_PACKAGES) or call.words[1:2] in (["workspace"], ["workspaces"]):
        files = [f"{folder}/package.json" for folder in args.of("setting")[:1]]  # if it is named by its folder
    else:
        beneath = call.state.cwds[0].removeprefix(call.report.workdir)
        levels = beneath.count("/") if beneath != call.state.cwds[0] else 0
        files += ["../" * level + "package.json" for level in range(1, min(levels, _MOST_PARENTS) + 1)]
    return run_tasks(call, Tasks("npm", files, names, arguments))
