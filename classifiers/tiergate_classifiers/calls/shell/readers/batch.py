"""Programs that build command lines for others."""

import re
from dataclasses import replace

from tiergate_classifiers.calls.shell import marks
from tiergate_classifiers.calls.shell.arguments import Arguments
from tiergate_classifiers.calls.shell.call import Call
from tiergate_classifiers.calls.shell.roles import apply

_PLACEHOLDER = re.compile(r"\{[./]{0,2}\}")
# What a project has among its own dependencies, so that `npx` runs it without installing it.
_PROJECT_TOOLS = {
    *("tsc", "tsx", "ts-node", "eslint", "prettier", "biome", "jest", "vitest", "mocha", "ava"),
    *("playwright", "cypress", "vite", "webpack", "rollup", "esbuild", "next", "nx", "turbo", "prisma"),
}


def _items(call: Call, args: Arguments, separators: str) -> list[str]:
    sources = args.of("read")
    for source in sources:
        call.use(source, "read")
    text = (call.content(sources[-1]) if sources else call.stdin) or marks.UNKNOWN
    return [item.strip("'\"") for item in re.split(separators, text) if item]


def xargs(call: Call, args: Arguments) -> str:
    words = [*(args.of("command") or ["echo"]), *args.rest]
    placeholder = next(iter(args.of("setting")), "{}" if args.has("-i", "--replace") else "")
    items = _items(call, args, r"[\n\0]" if placeholder or args.has("-0", "--null", "-d") else r"[\s\0]")
    inner = replace(call, stdin=None)
    if placeholder:
        return "".join(inner.run(filled(words, placeholder, item, call)) for item in items)
    if args.has("-n=1", "--max-args=1"):
        return "".join(inner.run([*words, item]) for item in items)
    return inner.run(words + items)


def filled(words: list[str], placeholder: str, item: str, call: Call) -> list[str]:
    call.report.spend(len(item) * sum(word.count(placeholder) for word in words))
    return [word.replace(placeholder, item) for word in words]


def parallel(call: Call, args: Arguments) -> str:
    words = [*args.of("line"), *args.rest]
    end = next((index for index, word in enumerate(words) if word.startswith(":::")), len(words))
    items = [word for word in words[end:] if not word.startswith(":::")] or _items(call, args, r"[\n\0]")
    if "::::" in words:
        items = [marks.UNKNOWN]
    template, count = _PLACEHOLDER.subn('"$1"', " ".join(words[:end]))
    outputs = []
    for item in items:
        inner = replace(call, stdin=None, state=call.state.setting("@", [item]))
        outputs.append(inner.script(template if count else f'{template} "$1"' if template else item))
    return "".join(outputs)


def local_tool(call: Call, args: Arguments) -> str:
    """`npx`, which prefers the project's own copy of a tool."""
    if args.has("--no", "--no-install", "--offline") or _PROJECT_TOOLS.intersection(args.of("tool")):
        args.values = [("command" if role == "tool" else role, word) for role, word in args.values]
    return apply(call, args)
