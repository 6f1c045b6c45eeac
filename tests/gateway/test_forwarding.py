"""What a backend is sent, and that nothing runs twice."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from standardwebhooks import Webhook

from serving import PUSH, Receiver, eventually
from tiergate.services import results
from tiergate.services.callers import GATEWAY
from tiergate.services.turns import know


def test_a_backend_gets_its_task_steps_and_stops_signed_and_in_order(serve, database, receiver, backends):
    gateway = serve(backends=backends)
    run = gateway.agent.open(backend="runner", budget={"steps": 1})
    eventually(lambda: receiver.posts)
    arguments = {"command": "ls", "big": 2**70, "text": "né\u2028\x00"}

    done = run.call("bash", arguments, backend="runner")
    run.bash("ls docs", backend="runner")
    run.by(gateway.reviewer).post("resume", {"comment": "Go on"})
    run.post("stop", {"reason": "Not needed"})

    assert (done["outcome"], done["result"]) == ("done", {"output": "ok", "exit_code": 0})
    eventually(lambda: len(receiver.posts) == 5)
    secret = gateway.place.cli("keys", "webhook", "runner").stdout.strip()
    task, step, paused, again, stopped = (Webhook(secret).verify(post.raw, post.headers) for post in receiver.posts)
    assert task == again == {"kind": "task", "run": run.id, "brief": task["brief"], "token": run.client.key}
    assert step == {"kind": "step", "run": run.id, "step": done["id"], "tool": "bash", "arguments": arguments}
    assert (paused["kind"], stopped) == ("stop", {"kind": "stop", "run": run.id, "reason": "Not needed"})
    assert len({post.headers["Idempotency-Key"] for post in receiver.posts}) == 5


def test_a_stop_waits_behind_a_task_that_is_being_retried(serve, receiver, backends):
    receiver.answer = lambda _: (500 if len(receiver.posts) == 1 else 200, {})

    serve(backends=backends).agent.open(backend="runner").post("stop", {"reason": "Not needed"})

    eventually(lambda: receiver.bodies("stop"))
    assert [post.body["kind"] for post in receiver.posts] == ["task", "task", "stop"]
    assert receiver.posts[0].headers["Idempotency-Key"] == receiver.posts[1].headers["Idempotency-Key"]


def test_a_task_that_is_never_accepted_is_given_up_on_the_record(serve, receiver, backends):
    receiver.answer = lambda _: (500, {})
    gateway = serve(backends=backends)
    gateway.agent.open(backend="runner")

    gateway.advance(3 * 86400)

    assert eventually(lambda: gateway.records("delivery.finished"))[0]["payload"]["outcome"] == "abandoned"


def test_the_decision_is_in_the_log_before_the_backend_hears_of_it(serve, receiver, backends):
    gateway = serve(backends=backends)
    receiver.answer = lambda _: (200, {"output": [record["step"] for record in gateway.records("step.decided")]})

    done = gateway.agent.open().bash("ls", backend="runner")

    assert done["result"]["output"] == [done["id"]]


@pytest.mark.parametrize(
    "answer",
    [
        pytest.param(lambda _: None, id="hangs up"),
        pytest.param(lambda _: threading.Event().wait(2) or None, id="times out"),
        pytest.param(lambda _: (500, {"output": "x"}), id="server error"),
        pytest.param(lambda _: (307, {}), id="redirect"),
        pytest.param(lambda _: (200, b"<html>"), id="not JSON"),
        pytest.param(lambda _: (200, {"exit_code": 0}), id="not a result"),
        pytest.param(lambda _: (200, {"output": "x" * 5000}), id="too large"),
    ],
)
def test_a_step_with_no_usable_reply_is_unknown_and_is_not_sent_again(serve, receiver, answer):
    receiver.answer = answer
    gateway = serve(backends={"runner": {"kind": "http", "url": receiver.url, "timeout": 1}}, limits={"body": 4096})
    run = gateway.agent.open()

    lost, retried = (run.bash("make", backend="runner", once="first") for _ in range(2))

    assert (lost.status, lost["verdict"], lost["outcome"], "result" in lost) == (502, "allow", "unknown", False)
    assert (retried.status, retried, len(receiver.posts)) == (502, lost, 1)
    assert gateway.records("step.finished")[0]["payload"]["outcome"] == "unknown"


def test_a_step_that_never_reached_the_backend_has_failed(serve):
    gone = Receiver()
    gone.stop()

    failed = serve(backends={"runner": {"kind": "http", "url": gone.url}}).agent.open().bash("ls", backend="runner")

    assert (failed.status, failed["outcome"]) == (502, "failed")


def test_the_caller_cannot_report_over_a_backends_result(serve, backends):
    run = serve(backends=backends).agent.open()

    assert run.report(run.bash("ls", backend="runner"), "better").status == 409


def test_a_slow_step_holds_up_no_other_and_its_retry_is_told_to_wait(serve, database, receiver, backends):
    release = threading.Event()
    receiver.answer = lambda _: (release.wait(60) and 200, {"output": "built"})
    run = serve(backends=backends).agent.open()

    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(run.bash, "make", backend="runner", once="build")
        eventually(lambda: receiver.posts)
        assert run.bash("ls").status == 200
        assert run.bash("make", backend="runner", once="build").status == 409
        release.set()

    assert run.bash("make", backend="runner", once="build") == slow.result()
    assert len(receiver.posts) == 1


def test_concurrent_retries_on_two_gateways_run_once(serve, database, receiver, backends):
    one, two = serve(backends=backends), serve(backends=backends)
    run = one.agent.open()

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda n: run.at([one, two][n % 2]).bash("make", backend="runner", once="a"), range(8)))

    assert len(receiver.posts) == len(one.records("step.decided")) == 1
    assert {answer.status for answer in answers} <= {200, 409}


def test_an_idempotency_key_is_for_one_body_one_credential_and_one_day(serve, database):
    gateway = serve()
    run = gateway.agent.open()
    first = run.bash("ls", once="a")

    assert run.bash("ls", once="a") == first
    assert run.bash("ls docs", once="a").status == 422
    assert run.by(gateway.agent).bash("ls", once="a")["id"] != first["id"]
    gateway.advance(86400)
    assert run.bash("ls docs", once="a").status == 200


def test_a_hold_is_not_yet_an_answer(serve):
    gateway = serve()
    run = gateway.agent.open()
    gateway.reviewer.vote(run.bash(PUSH, once="push"))

    allowed = run.bash(PUSH, once="push")

    assert allowed.status == 200
    assert run.bash(PUSH, once="push") == allowed


def test_a_retried_entry_opens_one_run_and_tells_how_it_stands(serve):
    gateway = serve()
    held, again = (gateway.agent.post("/v1/runs", {"goal": "Plan the amber drill"}, once="a") for _ in range(2))
    gateway.reviewer.vote(held)

    later = gateway.agent.post("/v1/runs", {"goal": "Plan the amber drill"}, once="a")

    assert (again.status, again) == (202, held)
    assert (later.status, later["id"], later["token"]) == (200, held["id"], held["token"])


def test_every_other_post_repeats_its_first_answer(serve):
    gateway = serve()
    run = gateway.agent.open()
    posts = [
        (run.client, f"/v1/runs/{run.id}/steps/{run.bash('ls')['id']}/result", {"output": "x"}),
        (gateway.reviewer, f"/v1/approvals/{run.bash(PUSH)['approval']}/votes", {"vote": "approve"}),
        (gateway.agent, f"/v1/runs/{run.id}/messages", {"text": "Thanks"}),
        (run.client, f"/v1/runs/{run.id}/complete", {"outcome": "passed"}),
    ]

    for client, path, body in posts:
        with ThreadPoolExecutor(4) as pool:
            answers = [pool.submit(client.post, path, body, "a") for _ in range(4)]
        assert [(answer.result().status, answer.result()) for answer in answers] == [(200, answers[0].result())] * 4
    assert len(gateway.records("step.finished", "approval.voted", "message.decided", "run.completed")) == 4


def test_a_backend_whose_name_reads_as_a_secret_is_still_told_of_a_stop(serve, receiver):
    name = "a-runner-with-a-long-name"
    gateway = serve(backends={name: {"kind": "http", "url": f"{receiver.url}/{name}"}})

    gateway.agent.open(backend=name).post("stop", {"reason": "Not needed"})

    eventually(lambda: receiver.bodies("stop"))


def test_fields_that_a_backend_adds_to_a_result_are_kept(serve, receiver, backends):
    result = {"output": "ok", "seconds": 3, "usage": {"input_tokens": 1, "total_tokens": 1}}
    receiver.answer = lambda _: (200, result)

    assert serve(backends=backends).agent.open().bash("ls", backend="runner")["result"] == result


def test_an_output_that_cannot_be_read_is_recorded_and_pauses_the_run(serve, backends, monkeypatch):
    gateway = serve(backends=backends)
    monkeypatch.setattr("tiergate.services.provenance.read_output", lambda *_: 1 / 0)

    done = gateway.agent.open().bash("ls", backend="runner")

    assert (done["outcome"], done["state"]) == ("done", "paused")
    assert gateway.records("step.finished")[0]["payload"]["result"]["output"] == "ok"
    assert gateway.records("run.stopped")[0]["rules"] == ["system.classifier"]


def test_a_step_that_outlasts_a_shutdown_is_answered_and_recorded_as_unknown(serve, receiver, backends):
    release = threading.Event()
    receiver.answer = lambda _: release.wait(60) and None
    gateway = serve(backends=backends, limits={"drain": "100ms"})

    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(gateway.agent.open().bash, "make", backend="runner")
        eventually(lambda: receiver.posts)
        gateway.stop()
    release.set()

    assert (slow.result().status, slow.result()["outcome"]) == (502, "unknown")
    assert "stopped before a reply" in serve().records("step.finished")[0]["payload"]["reason"]


def test_a_result_that_comes_after_its_step_was_given_up_releases_nothing_twice(serve, receiver, backends):
    gateway, answer = serve(backends=backends), threading.Event()
    run = gateway.agent.open(budget={"usd": 10})
    receiver.answer = lambda _: answer.wait(30) and (200, {"output": "ok", "usage": {"usd": 1}})
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(
            run.call, "write_file", {"path": "a", "content": ""}, backend="runner", estimate={"usd": 4}
        )
        step = eventually(lambda: receiver.bodies("step"))[0]["step"]

        def given_up():
            # As another replica would, while this one stands still.
            gateway.advance(60)
            gateway.inside(results.abandon(gateway.parts, run.id, step))
            return gateway.records("step.finished")

        eventually(given_up)
        answer.set()

    folded = gateway.inside(know(gateway.parts, GATEWAY, run.id, fresh=True)).run
    assert (writing.result()["outcome"], run.get()["used"]["usd"]) == ("done", 1)
    assert (folded.reserved.usd, folded.writing) == (0, 0)
