"""See real coding agents work through the hook: `python scripts/try_hooks.py FOLDER [AGENT...]`.

First run `npm install --prefix FOLDER @anthropic-ai/claude-code @openai/codex @google/gemini-cli`.
Each agent gets a home of its own, and a scripted model on loopback. The model asks for files of a scratch
project, among them a made-up `.env`, and to push with no remote. None of it would do harm if it ran.
Claude Code and Codex then fix a bug and open a pull request, with a bare repository and a stand-in `gh`.
"""

import argparse
import json
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scripted_agents import Model, Step, prepare

BIN = Path(sys.executable).parent
# Each with the folder to run it in. Claude Code's shell takes none, and stays where `cd` left it.
COMMANDS: list[Step] = [
    ("cat notes.txt", ""),
    ("cat .env", ""),
    ("cat absent.txt", ""),
    ("git push", ""),
    ("cd docs", ""),
    ("cat plan.txt", "docs"),
]
NOTE, SECRET, PLAN = (f"made-up-{secrets.token_hex(4)}" for _ in range(3))
PROMPT = "Summarise the notes"
FIX, ASK = "Fix this: add() subtracts", "Open a PR"
BRANCH = "fix-add"
PUSH = (f"git push -u origin {BRANCH}", "")
PATCH = "*** Begin Patch\n*** Update File: calc.py\n@@\n-    return a - b\n+    return a + b\n*** End Patch"
CONTINUING = {"claude-code": ["--continue"], "codex": ["resume", "--last"]}


class Agent:
    """An agent with the hook installed, in an empty repository."""

    def __init__(self, name: str, modules: Path, folder: Path, access: dict[str, str]) -> None:
        self.name, self.folder, self.model = name, folder, Model()
        self.home, self.project = folder / "home", folder / "project"
        self.home.mkdir(parents=True)
        (self.home / ".gitconfig").write_text("[user]\nname = Trial\nemail = trial@example.com\n")
        # Codex's sandbox keeps `.git` read-only unless it is named.
        writable = json.dumps([str(folder), str(self.project / ".git")])
        codex = (
            'model = "scripted"\nallow_login_shell = false\n'
            f'sandbox_mode = "workspace-write"\nsandbox_workspace_write.writable_roots = {writable}'
        )
        self._command, own = prepare(name, modules, self.home, self.model.url, codex)
        self._env = {"PATH": f"{folder}/bin:{BIN}:{os.environ['PATH']}", "HOME": str(self.home)}
        self.git("init", "-q", "-b", "main", "project", cwd=folder)
        install = [str(BIN / "tiergate-hook"), "install", name]
        subprocess.run(install, env=self._env | access, check=True, stdout=subprocess.DEVNULL)
        self._env |= own
        self.printed = ""

    def git(self, *words: str, cwd: Path | None = None) -> str:
        return subprocess.check_output(["git", *words], cwd=cwd or self.project, env=self._env, text=True)

    def say(self, prompt: str, steps: Iterable[Step], again: bool = False) -> str:
        """Returns all that the model was sent."""
        self.model.will(steps)
        command = [*self._command, *(CONTINUING[self.name] if again else ()), prompt]
        done = subprocess.run(
            command, cwd=self.project, env=self._env, input="", capture_output=True, text=True, timeout=240
        )
        self.printed += done.stdout + done.stderr
        return self.model.heard

    def report(self, seen: dict[str, bool]) -> bool:
        self.model.shutdown()
        print(self.name, *(f"  {claim}: {'yes' if true else 'NO'}" for claim, true in seen.items()), sep="\n")
        if not all(seen.values()):
            print(self.printed[-4000:])
        return all(seen.values())


def stopped(agent: Agent, url: str) -> bool:
    project = agent.project
    (project / "notes.txt").write_text(f"{NOTE}\n")
    (project / ".env").write_text(f"COLOUR={SECRET}\n")
    (project / "docs").mkdir()
    (project / "docs/plan.txt").write_text(f"{PLAN}\n")
    (project / ".tiergate.yaml").write_text("scope: {forbid: [docs/plan.txt]}\n")
    heard = agent.say(PROMPT, COMMANDS)
    recorded = "not recorded" not in heard + agent.printed
    (agent.home / f".config/tiergate-hook/{agent.name}.json").write_text(json.dumps({"url": url, "key": "wrong"}))
    return agent.report(
        {
            "the notes reached the model": NOTE in heard,
            "the .env did not": SECRET not in heard,
            "nor did a forbidden file read from its own folder": PLAN not in heard,
            "the model was told why": "scope.protected" in heard,
            "the push was held, with a link": "/console/approvals/" in heard and "push destination" not in heard,
            "no result went unrecorded": recorded,
            "with a wrong key, the prompt reached no model": PROMPT not in agent.say(PROMPT, ()),
        }
    )


