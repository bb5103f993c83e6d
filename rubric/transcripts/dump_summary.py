"""Summarises a dump: the only traversal that finds the tools, effects and fields of episodes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from rubric.language.field_paths import ANY_NAME, FieldPath, field_accessor
from rubric.model.episode import Episode, Event, UnreadableRow
from rubric.model.unknown import Unknown
from rubric.support.jsontext import Json
from rubric.support.secrets.hiding import NO_SECRETS
from rubric.transcripts.episode_secrets import episode_secrets
from rubric.transcripts.offered_tools import offered_tools
from rubric.transcripts.reasoning import reasoning_events

# `rubric score` needs no counts, and starts faster without their classes.
if TYPE_CHECKING:
    from rubric.transcripts.dump_counts import DumpCounts, EventCount, FieldCounter

# The names under these paths are the tools that were called or offered, and the effects that were recorded.
TOOLS: FieldPath = ("calls",)
EFFECTS: FieldPath = ("effects",)

# A map keyed by ids would supply names without end.
MAX_TOOLS_OR_EFFECTS = 10_000
_MAX_FIELD_NAMES = 500


@dataclass(slots=True)
class _WatchedPath:
    """A node in the tree of paths to visit. `wanted` is None where the path only leads to others."""

    path: FieldPath
    wanted: frozenset[str] | None = None
    children: dict[str, _WatchedPath] = field(default_factory=dict)


class DumpSummary:
    """Collects the names under chosen paths of each episode, and optionally counts and examples.

    Attributes:
        names: The names found under each watched path. A path that never occurred has no entry.
        counts: Counts and examples for every stream, tool and field. With None, which is much faster, only
            the watched paths are visited.
    """

    def __init__(self, counts: DumpCounts | None = None) -> None:
        self.names: dict[FieldPath, set[str]] = {}
        self.counts = counts
        self._found_wanted = False
        # Of the episode that is being added, to keep them out of the examples.
        self._secrets = NO_SECRETS
        self.watch({TOOLS: (), EFFECTS: ()})

    def watch(self, wanted: Mapping[FieldPath, Collection[str]]) -> None:
        """From now on, collect names under these paths only. At first, they are `TOOLS` and `EFFECTS`.

        Each path comes with the names that the caller is looking for. Those are kept even when the path has
        reached its limit, and `add` reports when it finds one.
        """
        root = _WatchedPath(())
        for path, names in wanted.items():
            node = root
            for depth, part in enumerate(path, 1):
                node = node.children.setdefault(part, _WatchedPath(path[:depth]))
            node.wanted = frozenset(names)
        self._watched = root.children

    def add(self, episode: Episode | UnreadableRow) -> bool:
        """Returns whether a wanted name was found for the first time."""
        counts, watched = self.counts, self._watched
        if counts:
            counts.add(episode)
        if not (counts or watched) or isinstance(episode, UnreadableRow):
            return False
        self._found_wanted = False
        if counts:
            self._secrets = episode_secrets(episode)
        if counts or "calls" in watched:
            self._add_conversation(episode, watched.get("calls"))
        if counts or "effects" in watched:
            self._add_effects(episode.effects or {}, watched.get("effects"))
        if counts or "episode" in watched:
            counter = counts.episode_fields.start_record() if counts else None
            self._add_value(episode.record, watched.get("episode"), counter)
        if counts:
            self._add_value(episode.record["task"], None, counts.task_fields.start_record())
        return self._found_wanted

    def merge(self, other: DumpSummary) -> None:
        """Add what another summary found, such as a worker's. Summaries can be pickled."""
        for path, names in other.names.items():
            self.names.setdefault(path, set()).update(names)
        if self.counts and other.counts:
            self.counts.merge(other.counts)

    def _add_conversation(self, episode: Episode, node: _WatchedPath | None) -> None:
        counts, conversation = self.counts, episode.conversation or {}
        calls = conversation.get("calls", [])
        if node and node.wanted is not None:
            self._add_names(node, [call.fields["name"] for call in calls] + offered_tools(episode))
        watched = node.children if node else {}
        if not (counts or watched):
            return
        for stream, events in conversation.items():
            any_tool = watched.get(ANY_NAME) if stream == "calls" else None
            if counts or any_tool:
                self._add_events(events, any_tool, counts.stream(stream) if counts else None)
        if counts and (thoughts := reasoning_events(episode)):
            self._add_events(thoughts, None, counts.stream("reasoning"))
        by_tool: dict[str, list[Event]] = {}
        for call in calls:
            if counts or call.fields["name"] in watched:
                by_tool.setdefault(call.fields["name"], []).append(call)
        for name, events in by_tool.items():
            is_readable = any(call.doubt is None for call in events)
            self._add_events(events, watched.get(name), counts.tool(name) if counts and is_readable else None)

    def _add_effects(self, effects: dict[str, list[Event]], node: _WatchedPath | None) -> None:
        if node and node.wanted is not None:
            self._add_names(node, effects)
        counts, watched = self.counts, node.children if node else {}
        for name, events in effects.items():
            if counts or name in watched:
                count = counts.stream(f"effects{field_accessor(name)}") if counts else None
                self._add_events(events, watched.get(name), count)
            if ANY_NAME in watched:
                self._add_events(events, watched[ANY_NAME], None)

    def _add_events(self, events: list[Event], node: _WatchedPath | None, count: EventCount | None) -> None:
        """The names in an unreadable event do occur in the dump, but its fields are not counted."""
        if count:
            count.add(events)
        for event in events:
            counter = count.fields.start_record() if count and event.doubt is None else None
            self._add_value(event.fields, node, counter)

    def _add_value(self, value: Json, node: _WatchedPath | None, counter: FieldCounter | None) -> None:
        """`node` and `counter` are both at the value's path. A path goes through a list to its items."""
        if type(value) is list:
            for item in value:
                # The counts leave out lists within lists.
                self._add_value(item, node, None if type(item) is list else counter)
        elif value is not None and type(value) is not Unknown:
            fields = value if type(value) is dict else {}
            if node and node.wanted is not None:
                self._add_names(node, fields)
            watched = node.children if node else {}
            for name in fields if counter or len(fields) < len(watched) else watched:
                if name in fields:
                    inner_counter = counter.add(name, fields[name], self._secrets) if counter else None
                    if inner_counter or name in watched:
                        self._add_value(fields[name], watched.get(name), inner_counter)

    def _add_names(self, node: _WatchedPath, names: Collection[str | Unknown]) -> None:
        known = self.names.get(node.path)
        if known is None:
            known = self.names[node.path] = set()
        if known.issuperset(names):
            return
        new = {name for name in names if type(name) is str} - known
        wanted = new.intersection(node.wanted or ())
        limit = MAX_TOOLS_OR_EFFECTS if node.path in (TOOLS, EFFECTS) else _MAX_FIELD_NAMES
        known |= new if len(known) < limit else wanted
        self._found_wanted |= bool(wanted)


def summarize_dump(episodes: Iterable[Episode | UnreadableRow]) -> DumpCounts:
    """Counts and examples for everything in the episodes."""
    from rubric.transcripts.dump_counts import DumpCounts

    counts = DumpCounts()
    summary = DumpSummary(counts)
    summary.watch({})
    for episode in episodes:
        summary.add(episode)
    return counts
