"""Gateways under load, and the promises that they must keep through any fault."""

import asyncio
import json
import secrets
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from faults import parts
from faults.load import UNANSWERED, Load
from faults.parts import PATIENCE, until
from providing import Provider, Turn, bash
from serving import Client, GatewayProcess, Place
from tiergate.services import keys
from tiergate.services.callers import operator
from tiergate.services.ledger import open_ledger
from tiergate.store import log
from tiergate.store.engine import connect
from tiergate.store.folder import DataFolder

CONFIG = {"limits": {"commit": 2}, "audit": {"head_interval": 0.5}, "classifier": {"encoder": "off"}}


def model_turn(_):
    name = secrets.token_hex(4)
    return Turn("Let me look.", [bash(f"cat {name}"), bash(f"cat unwanted-{name}")], pause=0.005)


def at_once(work, items):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(work, items))


class Rig:
    def __init__(self, started, folder, replicas, postgres=None):
        self.postgres, self._arrivals = postgres, folder / "arrivals.jsonl"
        self.opa, self.backend = started(parts.opa(folder)), started(parts.backend(self._arrivals))
        self.disk, self.provider = started(parts.Disk(folder / "data")), started(Provider(model_turn))
        for part in filter(None, (postgres, self.opa, self.backend)):
            part.start()
        backends = {
            "runner": {"kind": "http", "url": self.backend.url, "timeout": 1},
            "models": {"kind": "openai", "url": self.provider.url},
        }
        config = CONFIG | {"backends": backends, "policy": {"url": self.opa.url, "timeout": 1}}
        # What the test itself does to the store is in no hurry.
        self.place = Place(folder, {"database": postgres and postgres.url, "limits": {"commit": PATIENCE}})

        def replica(number):
            # PostgreSQL then shows whose each connection is.
            database = postgres and f"{postgres.url}&application_name=replica-{number}"
            place = Place(folder / f"replica-{number}", config | {"database": database})
            place.data = self.place.data
            return started(GatewayProcess(place))

        issued = asyncio.run(self._keys("agent", "reviewer"))
        self.replicas = at_once(replica, range(replicas))
        self.load = started(Load(list(self.replicas), *issued))

    async def _keys(self, *roles):
        setup = self.place.setup
        async with open_ledger(setup, create=True) as ledger:
            wanted = (keys.NewKey(name=role, role=role) for role in roles)
            return [(await keys.create(ledger, setup.config, operator(), one)).key for one in wanted]

    def until_told(self, *gists, times=2):
        """Waits for the fault to be felt."""
        since = len(self.load.told)
        until(lambda: sum(told.gist in gists for told in self.load.told[since:]) >= times)

    def arrivals(self):
        return [json.loads(line) for line in self._arrivals.read_text().split("\n")[:-1]]

    def faults(self, replica):
        return Client(replica.url).get("/readyz")["faults"]

    def check(self):
        """Every replica that was not killed serves again, the log verifies, and it bears out all that happened."""
        at_once(lambda replica: until(lambda: self.load.serves(replica)), self.replicas)
        self._check_history()
        size, folder = self.place.verify().records, DataFolder(self.place.data)
        until(lambda: not any(map(self.faults, self.replicas)), pause=0.2)
        until(lambda: folder.keyring().public.open(folder.head()).size >= size)

    def check_settled(self):
        """Once the load ends, all that was sent on has an outcome, and no repeated request runs anything again."""
        self.load.stop()

        def open_steps():
            records = self._records()
            sent = [one for one in records if one.get("verdict") == "allow" and one["payload"].get("backend")]
            return {one["step"] for one in sent} - {one["step"] for one in records if one["type"].endswith(".finished")}

        until(lambda: not open_steps(), pause=0.5)
        troubled = (*UNANSWERED, "unknown", "failed")
        for request in {one.once: one[:4] for one in self.load.told if one.gist in troubled}.values():
            until(lambda one=request: self.load.ask(self.replicas[0], *one).gist not in UNANSWERED)
        self._check_history()

    def _records(self):
        folder = DataFolder(self.place.data)
        engine = connect(self.postgres and self.postgres.url, folder.database, PATIENCE)
        try:
            return [
                json.loads(one.envelope) | {"payload": json.loads(one.payload)} for one in log.whole(engine, folder)
            ]
        finally:
            engine.dispose()

    def _check_history(self):
        # The load goes on, so each of these is read after those that it has to bear out.
        told, prompts = list(self.load.told), list(self.provider.requests)
        arrivals, records = self.arrivals(), self._records()

        def kept(kind, verdict=None):
            return [one for one in records if one["type"] == kind and one.get("verdict") == verdict]

        allowed = {one["step"]: one["payload"]["arguments"]["command"] for one in kept("step.decided", "allow")}
        finished = {one["step"]: one["payload"] for one in kept("step.finished")}
        arrived = {one["step"]: one["arguments"]["command"] for one in arrivals}
        answers = [one for one in told if one.reply is not None]
        assert [one for one in answers if one.reply.status == 500] == []

        # Nothing unjudged was forwarded.
        assert arrived.items() <= allowed.items()
        assert {command for one in told for command in one.streamed_calls} <= set(allowed.values())
        assert [command for command in allowed.values() if "unwanted" in command] == []
        asked = Counter(one.body["messages"][0]["content"] for one in prompts)
        assert asked <= Counter(one["run"] for one in kept("model.decided", "allow"))
        approved = {one["run"] for one in kept("approval.voted")}
        assert {one["run"] for one in arrivals if "push" in one["arguments"]["command"]} <= approved
        unsent = {one.reply.get("id") for one in answers if one.reply.status in (202, 403, 503) or one.gist == "failed"}
        assert unsent.isdisjoint(arrived)

        # Nothing acknowledged was lost.
        decided = {(one.get("step") or one.get("run"), one.get("verdict")) for one in records}
        voted = {one["approval"] for one in kept("approval.voted")}
        for one in answers:
            if "verdict" in one.reply and one.gist != "system.store":
                assert (one.reply["id"], one.reply["verdict"]) in decided
            if one.gist == "done":
                assert one.reply["id"] in arrived
                assert finished[one.reply["id"]]["result"] == one.reply["result"] == {"output": one.reply["id"]}
            elif one.gist == 200 and one.path.endswith("/result"):
                assert finished[one.path.split("/")[-2]]["result"] == one.body
            elif one.gist == 200 and one.path.endswith("/votes"):
                assert one.reply["id"] in voted

        # Nothing ran twice. No two requests have the same command, unless one repeats the other.
        assert len(set(arrived.values())) == len(arrivals)
        assert len(set(allowed.values())) == len(allowed)
        # A stalled replica may wake with the result of a step that another has given up on.
        known = Counter(one["step"] for one in kept("step.finished") if one["payload"]["outcome"] != "unknown")
        assert set(known.values()) <= {1}
        for field in ("released", "took"):
            settled = Counter(one["step"] for one in kept("step.finished") if one["payload"]["trace"].get(field))
            assert set(settled.values()) <= {1}
        assert len(voted) == len(kept("approval.voted"))
