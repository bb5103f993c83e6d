"""Finds the examples in rubrics and runs them."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from rubric.authoring.selftest.verification import unmet_expectations
from rubric.evaluation.briefs import blank_episode
from rubric.evaluation.frame import Frame
from rubric.evaluation.rulebook import Rulebook
from rubric.language import syntax as ast
from rubric.language.mistakes import InvalidRubric, Mistake
from rubric.model.episode import Episode, UnreadableRow
from rubric.model.judgement import JudgeProtocol
from rubric.model.result import ResultRecord
from rubric.model.unknown import Unknown
from rubric.scoring.grading import Grader, Grading
from rubric.support.concurrency import run_blocking
from rubric.support.errors import RubricError, suggest
from rubric.support.jsontext import JsonObject
from rubric.transcripts.dumps import episode_from_dict, read_dumps
from rubric.transcripts.options import ReadOptions
from rubric.transcripts.read_warnings import ReadWarnings
from rubric.transcripts.tasks import TaskJoin

_MAX_DUMPS_KEPT = 4


@dataclass(frozen=True, eq=False)
class RubricExample:
    """An `example` statement, with the rubric and the file that it is in."""

    rulebook: Rulebook
    file: ast.File
    rubric: ast.RubricBlock
    node: ast.Example

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def at(self) -> str:
        return self.node.span.at


@dataclass(frozen=True, eq=False)
class ExampleCase:
    """One episode of an example, and the grader for the rubrics that apply to it."""

    example: RubricExample
    episode: Episode | UnreadableRow
    grader: Grader


@dataclass(eq=False)
class GradedCase:
    case: ExampleCase
    grading: Grading
    result: ResultRecord


@dataclass(eq=False)
class ExampleOutcome:
    """`failures` has a message for each expectation that was not met."""

    example: RubricExample
    graded: list[GradedCase]
    failures: list[str]

    @property
    def passed(self) -> bool:
        return not self.failures


class _Dump(NamedTuple):
    episodes: list[Episode | UnreadableRow]
    by_id: dict[str, list[Episode | UnreadableRow]]


def list_examples(rulebook: Rulebook) -> list[RubricExample]:
    return [
        RubricExample(rulebook, file, rubric, node)
        for file in rulebook.program.files
        for rubric in file.statements
        if isinstance(rubric, ast.RubricBlock)
        for node in rubric.body
        if isinstance(node, ast.Example)
    ]


def run_example(
    example: RubricExample, judge: JudgeProtocol, reading: ReadOptions | None = None
) -> ExampleOutcome:
    """Run one example. Raises `RubricError` if it cannot be loaded."""
    return run_cases(load_cases([example], reading or ReadOptions(), ReadWarnings()), judge)[0]


def run_cases(examples: Sequence[list[ExampleCase]], judge: JudgeProtocol) -> list[ExampleOutcome]:
    """Run examples concurrently. Each is given as its list of cases."""
    gradings = {case: case.grader.start(case.episode) for cases in examples for case in cases}
    resolve_questions(list(gradings.values()), judge)
    outcomes = []
    for cases in examples:
        graded = [GradedCase(case, gradings[case], gradings[case].result()) for case in cases]
        example = cases[0].example
        failures = [
            text for one in graded for text in unmet_expectations(example.rubric, example.node, one.result)
        ]
        outcomes.append(ExampleOutcome(example, graded, failures))
    return outcomes


def resolve_questions(gradings: Sequence[Grading], judge: JudgeProtocol) -> None:
    """Get the judge's answers to all the gradings' questions, and block until they have arrived."""

    async def consult(waiting: list[Grading]) -> None:
        await asyncio.gather(*(grading.consult(judge) for grading in waiting))

    for grading in gradings:
        grading.recall(judge)
    if waiting := [grading for grading in gradings if grading.waiting]:
        run_blocking(consult(waiting))


def load_cases(
    examples: Sequence[RubricExample], reading: ReadOptions, read_warnings: ReadWarnings
) -> list[list[ExampleCase]]:
    """The cases of each example."""

    # Many examples may each pick an episode from one dump.
    @lru_cache(maxsize=_MAX_DUMPS_KEPT)
    def read_dump(path: Path) -> _Dump:
        # Absolute, so that a file named `-` is not taken for standard input.
        location = str(path.absolute() if str(path) == "-" else path)
        dump = _Dump(list(read_dumps([location], reading, read_warnings)), {})
        for each in dump.episodes:
            dump.by_id.setdefault(each.record["id"] if isinstance(each, Episode) else each.id, []).append(
                each
            )
        return dump

    return [_cases_of(example, reading, read_warnings, read_dump) for example in examples]


def _cases_of(
    example: RubricExample,
    reading: ReadOptions,
    read_warnings: ReadWarnings,
    read_dump: Callable[[Path], _Dump],
) -> list[ExampleCase]:
    """One case for an inline episode, or one for each selected episode of a dump."""
    try:
        source = _episode_source(example)
        if isinstance(source, dict):
            episodes, with_file = (
                [_inline_episode(example, source, reading, read_warnings)],
                "task_id" in source,
            )
        else:
            episodes, with_file = _dump_episodes(example, source, read_dump(source)), True
    except RubricError as error:
        raise InvalidRubric([Mistake(error.message, example.node.episode.span, error.help)]) from None
    grader = _grader(example, with_file, episodes)
    return [ExampleCase(example, episode, grader) for episode in episodes]


def dump_of(example: RubricExample) -> Path | None:
    """The dump that the example reads. None if its episode is inline."""
    source = _episode_source(example)
    return None if isinstance(source, dict) else source


def _episode_source(example: RubricExample) -> JsonObject | Path:
    rulebook = example.rulebook
    value = rulebook.compiler.data(example.node.episode)(Frame(blank_episode("example")))
    if isinstance(value, str):
        return (example.file.source.path or Path("rubric")).parent / value
    if not isinstance(value, dict):
        reason = value.reason if isinstance(value, Unknown) else "it is neither a map nor a path"
        raise RubricError(f"this is not an episode: {reason}")
    if example.node.episode_id is not None:
        raise RubricError("`id` selects an episode from a dump, but this one is inline", "remove `id`")
    return value


def _inline_episode(
    example: RubricExample, row: JsonObject, reading: ReadOptions, read_warnings: ReadWarnings
) -> Episode | UnreadableRow:
    # A glob matches a task id that is the glob itself.
    task_id = next(iter(example.rubric.globs), example.name)
    episode = episode_from_dict(
        {"id": example.name, "task_id": task_id, "model": "example"} | row, example.at, reading
    )
    if isinstance(episode, UnreadableRow):
        raise RubricError(f"this episode cannot be read: {episode.reason}", "write it in the native format")
    if reading.tasks and "task_id" in row:
        TaskJoin(reading.tasks, read_warnings).join(episode.record)
    return episode


def _dump_episodes(example: RubricExample, path: Path, dump: _Dump) -> list[Episode | UnreadableRow]:
    episodes = dump.episodes
    if (wanted := example.node.episode_id) is not None:
        if wanted not in dump.by_id:
            raise RubricError(f"`{path}` has no episode `{wanted}`", suggest(wanted, dump.by_id))
        episodes = dump.by_id[wanted]
    if not episodes:
        raise RubricError(f"`{path}` contains no episodes")
    for episode in episodes:
        if isinstance(episode, UnreadableRow):
            raise RubricError(f"{episode.source} cannot be read: {episode.reason}")
    return episodes


def _grader(example: RubricExample, with_file: bool, episodes: list[Episode | UnreadableRow]) -> Grader:
    """Grades with the example's own rubric and, if `with_file`, those of its file and that file's imports.

    Other files are left out, so that a file's examples have the same outcome alone and in a folder.
    """
    files, waiting = set(), [example.file] if with_file else []
    while waiting:
        files.add(file := waiting.pop())
        waiting += [other for other in file.imports.values() if other not in files]
    sources, identity = {file.source for file in files}, (example.rubric.name, example.rubric.globs)
    rulebook = example.rulebook
    task_ids = dict.fromkeys(each.record["task_id"] for each in episodes if isinstance(each, Episode))
    rubrics = dict.fromkeys(rubric for task_id in task_ids for rubric in rulebook.rubrics_for(task_id))
    chosen = (each for each in rubrics if each.span.source in sources or (each.name, each.globs) == identity)
    grader = Grader(rulebook, [check for rubric in chosen for check in rulebook.checks_of[rubric]])
    grader.partial = False
    return grader
