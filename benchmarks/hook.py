"""Measure the hook against an empty Python: `python benchmarks/hook.py [--rounds N]`.

Each round runs the three commands in turn, so that a busy machine slows them alike. The hook's time includes a real
gateway's decision and its commit. Linux only.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import servers

BIN = Path(sys.executable).parent
EMPTY = "python -c pass"


def measure(folder: Path, url: str, key: str, rounds: int) -> dict[str, list[float]]:
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "TIERGATE_URL": url, "TIERGATE_KEY": key}
    subprocess.run([BIN / "tiergate-hook", "install", "claude-code"], env=env, check=True, stdout=subprocess.DEVNULL)
    hooks = json.loads((folder / ".claude/settings.json").read_text())["hooks"]
    commands = {
        EMPTY: [sys.executable, "-c", "pass"],
        "tiergate-hook claude-code": [str(BIN / "tiergate-hook"), "claude-code"],
        "the installed command, with its shell": ["/bin/sh", "-c", hooks["PreToolUse"][0]["hooks"][0]["command"]],
    }
    times: dict[str, list[float]] = {name: [] for name in commands}
    for number in range(rounds + 1):
        for index, (name, command) in enumerate(commands.items()):
            call = {"tool_name": "Read", "tool_input": {"file_path": f"/repo/src/part_{number}.py"}}
            event = json.dumps({"hook_event_name": "PreToolUse", "session_id": str(index), "cwd": "/repo", **call})
            started = time.perf_counter()
            reply = subprocess.run(command, input=event, env=env, capture_output=True, text=True, check=True).stdout
            if number:  # the first round opens the runs
                times[name].append(time.perf_counter() - started)
            if name != EMPTY and json.loads(reply):
                sys.exit(f"{shlex.join(command)} did not allow the call: {reply}")
    return times


async def benchmark(scratch: Path, rounds: int) -> None:
    async with servers.gateway_server(scratch, {}) as gateway:
        times = measure(scratch, gateway.url, gateway.key, rounds)
    print("| Command | Median, ms | Ratio |\n|---|---|---|")
    for name, taken in times.items():
        print(f"| {name} | {median(taken) * 1000:.0f} | {median(taken) / median(times[EMPTY]):.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=50)
    rounds = parser.parse_args().rounds
    servers.run(lambda scratch: benchmark(scratch, rounds))


if __name__ == "__main__":
    main()
