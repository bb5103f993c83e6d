"""Finds the same episode in two sets of results, even if its id, its dump or its model was renamed."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, NamedTuple, TypeVar

from rubric.analysis.rows import ResultRow, group_by

Item = TypeVar("Item")
PairedBy = Literal["id", "transcript", "task", "position"]


class Matcher(Generic[Item]):
    """Pairs the items of two lists by one key after another. `old` and `new` hold what is left."""

    def __init__(self, old: Sequence[Item], new: Sequence[Item]) -> None:
        self.old, self.new = list(old), list(new)

    def take(self, key: Callable[[Item], Hashable], unique: bool = False) -> list[tuple[Item, Item]]:
        """Remove and return the pairs that have equal keys. An item whose key is false is not paired.

        Items that share a key are paired in order or, if `unique`, not at all.
        """
        if not self.old or not self.new:
            return []
        old, new = (
            group_by(range(len(items)), [key(item) for item in items].__getitem__)
            for items in (self.old, self.new)
        )
        partners = {
            before: after
            for value, indices in old.items()
            if value and value in new and (not unique or len(indices) == len(new[value]) == 1)
            for before, after in zip(indices, new[value], strict=False)
        }
        pairs = [(self.old[before], self.new[after]) for before, after in partners.items()]
        taken = set(partners.values())
        self.old = [item for index, item in enumerate(self.old) if index not in partners]
        self.new = [item for index, item in enumerate(self.new) if index not in taken]
        return pairs


class EpisodePair(NamedTuple):
    old: ResultRow
    new: ResultRow
    paired_by: PairedBy

    @property
    def same_transcript(self) -> bool | None:
        """Whether the agent said and did the same, and ended alike. None if a result has no checksum."""
        old, new = self.old.result, self.new.result
        if old.episode_hash is None or new.episode_hash is None:
            return None
        return (
            old.episode_hash == new.episode_hash
            and old.stop_reason == new.stop_reason
            and ("died" in self.old.flags) == ("died" in self.new.flags)
        )

    def differs_in(self, field: Literal["rubric_hash", "judge_hash", "engine"]) -> bool:
        """Whether both results record the field, with different values."""
        old, new = getattr(self.old.result, field), getattr(self.new.result, field)
        return bool(old and new and old != new)


@dataclass(frozen=True)
class EpisodePairing:
    """`pairs` is in the order of the new results. `models` maps each replaced model to its new name."""

    pairs: list[EpisodePair]
    only_old: list[ResultRow]
    only_new: list[ResultRow]
    models: dict[str, str]


class _Identity(NamedTuple):
    """What may identify an episode. An id or a task id that is only a file and a position is None."""

    row: ResultRow
    model: str
    task: str | None
    trial: int
    id: str | None
    position: str | None
    transcript: str | None
    context: int
    """A hash of the task's facts and `meta`."""

    @property
    def run(self) -> tuple[str, str | None, int]:
        return self.model, self.task, self.trial

    @property
    def content(self) -> Hashable:
        return self.run, self.transcript, self.context


def pair_episodes(old: Sequence[ResultRow], new: Sequence[ResultRow]) -> EpisodePairing:
    """Pair each result with at most one of the other side, using the strongest evidence first."""
    before, after = [_identity(row) for row in old], [_identity(row) for row in new]
    models = _replaced_models(before, after)
    before = [each._replace(model=models.get(each.model, each.model)) for each in before]
    have_moved = _rows_have_moved(before, after)
    # Each step has its name, whether its key must be unique, and the key.
    steps: list[tuple[PairedBy, bool, Callable[[_Identity], Hashable]]] = [
        ("id", False, lambda e: e.transcript and (e.content, e.row.result.id)),
        ("transcript", False, lambda e: e.position and e.transcript and (e.content, e.position)),
        ("transcript", False, lambda e: have_moved and e.position and e.transcript and e.content),
        ("id", False, lambda e: e.transcript and (e.run, e.row.result.id, e.transcript)),
        ("id", True, lambda e: e.id and (e.run, e.id)),
        ("transcript", False, lambda e: e.task and e.transcript and (e.run, e.transcript)),
        ("transcript", True, lambda e: e.transcript and (e.model, e.id, e.position, e.transcript)),
        ("id", True, lambda e: e.id and (e.run, e.id, e.row.dump)),
        ("task", True, lambda e: e.task and e.run),
        ("position", False, lambda e: (e.run, e.row.result.id)),
        ("position", False, lambda e: (e.run, e.task or e.position)),
    ]
    matcher = Matcher(before, after)
    pairs = [
        EpisodePair(first.row, second.row, paired_by)
        for paired_by, unique, key in steps
        for first, second in matcher.take(key, unique)
    ]
    # An unreadable row may have nothing but its place in the dump.
    unread = {e.row.result.source for e in (*matcher.old, *matcher.new) if "unreadable" in e.row.flags}
    by_source = matcher.take(lambda e: e.row.result.source in unread and e.row.result.source, unique=True)
    pairs += [EpisodePair(first.row, second.row, "position") for first, second in by_source]
    order = {row: index for index, row in enumerate(new)}
    pairs.sort(key=lambda pair: order[pair.new])
    return EpisodePairing(pairs, [e.row for e in matcher.old], [e.row for e in matcher.new], models)


def _rows_have_moved(old: list[_Identity], new: list[_Identity]) -> bool:
    """Whether a row with no id has another position. Short replies recur, so only a unique row can tell."""
    matcher = Matcher(*([each for each in side if each.position and each.transcript] for side in (old, new)))
    return any(a.position != b.position for a, b in matcher.take(lambda each: each.content, unique=True))


def _identity(row: ResultRow) -> _Identity:
    result = row.result
    file, _, position = result.id.rpartition(":")
    is_default = position.isdigit() and bool(file) and _file_name(file) == _file_name(row.dump)
    return _Identity(
        row,
        result.model,
        None if is_default and result.task_id == result.id else result.task_id,
        result.trial,
        None if is_default else result.id,
        position if is_default else None,
        result.episode_hash,
        hash(repr((result.task, result.meta))),
    )


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _replaced_models(old: list[_Identity], new: list[_Identity]) -> dict[str, str]:
    """Match the models that only one side has: each side's only model, or two that share most transcripts."""
    before, after = (
        group_by((each for each in side if "unreadable" not in each.row.flags), lambda each: each.model)
        for side in (old, new)
    )
    gone, added = (
        {
            model: Counter((e.task or e.position, e.transcript) for e in episodes if e.transcript)
            for model, episodes in side.items()
            if model not in other
        }
        for side, other in ((before, after), (after, before))
    )
    if len(before) == len(after) == 1:
        return dict(zip(gone, added, strict=True))
    shared = Counter({(a, b): (gone[a] & added[b]).total() for a in gone for b in added})
    models: dict[str, str] = {}
    for (a, b), count in shared.most_common():
        is_free = a not in models and b not in models.values()
        if is_free and 2 * count > min(len(before[a]), len(after[b])):
            models[a] = b
    return models
