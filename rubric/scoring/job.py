"""The work that each process of a run does: reading a shard, and grading it into batches of results."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

from rubric.evaluation.plugins import functions_with
from rubric.evaluation.rulebook import Rulebook, load_rulebook
from rubric.judging.options import JudgeOptions
from rubric.judging.session import JudgeSession, open_judge
from rubric.language.program import Program
from rubric.model.episode import Episode, UnreadableRow
from rubric.results.writing import encode_result
from rubric.scoring.dead_paths import DeadPathFinder
from rubric.scoring.grading import Grader, Grading, PartlyGraded
from rubric.scoring.idle_checks import IdleCheckFinder
from rubric.scoring.tally import RunTally
from rubric.support.globs import matches_glob
from rubric.transcripts.dump_summary import DumpSummary
from rubric.transcripts.options import ReadOptions
from rubric.transcripts.read_warnings import ReadWarnings
from rubric.transcripts.shards import Shard, read_shard

_STREAMED_BATCH_SIZE = 100


@dataclass
class Batch:
    """What a worker sends back for some consecutive episodes."""

    # In input order: each result as its line of JSON, or its grading if that needs a live judge.
    results: list[bytes | Grading | PartlyGraded] = field(default_factory=list)
    # Of each episode, so that the main process can warn of duplicate ids.
    ids_and_sources: list[tuple[str, str]] = field(default_factory=list)
    idle_checks: IdleCheckFinder = field(default_factory=IdleCheckFinder)
    tally: RunTally = field(default_factory=RunTally)
    read_warnings: ReadWarnings = field(default_factory=ReadWarnings)
    # The last batch of a shard has the worker's summary so far, and the shard's size in bytes.
    dump_summary: DumpSummary | None = None
    bytes_read: int = 0


@dataclass(eq=False)
class Job:
    """What a worker needs. It is pickled without its caches: each worker compiles the program again.

    Attributes:
        program: The checked rubric files.
        reading: How to read the dumps. Its plugins also define the extra functions.
        replay: The judge's options, if its votes come from a file. Each worker opens that for itself.
        only: The globs of `--only`. One that matches no check's name selects episodes by id or task id.
        skip_failed: Whether to ask the judge nothing about an episode that has failed a required check.
        writes_results: If false, results are only counted: nothing is explained, and each line is empty.
    """

    program: Program
    reading: ReadOptions = field(default_factory=ReadOptions)
    replay: JudgeOptions | None = None
    only: tuple[str, ...] = ()
    skip_failed: bool = False
    writes_results: bool = True

    def __reduce__(self) -> tuple[type["Job"], tuple[object, ...]]:
        return Job, (
            self.program,
            self.reading,
            self.replay,
            self.only,
            self.skip_failed,
            self.writes_results,
        )

    @cached_property
    def rulebook(self) -> Rulebook:
        return Rulebook(self.program, functions_with(self.reading.plugins))

    @cached_property
    def grader(self) -> Grader:
        selected = [
            c for c in self.rulebook.checks if any(matches_glob(c.node.template, glob) for glob in self.only)
        ]
        return Grader(self.rulebook, selected or None, self.skip_failed, self.writes_results)

    @cached_property
    def dead_paths(self) -> DeadPathFinder:
        return DeadPathFinder(self.rulebook)

    @cached_property
    def replay_judge(self) -> JudgeSession | None:
        # Only a live judge has progress to report.
        return open_judge(self.replay, lambda _: None) if self.replay else None

    @cached_property
    def _episode_globs(self) -> list[str]:
        names = [check.node.template for check in self.rulebook.checks]
        return [glob for glob in self.only if not any(matches_glob(name, glob) for name in names)]

    def prepare(self) -> None:
        """Build now what each forked worker would otherwise build for itself."""
        _ = self.grader, self.dead_paths

    def episodes(self, shard: Shard, read_warnings: ReadWarnings) -> Iterator[Episode | UnreadableRow]:
        episodes = read_shard(shard, self.reading, read_warnings)
        return filter(self._is_selected, episodes) if self._episode_globs else episodes

    def _is_selected(self, episode: Episode | UnreadableRow) -> bool:
        if isinstance(episode, Episode):
            names = episode.record["id"], episode.record["task_id"]
        else:
            names = episode.id, episode.task_id
        return any(matches_glob(name, glob) for name in names for glob in self._episode_globs)

    def batches(self, shard: Shard, limit: int | None = None) -> Iterator[Batch]:
        """One batch for a portable shard; a stream of small ones for a shard that may be of any size."""
        read_warnings = ReadWarnings()
        episodes = islice(self.episodes(shard, read_warnings), limit)
        return self.batches_of(episodes, read_warnings, not shard.portable, shard.size)

    def batches_of(
        self,
        episodes: Iterable[Episode | UnreadableRow],
        read_warnings: ReadWarnings,
        is_streamed: bool = True,
        size: int = 0,
    ) -> Iterator[Batch]:
        """Grade episodes. The last batch has `read_warnings`, which reading them fills, and their `size`."""
        batch = Batch()
        for episode in episodes:
            self._grade(episode, batch)
            is_full = len(batch.results) >= _STREAMED_BATCH_SIZE or (
                batch.results and type(batch.results[-1]) is Grading
            )
            if is_full and is_streamed:
                yield batch
                batch = Batch()
        for warning in self.rulebook.compiler.warnings.values():
            read_warnings.add_unless_withdrawn(warning)
        batch.read_warnings, batch.dump_summary, batch.bytes_read = (
            read_warnings,
            self.dead_paths.summary,
            size,
        )
        yield batch

    def _grade(self, episode: Episode | UnreadableRow, batch: Batch) -> None:
        grading = self.grader.start(episode)
        if isinstance(episode, UnreadableRow):
            batch.ids_and_sources.append((episode.id, episode.source))
            batch.results.append(self.finish(grading, batch.tally, len(batch.results)))
            return
        if self.grader.partial and not grading.checks:
            return
        batch.ids_and_sources.append((episode.record["id"], episode.source))
        batch.idle_checks.add(episode)
        self.dead_paths.add(episode)
        if self.replay_judge:
            grading.recall(self.replay_judge)
        if grading.waiting:
            batch.results.append(grading)
        else:
            batch.results.append(self.finish(grading, batch.tally, len(batch.results)))

    def finish(self, grading: Grading, tally: RunTally, position: int) -> bytes:
        """Count a fully graded episode, and return its line of JSON."""
        tally.add(result := grading.result(), position)
        return encode_result(result) if self.writes_results else b""


def open_job(
    rubrics: Path,
    reading: ReadOptions,
    judging: JudgeOptions,
    only: tuple[str, ...] = (),
    skip_failed: bool = False,
    writes_results: bool = True,
) -> Job:
    """Load and check the rubrics. Their errors are raised before any other file is opened."""
    rulebook = load_rulebook(rubrics, functions_with(reading.plugins))
    replay = judging if judging.only_replays else None
    job = Job(rulebook.program, reading, replay, only, skip_failed, writes_results)
    job.rulebook = rulebook
    return job
