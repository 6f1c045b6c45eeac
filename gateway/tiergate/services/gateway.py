"""The parts of one running gateway."""

import asyncio
from collections import OrderedDict, deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakValueDictionary

import aiohttp

from tiergate.backends.webhook import new_session
from tiergate.config.settings import Config
from tiergate.config.setup import Setup
from tiergate.core.run import Run
from tiergate.policy.coverage import Coverage
from tiergate.policy.terms import Terms
from tiergate.services.judge import Judge, open_judge
from tiergate.services.ledger import Ledger, open_ledger
from tiergate.services.receivers import Receivers
from tiergate.store import queries
from tiergate_classifiers.text import TextClassifier


class KnownRun(NamedTuple):
    run: Run
    terms: Terms
    backend: str | None


@dataclass
class Gateway:
    config: Config
    ledger: Ledger
    judge: Judge
    receivers: Receivers
    coverage: Coverage
    session: aiohttp.ClientSession

    # Everything below is this process's own. Other processes are kept in step by the store alone.
    known_runs: OrderedDict[str, KnownRun] = field(default_factory=OrderedDict)
    turns: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)
    votes: WeakValueDictionary[str, asyncio.Event] = field(default_factory=WeakValueDictionary)
    forwarding: set[str] = field(default_factory=set)
    mail: asyncio.Event = field(default_factory=asyncio.Event)
    unrecorded: deque[Callable[[], Awaitable[object]]] = field(default_factory=deque)
    faults: dict[str, str] = field(default_factory=dict)  # by background job, while it is failing
    closing: bool = False


@asynccontextmanager
async def open_gateway(
    setup: Setup, *, create: bool = False, classifier: TextClassifier | None = None
) -> AsyncIterator[Gateway]:
    async with (
        open_ledger(setup, create=create) as ledger,
        open_judge(setup, ledger.keyring, ledger.redactor, classifier) as judge,
        new_session() as session,
    ):
        coverage = Coverage(setup.config)
        coverage.mark(await ledger.store.read(queries.sightings))
        yield Gateway(setup.config, ledger, judge, Receivers(setup.config, ledger.keyring), coverage, session)
