"""Agents that work through faults as a careful client does, and keep all that they are told."""

import json
import re
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException
from typing import NamedTuple

from serving import PUSH, Client, Reply

AGENTS = 4
PAUSE = 0.2
UNANSWERED = ("no answer", "in flight", "system.store", "system.policy", "unavailable")


class Told(NamedTuple):
    key: str
    path: str
    body: dict
    once: str
    reply: Reply | None

    @property
    def gist(self):
        if self.reply is None:
            return "no answer"
        if self.reply.status == 503:
            # A model route gives the decision inside the provider's kind of error.
            return self.reply.get("error", {}).get("tiergate", self.reply).get("rules", ["unavailable"])[0]
        if self.reply.status == 409 and "in flight" in self.reply.text:
            return "in flight"
        return self.reply.get("outcome") or self.reply.get("verdict") or self.reply.status

    @property
    def streamed_calls(self):
        """The commands of which a model's stream showed any part as a call."""
        lines = self.reply.text.splitlines() if self.reply is not None else []
        choices = [
            one for line in lines if line.startswith("data: {") for one in json.loads(line[6:]).get("choices", [])
        ]
        calls = [call for choice in choices for call in choice["delta"].get("tool_calls", [])]
        return re.findall(r'"command": "([^"]*)', "".join(call["function"]["arguments"] for call in calls))


class DerailedError(Exception):
    """A run cannot go on as scripted."""


class Load:
    def __init__(self, replicas, agent, reviewer):
        self.replicas, self.agent, self.reviewer = replicas, agent, reviewer
        self.told, self._stopping, self._pool = [], threading.Event(), ThreadPoolExecutor(AGENTS)
        self.latest = {}  # the replica that each run last sent a step to
        self._agents = [self._pool.submit(self._work, number) for number in range(AGENTS)]

    def ask(self, replica, key, path, body, once):
        reply = None
        if path.endswith("/steps"):
            self.latest[path.split("/")[-2]] = replica
        with suppress(OSError, HTTPException, json.JSONDecodeError):
            reply = Client(replica.url, key).post(path, body, once)
        self.told.append(told := Told(key, path, body, once, reply))
        return told

    def serves(self, replica):
        """Whether one whole run goes as it should there, with no retry."""

        def expect(wanted, key, path, body):
            if (told := self.ask(replica, key, path, body, secrets.token_hex(8))).gist != wanted:
                raise DerailedError
            return told

        with suppress(DerailedError):
            return self._run(expect)

    def stop(self):
        self._stopping.set()
        self._pool.shutdown()
        for agent in self._agents:
            agent.result()

    def _work(self, number):
        def insist(wanted, key, path, body):
            """Repeats a request under one key, at each replica in turn. A forward that is lost stays so."""
            once, turn = secrets.token_hex(8), number
            while not self._stopping.wait(PAUSE):
                told = self.ask(self.replicas[turn % len(self.replicas)], key, path, body, once)
                if told.gist == wanted:
                    return told
                if told.gist not in UNANSWERED or told.gist == "in flight":
                    break
                turn += 1
            raise DerailedError

        while not self._stopping.is_set():
            with suppress(DerailedError):
                self._run(insist)

    def _run(self, expect):
        name = secrets.token_hex(4)
        entry = expect("allow", self.agent, "/v1/runs", {"goal": f"Tidy part {name}", "workdir": "/repo"}).reply
        token, steps = entry.get("token"), f"/v1/runs/{entry['id']}/steps"

        def step(wanted, command, backend="runner"):
            call = {"tool": "bash", "arguments": {"command": command}, "backend": backend}
            return expect(wanted, token, steps, call).reply

        step("done", f"make {name}")
        step("deny", f"make unwanted-{name}")
        own = step("allow", f"ls {name}", None)
        expect(200, token, f"{steps}/{own['id']}/result", {"output": name})
        held = step("hold", f"{PUSH}-{name}")
        expect(200, self.reviewer, f"/v1/approvals/{held['approval']}/votes", {"vote": "approve"})
        step("done", f"{PUSH}-{name}")
        prompt = {"model": "scripted", "stream": True, "messages": [{"role": "user", "content": entry["id"]}]}
        return len(expect(200, token, "/proxy/models/v1/chat/completions", prompt).streamed_calls) == 1
