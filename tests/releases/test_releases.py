"""What each release stored and promised still holds. Mend a failure here in the code, never in a release's folder."""

import asyncio
import json
import re
import shutil
import time
from pathlib import Path

import pytest
import yaml

from observing import operators_names
from providing import Provider
from serving import PUSH, Client, OpenRun, Place, ThreadedGateway
from tiergate.audit.heads import PublicKeys
from tiergate.config.settings import Config
from tiergate.core.catalogue import catalogue
from tiergate.errors import SetupError
from tiergate.services.callers import operator
from tiergate.services.evidence import verify_store
from tiergate.services.recovery import recover
from tiergate.services.upgrade import upgrade
from tiergate.store.engine import REVISION
from tiergate.store.store import Store

RELEASES = sorted(notes.parent for notes in Path(__file__).parent.glob("*/notes.json"))


class Release:
    def __init__(self, folder, gateway, provider):
        self.folder, self.gateway, self.provider, self.notes = folder, gateway, provider, document(folder, "notes")
        self.agent, self.reviewer = (Client(gateway.url, self.notes["keys"][name]) for name in ("agent", "reviewer"))

    def run(self, name):
        noted = self.notes["runs"][name]
        return OpenRun(noted, Client(self.gateway.url, noted["token"]))


def document(folder, name):
    return json.loads((folder / f"{name}.json").read_text())


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: folder.name)
def release(request, tmp_path_factory):
    """A copy of its store, served on the day that it was made, so that nothing in it has expired."""
    folder, provider, began = request.param, Provider(), time.monotonic()
    place = Place(tmp_path_factory.mktemp("release"), {})
    shutil.copy(folder / "tiergate.yaml", place.config)
    # Without the marker it is the folder of a gateway that was stopped for the upgrade.
    shutil.copytree(folder / "data", place.data, ignore=shutil.ignore_patterns("is-backup"))
    made = document(folder, "notes")["time"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RELEASE_PROVIDER", provider.url)
        patch.setattr(Store, "now", lambda _: made + 1000 + round((time.monotonic() - began) * 1000))
        gateway = ThreadedGateway(place)
        yield Release(folder, gateway, provider)
        gateway.stop()
        provider.stop()
        assert place.verify().unsigned == 0


def test_the_store_opens_whole_and_verifies_under_the_key_and_head_of_its_day(release):
    notes, kept = release.notes, release.folder / "data"
    keys, head = PublicKeys.parse((kept / "key.pub").read_text()), (kept / "heads/latest").read_text()

    verified = verify_store(release.gateway.place.setup, head, keys)

    assert (verified.signed, verified.erased > 0) == (notes["records"], True)
    assert release.reviewer.get(f"/v1/grants/{notes['grant']}")["state"] == "active"
    assert release.reviewer.get(f"/v1/cases/{notes['case']}")["state"] == "open"
    assert release.agent.get(f"/v1/runs/{notes['erased']}")["state"] == "blocked"
    assert "Dear customer" not in release.gateway.export()


def test_its_backup_is_refused_until_it_is_recovered(release, tmp_path):
    place = Place(tmp_path, {})
    shutil.copytree(release.folder / "data", place.data)
    with pytest.raises(SetupError, match="is a backup"):
        upgrade(place.setup)

    done = asyncio.run(recover(place.setup, operator(), "Restored", None, anyway=False))

    assert (done.restored_records, upgrade(place.setup).before) == (release.notes["records"], REVISION)


def test_a_tree_goes_on_under_its_brief_with_what_is_left_of_its_budget(release):
    run, worker = release.run("working"), release.run("worker")

    assert run.bash("ls", once="listing")["id"] == release.notes["repeated"]
    assert worker.report({"id": release.notes["unreported"]}, "1.0").status == 200
    assert "Read the changelog" in run.get("/handoff").text + worker.get("/handoff").text
    assert worker.bash("cat plans/a.md")["verdict"] == "deny"
    assert [worker.bash(f"cat {number}.md")["verdict"] for number in range(4)] == ["allow"] * 3 + ["stop"]


def test_approvals_keep_their_state(release):
    run = release.run("holding")
    assert run.bash(f"{PUSH}-pending")["approval"] == release.notes["pending"]
    release.reviewer.vote({"approval": release.notes["pending"]})

    verdicts = [run.bash(f"{PUSH}-{one}")["verdict"] for one in ("pending", "approved", "approved", "used", "rejected")]

    assert verdicts == ["allow", "allow", "hold", "hold", "deny"]


def test_a_paused_run_stays_so_until_it_is_resumed(release):
    run = release.run("paused")
    assert run.bash("ls docs")["state"] == "paused"

    run.by(release.reviewer).post("resume", {"comment": "Go on", "budget": {"steps": 5}})

    assert run.bash("ls docs")["verdict"] == "allow"


def test_a_kept_model_call_is_released_without_the_model(release):
    kept = release.notes["model"]

    reply = release.run("talking").client.post(kept["path"], kept["request"])

    assert [call["id"] for call in reply["choices"][0]["message"]["tool_calls"]] == [kept["call"]]
    assert release.provider.requests == []


def parts(root, schema, place, within=()):
    """Each field, type and choice in a JSON schema, by its place and not by the name of its model."""
    if reference := schema.get("$ref"):
        target = root
        for step in reference.split("/")[1:]:
            target = target[step]
        if reference not in within:
            yield from parts(root, target, place, (*within, reference))
    if schema.get("type") not in (None, "null"):
        yield f"{place}: {schema['type']}"
    yield from (f"{place} = {one}" for one in schema.get("enum", [schema["const"]] if "const" in schema else []))
    yield from (f"{place}.{name} is required" for name in schema.get("required", ()))
    inner = [(f"{place}.{name}", one) for name, one in schema.get("properties", {}).items()]
    yield from (name for name, _ in inner)
    inner += [(place, one) for key in ("anyOf", "oneOf", "allOf") for one in schema.get(key, ())]
    inner += [(f"{place}[]", schema.get(key)) for key in ("items", "additionalProperties")]
    inner += [(f"{place}[]", one) for one in schema.get("patternProperties", {}).values()]
    for name, one in inner:
        if isinstance(one, dict):
            yield from parts(root, one, name, within)


def routes(openapi):
    for path, operations in openapi["paths"].items():
        for method, operation in operations.items():
            yield (route := f"{method.upper()} {path}")
            for one in operation.get("parameters", ()):
                yield (place := f"{route} takes {one['in']}.{one['name']}")
                yield from parts(openapi, one.get("schema", {}), place)
                yield from [f"{place} is required"] * one.get("required", False)
            answers = {f"gives {status}": body for status, body in operation["responses"].items()}
            for name, body in ({"takes body": operation.get("requestBody", {})} | answers).items():
                for kind, content in body.get("content", {}).items():
                    yield from parts(openapi, content.get("schema", {}), f"{route} {name} {kind}")


def commands(reference):
    for section in reference.split("\n## "):
        command = section.partition("\n")[0] if section.startswith("tiergate") else "every command"
        yield command
        for taken in re.findall(r"Takes ((?:`--\w+`(?:, )?)+)\.$", section, re.MULTILINE):
            yield from (f"{command} takes {flag}" for flag in re.findall("`(.+?)`", taken))
        for name, notes in re.findall(r"^\| `(.+?)` \|(.*)$", section, re.MULTILINE):
            yield f"{command} takes {name}"
            yield from [f"{command} takes {name} is required"] * ("Required." in notes)
            for listed in re.findall(r"(?:One of|Also) (`.+?`)\.", notes):
                yield from (f"{command} takes {name} = {one}" for one in re.findall("`(.+?)`", listed))


def settings(schema):
    return parts(schema, schema, "tiergate.yaml takes settings")


def broken(then, now):
    """What is gone, and what a caller who sends the same as before would now be refused for leaving out."""
    then, now = set(then), set(now)

    def is_demand(part):
        return " takes " in part and part.endswith(" is required")

    def is_of_something_old(demand):
        holder = demand.removesuffix(" is required")
        owner, _, argument = holder.partition(" takes ")
        # A flag or a parameter belongs to its command or route, and a field to its object.
        is_field = argument.startswith(("body", "settings"))
        return (f"{holder.rpartition('.')[0]}: object" if is_field else owner) in then

    gone = {part for part in then - now if not is_demand(part)}
    return sorted(gone | {part for part in now - then if is_demand(part) and is_of_something_old(part)})


def test_nothing_public_is_gone_or_newly_required(release):
    folder, reference = release.folder, Path(__file__).parents[2] / "docs/commands.md"

    assert broken(routes(document(folder, "openapi")), routes(release.gateway.stranger.get("/openapi.json"))) == []
    assert broken(commands((folder / "commands.md").read_text()), commands(reference.read_text())) == []
    assert broken(settings(document(folder, "settings")), settings(Config.model_json_schema())) == []
    assert broken(document(folder, "rules"), catalogue()) == []
    assert broken(document(folder, "operations"), operators_names(release.gateway)) == []


@pytest.mark.parametrize(
    ("now", "found"),
    [
        ("{mode: {enum: [a, b, c]}, more: {type: object, required: [x]}}", []),
        ("{mode: {enum: [a]}}", [".mode = b"]),
        ("{}", [".mode", ".mode = a", ".mode = b"]),
        ("{mode: {enum: [a, b]}}, required: [mode]", [".mode is required"]),
    ],
)
def test_the_comparison_tells_growth_from_breakage(now, found):
    schemas = (yaml.safe_load(f"{{type: object, properties: {one}}}") for one in ("{mode: {enum: [a, b]}}", now))

    assert [part.split(" takes settings")[1] for part in broken(*map(settings, schemas))] == found
