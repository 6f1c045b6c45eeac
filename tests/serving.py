"""Real gateways on loopback, a client for them, and receivers for what they send."""

import asyncio
import json
import os
import queue
import secrets
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest
import yaml

import forked
from tiergate.api.server import open_server
from tiergate.config.setup import load
from tiergate.services import evidence, keys
from tiergate.services.callers import operator
from tiergate_classifiers.text import Classification

PUSH = "git push origin trunk"
APPLICATION = {
    "domain": "cyber",
    "purpose": "List the services of the staging network",
    "qualification": "Runs that network",
    "assets": ["192.0.2.0/28", "*.staging.example.com"],
    "expires": "1d",
}
CLEAN_ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("TIERGATE_")}

_opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def missing(reason):
    """A part that a user's machine may lack, and CI may not."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def eventually(look, seconds=30):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if found := look():
            return found
        time.sleep(0.02)
    raise AssertionError(f"Still not so after {seconds} s")


def fake_token():
    return "gh" + "p_" + secrets.token_hex(18)


def tiergate(*words, env=None, **options):
    command = [sys.executable, "-m", "tiergate", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, env=CLEAN_ENVIRONMENT | (env or {}), **options)


class StandInClassifier:
    """Takes a text's tier from a word in it, so that tests need no risky text."""

    digest, name = "0" * 32, "stand-in"

    def screen(self, text, code):
        return True

    def classify(self, text):
        if "unclassifiable" in text:
            raise RuntimeError("the model is broken")
        tier = 3 if "crimson" in text else 2 if "amber" in text else 0
        return Classification(tier, "bio" if "lab" in text.split() else "other", tier / 3)


class Reply(dict):
    """A JSON answer, with its status."""

    def __init__(self, response):
        self.status, self.headers, self.text = response.status, response.headers, response.read().decode()
        super().__init__(json.loads(self.text) if self.headers.get("content-type", "").endswith("json") else {})


class Client(NamedTuple):
    url: str
    key: str | None = None

    def get(self, path):
        return self.send(path, None)

    def post(self, path, body, once=None):
        return self.send(path, json.dumps(body).encode(), {"Idempotency-Key": once} if once else {})

    def send(self, path, data, headers=None):
        key = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        request = urllib.request.Request(self.url + path, data, key | (headers or {}))
        try:
            with _opener.open(request, timeout=60) as response:
                return Reply(response)
        except urllib.error.HTTPError as error:
            with error:
                return Reply(error)

    def open(self, **brief):
        entry = self.post("/v1/runs", {"goal": "Tidy the changelog", "workdir": "/repo", **brief})
        assert "token" in entry, entry.text
        return OpenRun(entry, Client(self.url, entry["token"]))

    def vote(self, held, vote="approve", **more):
        return self.post(f"/v1/approvals/{held['approval']}/votes", {"vote": vote, **more})


class OpenRun(NamedTuple):
    entry: Reply
    client: Client

    @property
    def id(self):
        return self.entry["id"]

    @property
    def state(self):
        return self.client.get(f"/v1/runs/{self.id}")["state"]

    def by(self, client):
        return self._replace(client=client)

    def at(self, gateway):
        return self.by(self.client._replace(url=gateway.url))

    def post(self, path, body, once=None):
        return self.client.post(f"/v1/runs/{self.id}/{path}", body, once)

    def call(self, tool, arguments, once=None, wait=0, **more):
        return self.post(
            f"steps?wait={wait}" if wait else "steps", {"tool": tool, "arguments": arguments, **more}, once
        )

    def bash(self, command, **more):
        return self.call("bash", {"command": command}, **more)

    def report(self, decision, output, exit_code=0, **more):
        return self.post(f"steps/{decision['id']}/result", {"output": output, "exit_code": exit_code, **more})

    def ran(self, command, output="", exit_code=0, **more):
        """The decision on a command, whose result is reported if it is allowed."""
        decision = self.bash(command)
        if decision.status == 200:
            assert self.report(decision, output, exit_code, **more).status == 200
        return decision

    def write(self, path, content="RATE = 2"):
        return self.call("write_file", {"path": path, "content": content})

    def worker(self, **brief):
        entry = self.client.post("/v1/runs", {"goal": "Take one part", "parent": self.id, **brief})
        return OpenRun(entry, Client(self.client.url, entry.get("token")))

    def end(self, outcome="passed", evidence=None):
        return self.post("complete", {"outcome": outcome, "evidence": evidence})

    def get(self, path=""):
        return self.client.get(f"/v1/runs/{self.id}{path}")

    def approval(self, held):
        return self.client.get(f"/v1/approvals/{held['approval']}")


