"""Real coding agents, each with a home of its own, that talk only to a scripted model on loopback."""

import json
import secrets
import threading
from collections.abc import Iterable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]
# A command and the folder to run it in; or, for Claude Code, a tool's arguments and its name.
Step = tuple[str | Json, str]


def anthropic(command: str | Json | None, folder: str, call: str) -> list[Json]:
    tool, arguments = (folder, command) if isinstance(command, dict) else ("Bash", {"command": command})
    block = {"type": "tool_use", "id": call, "name": tool, "input": {}} if command else {"type": "text", "text": ""}
    delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": call, "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {
            "type": "content_block_delta",
            "index": 0,
            "delta": delta if command else {"type": "text_delta", "text": "Done"},
        },
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if command else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(command: str | Json | None, folder: str, call: str) -> list[Json]:
    arguments = json.dumps({"cmd": command} | ({"workdir": folder} if folder else {}))
    asks = {"type": "function_call", "call_id": call, "name": "exec_command", "arguments": arguments}
    ends = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done"}]}
    return [
        {"type": "response.created", "response": {"id": call}},
        {"type": "response.output_item.done", "item": asks if command else ends},
        {"type": "response.completed", "response": {"id": call}},
    ]


def gemini(command: str | Json | None, folder: str, call: str) -> list[Json]:
    arguments = {"command": command} | ({"dir_path": folder} if folder else {})
    part = {"functionCall": {"name": "run_shell_command", "args": arguments}} if command else {"text": "Done"}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


class Model(ThreadingHTTPServer):
    """Asks for each command in turn, and keeps all that it is sent."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Turn)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.will(())
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def will(self, steps: Iterable[Step]) -> None:
        self.script, self.requests = iter(steps), list[str]()

    @property
    def heard(self) -> str:
        return "".join(self.requests)


class Turn(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.requests.append(body)
        speak = anthropic if "/messages" in self.path else responses if "/responses" in self.path else gemini
        command, folder = next(self.server.script, (None, "")) if json.loads(body).get("tools") else (None, "")
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in speak(command, folder, f"call_{secrets.token_hex(6)}"):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_: object) -> None:
        pass


def prepare(agent: str, modules: Path, home: Path, model: str, codex: str = "") -> tuple[list[Any], dict[str, str]]:
    """The agent's command, up to its prompt, and its environment. Telemetry and updates are off.

    `codex` is the start of Codex's settings.
    """
    if agent == "claude-code":
        off = ("DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC")
        env = {"ANTHROPIC_BASE_URL": model, "ANTHROPIC_API_KEY": "unused", **dict.fromkeys(off, "1")}
        return [next(modules.glob("@anthropic-ai/claude-code-*/claude")), "--allowedTools", "Bash,Edit", "-p"], env
    if agent == "opencode":
        provider = {"anthropic": {"options": {"baseURL": f"{model}/v1", "apiKey": "unused"}}}
        settings = {"model": "anthropic/claude-sonnet-4-5", "enabled_providers": ["anthropic"], "provider": provider}
        parts = ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE")
        env = {"OPENCODE_CONFIG_CONTENT": json.dumps(settings), "OPENCODE_EXPERIMENTAL": "1"}
        program = min(modules.glob("opencode-*-*/bin/opencode"))
        return [program, "run"], env | {f"OPENCODE_DISABLE_{name}": "1" for name in parts}
    (home / f".{agent}").mkdir()
    if agent == "codex":
        (home / ".codex/config.toml").write_text(
            f'{codex}\nmodel_provider = "scripted"\ncheck_for_update_on_startup = false\n'
            "analytics.enabled = false\nfeedback.enabled = false\nfeatures = {plugins = false, apps = false}\n"
            f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{model}/v1"\n'
        )
        # Trusting a hook otherwise takes a person at /hooks.
        return [modules / ".bin/codex", "exec", "--dangerously-bypass-hook-trust"], {}
    settings = {
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
    }
    (home / ".gemini/settings.json").write_text(json.dumps(settings))
    env = {"GOOGLE_GEMINI_BASE_URL": model, "GEMINI_API_KEY": "unused", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    return [modules / ".bin/gemini", "-m", "gemini-2.5-flash", "--yolo", "-p"], env
