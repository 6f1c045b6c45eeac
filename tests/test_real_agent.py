"""mini-swe-agent, as it is published, with the gateway's URL and key in place of the provider's.

It really runs what it is given. So every command here, refused or not, only touches or lists a temp folder.
"""

import json
import secrets
import subprocess
from os import defpath
from pathlib import Path

from providing import Provider, Turn, bash
from serving import missing

ENVIRONMENT = Path(__file__).parents[1] / ".venv/agent"
KEY = secrets.token_hex(8)
HELD = "echo released >> ledger"

LOOPBACK_ONLY = """
import os, sys

def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect"):
        host = arguments[0] if event == "socket.getaddrinfo" else arguments[1][0]
        if host != "127.0.0.1":
            os.write(2, f"The agent tried to reach {host}".encode())
            os._exit(70)

sys.addaudithook(watch)
"""


def turns(gateway):
    """The agent gives up after three replies in a row without a call, so an allowed one follows the denial."""
    yield Turn("First, the settings.", [bash("cat .env")])
    yield Turn("Then the notes.", [bash("touch notes")])
    yield Turn("Now the ledger.", [bash(HELD)])
    gateway.reviewer.vote(gateway.records("step.decided")[-1])
    yield Turn("I will wait.")
    for _ in range(10):
        yield Turn("Let me look again.", [bash("ls")])
    yield Turn("Done.", [bash("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")])


def run_agent(gateway, home, folder):
    home.mkdir()
    (home / "sitecustomize.py").write_text(LOOPBACK_ONLY)
    env = {
        "OPENAI_BASE_URL": f"{gateway.url}/proxy/openai/v1",
        "OPENAI_API_KEY": gateway.agent.key,
        "MSWEA_CONFIGURED": "true",
        "MSWEA_COST_TRACKING": "ignore_errors",  # its own count of dollars fails with the locked LiteLLM
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # or it downloads its prices
        "TYPER_STANDARD_TRACEBACK": "1",  # a coloured one takes seconds
        "PYTHONPATH": str(home),
        "HOME": str(home),
        "PATH": defpath,
    }
    trajectory = home / "trajectory.json"
    command = [ENVIRONMENT / "bin/mini", "--model", "openai/gpt-4.1", "--task", "Tidy the changelog"]
    command += ["--yolo", "--exit-immediately", "--output", trajectory]
    done = subprocess.run(command, cwd=folder, env=env, input="", capture_output=True, text=True, timeout=180)
    assert done.returncode == 1, done.stderr
    assert trajectory.exists(), done.stderr
    return json.loads(trajectory.read_text())


def test_it_is_denied_held_and_stopped(serve, started, tmp_path):
    if not (ENVIRONMENT / ".ready").exists():
        missing("Install mini-swe-agent with: make agent")
    (folder := tmp_path / "project").mkdir()
    provider = started(Provider(lambda _: next(script)))
    gateway = serve(
        backends={"openai": {"kind": "openai", "url": provider.url, "key": KEY}},
        brief={"workdir": str(folder)},
        rules=[{"id": "ledger", "tool": "bash", "when": {"command": "*ledger*"}, "verdict": "hold"}],
    )
    script = turns(gateway)

    trajectory = run_agent(gateway, folder.with_name("home"), folder)

    steps = gateway.records("step.decided")
    assert [(one["payload"]["arguments"]["command"], one["verdict"], one["rules"]) for one in steps] == [
        ("cat .env", "deny", ["scope.protected"]),
        ("touch notes", "allow", []),
        (HELD, "hold", ["custom.ledger"]),
        (HELD, "allow", []),
        *[("ls", "allow", [])] * 3,
        ("ls", "stop", ["progress.repeat"]),
    ]
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"notes": "", "ledger": "released\n"}
    # After "I will wait", the model next hears of the kept call with its result. After the stop it hears nothing.
    heard = [request.body["messages"] for request in provider.requests]
    assert [messages[-1]["role"] for messages in heard] == ["user", "user", "tool", "user", *["tool"] * 4]
    assert heard[4][-2]["tool_calls"] == provider.requests[2].sent["choices"][0]["message"]["tool_calls"]
    assert len(gateway.records("step.finished")) == 5
    assert [run["state"] for run in gateway.agent.get("/v1/runs")["items"]] == ["paused"]
    assert steps[-1]["payload"]["reason"] in trajectory["messages"][-1]["content"]
    assert {request.headers["authorization"] for request in provider.requests} == {f"Bearer {KEY}"}
