"""Finds the trials in Harbor's job folders. A trial's folder is one episode, whatever files it has."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from rubric.inputs.locations import file_name, files_under, is_url, names_in, open_bytes, size_of
from rubric.inputs.streams import as_stream, chunks_of, peek
from rubric.inputs.values import read_file_values
from rubric.support.errors import RubricError
from rubric.support.jsontext import JsonObject
from rubric.transcripts.fields import as_list, as_map, as_text, dig
from rubric.transcripts.formats.harbor import agent_of, is_trial_result, model_of
from rubric.transcripts.read_warnings import ReadWarnings

RESULT, CONFIG = "result.json", "config.json"
AGENT_LOG = re.compile(r"(?:steps/(?P<step>[^/]+)/)?agent/(?P<path>.+\.(?:jsonl?|txt|log)(?:\.gz|\.zst)?)")
_JOB_FILES = (RESULT, CONFIG, "lock.json", "job.log")
# In the order in which they are preferred as an episode's `source`.
_TRIAL_FILES = (RESULT, CONFIG, "lock.json", "exception.txt", "trial.log")
_TRIAL_OUTPUT = re.compile(
    "(agent|user-agent|verifier|artifacts|steps)/.*|" + "|".join(map(re.escape, _TRIAL_FILES)), re.DOTALL
)
_TRIAL_NAME = re.compile(r".+__[A-Za-z0-9]{7}")
_MAX_MISSING_TRIALS = 100_000


class Trial(NamedTuple):
    """A trial's folder.

    Attributes:
        folder: Where it is.
        number: Counts the job's trials of one task, agent and model, in the order in which they started.
        task: The task's name.
        files: Its result, its configuration and the agent's logs. Without a folder, the job's result.
        planned: What is known of the configuration of a trial that has no folder.
        others: The job's further trials that have no folder, in the first of them.
    """

    folder: str
    number: int
    task: str
    files: tuple[str, ...]
    planned: JsonObject | None = None
    others: tuple["Trial", ...] = ()


class _Summary(NamedTuple):
    """What identifies a trial within its job. `task` is blank if the trial has no result."""

    started: str
    name: str
    task: str
    task_config: str
    task_folder: str
    agent_and_model: str


class TrialFinder:
    """Finds trials, and looks at each one's result only once."""

    def __init__(self, read_warnings: ReadWarnings) -> None:
        self._read_warnings = read_warnings
        self._summaries: dict[str, _Summary | None] = {}
        self._siblings: dict[str, dict[str, list[str]]] = {}
        self._numbered: dict[str, tuple[int, str]] = {}

    def in_folder(self, dump: str, locations: list[str]) -> dict[str, Trial | None]:
        """Return each trial under the file that represents it, and each file that is outside any job."""
        root = dump.rstrip("/")
        folders = self._trial_folders(locations)
        files: dict[str, list[str]] = {}
        others = []
        for location in locations:
            if owner := next((each for each in _folders_above(location, root) if each in folders), None):
                files.setdefault(owner, []).append(location)
                if not _TRIAL_OUTPUT.fullmatch(location, len(owner) + 1):
                    self._read_warnings.add(
                        f"skipped a file that Harbor did not write, in a trial's folder in `{dump}`"
                    )
            else:
                others.append(location)
        jobs: dict[str, list[str]] = {}
        for folder in files.keys() - {root}:
            jobs.setdefault(_parent(folder), []).append(folder)
        trials = {_main_file(folder, own): self._trial(folder, own) for folder, own in files.items()}
        found: dict[str, Trial | None] = dict(trials)
        for location in others:
            own = jobs.get(_parent(location), [])
            if not _is_job_file(location, bool(own)):
                found[location] = None
            elif missing := self._missing_trials(location, own):
                found[location] = missing[0]._replace(others=tuple(missing[1:]))
        return found

    def at(self, location: str) -> Trial | None:
        """Return the trial that a file represents, if any. Raises `RubricError` for a job's result."""
        if file_name(location) not in _TRIAL_FILES or size_of(location) is None:
            return None
        job = _read_if_it_has(location, b"n_total_trials")
        if "n_total_trials" in job and not job.get("trial_results"):
            raise RubricError(
                f"`{location}` is only the summary of a Harbor job", "pass the job's folder instead"
            )
        folder = _parent(location)
        own = [f"{folder}/{name}" for name in names_in(folder) if file_name(name) in _TRIAL_FILES]
        if folder not in self._trial_folders(own) or file_name(_main_file(folder, own)) != file_name(
            location
        ):
            return None
        logs = [each for name in ("agent", "steps") for each in files_under(f"{folder}/{name}") or []]
        return self._trial(folder, own + logs)

    def _trial_folders(self, locations: list[str]) -> set[str]:
        """A trial that died early has no result, so it is recognised by its name or its neighbours."""
        known: set[str] = set()
        named: set[str] = set()
        possible: set[str] = set()
        for location in locations:
            folder, name = _parent(location), file_name(location)
            if name in (RESULT, CONFIG) and self._summary(folder):
                known.add(folder)
            elif name in ("trial.log", "exception.txt"):
                (named if _TRIAL_NAME.fullmatch(_name(folder)) else possible).add(folder)
            elif name in _TRIAL_FILES and _TRIAL_NAME.fullmatch(_name(folder)):
                possible.add(folder)
            elif "/agent/" in location:
                possible.add(location.rpartition("/agent/")[0])
        jobs = set(map(_parent, known))
        return known | named | {folder for folder in possible if _parent(folder) in jobs}

    def _trial(self, folder: str, files: list[str]) -> Trial:
        path = _absolute(folder)
        if path not in self._numbered:
            self._number_trials_like(path)
        kept = (
            each
            for each in files
            if AGENT_LOG.fullmatch(each, len(folder) + 1)
            or (_parent(each) == folder and file_name(each) in (RESULT, CONFIG))
        )
        return Trial(folder, *self._numbered[path], tuple(kept))

    def _number_trials_like(self, path: str) -> None:
        """Number a trial among its job's, even those not in the dump. A name starts with the task's."""
        job, prefix = _parent(path), _name(path).rpartition("__")[0]
        if job not in self._siblings:
            self._siblings[job] = {}
            for name in names_in(job):
                self._siblings[job].setdefault(name.rpartition("__")[0], []).append(f"{job}/{name}")
        found = {each: self._summary(each) for each in {path, *self._siblings[job].get(prefix, ())}}
        summaries = sorted((summary, each) for each, summary in found.items() if summary)
        # Only a result has the task's full name.
        tasks = {summary.task_config: summary.task for summary, _ in summaries if summary.task}
        counts: dict[tuple[str, str], int] = {}
        for summary, each in summaries:
            task = summary.task or tasks.get(summary.task_config) or summary.task_folder or prefix
            key = task, summary.agent_and_model
            self._numbered[each] = counts.setdefault(key, 0), task
            counts[key] += 1
        task = next(iter(tasks.values())) if prefix and len(tasks) == 1 else prefix
        unnumbered = [each for each in found if each not in self._numbered]
        for number, each in enumerate(sorted(unnumbered), len(summaries)):
            self._numbered[each] = (number, task) if prefix else (0, _name(each))

    def _summary(self, folder: str) -> _Summary | None:
        path = _absolute(folder)
        if path not in self._summaries:
            result = _read_if_it_has(f"{path}/{RESULT}", b"trial_name")
            result = result if is_trial_result(result) else {}
            config = as_map(result.get("config")) or trial_config(f"{path}/{CONFIG}")
            self._summaries[path] = _summarise(result, config, path) if result or config else None
        return self._summaries[path]

    def _missing_trials(self, location: str, folders: list[str]) -> list[Trial]:
        """Return the trials that a job's result counts and that have no folder, as when it was stopped."""
        total = _job_result(location).get("n_total_trials", 0)
        if (count := total - len(folders)) <= 0:
            return []
        if count > _MAX_MISSING_TRIALS:
            raise RubricError(
                f"`{location}` plans {total:,} trials, and {count:,} have no folder",
                "pass the trials' folders to grade only the trials that ran",
            )
        self._read_warnings.add(
            f"`{location}` plans {total:,} trials, and the {count:,} without a folder are errors;"
            " pass the trials' folders to grade only the trials that ran"
        )
        job = _parent(location)
        summaries = [summary for folder in sorted(folders) if (summary := self._summary(folder))]
        tasks = {each.task_folder: each.task for each in summaries if each.task}
        numbers = Counter((each.task_folder, each.agent_and_model) for each in summaries)
        trials = []
        for index, config in enumerate(_configs_not_run(job, count, numbers), 1):
            summary, name = _summarise({}, config, job), f"{_name(_absolute(job))}/missing-{index}"
            key = summary.task_folder, summary.agent_and_model
            task = tasks.get(summary.task_folder) or summary.task_folder or name
            number = numbers[key] if summary.task_folder else 0
            trials.append(Trial(job, number, task, (location,), config | {"trial_name": name}))
            numbers[key] += 1
        return trials


