"""tiergate runs, on a run with a budget, workers and a journal."""

import json
import re

from tiergate.core.budget import RESOURCES


def test_resume_takes_every_key_of_a_budget(serve):
    gateway = serve()
    run = gateway.agent.open(budget={"steps": 0})
    run.bash("ls")
    budget = {name: number for number, name in enumerate(RESOURCES, 2)}
    flags = [f"--{name}={value}" for name, value in (budget | {"seconds": "2h", "usd": 0.5}).items()]

    done = gateway.place.cli("runs", "resume", run.id, "--comment", "Go on", *flags, "--api-key", gateway.reviewer.key)

    assert run.get()["budget"] == budget | {"seconds": 7200, "usd": 0.5}
    assert "steps 0 of 2, tokens 0 of 3, usd 0 of 0.5" in done.stdout


def test_show_gives_use_evidence_workers_and_the_journal(serve):
    gateway = serve()
    run = gateway.agent.open(budget={"steps": 10, "usd": 2})
    worker = run.worker(role="retrieval")
    nested = worker.worker()
    run.ran("cat tests/test_tax.py", "def test_rate():\n    assert RATE == 1\n", usage={"usd": 0.25})
    run.write("tests/test_tax.py", "def test_rate():\n    assert RATE == 2\n")
    note = run.post("notes", {"kind": "decision", "text": "Round up"})
    run.post("checkpoints", {"summary": "Rate moved", "open_questions": ["Which year?"], "snapshot": {"rows": 3}})
    run.end("blocked", "The year is missing")

    shown = re.sub(r" +", " ", gateway.place.cli("runs", "show", run.id, check=True).stdout)

    for text in (
        "Used: steps 2 of 10, usd 0.25 of 2",
        "Evidence: reported",
        f"\n{worker.id} terminated retrieval 0 Take one part\n {nested.id} terminated",
        "edited tests that predate the run: /repo/tests/test_tax.py",
        f"decision {note['id']}: Round up",
        "checkpoint step 2: Rate moved\n Open: Which year?\n Verified: rows",
    ):
        assert text in shown


def test_handoff_prints_what_the_route_gives(serve):
    gateway = serve()
    run = gateway.agent.open(constraints=["Prices stay in €"])
    run.post("checkpoints", {"summary": "Rate moved", "diff": "+RATE = 2\n" * 200})

    def handoff(*words):
        return gateway.place.cli("runs", "handoff", run.id, *words, check=True).stdout

    assert handoff("--size", 900) == run.get("/handoff?format=markdown&size=900").text
    assert json.loads(handoff("--json"))["checkpoints"] == run.get("/handoff")["checkpoints"]
