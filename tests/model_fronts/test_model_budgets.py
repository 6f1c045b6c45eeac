"""What a model call reserves, and what it is charged."""

import threading

import pytest

from providing import MODEL, Turn, Usage, bash, fresh, sdk, spread
from serving import eventually

CONFIG = {"agents": {"capped": {"caps": {"usd": 0.1}}}}


def used(run):
    return tuple(run.get()["used"][name] for name in ("tokens", "usd"))


def test_cached_tokens_have_their_own_price(rig, route, mode):
    talk = rig.begin(route, mode)
    rig.will(Turn("Done.", usage=Usage(input=1000, cached=600, output=10)))

    talk.say("Tidy up")

    assert used(talk.run) == (1010, pytest.approx(0.4 + 0.06 + 0.05))
    assert (talk.run.get()["used"]["steps"], rig.finished(talk.run).get("estimated")) == (0, None)


@pytest.mark.parametrize("mode", ["whole", "events"])
def test_writes_to_a_cache_have_their_own_prices(rig, mode):
    def partly_for_an_hour(reply):
        reply["usage"]["cache_creation"] = {"ephemeral_5m_input_tokens": 200, "ephemeral_1h_input_tokens": 100}
        return reply

    talk = rig.begin("messages", mode)
    rig.will(Turn("Done.", usage=Usage(input=1000, cached=600, written=300, output=10), edit=partly_for_an_hour))
    talk.say("Tidy up")

    assert used(talk.run) == (1010, pytest.approx(0.1 + 0.06 + 0.25 + 0.2 + 0.05))


@pytest.mark.parametrize(
    ("route", "model", "usd"),
    [("chat", "gpt-4o", 0.4 * 0.25 + 0.6 * 0.125), ("messages", "claude-sonnet-4-5", 0.4 * 0.3 + 0.6 * 0.03)],
)
def test_an_alias_is_charged_at_the_published_price_of_the_model_that_answers(rig, route, model, usd):
    talk = rig.begin(route, "events", model="our-default")
    rig.will(Turn("Done.", usage=Usage(100_000, 0, cached=60_000), edit=lambda reply: reply | {"model": model}))

    talk.say("Tidy up")

    assert used(talk.run) == (100_000, pytest.approx(usd))


@pytest.mark.parametrize("wanted", [None, False, True])
def test_a_chat_stream_is_asked_for_usage_which_only_a_client_that_asked_gets(rig, wanted):
    talk = rig.begin("chat", "events", stream_options=None if wanted is None else {"include_usage": wanted})

    heard = talk.say("Tidy up")

    assert [event["usage"]["total_tokens"] for event in heard.events if not event["choices"]] == [120] * bool(wanted)
    assert used(talk.run)[0] == 120


@pytest.mark.parametrize("mode", ["whole", "events"])
@pytest.mark.parametrize(
    ("route", "usage"), spread([Usage(0, 0), None, Usage(-5, -5), Usage(10**30, 10**30)], [None]), ids=str
)
def test_a_reported_zero_is_free_and_an_unknown_cost_is_not(rig, route, mode, usage):
    talk = rig.begin(route, mode)
    rig.will(Turn("Done.", usage=usage))

    talk.say("Tidy up")

    free = usage == Usage(0, 0)
    assert (used(talk.run) == (0, 0), "estimated" not in rig.finished(talk.run)) == (free, free)


def test_a_cut_stream_is_charged_what_was_reported_and_an_estimate_of_the_rest(rig, refused, route):
    talk = rig.begin(route, "events")
    rig.will(Turn("word " * 80, usage=Usage(input=5000, cached=4000, output=999), cut=-3))

    refused(talk.say, "long " * 400)

    finished = rig.finished(talk.run)
    usage = finished["usage"]
    assert finished["estimated"]
    assert 100 <= usage["output_tokens"] < 200
    if route == "messages":
        assert (usage["input_tokens"], usage["cached_tokens"]) == (5000, 4000)
    else:
        assert 500 <= usage["input_tokens"] < 600
    assert used(talk.run)[0] == usage["input_tokens"] + usage["output_tokens"]


