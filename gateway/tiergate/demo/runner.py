"""A small backend of kind `http`. It decides nothing: it does whatever the gateway has signed."""

import json
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from standardwebhooks import Webhook, WebhookVerificationError

from tiergate.demo.checks import DemoError
from tiergate.demo.project import Project

Message = dict[str, Any]

_DELIVERY_SECONDS = 30
_MAX_BODY = 2**20


class Runner(ThreadingTCPServer):
    def __init__(self, project: Project) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self._project = project
        self._received: list[Message] = []
        self._arrival = threading.Condition()

    @contextmanager
    def serving(self, secret: str) -> Iterator[None]:
        """The secret comes late, because the gateway derives it only once it has this runner's URL."""
        self.webhook = Webhook(secret)
        thread = threading.Thread(target=self.serve_forever, args=(0.05,))
        thread.start()
        try:
            yield
        finally:
            self.shutdown()
            thread.join()

    def received(self, kind: str, run: str) -> list[Message]:
        with self._arrival:
            return [message for message in self._received if (message["kind"], message["run"]) == (kind, run)]

    def wait_for(self, kind: str, run: str) -> Message:
        with self._arrival:
            if found := self._arrival.wait_for(lambda: self.received(kind, run), _DELIVERY_SECONDS):
                return found[0]
        raise DemoError(f"The runner was sent no {kind} within {_DELIVERY_SECONDS} s.")

    def accept(self, message: Message) -> Message:
        with self._arrival:
            self._received.append(message)
            self._arrival.notify_all()
        if message["kind"] != "step":
            return {}
        try:
            output, exit_code = self._execute(message["tool"], message["arguments"])
        except (OSError, KeyError, TypeError, ValueError, subprocess.TimeoutExpired) as error:
            output, exit_code = f"{type(error).__name__}: {error}", 1
        return {"output": output, "exit_code": exit_code}

    def _execute(self, tool: str, arguments: Message) -> tuple[str, int]:
        match tool:
            case "bash":
                done = self._project.run("/bin/sh", "-c", arguments["command"])
                return done.stdout, done.returncode
            case "read_file":
                return (self._project.workdir / arguments["path"]).read_text(encoding="utf-8"), 0
            case "write_file":
                (self._project.workdir / arguments["path"]).write_text(arguments["content"], encoding="utf-8")
                return f"Wrote {arguments['path']}", 0
        return f"This runner has no tool {tool}.", 1


class _Handler(BaseHTTPRequestHandler):
    server: Runner
    timeout = 5  # closing the runner waits for every connection

    def do_POST(self) -> None:
        try:
            length = int(self.headers.get("Content-Length", 0))
            body = self.rfile.read(max(0, min(length, _MAX_BODY)))
            message = self.server.webhook.verify(body, dict(self.headers))
        except (WebhookVerificationError, ValueError):
            self.send_error(HTTPStatus.UNAUTHORIZED, "The signature is not the gateway's")
            return
        reply = json.dumps(self.server.accept(message)).encode()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_: object) -> None:
        """The demo's own output says what happened."""