def _configs_not_run(job: str, count: int, started: Counter[tuple[str, str]]) -> list[JsonObject]:
    """Only `lock.json` lists a job's trials. Without it, all that is known is the agent, if there is one."""
    configs, left = [], started.copy()
    for locked in as_list(_read_if_it_has(f"{job}/lock.json", b"trials").get("trials")):
        task = as_map(dig(locked, "task"))
        # A trial's own configuration has the task's name only if it has no path.
        config = {"task": task | {"name": None} if task.get("path") else task, "agent": dig(locked, "agent")}
        summary = _summarise({}, config, job)
        left[key := (summary.task_folder, summary.agent_and_model)] -= 1
        if left[key] < 0:
            configs.append(config)
    if len(configs) == count:
        return configs
    agents = as_list(_read_if_it_has(f"{job}/{CONFIG}", b"agents").get("agents"))
    return [{"agent": agents[0] if len(agents) == 1 else {"name": "unknown"}}] * count


def _job_result(location: str) -> JsonObject:
    job = _read_if_it_has(location, b"n_total_trials") if file_name(location) == RESULT else {}
    return job if isinstance(job.get("n_total_trials"), int) else {}


def _is_job_file(location: str, has_trials: bool) -> bool:
    """A job's result that embeds its trials' is a dump, if their folders are gone."""
    if job := _job_result(location):
        return has_trials or not job.get("trial_results")
    name = file_name(location)
    return has_trials and name in _JOB_FILES and not (name == RESULT and size_of(location))