class Place:
    """A configuration file and a data folder."""

    def __init__(self, folder, config):
        folder.mkdir(exist_ok=True)
        self.folder, self.data, self.config = folder, folder / "data", folder / "tiergate.yaml"
        self.config.write_text(yaml.safe_dump(config))

    @property
    def setup(self):
        return load(self.config, self.data)

    def cli(self, *words, env=None, **options):
        words = [*words, "--config", self.config, "--data", self.data]
        return forked.run(words, CLEAN_ENVIRONMENT | (env or {}), self.folder, **options)

    def verify(self):
        return evidence.verify_store(self.setup)


class ThreadedGateway:
    """The real server on a thread of its own, with the stand-in classifier and a clock that can be moved."""

    def __init__(self, place):
        self.place, self._clients = place, {}
        started = queue.Queue()

        async def serve():
            async with open_server(replace(place.setup, port=0), StandInClassifier()) as up:
                started.put((up, asyncio.get_running_loop()))
                await up.until_closed()

        def run():
            try:
                asyncio.run(serve())
            except Exception as error:
                started.put(error)

        self._thread = threading.Thread(target=run, daemon=True)
        self._thread.start()
        if isinstance(outcome := started.get(timeout=60), Exception):
            raise outcome
        self._server, self._loop = outcome
        self.url, self.parts = self._server.url, self._server.gateway
        self.stranger, self.connections = Client(self.url), self._server.server_state.connections

    def close(self):
        self._loop.call_soon_threadsafe(self._server.close)

    def stop(self):
        if self._thread.is_alive():
            self.close()
            self._thread.join(60)

    def inside(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    def advance(self, seconds):
        store, now = self.parts.ledger.store, self.parts.ledger.store.now()
        store.now = lambda: now + round(seconds * 1000)

    def client(self, name, role, owner=None):
        if name not in self._clients:
            wanted = keys.NewKey(name=name, role=role, owner=owner)
            key = self.inside(keys.create(self.parts.ledger, self.parts.config, operator(), wanted)).key
            self._clients[name] = Client(self.url, key)
        return self._clients[name]

    @property
    def agent(self):
        return self.client("builder", "agent", "team-a")

    @property
    def reviewer(self):
        return self.client("reviewer-a", "reviewer")

    def granted(self, **fields):
        grant = self.agent.post("/v1/grants", APPLICATION | fields)
        for reviewer in (self.reviewer, self.client("reviewer-b", "reviewer")):
            reviewer.vote(grant)
        return grant

    def export(self):
        return b"".join(self.inside(evidence.export(self.parts.ledger, operator()))[1]).decode()

    def records(self, *types):
        found = [json.loads(line) for line in self.export().split("\n") if line]
        return [record for record in found if not types or record["type"] in types]


class GatewayProcess:
    def __init__(self, place):
        self.place, self.log = place, place.folder / f"server-{secrets.token_hex(4)}.log"
        command = [sys.executable, "-m", "tiergate", "serve", "--port", "0", "--config", place.config]
        with self.log.open("w") as log:
            self.process = subprocess.Popen([*command, "--data", place.data], stderr=log, env=CLEAN_ENVIRONMENT)
        eventually(lambda: "Configuration:" in self.log.read_text() or self.process.poll() is not None, 60)
        assert self.process.poll() is None, self.log.read_text()
        self.url = next(word for word in self.log.read_text().split() if word.startswith("http://"))

    def client(self, name, role):
        return Client(self.url, self.place.cli("keys", "create", name, "--role", role, check=True).stdout.strip())

    def stop(self):
        self.process.kill()
        self.process.wait()


class Post(NamedTuple):
    headers: dict
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)


class Receiver:
    """Keeps what it is sent, and runs nothing. `answer` gives a status and a body, or None to hang up."""

    def __init__(self, answer=None):
        self.posts, self.answer = [], answer or (lambda body: (200, {"output": "ok", "exit_code": 0}))
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                post = Post(dict(self.headers), self.rfile.read(int(self.headers["Content-Length"])))
                receiver.posts.append(post)
                if answered := receiver.answer(post.body):
                    status, body = answered
                    self.send_response(status)
                    self.send_header("Content-Type", "application/json")
                    self.send_header("Location", receiver.url)
                    self.end_headers()
                    self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def bodies(self, kind):
        return [post.body for post in self.posts if kind in (post.body.get("kind"), post.body.get("type"))]

    def stop(self):
        self._server.shutdown()
        self._server.server_close()
