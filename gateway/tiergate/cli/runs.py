"""tiergate runs"""

from typing import Annotated, Any

from typer import Argument, Option, Typer

from tiergate.cli import timeline
from tiergate.cli.desk import Desk, Place
from tiergate.cli.options import ConfigFile, DataDir, Json, Key, Limit, Url
from tiergate.cli.terminal import brief, coloured, print_json, say, table
from tiergate.core.events import RunState

app = Typer(name="runs", help="Read, stop and resume runs.")

Id = Annotated[str, Argument(metavar="ID", help="The run.")]


@app.command("list")
def list_(
    state: Annotated[RunState | None, Option(help="Show only these.")] = None,
    limit: Limit = 50,
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """List runs."""
    found = Place(url, key, config, data).get("runs", state=state, limit=limit)
    if as_json:
        print_json(found)
    elif found["items"]:
        rows = (
            (run["id"], coloured(run["state"]), run["agent"], str(run["used"]["steps"]), _goal(run, 60))
            for run in found["items"]
        )
        table(["Id", "State", "Agent", "Steps", "Goal"], rows)
        say(f"{'There are more. ' if found['next'] else ''}Read one with `tiergate runs show ID`.")
    else:
        say(f"No run is {state}." if state else "There are no runs yet. An agent opens one with POST /v1/runs.")


@app.command()
def show(
    run: Id, as_json: Json = False, url: Url = None, key: Key = None, config: ConfigFile = None, data: DataDir = None
) -> None:
    """Show a run as a timeline. With --json, nothing is shortened."""

    async def read(desk: Desk) -> dict[str, Any]:
        return await desk.get("runs", run) | {"records": [one async for one in desk.pages("runs", run, "records")]}

    found = Place(url, key, config, data).ask(read)
    if as_json:
        return print_json(found)
    say(found["id"], coloured(found["state"]), f"(agent {found['agent']}, steps allowed: {found['used']['steps']})")
    say(f"Opened {found['opened_at']}: {_goal(found, 400)}\n")
    return table(None, timeline.rows(found["records"]))


@app.command()
def stop(
    run: Id,
    reason: Annotated[str, Option(help="Why. The backend is told.")],
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """Terminate a run."""
    _report(Place(url, key, config, data).post("runs", run, "stop", reason=reason), as_json)


@app.command()
def resume(
    run: Id,
    comment: Annotated[str, Option(help="Why it may go on.")],
    steps: Annotated[int | None, Option(min=0, help="The new step budget, in all.")] = None,
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """Resume a paused run, with a reviewer's key."""
    _report(
        Place(url, key, config, data).post("runs", run, "resume", comment=comment, budget={"steps": steps}), as_json
    )


def _report(run: dict[str, Any], as_json: bool) -> None:
    print_json(run) if as_json else say(run["id"], "is", coloured(run["state"]))


def _goal(run: dict[str, Any], length: int) -> str:
    return brief(" ".join(run["brief"].get("goal", "(erased)").split()), length)
