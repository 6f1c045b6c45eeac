"""Lists the tools of installed coding agents that Tiergate does not know: `python scripts/agent_tools.py FOLDER`.

First run `npm install --prefix FOLDER @anthropic-ai/claude-code @openai/codex @google/gemini-cli opencode-ai`.
The tools are those that each agent offers to a scripted model on loopback, and those in Claude Code's types.
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scripted_agents import Model, prepare

from tiergate_classifiers.calls.call import Call
from tiergate_classifiers.calls.known_tools import known_tool

Tools = Iterator[tuple[str, list[str]]]  # each name, with its arguments

NOT_READ = {"functions.exec": "Codex's code mode: only the hook sees the calls inside it"}
SCHEMAS = ("input_schema", "parameters", "parametersJsonSchema")


def declared(modules: Path) -> Tools:
    types = (modules / "@anthropic-ai/claude-code/sdk-tools.d.ts").read_text()
    for name, body in re.findall(r"^export interface (?:File)?(\w+)Input \{(\}|.*?^\})", types, re.M | re.S):
        if name != "Mcp":  # any server's tool
            yield name, re.findall(r"^  (\w+)\??:", body, re.M)


def listed(tools: list[dict[str, Any]], group: str = "") -> Tools:
    for tool in tools:
        if inner := tool.get("tools") or tool.get("functionDeclarations"):
            yield from listed(inner, f"{tool['name']}." if "name" in tool else "")
        elif "name" in tool:
            schema: dict[str, Any] = next(filter(None, map(tool.get, SCHEMAS)), {})
            yield group + tool["name"], list(schema.get("properties", ()))
            # Those that Codex's code mode can call.
            yield from ((name, []) for name in re.findall(r"tools: \{ (\w+)\(", tool.get("description", "")))


def offered(agent: str, modules: Path) -> Tools:
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder, Model() as model:
        command, env = prepare(agent, modules, Path(folder), model.url)
        env |= {"PATH": os.environ["PATH"], "HOME": folder}
        subprocess.run(["git", "init", "-q", folder], check=True)
        subprocess.run([*command, "Hello"], cwd=folder, env=env, input=b"", capture_output=True, timeout=240)
        model.shutdown()
    for request in map(json.loads, model.requests):
        yield from listed(request.get("tools") or [])
        yield from listed([item for item in request.get("input", ()) if item.get("type") == "additional_tools"])


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    modules, failed = Path(sys.argv[1]).absolute() / "node_modules", False
    for agent in ("claude-code", "codex", "gemini", "opencode"):
        tools = dict([*offered(agent, modules), *(declared(modules) if agent == "claude-code" else ())])
        unknown = [name for name, keys in tools.items() if not known_tool(Call(name, dict.fromkeys(keys, ""), None))]
        print(
            f"{agent}: {len(tools)} tools",
            *(f"  {name}: {NOT_READ.get(name, 'unknown')}" for name in unknown),
            sep="\n",
        )
        failed |= not tools or not NOT_READ.keys() >= set(unknown)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
