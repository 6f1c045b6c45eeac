"""Puts a changed configuration or policy in force, as a new generation of the gateway. A bad one changes nothing."""

import asyncio
import gc
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from prometheus_client import Counter, Gauge

from tiergate.config import watch, yaml_file
from tiergate.config.setup import Setup, configured
from tiergate.errors import SetupError, StoreError, TiergateError, UnavailableError
from tiergate.policy.rego_folder import Rules, listed
from tiergate.services import jobs, served, upkeep
from tiergate.services.gateway import Gateway, next_generation

Stamps = dict[Path, watch.Stamp | None]

# Each is built into something that every generation shares.
FIXED = ("database", "limits.commit", "classifier")

LOOK_SECONDS = 1.0
_RETRY_SECONDS = 10
# Longer than any request that decides something. What is left by then only listens.
_LINGER_SECONDS = 3600

RELOADS = Counter("tiergate_reloads", "Changes to the configuration or the team's Rego", ["outcome"])
REFUSED = Gauge("tiergate_reload_refused", "Whether the files hold a refused change", multiprocess_mode="livemax")

logger = logging.getLogger(__name__)


class Loaded(NamedTuple):
    """What one worker put in force. The files may have moved on to something refused before its siblings read them."""

    setup: Setup
    rules: Rules | None
    stamps: Stamps
    at: float  # on the monotonic clock, which a machine's processes share


