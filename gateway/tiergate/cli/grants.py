"""tiergate grants"""

from typing import Annotated, Any, Literal

from typer import Argument, Option, Typer

from tiergate.cli.desk import Place
from tiergate.cli.options import ConfigFile, DataDir, Json, Key, Limit, Url
from tiergate.cli.terminal import brief, coloured, print_json, say, table
from tiergate.core.visible import visible

app = Typer(name="grants", help="Apply for, read and revoke grants. Reviewers decide them as approvals.")

Id = Annotated[str, Argument(metavar="ID", help="The grant.")]


@app.command()
def apply(
    domain: Annotated[Literal["cyber", "bio", "other"], Option(help="The kind of work.")],
    purpose: Annotated[str, Option(help="What it is for.")],
    qualification: Annotated[str, Option(help="Why you may do this work.")],
    asset: Annotated[list[str], Option(help="A host, an address range or a project id. Give it once for each.")],
    expires: Annotated[str, Option(metavar="DURATION", help="How long it lasts from its approval, such as 7d.")],
    agent: Annotated[str | None, Option(metavar="NAME", help="With your own key: the agent, which you own.")] = None,
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """Apply for a grant, with the agent's key or its owner's."""
    grant = Place(url, key, config, data).post(
        "grants",
        domain=domain,
        purpose=purpose,
        qualification=qualification,
        assets=asset,
        expires=expires,
        agent=agent,
    )
    if as_json:
        print_json(grant)
    else:
        say(grant["id"], "is", coloured("pending"), f"until reviewers approve {grant['approval']}")


@app.command("list")
def list_(
    state: Annotated[
        Literal["pending", "active", "rejected", "expired", "revoked"] | None, Option(help="Show only these.")
    ] = None,
    limit: Limit = 50,
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """List grants."""
    found = Place(url, key, config, data).get("grants", state=state, limit=limit)
    if as_json:
        print_json(found)
    elif found["items"]:
        rows = (
            (one["id"], coloured(one["state"]), one["agent"], one["domain"], brief(", ".join(one["assets"]), 40))
            for one in found["items"]
        )
        table(["Id", "State", "Agent", "Domain", "Assets"], rows)
    else:
        say(f"No grant is {state}." if state else "There are no grants. Apply with `tiergate grants apply`.")


@app.command()
def show(
    grant: Id, as_json: Json = False, url: Url = None, key: Key = None, config: ConfigFile = None, data: DataDir = None
) -> None:
    """Show a grant in full."""
    found = Place(url, key, config, data).get("grants", grant)
    if as_json:
        return print_json(found)
    facts = [("Grant", found["id"]), ("State", coloured(found["state"])), ("Agent", found["agent"])]
    ends = ("Expires" if found["state"] != "pending" else "Votes by", found["expires_at"])
    return table(None, [*facts, *application_rows(found), ("Approval", found["approval"]), ends])


@app.command()
def revoke(
    grant: Id,
    reason: Annotated[str, Option(help="Why.")],
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
    config: ConfigFile = None,
    data: DataDir = None,
) -> None:
    """End a grant. It stops applying at the next call."""
    found = Place(url, key, config, data).post("grants", grant, "revoke", reason=reason)
    print_json(found) if as_json else say(found["id"], "is", coloured(found["state"]))


def application_rows(grant: dict[str, Any]) -> list[tuple[str, str]]:
    seconds = grant["expires"]
    unit, size = next(
        (unit, size) for unit, size in (("d", 86400), ("h", 3600), ("s", 1)) if seconds >= size or size == 1
    )
    return [
        *((name.title(), visible(grant[name])) for name in ("applicant", "domain", "purpose", "qualification")),
        ("Assets", visible(", ".join(grant["assets"]))),
        ("Lasts", f"{seconds / size:g}{unit} from its approval"),
    ]
