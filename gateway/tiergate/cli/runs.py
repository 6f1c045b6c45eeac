"""tiergate runs"""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from tiergate.cli import timeline
from tiergate.cli.options import ConfigFile, DataDir, Json, Key, Limit, Url, as_text
from tiergate.cli.terminal import brief, coloured, print_json, say, table
from tiergate.core.events import RunState

if TYPE_CHECKING:
    from tiergate.cli.desk import Desk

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
    from tiergate.cli.desk import at_desk
    from tiergate.store.queries import Page

    found = at_desk(url, key, config, data, lambda desk: desk.runs(Page(limit), state))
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
    from tiergate.cli.desk import at_desk
    from tiergate.store.queries import Page

    async def read(desk: "Desk") -> dict[str, Any]:
        found, page = await desk.run(run), await desk.records(run, Page(500))
        records = page["items"]
        while page["next"]:
            page = await desk.records(run, Page(500, page["next"]))
            records += page["items"]
        return {**found, "records": records}

    found = at_desk(url, key, config, data, read)
    if as_json:
        return print_json(found)
    say(found["id"], coloured(found["state"]), f"agent {found['agent']}, {found['used']['steps']} steps allowed")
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
    from tiergate.cli.desk import at_desk
    from tiergate.core.validation import validate
    from tiergate.services.lifecycle import Stop

    request = validate(Stop, {"reason": as_text(reason)}, "The request")
    _report(at_desk(url, key, config, data, lambda desk: desk.stop(run, request)), as_json)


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
    from tiergate.cli.desk import at_desk
    from tiergate.core.validation import validate
    from tiergate.services.lifecycle import Resume

    request = validate(Resume, {"comment": as_text(comment), "budget": {"steps": steps}}, "The request")
    _report(at_desk(url, key, config, data, lambda desk: desk.resume(run, request)), as_json)


def _report(run: dict[str, Any], as_json: bool) -> None:
    print_json(run) if as_json else say(run["id"], "is", coloured(run["state"]))


def _goal(run: dict[str, Any], length: int) -> str:
    return brief(" ".join(run["brief"].get("goal", "(erased)").split()), length)
