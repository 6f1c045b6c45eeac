"""A backend in a process of its own. It writes each step down before it answers, and runs nothing."""

import json
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        step = json.loads(body)
        with Path(sys.argv[2]).open("ab") as arrivals:
            arrivals.write(body + b"\n")
        # Long enough for a fault to find steps in flight.
        time.sleep(0.05)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"output": step["step"]}).encode())


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