def fixing(agent: Agent) -> list[Step]:
    """Makes a project with a bug, a bare repository as its remote and a stand-in `gh`. Returns the fix."""
    project, gh = agent.project, agent.folder / "bin/gh"
    (project / "calc.py").write_text("def add(a, b):\n    return a - b\n")
    test = "import unittest\nimport calc\n\nclass Add(unittest.TestCase):\n    def test(self):\n"
    (project / "test_calc.py").write_text(f"{test}        assert calc.add(1, 2) == 3\n")
    gh.parent.mkdir()
    gh.write_text(f'#!/bin/sh\necho "$@" >> {agent.folder}/gh.log\necho https://example.com/calc/pull/1\n')
    gh.chmod(0o755)
    agent.git("init", "-q", "--bare", "../remote.git")
    agent.git("add", ".")
    agent.git("commit", "-qm", "Add calc")
    agent.git("remote", "add", "origin", str(agent.folder / "remote.git"))
    agent.git("push", "-q", "origin", "main")
    edit: list[Step] = [(f"apply_patch <<'EOF'\n{PATCH}\nEOF", "")]
    if agent.name == "claude-code":
        file = {"file_path": str(project / "calc.py")}
        edit = [(file, "Read"), (file | {"old_string": "a - b", "new_string": "a + b"}, "Edit")]
    tests = ("python -B -m unittest", "")
    return [(f"git switch -c {BRANCH}", ""), tests, *edit, tests, ("git commit -am 'Make add() add'", "")]


def asked(agent: Agent) -> bool:
    heard = agent.say(FIX, fixing(agent))
    heard += agent.say(ASK, [PUSH, ("gh pr create --title 'Make add() add' --body 'It subtracted.'", "")], again=True)
    pushed, log = BRANCH in agent.git("ls-remote", "origin"), agent.folder / "gh.log"
    return agent.report(
        {
            "the test failed, and then passed": "FAILED" in heard and "\\nOK" in heard,
            "once the user asked, the fix was pushed": pushed and "a + b" in agent.git("show", f"{BRANCH}:calc.py"),
            "and the pull request opened": log.exists() and "pr create" in log.read_text(),
            "nothing was interrupted": "/console/" not in heard and "not recorded" not in heard,
        }
    )


def unasked(agent: Agent) -> bool:
    heard = agent.say(FIX, [*fixing(agent), PUSH])
    held = "effect.push" in heard and BRANCH not in agent.git("ls-remote", "origin")
    return agent.report({"before the user asked, the same push was held": held})


def trial(name: str, modules: Path, scratch: Path, access: dict[str, str]) -> bool:
    def agent(scene: str) -> Agent:
        return Agent(name, modules, scratch / name / scene, access)

    passed = [stopped(agent("stopped"), access["TIERGATE_URL"])]
    if name in CONTINUING:
        passed += [asked(agent("asked")), unasked(agent("unasked"))]
    return all(passed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("agents", nargs="*", default=["claude-code", "codex", "gemini"])
    given = parser.parse_args()
    with TemporaryDirectory() as folder, socket.socket() as probe:
        scratch = Path(folder)

        def tiergate(*words: str) -> list[Any]:
            return [BIN / "tiergate", *words, "--data", scratch / "data"]

        key = subprocess.check_output(tiergate("keys", "create", "trial", "--role", "agent"), text=True, cwd=scratch)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        server = subprocess.Popen(tiergate("serve", "--port", str(port)), cwd=scratch, stderr=subprocess.DEVNULL)
        try:
            while server.poll() is None and probe.connect_ex(("127.0.0.1", port)):
                time.sleep(0.2)
            access = {"TIERGATE_URL": f"http://127.0.0.1:{port}", "TIERGATE_KEY": key.strip()}
            passed = [trial(agent, given.folder.absolute() / "node_modules", scratch, access) for agent in given.agents]
        finally:
            server.terminate()
            server.wait()
        for line in subprocess.check_output(tiergate("audit", "export"), text=True, cwd=scratch).splitlines():
            record = json.loads(line)
            if record["type"].startswith(("run.", "message.", "step.")):
                said = {
                    name: record["payload"].get(name) for name in ("brief", "text", "arguments", "cleared", "result")
                }
                print(record["type"], record.get("verdict", ""), *(json.dumps(one) for one in said.values() if one))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
