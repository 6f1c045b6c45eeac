"""The kill switch."""

from serving import APPLICATION, PUSH, ThreadedGateway, eventually

HALT = {"agent": "builder", "reason": "It is deleting branches"}


def test_a_halt_holds_at_once_in_every_process_and_in_observe_mode(started, place, database):
    here = place(mode="observe")
    one, other = started(ThreadedGateway(here)), started(ThreadedGateway(here))
    run, bystander = one.agent.open(), one.client("other", "agent").open()
    worker = run.worker().at(other)
    assert worker.bash("ls").status == 200

    assert one.reviewer.post("/v1/halts", HALT)["active"]

    stopped = worker.bash("ls docs")
    assert (stopped["verdict"], "state.halted" in stopped["rules"], run.state) == ("stop", True, "paused")
    assert bystander.at(other).bash("ls").status == 200
    assert run.by(one.reviewer).post("resume", {"comment": "Go on"}).status == 409
    assert one.agent.get("/v1/halts")["items"][0]["by"] == "reviewer-a"
    here.cli("halt", "off", "builder", "--reason", "Mended", check=True)
    assert worker.bash("ls docs").status == 200
    assert [record["payload"]["reason"] for record in one.records("halt.started", "halt.lifted")] == [
        HALT["reason"],
        "Mended",
    ]
    assert one.reviewer.get("/v1/cases")["items"] == []


def test_backends_are_told_and_only_what_the_halt_paused_goes_on(serve, receiver, backends):
    gateway = serve(backends=backends, notify=[{"kind": "webhook", "url": receiver.url, "events": "halt.*"}])
    admin = gateway.client("admin-a", "admin")
    quiet, spent = gateway.agent.open(backend="runner"), gateway.agent.open(budget={"steps": 0})
    held, task = quiet.bash(PUSH, backend="runner"), gateway.agent.open(goal="Plan the amber drill").entry
    gateway.reviewer.vote(held), spent.bash("ls")

    admin.post("/v1/halts", HALT | {"agent": "*"})
    eventually(lambda: receiver.bodies("stop") and receiver.bodies("halt.started"))
    assert (quiet.bash(PUSH, backend="runner").status, gateway.reviewer.vote(task).status) == (403, 409)
    assert admin.post("/v1/halts/lift", HALT).status == 409
    admin.post("/v1/halts/lift", HALT | {"agent": "*"})

    eventually(lambda: len(receiver.bodies("task")) == 2)
    assert (quiet.state, spent.state, receiver.bodies("step")) == ("active", "paused", [])


def test_a_halt_outlasts_a_restart_and_names_a_real_agent(serve):
    gateway = serve()
    run = gateway.agent.open()
    assert gateway.reviewer.post("/v1/halts", HALT | {"agent": "bilder"}).status == 404
    assert gateway.client("own-key", "auditor", "team-a").post("/v1/halts", HALT).status == 200
    gateway.stop()

    assert "state.halted" in run.at(serve()).bash("ls")["rules"]


def test_a_queued_task_waits_for_the_halt_to_be_lifted_and_no_application_is_taken(serve, receiver, backends, caplog):
    gateway = serve(backends=backends)
    admin, receiver.answer = gateway.client("admin-a", "admin"), lambda _: (503, {})
    gateway.agent.open(backend="runner")
    eventually(lambda: "status 503" in caplog.text)
    admin.post("/v1/halts", HALT)

    eventually(lambda: "the kill switch is on" in caplog.text)
    assert gateway.agent.post("/v1/grants", APPLICATION).status == 409


def test_a_halt_that_is_lifted_at_once_leaves_no_run_paused(serve):
    gateway = serve()
    run, admin = gateway.agent.open(), gateway.client("admin-a", "admin")

    admin.post("/v1/halts", HALT), run.bash("ls"), admin.post("/v1/halts/lift", HALT)

    eventually(lambda: run.state == "active")


def test_a_name_with_a_nul_is_no_agents(serve, database):
    assert serve().reviewer.post("/v1/halts", HALT | {"agent": "builder\0"}).status == 404
