"""Runs Schemathesis against a gateway of its own, and fails on any answer of 500 or above.

Usage: api.py SCHEMATHESIS SECONDS [URL of an empty PostgreSQL database]
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tiergate.demo.installation import Installation

CONFIG = {"classifier": {"encoder": "off"}, "limits": {"wait": 0.01}, "agents": {"*": {"caps": {"stops": 1_000_000}}}}
OPTIONS = ["--checks", "not_a_server_error", "--continue-on-failure", "--no-shrink", "--warnings", "off"]


def main(schemathesis: str, seconds: str, database: str | None = None) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "tiergate.yaml").write_text(json.dumps(CONFIG | {"database": database}))
        installation, answers = Installation(folder, folder / "data"), folder / "answers.jsonl"
        with installation.serving() as server:
            environment = os.environ | {
                "SCHEMATHESIS_HOOKS": str(Path(__file__).resolve().with_name("api_hooks.py")),
                "FUZZ_URL": server.url,
                "FUZZ_KEY": installation.output("keys", "create", "admin", "--role", "admin").strip(),
                "FUZZ_ANSWERS": str(answers),
            }
            command = [str(Path(schemathesis).absolute()), "run", f"{server.url}/openapi.json", "--max-time", seconds]
            command += [*OPTIONS, "--suppress-health-check", "all", "--max-redirects", "0", "--max-examples", "25"]
            status = subprocess.run(command, cwd=folder, env=environment).returncode
        verified = installation.run("audit", "verify")
        print((folder / "serve.log").read_text(), (verified.stdout + verified.stderr).decode(), sep="\n")
        return int(report([json.loads(line) for line in answers.open()]) or status or verified.returncode)


def report(answers: list[tuple[str, int, str]]) -> bool:
    """Whether there was a find."""
    finds = {(route, status): request for route, status, request in answers if status >= 500}
    for (route, status), request in finds.items():
        print(f"{status} from {route}: {request}")
    unreached = {route for route, _, _ in answers} - {route for route, status, _ in answers if status < 300}
    print("Never succeeded:", ", ".join(sorted(unreached)) or "none")
    statuses = dict(sorted(Counter(status for _, status, _ in answers).items()))
    print(f"{len(answers)} requests, {len(finds)} finds. By status: {statuses}")
    return bool(finds)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) in (3, 4) else __doc__)
