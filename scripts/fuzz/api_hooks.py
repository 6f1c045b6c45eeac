"""Gives Schemathesis's requests a key of some role, real ids and awkward values. It runs in that environment."""

import json
import os
import random
import secrets
from collections import defaultdict
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import schemathesis  # type: ignore[import-not-found]

ADMIN = os.environ["FUZZ_KEY"]
REQUESTS_A_SCENE = 60
ENDINGS = ["\0", "\0a", "\n", "\u202e", "\U0010ffff", "%", "\u0663", "9" * 30, secrets.token_hex(5000)]
TEXTS = ["0001-01-01T00:00+23:59", "9999-12-31", "9999-12-31T23:59-23:59", "9" * 30, "\u00b2", "1e400", "*", "3650d"]
NUMBERS = [2**31, 2**53 - 1, 2**63, -(2**63) - 1, 10**400, 1e308, 5e-324]
GRANT = {"domain": "other", "purpose": "Check", "qualification": "Owner", "assets": ["192.0.2.1"], "expires": "1d"}
# Fields that generated text seldom fills validly.
USABLE: dict[str, Any] = {"workdir": "/repo", "cwd": "/repo", "root": "/repo", "assets": ["192.0.2.1"], "expires": "1d"}
USAGE = {"model": "gpt-4o", "input_tokens": 9, "cached_tokens": 1, "output_tokens": 2, "usd": 0.5}
BUDGET = {"steps": 200, "tokens": 9000, "usd": 5, "seconds": 7200}
HOOK = {"session_id": "a", "prompt": "Go on", "tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_use_id": "b"}
# Bodies that get past validation, by the end of their route. They are varied too.
BODIES: dict[str, list[dict[str, Any]]] = {
    "runs": [{"goal": "Tidy up", "subject": "", "budget": BUDGET, "scope": {"write": ["src/**"], "hosts": ["a.test"]}}],
    "steps": [
        {"tool": "bash", "arguments": {"command": "git push"}, "estimate": {"usd": 0.5, "tokens": 9}},
        {"tool": "write_file", "arguments": {"path": "tests/test_a.py", "content": "a", "mode": 1}},
    ],
    "result": [{"output": "1 failed", "exit_code": 1, "failures": ["a"], "usage": USAGE}],
    "resume": [{"comment": "Go on", "budget": BUDGET}],
    "erasures": [{"run": "", "reason": "Asked"}, {"subject": "", "reason": "Asked"}],
    "holds": [{"run": "", "reason": "Asked"}, {"subject": "", "reason": "Asked"}],
    "release": [{"subject": "", "reason": "Asked"}],
    "grants": [GRANT],
    "keys": [{"name": "", "owner": "someone", "expires": 60}],
    "{agent}": [{"moment": moment, "event": HOOK, "cwd": "", "root": ""} for moment in ("prompt", "call", "result")],
}


def send(key: str, path: str, body: object = None) -> Any:
    connection = HTTPConnection(os.environ["FUZZ_URL"].removeprefix("http://"))
    connection.request(
        "POST" if body else "GET", path, json.dumps(body) if body else None, {"Authorization": f"Bearer {key}"}
    )
    answer = json.load(connection.getresponse())
    connection.close()
    return answer


def new_key(role: str) -> Any:
    return send(ADMIN, "/v1/keys", {"name": f"{role}-{secrets.token_hex(4)}", "role": role})


class Scene:
    """Things to name. Requests end runs and revoke keys, so a scene does not last."""

    def __init__(self) -> None:
        send(ADMIN, "/v1/halts/lift", {"agent": "*", "reason": "A new scene"})
        agent, self.left = new_key("agent"), REQUESTS_A_SCENE
        key, brief = agent["key"], {"goal": "Tidy the changelog", "workdir": "/repo", "subject": agent["name"]}
        run, paused = (send(key, "/v1/runs", brief | {"budget": {"steps": steps}}) for steps in (100, 1))
        step, held, *_ = (
            send(key, f"/v1/runs/{one['id']}/steps", {"tool": "bash", "arguments": {"command": command}})
            for one, command in [(run, "ls"), (run, "git push"), (paused, "ls"), (paused, "pwd")]
        )
        self.paused = paused["id"]
        send(ADMIN, "/v1/audit/holds", {"subject": agent["name"], "reason": "Asked"})
        self.keys = {role: new_key(role)["key"] for role in ("reviewer", "auditor")}
        self.keys |= {"admin": ADMIN, "agent": key, "worker": run["token"], "stranger": "none"}
        self.names = {
            "run": run["id"],
            "parent": run["id"],
            "step": step["id"],
            "approval": held["approval"],
            "grant": send(key, "/v1/grants", GRANT)["id"],
            "case": send(key, "/v1/cases")["items"][0]["id"],
            "key": new_key("agent")["id"],
            "agent": agent["name"],
            "subject": agent["name"],
            "name": f"made-{secrets.token_hex(4)}",
        }


scene = Scene()
refused: dict[str, set[str]] = defaultdict(set)  # the roles that each route last turned away


def varied(value: Any, name: str = "") -> Any:
    if isinstance(value, dict):
        return {key: varied(item, key) for key, item in value.items()}
    if name in (known := USABLE | scene.names) and random.random() < 0.85:
        value = known[name]
    if isinstance(value, list):
        return [varied(item) for item in value]
    if isinstance(value, str) and random.random() < 0.2:
        return random.choice([value + random.choice(ENDINGS), value + "\0", random.choice(TEXTS)])
    return random.choice(NUMBERS) if type(value) in (int, float) and random.random() < 0.2 else value


@schemathesis.hook  # type: ignore[untyped-decorator]
def before_call(context: Any, case: Any, kwargs: Any) -> None:
    global scene
    scene = scene if scene.left else Scene()
    scene.left -= 1
    likely = scene.keys.keys() - refused[case.operation.label]
    role = random.choice(sorted(likely if likely and random.random() < 0.9 else scene.keys))
    case.headers["Authorization"] = f"Bearer {scene.keys[role]}"
    if case.method == "POST" and (bodies := BODIES.get(case.path.rpartition("/")[2])) and random.random() < 0.5:
        case.body, case.media_type = random.choice(bodies), "application/json"
    case.body, case.query = varied(case.body), varied(case.query)
    for name in (case.path_parameters or {}).keys() - {"agent"}:
        real = scene.paused if case.path.endswith("/resume") else scene.names[name]
        case.path_parameters[name] = random.choice([*[real] * 8, real + "%00", case.path_parameters[name]])


@schemathesis.hook  # type: ignore[untyped-decorator]
def after_call(context: Any, case: Any, response: Any) -> None:
    route, status, request = case.operation.label, response.status_code, response.request
    roles = {role for role, key in scene.keys.items() if request.headers.get("Authorization") == f"Bearer {key}"}
    if status == 401 or (status == 403 and b'"verdict"' not in response.content):
        refused[route] |= roles
    elif status < 300:
        refused[route] -= roles
    with Path(os.environ["FUZZ_ANSWERS"]).open("a") as answers:
        shown = f"{roles} {request.path_url[:300]} {request.body!r:.600}" if status >= 500 else ""
        print(json.dumps([route, status, shown]), file=answers)
