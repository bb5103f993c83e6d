"""Detects a comparison whose two sides are, in part or in whole, the same transcripts graded twice."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from rubric.analysis.episode_pairing import EpisodePair, pair_episodes
from rubric.analysis.metrics import Metric
from rubric.analysis.rows import ResultRow

GradingChange = Literal["rubric", "judge", "engine", "task_facts", "votes"]


@dataclass(frozen=True)
class SharedTranscripts:
    """Of `paired` episodes, `identical` have the same transcript on both sides.

    `changed` names what differs in their grading. `moved` counts those that the metric measures differently,
    and `regraded` those of them for which something is named.
    """

    paired: int
    identical: int
    moved: int
    regraded: int
    changed: list[GradingChange]
    same_run: bool
    """Most are identical. The rest may have been run again, or read differently by a new engine."""


def find_shared_transcripts(
    a: Sequence[ResultRow], b: Sequence[ResultRow], metric: Metric
) -> SharedTranscripts | None:
    """Return None if no transcript is on both sides, or if grading has no part in the metric."""
    if not metric.is_graded or {row.result.episode_hash for row in a}.isdisjoint(
        row.result.episode_hash for row in b
    ):
        return None
    pairs = pair_episodes(a, b).pairs
    identical = [pair for pair in pairs if pair.same_transcript]
    if not identical:
        return None
    is_same_run = 2 * len(identical) > len(pairs)
    changes = {pair: _grading_changes(pair, is_same_run) for pair in identical}
    moved = [pair for pair in identical if _has_moved(pair, metric)]
    found = set().union(*changes.values())
    changed = [change for change in get_args(GradingChange) if change in found]
    regraded = sum(bool(changes[pair]) for pair in moved)
    return SharedTranscripts(len(pairs), len(identical), len(moved), regraded, changed, is_same_run)


def _has_moved(pair: EpisodePair, metric: Metric) -> bool:
    old, new = metric.measure(pair.old), metric.measure(pair.new)
    return old is not None and new is not None and abs(new.value - old.value) > 1e-9


def _grading_changes(pair: EpisodePair, is_same_run: bool) -> set[GradingChange]:
    """Separate runs share some short replies by chance, so facts and votes count only in the same run."""
    old, new = pair.old, pair.new
    has_same_grader = not pair.differs_in("rubric_hash") and not pair.differs_in("judge_hash")
    changes: dict[GradingChange, bool] = {
        "rubric": pair.differs_in("rubric_hash") or old.result.partial != new.result.partial,
        "judge": pair.differs_in("judge_hash"),
        "engine": pair.differs_in("engine"),
        "task_facts": is_same_run and old.result.task != new.result.task,
        "votes": is_same_run and has_same_grader and _has_other_verdicts(old, new),
    }
    return {change for change, is_found in changes.items() if is_found}


def _has_other_verdicts(old: ResultRow, new: ResultRow) -> bool:
    """Whether a judged check has two verdicts. An error is none: the comparison's bounds allow for it."""
    before, after = (
        {(o.check, o.filled_name): o.credit for o in row.outcomes if o.judged and o.status != "error"}
        for row in (old, new)
    )
    return any(before[check] != after[check] for check in before.keys() & after.keys())
