"""Setting the hook up, proving that it works, and taking it out."""

import json
import subprocess
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from tiergate_client.hook import registration, unsent
from tiergate_client.hook.access import Access, stored_path
from tiergate_client.hook.agents import AGENTS
from tiergate_client.hook.errors import HookError
from tiergate_client.hook.relay import CHECK
from tiergate_client.hook.settings_file import SettingsFile, replace


class Finding(NamedTuple):
    managed: bool
    status: Literal["ok", "warning", "fault"]
    detail: str


def install(agent: str, access: Access, observe: bool) -> list[str]:
    """Nothing that works is changed until the new command has reached the gateway."""
    settings, key_file = registration.settings_of(agent), Path(stored_path(agent))
    _require_switched_on(agent, settings)
    hooks = registration.without_ours(settings.hooks)
    line = registration.command(agent, str(key_file), observe, Path.home())
    for name, ours in registration.entries(agent, line, observe).items():
        if not isinstance(others := hooks.get(name) or [], list):
            raise HookError(f"In {settings.path}, hooks.{name} should be a list. Mend it first.")
        hooks[name] = [*others, *ours]
    text = settings.text_with(hooks, registration.required(agent))
    trial = key_file.with_suffix(".new")
    replace(trial, json.dumps({"url": access.url, "key": access.key, "ca": access.ca}, indent=2) + "\n", 0o600)
    try:
        said = [_prove(registration.command(agent, str(trial), False, Path.home()))]
        trial.replace(key_file)
    finally:
        trial.unlink(missing_ok=True)
    replace(settings.path, text)
    said += [f"The hook is in {settings.path}, and its key in {key_file}. Restart {agent}."]
    if observe:
        said.append(
            "It only observes. Set mode: observe for this agent in the gateway too, so that the record says so."
        )
    if agent == "codex":
        said.append("Codex skips the hook until you trust it: open Codex and enter /hooks.")
    if not access.secure and access.host not in ("localhost", "127.0.0.1", "::1"):
        said.append("The key crosses the network unencrypted. Use an https URL.")
    if any((folder / ".git").exists() for folder in registration.LAUNCHER.parents if folder != Path.home()):
        said.append("The hook's code is in a repository, where an agent could change it. Install it with pipx instead.")
    return said


def uninstall(agent: str) -> list[str]:
    settings, key_file, said = registration.settings_of(agent), Path(stored_path(agent)), []
    if (hooks := registration.without_ours(settings.hooks)) != settings.hooks:
        replace(settings.path, settings.text_with(hooks, {}))
        said.append(f"Removed the hook from {settings.path}. Restart {agent}.")
    if key_file.exists():
        key_file.unlink()
        said.append(f"Removed {key_file}. The key itself works until it is revoked.")
    said = said or [f"The hook is not installed for {agent}."]
    if any((kept := Path(unsent.FOLDER).expanduser()).glob("*")):
        said.append(f"{kept} holds tool results that no gateway has taken, unredacted. Delete it if none will.")
    return said


def check(agent: str) -> list[Finding]:
    """One finding for the user's hook and one for the administrator's, of those that are installed."""
    own = registration.is_mentioned(registration.path_of(agent)) or Path(stored_path(agent)).exists()
    fleet = registration.is_mentioned(Path(registration.HOMES[agent].managed))
    findings = []
    for managed in [False] * own + [True] * fleet:
        try:
            lines = _managed_commands(agent) if managed else _own_commands(agent)
            said = " ".join(dict.fromkeys(map(_prove, lines)))
        except HookError as error:
            findings.append(Finding(managed, "fault", str(error)))
            continue
        doubts = " It only observes." * any(map(registration.observes, lines))
        if fleet and not managed:
            doubts += f" With the managed hook, each call is judged twice. Run: tiergate-hook uninstall {agent}"
        findings.append(Finding(managed, "warning" if doubts else "ok", said + doubts))
    return findings


def _own_commands(agent: str) -> set[str]:
    settings = registration.settings_of(agent)
    _require_switched_on(agent, settings)
    return _commands(agent, settings.path, settings.hooks, f"Run: tiergate-hook install {agent}")


def _managed_commands(agent: str) -> set[str]:
    path, remedy = Path(registration.HOMES[agent].managed), f"Renew it from: tiergate-hook install {agent} --managed"
    return _commands(agent, path, registration.managed_hooks(agent), remedy)


def _commands(agent: str, path: Path, hooks: dict[str, Any], remedy: str) -> set[str]:
    found = registration.registered(agent, hooks)
    if missing := [name for name in AGENTS[agent].events if name not in found]:
        raise HookError(f"{path} has no hook for {', '.join(missing)}. {remedy}")
    if changed := [name for name, line in found.items() if not registration.is_intact(agent, hooks, name, line)]:
        raise HookError(f"In {path}, the entry for {', '.join(changed)} was changed, so calls may pass it. {remedy}")
    return set(found.values())


def _prove(line: str) -> str:
    done = subprocess.run(
        line, shell=True, input=json.dumps({"hook_event_name": CHECK}), capture_output=True, text=True
    )
    with suppress(ValueError, LookupError):
        if (answer := json.loads(done.stdout))["verdict"] == "allow":
            return f"The hook launches and reaches the gateway. {answer['message']}"
    cause = done.stderr.strip().partition("\n")[0]
    if cause.startswith("Tiergate: "):
        raise HookError(cause.removeprefix("Tiergate: "))
    raise HookError(f"The hook does not launch ({cause}). Reinstall tiergate-client, and then the hook.")


def _require_switched_on(agent: str, settings: SettingsFile) -> None:
    path, values = settings.path, settings.values
    if agent == "codex":
        path, values = path.with_name("config.toml"), {}
        with suppress(OSError, ValueError):
            values = tomllib.loads(path.read_text("utf-8-sig"))
    match values:
        case {"disableAllHooks": True}:
            switch = "disableAllHooks"
        case {"hooksConfig": {"enabled": False}}:
            switch = "hooksConfig.enabled"
        case {"hooksConfig": {"disabled": list(names)}} if "tiergate" in names:
            switch = "hooksConfig.disabled"
        case {"features": {"hooks": False}}:
            switch = "features.hooks"
        case _:
            return
    raise HookError(f"{switch} in {path} switches the hook off. Remove that setting first.")
