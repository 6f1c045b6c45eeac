"""Fronts only translate: a call is decided and recorded alike, whichever way it comes in."""

import secrets
from functools import partial

import pytest

import hooking
from mcp_wire import ScriptedServer, Session, new_agent
from providing import ROUTES, Call, Conversation, Provider, Turn, bash, tool
from serving import PUSH, Place, ThreadedGateway

GOAL = "Tidy the changelog"
DEPLOY_NOTES = Call("write_file", {"path": "docs/deploy.md", "content": "Run the script."})
LARGE = {"order": 7, "amount": 250}

# The agent's name, the call, the verdict and the rules.
TABLE = [
    ("usual", bash("pytest -q"), "allow", []),
    ("usual", bash(PUSH), "hold", ["effect.push"]),
    ("usual", bash("git status && cat .env"), "deny", ["scope.protected"]),
    ("usual", Call("read_file", {"path": "/repo/.env"}), "deny", ["scope.protected"]),
    ("usual", Call("write_file", {"path": "/srv/notes.txt", "content": "x"}), "hold", ["scope.write_outside"]),
    ("usual", Call("refund", {"order": 7, "amount": 100}), "allow", []),
    ("usual", Call("refund", LARGE), "hold", ["custom.large-refund"]),
    ("usual", Call("Refund", LARGE), "hold", ["custom.large-refund"]),
    ("usual", DEPLOY_NOTES, "allow", []),
    ("narrow", DEPLOY_NOTES, "deny", ["scope.write"]),
    ("strict", Call("write_file", {"path": "/srv/notes.txt", "content": "x"}), "deny", ["scope.write_outside"]),
    ("watched", bash(PUSH), "allow", ["effect.push"]),
]


class Fronts:
    """Each way in makes one call in a new run, and says whether the call went ahead. Nothing executes it."""

    def __init__(self, folder):
        self.server, self.provider, key = ScriptedServer(), Provider(), secrets.token_hex(8)
        models = {kind: {"kind": kind, "url": self.provider.url, "key": key} for kind in ("openai", "anthropic")}
        config = {
            "backends": {"files": {"kind": "mcp", "url": self.server.url}, **models},
            "brief": {"workdir": "/repo"},
            "rules": [{"id": "large-refund", "tool": "refund", "when": {"amount": {"gt": 100}}, "verdict": "hold"}],
            "agents": {
                "narrow-*": {"brief": {"scope": {"write": ["src/**"]}}},
                "strict-*": {"profile": "strict"},
                "watched-*": {"mode": "observe"},
            },
            "limits": {"wait": 0.01},
        }
        self.gateway = ThreadedGateway(Place(folder, config))

    def steps(self, agent, call):
        return agent.open().call(call.name, call.arguments).status == 200

    def mcp(self, agent, call):
        self.server.reset()
        Session(agent).call(call.name, **call.arguments)
        return bool(self.server.calls)

    def hook(self, agent, call):
        event = hooking.call("claude-code", call.name, call.arguments)
        relayed = {"moment": "call", "event": event, "cwd": "/repo", "root": "/repo"}
        return agent.post("/v1/hooks/claude-code", relayed)["verdict"] == "allow"

    def model(self, route, mode, agent, call):
        self.provider.will(Turn("One moment.", [call]))
        url = f"{self.gateway.url}/proxy/{'anthropic' if route == 'messages' else 'openai'}"
        return Conversation(route, url, agent.key, mode, tools=[tool(route, call.name)]).say(GOAL).calls == [call]

    def ways(self):
        models = {f"{r}, {mode}": partial(self.model, r, mode) for r in ROUTES for mode in ("whole", "stream")}
        return {"steps": self.steps, "mcp": self.mcp, "hook": self.hook, **models}

    def stop(self):
        for part in (self.gateway, self.server, self.provider):
            part.stop()


@pytest.fixture(scope="module")
def fronts(tmp_path_factory):
    running = Fronts(tmp_path_factory.mktemp("fronts"))
    yield running
    running.stop()


def recorded(agent):
    """Its one step, without what names the run or the way in."""
    (run,) = agent.get("/v1/runs")["items"]
    (step,) = (one for one in agent.get(f"/v1/runs/{run['id']}/records")["items"] if one["type"] == "step.decided")
    envelope = ("verdict", "rules", "tier", "state", "mode", "policy", "config", "classifier")
    payload = ("tool", "arguments", "effects", "reason", "violations")
    return {name: step[name] for name in envelope} | {name: step["payload"][name] for name in payload}


@pytest.mark.parametrize(("name", "call", "verdict", "rules"), TABLE, ids=lambda value: getattr(value, "name", None))
def test_a_call_fares_alike_through_every_front(fronts, name, call, verdict, rules):
    went, records = {}, {}
    for way, make in fronts.ways().items():
        agent = new_agent(fronts.gateway, name)
        went[way], records[way] = make(agent, call), recorded(agent)

    step = records["steps"]
    assert (step["verdict"], step["rules"]) == (verdict, rules)
    assert went == dict.fromkeys(went, verdict == "allow")
    assert records == dict.fromkeys(records, step)
