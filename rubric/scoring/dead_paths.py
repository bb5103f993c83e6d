"""Finds dead paths: tools, effects and fields that a check names but the dump never has.

They matter because a misspelled name makes a check under `not` pass.
"""

import threading
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from rubric.evaluation.rulebook import CompiledCheck, Rulebook
from rubric.evaluation.text import normalised
from rubric.language import syntax as ast
from rubric.language.field_paths import ANY_NAME, FieldPath
from rubric.language.mentions import Mention, Mentions
from rubric.language.source import Span
from rubric.model.episode import Episode, UnreadableRow
from rubric.model.result import ResultRecord
from rubric.support.display import one_line
from rubric.support.errors import nearest
from rubric.transcripts.dump_summary import EFFECTS, TOOLS, DumpSummary

_MAX_LISTED = 8
# The tools of one domain share words, so a loose similarity is no sign of a typo.
_MIN_SIMILARITY = 0.7
# Names are compared this many times at most in search of similar ones, since each task may have its own.
_MAX_COMPARISONS = 100_000
# Narrowing looks at every missing name, so it waits until there has been an episode for every so many.
_MENTIONS_PER_EPISODE = 16
NOUNS = {TOOLS: "tool", EFFECTS: "effect"}


class DeadPath(NamedTuple):
    """Names that a check writes in one place, and that never occur under `parent`.

    `names` maps each to the most similar name that does occur, if any. `known` has all that occur there.
    """

    check: CompiledCheck
    parent: FieldPath
    names: dict[str, str | None]
    span: Span
    known: list[str]

    @property
    def message(self) -> str:
        return self.message_about("the dump")

    def message_about(self, searched: str) -> str:
        noun = NOUNS.get(self.parent, "field")
        names = sorted(self.names, key=lambda name: self.names[name] is None)
        listed = ", ".join(f"`{one_line(name)}`" for name in names[:_MAX_LISTED])
        listed += f" and {len(names) - _MAX_LISTED} more" * (len(names) > _MAX_LISTED)
        subject = f"the {noun}{'s' * (len(names) > 1)} {listed}{_parent_phrase(self.parent)}"
        similar = [f"`{one_line(near)}`" for name in names[:_MAX_LISTED] if (near := self.names[name])]
        advice = f"; did you mean {', '.join(dict.fromkeys(similar))}?" if similar else ""
        return f"{subject} occur{'s' * (len(names) == 1)} nowhere in {searched}{advice}"


def _parent_phrase(parent: FieldPath) -> str:
    if parent in NOUNS:
        return ""
    parts = parent[1:] if parent[0] == "calls" and parent[1] != ANY_NAME else parent
    parts = parts[1:] if parts[:2] in (("episode", "task"), ("episode", "meta")) else parts
    return f" of `{one_line('.'.join(part for part in parts if part != ANY_NAME))}`"


class _KnownNames:
    """Looks mentions up in a summary, which must not change in the meantime."""

    def __init__(self, summary: DumpSummary) -> None:
        self._names = summary.names
        self._comparisons = 0
        self._normalised: dict[FieldPath, set[str]] = {}
        self._sorted: dict[tuple[FieldPath, ...], list[str]] = {}
        self._nearest: dict[tuple[object, ...], str | None] = {}

    def has(self, mention: Mention) -> bool:
        if mention.any_case:
            return any(normalised(mention.name) in self._normalised_under(path) for path in mention.owners)
        return any(mention.name in self._names.get(path, ()) for path in mention.owners)

    def dead_paths(self, mentions: Iterable[Mention], check: CompiledCheck) -> Iterator[DeadPath]:
        groups: dict[tuple[Span, tuple[FieldPath, ...]], list[Mention]] = {}
        for mention in mentions:
            groups.setdefault((mention.span, mention.owners), []).append(mention)
        for (span, parents), group in groups.items():
            missing = [mention.name for mention in group if not self.has(mention)]
            # The fields of a tool or an effect that never occurred are not known.
            if missing and all(parent in self._names for parent in parents):
                beside = frozenset(mention.name for mention in group)
                names = {name: self._similar(name, parents, beside) for name in missing}
                yield DeadPath(check, parents[0], names, span, self._under(parents))

    def _normalised_under(self, parent: FieldPath) -> set[str]:
        if parent not in self._normalised:
            self._normalised[parent] = set(map(normalised, self._names.get(parent, ())))
        return self._normalised[parent]

    def _under(self, parents: tuple[FieldPath, ...]) -> list[str]:
        if parents not in self._sorted:
            self._sorted[parents] = sorted({name for parent in parents for name in self._names[parent]})
        return self._sorted[parents]

    def _similar(self, name: str, parents: tuple[FieldPath, ...], beside: frozenset[str]) -> str | None:
        """The nearest known name, other than those written `beside` it."""
        key = name, parents, beside
        if key not in self._nearest and self._comparisons < _MAX_COMPARISONS:
            known = self._under(parents)
            self._comparisons += len(known)
            self._nearest[key] = nearest(name, set(known) - beside, _MIN_SIMILARITY)
        return self._nearest.get(key)