def trial_config(location: str) -> JsonObject:
    """Return a trial's configuration, or an empty map if the file is missing or holds something else."""
    config = _read_if_it_has(location, b"trial_name")
    return config if isinstance(config.get("task"), dict) and "trial_name" in config else {}


def _summarise(result: JsonObject, config: JsonObject, folder: str) -> _Summary:
    task, both = as_map(config.get("task")), {**result, "config": config}
    return _Summary(
        started=as_text(result.get("started_at")) or "9999",
        name=_name(folder),
        task=as_text(result.get("task_name")),
        task_config=as_text([task.get(key) for key in ("path", "name", "git_url")]),
        task_folder=as_text(task.get("name")) or _name(as_text(task.get("path"))),
        agent_and_model=as_text([agent_of({"config": config}) or agent_of(both), model_of(both)]),
    )


def _read_if_it_has(location: str, key: bytes) -> JsonObject:
    """Return a file's first value. Most files of these names are not Harbor's, and are not parsed."""
    try:
        if size_of(location) is None:
            return {}
        with open_bytes(location) as stream:
            head, chunks = peek(chunks_of(stream))
            row = next(read_file_values(as_stream(chunks), location), None) if key in head else None
    except RubricError:
        return {}
    return as_map(row and row.value)


def _main_file(folder: str, files: list[str]) -> str:
    own = {file_name(each): each for each in files if _parent(each) == folder}
    return next((own[name] for name in _TRIAL_FILES if name in own), None) or files[0]


def _folders_above(location: str, root: str) -> Iterator[str]:
    """Yield the folders that hold a file, from the root down."""
    at = len(root)
    while at >= 0:
        yield location[:at]
        at = location.find("/", at + 1)


def _parent(location: str) -> str:
    return location.rpartition("/")[0] if "/" in location else "."


def _name(location: str) -> str:
    return location.rstrip("/").rpartition("/")[2]


def _absolute(folder: str) -> str:
    return folder if is_url(folder) else os.path.abspath(folder)  # noqa: PTH100
