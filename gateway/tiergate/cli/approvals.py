"""tiergate approvals"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option, Typer

from tiergate.cli.options import ConfigFile, DataDir, Json, Key, Limit, Url, as_text
from tiergate.cli.terminal import brief, call_text, coloured, print_json, say, table, visible

if TYPE_CHECKING:
    from tiergate.cli.desk import Desk

app = Typer(name="approvals", help="See and decide held calls.")

Id = Annotated[str, Argument(metavar="ID", help="The approval.")]
Comment = Annotated[str | None, Option(help="Kept in the log. On a rejection, the agent is told it.")]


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
    from tiergate.cli.desk import at_desk
    from tiergate.store.queries import Page

    found = at_desk(url, key, config, data, lambda desk: desk.approvals(Page(limit), None if state == "all" else state))
    if as_json:
        print_json(found)
    elif found["items"]:
        rows = (
            (one["id"], coloured(one["state"]), one["agent"], ", ".join(one["rules"]), brief(_held(one), 60))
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
    from tiergate.cli.desk import at_desk

    async def read(desk: "Desk") -> tuple[dict[str, Any], dict[str, Any]]:
        found = await desk.approval(approval)
        return found, await desk.run(found["run"])

    found, run = at_desk(url, key, config, data, read)
    if as_json:
        return print_json(found)
    facts = [
        ("Approval", found["id"]),
        ("State", coloured(found["state"])),
        ("Run", f"{run['id']} ({run['state']}), agent {run['agent']}"),
        ("Goal", brief(run["brief"].get("goal", "(erased)"), 400)),
        ("Workdir", visible(run["brief"].get("workdir") or "not given")),
        ("Held", _held(found)),
        *([("Backend", backend)] if (backend := found["held"].get("backend")) else []),
        *(("Why", visible(reason)) for reason in found["reasons"]),
        ("Votes", _votes(found)),
        ("Expires", found["expires_at"]),
    ]
    return table(None, facts)


@app.command()
def approve(
    approval: Id,
    comment: Comment = None,
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """Approve a held call, with a reviewer's key."""
    _vote(approval, "approve", comment, as_json, url, key, config, data)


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
    _vote(approval, "reject", comment, as_json, url, key, config, data)


def _vote(
    approval: str,
    vote: Literal["approve", "reject"],
    comment: str | None,
    as_json: bool,
    url: str | None,
    key: str | None,
    config: Path | None,
    data: Path | None,
) -> None:
    from tiergate.cli.desk import at_desk
    from tiergate.services.approvals import Ballot

    found = at_desk(
        url, key, config, data, lambda desk: desk.vote(approval, Ballot(vote=vote, comment=as_text(comment)))
    )
    if as_json:
        print_json(found)
    else:
        say(found["id"], "is", coloured(found["state"]), *([f"({_votes(found)})"] if vote == "approve" else []))


def _votes(approval: dict[str, Any]) -> str:
    people = approval["approvers"]
    return f"{len(people)} of {approval['quorum']}{': ' if people else ''}{', '.join(people)}"


def _held(approval: dict[str, Any]) -> str:
    held = approval["held"]
    if "tool" in held:
        return call_text(held["tool"], held["arguments"])
    return held.get("text") or (json.dumps(held["brief"], ensure_ascii=False) if "brief" in held else "(erased)")
