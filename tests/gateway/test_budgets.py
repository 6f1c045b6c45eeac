"""Budgets and caps: what counts, races, warnings, and room after a resume."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from prometheus_client import REGISTRY

from serving import PUSH, ThreadedGateway, eventually
from tiergate.config.settings import Price
from tiergate.core.action import Usage
from tiergate.services.prices import cost

PRICES = {"house-*": {"input": 5, "cached": 0.5, "output": 25}}


@pytest.fixture
def gateway(serve):
    return serve(prices=PRICES)


@pytest.fixture
def pair(started, place):
    def start(**config):
        here = place(**config)
        return [started(ThreadedGateway(here)) for _ in range(2)]

    return start


def at_once(count, work):
    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(work, range(count)))


def test_workers_in_two_processes_get_exactly_their_parents_steps(pair, database):
    gateways = pair()
    run = gateways[0].agent.open(budget={"steps": 10})
    workers = [run.worker(budget={"steps": 1000}) for _ in range(3)]

    decisions = at_once(50, lambda n: workers[n % 3].at(gateways[n % 2]).bash(f"cat part{n}.txt"))

    assert sorted(one.status for one in decisions) == [200] * 10 + [403] * 40
    assert (run.get()["used"]["steps"], run.state) == (10, "paused")
    assert [case["run"] for case in gateways[0].reviewer.get("/v1/cases")["items"]] == [run.id]
    run.by(gateways[0].reviewer).post("resume", {"comment": "Finish it", "budget": {"steps": 11}})
    assert [worker.at(gateways[1]).bash("ls").status for worker in workers] == [200, 403, 403]


@pytest.mark.parametrize("limited", ["budget", "cap"])
def test_calls_in_flight_cannot_overspend_together_and_pause_nothing(pair, database, limited):
    gateways = pair(agents={"builder": {"caps": {"usd": 1}}} if limited == "cap" else {})
    shared = gateways[0].agent.open(budget={"usd": 1})
    runs = [shared if limited == "budget" else gateways[0].agent.open() for _ in range(20)]

    decisions = at_once(20, lambda n: runs[n].at(gateways[n % 2]).bash(f"cat part{n}.txt", estimate={"usd": 0.6}))

    assert sorted(one["rules"] for one in decisions) == [[]] + [["budget.reserved"]] * 19
    assert {run.state for run in runs} == {"active"}
    assert max(run.get()["used"]["usd"] for run in runs) == 0.6


@pytest.mark.parametrize(
    ("answer", "used"),
    [
        ((200, {"output": "", "usage": {"usd": 0.1}}), 0.1),
        ((200, {"output": "", "usage": {"usd": 0}}), 0),
        ((200, {"output": "", "usage": {"model": "house-large", "input_tokens": 1000}}), 0.005),
        ((200, {"output": ""}), 0.6),
        (None, 0.6),
    ],
    ids=["reported", "a reported zero", "priced", "not reported", "reply lost"],
)
def test_a_reservation_is_settled_however_the_call_ends(serve, receiver, backends, answer, used):
    receiver.answer = lambda _: answer
    run = serve(backends=backends, prices=PRICES).agent.open(budget={"usd": 1})

    run.bash("ls", backend="runner", estimate={"usd": 0.6})

    assert run.get()["used"]["usd"] == used


def test_a_call_that_never_left_costs_nothing(serve, receiver, backends):
    receiver.stop()
    run = serve(backends=backends).agent.open(budget={"usd": 1})

    assert run.bash("ls", backend="runner", estimate={"usd": 0.6})["outcome"] == "failed"
    assert run.get()["used"]["usd"] == 0


@pytest.mark.parametrize(("usd", "sent"), [(1, 1), (0.25, 4), (0.01, 12), (None, 12)])
def test_forwards_without_an_estimate_queue_and_do_not_overspend(serve, receiver, backends, usd, sent):
    receiver.answer = lambda _: (200, {"output": "", "usage": {"usd": usd}})
    run = serve(backends=backends, progress={"stale": 100}).agent.open(budget={"usd": 1})

    decisions = at_once(12, lambda n: run.bash(f"cat part{n}.txt", backend="runner"))

    assert len(receiver.posts) == sum(one.status == 200 for one in decisions) == sent


def test_a_wait_for_room_does_not_count_as_a_slow_decision(serve, backends):
    run = serve(backends=backends, limits={"wait": 0.01}).agent.open(budget={"usd": 1})
    timed = partial(REGISTRY.get_sample_value, "tiergate_decision_duration_seconds_count")
    before = timed()

    run.bash("ls", estimate={"usd": 1})

    assert (run.bash("pwd", backend="runner")["rules"], timed() - before) == (["budget.reserved"], 1)


def test_a_lost_reply_costs_as_much_as_the_costliest_step(serve, receiver, backends):
    run = serve(backends=backends).agent.open(budget={"usd": 1})
    run.ran("ls", usage={"usd": 0.25})
    receiver.answer = lambda _: None

    assert (run.bash("ls docs", backend="runner")["outcome"], run.get()["used"]["usd"]) == ("unknown", 0.5)


def test_an_estimate_whose_result_never_comes_is_charged_until_it_does(gateway):
    run = gateway.agent.open(budget={"usd": 1})
    worker = run.worker()
    silent = worker.bash("ls", estimate={"usd": 0.9})
    gateway.advance(601)
    eventually(lambda: gateway.records("step.finished"))

    assert run.bash("ls docs", estimate={"usd": 0.2})["rules"] == ["budget.usd"]
    assert [worker.report(silent, "docs", usage={"usd": 0.1}).status for _ in range(2)] == [200, 409]
    assert run.get()["used"]["usd"] == 0.1


def test_one_resume_gives_room_to_a_worker_whose_budget_ended_with_its_parents(gateway):
    run = gateway.agent.open(budget={"steps": 1})
    ended, worker = run.worker(), run.worker(budget={"steps": 1})
    ended.end(), worker.bash("ls"), ended.bash("ls")
    assert run.state == "active"

    worker.bash("ls docs")
    run.by(gateway.reviewer).post("resume", {"comment": "Go on"})
    assert worker.bash("ls docs").status == 200


def test_a_fresh_worker_is_no_way_round_a_stop(serve):
    run = serve(agents={"builder": {"caps": {"stops": 2}}}).agent.open()
    for goal in ("Port the lexer", "Port the parser"):
        run.worker(goal=goal, budget={"steps": 0}).bash("ls")

    assert run.worker(goal="Port the rest").entry["rules"] == ["budget.cap"]
    assert "progress.resubmitted" in run.worker(goal="Port the lexer", budget={"steps": 0}).entry["rules"]


@pytest.mark.parametrize("commands", [["sleep 10; ./build.sh"], ["./build.sh", "sleep 10"], ["make"]])
def test_waiting_excuses_failures_only_for_so_long(gateway, commands):
    run = gateway.agent.open()
    for number in range(30):
        for command in commands:
            run.ran(command, *(("", 0) if command == "sleep 10" else (f"[ 40%] no room for {'x' * number}", 2)))

    assert run.state == "paused"


def test_a_model_without_a_price_is_not_free_under_a_cap(serve):
    run = serve(agents={"builder": {"caps": {"usd": 1}}}).agent.open()
    run.ran("ls", usage={"model": "unheard-of", "input_tokens": 10})

    assert run.bash("ls docs")["rules"] == ["budget.unpriced"]


def test_a_model_without_a_price_pauses_the_run_whose_dollars_they_are(gateway):
    run = gateway.agent.open(budget={"usd": 5})
    worker, usage = run.worker(), {"model": "unheard-of", "input_tokens": 10}
    worker.ran("ls", usage=usage)

    stopped = worker.bash("ls docs")

    assert (stopped["rules"], "prices" in stopped["reason"], run.state) == (["budget.unpriced"], True, "paused")
    unbudgeted = gateway.agent.open()
    assert unbudgeted.ran("ls", usage=usage).status == unbudgeted.bash("ls docs").status == 200


@pytest.mark.parametrize(
    ("turns", "plain", "cached"), [(10, 0.875, 0.126875), (30, 7.125, 1.033125), (60, 27.75, 4.02375)]
)
def test_a_growing_context_costs_more_with_each_turn(turns, plain, cached):
    prices = {"house": Price(input=5, cached=0.5, output=25)}
    sizes = [4000 + 3000 * turn for turn in range(turns)]

    for share, expected in ((0, plain), (95, cached)):
        usages = [Usage(model="house", input_tokens=size, cached_tokens=size * share // 100) for size in sizes]
        assert sum(cost(usage, prices) for usage in usages) == pytest.approx(expected)


def test_published_prices_apply_unless_the_configuration_has_its_own():
    usage = Usage(model="gpt-4o", input_tokens=10**6)

    assert cost(usage, {}) == cost(usage.model_copy(update={"model": "openai/gpt-4o"}), {}) > 0
    assert cost(usage.model_copy(update={"cached_tokens": 10**6}), {}) < cost(usage, {})
    assert cost(usage, {"gpt-*": Price(input=1, output=1)}) == 1
    assert cost(Usage(input_tokens=5), {}) is None


def test_warnings_come_before_a_stop_and_the_case_has_the_evidence(gateway):
    run = gateway.agent.open(budget={"steps": 5})

    decisions = [run.ran(f"cat part{n}.txt", f"Part {n}") for n in range(6)]

    assert [one.get("warnings") for one in decisions] == [
        *[None] * 3,
        ["budget.steps: The run has used 4 of 5 steps."],
        ["budget.steps: The run has used 5 of 5 steps."],
        None,
    ]
    evidence = gateway.reviewer.get(f"/v1/cases/{run.get()['case']}")["records"][0]["payload"]["evidence"]
    assert (evidence["used"]["steps"], evidence["steps"][-1]["output"]) == (5, "Part 4")


@pytest.mark.parametrize(
    ("budget", "command", "result"),
    [
        ({"steps": 2}, "cat part{}.txt", {}),
        ({"usd": 1}, "cat part{}.txt", {"usage": {"usd": 0.7}}),
        ({"tokens": 100}, "cat part{}.txt", {"usage": {"output_tokens": 70, "usd": 0}}),
        ({"files": 2}, "touch part{}.txt", {}),
        ({"retries": 1}, "make all", {"exit_code": 2}),
        ({"interventions": 2}, PUSH + "-{}", {}),
    ],
)
def test_a_resume_without_a_budget_gives_a_little_room(gateway, budget, command, result):
    run = gateway.agent.open(budget=budget)

    def verdicts(numbers):
        return [run.ran(command.format(n), f"Part {n}", **result)["verdict"] == "stop" for n in numbers]

    assert verdicts(range(3)) == [False, False, True]
    resumed = run.by(gateway.reviewer).post("resume", {"comment": "A little more"})

    assert all(resumed["budget"][name] > limit for name, limit in budget.items())
    again = verdicts(range(3, 7))
    assert (again[0], again[-1]) == (False, True)


def test_approved_holds_and_waiting_for_one_are_no_refusals(serve):
    gateway = serve(profile="strict", progress={"denials": 3})
    run = gateway.agent.open()

    for number in range(4):
        fetch = f"curl https://example.com/{number}"
        assert [run.bash(fetch).status for _ in range(3)] == [202] * 3
        gateway.reviewer.vote(run.bash(fetch))
        assert run.bash(fetch).status == 200
    assert [run.bash(f"curl https://example.net/{number}").status for number in range(3)] == [202, 202, 403]


def test_a_fresh_run_is_no_way_round_stops_until_they_leave_the_window(serve):
    gateway = serve(agents={"builder": {"caps": {"stops": 2}}})
    for _ in range(2):
        gateway.agent.open(budget={"steps": 0}).bash("ls")

    assert gateway.agent.open().entry["rules"] == ["budget.cap"]
    assert gateway.client("other", "agent").open().entry.status == 200
    gateway.advance(3700)
    assert gateway.agent.open().entry.status == 200


def test_the_cap_on_runs_holds_across_processes(pair, database):
    gateways = pair(agents={"builder": {"caps": {"runs": 5}}})
    agents = [gateways[0].agent._replace(url=gateway.url) for gateway in gateways]

    assert sorted(at_once(16, lambda n: agents[n % 2].open().entry.status)) == [200] * 5 + [202] * 11


def test_the_dollar_cap_pauses_every_run_of_the_agent(serve):
    gateway = serve(agents={"builder": {"caps": {"usd": 1, "per": "1d"}}})
    spender, other = gateway.agent.open(), gateway.agent.open()
    spender.ran("ls", usage={"usd": 1})

    assert (other.bash("ls")["rules"], other.state) == (["budget.cap"], "paused")
