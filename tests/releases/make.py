"""Writes what later versions must keep honouring, to a folder named after this one: python tests/releases/make.py

Run it for each release, and never again for one that is out. The store's keys are made for it, and guard nothing.
"""

import json
import os
import runpy
import shutil
import sys
import tempfile
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests"))

from observing import operators_names  # noqa: E402
from providing import MODEL, PATHS, Provider, Turn, bash, tool  # noqa: E402
from serving import PUSH, Place, ThreadedGateway  # noqa: E402
from tiergate.config.settings import Config  # noqa: E402
from tiergate.core.catalogue import catalogue  # noqa: E402
from tiergate.services.backup import back_up  # noqa: E402

CONFIG = {
    "backends": {"models": {"kind": "openai", "url": "${RELEASE_PROVIDER}"}},
    "prices": {MODEL: {"input": 1, "output": 5}},
}


def history(gateway, provider):
    """Gives what a test needs to go on where this leaves off."""
    agent, reviewer, admin = gateway.agent, gateway.reviewer, gateway.client("admin-a", "admin")

    working = agent.open(budget={"steps": 6}, scope={"forbid": ["plans/**"]})
    worker = working.worker(role="implementation")
    working.ran("cat README.md", "A changelog")
    unreported, repeated = worker.bash("cat CHANGES.md"), working.bash("ls", once="listing")
    worker.post("checkpoints", {"summary": "Read the changelog"})

    holding = agent.open()
    reviewer.vote(holding.bash(f"{PUSH}-used"))
    holding.ran(f"{PUSH}-used")
    reviewer.vote(holding.bash(f"{PUSH}-approved"))
    reviewer.vote(holding.bash(f"{PUSH}-rejected"), "reject", comment="Not that branch")
    pending = holding.bash(f"{PUSH}-pending")

    paused = agent.open(budget={"steps": 1})
    paused.ran("ls"), paused.bash("ls src")

    grant = gateway.granted()

    talking = agent.open()
    request = {"model": MODEL, "tools": [tool("chat")], "messages": [{"role": "user", "content": "Push it"}]}
    provider.will(Turn("", [kept := bash(PUSH)]))
    path = f"/proxy/models{PATHS['chat']}"
    talking.client.post(path, request)
    reviewer.vote(gateway.records("approval.requested")[-1])

    erased = agent.open(subject="Customer 17")
    erased.ran("cat letter.txt", "Dear customer")
    erased.end("blocked", "No address")
    admin.post("/v1/audit/erasures", {"run": erased.id, "reason": "Asked for"})

    runs = {"working": working, "worker": worker, "holding": holding, "paused": paused, "talking": talking}
    return {
        "keys": {"agent": agent.key, "reviewer": reviewer.key},
        "runs": {name: {"id": run.id, "token": run.client.key} for name, run in runs.items()},
        "unreported": unreported["id"],
        "repeated": repeated["id"],
        "pending": pending["approval"],
        "grant": grant["id"],
        "case": reviewer.get("/v1/cases")["items"][0]["id"],
        "erased": erased.id,
        "model": {"path": path, "request": request, "call": kept.id},
        "time": gateway.parts.ledger.store.now(),
    }


def main():
    with ExitStack() as stack:
        scratch, provider = Path(stack.enter_context(tempfile.TemporaryDirectory())), Provider()
        stack.callback(provider.stop)
        os.environ.update(RELEASE_PROVIDER=provider.url, LOGNAME="release")
        gateway = ThreadedGateway(Place(scratch / "live", CONFIG))
        stack.callback(gateway.stop)
        notes, openapi = history(gateway, provider), gateway.stranger.get("/openapi.json")
        operations = operators_names(gateway)
        gateway.stop()

        (draft := scratch / "release").mkdir()
        notes["records"] = back_up(gateway.place.setup, draft / "data", keys=True).records
        shutil.copy(gateway.place.config, draft)
        docs = runpy.run_path(str(ROOT / "scripts/build_docs.py"))
        (draft / "commands.md").write_text("\n\n".join(docs["commands"]()) + "\n")
        documents = {
            "notes": notes,
            "openapi": openapi,
            "settings": Config.model_json_schema(),
            "rules": list(catalogue()),
            "operations": operations,
        }
        for name, document in documents.items():
            (draft / f"{name}.json").write_text(json.dumps(document, indent=1) + "\n")

        release = Path(__file__).with_name(version("tiergate"))
        shutil.rmtree(release, ignore_errors=True)
        shutil.move(draft, release)
    print(f"Wrote {release}, with {notes['records']} records.")


if __name__ == "__main__":
    main()
