"""tiergate approvals"""

import json
from typing import Annotated, Any, Literal

from typer import Argument, Option, Typer

from tiergate.cli.desk import Desk, Place
from tiergate.cli.grants import application_rows
from tiergate.cli.options import ConfigFile, DataDir, Json, Key, Limit, Url
from tiergate.cli.terminal import brief, call_text, coloured, print_json, say, table
from tiergate.core import model_line
from tiergate.core.visible import visible

app = Typer(name="approvals", help="See and decide held calls.")

Id = Annotated[str, Argument(metavar="ID", help="The approval.")]
Comment = Annotated[str | None, Option(help="It joins the run's constraints. On a rejection, the agent is told it.")]


@app.command("list")
def list_(
    state: Annotated[
        Literal["pending", "approved", "rejected", "expired", "used", "all"], Option(help="Which to show.")
    ] = "pending",
    limit: Limit = 50,
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """List approvals."""
    found = Place(url, key, config, data).get("approvals", state=None if state == "all" else state, limit=limit)
    if as_json:
        print_json(found)
    elif found["items"]:
        rows = (
            (one["id"], coloured(one["state"]), one["agent"], ", ".join(one["rules"]) or "grant", brief(_held(one), 60))
            for one in found["items"]
        )
        table(["Id", "State", "Agent", "Rules", "Held"], rows)
        say(f"{'There are more. ' if found['next'] else ''}Read one in full with `tiergate approvals show ID`.")
    else:
        say("There are no approvals." if state == "all" else f"No approval is {state}.")


@app.command()
def show(
    approval: Id,
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """Show exactly what is held, and why."""

    async def read(desk: Desk) -> tuple[dict[str, Any], dict[str, Any]]:
        found = await desk.get("approvals", approval)
        return found, await (desk.get("runs", found["run"]) if found["run"] else desk.get("grants", found["grant"]))

    found, subject = Place(url, key, config, data).ask(read)
    if as_json:
        return print_json(found)
    facts = [
        ("Approval", found["id"]),
        ("State", coloured(found["state"])),
        *(_run_rows(found, subject) if found["run"] else [("Grant", f"{subject['id']}, agent {subject['agent']}")]),
        *([] if found["run"] else application_rows(subject)),
        ("Votes", _votes(found)),
        ("Expires", found["expires_at"] or "with its run"),
        *(("Decided by", group) for group in found["groups"]),
        *(("Escalated to", group) for group in found["escalated_to"]),
    ]
    return table(None, facts)


@app.command()
def approve(
    approval: Id,
    comment: Comment = None,
    for_run: Annotated[bool, Option("--for-run", help="This same call, for the rest of the run.")] = False,
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """Approve a held call, with a reviewer's key."""
    _vote(Place(url, key, config, data), approval, "approve", comment, as_json, "run" if for_run else "once")


@app.command()
def reject(
    approval: Id,
    comment: Comment = None,
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """Reject a held call for good, with a reviewer's key."""
    _vote(Place(url, key, config, data), approval, "reject", comment, as_json)


def _vote(place: Place, approval: str, vote: str, comment: str | None, as_json: bool, scope: str = "once") -> None:
    found = place.post("approvals", approval, "votes", vote=vote, comment=comment, scope=scope)
    if as_json:
        print_json(found)
    else:
        say(found["id"], "is", coloured(found["state"]), *([f"({_votes(found)})"] if vote == "approve" else []))


def _run_rows(approval: dict[str, Any], run: dict[str, Any]) -> list[tuple[str, str]]:
    return [
        ("Run", f"{run['id']} ({run['state']}), agent {run['agent']}"),
        ("Goal", brief(run["brief"].get("goal", "(erased)"), 400)),
        ("Workdir", visible(run["brief"].get("workdir") or "not given")),
        ("Held", _held(approval)),
        *([("Backend", backend)] if (backend := approval["held"].get("backend")) else []),
        *_change_rows(approval["held"].get("change")),
        *(("Why", visible(reason)) for reason in approval["reasons"]),
    ]


def _change_rows(change: dict[str, str] | None) -> list[tuple[str, str]]:
    sides = (("Tool was", "old"), ("Tool is", "new")) if change else ()
    return [(title, visible(" ".join((change or {})[side].split()))) for title, side in sides]


def _votes(approval: dict[str, Any]) -> str:
    people = approval["approvers"]
    return f"{len(people)} of {approval['quorum']}{': ' if people else ''}{', '.join(people)}"


def _held(approval: dict[str, Any]) -> str:
    held = approval["held"]
    if "application" in held:
        return f"{held['application']['domain']}: {held['application']['purpose']}"
    if "model" in held:
        tools = "".join(f", {tool}" for tool in held.get("provider_tools", ()))
        return f"model call: {model_line.asked(held)}, about {held['prompt_tokens']:,} tokens in{tools}"
    if "tool" in held:
        return call_text(held["tool"], held["arguments"])
    return held.get("text") or (json.dumps(held["brief"], ensure_ascii=False) if "brief" in held else "(erased)")