class DeadPathFinder:
    """Keeps a dump summary that is narrowed to the paths where a name in the rubric is still missing.

    The summary goes on collecting names under the paths in `always_watched`, missing or not.
    """

    def __init__(self, rulebook: Rulebook, always_watched: Collection[FieldPath] = ()) -> None:
        self.summary = DumpSummary()
        self._always_watched = always_watched
        mentions = Mentions(rulebook.program, rulebook.reads)
        self._in_check = {check: mentions.within(check.node.expression) for check in rulebook.checks}
        # A header's names are reported on the first check under it; for `pass if`, on its rubric's first.
        self._in_header: dict[ast.Check, list[Mention]] = {}
        for rubric in rulebook.program.rubrics:
            for node in ast.walk(rubric):
                if not (named := [mention for part in _header_of(node) for mention in mentions.within(part)]):
                    continue
                inside = ast.walk(rubric if isinstance(node, ast.PassIf) else node)
                if check := next((c for c in inside if isinstance(c, ast.Check)), None):
                    self._in_header.setdefault(check, []).extend(named)
        self._missing = [m for group in (*self._in_check.values(), *self._in_header.values()) for m in group]
        self._narrow()

    def add(self, episode: Episode) -> None:
        self._has_found |= self.summary.add(episode)
        self._episodes += 1
        if self._has_found and self._episodes * _MENTIONS_PER_EPISODE >= len(self._missing):
            self._narrow()

    def _narrow(self) -> None:
        self._has_found, self._episodes = False, 0
        names = _KnownNames(self.summary)
        self._missing = [mention for mention in self._missing if not names.has(mention)]
        wanted: dict[FieldPath, set[str]] = {path: set() for path in self._always_watched}
        for mention in self._missing:
            for parent in mention.owners:
                wanted.setdefault(parent, set()).add(mention.name)
        self.summary.watch(wanted)

    def find(self, summary: DumpSummary, applied: Collection[str]) -> Iterator[DeadPath]:
        """The dead paths of the checks that were in use.

        Args:
            summary: This finder's summary, or those of several workers' finders merged.
            applied: The `at` of each check that applied to some episode.
        """
        rubrics_in_use = {check.rubric for check in self._in_check if check.node.span.at in applied}
        names = _KnownNames(summary)
        for check, in_check in self._in_check.items():
            in_header = self._in_header.get(check.node, []) if check.rubric in rubrics_in_use else []
            mentions = [*in_header, *(in_check if check.node.span.at in applied else ())]
            yield from names.dead_paths(mentions, check)

    def warnings(self, summary: DumpSummary, applied: Collection[str]) -> list[str]:
        """The dead paths that are not waived, with one line for each place in the rubric."""
        paths = (path for path in self.find(summary, applied) if not _is_waived(path.check))
        return list(dict.fromkeys(f"{path.span.at}: {path.message}" for path in paths))


class TypoFinder:
    """Finds likely typos where episodes keep arriving, as in training.

    A name that has not occurred yet is normal there, so it is reported only if a similar one has, and once.
    """

    def __init__(self, rulebook: Rulebook, reported: Iterable[tuple[FieldPath, str]] = ()) -> None:
        self.reported = set(reported)
        self._finder = DeadPathFinder(rulebook)
        self._applied: set[str] = set()
        self._size_at_last_search = 0
        self._lock = threading.Lock()

    def new_warnings(
        self,
        episodes: Iterable[Episode | UnreadableRow],
        results: Iterable[ResultRecord],
        offered_tools: Iterable[str] = (),
    ) -> list[str]:
        """Add graded episodes, and the names of any tools that their agent could have called."""
        with self._lock:
            names = self._finder.summary.names
            names.setdefault(TOOLS, set()).update(offered_tools)
            for episode in episodes:
                if isinstance(episode, Episode):
                    self._finder.add(episode)
            self._applied.update(check.at for result in results for check in result.checks)
            # These only grow, so there is nothing new to find while their size is the same.
            size = len(self._applied) + len(names) + sum(map(len, names.values()))
            if size == self._size_at_last_search:
                return []
            self._size_at_last_search = size
            return list(self._search())

    def _search(self) -> Iterator[str]:
        for path in self._finder.find(self._finder.summary, self._applied):
            typos: dict[str, str | None] = {
                name: similar
                for name, similar in path.names.items()
                if similar and (path.parent, name) not in self.reported
            }
            if typos and not _is_waived(path.check):
                self.reported.update((path.parent, name) for name in typos)
                yield f"{path.span.at}: {path._replace(names=typos).message_about('the episodes so far')}"


def _header_of(node: ast.Node) -> list[ast.Expression]:
    """The expressions that decide whether checks apply, and what they count for."""
    match node:
        case ast.Loop(over=part) | ast.Branch(condition=part) | ast.PassIf(threshold=part):
            return [part]
        case ast.Check(weight=weight, bucket=bucket):
            return [part for part in (weight, bucket) if isinstance(part, ast.Expression)]
    return []


def _is_waived(check: CompiledCheck) -> bool:
    return any(
        isinstance(node, ast.Waiver)
        and node.code.text == "dead_path"
        and node.check in (None, check.node.template)
        for node in check.rubric.body
    )
