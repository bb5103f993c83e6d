"""`rubric.Rubric`, `rubric.load` and `rubric.loads`."""

import os
from collections.abc import Iterable, Iterator, Sized
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from rubric.api.arguments import AnyPath, PluginChoices, as_path, as_plugins, log, log_warnings
from rubric.api.episodes import RowConverter, require_episodes
from rubric.api.judge import Judge, JudgeChoice
from rubric.api.judge_pool import JudgePool
from rubric.api.progress import episode_progress
from rubric.api.results import Results
from rubric.evaluation import briefs
from rubric.evaluation.plugins import functions_with
from rubric.evaluation.rulebook import Rulebook, load_rulebook
from rubric.inputs.text import decode_text
from rubric.judging.replay import ReplayJudge
from rubric.judging.session import JudgeSession
from rubric.language import limits
from rubric.language.loader import ReadFile, read_rubric
from rubric.language.program import Program
from rubric.model.episode import Episode, UnreadableRow
from rubric.model.result import ResultRecord
from rubric.results.model import Result
from rubric.results.reading import decode_result
from rubric.results.writing import encode_result
from rubric.scoring.grading import Grader, Grading
from rubric.scoring.job import Batch, Job
from rubric.scoring.run import Run
from rubric.scoring.run_summary_text import fault_lines
from rubric.support.concurrency import map_concurrently, run_blocking
from rubric.support.display import one_line, plural
from rubric.support.errors import RubricError
from rubric.support.jsontext import JsonObject
from rubric.transcripts.options import ReadOptions
from rubric.transcripts.read_warnings import ReadWarnings
from rubric.transcripts.reader import FileReader

_TEXT_PATH = Path("<string>")


class _OpenRun(NamedTuple):
    run: Run
    batches: Iterator[Batch]
    session: JudgeSession
    lines: list[bytes]


class Rubric:
    """The compiled rubrics of a file, a folder or a text. Make one with `rubric.load` or `rubric.loads`.

    It can be pickled with its plugins, and so sent to another process.
    """

    def __init__(
        self, rulebook: Rulebook, reading: ReadOptions | None = None, skip_failed: bool = False
    ) -> None:
        self._rulebook = rulebook
        self._reading = reading or ReadOptions()
        self._grader = Grader(rulebook, skip_failed=skip_failed)
        self._judges = JudgePool()

    def __reduce__(self) -> tuple[object, ...]:
        return _unpickle, (self._rulebook.program, self._reading, self._grader.skip_failed)

    def __repr__(self) -> str:
        names = ", ".join(f'"{rubric.name}"' for rubric in self._rulebook.program.rubrics)
        return f"<Rubric {one_line(names)} with {plural(len(self._rulebook.checks), 'check')}>"

    def score(self, episode: JsonObject, judge: JudgeChoice = None) -> Result:
        """Grade one episode. An unusable episode or a failure of the judge gives an `error` result.

        Args:
            episode: A native episode, or one row of another format, such as tau-bench.
            judge: A `Judge`, or what its `model` takes. Default: the embedded judge.
        """
        grading = self._grader.start(self._convert(episode))
        if grading.waiting:
            with self._judges.session(judge) as session:
                grading.recall(session)
                if grading.waiting:
                    run_blocking(grading.consult(session))
        return _to_result(grading, judge)

    async def ascore(self, episode: JsonObject, judge: JudgeChoice = None) -> Result:
        """Grade one episode from async code. Concurrent calls share the judge's concurrency limit.

        Args:
            episode: A native episode, or one row of another format, such as tau-bench.
            judge: A `Judge`, or what its `model` takes. Default: the embedded judge.
        """
        return await self._ascore(self._convert(episode), judge)

    def score_many(
        self, episodes: Iterable[JsonObject], judge: JudgeChoice = None, *, progress: bool | None = None
    ) -> Results:
        """Grade episodes as `rubric score` does, judging many at once. Each gets a result, in order.

        It works inside a running event loop too. After an interrupt, the judge keeps the votes so far.

        Args:
            episodes: Episodes from `rubric.read`, or any iterable of the dicts that `score` takes.
            judge: A `Judge`, or what its `model` takes. Default: the embedded judge.
            progress: Whether to show a progress bar. Default: in a terminal or a notebook.
        """
        with self._open_run(episodes, judge, progress) as (run, batches, session, lines):
            run.score(batches, session, lines.append)
        return Results._from_lines(lines)

    async def ascore_many(
        self, episodes: Iterable[JsonObject], judge: JudgeChoice = None, *, progress: bool | None = None
    ) -> Results:
        """The same as `score_many`, from async code."""
        with self._open_run(episodes, judge, progress) as (run, batches, session, lines):
            await run.ascore(batches, session, lines.append)
        return Results._from_lines(lines)

    def brief(self, task_id: str, task: JsonObject | None = None, meta: JsonObject | None = None) -> str:
        """Return the `goal` texts of the task's visible checks, one a line, for the agent's prompt.

        Args:
            task_id: Selects the rubrics, through their globs.
            task: The task's facts, which rubrics read as `task.NAME`.
            meta: The run's settings, which rubrics read as `meta.NAME`.
        """
        return briefs.brief(self._rulebook, task_id, task, meta)

    @cached_property
    def _reward_grader(self) -> Grader:
        return Grader(self._rulebook, skip_failed=self._grader.skip_failed, explains=False)

    def _score_unexplained(
        self, episodes: Iterable[Episode | UnreadableRow], judge: JudgeChoice
    ) -> list[ResultRecord]:
        """For rewards, which need only statuses, scores and errors. The episodes are judged concurrently."""
        gradings = list(map(self._reward_grader.start, episodes))
        if waiting := [grading for grading in gradings if grading.waiting]:
            with self._judges.session(judge) as session:
                run_blocking(map_concurrently(lambda each: each.consult(session), waiting, len(waiting)))
        results = [grading.result() for grading in gradings]
        if isinstance(judge, Judge):
            judge._note_results(results)
        return results

    async def _ascore(self, episode: Episode | UnreadableRow, judge: JudgeChoice) -> Result:
        grading = self._grader.start(episode)
        if grading.waiting:
            with self._judges.session(judge) as session:
                await grading.consult(session)
        return _to_result(grading, judge)

    def _convert(self, row: JsonObject) -> Episode | UnreadableRow:
        return RowConverter(self._reading).convert(row)

    @contextmanager
    def _open_run(
        self, episodes: Iterable[JsonObject], choice: JudgeChoice, progress: bool | None
    ) -> Iterator[_OpenRun]:
        require_episodes(episodes)
        # A job of its own, since it collects the warnings about this run's episodes.
        job = Job(self._rulebook.program, self._reading, skip_failed=self._grader.skip_failed)
        lines: list[bytes] = []
        with ExitStack() as stack:
            session = JudgeSession(ReplayJudge())
            if job.grader.needs_judge:
                session = stack.enter_context(self._judges.session(choice, is_run=True))
                job.replay_judge = session if session.replaying else None
            total = len(episodes) if isinstance(episodes, Sized) else None
            run = Run(job, ReadWarnings(), stack.enter_context(episode_progress(total, progress)))
            read_warnings = ReadWarnings()
            converted = RowConverter(self._reading, read_warnings).convert_all(episodes)
            yield _OpenRun(run, job.batches_of(converted, read_warnings), session, lines)
        if isinstance(choice, Judge):
            choice._note_results(map(decode_result, lines))
        for line in session.usage().lines():
            log.info(line)
        log_warnings(run.warnings() + fault_lines(run.tally.summary()))


