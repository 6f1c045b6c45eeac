"""What a process has in hand, and how fast each caller has been asking."""

import asyncio
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal, get_args
from weakref import WeakKeyDictionary

from tiergate.services.gateway import Gateway
from tiergate.store.store import Store

# Requests of one lane never take the room of another's.
LaneName = Literal["calls", "results", "urgent", "other"]
LANES: tuple[LaneName, ...] = get_args(LaneName)


@dataclass(slots=True)
class Lane:
    requests: int = 0
    bytes: int = 0


@dataclass
class Load:
    lanes: dict[LaneName, Lane] = field(default_factory=lambda: {name: Lane() for name in LANES})
    rested_at: dict[Hashable, float] = field(default_factory=dict)  # see `rates`
    sampler: asyncio.TimerHandle | None = None
    failing: set[str] = field(default_factory=set)  # jobs, as last sampled


# By store, which a reload keeps, while it replaces the gateway and the application.
_LOADS: WeakKeyDictionary[Store, Load] = WeakKeyDictionary()


def load_of(gateway: Gateway) -> Load:
    store = gateway.ledger.store
    return _LOADS.get(store) or _LOADS.setdefault(store, Load())
