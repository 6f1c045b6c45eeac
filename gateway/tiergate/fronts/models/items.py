"""Replies that are a numbered list of items, as in Messages and Responses.

A notice takes a call's place, so no other item's number changes. Calls that follow each other are judged together,
so that each API's notices can stand where it accepts them in a later request.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import ClassVar

from tiergate.fronts.models.dialect import Dialect, Judge, Notice
from tiergate.fronts.models.wire import Json, frame, malformed, position
from tiergate.services.model_calls import Report


@dataclass
class Waiting:
    """An item that is a call, or that comes after one which is not yet judged."""

    is_call: bool
    events: list[Json] = field(default_factory=list)
    whole: bool = False


class Itemised(Dialect):
    index: ClassVar[str]
    notices_first: ClassVar[bool]

    def __init__(self, fields: Json, judge: Judge, report: Report) -> None:
        super().__init__(fields, judge, report)
        self.begun = 0  # items
        self.waiting: dict[int, Waiting] = {}
        self.judged: set[int] = set()
        self.released = self.refused = 0
        self._latest: Waiting | None = None

    @abstractmethod
    def is_call(self, item: Json) -> bool: ...

    @abstractmethod
    def assemble(self, events: list[Json]) -> tuple[Json, list[Json]]:
        """A call, and events from which every client gets exactly that call."""

    @abstractmethod
    async def judge_calls(self, calls: Sequence[Json]) -> list[Notice | None]: ...

    @abstractmethod
    def item_of(self, notice: Notice) -> Json: ...

    @abstractmethod
    def events_for(self, item: Json) -> list[Json]:
        """Without their index."""

    @abstractmethod
    def thought(self, item: Json) -> None:
        """Takes note of an item that is no call, in case it is thinking."""

    def framed(self, data: Json) -> bytes:
        return frame(data, data["type"])

    def begin(self, at: int, is_call: bool) -> None:
        if at < self.begun:
            raise malformed("two items have one index")
        self.begun = at + 1
        if is_call or self.waiting:
            self._latest = self.waiting[at] = Waiting(is_call)

    def hold(self, data: Json) -> bool:
        """False if the event may go at once. One that names no item might be a part of the latest."""
        at = None if data.get(self.index) is None else position(data[self.index])
        if at in self.judged or (at in self.waiting and self.waiting[at].whole):
            raise malformed("a call goes on after it has ended")
        if item := self._latest if at is None else self.waiting.get(at):
            item.events.append(data)
        return item is not None

    async def flush(self, last: bool = False) -> list[bytes]:
        """Once the calls that wait are whole, and something else has begun."""
        calls = {at: one for at, one in self.waiting.items() if one.is_call}
        if last and not all(one.whole for one in calls.values()):
            raise malformed("it ends in the middle of a call")
        if not (calls and all(one.whole for one in calls.values()) and (last or len(calls) < len(self.waiting))):
            return []
        assembled = [self.assemble(one.events) for one in calls.values()]
        placed = await self._placed([call for call, _ in assembled])
        for one, stands in zip(calls.values(), placed, strict=True):
            own = assembled[stands][1] if isinstance(stands, int) else self.events_for(self.item_of(stands))
            one.events = [event if isinstance(stands, int) else event | {self.index: 0} for event in own]
        frames = [
            self.framed(event | {self.index: at} if self.index in event else event)
            for at, one in self.waiting.items()
            for event in one.events
        ]
        self.judged.update(calls)
        self.waiting, self._latest = {}, None
        return frames

    async def judged_items(self, items: list[Json]) -> list[Json]:
        result = []
        for are_calls, group in groupby(items, self.is_call):
            run = list(group)
            if are_calls:
                run = [run[one] if isinstance(one, int) else self.item_of(one) for one in await self._placed(run)]
            else:
                for item in run:
                    self.thought(item)
            result += run
        return result

    def stream_of(self, items: list[Json]) -> list[Json]:
        return [event | {self.index: at} for at, item in enumerate(items) for event in self.events_for(item)]

    async def _placed(self, calls: list[Json]) -> list[int | Notice]:
        """What stands in each call's place: one of the calls, by its number, or a notice."""
        notices = await self.judge_calls(calls)
        told, going = [one for one in notices if one], [at for at, one in enumerate(notices) if not one]
        self.released, self.refused = self.released + len(going), self.refused + len(told)
        return [*told, *going] if self.notices_first else [*going, *told]

    @property
    def waits(self) -> bool:
        return bool(self.waiting)

    def close(self) -> None:
        raise malformed("it ends before the model has finished")
