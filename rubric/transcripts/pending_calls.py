"""Finds the call that a tool result answers, without searching the calls that are waiting."""

from heapq import heappop

from rubric.support.jsontext import Json, JsonObject

_ANY = object()


class PendingCalls:
    """The calls that have no result yet.

    Attributes:
        by_step: Each one's id and fields.
    """

    __slots__ = ("_queues", "_unindexed", "by_step")

    def __init__(self) -> None:
        self.by_step: dict[int, tuple[str | None, JsonObject]] = {}
        # A heap of steps for each id and name, either of which may be `_ANY`. It keeps those that were taken.
        self._queues: dict[tuple[object, object], list[int]] = {}
        # Most calls are answered at once, and never need to be in a queue.
        self._unindexed: list[int] = []

    def add(self, call_id: str | None, call: JsonObject) -> None:
        """Add a call whose step is later than any before it. Raises `TypeError` for a list or a map as id."""
        hash(call_id)
        self.by_step[call["step"]] = call_id, call
        self._unindexed.append(call["step"])

    def take(self, call_id: str | None, name: Json) -> JsonObject | None:
        """Take the earliest call with this id or, if either side has no id, with this name.

        Among calls that share the id, one with the name comes first. Without a name, any call has it.
        """
        if call_id is not None and len(self.by_step) == 1 == len(self._unindexed):
            step = self._unindexed[0]
            if self.by_step[step][0] == call_id:
                return self.by_step.pop(self._unindexed.pop())[1]
        self._index()
        name = _ANY if not name else name if isinstance(name, str) else None
        if call_id is None:
            return self._take_first(_ANY, name)
        return (
            self._take_first(call_id, name) or self._take_first(call_id, _ANY) or self._take_first(None, name)
        )

    def _index(self) -> None:
        for step in self._unindexed:
            call_id, call = self.by_step[step]
            for key in ((call_id, call["name"]), (call_id, _ANY), (_ANY, call["name"]), (_ANY, _ANY)):
                self._queues.setdefault(key, []).append(step)
        self._unindexed.clear()

    def _take_first(self, call_id: object, name: object) -> JsonObject | None:
        queue = self._queues.get((call_id, name))
        while queue:
            if found := self.by_step.pop(heappop(queue), None):
                return found[1]
        return None
