import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest

from providing import MODES, PATHS, ROUTES, Conversation, Provider, fresh
from serving import Client, GatewayProcess, Place, ThreadedGateway, eventually

PRICES = {"scripted": {"input": 1000, "cached": 100, "cache_write": 1250, "cache_write_1h": 2000, "output": 5000}}


class Rig:
    """A gateway in front of a scripted provider. Each kind of backend comes in several variants."""

    def __init__(self, stack, folder, **config):
        self.stack, self.provider, self.provider_key = stack, Provider(seed=9), fresh("provider")
        stack.callback(self.provider.stop)
        deaf = stack.enter_context(socket.socket())
        deaf.bind(("127.0.0.1", 0))
        variants = {
            "": {},
            "-waiting": {"wait": 20},
            "-impatient": {"wait": 0.05},
            "-hasty": {"timeout": 0.2},
            "-strict": {"secrets": "deny"},
            "-hosting": {"provider_tools": ["web_search", "mcp"]},
            "-gone": {"url": f"http://127.0.0.1:{deaf.getsockname()[1]}"},
        }
        backends = {
            kind + variant: {"kind": kind, "url": self.provider.url, "key": self.provider_key} | more
            for kind in ("openai", "anthropic")
            for variant, more in variants.items()
        }
        agents = {"builder": {"brief": {"workdir": "/repo"}, "caps": {"stops": 1000}}} | config.pop("agents", {})
        self.place = Place(folder, {"backends": backends, "prices": PRICES, "agents": agents} | config)
        self.gateway = self.start()
        self.key, self._reviewer = self.gateway.agent.key, self.gateway.reviewer.key
        self.will = self.provider.will

    def start(self, kind=ThreadedGateway):
        gateway = kind(self.place)
        self.stack.callback(gateway.stop)
        return gateway

    def spawn(self):
        return self.start(GatewayProcess)

    def restart(self):
        self.gateway.stop()
        self.gateway = self.start()

    @property
    def reviewer(self):
        return Client(self.gateway.url, self._reviewer)

    @property
    def asked(self):
        return self.provider.requests

    def url(self, route, variant="", gateway=None):
        kind = "anthropic" if route == "messages" else "openai"
        return f"{(gateway or self.gateway).url}/proxy/{kind}{variant and '-'}{variant}"

    def talk(self, route, mode="whole", variant="", *, key=None, gateway=None, **options):
        """A conversation that names no run."""
        return Conversation(route, self.url(route, variant, gateway), key or self.key, mode, **options)

    def open(self, **brief):
        return Client(self.gateway.url, self.key).open(**brief)

    def begin(self, route, mode="whole", variant="", *, run=None, brief=None, headers=None, **options):
        """A conversation with the agent key in a run, by default a new one."""
        run = run or self.open(**brief or {})
        talk = self.talk(route, mode, variant, headers={"Tiergate-Run": run.id} | (headers or {}), **options)
        talk.run = run
        return talk

    def connection(self, route, variant, body, headers=None, method="POST", path=None):
        """A request that has been sent, exactly as given."""
        host, _, start = self.url(route, variant).removeprefix("http://").partition("/")
        connection, headers = HTTPConnection(host), {"Authorization": f"Bearer {self.key}"} | (headers or {})
        connection.request(method, f"/{start}{path or PATHS[route]}", body and json.dumps(body), headers)
        return closing(connection)

    def records(self, run, kind=""):
        found = self.reviewer.get(f"/v1/runs/{getattr(run, 'id', run)}/records?limit=200")["items"]
        return sorted((each for each in found if each["type"].startswith(kind)), key=lambda each: each["seq"])

    def steps(self, run):
        return [(each["verdict"], each["rules"]) for each in self.records(run, "step.decided")]

    def finished(self, run):
        """The payload of the run's last model call, once none is in flight."""

        def settled():
            records = self.records(run, "model.")
            ended = [each for each in records if each["type"] == "model.finished"]
            return len(ended) == sum(each.get("verdict") == "allow" for each in records) and ended

        return eventually(settled, 10)[-1]["payload"]

    def vote(self, run, vote="approve"):
        held = eventually(lambda: self.records(run, "approval.requested"))[-1]
        assert self.reviewer.vote(held, vote, comment="Checked").status == 200


@pytest.fixture(scope="module")
def shared_rig(request, tmp_path_factory):
    """A module's `CONFIG` adds to the settings."""
    with ExitStack() as stack:
        yield Rig(stack, tmp_path_factory.mktemp("models"), **getattr(request.module, "CONFIG", {}))


@pytest.fixture
def rig(shared_rig):
    shared_rig.will()
    shared_rig.asked.clear()
    return shared_rig


@pytest.fixture
def own_rig(request, tmp_path):
    """For a test that restarts the gateway, moves its clock or needs a database."""
    store = request.getfixturevalue("database") if "database" in request.fixturenames else {}
    with ExitStack() as stack:
        yield lambda **config: Rig(stack, tmp_path, **store, **config)


@pytest.fixture(params=ROUTES)
def route(request):
    return request.param


@pytest.fixture(params=MODES)
def mode(request):
    return request.param


@pytest.fixture
def refused():
    """The official client's error for a request."""
    import anthropic
    import openai

    def error_of(ask, *arguments, **fields):
        with pytest.raises((openai.APIError, anthropic.APIError)) as caught:
            ask(*arguments, **fields)
        error = caught.value
        assert isinstance(error.body, dict), f"The client got no error in the provider's shape: {error!r}"
        # Anthropic's client keeps the envelope.
        if isinstance(error, anthropic.APIError):
            assert error.body["type"] == "error"
        error.fields = error.body["error"] if isinstance(error, anthropic.APIError) else error.body
        assert {"type", "message"} <= error.fields.keys()
        error.rule, error.status = error.fields.get("code"), getattr(error, "status_code", 200)
        return error

    return error_of


@pytest.fixture
def in_background():
    with ThreadPoolExecutor(20) as threads:
        yield threads.submit