@pytest.mark.parametrize(("route", "budget"), spread([{"usd": 0.3}, {"tokens": 200}]), ids=str)
def test_a_spent_budget_stops_the_next_call_before_it_leaves(rig, refused, route, budget):
    talk = rig.begin(route, brief={"budget": budget}, retries=2)
    talk.say("One")
    talk.say("Two")

    error = refused(talk.say, "Three")

    assert (error.status, error.rule, talk.run.state) == (403, f"budget.{next(iter(budget))}", "paused")
    assert len(rig.asked) == 2


def test_an_agents_cap_holds_across_its_conversations(rig, refused):
    key = rig.gateway.client("capped", "agent").key
    rig.talk("chat", key=key).say(fresh("One"))

    assert (refused(rig.talk("messages", key=key).say, fresh("Two")).rule, len(rig.asked)) == ("budget.cap", 1)


def test_a_model_with_no_price_runs_once_under_a_dollar_budget(rig, refused):
    talk, unlimited = rig.begin("chat", brief={"budget": {"usd": 5}}, model="odd"), rig.begin("chat", model="odd")
    for each in (talk, unlimited, unlimited):
        each.say("Tidy up")

    assert (refused(talk.say, "More").rule, talk.run.state) == ("budget.unpriced", "paused")


def test_embeddings_are_counted(rig, refused):
    run = rig.open(budget={"tokens": 100})
    embeddings = sdk("chat", rig.url("chat"), run.client.key).embeddings

    assert embeddings.create(model=MODEL, input="Some words").data[0].embedding == [0.5, 0.25]
    assert used(run) == (100, pytest.approx(0.1))
    assert refused(embeddings.create, model=MODEL, input="More words").rule == "budget.tokens"


def test_calls_that_fit_are_in_flight_together(rig, in_background):
    run, resume = rig.open(budget={"usd": 2000}), threading.Event()
    rig.will(*(Turn("Done.", hang=0, resume=resume) for _ in range(6)))

    asking = [in_background(rig.begin("chat", run=run).say, "Tidy up") for _ in range(6)]
    eventually(lambda: len(rig.asked) == 6)
    resume.set()

    assert [each.result().text for each in asking] == ["Done."] * 6
    assert used(run) == (720, pytest.approx(1.2))


def test_cheap_calls_with_no_limit_queue_and_never_pause_a_run(rig, in_background):
    run = rig.open(budget={"usd": 100})
    rig.will(*(Turn("Done.", status=500 if n % 3 else 200, pause=0.01) for n in range(9)))

    asking = [in_background(rig.begin("chat", run=run).say, "Tidy up") for _ in range(9)]

    assert sorted(getattr(each.exception(), "status_code", 200) for each in asking) == [200] * 3 + [500] * 6
    assert (used(run), run.state) == ((360, pytest.approx(0.6)), "active")


def test_a_reply_in_flight_does_not_crowd_out_its_own_calls(rig, route):
    talk = rig.begin(route, "events", brief={"budget": {"usd": 1}})
    rig.will(Turn(calls=[bash("ls")]))

    assert talk.say("Tidy up").calls == [bash("ls")]


def test_two_processes_with_money_for_one_call_make_one_and_a_killed_one_is_charged(own_rig, database, in_background):
    rig = own_rig(limits={"wait": 0.1})
    gateways, run, turn = [rig.gateway, rig.spawn()], rig.open(budget={"usd": 0.15}), Turn("Done.", hang=0)
    rig.will(turn)

    asking = [in_background(rig.begin("chat", run=run, gateway=gateways[n % 2]).say, "Tidy up") for n in range(20)]
    eventually(lambda: sum(each.done() for each in asking) == 19)
    state = run.state
    turn.resume.set()

    assert sorted(getattr(each.exception(), "code", "") for each in asking) == [""] + ["budget.reserved"] * 19
    assert (state, len(rig.asked), used(run)) == ("active", 1, (120, pytest.approx(0.2)))

    doomed = rig.begin("messages", "events", brief={"budget": {"usd": 5}}, gateway=gateways[1])
    rig.will(Turn("Half a reply", hang=3))
    dying = in_background(doomed.say, "Tidy up")
    eventually(lambda: doomed.events)
    gateways[1].stop()
    assert dying.exception()
    rig.gateway.advance(3600)

    finished = rig.finished(doomed.run)
    assert (finished["outcome"], finished["usage"]["output_tokens"]) == ("unknown", 500)
    assert rig.begin("messages", run=doomed.run).say("Tidy up").text == "Done."
    rig.place.verify()
