"""The parts of one running gateway. A reload makes a new generation of it, and changes no old one's rules."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import aiohttp

from tiergate.backends.mcp.server import Server
from tiergate.backends.mcp.servers import open_servers
from tiergate.backends.webhook import new_session
from tiergate.config.settings import Config
from tiergate.config.setup import Setup
from tiergate.core.run import Run
from tiergate.errors import StoreError
from tiergate.policy.coverage import Coverage
from tiergate.policy.rego_folder import Rules
from tiergate.policy.server import TeamPolicy, open_rules
from tiergate.policy.terms import Terms
from tiergate.services.backlog import Backlog
from tiergate.services.classifying import open_classifier
from tiergate.services.judge import Judge
from tiergate.services.ledger import Ledger, open_ledger
from tiergate.services.oidc import Provider
from tiergate.services.parts import Parts
from tiergate.services.receivers import Receivers
from tiergate.services.refusals import Refusals
from tiergate.store import queries
from tiergate_classifiers.secrets import Redactor
from tiergate_classifiers.text import Classifier


class KnownRun(NamedTuple):
    run: Run
    readable_terms: Terms | None

    @property
    def terms(self) -> Terms:
        if self.readable_terms is None:
            raise StoreError(f"The stored brief of {self.run.id} is missing or cannot be read.")
        return self.readable_terms


@dataclass(eq=False)
class Lineage:
    """What the generations of one process have in common, and that changes or is built from."""

    classifier: Classifier
    parts: Parts = field(default_factory=Parts)
    current: "Gateway" = field(init=False, repr=False)
    refusal: str | None = None  # why what the files hold is not in force
    missing_workers: int = 0
    closes_at: float | None = None


@dataclass(eq=False)
class Gateway:
    # These belong to one configuration.
    setup: Setup
    config: Config
    rules: Rules | None
    team: TeamPolicy | None
    judge: Judge
    receivers: Receivers
    coverage: Coverage
    url: str  # where people reach it, for links
    provider: Provider | None
    mcp: dict[str, Server]
    known_runs: OrderedDict[str, KnownRun]  # each with its terms
    requests: int  # in flight

    # The rest is this process's own, and every generation shares it. Other processes are kept in step by the store.
    ledger: Ledger
    session: aiohttp.ClientSession
    lineage: Lineage
    turns: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)
    votes: WeakValueDictionary[str, asyncio.Event] = field(default_factory=WeakValueDictionary)
    forwarding: dict[str, asyncio.Timeout | None] = field(default_factory=dict)  # by step; None once answered
    mail: asyncio.Event = field(default_factory=asyncio.Event)
    backlog: Backlog = field(default_factory=Backlog)
    refusals: Refusals = field(default_factory=Refusals)
    faults: dict[str, str] = field(default_factory=dict)  # by background job, while it is failing

    @property
    def current(self) -> "Gateway":
        """The generation in force, which a request that has waited may no longer be of."""
        return self.lineage.current

    @property
    def closes_at(self) -> float | None:
        """On the event loop's clock."""
        return self.lineage.closes_at

    def close_within(self, seconds: float) -> None:
        """Ends waits, and gives up on forwards in time to record and answer that their outcome is unknown."""
        self.lineage.closes_at = asyncio.get_running_loop().time() + seconds
        for cut_off in self.forwarding.values():
            if cut_off and not cut_off.expired():
                cut_off.reschedule(self.closes_at)


@asynccontextmanager
async def open_gateway(
    setup: Setup,
    *,
    create: bool = False,
    recovering: bool = False,
    classifier: Classifier | None = None,
    rules: Rules | None = None,
) -> AsyncIterator[Gateway]:
    """Only with `create` is the team's folder loaded: the kill switch has to work while that is broken.

    `rules` stand in for what the folder holds.
    """
    async with AsyncExitStack() as stack:
        ledger = await stack.enter_async_context(open_ledger(setup, create=create, recovering=recovering))
        session = await stack.enter_async_context(new_session())
        rules = rules or (Rules.read(setup) if create else None)
        lineage = Lineage(classifier or open_classifier(setup.config, ledger.redactor))
        stack.push_async_callback(lineage.parts.close)
        ledger.store.halts = await ledger.store.read(queries.halts)
        own = await _configured(setup, rules, ledger, session, lineage)
        lineage.current = Gateway(**own, ledger=ledger, session=session, lineage=lineage)
        yield lineage.current


async def next_generation(old: Gateway, setup: Setup, rules: Rules | None) -> Gateway:
    """Built, but not in force."""
    own = await _configured(setup, rules, old.ledger, old.session, old.lineage)
    if setup.config.sign_in.oidc == old.config.sign_in.oidc:
        own["provider"] = old.provider
    return replace(old, **own)


async def _configured(
    setup: Setup, rules: Rules | None, ledger: Ledger, session: aiohttp.ClientSession, lineage: Lineage
) -> dict[str, Any]:
    config, parts, oidc = setup.config, lineage.parts, setup.config.sign_in.oidc
    team: TeamPolicy | None = TeamPolicy()
    if rules or not setup.rego:
        team = await parts.get((config.policy, rules), partial(open_rules, config.policy, rules))
    mcp = {
        name: await parts.get((name, backend), partial(_open_server, config, name, session, ledger.redactor))
        for name, backend in config.backends.items()
        if backend.kind == "mcp"
    }
    coverage = Coverage(config)
    coverage.mark(await ledger.store.read(queries.sightings))
    ledger.redactor.learn(config.secrets())
    return {
        "setup": setup,
        "config": config,
        "rules": rules,
        "team": team,
        "judge": Judge(setup, ledger.keyring, ledger.redactor, lineage.classifier, team),
        "receivers": Receivers(config, ledger.keyring),
        "coverage": coverage,
        "url": setup.url,
        "provider": Provider(oidc, session, lambda: ledger.store.now()) if oidc else None,
        "mcp": mcp,
        "known_runs": OrderedDict(),
        "requests": 0,
    }


@asynccontextmanager
async def _open_server(
    config: Config, name: str, session: aiohttp.ClientSession, redactor: Redactor
) -> AsyncIterator[Server]:
    alone = config.model_copy(update={"backends": {name: config.backends[name]}})
    async with open_servers(alone, session, redactor.text) as servers:
        yield servers[name]
