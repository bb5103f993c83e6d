"""Reads a Harbor trial's folder as one episode: its result, and the conversation in the agent's logs."""

import re
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

from rubric.inputs.locations import file_name, open_bytes
from rubric.inputs.values import InputRow, read_file_values
from rubric.model.episode import Episode, EpisodeRecord, UnreadableRow
from rubric.model.unknown import Unknown
from rubric.support.errors import RubricError
from rubric.support.jsontext import JsonObject
from rubric.transcripts.dump_files import EMPTY_FILE, DumpFile
from rubric.transcripts.fields import as_map, as_text, dig
from rubric.transcripts.formats import harbor
from rubric.transcripts.formats.base import as_sub_agent_message
from rubric.transcripts.harbor_jobs import AGENT_LOG, CONFIG, RESULT, Trial, trial_config
from rubric.transcripts.joined_files import read_group
from rubric.transcripts.options import ReadOptions
from rubric.transcripts.plugin_readers import PluginReaders
from rubric.transcripts.read_warnings import ReadWarnings
from rubric.transcripts.reader import FileReader

# Where Harbor's agents log a run, the most complete first. Each is a copy of the others.
# The conversion of OpenHands' events loses their exit codes, and the arguments of parallel calls.
_LOGS = tuple(
    re.compile(pattern + r"(\.gz|\.zst)?")
    for pattern in (
        r"sessions/[^/]+/events/\d+\.json",
        r"openhands\.trajectory\.json",
        r"trajectory(\.(?!summarization)[^/]+)?\.json",
        r"sessions/projects/[^/]+/[^/]+\.jsonl",
        r"sessions/.*rollout-[^/]+\.jsonl",
        r"[^/]+\.trajectory\.jsonl?",
        r"(claude-code|codex)\.txt",
    )
)


class _Reading(NamedTuple):
    records: list[EpisodeRecord | None]
    read_warnings: ReadWarnings
    is_whole: bool


def read_trial(file: DumpFile, options: ReadOptions, read_warnings: ReadWarnings) -> Episode | UnreadableRow:
    assert file.trial
    result, problem = _result_of(file.trial)
    ignored = tuple(pair for pair in options.mapping if pair.startswith("ignore="))
    log_options = replace(options, format=None, mapping=ignored)
    episodes = [
        record
        for files in _logs_by_step(file.trial, result)
        for record in _read_logs(files, log_options, read_warnings) or [None]
    ]
    if problem:
        result["exception_info"] = {"exception_message": problem}
    row = harbor.TrialRow(result, harbor.TrialLogs(file.trial.number, episodes))
    reader = FileReader(file.location, replace(options, format="harbor"), read_warnings, folder=file.folder)
    return next(reader.episodes(iter([InputRow(1, row)]), harbor.FORMAT))


def _result_of(trial: Trial) -> tuple[JsonObject, str | None]:
    """Return the trial's result. If there is none, return what is known of the trial, and why."""
    own = {file_name(each): each for each in trial.files if each.rpartition("/")[0] == trial.folder}
    problem = f"the trial did not finish: it has no `{RESULT}`"
    if trial.planned:
        problem = "the job planned this trial, and has no folder for it"
    elif RESULT in own:
        try:
            with open_bytes(own[RESULT]) as stream:
                row = next(read_file_values(stream, own[RESULT]), InputRow(1, {}, EMPTY_FILE))
        except RubricError as error:
            row = InputRow(1, {}, error.message)
        if not row.problem and harbor.is_trial_result(as_map(row.value)):
            return row.value, None
        problem = f"the trial's `{RESULT}` cannot be read: {row.problem or 'it holds no result'}"
    config = trial_config(own[CONFIG]) if CONFIG in own else trial.planned or {}
    name = config.get("trial_name") or trial.folder.rpartition("/")[2]
    return {"trial_name": name, "task_name": trial.task, "config": config}, problem


def _logs_by_step(trial: Trial, result: JsonObject) -> list[dict[str, str]]:
    """Return the files of each step's `agent` folder, by their path in it.

    The logs of a step that is still running, and of a trial without steps, are directly in the trial.
    """
    listed = result.get("step_results")
    ran = (step for step in listed if dig(step, "agent_execution")) if isinstance(listed, list) else ()
    steps: dict[str | None, dict[str, str]] = {as_text(step.get("step_name")): {} for step in ran}
    current: dict[str, str] = {}
    for location in trial.files:
        if found := AGENT_LOG.fullmatch(location, len(trial.folder) + 1):
            (steps.setdefault(found["step"], {}) if found["step"] else current)[found["path"]] = location
    return [*steps.values(), *([current] if current or not steps else [])]


def _read_logs(
    files: dict[str, str], options: ReadOptions, read_warnings: ReadWarnings
) -> list[EpisodeRecord | None]:
    """Return the episodes of one kind of log, with None for each that is damaged.

    Harbor's conversion can lose calls, so the first kind of log that can be read in full is preferred.
    """
    readings = []
    plugins = PluginReaders(options.plugins, None, read_warnings)
    users_own = [path for path in files if plugins.wants_file(files[path])]
    for kind in (users_own, *(filter(pattern.fullmatch, files) for pattern in _LOGS)):
        # A continuation is named like its trajectory, with a number added.
        if paths := sorted(kind, key=lambda path: (len(path), path)):
            readings.append(_read_files([files[path] for path in paths], options, read_warnings))
            if readings[-1].is_whole:
                break
    if not readings:
        return []
    best = max(readings, key=lambda each: (each.is_whole, any(each.records)))
    read_warnings.merge(best.read_warnings)
    return best.records


def _is_whole(episode: Episode) -> bool:
    events = (event for events in (episode.conversation or {}).values() for event in events)
    has_doubt = any(each.doubt is not None or isinstance(each.fields.get("ok"), Unknown) for each in events)
    return not (has_doubt or episode.empty or {"calls", "replies"} & set(episode.unrecorded))


def _read_files(locations: list[str], options: ReadOptions, outer_warnings: ReadWarnings) -> _Reading:
    read_warnings, is_whole = ReadWarnings(), True
    read_warnings.harmless = outer_warnings.harmless
    records: list[EpisodeRecord | None] = []
    for episode in read_group([DumpFile(location, "") for location in locations], options, read_warnings):
        if isinstance(episode, UnreadableRow):
            read_warnings.add(f"{episode.source}: {episode.reason}")
            records.append(None)
            continue
        record, name = episode.record, file_name(episode.source.rpartition(":")[0])
        if record["model"] == PurePath(name).stem:
            record["model"] = ""  # only the default
        # Claude Code also starts sub-agents by itself, and no call names their logs.
        if name.startswith("agent-") and "messages" in record:
            own = (each for each in record["messages"] if each["role"] in ("assistant", "tool"))
            record["model"], record["messages"] = "", list(map(as_sub_agent_message, own))
        records.append(record)
        is_whole = is_whole and _is_whole(episode)
    read_warnings.formats.clear()
    return _Reading(records, read_warnings, is_whole and bool(records) and all(records))
