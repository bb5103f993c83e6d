"""Explains how two sets of results differ, episode by episode.

`rubric diff --json` prints `dataclasses.asdict` of a `Diff`, so every field but `for_display` is public.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from rubric.analysis.diff_causes import ChangeCause, RegradedEpisode, in_order
from rubric.analysis.diff_checks import (
    CheckKey,
    CheckPair,
    CheckStatus,
    GradedCheck,
    graded_checks,
    pair_checks,
)
from rubric.analysis.diff_edits import CheckDiff, EditTally, FactDiff, ThresholdDiff
from rubric.analysis.episode_pairing import PairedBy, pair_episodes
from rubric.analysis.loading import load_rows
from rubric.analysis.rows import ResultRow, count_episodes, count_flagged
from rubric.analysis.setting_differences import SettingDifference, find_setting_differences
from rubric.model.result import ResultRecord, Status
from rubric.results.outcomes import Outcome, OutcomeCounts
from rubric.results.reading import ResultsSource

_SCORE_TOLERANCE = 1e-9
_LONG_ID = 24
_SHORT_ID_LENGTHS = (8, 12)


@dataclass(frozen=True)
class DiffSide:
    """All the results of one side, paired or not. `partial` counts those that were scored with `--only`."""

    label: str
    episodes: int
    outcomes: OutcomeCounts
    partial: int
    pass_rate: float
    mean_score: float
    rubric_hashes: list[str]
    judge_hashes: list[str]
    engines: list[str]


@dataclass(frozen=True)
class MovedCheck:
    """A check through which an episode changed. Its status is None on a side that has no record of it.

    `reason` is why it does not pass now or, if it does, why it did not before.
    """

    rubric: str
    name: str
    old_status: CheckStatus | None
    new_status: CheckStatus | None
    causes: list[ChangeCause]
    reason: str


@dataclass(frozen=True)
class EpisodeDisplay:
    """What sentences and tables show of a changed episode. `rubric explain` accepts the shortened ids."""

    id: str
    old_id: str
    changes: list[ChangeCause]
    """The causes, and whatever else differs beside a check that was added or removed."""
    checks: list[CheckKey]
    """The key of each moved check."""


@dataclass(frozen=True)
class ChangedEpisode:
    """An episode whose status or score changed, named as in the new results."""

    id: str
    task_id: str
    model: str
    trial: int
    old_id: str
    paired_by: PairedBy
    old_status: Status
    new_status: Status
    old_outcome: Outcome
    new_outcome: Outcome
    old_score: float
    new_score: float
    checks: list[MovedCheck]
    causes: list[ChangeCause]
    for_display: EpisodeDisplay


@dataclass(frozen=True)
class UnpairedEpisode:
    id: str
    task_id: str
    model: str
    trial: int
    status: Status
    outcome: Outcome


@dataclass(frozen=True)
class TranscriptCounts:
    """The paired episodes, by whether the agent said and did the same."""

    same: int
    changed: int
    not_recorded: int


@dataclass(frozen=True)
class Diff:
    """What changed between two sets of results, and which episodes it moved."""

    old: DiffSide
    new: DiffSide
    paired: int
    paired_by: dict[PairedBy, int]
    models: dict[str, str]
    """The models that were paired with one of another name."""
    transcripts: TranscriptCounts
    checks: list[CheckDiff]
    thresholds: list[ThresholdDiff]
    task_facts: list[FactDiff]
    drift: list[SettingDifference]
    flipped: list[ChangedEpisode]
    score_changes: list[ChangedEpisode]
    """The episodes whose score moved while their status did not."""
    only_old: list[UnpairedEpisode]
    only_new: list[UnpairedEpisode]


class _Results:
    """One side's rows, each with its checks."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.checks: dict[ResultRow, tuple[GradedCheck, ...]] = {}
        self._distinct: dict[GradedCheck, GradedCheck] = {}

    def add(self, row: ResultRow, result: ResultRecord) -> None:
        self.checks[row] = tuple(self._distinct.setdefault(check, check) for check in graded_checks(result))

    def check_keys(self) -> set[CheckKey]:
        return {check.key for check in self._distinct}

    def short_id(self, full: str) -> str:
        """The start of a long id, such as a UUID, if that is enough to tell all the ids apart."""
        start = full[: self._id_length]
        return start if len(full) > _LONG_ID and re.fullmatch(r"\w[\w-]*", start, re.ASCII) else full

    @cached_property
    def _id_length(self) -> int | None:
        ids = {row.result.id for row in self.checks}
        return next((n for n in _SHORT_ID_LENGTHS if len({each[:n] for each in ids}) == len(ids)), None)


