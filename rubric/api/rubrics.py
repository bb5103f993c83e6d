"""`rubric.Rubric` and `rubric.load`."""

import logging
import os
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from rubric.api.judge import Judge, JudgeChoice
from rubric.evaluation import briefs
from rubric.evaluation.plugins import functions_with
from rubric.evaluation.rulebook import Rulebook, load_rulebook
from rubric.results.model import Result
from rubric.results.writing import encode_result
from rubric.scoring.grading import Grader, Grading
from rubric.support import jsontext
from rubric.support.concurrency import run_blocking
from rubric.support.errors import RubricError
from rubric.support.jsontext import JsonObject
from rubric.support.plugin_files import read_plugins
from rubric.transcripts.dumps import episode_from_dict
from rubric.transcripts.options import ReadOptions
from rubric.transcripts.read_warnings import ReadWarnings
from rubric.transcripts.reader import FileReader

if TYPE_CHECKING:
    pass

_Path = str | PathLike[str]
_log = logging.getLogger("rubric")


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


def _to_result(grading: Grading, judge: JudgeChoice) -> Result:
    # Through JSON, so that it equals the result that a results file would give.
    result = Result.model_validate(jsontext.loads(encode_result(grading.result())))
    if isinstance(judge, Judge) and judge._overrides:
        with judge._lock:
            judge._overrides.add(result)
    return result
