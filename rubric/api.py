"""The Python API. The public names are those that `rubric/__init__.py` exports."""

import logging
import os
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

from rubric.evaluation import briefs
from rubric.evaluation.plugins import functions_with
from rubric.evaluation.rulebook import Rulebook, load_rulebook
from rubric.judging.options import JudgeOptions
from rubric.judging.session import JudgeSession, open_judge
from rubric.results.model import Result
from rubric.results.writing import encode_result
from rubric.scoring.grading import Grader, Grading
from rubric.support import jsontext
from rubric.support.concurrency import run_blocking
from rubric.support.display import printable
from rubric.support.errors import RubricError
from rubric.support.jsontext import JsonObject
from rubric.support.plugin_files import read_plugins
from rubric.transcripts.dumps import episode_from_dict
from rubric.transcripts.options import ReadOptions
from rubric.transcripts.read_warnings import ReadWarnings
from rubric.transcripts.reader import FileReader

if TYPE_CHECKING:
    from rubric.analysis.calibration.override_use import OverrideUse

_Path = str | PathLike[str]
_log = logging.getLogger("rubric")


class Judge:
    """A judge with its cache and limits, which any number of calls, threads and event loops can share.

    Args:
        model: `"local"` for the embedded judge (the default), a litellm model, or the path of a profile.
        api_base: The address of the judge's server.
        votes: How many votes to ask for on each question; an odd number. Default: the profile's, else 3.
        concurrency: The most requests in flight at once. Default: the profile's, else 16.
        cache: The folder of the vote cache. Default: `$RUBRIC_CACHE`, else a per-user folder.
        record: A votes file to merge the votes into, on `close()` or at the end of a `with` block.
        replay: A votes file to take all votes from, so that no model is asked. If `record` is the same
            file, the votes that it lacks are cast and added.
        prune: Drop from `record` the questions that this judge was not asked, if it had no error.
        batch_out: Send nothing, and write the requests that are needed to this file on `close()`, in OpenAI's
            batch format. Checks that wait for them are in `error`, with the code `batch_pending`.
        batch_in: One or more files with the replies to such a batch, whose votes are cached and used.
        labels: A filled-in sheet from `rubric label`, whose labels override the judge's verdicts. Those that
            applied to nothing are logged as a warning on `close()`, or else when the judge is discarded.
        max_calls: The most requests to send, retries included.
        max_cost: The most US dollars to spend.
        requests_per_minute: The most requests to send in a minute. Default: the profile's, else no limit.
        tokens_per_minute: The most tokens to use in a minute. Default: the profile's, else no limit.
    """

    def __init__(
        self,
        model: _Path | None = None,
        *,
        api_base: str | None = None,
        votes: int | None = None,
        concurrency: int | None = None,
        cache: _Path | None = None,
        record: _Path | None = None,
        replay: _Path | None = None,
        prune: bool = False,
        batch_out: _Path | None = None,
        batch_in: _Path | Sequence[_Path] | None = None,
        labels: _Path | None = None,
        max_calls: int | None = None,
        max_cost: float | None = None,
        requests_per_minute: int | None = None,
        tokens_per_minute: int | None = None,
    ) -> None:
        replies = [batch_in] if isinstance(batch_in, str | PathLike) else batch_in or ()
        options = JudgeOptions(
            judge=None if model is None else str(model),
            api_base=api_base,
            votes=votes,
            concurrency=concurrency,
            cache=_as_path(cache),
            record=_as_path(record),
            replay=_as_path(replay),
            prune=prune,
            batch_out=_as_path(batch_out),
            batch_in=[Path(path) for path in replies],
            labels=_as_path(labels),
            max_calls=max_calls,
            max_cost=max_cost,
            requests_per_minute=requests_per_minute,
            tokens_per_minute=tokens_per_minute,
        )
        self._session = open_judge(options, _log.warning)
        self._session.recover_by_itself()
        self._lock = threading.Lock()
        self._active_calls = 0
        self._overrides = None
        if self._session.labels:
            from rubric.analysis.calibration.override_use import OverrideUse

            self._overrides = OverrideUse(self._session.labels)
        self._warn_of_labels = weakref.finalize(self, _warn_of_unused_labels, self._overrides)

    def close(self) -> None:
        """Write the `record` and `batch_out` files, cancel requests in flight and close the cache."""
        with self._session:
            self._session.save("unknown")
        self._warn_of_labels()
        if batch := self._session.usage().batch:
            # A caller who does not hear of a further file, or of a cap, would send too few requests.
            is_split = len(batch.files) > 1 or (batch.needed or 0) > batch.requests
            for line in batch.lines():
                _log.log(logging.WARNING if is_split else logging.INFO, line)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:
            self._warn_of_labels.detach()
            self._session.__exit__(failure)
        else:
            self.close()

    @contextmanager
    def _in_use(self) -> Iterator[JudgeSession]:
        """Use the session. If an outage stopped it and no other call is using it, it tries again."""
        with self._lock:
            if not self._active_calls:
                self._session.resume()
            self._active_calls += 1
        try:
            yield self._session
        finally:
            with self._lock:
                self._active_calls -= 1
                if not self._active_calls and self._session.stopped:
                    _log.warning(self._session.stopped)


