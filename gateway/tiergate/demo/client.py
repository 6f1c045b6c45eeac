"""The gateway's HTTP API, under one credential."""

import json
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from tiergate.demo.checks import DemoError

Answer = dict[str, Any]

_REPLY_SECONDS = 90


class Client(NamedTuple):
    url: str
    credential: str

    def ask(self, path: str, body: Answer | None = None, *, status: int = 200) -> Answer:
        """A POST if there is a body, else a GET. Any other status than the one given ends the demo."""
        method = "GET" if body is None else "POST"
        headers = {"Authorization": f"Bearer {self.credential}", "Content-Type": "application/json"}
        try:
            # Unlike urllib, http.client never goes through a proxy that the environment names.
            with closing(HTTPConnection(urlsplit(self.url).netloc, timeout=_REPLY_SECONDS)) as connection:
                connection.request(method, path, None if body is None else json.dumps(body), headers)
                reply = connection.getresponse()
                answer: Answer = json.load(reply)
        except (OSError, HTTPException, ValueError) as error:
            raise DemoError(f"The gateway gave no answer to {method} {path} ({type(error).__name__}).") from None
        if reply.status != status:
            said = answer.get("reason") or answer.get("detail") or ""
            raise DemoError(f"{method} {path}: expected status {status}, but found {reply.status}. {said}".strip())
        return answer
