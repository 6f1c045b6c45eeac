"""The floor that the benchmarks measure against: a FastAPI route that only parses a step and answers."""

import socket

import uvicorn
from fastapi import FastAPI, Request

app = FastAPI()


@app.post("/v1/runs/{run}/steps")
async def take_step(request: Request, run: str) -> dict[str, str]:
    await request.json()
    return {"id": run, "verdict": "allow"}


if __name__ == "__main__":
    with socket.create_server(("127.0.0.1", 0), backlog=2048) as listener:
        print(f"The bare route is listening on http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
        # The gateway's own server settings, so that the two differ only in what the route does.
        config = uvicorn.Config(
            app,
            loop="uvloop",
            http="httptools",
            ws="none",
            lifespan="off",
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,
        )
        uvicorn.Server(config).run([listener])