class Reloader:
    """`adopt` hands new requests to a generation, at once and without failing.

    `stamps` are of the files as they were when the gateway's rules were read, if that was in another process.
    """

    def __init__(self, gateway: Gateway, adopt: Callable[[Gateway], None], stamps: Stamps | None = None) -> None:
        self._lineage, self._adopt = gateway.lineage, adopt
        self._retired: list[tuple[Gateway, float]] = []
        self._watched = gateway.setup  # the newest that parsed, since the mend may come in a folder that it names
        self._in_force = _files(gateway.setup, gateway.rules, stamps or self._stamps())
        self._retry_at: float | None = None
        self._offered: Loaded | None = None
        self._changing = asyncio.Lock()
        self.read_at = 0.0  # when the files last held what is in force
        self.insisted_at = 0.0  # when the last reload that was insisted on began; set once it has ended
        self.news = asyncio.Event()  # set when `loaded` or the refusal may have changed
        for outcome in ("applied", "refused"):
            RELOADS.labels(outcome)

    @property
    def loaded(self) -> Loaded:
        gateway = self._lineage.current
        return Loaded(gateway.setup, gateway.rules, dict(self._in_force.stamps), self.read_at)

    def offer(self, loaded: Loaded) -> None:
        """The watcher will follow it, unless this process has read the files since."""
        self._offered = loaded

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        gateway = self._lineage.current
        await upkeep.announce(gateway, "gateway.started")
        await _save(gateway)
        async with jobs.running(gateway):
            yield

    @asynccontextmanager
    async def watching(self, asked: asyncio.Event) -> AsyncIterator[None]:
        """Reloads when `asked` is set, and when changed files have come to rest."""
        task = asyncio.create_task(self._watch(asked))
        try:
            yield
        finally:
            while task.cancel():
                await asyncio.wait([task], timeout=1)

    async def _watch(self, asked: asyncio.Event) -> None:
        # Nothing counts as tried, because the files may have changed while the gateway started.
        seen: Stamps | None = None
        tried, follow_at = seen, 0.0
        while self._lineage.closes_at is None:
            with suppress(TimeoutError):
                async with asyncio.timeout(LOOK_SECONDS):
                    await asked.wait()
            insisted = asked.is_set()
            asked.clear()
            try:
                before, seen = seen, await asyncio.to_thread(self._stamps)
                due = seen != tried or (self._retry_at is not None and time.monotonic() >= self._retry_at)
                changed = False
                if insisted or (due and seen == before):
                    tried = seen
                    changed = await self.reload(insisted=insisted)
                if time.monotonic() >= follow_at:
                    try:
                        changed |= await self.follow()
                    except Exception as error:
                        follow_at = time.monotonic() + _RETRY_SECONDS
                        self._refuse(error)
                await self._release()
                if changed:
                    # A generation is a cycle that holds wasm memory, which the collector does not count.
                    gc.collect()
            except Exception:
                logger.exception("Watching the configuration failed")

    async def reload(self, *, insisted: bool = False) -> bool:
        """Whether it changed anything. With `insisted`, a file that looks unfinished is taken to be meant."""
        async with self._changing:
            old, began, self._retry_at = self._lineage.current, time.monotonic(), None
            try:
                setup, rules, files = await asyncio.to_thread(self._read, insisted)
                new = await self._prepare(setup, rules, dict(files.stamps))
            except _MovingError:
                self._retry_at = time.monotonic()
            except Exception as error:
                self._refuse(error)
            else:
                self._in_force, self.read_at, self._lineage.refusal = files, began, None
                REFUSED.set(0)
                self.news.set()
                if new is not old:
                    self._switch(old, new)
                    await _save(new)
            if insisted:
                self.insisted_at = began
        await self._release()
        return self._lineage.current is not old

    async def follow(self) -> bool:
        """Puts in force what was offered, if that was read later. Whether it changed anything."""
        async with self._changing:
            old, offered = self._lineage.current, self._offered
            if offered is None or offered.at <= self.read_at:
                return False
            new = await self._prepare(offered.setup, offered.rules, None)
            self._in_force, self.read_at = _files(offered.setup, offered.rules, offered.stamps), offered.at
            if new is not old:
                self._switch(old, new)
                await _save(new)
                # Whether the files are refused depends on what is in force.
                self._retry_at = time.monotonic()
            return new is not old

    def _read(self, insisted: bool) -> tuple[Setup, Rules | None, watch.Files]:
        old = setup = self._lineage.current.setup
        before = self._stamps()
        if old.file:
            self._watched = setup = configured(old, old.file)
            if yaml_file.is_blank(old.file, setup.source) and not yaml_file.is_blank(old.file, old.source):
                raise SetupError(f"{old.file} is empty.", "To go back to the defaults, write {} in it.")
        if fixed := [name for name in FIXED if attrgetter(name)(setup.config) != attrgetter(name)(old.config)]:
            raise SetupError(f"{' and '.join(fixed)} cannot change while the gateway runs.", "Undo that, or restart.")
        before = self._stamps() | before
        rules = Rules.read(setup)
        files = _files(setup, rules, self._stamps())
        # A ConfigMap that is swapped between two reads would give half of each version.
        if any(path not in before or before[path] != stamp for path, stamp in files.stamps.items()):
            raise _MovingError
        harmless = old.file if setup.config.only_drops_leniency_of(old.config) else None
        if not insisted and (doubt := files.unfinished(self._in_force, harmless)):
            raise SetupError(*doubt)
        return setup, rules, files

    async def _prepare(self, setup: Setup, rules: Rules | None, stamps: Stamps | None) -> Gateway:
        """The generation in force, if nothing differs. The files must still have `stamps`, where those are given."""
        old = self._lineage.current
        if setup.source == old.setup.source and rules == old.rules:
            return old
        if old.backlog:
            raise StoreError("Earlier records still wait for the store.")
        new = await next_generation(old, setup, rules)
        if new.team and new.team is not old.team:
            await new.team.prove()
        # Starting OPA took a while. A writer that had only paused shows now.
        if stamps is not None and await asyncio.to_thread(self._stamps) != stamps:
            raise _MovingError
        await upkeep.announce(new, "gateway.reloaded")
        return new

    def _switch(self, old: Gateway, new: Gateway) -> None:
        self._adopt(new)
        self._lineage.current = new
        self._retired.append((old, time.monotonic() + _LINGER_SECONDS))
        old.known_runs.clear()
        for server in new.mcp.values():
            server.limits = new.config.limits
        RELOADS.labels("applied").inc()
        logger.warning("Reloaded: configuration %s, policy %s", new.judge.digests.config, new.judge.digests.policy)
        known = set(old.coverage.warnings())
        for warning in new.coverage.warnings():
            if warning not in known:
                logger.warning("%s", warning)

    def _refuse(self, error: Exception) -> None:
        expected = isinstance(error, TiergateError)
        cause = str(error) if expected else f"Loading it failed ({type(error).__name__})."
        if isinstance(error, UnavailableError):
            self._retry_at = time.monotonic() + _RETRY_SECONDS
        logger.error("Not reloaded, so the old rules stay in force. %s", cause, exc_info=None if expected else error)
        self._lineage.refusal = error.public if isinstance(error, UnavailableError) else cause
        RELOADS.labels("refused").inc()
        REFUSED.set(1)
        self.news.set()

    async def _release(self) -> None:
        """Closes what neither the generation in force nor a request of an earlier one still uses."""
        if self._changing.locked():
            return  # the generation that is being prepared has parts too
        now = time.monotonic()
        for gateway, _ in self._retired:
            # Only the generation in force hears of an erasure.
            gateway.known_runs.clear()
        self._retired = [(gateway, ends) for gateway, ends in self._retired if gateway.requests and now < ends]
        live = [self._lineage.current, *(gateway for gateway, _ in self._retired)]
        await self._lineage.parts.close(but=[part for one in live for part in (one.team, *one.mcp.values())])

    def _stamps(self) -> Stamps:
        paths = [self._watched.file] if self._watched.file else []
        with suppress(SetupError):  # reading will say what is wrong
            paths += listed(self._watched)
        return watch.stamps(paths)


class _MovingError(Exception):
    """The files changed while they were being loaded."""


async def _save(gateway: Gateway) -> None:
    try:
        await asyncio.to_thread(served.save, gateway.setup, gateway.ledger.keyring)
    except SetupError as error:
        logger.error("Commands on the store need --config, or they may take an earlier configuration. %s", error)


def _files(setup: Setup, rules: Rules | None, stamps: Stamps) -> watch.Files:
    return watch.Files(stamps, {**({setup.file: setup.source} if setup.file else {}), **(rules.files if rules else {})})