def _warn_of_unused_labels(overrides: "OverrideUse | None") -> None:
    for warning in overrides.warnings() if overrides else []:
        _log.warning(printable(warning))


JudgeChoice = Judge | _Path | None


class Rubric:
    """The compiled rubrics of a file or a folder. Make one with `rubric.load`."""

    def __init__(
        self, rulebook: Rulebook, reading: ReadOptions | None = None, skip_failed: bool = False
    ) -> None:
        self._rulebook = rulebook
        self._reading = reading or ReadOptions()
        self._grader = Grader(rulebook, skip_failed=skip_failed)
        self._judges: dict[str | None, Judge] = {}

    def score(self, episode: JsonObject, judge: JudgeChoice = None) -> Result:
        """Grade one episode. An unusable episode or a fault of the judge gives an `error` result.

        Args:
            episode: A native episode, or one row of another format, such as tau-bench.
            judge: A `Judge`, or what its `model` takes. Default: the embedded judge.
        """
        grading = self._start(episode)
        if grading.waiting:
            with self._judge(judge)._in_use() as session:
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
        grading = self._start(episode)
        if grading.waiting:
            with self._judge(judge)._in_use() as session:
                await grading.consult(session)
        return _to_result(grading, judge)

    def brief(self, task_id: str, task: JsonObject | None = None, meta: JsonObject | None = None) -> str:
        """Return the `goal` texts of the task's visible checks, one a line, for the agent's prompt.

        Args:
            task_id: Selects the rubrics, through their globs.
            task: The task's facts, which rubrics read as `task.NAME`.
            meta: The run's settings, which rubrics read as `meta.NAME`.
        """
        return briefs.brief(self._rulebook, task_id, task, meta)

    def _start(self, episode: JsonObject) -> Grading:
        if not isinstance(episode, dict):
            hint = 'a list of messages goes in `{"messages": […]}`'
            raise RubricError(f"an episode is a dict, not `{type(episode).__name__}`", hint)
        return self._grader.start(episode_from_dict(jsontext.plain(episode), options=self._reading))

    def _judge(self, choice: JudgeChoice) -> Judge:
        if isinstance(choice, Judge):
            return choice
        if not isinstance(choice, str | PathLike | None):
            hint = "give a `rubric.Judge`, a model's name or the path of a profile"
            raise RubricError(f"`judge` cannot be `{type(choice).__name__}`", hint)
        name = None if choice is None else str(choice)
        return self._judges.get(name) or self._judges.setdefault(name, Judge(name))


def load(
    path: _Path,
    plugins: _Path | Sequence[_Path] = (),
    *,
    failed_when: str | None = None,
    skip_failed: bool = False,
) -> Rubric:
    """Compile rubrics once, to score any number of episodes.

    Args:
        path: A `.rubric` file, or a folder of them.
        plugins: Python files with `@rubric.condition` or `@rubric.reader` functions. They are run.
        failed_when: A regular expression. Where an episode does not say whether a call failed, it did if
            this is found in the text of its result.
        skip_failed: Ask the judge nothing about an episode that has failed a required check. The checks that
            this leaves undecided are marked `skipped`, and earn nothing.

    Raises:
        RubricError: A file cannot be read, or has mistakes. The message lists them all.
    """
    if isinstance(path, str) and "{" in path and '"' in path and not os.path.exists(path):  # noqa: PTH110
        raise RubricError("`load` takes a path, not a rubric's text", "save the text as a `.rubric` file")
    if isinstance(plugins, str | PathLike):
        plugins = [plugins]
    reading = ReadOptions(failed_when=failed_when, plugins=read_plugins(plugins))
    rulebook = load_rulebook(Path(path), functions_with(reading.plugins))
    FileReader(None, reading, ReadWarnings())  # validates the options
    for warning in rulebook.program.mistakes:
        _log.warning(warning)
    return Rubric(rulebook, reading, skip_failed)


def _as_path(path: _Path | None) -> Path | None:
    return None if path is None else Path(path)


def _to_result(grading: Grading, judge: JudgeChoice) -> Result:
    # Through JSON, so that it equals the result that a results file would give.
    result = Result.model_validate(jsontext.loads(encode_result(grading.result())))
    if isinstance(judge, Judge) and judge._overrides:
        with judge._lock:
            judge._overrides.add(result)
    return result
