"""Each way in which a dump grows. A case is named for its format and for what there is more of."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tests.transcripts.growing import coding_agents, containers, harnesses, traces
from tests.transcripts.growing.runs import in_a_loop, in_parallel, in_turns, with_one_id, write_rows

SHORT_RUN = in_turns(3)


class Dump(NamedTuple):
    """What was written, and what reading it has to give. `calls` is the number in each episode."""

    path: Path
    episodes: int
    calls: int
    tasks: Path | None = None
    join_sessions: bool = False


class Case(NamedTuple):
    """`write` takes an empty folder and a size. With `repeats`, the bytes grow as the square of the size."""

    write: Callable[[Path, int], Dump]
    usual_size: int
    repeats: bool = False


# By the names in the registry. Harbor is among the folders.
FORMATS = {
    "tau-bench": harnesses.tau_bench,
    "tau2": harnesses.tau2,
    "inspect": harnesses.inspect,
    "agentdojo": harnesses.agentdojo,
    "atif": coding_agents.atif,
    "claude-code": coding_agents.claude_code,
    "swe-agent": coding_agents.swe_agent,
    "mini-swe-agent": coding_agents.mini_swe_agent,
    "openhands": coding_agents.openhands,
    "openhands-events": coding_agents.openhands_events,
    "codex": coding_agents.codex,
    "gemini-cli": coding_agents.gemini_cli,
    "verifiers": harnesses.verifiers,
    "bfcl": harnesses.bfcl,
    "adk": harnesses.adk,
    "langfuse": traces.langfuse,
    "langsmith": traces.langsmith,
    "mlflow": traces.mlflow,
    "otel": traces.otel,
    "messages": harnesses.provider,
    "message-log": harnesses.message_log,
    "table": harnesses.table,
    "native": harnesses.native,
}
_TRACE_FORMATS = ("langfuse", "langsmith", "mlflow", "otel")
_DOCUMENTS = {"tau2": harnesses.tau2_document, "inspect": harnesses.inspect_document}
_CONTAINERS = {
    "json": (harnesses.native, containers.write_array),
    "gz": (harnesses.native, containers.write_gzip),
    "csv": (harnesses.table, containers.write_csv),
    "xlsx": (harnesses.table, containers.write_workbook),
    "parquet": (harnesses.native, containers.write_parquet),
    "eval": (harnesses.inspect, containers.write_eval),
}
_TASK_FILES = {
    "jsonl": write_rows,
    "json": containers.write_array,
    "csv": containers.write_csv,
    "xlsx": containers.write_workbook,
    "yaml": containers.write_yaml,
}
_SESSIONS = {
    "claude-code": coding_agents.claude_code_session,
    "claude-code-early": coding_agents.early_claude_code_session,
    "claude-code-interrupted": coding_agents.interrupted_claude_code_session,
    "codex": coding_agents.codex_session,
    "gemini-cli": coding_agents.gemini_cli_session,
    "atif": coding_agents.atif_session,
}


def _name(number):
    return f"e{number:07}"


def _write_document(document, path, rows):
    write_rows(path, [document(rows)])


def _episodes(rows_of, write, suffix, folder, count):
    path = folder / f"dump.{suffix}"
    write(path, (row for number in range(count) for row in rows_of(_name(number), SHORT_RUN)))
    return Dump(path, count, len(SHORT_RUN))


def _one_episode(rows_of, write, suffix, shape, folder, count):
    path = folder / f"dump.{suffix}"
    write(path, rows_of(_name(0), shape(count)))
    return Dump(path, 1, count)


def _files(path_of, folder, count):
    for number in range(count):
        write_rows(folder / path_of(number), harnesses.native(_name(number), SHORT_RUN))
    return Dump(folder, count, len(SHORT_RUN))


def _harbor_trials(folder, count):
    for number in range(count):
        coding_agents.harbor_trial(folder, number, SHORT_RUN)
    write_rows(folder / "result.json", [{"n_total_trials": count}])
    return Dump(folder, count, len(SHORT_RUN))


def _harbor_turns(folder, count):
    coding_agents.harbor_trial(folder, 0, in_turns(count))
    return Dump(folder, 1, count)


def _sessions(write, folder, count):
    """Each has one sub-agent, and so two files."""
    for number in range(count):
        write(folder, _name(number), 1)
    return Dump(folder, count, 2)


def _sub_agents(write, folder, count):
    write(folder, _name(0), count)
    return Dump(folder, 1, 2 * count)


def _inspect_sub_agents(folder, count):
    samples = harnesses.inspect("e", in_turns(count), lambda turn: in_turns(1, f"inner{turn.number}-")[0])
    return Dump(write_rows(folder / "dump.json", [harnesses.inspect_document(samples)]), 1, 2 * count)


def _event_files(folder, count):
    for number, event in enumerate(coding_agents.openhands_events("e", in_turns(count))):
        write_rows(folder / f"saved/events/event-{number:05}-{event['id']}.json", [event])
    return Dump(folder, 1, count)


def _joined_traces(folder, count):
    for number in range(count):
        rows = traces.otel(_name(number), in_turns(1, f"t{number}-"), session="s", start=100 * number)
        write_rows(folder / f"{_name(number)}.jsonl", rows)
    return Dump(folder, 1, count, join_sessions=True)


def _tasks(write, suffix, folder, count):
    """There is an episode for each task."""
    names, tasks = list(map(_name, range(count))), folder / f"tasks.{suffix}"
    write(tasks, ({"task_id": name, "order": f"A-{name}", "items": ["tea", "cups"]} for name in names))
    rows = (harnesses.native(name, SHORT_RUN)[0] | {"task_id": name} for name in names)
    return Dump(write_rows(folder / "dump.jsonl", rows), count, len(SHORT_RUN), tasks)


def _folder_cases():
    yield "folder/as-one-file", Case(partial(_episodes, harnesses.native, write_rows, "jsonl"), 2000)
    yield "folder/flat", Case(partial(_files, lambda n: f"{n}.json"), 2000)
    yield "folder/nested", Case(partial(_files, lambda n: f"model-{n % 5}/task-{n // 5}/run.json"), 2000)
    yield "harbor/trials", Case(_harbor_trials, 667)
    yield "harbor/turns", Case(_harbor_turns, 500)
    for name, write in _SESSIONS.items():
        yield f"{name}/sessions", Case(partial(_sessions, write), 1000 if name == "claude-code" else 100)
        yield f"{name}/sub-agents", Case(partial(_sub_agents, write), 100)
    yield "openhands-events/files", Case(_event_files, 500)
    yield "otel/joined-traces", Case(_joined_traces, 100)


def _format_cases():
    for name, rows_of in FORMATS.items():
        write = partial(_write_document, _DOCUMENTS[name]) if name in _DOCUMENTS else write_rows
        source, size = (rows_of, write, "jsonl"), 200 if name in _TRACE_FORMATS else 500
        yield f"{name}/episodes", Case(partial(_episodes, *source), size // 5 * 2)
        yield f"{name}/turns", Case(partial(_one_episode, *source, in_turns), size)
        yield f"{name}/parallel-calls", Case(partial(_one_episode, *source, in_parallel), size)
    yield "inspect/sub-agents", Case(_inspect_sub_agents, 200)

    def one_episode(rows_of, shape):
        return partial(_one_episode, rows_of, write_rows, "jsonl", shape)

    yield "native/copied-calls", Case(one_episode(harnesses.native_with_a_copy, in_turns), 500)
    for name in _TRACE_FORMATS:
        yield (
            f"{name}/history",
            Case(one_episode(partial(FORMATS[name], whole_history=True), in_turns), 15, True),
        )
    # The four tracing formats share the code that joins a tool's span to its call.
    with_defaults = partial(traces.otel, defaults={"timeout": 30})
    yield "otel/loop", Case(one_episode(traces.otel, in_a_loop), 200)
    with_history = partial(traces.otel, whole_history=True)
    yield "otel/history-with-one-id", Case(one_episode(with_history, with_one_id), 15, True)
    yield "otel/returned-messages", Case(one_episode(traces.otel_returning_messages, in_turns), 200)
    yield "otel/turns-with-defaults", Case(one_episode(with_defaults, in_turns), 200)
    yield "otel/parallel-calls-with-defaults", Case(one_episode(with_defaults, in_parallel), 200)


def _container_cases():
    for suffix, (rows_of, write) in _CONTAINERS.items():
        yield f"{suffix}/episodes", Case(partial(_episodes, rows_of, write, suffix), 1000)
        if suffix != "xlsx":  # a cell holds at most 32,767 characters
            yield f"{suffix}/turns", Case(partial(_one_episode, rows_of, write, suffix, in_turns), 500)
    for suffix, write in _TASK_FILES.items():
        yield f"tasks/{suffix}", Case(partial(_tasks, write, suffix), 1000)


CASES = dict([*_folder_cases(), *_format_cases(), *_container_cases()])