def diff_files(old: ResultsSource, new: ResultsSource) -> Diff:
    """Pair the episodes of two files, folders or results in memory, and find what changed."""
    before, after = _Results(str(old)), _Results(str(new))
    load_rows([old], before.add)
    load_rows([new], after.add)
    pairing = pair_episodes(list(before.checks), list(after.checks))
    one_sided = before.check_keys() ^ after.check_keys()
    tally, flipped, score_changes = EditTally(), [], []
    for pair in pairing.pairs:
        episode = RegradedEpisode(
            pair, pair_checks(before.checks[pair.old], after.checks[pair.new], one_sided), one_sided
        )
        through: list[CheckPair] = []
        if pair.old.result.status != pair.new.result.status:
            through, causes = episode.explain_flip()
            flipped.append(_changed_episode(episode, through, causes, before, after))
        elif abs(pair.new.result.score - pair.old.result.score) > _SCORE_TOLERANCE:
            score_changes.append(_changed_episode(episode, *episode.explain_score(), before, after))
        tally.add(episode, through)
    transcripts = Counter(pair.same_transcript for pair in pairing.pairs)
    paired_rows = {"old": [p.old for p in pairing.pairs], "new": [p.new for p in pairing.pairs]}
    return Diff(
        old=_side(before.label, list(before.checks)),
        new=_side(after.label, list(after.checks)),
        paired=len(pairing.pairs),
        paired_by=dict(Counter(pair.paired_by for pair in pairing.pairs)),
        models=pairing.models,
        transcripts=TranscriptCounts(transcripts[True], transcripts[False], transcripts[None]),
        checks=tally.checks(),
        thresholds=tally.thresholds(),
        task_facts=tally.task_facts(),
        drift=find_setting_differences(paired_rows, ["judge_hash"]),
        flipped=flipped,
        score_changes=score_changes,
        only_old=list(map(_unpaired_episode, pairing.only_old)),
        only_new=list(map(_unpaired_episode, pairing.only_new)),
    )


def _side(label: str, rows: Sequence[ResultRow]) -> DiffSide:
    results = [row.result for row in rows]
    outcomes = count_episodes(rows)
    return DiffSide(
        label=label,
        episodes=len(rows),
        outcomes=outcomes,
        partial=count_flagged(rows, "partial"),
        pass_rate=outcomes.passed / len(rows),
        mean_score=math.fsum(result.score for result in results) / len(rows),
        rubric_hashes=sorted({result.rubric_hash for result in results if result.rubric_hash}),
        judge_hashes=sorted({result.judge_hash for result in results if result.judge_hash}),
        engines=sorted({result.engine for result in results}),
    )


def _changed_episode(
    episode: RegradedEpisode,
    checks: list[CheckPair],
    causes: list[ChangeCause],
    before: _Results,
    after: _Results,
) -> ChangedEpisode:
    old, new = episode.pair.old.result, episode.pair.new.result
    return ChangedEpisode(
        id=new.id,
        task_id=new.task_id,
        model=new.model,
        trial=new.trial,
        old_id=old.id,
        paired_by=episode.pair.paired_by,
        old_status=old.status,
        new_status=new.status,
        old_outcome=episode.pair.old.outcome,
        new_outcome=episode.pair.new.outcome,
        old_score=old.score,
        new_score=new.score,
        checks=[_moved_check(check, episode.causes(check)) for check in checks],
        causes=causes,
        for_display=EpisodeDisplay(
            id=after.short_id(new.id),
            old_id=before.short_id(old.id),
            changes=in_order([*causes, *episode.changes_beside(checks)]),
            checks=[check.latest.key for check in checks],
        ),
    )


def _moved_check(check: CheckPair, causes: list[ChangeCause]) -> MovedCheck:
    old, new = (each.status if each else None for each in check)
    reason = check.latest.reason or (check.old.reason if check.old else "")
    return MovedCheck(check.latest.key[0], check.latest.name, old, new, causes, reason)


def _unpaired_episode(row: ResultRow) -> UnpairedEpisode:
    result = row.result
    return UnpairedEpisode(result.id, result.task_id, result.model, result.trial, result.status, row.outcome)