def _unpickle(program: Program, reading: ReadOptions, skip_failed: bool) -> Rubric:
    return Rubric(Rulebook(program, functions_with(reading.plugins)), reading, skip_failed)


def load(
    path: AnyPath,
    plugins: PluginChoices = (),
    *,
    failed_when: str | None = None,
    skip_failed: bool = False,
) -> Rubric:
    """Compile rubrics once, to score any number of episodes.

    Args:
        path: A `.rubric` file, or a folder of them.
        plugins: Functions that rubrics can call by name, or a dict of names and functions; and Python files
            with `@rubric.condition` or `@rubric.reader` functions, which are run.
        failed_when: A regular expression. If an episode does not say whether a call failed, the call counts
            as failed when this is found in its result.
        skip_failed: Ask the judge nothing about an episode that has failed a required check. The checks that
            this leaves undecided are marked `skipped`, and earn nothing.

    Raises:
        RubricError: A file cannot be read, or has errors. The message lists them all.
    """
    if isinstance(path, str) and "{" in path and '"' in path and not os.path.exists(path):  # noqa: PTH110
        raise RubricError("`load` takes a path, not a rubric's text", "`rubric.loads` takes the text")
    return _load(as_path(path), read_rubric, plugins, failed_when, skip_failed)


def loads(
    text: str, plugins: PluginChoices = (), *, failed_when: str | None = None, skip_failed: bool = False
) -> Rubric:
    """Compile the text of a rubric file. Its imports are relative to the current folder.

    The other arguments are those of `load`.
    """
    if not isinstance(text, str) or (text.endswith(".rubric") and "\n" not in text):
        raise RubricError("`loads` takes a rubric's text", "`rubric.load` takes a path")
    data = text.encode(errors="backslashreplace")
    if len(data) > limits.FILE_BYTES:
        raise RubricError(f"the rubric's text is over the limit of {limits.FILE_BYTES:,} bytes")

    def read(path: Path) -> str:
        return decode_text(data, str(path)) if path == _TEXT_PATH else read_rubric(path)

    return _load(_TEXT_PATH, read, plugins, failed_when, skip_failed)


def _load(
    path: Path, read: ReadFile, plugins: PluginChoices, failed_when: str | None, skip_failed: bool
) -> Rubric:
    reading = ReadOptions(failed_when=failed_when, plugins=as_plugins(plugins, "condition"))
    rulebook = load_rulebook(path, functions_with(reading.plugins), read)
    FileReader(None, reading, ReadWarnings())  # validates the options
    for warning in rulebook.program.mistakes:
        log.warning(warning)
    return Rubric(rulebook, reading, skip_failed)


def _to_result(grading: Grading, judge: JudgeChoice) -> Result:
    # Through JSON, so that it equals the result that a results file would give.
    result = decode_result(encode_result(grading.result()))
    if isinstance(judge, Judge):
        judge._note_results([result])
    return result
